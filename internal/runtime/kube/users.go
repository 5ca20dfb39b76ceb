package kube

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// AccountsUsing returns the CloudAccounts whose credentials are in the Secret.
func AccountsUsing(ctx context.Context, reader client.Reader, secret model.Key) ([]model.Key, error) {
	var accounts v1.CloudAccountList
	if err := reader.List(ctx, &accounts, client.InNamespace(secret.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing CloudAccounts: %w", err)
	}
	return naming(accounts.Items, secret, func(a *v1.CloudAccount) *v1.SecretRef { return a.Spec.SecretRef }), nil
}

// ClustersUsing returns the WorkloadClusters whose kubeconfig is in the Secret.
func ClustersUsing(ctx context.Context, reader client.Reader, secret model.Key) ([]model.Key, error) {
	var clusters v1.WorkloadClusterList
	if err := reader.List(ctx, &clusters, client.InNamespace(secret.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	return naming(clusters.Items, secret, func(c *v1.WorkloadCluster) *v1.SecretRef { return c.Spec.KubeconfigSecretRef }), nil
}

func naming[T any, O Object[T]](items []T, secret model.Key, refOf func(O) *v1.SecretRef) []model.Key {
	var keys []model.Key
	for i := range items {
		if ref := refOf(&items[i]); ref != nil && ref.Name == secret.Name {
			keys = append(keys, model.KeyOf(O(&items[i])))
		}
	}
	return keys
}

// BuiltIn returns the names of the clusters that have infrastructure in the account.
func BuiltIn(ctx context.Context, reader client.Reader, account model.Key) ([]string, error) {
	var clusters v1.WorkloadClusterList
	if err := reader.List(ctx, &clusters, client.InNamespace(account.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	var names []string
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; model.HasInfrastructure(cluster) && cluster.Spec.Infrastructure.AccountName == account.Name {
			names = append(names, cluster.Name)
		}
	}
	return names, nil
}
