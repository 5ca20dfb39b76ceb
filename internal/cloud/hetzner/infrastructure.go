package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

func (*driver) ValidateInfrastructure(wanted v1.Infrastructure) error {
	return builder.Limits{Cloud: "Hetzner", Widest: 8, Narrowest: 24, Zones: 1, Groups: 5}.Validate(wanted)
}

func (d *driver) Layout() builder.Layout {
	return builder.Layout{Balancer: []builder.Collection{d.balancers()}, Firewalls: []builder.Collection{d.firewalls()}, Network: []builder.Collection{d.networks()}}
}

// inNetwork adds the cluster's network and firewalls to an instance's own.
func inNetwork(spec cloud.InstanceSpec) cloud.InstanceSpec {
	if spec.Network.ID == "" {
		return spec
	}
	settings, zone := *cmp.Or(spec.Instance.Hetzner, &v1.HetznerInstance{}), spec.Placement.Zone
	with := func(own v1.HetznerIDs, ids ...string) v1.HetznerIDs {
		return lists.Unique(append(lists.Map(ids, func(id string) v1.HetznerID { return v1.HetznerID(number(id)) }), own...))
	}
	settings.Networks = map[string]v1.HetznerIDs{zone: with(settings.Networks[zone], spec.Network.ID)}
	// A firewall guards only the public interface, and is refused for a server without one.
	if !settings.DisablePublicIPv4 || !settings.DisablePublicIPv6 {
		settings.FirewallIDs = with(settings.FirewallIDs, spec.Network.SecurityGroupIDs...)
	}
	spec.Instance.Hetzner = &settings
	return spec
}

// number reads an id that the cloud has given.
func number(id string) int64 {
	parsed, _ := strconv.ParseInt(id, 10, 64)
	return parsed
}

// send makes one request whose answer is of no use.
func send(call cloud.Caller, request func(context.Context) error) error {
	return call(func(ctx context.Context) error { return cloud.Try(ctx, classifyByID, request) })
}

// failure and failed keep only the error of a call.
func failure[T any](_ T, _ *hcloud.Response, err error) error { return err }
func failed(_ *hcloud.Response, err error) error              { return err }

func pages[T any](list lister[T]) func(cloud.Caller) ([]T, error) {
	return builder.Pages(func(ctx context.Context, cursor string) ([]T, string, error) { return page(ctx, cursor, list) })
}

type lister[T any] = func(context.Context, hcloud.ListOpts) ([]T, *hcloud.Response, error)

// page returns one page, and the cursor of the next.
func page[T any](ctx context.Context, cursor string, list lister[T]) ([]T, string, error) {
	ctx, wire := cloud.Record(ctx)
	items, response, err := list(ctx, hcloud.ListOpts{Page: int(number(cmp.Or(cursor, "1"))), PerPage: pageSize})
	if err != nil || response.Meta.Pagination == nil {
		return nil, "", classify(wire, err)
	}
	return items, cloud.NumberedID(max(response.Meta.Pagination.NextPage, 0)), nil
}

func (d *driver) networks() builder.Kind[*hcloud.Network] {
	return builder.Kind[*hcloud.Network]{
		Word: "network",
		List: pages(func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Network, *hcloud.Response, error) {
			return d.api.Network.List(ctx, hcloud.NetworkListOpts{ListOpts: page})
		}),
		Item: func(n *hcloud.Network) builder.Item {
			return builder.Item{ID: cloud.NumberedID(n.ID), Name: n.Name, Mark: builder.MarkOfTags(n.Labels), Created: n.Created, CIDR: n.IPRange.String()}
		},
		// Hetzner would detach them, and delete the network.
		Holders: func(_ cloud.Caller, n *hcloud.Network) ([]string, error) {
			holders := lists.Map(n.Servers, func(server *hcloud.Server) string { return fmt.Sprint("server ", server.ID) })
			for _, balancer := range n.LoadBalancers {
				holders = append(holders, fmt.Sprint("load balancer ", balancer.ID))
			}
			return holders, nil
		},
		Delete: func(call cloud.Caller, n *hcloud.Network) error {
			return send(call, func(ctx context.Context) error { return failed(d.api.Network.Delete(ctx, n)) })
		},
	}
}

