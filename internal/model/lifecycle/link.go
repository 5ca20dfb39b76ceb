package lifecycle

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
)

func (s *Snapshot) link(facts *v1.MachineStatus) *corev1.Node {
	m, providerID := s.Machine, s.Machine.Spec.ProviderID
	if model.Deleting(m) {
		providerID = s.ProviderID()
	}
	if !s.State.Reachable() || providerID == "" || !m.Spec.Bootstrap.ExpectsNode() || s.foreign() || s.attempt() == nil {
		return nil
	}
	candidates := slices.DeleteFunc(slices.Concat(s.Claiming, []*corev1.Node{s.Named, s.Linked}, s.Unlinked), func(node *corev1.Node) bool { return node == nil })
	return pickNode(m, facts, providerID, s.running(), candidates)
}

func (s *Snapshot) running() bool {
	return s.View.Bound.Instance != nil && s.View.Bound.Instance.State == cloud.Running
}

// evidence returns what the cloud and the cluster say of the Machine's instance. node is its link, or nil.
func (s *Snapshot) evidence(node *corev1.Node) destroy.Evidence {
	e := destroy.Evidence{Now: s.Now, Since: s.DeletedAt, Server: s.View.Bound, Vanishing: s.View.Vanishing}
	if !s.Machine.Spec.Bootstrap.ExpectsNode() || s.clusterOver() || s.attempt() == nil {
		return e
	}
	e.Unasked, e.Nodes = !s.State.Reachable(), slices.Clone(s.Claiming)
	if node != nil {
		e.Nodes = append(e.Nodes, node)
	}
	// Beside a Node that answers, another at the same address is a stranger's, on another network.
	if s.running() && (len(e.Nodes) == 0 || e.Silent()) {
		e.Nodes = append(e.Nodes, destroy.Unlinked(s.Unlinked, string(s.Machine.Spec.ID), s.attempt().Time.Time)...)
	}
	if len(e.Nodes) == 0 && s.namedMayBeOurs() {
		e.Nodes = destroy.Unlinked([]*corev1.Node{s.Named}, string(s.Machine.Spec.ID), s.attempt().Time.Time)
	}
	if len(e.Nodes) == 0 && s.namedIsMembers() {
		e.Nodes = append(e.Nodes, s.Named)
	}
	slices.SortFunc(e.Nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	e.Nodes = slices.CompactFunc(e.Nodes, func(a, b *corev1.Node) bool { return a.UID == b.UID })
	return e
}

// namedMayBeOurs reports whether a deleted Machine has only a name to know its Node by. A Node can take pods before the
// cloud has been seen to give its server an address.
func (s *Snapshot) namedMayBeOurs() bool {
	m, instance := s.Machine, s.View.Bound.Instance
	return s.Named != nil && model.Deleting(m) && m.Launched() && m.Status.NodeRef == nil && m.Status.FailureReason == "" && !s.View.Bound.Delete.Worked &&
		len(m.Status.Addresses) == 0 && (instance == nil || len(instance.Addresses) == 0) && (s.Named.Spec.ProviderID == "" || s.ProviderID() == "")
}

// namedIsMembers reports whether etcd leads a deleted Machine to its Node, where the cloud may have shown nothing.
func (s *Snapshot) namedIsMembers() bool {
	return s.Named != nil && model.Deleting(s.Machine) && s.runsMember() && !model.NodeSilent(s.Named) &&
		!destroy.Case{MachineName: s.Machine.Name, MachineID: string(s.Machine.Spec.ID), ProviderID: s.ProviderID()}.IsAnothers(s.Named)
}

// IsLateNode reports whether a Node that registered in the server's last moments is the Machine's.
func IsLateNode(s *Snapshot, d Decision, node *corev1.Node) bool {
	return pickNode(s.Machine, &d.Facts, s.ProviderID(), false, []*corev1.Node{node}) != nil
}

// pickNode returns the candidate that is the Machine's Node, or nil. A kubelet that registers again under
// another name leaves a silent Node behind, so one that answers comes first.
func pickNode(machine *v1.Machine, status *v1.MachineStatus, providerID string, running bool, candidates []*corev1.Node) *corev1.Node {
	var best *corev1.Node
	var bestRank int
	for _, node := range candidates {
		rank := proof(machine, status, providerID, running, node)
		if rank > 0 && !model.NodeSilent(node) {
			rank += provenByLink
		}
		if rank > bestRank || (rank > 0 && rank == bestRank && best.CreationTimestamp.Before(&node.CreationTimestamp)) {
			best, bestRank = node, rank
		}
	}
	return best
}

// The ways in which a Node can be shown to be a Machine's, the weakest first.
const (
	provenByLikeness = iota + 1
	provenByMachineID
	provenByProviderID
	provenByLink
)

func proof(machine *v1.Machine, status *v1.MachineStatus, providerID string, running bool, node *corev1.Node) int {
	id := string(machine.Spec.ID)
	switch {
	case status.NodeRef != nil && node.UID == status.NodeRef.UID:
		return provenByLink
	case node.Spec.ProviderID != "" && cloud.NormalizeProviderID(node.Spec.ProviderID) == cloud.NormalizeProviderID(providerID):
		return provenByProviderID
	case model.Identifies(node, machine.Name, id), running && model.Identifies(node, node.Name, id) && model.HasAddress(node, status.Addresses):
		return provenByMachineID
	case (running || (status.NodeRef == nil && status.FailureReason == "")) && model.Resembles(node, likeness(machine, status.Addresses)):
		// Once an instance is lost, or has had a Node and stopped running, its name and address may be another's.
		return provenByLikeness
	default:
		return 0
	}
}

// likeness is what a Node must match that has neither a provider id nor the Machine's id. It is nil before the first attempt.
func likeness(machine *v1.Machine, addresses []corev1.NodeAddress) *v1.NodeLikeness {
	if machine.Spec.Attempt == nil {
		return nil
	}
	wanted := &v1.NodeLikeness{Name: machine.NodeName(), NewerThan: machine.Spec.Attempt.Time}
	if restored := machine.Status.RestoredAt; restored != nil && !wanted.NewerThan.Time.Before(restored.Time) {
		// The instance was found after a restore, on a cloud that does not say when it was made.
		wanted.NewerThan = *model.MicroTime(time.Unix(1, 0))
	}
	wanted.Addresses = lists.Map(addresses, func(address corev1.NodeAddress) string { return address.Address })
	return wanted
}
