package stray

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/runtime/kube"
)

// leaveNodes has the WorkloadCluster delete the server's Nodes once they fall silent, which outlasts a crash.
func (s Server) leaveNodes(ctx context.Context, e destroy.Evidence) error {
	var left []v1.Leftover
	if e.Unasked {
		left = append(left, v1.Leftover{ProviderID: s.providerID(), WhenSilent: true})
	}
	for _, node := range e.Nodes {
		if node.Spec.ProviderID != "" {
			left = append(left, v1.Leftover{NodeRef: &v1.NodeRef{Name: node.Name, UID: node.UID}, WhenSilent: true})
		}
	}
	if len(left) == 0 {
		return nil
	}
	unrecorded, err := s.RecordLeftovers(ctx, s.Cluster, append(s.otherLeftovers(e.Nodes), left...))
	if unrecorded != "" {
		s.Warn(s.Cluster, v1.ReasonDeleting, "The Node of instance "+s.Seen.ID+" will be left; delete it by hand: "+unrecorded)
	}
	return err
}

// keepNodes undoes leaveNodes for a server that stays. Its Node would be deleted when it next fell silent.
func (s Server) keepNodes(ctx context.Context, nodes []*corev1.Node) error {
	if !s.mayHaveJoined() {
		return nil
	}
	others := s.otherLeftovers(nodes)
	if len(others) == len(s.Cluster.Status.Leftovers) {
		return nil
	}
	_, err := s.RecordLeftovers(ctx, s.Cluster, others)
	return kube.IgnoreRefusal(err)
}

// otherLeftovers returns the cluster's leftovers without this server's.
func (s Server) otherLeftovers(nodes []*corev1.Node) []v1.Leftover {
	return slices.DeleteFunc(slices.Clone(s.Cluster.Status.Leftovers), func(l v1.Leftover) bool {
		return l.WhenSilent && (l.ProviderID == s.providerID() ||
			slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return l.NodeRef != nil && l.NodeRef.UID == node.UID }))
	})
}
