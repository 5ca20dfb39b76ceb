package rollout

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
)

// InPlace returns the part of the template that reaches the pool's existing Machines. Tags and groups belong to a
// revision, so they are those of the one that the pool keeps to.
func (s *Snapshot) InPlace() revision.InPlace {
	spec := s.Pool.PoolSpec()
	part := revision.InPlaceOf(&spec.Template)
	if spec.InstanceUpdates == v1.UpdateInPlace {
		return part.Toward(revision.TargetOf(spec, s.Blueprint()))
	}
	return part
}

// updating names the worst of the Machines whose instance has yet to take an edit in place.
func (s *Snapshot) updating(d Decision) model.Cause {
	var worst model.Worst
	behind := 0
	for i := range d.Members {
		machine := s.Machines[i]
		if !d.Members[i].Counts() || !machine.Launched() || revision.Pending(d.Target.Update(machine), &machine.Status.Instance) == (v1.InstanceUpdate{}) {
			continue
		}
		cause := model.Condition(machine.Status.Conditions, v1.ConditionUpToDate).Cause
		// A failure may be that of the edit before.
		if behind++; cause.Reason != v1.ReasonUpdateFailed || machine.Status.ObservedGeneration != machine.Generation || d.Target.Update(machine) != machine.Spec.InstanceUpdate {
			cause = revision.Updating
		}
		worst.Consider(v1.KindMachine, machine.Name, cause)
	}
	if cause := worst.Cause(); cause.Reason != v1.ReasonUpdating {
		return cause
	}
	return model.Cause{Reason: v1.ReasonUpdating, Message: fmt.Sprintf("the template's tags or groups are on their way to %d instances", behind)}
}

// drifted names the first of the Machines whose instance someone has changed.
func (s *Snapshot) drifted() model.Cause {
	var first model.Cause
	others := 0
	for _, machine := range s.Machines {
		switch {
		case len(machine.Status.Instance.Drift) == 0 || model.Deleting(machine):
		case !first.None():
			others++
		default:
			first = model.Condition(machine.Status.Conditions, v1.ConditionDrifted).Via(v1.KindMachine, machine.Name)
		}
	}
	if others > 0 {
		first.Message += fmt.Sprintf("; %d more Machines have drifted", others)
	}
	return first
}
