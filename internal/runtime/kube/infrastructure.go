package kube

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

// HasInfrastructure reports whether a cluster has infrastructure that is not removed yet. A copy of
// another cluster is never stamped, so it neither builds nor removes anything.
func HasInfrastructure(cluster *v1.WorkloadCluster) bool {
	given := Deleting(cluster) && (Flagged(cluster, v1.AnnotationAbandon) ||
		Condition(cluster.Status.Conditions, v1.ConditionInfrastructureReady).Reason == v1.ReasonRemoved)
	return cluster.Spec.Infrastructure != nil && Stamped(cluster) && !given
}

// BuiltIn returns the names of the clusters that have infrastructure in the account.
func BuiltIn(ctx context.Context, reader client.Reader, account Key) ([]string, error) {
	var clusters v1.WorkloadClusterList
	if err := reader.List(ctx, &clusters, client.InNamespace(account.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	var names []string
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; HasInfrastructure(cluster) && cluster.Spec.Infrastructure.AccountName == account.Name {
			names = append(names, cluster.Name)
		}
	}
	return names, nil
}
