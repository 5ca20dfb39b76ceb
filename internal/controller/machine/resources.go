package machine

import (
	"context"
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

// reattachEvery is how long listings get to show that an instance has been given something back.
const reattachEvery = 5 * time.Minute

// prepare works toward all that an attempt needs besides the instance.
func (r *Reconciler) prepare(ctx context.Context, s *observation, number int32, placement v1.Placement) (inventory.Progress, error) {
	preparer, prepares := cloud.PreparerFor(s.View.Driver, s.Machine.Spec.Instance)
	if !prepares {
		return inventory.Progress{Reached: true, Round: &cloud.Round{}}, nil
	}
	spec := s.CreateSpec(&v1.Attempt{Placement: placement})
	return r.pursue(ctx, s, account.Job{
		Goal: inventory.Goal{Name: fmt.Sprint(number, model.Digest(spec))},
		Step: func(round *cloud.Round) { preparer.Prepare(round, spec) },
	})
}

// reconcileAttachments gives a running instance back what was prepared for it and has been taken away.
func (r *Reconciler) reconcileAttachments(ctx context.Context, s *observation) (inventory.Progress, error) {
	preparer, spec := s.View.Driver.(cloud.Preparer), s.InstanceSpec(s.Machine.Spec.Attempt)
	return r.pursue(ctx, s, account.Job{
		Goal: inventory.Goal{Name: "attached", Recheck: reattachEvery},
		Step: func(round *cloud.Round) { preparer.Reattach(round, spec) },
	})
}

// cleanUp removes what prepare made, once the instance is gone.
func (r *Reconciler) cleanUp(ctx context.Context, s *observation, d lifecycle.Decision) (lifecycle.Deletion, error) {
	remove, blocked := lifecycle.PlanCleanUp(&s.Snapshot, d)
	if !remove {
		return lifecycle.Deletion{Finished: blocked.None(), Waiting: blocked}, nil
	}
	preparer, spec := s.View.Driver.(cloud.Preparer), s.InstanceSpec(&v1.Attempt{})
	if record := d.Facts.Resources; record != nil {
		spec.Owner.Cluster = record.ClusterID
	}
	progress, err := r.pursue(ctx, s, account.Job{
		Goal: inventory.Goal{Name: "gone"}, Removing: true,
		Step: func(round *cloud.Round) { preparer.CleanUp(round, spec) },
	})
	return lifecycle.Deletion{Finished: progress.Reached, Waiting: progress.Cause(v1.ReasonDeleting), Wake: progress.Again}, err
}

// pursue takes a job one step on. It shows no progress if it had to write, as the snapshot is then out of date.
func (r *Reconciler) pursue(ctx context.Context, s *observation, job account.Job) (inventory.Progress, error) {
	record := v1.Resources{Account: s.View.Identity}
	if stored := s.Machine.Status.Resources; stored != nil {
		record = *stored
	} else {
		record.ClusterID = string(s.Cluster.Spec.ID)
	}
	job.Key, job.Done, job.Settle, job.Unsettled = string(s.Machine.UID), s.wake, inventory.SettleTimeout(s.Account), record.Unsettled
	job.Record = func(unsettled []v1.Intent) error {
		record.Unsettled = unsettled
		err := r.patchStatus(ctx, s.Machine, func(status *v1.MachineStatus) { status.Resources = record.DeepCopy() })
		return kube.Wrap(err, "recording the Machine's resources")
	}
	progress, err := s.session.Pursue(job)
	if r.traces.ahead(s.Machine) {
		return inventory.Progress{}, err
	}
	return progress, err
}
