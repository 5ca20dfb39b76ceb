package lifecycle

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// AttemptID returns the id of a Machine's attempt, if no other Machine may have the same.
func AttemptID(machine *v1.Machine) string {
	if attempt := machine.Spec.Attempt; attempt != nil && attempt.ID != unknownAttempt {
		return string(attempt.ID)
	}
	return ""
}

// Original returns the Machine that this one is a copy of, among those with its id or its attempt, or nil.
func Original(machine *v1.Machine, same []v1.Machine) *v1.Machine {
	for i := range same {
		if same[i].UID != machine.UID && model.Outranks(&same[i], machine) {
			return &same[i]
		}
	}
	return nil
}

// duplicate is why a copy, such as a manifest applied under another name, touches nothing.
func (s *Objects) duplicate() model.Cause {
	name := "Machine " + s.Original.Name
	if s.Original.Namespace != s.Machine.Namespace {
		name = "a Machine in another namespace"
	}
	return model.Cause{Reason: v1.ReasonDuplicateIdentity, Message: "this is a copy of " + name +
		"; delete it, which deletes nothing else, and apply it again without spec.id, spec.providerID and spec.attempt"}
}

// AwaitsID reports whether it is too early to tell if a Machine without an id stands for a server that exists.
func (s *Objects) AwaitsID(account inventory.Health) bool {
	return s.attempt() == nil && !s.Machine.Launched() && (s.clusterID() == "" || (model.Recovered(s.Cluster) && !account.Problem.None()))
}

// Collected reports whether the garbage collector deleted the Machine after a restore, rather than anyone's wish.
func (s *Objects) Collected() bool {
	return model.Deleting(s.Machine) && model.Collectable(s.Machine, s.Pool, s.Set)
}

// Claim is what a Machine lacks of its finalizer, id, owner and stamp. A pool's Machines are born with them.
type Claim struct {
	Finalizer, ID, Stamp bool
	// Adopt holds only if the API server confirms that the set is there to stay.
	Adopt bool
	// Disown drops a stale reference, through which the garbage collector would delete the Machine.
	Disown bool
}

// Claim returns what is to be written before anything else is decided.
func (s *Objects) Claim() Claim {
	m, set := s.Machine, s.Set
	if model.Deleting(m) || s.Original != nil {
		return Claim{}
	}
	owned := set != nil && model.OwnedBy(m, v1.KindMachineSet, set)
	settled := m.Spec.ProviderID != "" || s.is(v1.OutcomeAbandoned)
	// It has no create at which to trade its pool's stamp for its own.
	adopted := m.Spec.Adoption != nil && !model.Stamped(m) && !s.restored()
	return Claim{
		Finalizer: !model.HasFinalizer(m), ID: m.Spec.ID == "",
		// The stamp erases the sign of a restore, so the status must have it first.
		Stamp: m.Annotations[v1.AnnotationUID] == "" || adopted || (s.restored() && settled && m.Status.RestoredAt != nil),
		// A set that is itself still restored may be collected at any moment, and would take the Machine along.
		Adopt:  set != nil && !owned && !model.Deleting(set) && (set.Spec.DeploymentName == "" || !model.Restored(set)),
		Disown: s.restored() && !owned && model.Owner(m, v1.KindMachineSet) != nil,
	}
}
