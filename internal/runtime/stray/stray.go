// Package stray deletes a server that no Machine is bound to: an orphan, a duplicate, or the remains of an attempt.
package stray

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/drain"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// silentFor is the built-in health timeout. No health check selects such a server.
const silentFor = 5 * time.Minute

// Server is one such server, and the ways to act on it.
type Server struct {
	*kube.Env
	Seen inventory.Observation
	View *account.View
	// Machine is the one whose tags it carries, or nil for an orphan.
	Machine *v1.Machine
	// Account and Cluster may be nil. So is Cluster if the server cannot have joined it.
	Account  *v1.CloudAccount
	Cluster  *v1.WorkloadCluster
	Workload *workload.Cluster
	Survey   quorum.Survey
	// Owner keeps the calls to the cluster, and Done is called after each call.
	Owner types.UID
	Done  func()
}

// Evidence returns what the cloud and the cluster say of the server.
func (s Server) Evidence() destroy.Evidence {
	e := destroy.Evidence{Now: s.Clock.Now(), Server: s.Seen}
	if !s.mayHaveJoined() {
		return e
	}
	state, nodes := s.Workload.Observe()
	e.Unasked, e.Nodes = !state.Reachable(), nodes.WithProviderID(s.providerID())
	for _, node := range append(nodes.Unlinked(s.Seen.Instance.Addresses), nodes.Named(s.Seen.Instance.Name)) {
		if s.mayRun(node) && !slices.Contains(e.Nodes, node) {
			e.Nodes = append(e.Nodes, node)
		}
	}
	return e
}

func (s Server) mayHaveJoined() bool {
	return s.Cluster != nil && !s.Cluster.Spec.Gone && (!model.Unborn(s.Cluster) || s.Machine != nil) && s.Seen.Instance != nil && s.View.Driver != nil
}

func (s Server) providerID() string {
	return s.View.Driver.ProviderID(s.Seen.ID, s.Seen.Instance.Zone)
}

// mayRun reports whether a Node, which may be nil, may be the server's. A duplicate shares its name with the Machine's own server.
func (s Server) mayRun(node *corev1.Node) bool {
	duplicate := s.Machine != nil && s.Machine.Spec.Attempt != nil && s.Machine.Spec.Attempt.Outcome == v1.OutcomeAccepted
	return node != nil && (cloud.NormalizeProviderID(node.Spec.ProviderID) == cloud.NormalizeProviderID(s.providerID()) || destroy.MayRunOn(node, s.Seen.Instance, !duplicate))
}

// awaitsNode holds the delete of a server that only the cache shows to have no Node.
func (s Server) awaitsNode(c destroy.Case) (model.Cause, time.Time) {
	if !c.Drained || !s.mayHaveJoined() || s.Seen.Delete.Worked || s.Seen.Delete.Busy {
		return model.Cause{}, time.Time{}
	}
	node, reply := workload.FindNode(s.Workload, s.calls(), s.Seen.Instance.Name, s.Done)
	return destroy.AwaitsNode(s.mayRun(node), reply), reply.Again
}

// Delete takes the server one step toward being gone, and says what that waits for. confirm must show, past the
// cache, that the deletion is still wanted. announce is called before the first delete.
func (s Server) Delete(ctx context.Context, confirm func() (bool, error), announce func()) (waiting model.Cause, again time.Time, err error) {
	c := destroy.Case{Act: inventory.Delete, Evidence: s.Evidence(), Held: model.Paused(s.Cluster), Retained: slices.Contains(inventory.Retained(s.Account), s.Seen.ID)}
	if s.Machine != nil {
		c.MachineName, c.MachineID = s.Machine.Name, string(s.Machine.Spec.ID)
	}
	if kept := c.OursAlone(); !kept.None() {
		s.View.Withdraw(s.Seen.ID)
		return kept, time.Time{}, nil
	}
	c.Drained = s.Seen.Delete.Worked || (len(c.Nodes) == 0 && !c.Unasked)
	if s.Seen.Instance != nil && !c.SeemsOff() && !s.Seen.Delete.Worked {
		if c.Quorum = quorum.Hosts(s.Cluster, s.Survey, s.Seen.Instance.Addresses, c.Now); !c.Quorum.None() {
			s.View.Withdraw(s.Seen.ID)
			return c.Quorum, c.Now.Add(10 * time.Second), nil
		}
	}
	if unseen, again := s.awaitsNode(c); !unseen.None() {
		return unseen, again, nil
	}
	if !c.Drained && !c.SeemsOff() && c.Held.None() {
		if slices.ContainsFunc(c.Nodes, func(node *corev1.Node) bool { return model.NodeReady(node) && !node.Spec.Unschedulable }) {
			// It has joined while its delete waited in line.
			s.View.Withdraw(s.Seen.ID)
		}
		if waiting, again, err = s.drain(&c, confirm); !c.Drained && !c.Overdue {
			return waiting, again, err
		}
	}
	missing, due, err := s.destroy(ctx, c, confirm, announce)
	if failure := s.Seen.Call(c.Act).Failure; failure != nil && failure.Class != cloud.NotFound {
		missing = model.Cause{Reason: failure.Class.Reason(), Message: "the cloud refused, and will be asked again: " + failure.Message}
	}
	return cmp.Or(missing, waiting), model.Earliest(again, due), err
}

