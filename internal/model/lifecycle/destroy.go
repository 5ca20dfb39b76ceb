package lifecycle

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/inventory"
)

// CaseFor puts an act on the Machine's own instance to the destroy protocol. drained is true if its pods have gone.
func CaseFor(s *Snapshot, d Decision, act inventory.Operation, drained bool) destroy.Case {
	repair, spec := model.Either(d.Facts.Repair, &v1.Repair{}), &s.Machine.Spec
	c := destroy.Case{Act: act, Evidence: s.evidence(d.Node), Foreign: !s.View.Is(s.attempt().Account), Drained: drained, Held: model.Paused(s.Cluster)}
	if c.Retained = s.ownership() != owned; act == inventory.Reboot {
		if c.Overdue = repair.Asked != nil && repair.Draining == nil; s.isMember() {
			c.Quorum = s.Plane.Vital(s.Machine)
		}
		return c
	}
	c.Overdue = repair.Fence != nil
	c.Quorum, _ = s.heldByQuorum(d)
	if s.Retains() {
		c.Held = model.Cause{Reason: v1.ReasonDeleting, Message: "deletionPolicy is Retain"}
	}
	// An instance that never ran has nothing that a hook could be for, and one whose delete was accepted is past them.
	if s.everRan(d, c.Evidence) && !c.Server.Delete.Worked {
		c.Held = cmp.Or(c.Held, hooks("preDrain", spec.LifecycleHooks.PreDrain))
		if act == inventory.Delete {
			c.Held = cmp.Or(c.Held, hooks("preTerminate", spec.LifecycleHooks.PreTerminate))
		}
	}
	return c
}

// Spared returns the instances whose deletes have been asked for, and are forbidden by now.
func Spared(s *Snapshot, d Decision) (ids []string) {
	for _, seen := range slices.Concat(s.View.Tagged, []inventory.Observation{s.View.Bound}) {
		switch {
		case !seen.Delete.Busy:
		case s.Paused(), !s.Owns(seen.ID) && !slices.Contains(d.Destroy, seen.ID):
			ids = append(ids, seen.ID)
		case s.Owns(seen.ID) && !s.foreign():
			c := CaseFor(s, d, inventory.Delete, true)
			joined := slices.ContainsFunc(c.Nodes, model.NodeReady) && !PlanDrain(s, d).Waiting.None()
			if !model.Deleting(s.Machine) || c.Retained || !c.Held.None() || joined {
				ids = append(ids, seen.ID)
			}
		}
	}
	return ids
}

// Owns reports whether an instance that is to be destroyed is the one that the Machine stands for. Any other is a stray.
func (s *Objects) Owns(instanceID string) bool {
	return s.is(v1.OutcomeAccepted) && s.attempt().InstanceID == instanceID
}

// MayHaveJoined reports whether a stray of the Machine's can have a Node.
func MayHaveJoined(s *Snapshot, d Decision, stray *cloud.Instance) bool {
	return stray.State != cloud.Failed && s.Machine.Spec.Bootstrap.ExpectsNode() && (s.State.Reachable() || s.mayHavePods(d, destroy.Evidence{}))
}

// NodePermit is the leave to delete a Node of the Machine, which is zero if that is not allowed.
func NodePermit(s *Snapshot, d Decision, node *corev1.Node) destroy.Permit {
	permit, _ := destroy.Check(destroy.Case{
		Act: destroy.DeleteNode, Held: model.Paused(s.Cluster), Node: node, ServerGone: serverGone(s, d),
		MachineName: s.Machine.Name, MachineID: string(s.Machine.Spec.ID), ProviderID: s.ProviderID(),
	})
	return permit
}

// Copies returns the instances onto which the Machine's tags were copied, and that no Machine is bound to.
// They would pass for orphans once it has gone.
func Copies(s *Snapshot) (ids []string) {
	for _, kept := range s.kept() {
		if s.View.Of(kept.InstanceID).BoundTo == "" {
			ids = append(ids, kept.InstanceID)
		}
	}
	return ids
}
