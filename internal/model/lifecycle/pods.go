package lifecycle

import (
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
)

// everRan counts a Node that a cluster which does not answer cannot show: one that was linked during the deletion,
// or that may have joined before the cloud first showed its server.
func (s *Snapshot) everRan(d Decision, e destroy.Evidence) bool {
	unasked := e.Unasked && e.Server.Instance != nil && e.Server.Instance.State != cloud.Failed && s.mayHavePods(d, e)
	return s.Machine.Spec.ProviderID != "" || len(e.Nodes) > 0 || d.Facts.NodeRef != nil || unasked
}

// mayHavePods reports whether the Machine has a Node, or may have one in a cluster that cannot be asked.
func (s *Snapshot) mayHavePods(d Decision, e destroy.Evidence) bool {
	switch {
	case s.needsNoDrain():
		return false
	case s.State.Reachable():
		return len(e.Nodes) > 0
	default:
		// A token that was never published let nothing join.
		return d.Facts.NodeRef != nil || s.Machine.Spec.Adoption != nil || s.mayHaveHadToken(d) || !s.Machine.Spec.Bootstrap.UsesKubeadm()
	}
}

func (s *Snapshot) needsNoDrain() bool {
	return !s.Machine.Spec.Bootstrap.ExpectsNode() || (s.Cluster != nil && s.Cluster.Spec.Gone) || s.neverJoined() || s.Plane.Ending() ||
		(s.isMember() && model.Fencing(s.Cluster))
}

// MayHaveUnseenNode reports whether only the cache says that the server has no Node. A partition takes some seconds to
// show, and the cache stands still meanwhile.
func MayHaveUnseenNode(s *Snapshot, d Decision) bool {
	seen := s.View.Bound
	return seen.Instance != nil && seen.Instance.State != cloud.Failed && !seen.Delete.Worked && !seen.Delete.Busy &&
		d.Facts.NodeRef == nil && s.Named == nil && s.State.Reachable() && !s.needsNoDrain() && len(s.evidence(d.Node).Nodes) == 0
}

// AfterLookingForNode holds a drain until the cluster itself has said that it has no Node of the Machine's name.
func (p Drain) AfterLookingForNode(found *corev1.Node, reply model.Reply) Drain {
	if waiting := destroy.AwaitsNode(found != nil, reply); !waiting.None() {
		p.Drained, p.Waiting, p.Wake = false, waiting, model.Earliest(p.Wake, reply.Again)
	}
	return p
}
