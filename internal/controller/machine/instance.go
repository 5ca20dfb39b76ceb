package machine

import (
	"context"
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

// callCloud starts a decision's calls on instances, whose ends wake the Machine. It returns when to ask again.
func (r *Reconciler) callCloud(ctx context.Context, s *observation, d lifecycle.Decision) (again time.Time, _ error) {
	for _, id := range d.Lookup {
		again = model.Earliest(again, s.ask(inventory.Lookup, id))
	}
	if s.Paused() {
		return again, nil
	}
	if d.Configure {
		again = model.Earliest(again, s.session.Ask(account.Request{
			Operation: inventory.Configure, InstanceID: d.Instance.ID, Spec: s.InstanceSpec(s.Machine.Spec.Attempt), Done: s.wake,
		}))
	}
	for _, id := range d.Destroy {
		next, err := r.deleteInstance(ctx, s, id)
		if err != nil {
			return again, err
		}
		again = model.Earliest(again, next)
	}
	return again, nil
}

func (r *Reconciler) deleteInstance(ctx context.Context, s *observation, id string) (time.Time, error) {
	m, call := s.Machine, s.View.Of(id).Delete
	switch {
	case call.Underway():
		return time.Time{}, nil
	case s.Now.Before(call.Due):
		return call.Due, nil
	}
	// A delete cannot be made conditional, so first make sure that it was decided on the latest Machine.
	current, err := kube.Find[v1.Machine](ctx, r.Live, model.KeyOf(m))
	if err != nil {
		return time.Time{}, fmt.Errorf("checking the Machine before a delete: %w", err)
	}
	if current == nil || current.ResourceVersion != m.ResourceVersion {
		return s.Now.Add(time.Second), nil
	}
	if call.Due.IsZero() && (m.Spec.Attempt == nil || id != m.Spec.Attempt.InstanceID) {
		r.Warn(m, "DeletingExtraInstance", fmt.Sprintf("Deleting instance %s, which carries this Machine's id but is not bound to it", id))
	}
	r.Log.Info("Deleting an instance", "object", model.KeyOf(m).String(), "instance", id)
	return s.ask(inventory.Delete, id), nil
}

func (s *observation) ask(operation inventory.Operation, id string) time.Time {
	return s.session.Ask(account.Request{Operation: operation, InstanceID: id, Done: s.wake})
}
