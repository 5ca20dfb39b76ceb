package lifecycle

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// link finds the Machine's Node.
func (s *Snapshot) link(next Step, facts *v1.MachineStatus) *corev1.Node {
	m, providerID := s.Machine, s.Machine.Spec.ProviderID
	if model.Deleting(m) {
		providerID = s.ProviderID()
	}
	if !s.State.Reachable() || providerID == "" || !m.Spec.Bootstrap.ExpectsNode() || next.Verdict.Reason == v1.ReasonInstanceNotOwned {
		return nil
	}
	candidates := slices.DeleteFunc(append(slices.Clone(s.Claiming), s.Named, s.Linked), func(node *corev1.Node) bool { return node == nil })
	return pickNode(m, facts, providerID, next.Instance != nil && next.Instance.State == cloud.Running, candidates)
}

// IsLateNode reports whether a Node that registered in the server's last moments is the Machine's.
func IsLateNode(s *Snapshot, d Decision, node *corev1.Node) bool {
	return pickNode(s.Machine, &d.Facts, s.ProviderID(), false, []*corev1.Node{node}) != nil
}

// pickNode returns the candidate that is the Machine's Node, or nil.
func pickNode(machine *v1.Machine, status *v1.MachineStatus, providerID string, running bool, candidates []*corev1.Node) *corev1.Node {
	var match *corev1.Node
	for _, node := range candidates {
		switch {
		case status.NodeRef != nil && node.UID == status.NodeRef.UID:
			return node
		case node.Spec.ProviderID != "":
			if cloud.NormalizeProviderID(node.Spec.ProviderID) == cloud.NormalizeProviderID(providerID) &&
				(match == nil || match.CreationTimestamp.Before(&node.CreationTimestamp)) {
				match = node
			}
		case model.Identifies(node, machine.Name, string(machine.Spec.ID)):
			match = cmp.Or(match, node)
		case match == nil && (running || (status.NodeRef == nil && status.FailureReason == "")) && model.Resembles(node, likeness(machine, status.Addresses)):
			// Once an instance is lost, or has had a Node and stopped running, its name and address may be another's.
			match = node
		}
	}
	return match
}

// likeness is what a Node must match that has neither a provider id nor the Machine's id. It is nil before the first attempt.
func likeness(machine *v1.Machine, addresses []corev1.NodeAddress) *v1.NodeLikeness {
	if machine.Spec.Attempt == nil {
		return nil
	}
	wanted := &v1.NodeLikeness{Name: machine.Name, NewerThan: machine.Spec.Attempt.Time}
	for _, address := range addresses {
		wanted.Addresses = append(wanted.Addresses, address.Address)
	}
	return wanted
}
