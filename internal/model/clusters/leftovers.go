package clusters

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Leftovers is how far a pass has come with what deleted Machines have left.
type Leftovers struct {
	Remaining []v1.Leftover
	// Problem is the cluster's refusal to let them go.
	Problem model.Cause
}

// LeftNodes returns the Nodes that a Machine left when it was deleted during an outage. claiming have its
// provider id, and named, which may be nil, has its name.
func (s *Snapshot) LeftNodes(leftover v1.Leftover, claiming []*corev1.Node, named *corev1.Node) (left []v1.NodeRef) {
	if like := leftover.Likeness; like != nil {
		// A later Machine of that name may have been given the same address.
		reused := slices.ContainsFunc(s.Machines, func(m v1.Machine) bool { return m.Name == like.Name })
		if model.Identifies(named, like.Name, leftover.MachineID) || (!reused && model.Resembles(named, like)) {
			claiming = append(slices.Clone(claiming), named)
		}
	}
	if leftover.NodeRef != nil {
		left = append(left, *leftover.NodeRef)
	}
	for _, node := range claiming {
		left = append(left, v1.NodeRef{Name: node.Name, UID: node.UID})
	}
	return slices.Compact(left)
}
