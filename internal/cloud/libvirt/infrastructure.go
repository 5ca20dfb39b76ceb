package libvirt

import (
	"cmp"
	"context"
	"encoding/xml"
	"net"
	"net/netip"
	"slices"
	"strconv"

	virt "github.com/digitalocean/go-libvirt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
)

func (d *driver) ValidateInfrastructure(wanted v1.Infrastructure) error {
	const closed = "libvirt cannot honour it: nothing outside its host can connect to a network that Drover makes"
	switch {
	case wanted.LoadBalancer != nil:
		return cloud.Invalidf("%s: libvirt has none; remove it, and set controlPlane.virtualIP to an address of the network", builder.FieldBalancer)
	case wanted.Bastion != nil:
		return cloud.Invalidf("%s: %s; remove it, and connect through the host", builder.FieldBastion, closed)
	case len(wanted.Rules) > 0:
		return cloud.Invalidf("%s: %s; remove them", builder.FieldRules, closed)
	case len(wanted.SecurityGroups) > 0:
		return cloud.Invalidf("%s: libvirt has none; remove them", builder.FieldGroups)
	case d.host(cmp.Or(wanted.Network.Zones...)) == nil:
		return cloud.Invalidf("%s: %s", builder.FieldZones, d.noSuchHost(wanted.Network.Zones[0]))
	}
	return builder.Limits{Cloud: "libvirt", Widest: 16, Narrowest: 28, Zones: 1}.Validate(wanted)
}

func (d *driver) Build(round *cloud.Round, spec cloud.InfrastructureSpec) {
	s := builder.Site{Round: round, InfrastructureSpec: spec}
	if len(d.hosts) > 1 && !s.Placed() {
		return
	}
	network, found := builder.Network(s, d.networks(), func() error {
		h := d.host(s.Region())
		if h == nil {
			return cloud.Invalidf("%s", d.noSuchHost(s.Region()))
		}
		definition, err := marshal("network", networkDefinition(s))
		return cmp.Or(err, send(round.Call, h, func(c *connection) error {
			c.changed.Store(true)
			_, err := c.NetworkDefineXML(definition)
			c.changed.Store(!answered(err))
			return err
		}))
	})
	if !found || (s.Wanted.Network.CIDR != "" && s.Failed(builder.FieldNetwork, send(round.Call, network.on[0].host, network.on[0].start))) {
		return
	}
	s.Built.Network = cloud.Network{ID: network.ID, SubnetID: network.ID, CIDR: network.CIDR, Subnets: v1.ByZone{}}
	for _, each := range network.on {
		s.Built.Subnets[each.host.name] = network.ID
	}
}

func (d *driver) Remove(round *cloud.Round, spec cloud.InfrastructureSpec) {
	builder.Layout{Network: []builder.Collection{d.networks()}}.Remove(round, spec)
}

func (d *driver) SurveyInfrastructure(round *cloud.Round) []cloud.Resource {
	return builder.Layout{Network: []builder.Collection{d.networks()}}.Survey(round)
}

// inNetwork puts an instance that names no network or bridge in the cluster's.
func inNetwork(spec cloud.InstanceSpec) cloud.InstanceSpec {
	if settings := *cmp.Or(spec.Instance.Libvirt, &v1.LibvirtInstance{}); spec.Network.ID != "" && settings.Bridge == "" && cmp.Or(settings.Network, v1.LibvirtDefault) == v1.LibvirtDefault {
		settings.Network = spec.Network.ID
		spec.Instance.Libvirt = &settings
	}
	return spec
}

func send(call cloud.Caller, h *host, requests func(*connection) error) error {
	return call(func(ctx context.Context) error { return do(ctx, h, requests) })
}

// networkDefinition is a network behind NAT. The host has its first address, and leases all others but the virtual IP.
func networkDefinition(s builder.Site) element {
	whole, kept := s.Range(), builder.ParseRange(s.VirtualIP).Addr()
	gateway, leases := whole.Addr().Next(), node("dhcp")
	for first := gateway.Next(); whole.Contains(first.Next()); first = first.Next() {
		if first == kept {
			continue
		}
		start := first
		for first.Next() != kept && whole.Contains(first.Next().Next()) {
			first = first.Next()
		}
		leases = leases.with(node("range", "start", start.String(), "end", first.String()))
	}
	return node("network").with(
		node("name").text(s.Label(builder.RoleNetwork)), node("forward", "mode", "nat"),
		node("ip", "address", gateway.String(), "prefix", strconv.Itoa(whole.Bits())).with(leases),
	)
}

