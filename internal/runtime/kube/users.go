package kube

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/pki"
)

// AccountsUsing returns the CloudAccounts whose credentials are in the Secret.
func AccountsUsing(ctx context.Context, reader client.Reader, secret model.Key) ([]model.Key, error) {
	accounts, err := List[v1.CloudAccountList](ctx, reader, secret.Namespace)
	return naming(accounts.Items, secret, func(a *v1.CloudAccount) []string {
		return []string{model.Either(a.Spec.SecretRef, &v1.SecretRef{}).Name}
	}), err
}

// ClustersUsing returns the WorkloadClusters whose kubeconfig, or one of whose roots, is in the Secret.
func ClustersUsing(ctx context.Context, reader client.Reader, secret model.Key) ([]model.Key, error) {
	clusters, err := List[v1.WorkloadClusterList](ctx, reader, secret.Namespace)
	return naming(clusters.Items, secret, ClusterSecrets), err
}

func naming[T any, O Object[T]](items []T, secret model.Key, namesOf func(O) []string) []model.Key {
	var keys []model.Key
	for i := range items {
		if slices.Contains(namesOf(&items[i]), secret.Name) {
			keys = append(keys, model.KeyOf(O(&items[i])))
		}
	}
	return keys
}

// ClustersNeeding is ClustersUsing from the cache, and the cluster whose token key the Secret is.
func ClustersNeeding(ctx context.Context, cache client.Reader, secret model.Key) []model.Key {
	users, err := ClustersUsing(ctx, cache, secret)
	LogUnwoken(ctx, err)
	if owner, isKey := bootstrap.KeyOwner(secret); isKey {
		return append(users, owner)
	}
	return users
}

// BootstrapSecrets names the Secrets of a pool's template, and of the revisions that a pause or a revert may keep it to.
func BootstrapSecrets(ctx context.Context, reader client.Reader, pool v1.Pool) ([]string, error) {
	names := pool.PoolSpec().Template.Spec.Bootstrap.Secrets()
	for _, name := range model.WorkingSets(pool) {
		set, err := Peek[v1.MachineSet](ctx, reader, model.Sibling(pool, name))
		if err != nil {
			return nil, err
		} else if set != nil {
			names = append(names, set.Spec.Template.Spec.Bootstrap.Secrets()...)
		}
	}
	return names, nil
}

// PoolsUsing names the pools that are not deleted, and that may need a Secret for their next Machine.
func PoolsUsing(ctx context.Context, reader client.Reader, secret model.Key) (users []string, _ error) {
	pools, err := Pools(ctx, reader, secret.Namespace)
	for _, pool := range pools {
		names, err := BootstrapSecrets(ctx, reader, pool)
		if err != nil {
			return nil, err
		}
		if !model.Deleting(pool) && slices.Contains(names, secret.Name) {
			users = append(users, pool.GetName())
		}
	}
	return users, err
}

// DependentsOf returns what needs a cluster, an account or a Secret.
func DependentsOf(ctx context.Context, reader client.Reader, kind string, key model.Key) (model.Dependents, error) {
	pools, err := Pools(ctx, reader, key.Namespace)
	clusters, clustersErr := List[v1.WorkloadClusterList](ctx, reader, key.Namespace)
	errs := []error{err, clustersErr}
	var all model.Dependents
	add := func(kind, field string, keys ...model.Key) {
		for _, key := range keys {
			machines, err := Machines(ctx, reader, field, key)
			all.Pools, all.Machines, errs = append(all.Pools, model.PoolsNaming(pools, kind, key.Name)...), append(all.Machines, machines...), append(errs, err)
			if kind == v1.KindCloudAccount {
				account, err := Peek[v1.CloudAccount](ctx, reader, key)
				if errs = append(errs, err); account != nil && inventory.WatchesAbandoned(account) {
					all.Abandoned = append(all.Abandoned, inventory.Abandoned(account)...)
				}
			}
			for i := range clusters.Items {
				if cluster := &clusters.Items[i]; kind == v1.KindCloudAccount && model.HasInfrastructure(cluster) && cluster.Spec.Infrastructure.AccountName == key.Name {
					all.Clusters = append(all.Clusters, cluster.Name)
				}
			}
		}
	}
	switch kind {
	case v1.KindWorkloadCluster:
		add(kind, ByCluster, key)
	case v1.KindCloudAccount:
		add(kind, ByAccount, key)
	default:
		accounts, err := AccountsUsing(ctx, reader, key)
		names, namesErr := PoolsUsing(ctx, reader, key)
		all.Pools, errs = names, append(errs, err, namesErr)
		add(v1.KindCloudAccount, ByAccount, accounts...)
		add(v1.KindWorkloadCluster, ByCluster, naming(clusters.Items, key, ClusterSecrets)...)
	}
	return all, errors.Join(errs...)
}

// Awaited returns a deleted object's dependents. Letting go cannot be undone, so only the API server can say that there are none.
func (e *Env) Awaited(ctx context.Context, kind string, key model.Key) (model.Dependents, error) {
	cached, err := DependentsOf(ctx, e.Client, kind, key)
	if err != nil || !cached.None() {
		return cached, err
	}
	return DependentsOf(ctx, e.Live, kind, key)
}

// SecretWarning says so if a Secret that an object names is deleted, or cannot be given its finalizer.
func (e *Env) SecretWarning(ctx context.Context, user client.Object, names ...string) (model.Cause, error) {
	for _, name := range names {
		secret, key := SecretMetadata(), model.Sibling(user, name)
		if err := e.Client.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
			return model.Cause{}, err
		} else if model.Deleting(secret) {
			return model.Cause{Reason: v1.ReasonInUse, Message: "its Secret " + name + " is deleted, and stays only while it is needed"}, nil
		} else if refusal := e.Refusals.Below(KindSecret, key); !refusal.None() {
			return refusal, nil
		}
	}
	return model.Cause{}, nil
}

// ClusterSecrets names the Secrets that a cluster cannot be reached without.
func ClusterSecrets(cluster *v1.WorkloadCluster) []string {
	if ref := cluster.Spec.KubeconfigSecretRef; ref != nil {
		return []string{ref.Name}
	}
	return pki.SecretNames(cluster)
}
