package kube

import (
	"context"
	"fmt"
	"slices"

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

// BuildsIn reports whether any cluster has infrastructure in the account.
func BuildsIn(ctx context.Context, reader client.Reader, account Key) (bool, error) {
	var clusters v1.WorkloadClusterList
	if err := reader.List(ctx, &clusters, client.InNamespace(account.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	return slices.ContainsFunc(clusters.Items, func(cluster v1.WorkloadCluster) bool {
		return HasInfrastructure(&cluster) && cluster.Spec.Infrastructure.AccountName == account.Name
	}), nil
}
