// Package workload keeps one connection to each workload cluster, in its own goroutine. Reconcilers get
// its state at once: they never dial, and their calls run in the background.
package workload

import (
	"net/http"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/utils/clock"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// Hooks wake reconcilers. They must not block.
type Hooks struct {
	// Cluster is called when a cluster's State changes.
	Cluster func(cluster model.Key)
	// Machine is called when the Node of a Machine may have changed.
	Machine func(machine model.Key)
	// Node is called when a Node is added, changed or removed.
	Node func(cluster model.Key)
	// Requests is called when a cluster's Requests change.
	Requests func(cluster model.Key)
}

// ClusterCache holds the connection of every WorkloadCluster.
type ClusterCache struct {
	// Transport, if set before the first connection, takes the place of the network.
	Transport http.RoundTripper

	clock clock.Clock
	log   logr.Logger
	hooks Hooks

	kube.Lifetime

	mu       sync.Mutex
	clusters map[model.Key]*Cluster
}

// NewClusterCache returns a cache with no connections.
func NewClusterCache(clock clock.Clock, log logr.Logger, hooks Hooks) *ClusterCache {
	return &ClusterCache{clock: clock, log: log, hooks: hooks, Lifetime: kube.NewLifetime(), clusters: map[model.Key]*Cluster{}}
}

// Cluster returns a cluster's live state, which exists whether or not the object does.
func (h *ClusterCache) Cluster(key model.Key) *Cluster {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clusters[key] == nil {
		h.clusters[key] = &Cluster{clusters: h, key: key, watchers: map[string]model.Key{}}
	}
	return h.clusters[key]
}

// routed returns a configuration whose calls end in Transport, if that is set.
func (h *ClusterCache) routed(config *rest.Config) *rest.Config {
	if h.Transport != nil {
		config = rest.CopyConfig(config)
		config.WrapTransport = transport.Wrappers(func(http.RoundTripper) http.RoundTripper { return h.Transport }, config.WrapTransport)
	}
	return config
}
