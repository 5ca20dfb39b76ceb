// Package machine is the controller for Machines. It creates, follows and deletes one instance and its Node.
package machine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/gate"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
	"drover.dev/drover/internal/runtime/workload"
)

// workers wait only for the management cluster.
const workers = 64

// Reconciler reconciles Machines.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *account.Registry
	Clusters *workload.ClusterCache
	Gate     *gate.Gate
	Surveys  *etcd.Surveys

	traces traces
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "machine").
		For(&v1.Machine{}).
		Watches(&v1.CloudAccount{}, kube.OnChange(func(ctx context.Context, before, after *v1.CloudAccount) {
			if before == nil || after == nil || before.Generation != after.Generation || model.HasFinalizer(before) != model.HasFinalizer(after) ||
				before.Status.CredentialsVersion != after.Status.CredentialsVersion {
				r.wake(ctx, kube.ByAccount, model.KeyOf(model.Either(after, before)))
			}
		})).
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(ctx context.Context, before, after *v1.WorkloadCluster) {
			if model.Redirected(before, after) || model.Stamped(before) != model.Stamped(after) ||
				model.HasFinalizer(before) != model.HasFinalizer(after) || lifecycle.NetworkChanged(before, after) {
				r.wake(ctx, kube.ByCluster, model.KeyOf(model.Either(after, before)))
			} else if lifecycle.TurnChanged(before, after) {
				r.wakeWaiting(ctx, after)
			}
		})).
		Watches(&v1.MachineDeployment{}, r.poolChanged).
		Watches(&v1.MachineSet{}, r.poolChanged).
		Watches(&v1.MachineHealthCheck{}, kube.OnChange(r.checkChanged)).
		Watches(kube.SecretMetadata(), kube.OnLatest(func(ctx context.Context, secret *metav1.PartialObjectMetadata) {
			r.wake(ctx, kube.ByBootstrapSecret, model.KeyOf(secret))
			if cluster := secret.Labels[v1.LabelCluster]; cluster != "" {
				r.wake(ctx, kube.ByCluster, model.Sibling(secret, cluster))
			}
		})),
		workers, r.Reconcile)
}

func (r *Reconciler) wake(ctx context.Context, field string, key model.Key) {
	kube.WakeMachines(ctx, r.Client, r.Loop, field, key)
}

// poolChanged wakes all of a pool's Machines if they show the change, and else those that have become successors,
// or have ceased to be.
func (r *Reconciler) poolChanged(ctx context.Context, before, after client.Object) {
	was, _ := before.(v1.Pool)
	is, _ := after.(v1.Pool)
	ref := model.RefOf(cmp.Or(is, was))
	if was == nil || is == nil || concernsMachines(was, is) {
		r.wake(ctx, kube.ByPool(ref), ref.Key)
	} else {
		for _, name := range sets.List(sets.New(was.PoolStatus().Successors...).SymmetricDifference(sets.New(is.PoolStatus().Successors...))) {
			r.Loop.Wake(model.Sibling(is, name))
		}
	}
	// Its deployment may have named a new set as its target already.
	if was == nil && model.IsRevision(is) {
		r.wake(ctx, kube.ByDeployment, model.ParentOf(is).Key)
	}
}

// concernsMachines reports whether a pool changed in a way that its Machines' status or owner shows.
func concernsMachines(before, after v1.Pool) bool {
	a, b := before.PoolSpec(), after.PoolSpec()
	was, is := before.PoolStatus().CreateBackoff, after.PoolStatus().CreateBackoff
	return !equality.Semantic.DeepEqual(a.Template.Spec, b.Template.Spec) || a.MaxAge != b.MaxAge ||
		a.InstanceUpdates != b.InstanceUpdates || a.OnDrift != b.OnDrift ||
		!a.RestartAfter.Equal(b.RestartAfter) || was.Reason != is.Reason || was.Message != is.Message ||
		before.PoolStatus().TargetSet != after.PoolStatus().TargetSet || model.RolloutPaused(before) != model.RolloutPaused(after) ||
		before.GetAnnotations()[v1.AnnotationUID] != after.GetAnnotations()[v1.AnnotationUID] || model.Autoscaled(before) != model.Autoscaled(after) ||
		!equality.Semantic.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences())
}