func (s Server) destroy(ctx context.Context, c destroy.Case, confirm func() (bool, error), announce func()) (model.Cause, time.Time, error) {
	return s.View.Destroy(c, func() (bool, error) {
		current, err := s.confirmed(ctx, confirm)
		if !current || c.Act != inventory.Delete {
			return current, err
		}
		if err := s.leaveNodes(ctx, c.Evidence); err != nil {
			return false, err
		}
		if s.Seen.Delete.Due.IsZero() {
			if announce(); s.Cluster != nil {
				s.Workload.ForgetCalls(s.calls())
			}
		}
		return true, nil
	}, s.Done)
}

// drain moves the case on to Drained or, for a Node that has long been silent, to a power-off.
func (s Server) drain(c *destroy.Case, confirm func() (bool, error)) (waiting model.Cause, again time.Time, err error) {
	state, all := s.Workload.Observe()
	if c.Unasked || !state.Reachable() {
		return state.Unreachable(s.Cluster.Name), c.Now.Add(10 * time.Second), nil
	}
	if !slices.ContainsFunc(c.Nodes, eviction.Marked) {
		// On a stale view, it may be a Machine's Node.
		if current, err := confirm(); !current {
			return waiting, c.Now.Add(time.Second), err
		}
	}
	look := eviction.Look{Nodes: c.ToDrain(), Purpose: s.Seen.ID, Pods: true, Volumes: true, Recheck: 5 * time.Second}
	seen, reply := drain.Pursue(s.Workload, s.Clock, s.calls(), look, s.Done)
	waiting = cmp.Or(reply.Problem, seen.Pods, seen.Volumes)
	c.Drained = reply.Done && seen.Pods.None() && seen.Volumes.None()
	switch silent := reply.Done && !c.Drained && c.Silent(); {
	case silent && all.MostlySilent():
		waiting.Message += "; its Node is silent, as are most of the cluster's, so it is not powered off; if that is no partition, stop it at the cloud's console"
	case silent && c.Now.Sub(model.NodeCondition(c.Nodes[0], corev1.NodeReady).LastTransitionTime.Time) > silentFor:
		if c.Overdue = true; !c.CannotPowerOff() {
			c.Act = inventory.PowerOff
		}
	}
	return waiting, reply.Again, nil
}

// confirmed adds that no Machine is bound to the server, whatever its tags say.
func (s Server) confirmed(ctx context.Context, confirm func() (bool, error)) (bool, error) {
	if current, err := confirm(); !current || s.Account == nil {
		return current, err
	}
	machines, err := kube.Machines(ctx, s.Live, kube.ByAccount, model.KeyOf(s.Account))
	return err == nil && !slices.ContainsFunc(machines, func(m v1.Machine) bool {
		return m.Spec.Attempt != nil && m.Spec.Attempt.InstanceID == s.Seen.ID && m.Spec.Attempt.Outcome == v1.OutcomeAccepted
	}), err
}

// Spare undoes a drain and withdraws a delete that are no longer wanted, and returns when to try again. confirm must show,
// past the cache, that the server has no Machine, whose drain this may be.
func (s Server) Spare(ctx context.Context, nodes []*corev1.Node, confirm func() (bool, error)) (again time.Time, _ error) {
	s.View.Withdraw(s.Seen.ID)
	for _, node := range nodes {
		if eviction.Marked(node) && model.Paused(s.Cluster).None() {
			if current, err := confirm(); !current {
				return s.Clock.Now().Add(5 * time.Second), err
			}
			wanted := node.DeepCopy()
			eviction.Unmark(wanted)
			again = model.Earliest(again, workload.UpdateNode(s.Workload, s.calls(), node, wanted, s.Done).Again)
		}
	}
	if s.Seen.Delete.Busy || s.Seen.Instance == nil || s.Seen.Instance.State == cloud.Deleting {
		return again, nil
	}
	return again, s.keepNodes(ctx, nodes)
}

func (s Server) calls() types.UID { return s.Owner + "/" + types.UID(s.Seen.ID) }
