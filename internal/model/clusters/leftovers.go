package clusters

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
)

// Leftovers is how far a pass has come with what deleted Machines have left.
type Leftovers struct {
	Remaining []v1.Leftover
	// Problem is the cluster's refusal to let them go.
	Problem model.Cause
}

// LeftNodes returns the permits to delete the Nodes of a leftover, or says that it is too early. claiming have its
// provider id. named has the name of its Node, and may be nil.
func (s *Snapshot) LeftNodes(leftover v1.Leftover, claiming []*corev1.Node, named *corev1.Node) (permits []destroy.Permit, early bool) {
	ours := named != nil && leftover.NodeRef != nil && named.UID == leftover.NodeRef.UID
	if like := leftover.Likeness; like != nil {
		// A later Machine of that name may have been given the same address.
		reused := slices.ContainsFunc(s.Machines, func(m v1.Machine) bool { return m.Name == like.Name })
		ours = model.Identifies(named, like.Name, leftover.MachineID) || (!reused && model.Resembles(named, like))
	}
	if ours && !slices.ContainsFunc(claiming, func(node *corev1.Node) bool { return node.UID == named.UID }) {
		claiming = append(slices.Clone(claiming), named)
	}
	for _, node := range claiming {
		if s.linkedByAnother(node, leftover) {
			continue
		}
		gone := !leftover.WhenSilent || model.NodeSilent(node)
		permit, _ := destroy.Check(destroy.Case{
			Act: destroy.DeleteNode, Held: model.Paused(s.Cluster), Node: node, ServerGone: gone, MachineID: leftover.MachineID, ProviderID: leftover.ProviderID,
		})
		permits, early = append(permits, permit), early || !gone
	}
	return permits, early
}

// RetainedNode returns the Node that a leftover is to take Drover's marks off, or nil. named has its name, and may be nil.
func (s *Snapshot) RetainedNode(leftover v1.Leftover, named *corev1.Node) *corev1.Node {
	if leftover.Retained == nil || named == nil || named.UID != leftover.Retained.UID || s.linkedByAnother(named, leftover) {
		return nil
	}
	return named
}

func (s *Snapshot) linkedByAnother(node *corev1.Node, leftover v1.Leftover) bool {
	return slices.ContainsFunc(s.Machines, func(m v1.Machine) bool {
		return m.Status.NodeRef != nil && m.Status.NodeRef.UID == node.UID && string(m.Spec.ID) != leftover.MachineID
	})
}
