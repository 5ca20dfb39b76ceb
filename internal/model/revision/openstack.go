package revision

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func normalizeOpenStack(instance *v1.Instance) {
	if block := instance.OpenStack; block != nil {
		slices.Sort(block.SecurityGroups)
		for _, port := range block.Ports {
			slices.Sort(port.SecurityGroups)
			slices.Sort(port.Zones)
		}
	}
	instance.OpenStack = nilIfEmpty(instance.OpenStack)
}

func dropOpenStackPorts(instance *v1.Instance) {
	if instance.OpenStack != nil {
		instance.OpenStack.Ports = nil
		instance.OpenStack = nilIfEmpty(instance.OpenStack)
	}
}

// openStackPorts describes the ports of a server in the zone, in order.
func openStackPorts(block *v1.OpenStackInstance, zone string) []string {
	var ports []string
	for _, port := range block.Ports {
		if port.In(zone) {
			port.Zones, port.SecurityGroups = nil, slices.Sorted(slices.Values(port.SecurityGroups))
			ports = append(ports, model.Digest(port))
		}
	}
	return ports
}
