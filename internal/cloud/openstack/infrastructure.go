package openstack

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	sdknetworks "github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	sdksubnets "github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"drover.dev/drover/internal/cloud"
)

const networkField = "infrastructure.network"

// site is a round on one part of a cluster's infrastructure.
type site struct {
	work
	cloud.InfrastructureSpec
}

func (d *driver) Build(round *cloud.Round, spec cloud.InfrastructureSpec) {
	switch s := (site{work{round, d}, spec}); spec.Part {
	case cloud.PartNetwork:
		s.buildNetwork()
	case cloud.PartLoadBalancer:
		s.buildBalancer()
	case cloud.PartBastion:
		s.Built.SecurityGroupIDs = []string{s.ensureGroup(bastionGroup, "infrastructure.bastion.allowedCIDRs", s.bastionRules)}
	}
}

func (d *driver) Remove(round *cloud.Round, spec cloud.InfrastructureSpec) {
	switch s := (site{work{round, d}, spec}); spec.Part {
	case cloud.PartNetwork:
		s.removeNetwork()
	case cloud.PartLoadBalancer:
		s.removeBalancer()
	case cloud.PartBastion:
		s.removeMarked(bastionGroup, securityGroups, s.mark(bastionGroup))
	}
}

// mark names the resource too, so that renaming it in the cloud changes nothing.
func (s site) mark(name string) string {
	return strings.Join(cloud.Owner{Cluster: s.ClusterID}.FlatTags(nil), " ") + " " + cloud.TagPrefix + "part:" + name
}

// ensure returns the cluster's resource of that name, which is zero until it exists.
func (s site) ensure(name, field string, k kind, build body) resource {
	owned, listed := s.marked(k, s.mark(name), nil)
	if len(owned) > 0 {
		s.Seen = append(s.Seen, name)
		// A twin can only come from a create that landed very late, and it is the first that is in use.
		return slices.MinFunc(owned, func(a, b resource) int { return cmp.Compare(a.Created, b.Created) })
	}
	if !listed {
		return resource{}
	}
	created, _ := s.create(name, field, k, build)
	return created
}

func (s site) buildNetwork() {
	router := s.ensureRouter()
	subnet := s.ensureSubnet()
	s.Built.ID, s.Built.SubnetID = subnet.NetworkID, subnet.ID
	if router != "" && subnet.ID != "" {
		joints, listed := s.routerPorts(subnet)
		if listed && !slices.ContainsFunc(joints, func(port resource) bool { return port.DeviceID == router }) {
			s.Failed(networkField+".router", s.put(routerKind, router+"/add_router_interface", routers.AddInterfaceOpts{SubnetID: subnet.ID}.ToRouterAddInterfaceMap, nil))
		}
	}
	var groups []string
	for _, name := range s.Wanted.SecurityGroups {
		groups = append(groups, s.resolve("infrastructure.securityGroups", securityGroups, name))
	}
	if len(groups) == 0 {
		groups = append(groups, s.ensureGroup(nodeGroup, "infrastructure.rules", func(id string) []rule { return s.nodeRules(id, subnet.CIDR) }))
	}
	s.Built.SecurityGroupIDs = groups
}

func (s site) ensureSubnet() resource {
	wanted := s.Wanted.Network
	if wanted.Subnet != "" {
		subnet, err := s.lookUp(subnets, wanted.Subnet, nil)
		s.Failed(networkField+".subnet", err)
		return subnet
	}
	var network string
	if wanted.Network != "" {
		network = s.resolve(networkField+".network", networks, wanted.Network)
	} else {
		network = s.ensure("network", networkField, networks, sdknetworks.CreateOpts{Name: s.Name, Description: s.mark("network")}.ToNetworkCreateMap).ID
	}
	if network == "" {
		return resource{}
	}
	subnet := s.ensure("subnet", networkField+".cidr", subnets, sdksubnets.CreateOpts{
		Name: s.Name, Description: s.mark("subnet"), NetworkID: network,
		CIDR: string(wanted.CIDR), IPVersion: gophercloud.IPv4, DNSNameservers: wanted.DNSNameservers,
	}.ToSubnetCreateMap)
	if subnet.ID != "" && (subnet.CIDR != string(wanted.CIDR) || subnet.NetworkID != network) {
		s.Failed(networkField, cloud.Invalidf("subnet %s was made as %s on network %s; restore those settings, or delete the subnet", subnet.ID, subnet.CIDR, subnet.NetworkID))
		return resource{}
	}
	return subnet
}

func (s site) ensureRouter() string {
	switch wanted := s.Wanted.Network; {
	case wanted.Router != "":
		return s.resolve(networkField+".router", routerKind, wanted.Router)
	case wanted.Subnet != "" || wanted.ExternalNetwork == "":
		return ""
	}
	gateway := s.resolve(networkField+".externalNetwork", networks, s.Wanted.Network.ExternalNetwork)
	if gateway == "" {
		return ""
	}
	return s.ensure("router", networkField+".externalNetwork", routerKind, routers.CreateOpts{
		Name: s.Name, Description: s.mark("router"), GatewayInfo: &routers.GatewayInfo{NetworkID: gateway},
	}.ToRouterCreateMap).ID
}

// routerPorts returns the ports by which routers are attached to the subnet.
func (s site) routerPorts(subnet resource) ([]resource, bool) {
	all, err := s.list(ports, url.Values{"network_id": {subnet.NetworkID}, "device_owner": routerOwners})
	return slices.DeleteFunc(all, func(port resource) bool {
		return !slices.Contains(routerOwners, port.DeviceOwner) || !slices.Contains(port.FixedIPs, fixedIP{subnet.ID})
	}), !s.Failed("listing the routers' ports", err)
}

var routerOwners = []string{"network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface"}

// removeNetwork goes from the subnet outward. Neutron refuses to delete what someone else still uses.
func (s site) removeNetwork() {
	s.removeMarked(nodeGroup, securityGroups, s.mark(nodeGroup))
	owned, listed := s.marked(subnets, s.mark("subnet"), nil)
	for _, subnet := range owned {
		s.Seen = append(s.Seen, "subnet")
		joints, free := s.routerPorts(subnet)
		for _, port := range joints {
			detach := routers.RemoveInterfaceOpts{SubnetID: subnet.ID}.ToRouterRemoveInterfaceMap
			free = !s.Failed("detaching router "+port.DeviceID, s.put(routerKind, port.DeviceID+"/remove_router_interface", detach, nil)) && free
		}
		if free {
			s.remove(subnets, subnet, "")
		}
	}
	if listed && len(owned) == 0 {
		s.removeMarked("router", routerKind, s.mark("router"))
		s.removeMarked("network", networks, s.mark("network"))
	}
}
