package adoption

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// NodeIndex finds the Node of a server that has Drover's tags.
type NodeIndex struct {
	driver                                cloud.Driver
	byProviderID, byInstance, byMachineID map[string]*corev1.Node
	// byName has those whose provider id the driver cannot read.
	byName map[string]*corev1.Node
}

// IndexNodes returns an index for one account, whose driver may be nil.
func IndexNodes(nodes []*corev1.Node, driver cloud.Driver, like v1.Instance) NodeIndex {
	index := NodeIndex{
		driver: driver, byProviderID: map[string]*corev1.Node{}, byInstance: map[string]*corev1.Node{},
		byMachineID: map[string]*corev1.Node{}, byName: map[string]*corev1.Node{},
	}
	if driver == nil {
		return index
	}
	for _, node := range nodes {
		index.byProviderID[cloud.NormalizeProviderID(node.Spec.ProviderID)] = node
		if id := driver.InstanceID(node.Spec.ProviderID, like); id != "" {
			index.byInstance[id] = node
			continue
		}
		index.byName[hostName(node.Name)] = node
		if id := node.Labels[v1.LabelMachineID]; id != "" {
			index.byMachineID[id] = node
		}
	}
	return index
}

// Of returns the instance's Node, or nil.
func (n NodeIndex) Of(instance *cloud.Instance) *corev1.Node {
	if n.driver == nil {
		return nil
	}
	providerID := cloud.NormalizeProviderID(n.driver.ProviderID(instance.ID, instance.Zone))
	if node := cmp.Or(n.byProviderID[providerID], n.byInstance[instance.ID], n.byMachineID[instance.Owner.Machine]); node != nil {
		return node
	}
	for _, name := range hostNames(instance) {
		if node := n.byName[name]; node != nil && sharesAddress(instance, node) {
			return node
		}
	}
	return nil
}

// hostNames are the names that an instance's Node may have. On AWS a Node goes by its private DNS name.
func hostNames(instance *cloud.Instance) []string {
	names := []string{hostName(instance.Name)}
	for _, address := range instance.Addresses {
		if name := hostName(address.Address); address.Type == corev1.NodeInternalDNS && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func sharesAddress(instance *cloud.Instance, node *corev1.Node) bool {
	return slices.ContainsFunc(instance.Addresses, func(has corev1.NodeAddress) bool {
		return (has.Type == corev1.NodeInternalIP || has.Type == corev1.NodeExternalIP) &&
			slices.ContainsFunc(node.Status.Addresses, func(claimed corev1.NodeAddress) bool { return claimed.Address == has.Address })
	})
}
