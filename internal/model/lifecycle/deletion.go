package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
)

// Deletion is how far a pass has taken a deleted Machine.
type Deletion struct {
	// Finished is true once the Machine may go. Until then Waiting says what for, if that is known.
	Finished bool
	Waiting  model.Cause
	Drain    Drain
	// Asked is when a last call to the cluster was asked for, until it is answered.
	Asked time.Time
	Wake  time.Time
}

// DeletionBlocked says why nothing may be done for a deleted Machine, or nothing.
func DeletionBlocked(s *Snapshot) model.Cause {
	// This comes first, and lasts while the cloud cannot be read, as a drain would not wait for it.
	if s.unseen() && s.disowned() && !s.Retains() {
		return model.Cause{Reason: v1.ReasonInstanceUntagged, Message: "its server had lost Drover's tags, and the cloud cannot be read now: " + s.View.Problem.Message}
	}
	if s.ownership() == doubted && !s.Retains() {
		return model.Cause{Reason: v1.ReasonInstanceUntagged, Message: s.untagged()}
	}
	if !s.Paused() && s.Machine.Launched() && !s.Plane.Dismantling() && (s.State.Changed() || s.State.Displaced() || s.State.Pending) {
		return s.State.Unreachable(s.Machine.Spec.ClusterName)
	}
	if !s.Paused() && s.isMember() && s.Retains() && !s.clusterOver() {
		return s.Plane.HoldsRetained(s.Machine)
	}
	if s.Retains() && s.View.Bound.Delete.Busy {
		return model.Cause{Reason: v1.ReasonDeleting, Message: "waiting for the cloud's answer to a delete that was sent before deletionPolicy became Retain"}
	}
	return model.Paused(s.Cluster)
}

// Retains reports whether the instance is to be let go of, rather than deleted. Once its marks may be off, that cannot
// be taken back: its ports and volumes would not be found again.
func (s *Snapshot) Retains() bool {
	disown := s.View.Bound.Disown
	return (s.Machine.Spec.DeletionPolicy == v1.DeletionRetain || disown.Busy || disown.Worked || s.ownership() == released) && s.is(v1.OutcomeAccepted)
}

// serverGone reports whether a Machine that is about to go leaves no server behind. Retain keeps none that is lost.
func serverGone(s *Snapshot, d Decision) bool {
	return d.Done || (s.Retains() && d.Facts.FailureReason == v1.ReasonInstanceLost && s.View.Bound.Instance == nil && !model.NodeReady(d.Node))
}

// Untagging reports whether a retained instance's tags are yet to come off. Once that has failed, it is
// left to the account.
func Untagging(s *Snapshot, d Decision) bool {
	disown := s.View.Bound.Disown
	return !d.Done && !disown.Worked && s.Account != nil && (s.View.Pending || (s.View.Problem.None() && disown.Failure == nil))
}

// Retained returns the instances that the account must remember, so that no sweep takes them for orphans.
func Retained(s *Snapshot, d Decision) []string {
	// One that was seen with its own tags is the Machine's, whatever has been copied onto it since. Nor does it
	// matter that it is lost, as the cloud may show it again.
	if d.Done && !s.everSeen() {
		return nil
	}
	return append(Copies(s), s.View.Bound.ID)
}

// AwaitingCloud says why a drained Machine's instance is not gone yet.
func AwaitingCloud(s *Snapshot, d Decision) model.Cause {
	switch failure := s.View.Bound.Delete.Failure; {
	case failure != nil && failure.Class != cloud.NotFound:
		return model.Cause{Reason: failure.Class.Reason(), Message: "the cloud refused to delete the instance, which will be tried again: " + failure.Message}
	case d.Instance != nil || d.Verdict.None():
		return model.Cause{Reason: v1.ReasonDeleting, Message: "waiting for the cloud to delete the instance"}
	default:
		return d.Verdict.Cause
	}
}

