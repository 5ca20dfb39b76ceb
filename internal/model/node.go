package model

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
)

// NodeCondition returns a Node's condition of that type, or nil.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) *corev1.NodeCondition {
	return lists.Find(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
}

// NodeReady reports whether a Node, which may be nil, reads Ready.
func NodeReady(node *corev1.Node) bool { return readyIs(node, corev1.ConditionTrue) }

// NodeNotReady reports whether a Node's kubelet says so itself, which shows that its server runs.
func NodeNotReady(node *corev1.Node) bool { return readyIs(node, corev1.ConditionFalse) }

// NodeSilent reports whether a Node's kubelet has stopped reporting. Its pods may still be running.
func NodeSilent(node *corev1.Node) bool { return readyIs(node, corev1.ConditionUnknown) }

func readyIs(node *corev1.Node, status corev1.ConditionStatus) bool {
	if node == nil {
		return false
	}
	ready := NodeCondition(node, corev1.NodeReady)
	return ready != nil && ready.Status == status
}

// Identifies reports whether a Node without a provider id registered with the name and the id that a
// Machine's user data gave it. The Node may be nil.
func Identifies(node *corev1.Node, name, machineID string) bool {
	return node != nil && node.Spec.ProviderID == "" && node.Name == name && machineID != "" && node.Labels[v1.LabelMachineID] == machineID
}

// Resembles is the test for a Node with neither a provider id nor a Machine's id. Names and addresses are both
// reused, so it must also be new enough, to the second, which is all that its timestamp has. Either may be nil.
func Resembles(node *corev1.Node, wanted *v1.NodeLikeness) bool {
	if node == nil || wanted == nil || node.Spec.ProviderID != "" || node.Labels[v1.LabelMachineID] != "" ||
		node.Name != wanted.Name || node.CreationTimestamp.Unix() < wanted.NewerThan.Unix() {
		return false
	}
	return slices.ContainsFunc(node.Status.Addresses, func(claimed corev1.NodeAddress) bool {
		address, err := netip.ParseAddr(claimed.Address)
		return err == nil && slices.Contains(wanted.Addresses, address.String())
	})
}

// HasAddress reports whether a Node has one of the addresses.
func HasAddress(node *corev1.Node, addresses []corev1.NodeAddress) bool {
	return slices.ContainsFunc(node.Status.Addresses, func(has corev1.NodeAddress) bool {
		return slices.ContainsFunc(addresses, func(a corev1.NodeAddress) bool { return a.Address == has.Address })
	})
}
