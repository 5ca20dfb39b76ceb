package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/model/rollout"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// observation is a snapshot, and what this process knows beyond it.
type observation struct {
	rollout.Snapshot
	ref      model.PoolRef
	expected *expectations
	// seen is a version that the Machines are at least as new as.
	seen string
	// warning is about the Secrets that the bootstrap names.
	warning model.Cause
}

// observe returns errCacheBehind until the cache shows all that this process knows of. The objects share memory with the cache.
func (r *Reconciler) observe(ctx context.Context, pool v1.Pool, expected *expectations) (s observation, err error) {
	// Before the list, so that the list is at least this new.
	s = observation{ref: model.RefOf(pool), expected: expected, seen: r.expectations.seenIn(pool.GetNamespace())}
	s.Now, s.Pool, s.Refusal, s.Jitter = r.Clock.Now(), pool, r.refusal(s.ref), r.Random.Fraction()
	machines, err := kube.Machines(ctx, r.Client, kube.ByPool(s.ref), s.ref.Key)
	if err != nil {
		return s, err
	}
	r.loop(s.ref.Kind).SetSize(s.ref.Key, len(machines))
	s.Machines = membersOf(pool, machines)
	if err := r.awaitCache(ctx, s); err != nil {
		return s, err
	}
	slices.SortFunc(s.Machines, rollout.ByName)
	s.Fingerprints = expected.fingerprintsOf(s.Machines)
	clusterKey := model.Sibling(pool, pool.PoolSpec().ClusterName)
	var nodes workload.Nodes
	s.State, nodes = r.Clusters.Cluster(clusterKey).Observe()
	var errs [7]error
	s.Cluster, errs[0] = kube.Peek[v1.WorkloadCluster](ctx, r.Client, clusterKey)
	if model.IsControlPlane(pool) {
		s.Plane, errs[6] = r.Surveys.Plane(ctx, r.Env, s.Cluster)
	}
	s.Disruption, errs[5] = readDisruption(ctx, r.Client, r.Client, s.Cluster)
	s.Sets, errs[1] = readSets(ctx, r.Client, pool)
	s.Accounts, errs[2] = r.readAccounts(ctx, pool, s.AccountNames())
	if s.NeedsNodes() {
		s.Nodes = nodes.All()
	}
	s.SecretVersions, errs[3] = r.readVersions(ctx, pool, s.Blueprint().Bootstrap.Secrets())
	s.warning, errs[4] = r.SecretWarning(ctx, pool, s.Blueprint().Bootstrap.Secrets()...)
	if s.Adoptable, err = r.readAdoptable(ctx, s); err != nil {
		return s, err
	}
	s.UserData, err = r.readUserData(ctx, s)
	return s, errors.Join(append(errs[:], err)...)
}

func (r *Reconciler) refusal(ref model.PoolRef) model.Cause {
	return cmp.Or(r.loop(ref.Kind).Refusal(ref.Key), r.Refusals.Below(ref.Kind, ref.Key))
}

func membersOf(pool v1.Pool, named []v1.Machine) []*v1.Machine {
	return slices.DeleteFunc(lists.Pointers(named), func(m *v1.Machine) bool { return !model.Belongs(m, pool) })
}

// readSets lists a deployment's sets, newest revision first.
func readSets(ctx context.Context, reader client.Reader, pool v1.Pool) ([]*v1.MachineSet, error) {
	ref := model.RefOf(pool)
	if ref.Kind != v1.KindMachineDeployment {
		return nil, nil
	}
	list, err := kube.List[v1.MachineSetList](ctx, reader, ref.Namespace, client.MatchingFields{kube.ByDeployment: ref.Name})
	sets := lists.Filter(lists.Pointers(list.Items), func(set *v1.MachineSet) bool { return set.Spec.ClusterName == pool.PoolSpec().ClusterName })
	slices.SortFunc(sets, revision.NewestFirst)
	return sets, err
}

func (r *Reconciler) readAccounts(ctx context.Context, pool v1.Pool, names []string) (map[string]rollout.Account, error) {
	accounts := map[string]rollout.Account{}
	for _, name := range names {
		object, err := kube.Peek[v1.CloudAccount](ctx, r.Client, model.Sibling(pool, name))
		if err != nil {
			return nil, err
		}
		live := r.Accounts.Account(model.Sibling(pool, name))
		known := rollout.Account{Object: object, Problem: live.Health().Problem, SoldOut: live.SoldOut()}
		if !model.Stamped(pool) {
			if err := r.readNamesakes(ctx, pool, live, &known); err != nil {
				return nil, err
			}
		}
		accounts[name] = known
	}
	return accounts, nil
}

func (r *Reconciler) readVersions(ctx context.Context, pool v1.Pool, secrets []string) (versions []string, _ error) {
	for _, name := range secrets {
		secret, err := r.Secrets.Get(ctx, model.Sibling(pool, name))
		if err != nil {
			return nil, err
		}
		if secret != nil {
			versions = append(versions, secret.ResourceVersion)
		}
	}
	return versions, nil
}

// readUserData returns the record of the Secrets that a deployment's new Machines get their user data from.
func (r *Reconciler) readUserData(ctx context.Context, s observation) (string, error) {
	of := s.Blueprint().Bootstrap
	if s.ref.Kind != v1.KindMachineDeployment || s.Cluster == nil || len(of.Secrets()) == 0 {
		return "", nil
	}
	secrets, key, err := kube.ReadBootstrap(ctx, r.Secrets.Get, s.Cluster, of)
	return revision.UserDataRecord(of, secrets, key), err
}