func (d *driver) Network(s builder.Site) cloud.Network {
	if !s.Placed() {
		return cloud.Network{}
	}
	locations, err := cloud.Fetch(s.Call, "", func(ctx context.Context, _ string) ([]*hcloud.Location, error) { return d.locations(ctx) })
	if s.Failed("listing locations", err) {
		return cloud.Network{}
	}
	network, found := builder.Network(s, d.networks(), func() error {
		i := slices.IndexFunc(locations, func(l *hcloud.Location) bool { return l.Name == s.Region() })
		if i < 0 {
			return cloud.Invalidf("Hetzner has no location %q to build it in; name one in %s", s.Zone, builder.FieldZones)
		}
		whole := ipNet(s.Range())
		return send(s.Call, func(ctx context.Context) error {
			return failure(d.api.Network.Create(ctx, hcloud.NetworkCreateOpts{
				Name: s.Label(builder.RoleNetwork), Labels: s.Mark(builder.RoleNetwork).Tags(), IPRange: &whole,
				Subnets: []hcloud.NetworkSubnet{{Type: hcloud.NetworkSubnetTypeCloud, IPRange: &whole, NetworkZone: locations[i].NetworkZone}},
			}))
		})
	})
	if !found {
		return cloud.Network{}
	}
	id := cloud.NumberedID(network.ID)
	built := cloud.Network{ID: id, SubnetID: id, CIDR: network.IPRange.String(), Subnets: v1.ByZone{}}
	for _, location := range locations {
		if slices.ContainsFunc(network.Subnets, func(subnet hcloud.NetworkSubnet) bool { return subnet.NetworkZone == location.NetworkZone }) {
			built.Subnets[location.Name] = id
		}
	}
	if len(built.Subnets) == 0 {
		s.Failed(builder.FieldNetwork, cloud.Invalidf("network %s has no subnet; add one with hcloud network add-subnet", network.Name))
	}
	return built
}

func ipNet(prefix netip.Prefix) net.IPNet {
	return net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

func (d *driver) firewalls() builder.Kind[*hcloud.Firewall] {
	return builder.Kind[*hcloud.Firewall]{
		Word: "firewall",
		List: pages(func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Firewall, *hcloud.Response, error) {
			return d.api.Firewall.List(ctx, hcloud.FirewallListOpts{ListOpts: page})
		}),
		Item: func(f *hcloud.Firewall) builder.Item {
			return builder.Item{ID: cloud.NumberedID(f.ID), Name: f.Name, Mark: builder.MarkOfTags(f.Labels), Created: f.Created}
		},
		Holders: func(_ cloud.Caller, f *hcloud.Firewall) (holders []string, _ error) {
			for _, user := range f.AppliedTo {
				if user.Server != nil {
					holders = append(holders, fmt.Sprint("server ", user.Server.ID))
				} else if user.LabelSelector != nil {
					holders = append(holders, "the firewall's label selector "+user.LabelSelector.Selector)
				}
			}
			return holders, nil
		},
		Delete: func(call cloud.Caller, f *hcloud.Firewall) error {
			return send(call, func(ctx context.Context) error { return failed(d.api.Firewall.Delete(ctx, f)) })
		},
	}
}

func (d *driver) BorrowFirewall(s builder.Site, name string) string {
	if firewall, found := builder.Borrow(s, d.firewalls(), builder.FieldGroups, name); found {
		return cloud.NumberedID(firewall.ID)
	}
	return ""
}

// Firewall has only the listed rules, as Hetzner does not filter a private network.
func (d *driver) Firewall(s builder.Site, wanted builder.Firewall) string {
	listed, rules := builder.ByProtocol(wanted.Listed...), []hcloud.FirewallRule{}
	for _, r := range listed {
		rule := hcloud.FirewallRule{Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocol(r.Protocol), SourceIPs: []net.IPNet{ipNet(r.From)}}
		if ports := r.Ports("-"); ports != "" {
			rule.Port = &ports
		}
		rules = append(rules, rule)
	}
	firewall, found := builder.Ensure(s, d.firewalls(), wanted.Role, wanted.Field, func() error {
		return send(s.Call, func(ctx context.Context) error {
			return failure(d.api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: s.Label(wanted.Role), Labels: s.Mark(wanted.Role).Tags(), Rules: rules}))
		})
	})
	if !found {
		return ""
	}
	var present []builder.Rule
	for _, rule := range firewall.Rules {
		if rule.Direction == hcloud.FirewallRuleDirectionOut {
			rules = append(rules, rule)
		}
		for _, from := range rule.SourceIPs {
			present = append(present, builder.ParseRule(from.String(), string(rule.Protocol), ptr.Deref(rule.Port, "")))
		}
	}
	if add, remove := builder.Diff(present, listed); len(add)+len(remove) > 0 {
		s.Failed(wanted.Field, send(s.Call, func(ctx context.Context) error {
			return failure(d.api.Firewall.SetRules(ctx, firewall, hcloud.FirewallSetRulesOpts{Rules: rules}))
		}))
	}
	return cloud.NumberedID(firewall.ID)
}
