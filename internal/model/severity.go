package model

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
)

// Severity ranks reasons, so that a summary repeats the one that most needs a person.
func Severity(reason string) int {
	switch reason {
	case "":
		return 0
	case v1.ReasonWaitingToCreate, v1.ReasonScalingUp, v1.ReasonScalingDown, v1.ReasonRollingOut, v1.ReasonUpdating, v1.ReasonConnecting, v1.ReasonAdopting:
		return 1
	case v1.ReasonCreating, v1.ReasonInstanceStarting, v1.ReasonDeleting, v1.ReasonDraining, v1.ReasonWaitingForDelete:
		return 2
	case v1.ReasonNodeNotJoined, v1.ReasonNodeInitializing, v1.ReasonClusterSlow, v1.ReasonCreateUnsettled, v1.ReasonWaitingForHook,
		v1.ReasonWaitingForVolumes, v1.ReasonFencing, v1.ReasonInitializing, v1.ReasonMemberJoining, v1.ReasonMemberLeaving:
		return 3
	case v1.ReasonInvalidConfiguration, v1.ReasonUnauthorized, v1.ReasonAccountChanged, v1.ReasonAccountNotFound,
		v1.ReasonSecretNotFound, v1.ReasonClusterChanged, v1.ReasonClusterNotFound, v1.ReasonVersionSkew, v1.ReasonWriteRefused,
		v1.ReasonQuorumLost, v1.ReasonInitHeld, v1.ReasonManagedElsewhere:
		return 6
	case v1.ReasonQuotaExceeded, v1.ReasonInsufficientCapacity, v1.ReasonInstanceLost, v1.ReasonCreateUnconfirmed,
		v1.ReasonNodeStartupTimeout, v1.ReasonDrainBlocked, v1.ReasonInstanceStopped, v1.ReasonInstanceUntagged:
		return 5
	default:
		return 4
	}
}

// Worst keeps the most severe of the causes it is shown. Names break ties, so the result does not depend on order.
type Worst struct {
	cause      Cause
	kind, name string
}

// Consider shows it one object's cause.
func (w *Worst) Consider(kind, name string, cause Cause) {
	if cmp.Or(cmp.Compare(Severity(cause.Reason), Severity(w.cause.Reason)), cmp.Compare(w.name, name)) > 0 && !cause.None() {
		*w = Worst{cause: cause, kind: kind, name: name}
	}
}

// Cause returns the most severe cause, naming its object.
func (w *Worst) Cause() Cause { return w.cause.Via(w.kind, w.name) }

// Trouble returns why a Machine needs attention, or nothing if it is available and healthy.
func Trouble(machine *v1.Machine) Cause {
	ready := Condition(machine.Status.Conditions, v1.ConditionReady)
	healthy := Condition(machine.Status.Conditions, v1.ConditionHealthy)
	ready.By = machine.Status.CausedBy
	switch {
	case Deleting(machine) && (ready.IsTrue() || ready.None()):
		return Cause{Reason: v1.ReasonDeleting, Message: "being deleted"}
	case ready.None() && machine.Spec.Adoption != nil:
		return Cause{Reason: v1.ReasonAdopting, Message: "just adopted; Drover has yet to look at its server"}
	case ready.None():
		return WaitingToCreate
	case Deleting(machine):
		return ready.Cause
	case healthy.IsFalse() && (ready.IsTrue() || healthy.Reason == v1.ReasonNodeStartupTimeout):
		return healthy.Cause
	case ready.IsTrue():
		return Unavailable(machine)
	case machine.Status.Repair != nil && machine.Status.Repair.Reason != "":
		ready.Message += "; " + machine.Status.Repair.Next
	}
	return ready.Cause
}

// WaitingToCreate is the cause of a Machine that has nothing else to say.
var WaitingToCreate = Cause{Reason: v1.ReasonWaitingToCreate, Message: "waiting for its turn to create an instance"}

// Starting reports whether a reason is one that every new Machine passes through.
func Starting(reason string) bool {
	return slices.Contains([]string{"", v1.ReasonWaitingToCreate, v1.ReasonAdopting, v1.ReasonCreating, v1.ReasonInstanceStarting, v1.ReasonNodeNotJoined, v1.ReasonNodeInitializing}, reason)
}

// Duplicated tells of a second instance with a Machine's id.
func Duplicated(duplicate v1.Duplicate) Cause {
	return Cause{Reason: v1.ReasonDuplicateInstance, Message: "instance " + duplicate.InstanceID + " also carries this Machine's id, and is kept: " + duplicate.Message}
}
