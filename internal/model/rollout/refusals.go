package rollout

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// setRefused holds a rollout that could remove Machines, but could make no successor.
func (s *Snapshot) setRefused() model.Cause {
	if s.Refusal.None() || s.Current() != nil {
		return model.Cause{}
	}
	return s.Refusal
}

// unlessRefused returns UpToDate, unless it is True while a cluster refuses the edits that carry the template to a Node.
func (s *Snapshot) unlessRefused(upToDate model.Verdict) model.Verdict {
	if !upToDate.IsTrue() {
		return upToDate
	}
	var worst model.Worst
	for _, machine := range s.Machines {
		switch own := model.Condition(machine.Status.Conditions, v1.ConditionUpToDate); own.Reason {
		case v1.ReasonPermissionDenied, v1.ReasonInvalidConfiguration, v1.ReasonClusterUnreachable, v1.ReasonUpdateFailed, v1.ReasonInstanceUntagged:
			if !model.Deleting(machine) && (own.Reason != v1.ReasonUpdateFailed || machine.Spec.Adoption != nil) {
				worst.Consider(v1.KindMachine, machine.Name, own.Cause)
			}
		}
	}
	if cause := worst.Cause(); !cause.None() {
		return cause.False()
	}
	return upToDate
}
