package workload

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// byIdentity indexes a Node by its provider id or, while it has none, by its addresses.
const byIdentity = "identity"

// Nodes is a cluster's cached Nodes. They are trimmed, and shared: copy one before changing it.
type Nodes struct{ store cache.Indexer }

// Named returns the Node of that name, or nil.
func (n Nodes) Named(name string) *corev1.Node {
	if n.store == nil {
		return nil
	}
	item, _, _ := n.store.GetByKey(name)
	node, _ := item.(*corev1.Node)
	return node
}

// WithProviderID returns the Nodes that have the provider id, however they spell it, by name.
func (n Nodes) WithProviderID(providerID string) []*corev1.Node {
	return indexed[*corev1.Node](n.store, byIdentity, cloud.NormalizeProviderID(providerID))
}

// Unlinked returns the Nodes without a provider id that have one of the addresses.
func (n Nodes) Unlinked(addresses []corev1.NodeAddress) []*corev1.Node {
	return indexed[*corev1.Node](n.store, byIdentity, ipsOf(addresses)...)
}

// All returns every Node, by name.
func (n Nodes) All() []*corev1.Node {
	if n.store == nil {
		return nil
	}
	all := lists.Map(n.store.List(), func(item any) *corev1.Node { return item.(*corev1.Node) })
	slices.SortFunc(all, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// MostlySilent reports whether more than half of several Nodes are silent, which looks like a partition.
func (n Nodes) MostlySilent() bool {
	all := n.store.List()
	silent := lists.Count(all, func(item any) bool { return model.NodeSilent(item.(*corev1.Node)) })
	return silent > 1 && 2*silent > len(all)
}

func ipsOf(addresses []corev1.NodeAddress) (ips []string) {
	for _, address := range addresses {
		if ip, err := netip.ParseAddr(address.Address); err == nil {
			ips = append(ips, ip.String())
		}
	}
	return ips
}

// Observe returns the cluster's state and, if it is reachable, its Nodes.
func (c *Cluster) Observe() (model.ClusterState, Nodes) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state()
	if !state.Reachable() {
		return state, Nodes{}
	}
	return state, Nodes{store: c.connection.link.nodes}
}

// Answer returns the UID and the Nodes of a cluster that has answered, although it may not be used yet. asking is
// true while it has neither answered nor failed to.
func (c *Cluster) Answer() (uid string, _ Nodes, asking bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state()
	if (state.Reachable() || state.Pending) && c.connection != nil && c.connection.link != nil {
		return state.UID, Nodes{store: c.connection.link.nodes}, false
	}
	return "", Nodes{}, state.Pending
}

// Watch wakes the Machine when a Node with the provider id changes. A Node of its own name wakes it anyway.
func (c *Cluster) Watch(machine model.Key, providerID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id := cloud.NormalizeProviderID(providerID); id != "" {
		c.watchers[id] = machine
	}
}

// ByMachineID is what to Watch for a Node that has a Machine's id, and no provider id yet.
func ByMachineID(id string) string { return "drover-machine://" + id }

// Unwatch undoes Watch.
func (c *Cluster) Unwatch(machine model.Key, providerID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id := cloud.NormalizeProviderID(providerID); c.watchers[id] == machine {
		delete(c.watchers, id)
	}
}

// watchNodes fills a cache of Nodes and keeps it current. If that stops working it calls fail.
func (c *Cluster) watchNodes(ctx context.Context, client kubernetes.Interface, fail context.CancelCauseFunc) (cache.Indexer, error) {
	return follow(ctx, client.CoreV1().Nodes(), "", fail, cache.InformerOptions{
		ObjectType: &corev1.Node{},
		Transform:  trim,
		Indexers:   cache.Indexers{byIdentity: indexByIdentity},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    c.nodeChanged,
			DeleteFunc: c.nodeChanged,
			UpdateFunc: func(before, after any) {
				if !sameButVersion(*before.(*corev1.Node), after.(*corev1.Node)) {
					c.nodeChanged(after)
				}
			},
		},
	})
}

func (c *Cluster) nodeChanged(item any) {
	if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	node, ok := item.(*corev1.Node)
	if !ok {
		return
	}
	c.mu.Lock()
	watcher, watched := c.watchers[cloud.NormalizeProviderID(cmp.Or(node.Spec.ProviderID, ByMachineID(node.Labels[v1.LabelMachineID])))]
	c.mu.Unlock()
	if watched {
		c.clusters.hooks.Machine(watcher)
	}
	c.clusters.hooks.Machine(model.Key{Namespace: c.key.Namespace, Name: node.Name})
	c.clusters.hooks.Node(c.key)
}

func indexByIdentity(item any) ([]string, error) {
	node := item.(*corev1.Node)
	if id := cloud.NormalizeProviderID(node.Spec.ProviderID); id != "" {
		return []string{id}, nil
	}
	return ipsOf(node.Status.Addresses), nil
}

// trim keeps what Drover reads of a Node. Heartbeat times go too, so that a heartbeat wakes nobody.
func trim(item any) (any, error) {
	node, ok := item.(*corev1.Node)
	if !ok {
		return item, nil
	}
	trimmed := &corev1.Node{
		ObjectMeta: node.ObjectMeta,
		Spec:       corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status:     corev1.NodeStatus{Conditions: slices.Clone(node.Status.Conditions), Addresses: node.Status.Addresses, VolumesAttached: node.Status.VolumesAttached},
	}
	trimmed.ManagedFields, trimmed.Status.NodeInfo.KubeletVersion = nil, node.Status.NodeInfo.KubeletVersion
	kube.Intern(&trimmed.Status.NodeInfo.KubeletVersion)
	for i := range trimmed.Status.Conditions {
		condition := &trimmed.Status.Conditions[i]
		condition.LastHeartbeatTime = metav1.Time{}
		kube.Intern((*string)(&condition.Type), (*string)(&condition.Status), &condition.Reason, &condition.Message)
	}
	return trimmed, nil
}

func sameButVersion(before corev1.Node, after *corev1.Node) bool {
	before.ResourceVersion = after.ResourceVersion
	return equality.Semantic.DeepEqual(&before, after)
}
