package rollout

import (
	"fmt"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestDoubtHoldsThePool(t *testing.T) {
	type edits = []func(*Snapshot)
	inherit := func(count int) func(*Snapshot) {
		return func(s *Snapshot) {
			for _, m := range s.Machines[:count] {
				delete(m.Annotations, v1.AnnotationMadeBy)
			}
		}
	}
	shrink := func(s *Snapshot) { *s.Pool.PoolSpec().Replicas-- }
	counted := func(s *Snapshot) { s.Pool.PoolStatus().InheritedReplicas = new(int32(3)) }
	for rule, test := range map[string]struct {
		edits edits
		// want is whether it is held, the removals, and the count in its status.
		want string
	}{
		"its own Machines go":            {edits{shrink}, "false 1 0"},
		"others that fit are counted":    {edits{inherit(3)}, "false 0 3"},
		"and then go like its own":       {edits{inherit(3), counted, shrink}, "false 1 3"},
		"others that do not fit hold it": {edits{inherit(1), shrink}, "true 0 0"},
		"so does its own, once restored": {edits{shrink, func(s *Snapshot) { s.Machines[0].Status.RestoredAt = model.Time(noon) }}, "true 0 0"},
		"an outdated one too":            {edits{inherit(1), shrink, newVersion, addSet}, "true 0 0"},
		"an inherited rollout goes on":   {edits{inherit(3), shrink, newVersion, addSet}, "false 0 3"},
		"an upgrade holds nothing":       {edits{inherit(3), shrink, func(s *Snapshot) { s.Pool.PoolStatus().DesiredReplicas = new(int32(3)) }}, "false 1 3"},
		"a mark is a decision on one":    {edits{inherit(3), shrink, func(s *Snapshot) { model.Annotate(s.Machines[2], v1.AnnotationDeleteMachine, "") }}, "false 1 0"},
		"the annotation is one on all":   {edits{inherit(3), shrink, func(s *Snapshot) { model.Annotate(s.Pool, v1.AnnotationAllowScaleDown, "true") }}, "false 1 3"},
		"its own without a server yields": {edits{inherit(2), shrink, func(s *Snapshot) {
			s.Machines[2].Spec.Attempt, s.Machines[2].Spec.ProviderID, s.Machines[2].Status = nil, "", v1.MachineStatus{}
		}}, "false 1 0"},
	} {
		s := settled(3, test.edits...)
		d := Decide(s)
		status, _ := Status(s, d)
		held, removals := model.Condition(status.Conditions, v1.ConditionReady).Reason == v1.ReasonUncountedMachines, len(d.Plan.Remove)
		if d.Plan.Leaving > 0 {
			// How far a rollout gets is the planner's business.
			removals = 0
		}
		if got := fmt.Sprint(held, removals, *status.InheritedReplicas); got != test.want {
			t.Errorf("%s: got %q, want %q", rule, got, test.want)
		}
	}
}