// Reconcile makes one pass over a Machine.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	objects, err := r.read(ctx, key)
	switch m := objects.Machine; {
	case err != nil || m == nil || (model.Deleting(m) && !model.HasFinalizer(m)):
		return time.Time{}, err
	case model.Deleting(m) && objects.Original != nil:
		return time.Time{}, r.release(ctx, m)
	case model.Deleting(m) && !model.Displaced(objects.Cluster).None():
		r.Warn(m, v1.ReasonManagedElsewhere, "Deleted while another management cluster has its cluster; its instance and Node are kept")
		return time.Time{}, r.release(ctx, m)
	case objects.Collected():
		r.Warn(m, v1.ReasonRestored, "Deleted through a stale owner reference after a restore; its instance and Node are kept")
		return time.Time{}, r.release(ctx, m)
	}
	// Each write is conditional on the version that it was decided on. A conflict ends the pass.
	for objects.Machine, err = r.claim(ctx, &objects); err == nil; {
		s := r.observe(objects)
		d := lifecycle.Decide(&s.Snapshot)
		if d.Writes() {
			objects.Machine, err = r.record(ctx, s, d.Step)
			continue
		}
		results, err := r.act(ctx, s, d)
		if err != nil {
			return time.Time{}, err
		}
		return r.report(ctx, s, d, results)
	}
	return time.Time{}, err
}

// act takes the steps that a decision calls for.
func (r *Reconciler) act(ctx context.Context, s *observation, d lifecycle.Decision) (results lifecycle.Results, err error) {
	if s.Original != nil {
		return results, nil
	}
	defer func() { s.account.FastPoll(string(s.Machine.Spec.ID), results.FastPoll(d)) }()
	for _, id := range lifecycle.Spared(&s.Snapshot, d) {
		s.session.Withdraw(id)
	}
	results.Updates = s.updateInstance(d)
	if model.Deleting(s.Machine) {
		return r.tearDown(ctx, s, d, results.Updates)
	}
	if results.Cloud, results.Duplicates, err = r.callCloud(ctx, s, d, false); err != nil {
		return results, err
	}
	switch {
	case !s.Machine.Launched():
		results.Launch, err = r.launch(ctx, s, d)
		results.Launch.Blocked = cmp.Or(results.Launch.Blocked, r.Loop.Refusal(model.KeyOf(s.Machine)))
	case d.Replay:
		results.Launch.Wake, err = r.replay(ctx, s)
	case d.Facts.Repair != nil && d.Facts.Repair.Asked != nil:
		results.Reboot, err = r.reboot(ctx, s, d)
	case lifecycle.Detached(&s.Snapshot, d):
		results.Attachments, err = r.reconcileAttachments(ctx, s)
	}
	var unconfirmed error
	results.Node, unconfirmed = r.keepNode(ctx, s, d)
	results.Token = r.keepToken(s, d)
	if err = errors.Join(err, unconfirmed); err == nil && lifecycle.Retagged(&s.Snapshot) {
		_, err = r.patch(ctx, s.Machine, func(m *v1.Machine) { delete(m.Annotations, v1.AnnotationRetag) })
		err = kube.IgnoreRefusal(err)
	}
	return results, err
}

// report writes the status, or lets a finished Machine go.
func (r *Reconciler) report(ctx context.Context, s *observation, d lifecycle.Decision, results lifecycle.Results) (time.Time, error) {
	m, wake := s.Machine, results.Wake(d)
	if r.traces.ahead(m) {
		// A step has written the Machine, and that event brings the next pass.
		return wake, nil
	}
	if results.Deletion.Finished {
		if err := r.endInit(ctx, s, d); err != nil {
			return time.Time{}, err
		}
		if err := r.release(ctx, m); err != nil {
			return time.Time{}, err
		}
		action, cause := lifecycle.End(&s.Snapshot)
		r.Record(m, action, cause)
		return time.Time{}, nil
	}
	status := lifecycle.Status(&s.Snapshot, d, results)
	changed := !kube.Equal(&m.Status, &status)
	if due := lifecycle.StatusDue(&s.Snapshot, &status, results, r.traces.deferredSince(m, changed, s.Now)); !changed {
		return wake, nil
	} else if s.Soon(due) {
		return model.Earliest(wake, due), nil
	}
	updated := m.DeepCopy()
	status.DeepCopyInto(&updated.Status)
	if err := r.Client.Status().Update(ctx, updated); err != nil {
		return time.Time{}, err
	}
	r.traces.wrote(updated)
	r.traces.deferredSince(m, false, s.Now)
	for _, news := range lifecycle.News(m, &status) {
		r.Warn(m, news.Reason, news.Message)
	}
	if action, cause := history.OfRetry(m.Status.Repair, status.Repair); action != "" {
		r.Record(m, action, cause)
	}
	if m.Status.FirstReady == nil && status.FirstReady != nil && status.RestoredAt == nil && m.Spec.Attempt != nil && m.Spec.Adoption == nil {
		metrics.TimeToReady.Observe(s.Now.Sub(m.Spec.Attempt.Time.Time).Seconds())
	}
	return wake, nil
}

func (r *Reconciler) checkChanged(ctx context.Context, before, after *v1.MachineHealthCheck) {
	if before != nil && after != nil && before.Generation == after.Generation {
		return
	}
	for _, check := range []*v1.MachineHealthCheck{before, after} {
		if check != nil {
			r.wake(ctx, kube.ByCluster, model.Sibling(check, check.Spec.ClusterName))
		}
	}
}
