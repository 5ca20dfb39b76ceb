package destroy

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

const (
	// freshFor is how long a lookup shows that a server is off.
	freshFor = 30 * time.Second
	// aloneFor is how long a server must be missing if only the cloud says so.
	aloneFor = 2 * time.Minute
	// vanishedFor takes its place while most of the account is missing too.
	vanishedFor = 10 * time.Minute
)

// Evidence is what the two witnesses say of a server: its cloud, and its Nodes.
type Evidence struct {
	Now time.Time
	// Since is when the need arose. Earlier lookups show nothing.
	Since  time.Time
	Server inventory.Observation
	// Vanishing is true while most of the account's servers are missing.
	Vanishing bool
	// Nodes are all of the server's. Unasked is true if it may have some, and its cluster cannot be asked.
	Nodes   []*corev1.Node
	Unasked bool
}

// Silent reports whether the server has Nodes, and none of them reports.
func (e Evidence) Silent() bool { return len(e.Nodes) > 0 && len(e.answering()) == 0 }

func (e Evidence) answering() []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(e.Nodes), model.NodeSilent)
}

// ToDrain returns the Nodes whose pods must move. Beside one that answers, a silent one is an earlier name
// of the same kubelet, and runs nothing.
func (e Evidence) ToDrain() []*corev1.Node {
	if e.Silent() {
		return e.Nodes
	}
	return e.answering()
}

func (e Evidence) ready() bool { return slices.ContainsFunc(e.Nodes, model.NodeReady) }

func isOff(state cloud.State) bool { return state == cloud.Stopped || state == cloud.Deleting }

// SeemsOff reports whether the inventory shows the server as off, and no Node says otherwise.
func (e Evidence) SeemsOff() bool {
	return e.Server.Instance != nil && isOff(e.Server.Instance.State) && !e.ready()
}

// Off is SeemsOff, borne out by a lookup that was made after the need arose, and just now.
func (e Evidence) Off() bool {
	looked := e.Server.Looked
	return e.SeemsOff() && isOff(e.Server.State) && !looked.Before(e.Since) && e.Now.Sub(looked) < freshFor
}

// CannotPowerOff reports whether the cloud will never power the server off, as with a Spot instance. Deleting it is
// then the only fence.
func (e Evidence) CannotPowerOff() bool { return e.Server.PowerOff.Failure.Permanent() }

// Doubt says why a server that two lookups have missed is not taken for gone, or returns "". until is when
// time alone ends the doubt.
func (e Evidence) Doubt() (why string, until time.Time) {
	const fault = "most of the account's servers are missing, which looks like the cloud's fault"
	var wait time.Duration
	switch {
	case e.ready():
		return "its Node is Ready", until
	case slices.ContainsFunc(e.Nodes, model.NodeNotReady):
		return "its Node still reports", until
	case e.Vanishing && e.Unasked:
		return fault, until
	case e.Vanishing && len(e.Nodes) == 0:
		why, wait = fault, vanishedFor
	case e.Vanishing:
		why, wait = fault, aloneFor
	case len(e.Nodes) == 0:
		why, wait = "there is no Node to confirm that", aloneFor
	}
	if until = e.Server.MissingSince.Add(wait); !e.Now.Before(until) {
		return "", time.Time{}
	}
	return why + "; it counts as gone at " + model.Timestamp(until), until
}

// Unlinked returns those of the Nodes at a running server's addresses that may be its own, under whatever name:
// they are no other Machine's, and not older than the server. That is enough to drain one, and not to delete it.
func Unlinked(nodes []*corev1.Node, machineID string, created time.Time) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		id := node.Labels[v1.LabelMachineID]
		return (id != "" && id != machineID) || node.CreationTimestamp.Unix() < created.Unix()
	})
}

// MayRunOn reports whether a Node without a provider id may be that of a server that no Machine is bound to. A Node
// can take pods before the cloud has been seen to give its server an address, and byName allows for that.
func MayRunOn(node *corev1.Node, server *cloud.Instance, byName bool) bool {
	if node == nil || node.Spec.ProviderID != "" || len(Unlinked([]*corev1.Node{node}, server.Owner.Machine, server.Created)) == 0 {
		return false
	}
	if len(server.Addresses) == 0 {
		return byName && node.Name == server.Name
	}
	return (server.State == cloud.Running || server.State == cloud.Starting) && model.HasAddress(node, server.Addresses)
}

// AwaitsNode holds an act until the cluster itself has said that the server has no Node to drain. If it refuses the
// question, it can be reached, and the cache will do.
func AwaitsNode(found bool, reply model.Reply) model.Cause {
	if refused := !reply.Problem.None() && reply.Problem.Reason != v1.ReasonClusterSlow; found || (!reply.Done && !refused) {
		return model.Cause{Reason: v1.ReasonDeleting, Message: "confirming that no Node has joined"}
	}
	return model.Cause{}
}
