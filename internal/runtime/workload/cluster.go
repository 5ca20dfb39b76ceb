package workload

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/recovery"
	"drover.dev/drover/internal/runtime/kube"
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
	// Claim, if set, keeps the cluster from being used until its Lease has been read, and while another has that.
	Claim recovery.Claim
}

// Cluster is the live state of one WorkloadCluster. No method blocks.
type Cluster struct {
	clusters *ClusterCache
	key      model.Key

	// mu also guards the mutable fields of the connection.
	mu sync.Mutex
	// connection is nil while the cluster is unusable, for the reason in unusable, or not yet read.
	connection *connection
	unusable   model.Cause
	pinnedUID  string
	claim      recovery.Claim
	// watchers are the Machines to wake, by normalised provider id.
	watchers map[string]model.Key
}

// Connect starts a connection to the target, unless one is running.
func (c *Cluster) Connect(target Target) {
	c.change(func() {
		reclaimed := target.Claim.Lease != "" && (c.claim != target.Claim || c.pinnedUID != target.PinnedUID)
		c.pinnedUID, c.claim, c.unusable = target.PinnedUID, target.Claim, model.Cause{}
		if c.connection != nil && c.connection.target.Fingerprint == target.Fingerprint && c.connection.target.ServingRequests == target.ServingRequests {
			if reclaimed {
				kube.Signal(c.connection.suspicion)
			}
			return
		}
		c.hangUp()
		target.Config = c.clusters.routed(target.Config)
		ctx, stop := context.WithCancel(c.clusters.Context)
		c.connection = &connection{cluster: c, target: target, stop: stop, suspicion: make(chan struct{}, 1)}
		if !target.Local {
			c.connection.facts = model.ClusterState{Server: target.Config.Host, CA: directCA(target.Config)}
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
func (c *Cluster) State() model.ClusterState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state()
}

func (c *Cluster) state() model.ClusterState {
	connecting := model.Cause{Reason: v1.ReasonConnecting, Message: "waiting for the cluster's first answer"}
	conn := c.connection
	switch {
	case !c.unusable.None():
		return model.ClusterState{Problem: c.unusable}
	case conn == nil:
		return model.ClusterState{Problem: connecting, Pending: true}
	}
	state := conn.facts
	switch {
	case c.pinnedUID != "" && state.UID != "" && state.UID != c.pinnedUID:
		return model.ClusterState{UID: state.UID, Problem: model.Cause{Reason: v1.ReasonClusterChanged, Message: fmt.Sprintf(
			"this is another cluster than the one first reached (its kube-system namespace has UID %s, not %s); restore the earlier kubeconfig, and use a new WorkloadCluster for another cluster",
			state.UID, c.pinnedUID)}}
	case !conn.problem.None():
		state.Problem = conn.problem
	case conn.link == nil || c.pinnedUID == "" || conn.leaseRead != c.claim.Lease:
		state.Problem, state.Pending = connecting, true
	case state.Managed.IsFalse():
		state.Problem = state.Managed.Cause
	default:
		state.Since = conn.link.since
	}
	return state
}