// PlanCleanUp reports whether there may be resources to remove, or says why that must wait.
func PlanCleanUp(s *Snapshot, d Decision) (remove bool, blocked model.Cause) {
	_, prepares := cloud.PreparerFor(s.View.Driver, s.Machine.Spec.Instance)
	blocked = s.viaAccount(s.View.ResourcesBlocked(d.Facts.Resources))
	// A restore loses the record, so any Machine that may have had one is looked into if that is possible.
	suspect := prepares && s.Cluster != nil && (blocked.None() || s.View.Pending) && (s.Machine.Launched() || d.Facts.RestoredAt != nil)
	if d.Facts.Resources == nil && !suspect {
		return false, model.Cause{}
	}
	return prepares && blocked.None(), blocked
}

// Clearing is what a Machine that is about to go must still take out of its cluster.
type Clearing struct {
	Token bool
	// Nodes are those in sight. Late is true if one may have registered in the server's last moments.
	Nodes []*corev1.Node
	Late  bool
	// Leftover is set instead while the cluster is unreachable or refuses, and leaves the work to the WorkloadCluster.
	Leftover *v1.Leftover
}

// PlanClearing returns what is left in the cluster. A retained instance keeps its Node, and marked is true if the
// cluster has refused to take Drover's marks off it.
func PlanClearing(s *Snapshot, d Decision, marked bool) Clearing {
	m := s.Machine
	if m.Spec.Attempt == nil || !m.Spec.Bootstrap.ExpectsNode() || s.Cluster == nil || s.clusterOver() {
		return Clearing{}
	}
	withNode := (!s.Retains() || serverGone(s, d)) && s.ProviderID() != "" && !s.foreign()
	if !s.State.Reachable() || marked {
		return Clearing{Leftover: s.leftover(d, withNode)}
	}
	clearing := Clearing{Token: m.Spec.Bootstrap.UsesToken() && (m.Status.TokenExpires != nil || m.Status.NodeRef == nil), Late: withNode && d.Node == nil}
	for _, node := range append(slices.Clone(s.Claiming), d.Node) {
		if withNode && node != nil && !slices.Contains(clearing.Nodes, node) {
			clearing.Nodes = append(clearing.Nodes, node)
		}
	}
	return clearing
}

func (s *Snapshot) leftover(d Decision, withNode bool) *v1.Leftover {
	leftover := &v1.Leftover{MachineID: string(s.Machine.Spec.ID)}
	if s.Retains() && !serverGone(s, d) {
		leftover.Retained = d.Facts.NodeRef
	}
	switch {
	case s.Cluster.Spec.ClusterUID == "", !withNode && leftover.Retained == nil && !s.mayHaveHadToken(d):
		return nil
	case slices.ContainsFunc(s.Cluster.Status.Leftovers, func(l v1.Leftover) bool { return l.MachineID == leftover.MachineID }):
		return nil
	case withNode && d.Facts.NodeRef == nil:
		leftover.ProviderID, leftover.Likeness = s.ProviderID(), likeness(s.Machine, d.Facts.Addresses)
	case withNode:
		leftover.ProviderID, leftover.NodeRef = s.ProviderID(), d.Facts.NodeRef
	}
	return leftover
}

// End says how a Machine that is about to be gone has ended. If its pool chose it, the pool has recorded why.
func End(s *Snapshot) (history.Action, model.Cause) {
	action, message := history.Deleted, "it had no server"
	if attempt := s.attempt(); attempt != nil && attempt.InstanceID != "" && s.Machine.Launched() {
		message = "server " + attempt.InstanceID + " is gone"
	}
	switch {
	case model.Flagged(s.Machine, v1.AnnotationAbandon):
		action, message = history.Abandoned, "let go without waiting for its server or its Node"
	case s.Retains():
		action, message = history.Retained, "server "+s.attempt().InstanceID+" stays, under deletionPolicy Retain"
	}
	if s.Machine.Spec.SetName != "" && (s.Pool == nil || model.Deleting(s.Pool)) {
		return action, model.Cause{Reason: "PoolDeleted", Message: message}
	}
	return action, model.Cause{Message: message}
}
