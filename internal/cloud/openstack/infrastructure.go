package openstack

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	sdknetworks "github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	sdksubnets "github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const networkField = builder.FieldNetwork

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
	return builder.Mark{Cluster: s.ClusterID, Role: name}.Text()
}

// ensure returns the cluster's resource of that name, which is zero until it exists.
func (s site) ensure(name, field string, k kind, build body) resource {
	owned, listed := s.marked(k, s.mark(name), nil)
	if !listed {
		return resource{}
	}
	if found, exists := builder.Oldest(s.site(), s.collection(k), owned, name); exists {
		return found
	}
	created, _ := s.create(name, field, k, build)
	return created
}

func (s site) site() builder.Site {
	return builder.Site{Round: s.Round, InfrastructureSpec: s.InfrastructureSpec}
}

// collection is a kind, as far as the common rules read it.
func (w work) collection(k kind) builder.Kind[resource] {
	return builder.Kind[resource]{
		Word: k.String(),
		List: func(cloud.Caller) ([]resource, error) { return w.list(k, nil) },
		Item: func(r resource) builder.Item {
			return builder.Item{ID: r.ID, Name: r.label(), Mark: builder.MarkOfText(r.Description), Created: cloud.ParseTime(strings.TrimSuffix(r.Created, "Z") + "Z")}
		},
	}
}

func (d *driver) SurveyInfrastructure(round *cloud.Round) []cloud.Resource {
	kinds := []kind{floatingIPs, securityGroups, subnets, routerKind, networks}
	if d.mayHaveOctavia() {
		kinds = append(kinds, balancers, listeners)
	}
	return builder.Layout{Network: lists.Map(kinds, func(k kind) builder.Collection { return work{round, d}.collection(k) })}.Survey(round)
}

func (*driver) ValidateInfrastructure(wanted v1.Infrastructure) error {
	switch network := wanted.Network; {
	case len(network.Zones) > 0:
		return cloud.Invalidf("%s: OpenStack cannot honour it, as a network spans its zones; remove it", builder.FieldZones)
	case len(network.Subnets) > 0:
		return cloud.Invalidf("%s.subnets: OpenStack cannot honour it; name one in subnet", networkField)
	case network.CIDR == "" && network.Subnet == "":
		return cloud.Invalidf("%s: set it for a new subnet in that network, or borrow one with subnet", builder.FieldCIDR)
	default:
		return nil
	}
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
	groups := lists.Map(s.Wanted.SecurityGroups, func(name string) string { return s.resolve(builder.FieldGroups, securityGroups, name) })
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

// noteHolders names the ports of others on the subnet, whose way out would go with the router.
func (s site) noteHolders(subnet resource) {
	all, err := s.list(ports, url.Values{"network_id": {subnet.NetworkID}})
	s.Failed("listing the subnet's ports", err)
	for _, port := range all {
		if slices.Contains(port.FixedIPs, fixedIP{subnet.ID}) && !strings.HasPrefix(port.DeviceOwner, "network:") {
			s.Hold(strings.TrimSuffix("port "+port.label()+" of "+port.DeviceID, " of "))
		}
	}
}

// removeNetwork goes from the subnet outward.
func (s site) removeNetwork() {
	owned, listed := s.marked(subnets, s.mark("subnet"), nil)
	for _, subnet := range owned {
		s.noteHolders(subnet)
	}
	if !s.Finished() {
		return
	}
	s.removeMarked(nodeGroup, securityGroups, s.mark(nodeGroup))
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
