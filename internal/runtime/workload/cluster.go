package workload

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/metrics"
)

// Target says how to reach a cluster.
type Target struct {
	Config *rest.Config
	// Fingerprint changes when Config does.
	Fingerprint string
	// Local is true for the management cluster, whose Config is no guide to how Nodes reach it.
	Local bool
	// PinnedUID is the identity that the cluster must have. Until it is set, the cluster is not used.
	PinnedUID string
	// ServingRequests asks for the kubelets' requests for serving certificates to be cached.
	ServingRequests bool
}

// State is what is known of a cluster at one moment.
type State struct {
	// Problem is set while the cluster cannot be used, and names the step that fails.
	Problem model.Cause
	// Pending is true while nothing is known yet, good or bad.
	Pending bool
	// Since is when the current connection was made.
	Since time.Time
	// UID and Version are as last seen, and empty until then.
	UID     string
	Version string
	// Server and CA are what Nodes need to join. They are known without a connection, except locally. CA is
	// empty if the kubeconfig leads through a gateway, whose own CA that would be.
	Server string
	CA     []byte
	// PublishedCA is the one in kube-public/cluster-info, as last seen.
	PublishedCA []byte
	// Joinable says whether the cluster has what kubeadm join needs. It is zero until that has been looked at.
	Joinable model.Verdict
}

// JoinCA returns the CA for Nodes to trust. The kubeconfig's vouches only for the kubeconfig's own server.
func (s State) JoinCA(joinEndpoint string) []byte {
	if len(s.PublishedCA) > 0 && (joinEndpoint != "" || len(s.CA) == 0) {
		return s.PublishedCA
	}
	return s.CA
}

// Reachable reports whether the cluster can be used.
func (s State) Reachable() bool { return s.Problem.None() }

// Changed reports whether the kubeconfig leads to another cluster than the one first reached.
func (s State) Changed() bool { return s.Problem.Reason == v1.ReasonClusterChanged }

// Unreachable is the Problem as a Machine reports it.
func (s State) Unreachable(clusterName string) model.Cause {
	cause := s.Problem.Via(v1.KindWorkloadCluster, clusterName)
	if !s.Changed() {
		cause.Reason = v1.ReasonClusterUnreachable
	}
	return cause
}

// Cluster is the live state of one WorkloadCluster. No method but Use blocks.
type Cluster struct {
	clusters *ClusterCache
	key      model.Key

	// mu also guards the mutable fields of the connection.
	mu sync.Mutex
	// connection is nil while the cluster is unusable, for the reason in unusable, or not yet read.
	connection *connection
	unusable   model.Cause
	pinnedUID  string
	// watchers are the Machines to wake, by normalised provider id.
	watchers map[string]model.Key
	lanes    lanes
}

// Connect starts a connection to the target, unless one is running.
func (c *Cluster) Connect(target Target) {
	c.change(func() {
		c.pinnedUID, c.unusable = target.PinnedUID, model.Cause{}
		if c.connection != nil && c.connection.target.Fingerprint == target.Fingerprint && c.connection.target.ServingRequests == target.ServingRequests {
			return
		}
		c.hangUp()
		ctx, stop := context.WithCancel(c.clusters.lifetime)
		c.connection = &connection{cluster: c, target: target, stop: stop, suspicion: make(chan struct{}, 1)}
		if !target.Local {
			c.connection.facts = facts{server: target.Config.Host, ca: directCA(target.Config)}
		}
		go c.connection.run(ctx)
	})
}

// Disconnect ends the connection, and gives the reason to those who ask.
func (c *Cluster) Disconnect(why model.Cause) {
	c.change(func() {
		c.hangUp()
		c.unusable = why
	})
}

// Forget ends the connection to a cluster whose object is gone.
func (c *Cluster) Forget() {
	c.Disconnect(model.Cause{})
	metrics.ClusterReachable.DeleteLabelValues(c.key.Namespace, c.key.Name)
}

func (c *Cluster) hangUp() {
	if c.connection != nil {
		c.connection.stop()
		c.connection = nil
	}
}

// change runs edit under the lock, and announces a changed state. An outage is logged once.
func (c *Cluster) change(edit func()) {
	c.mu.Lock()
	before := c.state()
	edit()
	after := c.state()
	c.mu.Unlock()
	if reflect.DeepEqual(before, after) {
		return
	}
	reachable := 0.0
	if after.Reachable() {
		reachable = 1
	}
	metrics.ClusterReachable.WithLabelValues(c.key.Namespace, c.key.Name).Set(reachable)
	switch {
	case after.Reachable() && !before.Reachable():
		c.clusters.log.Info("Connected to the cluster", "cluster", c.key, "version", after.Version)
	case !after.Reachable() && !after.Pending && (before.Reachable() || before.Pending):
		c.clusters.log.Info("The cluster is unreachable", "cluster", c.key, "reason", after.Problem.Reason, "cause", after.Problem.Message)
	}
	c.clusters.hooks.Cluster(c.key)
}

// State returns what is known of the cluster.
func (c *Cluster) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state()
}

func (c *Cluster) state() State {
	connecting := model.Cause{Reason: v1.ReasonConnecting, Message: "waiting for the cluster's first answer"}
	conn := c.connection
	switch {
	case !c.unusable.None():
		return State{Problem: c.unusable}
	case conn == nil:
		return State{Problem: connecting, Pending: true}
	}
	state := State{UID: conn.facts.uid, Version: conn.facts.version, Server: conn.facts.server, CA: conn.facts.ca, PublishedCA: conn.facts.publishedCA, Joinable: conn.facts.joinable}
	switch {
	case c.pinnedUID != "" && state.UID != "" && state.UID != c.pinnedUID:
		return State{UID: state.UID, Problem: model.Cause{Reason: v1.ReasonClusterChanged, Message: fmt.Sprintf(
			"this is another cluster than the one first reached (its kube-system namespace has UID %s, not %s); restore the earlier kubeconfig, and use a new WorkloadCluster for another cluster",
			state.UID, c.pinnedUID)}}
	case !conn.problem.None():
		state.Problem = conn.problem
	case conn.link == nil || c.pinnedUID == "":
		state.Problem, state.Pending = connecting, true
	default:
		state.Since = conn.link.since
	}
	return state
}
