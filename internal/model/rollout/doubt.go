package rollout

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
)

// census is how a pool stands toward the Machines that it did not make.
type census struct {
	// inherited is how many of them it counts as its own, after this pass.
	inherited int32
	// doubt is set if the others would cause a scale-down.
	doubt model.Cause
}

// made reports whether this very pool made this very Machine.
func (s *Snapshot) made(machine *v1.Machine) bool {
	return machine.Annotations[v1.AnnotationMadeBy] == string(s.Pool.GetUID()) && !model.MachineRestored(machine, s.Pool) && machine.Status.RestoredAt == nil
}

// strangers returns the names of the replicas that the pool did not make, and how many such it had counted.
func (s *Snapshot) strangers() (names []string, counted int32) {
	for _, machine := range s.Machines {
		if isReplica(machine) && !s.made(machine) {
			names = append(names, machine.Name)
		}
	}
	switch status := s.Pool.PoolStatus(); {
	case status.InheritedReplicas != nil:
		return names, min(*status.InheritedReplicas, model.Count(names))
	case status.DesiredReplicas != nil:
		// An earlier version wrote the status, and counted them all.
		return names, model.Count(names)
	default:
		return names, 0
	}
}

// census counts strangers as the pool's own while they fit within its replicas. Beyond that, nothing says whether
// they, the pool's own Machines or its replicas are what is out of date.
func (s *Snapshot) census() census {
	names, counted := s.strangers()
	all := census{inherited: model.Count(names)}
	if counted == all.inherited || s.Pool.PoolSpec().Replicas == nil || model.Flagged(s.Pool, v1.AnnotationAllowScaleDown) {
		return all
	}
	// Those that would go first serve nobody, or are an operator's choice.
	has, leaving, expendable := 0, 0, 0
	for i, m := range s.members().Members {
		if !m.Counts() {
			continue
		}
		if has++; m.Marked || m.Failed || (!m.Launched && s.made(s.Machines[i])) {
			expendable++
		} else if !m.Outdated.None() || m.ReplaceAsked {
			leaving++
		}
	}
	input := plan.PoolOf(s.Pool)
	surge := input.Surging
	if has == len(names) {
		// It has taken over in the middle of a rollout.
		surge = min(input.MaxSurge, leaving)
	}
	switch excess := has - input.Replicas - surge; {
	case excess <= 0:
		return all
	case excess <= expendable:
		return census{inherited: counted}
	}
	return census{inherited: counted, doubt: model.Cause{Reason: v1.ReasonUncountedMachines, Message: fmt.Sprintf(
		"it has %d Machines and spec.replicas is %d, but it did not make %s; doing nothing until you raise the replicas, delete the Machines that you do not want, or let it choose with the annotation %s",
		has, input.Replicas, model.Some(names), v1.AnnotationAllowScaleDown)}}
}
