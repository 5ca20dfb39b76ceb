package machine

import (
	"context"
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/stray"
)

// callCloud starts a decision's calls on instances, whose ends wake the Machine. It returns when to ask again, and
// the duplicates whose deletion waits for something. drained is true if the Machine's own pods have gone.
func (r *Reconciler) callCloud(ctx context.Context, s *observation, d lifecycle.Decision, drained bool) (again time.Time, held []v1.Duplicate, err error) {
	for _, id := range d.Lookup {
		again = model.Earliest(again, s.ask(inventory.Lookup, id))
	}
	if s.Paused() {
		return again, nil, nil
	}
	if d.Configure {
		again = model.Earliest(again, s.session.Ask(account.Request{
			Operation: inventory.Configure, InstanceID: d.Instance.ID, Spec: s.InstanceSpec(s.Machine.Spec.Attempt), Done: s.wake,
		}))
	}
	for _, id := range d.Destroy {
		var waiting model.Cause
		var next time.Time
		if s.Owns(id) {
			next, err = r.destroyOwn(ctx, s, lifecycle.CaseFor(&s.Snapshot, d, inventory.Delete, drained), func() {
				r.Log.Info("Deleting an instance", "object", model.KeyOf(s.Machine).String(), "instance", id)
			})
		} else if waiting, next, err = r.deleteStray(ctx, s, d, s.View.Of(id)); !waiting.None() {
			held = append(held, v1.Duplicate{InstanceID: id, Message: "its deletion waits: " + waiting.Message})
		}
		if again = model.Earliest(again, next); err != nil {
			break
		}
	}
	return again, held, err
}

// destroyOwn makes a call on the Machine's own instance, if the gate allows. announce is called just before.
func (r *Reconciler) destroyOwn(ctx context.Context, s *observation, c destroy.Case, announce func()) (time.Time, error) {
	_, again, err := s.session.Destroy(c, func() (bool, error) {
		current, err := r.isCurrent(ctx, s)
		if current {
			announce()
		}
		return current, err
	}, s.wake)
	return again, err
}

func (r *Reconciler) deleteStray(ctx context.Context, s *observation, d lifecycle.Decision, seen inventory.Observation) (model.Cause, time.Time, error) {
	m := s.Machine
	server := stray.Server{Env: r.Env, Seen: seen, Machine: m, View: s.session, Account: s.Account, Workload: s.workload, Survey: r.Surveys.Of(s.Cluster), Owner: m.UID, Done: s.wake}
	if lifecycle.MayHaveJoined(&s.Snapshot, d, seen.Instance) {
		server.Cluster = s.Cluster
	}
	return server.Delete(ctx, func() (bool, error) { return r.isCurrent(ctx, s) }, func() {
		if m.Spec.Attempt == nil || seen.ID != m.Spec.Attempt.InstanceID {
			r.Warn(m, "DeletingExtraInstance", fmt.Sprintf("Deleting instance %s, which carries this Machine's id but is not bound to it", seen.ID))
		}
		r.Log.Info("Deleting an instance", "object", model.KeyOf(m).String(), "instance", seen.ID)
	})
}

// isCurrent asks the API server whether the Machine and its pool's spec are as the snapshot has them. A call to a
// cloud cannot be made conditional.
func (r *Reconciler) isCurrent(ctx context.Context, s *observation) (bool, error) {
	latest, err := kube.Find[v1.Machine](ctx, r.Live, model.KeyOf(s.Machine))
	if err != nil || latest == nil || latest.ResourceVersion != s.Machine.ResourceVersion || !model.Deleting(latest) {
		return err == nil && latest != nil && latest.ResourceVersion == s.Machine.ResourceVersion, err
	}
	pool, err := r.readPool(ctx, latest)
	return err == nil && (pool == nil || (s.Pool != nil && pool.GetUID() == s.Pool.GetUID() && pool.GetGeneration() == s.Pool.GetGeneration())), err
}

func (s *observation) ask(operation inventory.Operation, id string) time.Time {
	return s.session.Ask(account.Request{Operation: operation, InstanceID: id, Done: s.wake})
}