// networkXML is what Drover reads of a network.
type networkXML struct {
	XMLName   xml.Name `xml:"network"`
	Addresses []struct {
		Address string `xml:"address,attr"`
		Prefix  int    `xml:"prefix,attr"`
		Netmask string `xml:"netmask,attr"`
	} `xml:"ip"`
}

// cidr is "" for a network that only bridges.
func (n networkXML) cidr() string {
	for _, each := range n.Addresses {
		masked, _ := net.IPMask(net.ParseIP(each.Netmask).To4()).Size()
		if address, err := netip.ParseAddr(each.Address); err == nil && address.Is4() {
			return netip.PrefixFrom(address, cmp.Or(each.Prefix, masked)).Masked().String()
		}
	}
	return ""
}

// network is all of one name, on any of the hosts.
type network struct {
	builder.Item
	on []hosted
}

type hosted struct {
	host *host
	virt.Network
	cidr string
}

func (d *driver) networks() builder.Kind[network] {
	return builder.Kind[network]{
		Word: "network", List: d.listNetworks, Item: func(n network) builder.Item { return n.Item },
		// libvirt would take the network from under them.
		Holders: func(call cloud.Caller, n network) (holders []string, err error) {
			for _, each := range n.on {
				err = cmp.Or(err, send(call, each.host, func(c *connection) error {
					users, err := each.users(c)
					holders = append(holders, users...)
					return err
				}))
			}
			return holders, err
		},
		Delete: func(call cloud.Caller, n network) error { return send(call, n.on[0].host, n.on[0].remove) },
	}
}

func (d *driver) listNetworks(call cloud.Caller) (all []network, _ error) {
	var found [][]hosted
	err := call(func(ctx context.Context) (err error) {
		found, err = onEvery(ctx, d.hosts, func(h *host, c *connection) (own []hosted, _ error) {
			listed, _, err := c.ConnectListAllNetworks(1, 0)
			for _, each := range listed {
				described, err := parse[networkXML](c.NetworkGetXMLDesc(each, 0))
				if err != nil && !is(err, virt.ErrNoNetwork) {
					return nil, err
				} else if err == nil {
					own = append(own, hosted{h, each, described.cidr()})
				}
			}
			return own, err
		})
		return err
	})
	for _, each := range slices.Concat(found...) {
		if i := slices.IndexFunc(all, func(n network) bool { return n.ID == each.Name }); i >= 0 {
			all[i].on = append(all[i].on, each)
		} else {
			all = append(all, network{builder.Item{ID: each.Name, Mark: builder.MarkOfLabel(each.Name), CIDR: each.cidr}, []hosted{each}})
		}
	}
	return all, err
}

// start also has the network start with its host.
func (n hosted) start(c *connection) error {
	active, err := c.NetworkIsActive(n.Network)
	if err != nil || active != 0 {
		return err
	}
	if err := c.NetworkSetAutostart(n.Network, 1); err != nil {
		return err
	}
	return c.NetworkCreate(n.Network)
}

func (n hosted) remove(c *connection) error {
	active, err := c.NetworkIsActive(n.Network)
	if err == nil && active != 0 {
		err = c.NetworkDestroy(n.Network)
	}
	if err != nil {
		return err
	}
	return c.NetworkUndefine(n.Network)
}

// users names the domains that have an interface in the network, running or not.
func (n hosted) users(c *connection) (names []string, _ error) {
	domains, _, err := c.ConnectListAllDomains(1, 0)
	for _, domain := range domains {
		described, err := parse[domainXML](c.DomainGetXMLDesc(domain, 0))
		if err != nil && !is(err, virt.ErrNoDomain) {
			return nil, err
		}
		for _, link := range described.Interfaces {
			if link.Source.Network == n.Name {
				names = append(names, "domain "+domain.Name+" on host "+n.host.name)
			}
		}
	}
	return names, err
}
