package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/model/remediation"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// observation is a snapshot, and the ways to act on it.
type observation struct {
	lifecycle.Snapshot
	account *account.Account
	// session makes its calls under the credentials that the snapshot was taken with, or not at all.
	session  *account.View
	workload *workload.Cluster
	// wake brings another pass.
	wake func()
}

// read returns the objects, which share memory with the cache. There is no Machine if it is gone, or if the
// cache lacks our own last write, whose event is on its way.
func (r *Reconciler) read(ctx context.Context, key model.Key) (lifecycle.Objects, error) {
	m, err := kube.Peek[v1.Machine](ctx, r.Client, key)
	if err != nil {
		return lifecycle.Objects{}, err
	}
	if last := r.traces.ended(key, m); last != nil {
		r.Accounts.Account(model.Key{Namespace: key.Namespace, Name: last.accountName}).Unfollow(key, last.id)
		cluster := r.Clusters.Cluster(model.Key{Namespace: key.Namespace, Name: last.clusterName})
		cluster.Unwatch(key, last.providerID)
		cluster.Unwatch(key, workload.ByMachineID(last.id))
		cluster.ForgetCalls(last.uid)
	}
	if m == nil || r.traces.ahead(m) {
		return lifecycle.Objects{}, nil
	}
	o := lifecycle.Objects{Now: r.Clock.Now(), Machine: m}
	var errs [10]error
	o.Symptoms, errs[7] = r.readSymptoms(ctx, m)
	o.Cluster, errs[0] = kube.Peek[v1.WorkloadCluster](ctx, r.Client, model.Sibling(m, m.Spec.ClusterName))
	o.Plane, errs[8] = r.readPlane(ctx, m, o.Cluster)
	o.Ticket, errs[9] = r.readTicket(ctx, m, o.Cluster)
	o.Account, errs[1] = kube.Peek[v1.CloudAccount](ctx, r.Client, model.Sibling(m, m.Spec.AccountName))
	o.Pool, errs[2] = kube.PoolOf(ctx, r.Client, m, client.UnsafeDisableDeepCopy)
	if model.Deleting(m) && m.Launched() && errs[2] == nil {
		o.Pool, o.DeletedAt, errs[2] = r.intent(ctx, m, o.Pool)
	} else if o.Pool == nil && model.Restored(m) && m.Status.RestoredAt == nil && errs[2] == nil {
		// A new Machine whose pool the cache lacks would be taken for a restored one, for good.
		o.Pool, errs[2] = kube.PoolOf(ctx, r.Live, m)
	}
	if m.Spec.SetName != "" {
		o.Set, errs[3] = kube.Peek[v1.MachineSet](ctx, r.Client, model.Sibling(m, m.Spec.SetName))
		if o.Set != nil && !model.Belongs(m, o.Set) {
			o.Set = nil
		}
	}
	if o.Pool != nil && o.Pool.PoolStatus().TargetSet != "" {
		o.TargetSet, errs[4] = kube.Peek[v1.MachineSet](ctx, r.Client, model.Sibling(m, o.Pool.PoolStatus().TargetSet))
	}
	o.Original, errs[5] = r.original(ctx, m)
	if o.Cluster != nil && m.Status.NodeRef == nil && !model.Deleting(m) {
		o.Secrets, o.TokenKey, errs[6] = kube.ReadBootstrap(ctx, r.Secrets.Get, o.Cluster, m.Spec.Bootstrap)
	}
	return o, errors.Join(errs[:]...)
}

// intent returns a deleted Machine's pool in a version that is no older than the deletion, so that all that was set
// before it counts. It also says when the deletion was first seen.
func (r *Reconciler) intent(ctx context.Context, m *v1.Machine, cached v1.Pool) (v1.Pool, time.Time, error) {
	var last trace
	if r.traces.edit(m, func(t *trace) { last = *t }); last.deleted.IsZero() {
		var err error
		if last.pool, err = r.readPool(ctx, m); err != nil {
			return nil, time.Time{}, err
		}
		last.deleted = r.Clock.Now()
		r.traces.edit(m, func(t *trace) { t.deleted = last.deleted })
	}
	if last.pool != nil && (cached == nil || kube.Older(cached.GetResourceVersion(), last.pool.GetResourceVersion())) {
		return last.pool, last.deleted, nil
	}
	r.traces.edit(m, func(t *trace) { t.pool = nil })
	return cached, last.deleted, nil
}

// readPool reads a Machine's pool past the cache, and keeps it until the cache has caught up.
func (r *Reconciler) readPool(ctx context.Context, m *v1.Machine) (v1.Pool, error) {
	pool, err := kube.PoolOf(ctx, r.Live, m)
	if err != nil {
		return nil, fmt.Errorf("reading the deleted Machine's pool: %w", err)
	}
	r.traces.edit(m, func(t *trace) { t.pool = pool })
	return pool, nil
}

// original returns the Machine that this one is a copy of, or nil.
func (r *Reconciler) original(ctx context.Context, m *v1.Machine) (*v1.Machine, error) {
	if model.Stamped(m) {
		return nil, nil
	}
	byID, idErr := kube.Machines(ctx, r.Client, kube.ByID, model.Key{Name: string(m.Spec.ID)})
	byAttempt, attemptErr := kube.Machines(ctx, r.Client, kube.ByAttempt, model.Key{Name: lifecycle.AttemptID(m)})
	return lifecycle.Original(m, append(byID, byAttempt...)), errors.Join(idErr, attemptErr)
}

// observe adds what the connections know, and has the Machine woken when that changes.
func (r *Reconciler) observe(objects lifecycle.Objects) *observation {
	m, key := objects.Machine, model.KeyOf(objects.Machine)
	s := &observation{
		account: r.Accounts.Account(model.Sibling(m, m.Spec.AccountName)), workload: r.Clusters.Cluster(model.Sibling(m, m.Spec.ClusterName)),
		wake: r.Loop.Waker(m),
	}
	state, nodes := s.workload.Observe()
	named := nodes.Named(m.NodeName())
	if s.session = s.account.Peek(""); objects.Original != nil || m.Spec.ID == "" {
		// A copy must not take the original's place as the follower of its id.
		s.Snapshot = objects.With(s.session.View, state)
		return s
	}
	s.session = s.account.Follow(m, objects.InstanceID(named, s.session.Driver), objects.MayLag())
	s.Snapshot = objects.With(s.session.View, state)
	providerID := s.ProviderID()
	s.workload.Watch(key, providerID)
	r.traces.edit(m, func(last *trace) { last.id, last.providerID = string(m.Spec.ID), providerID })
	if s.State.Reachable() {
		s.Named, s.Linked, s.Claiming = named, nodes.Named(model.Either(m.Status.NodeRef, &v1.NodeRef{}).Name), nodes.WithProviderID(providerID)
	}
	if instance := s.View.Bound.Instance; instance != nil && !model.NodeReady(s.Linked) {
		if s.Unlinked = nodes.Unlinked(instance.Addresses); m.Status.NodeRef != nil {
			// Its kubelet may register again, under another name.
			s.workload.Watch(key, workload.ByMachineID(string(m.Spec.ID)))
		}
	}
	return s
}

// readSymptoms spares a pool the wait for the health controller, in which a sick Node would pass for available.
func (r *Reconciler) readSymptoms(ctx context.Context, m *v1.Machine) ([]v1.UnhealthyCondition, error) {
	if m.Spec.ProviderID == "" && m.Spec.Attempt == nil {
		return nil, nil
	}
	checks, err := kube.List[v1.MachineHealthCheckList](ctx, r.Client, m.Namespace)
	return remediation.Listed(m, checks.Items), err
}
