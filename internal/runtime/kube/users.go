package kube

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

// AccountsUsing returns the CloudAccounts whose credentials are in the Secret.
func AccountsUsing(ctx context.Context, reader client.Reader, secret Key) ([]Key, error) {
	var accounts v1.CloudAccountList
	if err := reader.List(ctx, &accounts, client.InNamespace(secret.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing CloudAccounts: %w", err)
	}
	return naming(accounts.Items, secret, func(a *v1.CloudAccount) *v1.SecretRef { return a.Spec.SecretRef }), nil
}

// ClustersUsing returns the WorkloadClusters whose kubeconfig is in the Secret.
func ClustersUsing(ctx context.Context, reader client.Reader, secret Key) ([]Key, error) {
	var clusters v1.WorkloadClusterList
	if err := reader.List(ctx, &clusters, client.InNamespace(secret.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	return naming(clusters.Items, secret, func(c *v1.WorkloadCluster) *v1.SecretRef { return c.Spec.KubeconfigSecretRef }), nil
}

func naming[T any, O Object[T]](items []T, secret Key, refOf func(O) *v1.SecretRef) []Key {
	var keys []Key
	for i := range items {
		if ref := refOf(&items[i]); ref != nil && ref.Name == secret.Name {
			keys = append(keys, KeyOf(O(&items[i])))
		}
	}
	return keys
}
