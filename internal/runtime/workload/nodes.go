package workload

import (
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
	"drover.dev/drover/internal/model"
)

const byProviderID = "providerID"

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

// WithProviderID returns the Nodes that have the provider id, however they spell it.
func (n Nodes) WithProviderID(providerID string) []*corev1.Node {
	items, _ := n.store.ByIndex(byProviderID, cloud.NormalizeProviderID(providerID))
	nodes := make([]*corev1.Node, 0, len(items))
	for _, item := range items {
		if node, ok := item.(*corev1.Node); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Observe returns the cluster's state and, if it is reachable, its Nodes.
func (c *Cluster) Observe() (State, Nodes) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state()
	if !state.Reachable() {
		return state, Nodes{}
	}
	return state, Nodes{store: c.connection.link.nodes}
}

// Watch wakes the Machine when a Node with the provider id changes. A Node of its own name wakes it anyway.
func (c *Cluster) Watch(machine model.Key, providerID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id := cloud.NormalizeProviderID(providerID); id != "" {
		c.watchers[id] = machine
	}
}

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
		Indexers:   cache.Indexers{byProviderID: indexByProviderID},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    c.nodeChanged,
			DeleteFunc: c.nodeChanged,
			UpdateFunc: func(before, after any) {
				if !sameButVersion(before, after) {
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
	watcher, watched := c.watchers[cloud.NormalizeProviderID(node.Spec.ProviderID)]
	c.mu.Unlock()
	if watched {
		c.clusters.hooks.Machine(watcher)
	}
	c.clusters.hooks.Machine(model.Key{Namespace: c.key.Namespace, Name: node.Name})
	c.clusters.hooks.Node(c.key, node)
}

func indexByProviderID(item any) ([]string, error) {
	if node, ok := item.(*corev1.Node); ok {
		if id := cloud.NormalizeProviderID(node.Spec.ProviderID); id != "" {
			return []string{id}, nil
		}
	}
	return nil, nil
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
		Status:     corev1.NodeStatus{Conditions: node.Status.Conditions, Addresses: node.Status.Addresses, VolumesAttached: node.Status.VolumesAttached},
	}
	trimmed.ManagedFields = nil
	for i := range trimmed.Status.Conditions {
		trimmed.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
	}
	return trimmed, nil
}

func sameButVersion(before, after any) bool {
	a, isNode := before.(*corev1.Node)
	b, alsoNode := after.(*corev1.Node)
	if !isNode || !alsoNode {
		return false
	}
	same := *a
	same.ResourceVersion = b.ResourceVersion
	return equality.Semantic.DeepEqual(&same, b)
}

// NodeCondition returns a Node's condition of that type, or nil.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == kind {
			return &node.Status.Conditions[i]
		}
	}
	return nil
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
