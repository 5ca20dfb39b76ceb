package vultr

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/vultr/govultr/v3"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

func (*driver) ValidateInfrastructure(wanted v1.Infrastructure) error {
	return builder.Limits{Cloud: "Vultr", Widest: 8, Narrowest: 28, Zones: 1, Groups: 1}.Validate(wanted)
}

func (d *driver) Layout() builder.Layout {
	return builder.Layout{Balancer: []builder.Collection{d.balancers()}, Firewalls: []builder.Collection{d.firewalls()}, Network: []builder.Collection{d.networks()}}
}

// inNetwork makes the cluster's VPC an instance's first. It has only one firewall group, so its own goes before the cluster's.
func inNetwork(spec cloud.InstanceSpec) cloud.InstanceSpec {
	if spec.Network.ID == "" {
		return spec
	}
	settings := *cmp.Or(spec.Instance.Vultr, &v1.VultrInstance{})
	settings.VPCs = map[string]v1.CloudNames{spec.Placement.Zone: lists.Unique(append([]string{spec.Network.ID}, vpcs(spec)...))}
	settings.FirewallGroupID = cmp.Or(settings.FirewallGroupID, cmp.Or(spec.Network.SecurityGroupIDs...))
	spec.Instance.Vultr = &settings
	return spec
}

func fitsNetwork(spec cloud.InstanceSpec) error {
	if spec.Network.ID != "" && spec.Instance.BareMetal() {
		return cloud.Invalidf("instance.vultr.bareMetal: Vultr has no firewall for bare metal, so it cannot be behind the cluster's; " +
			"name a CloudAccount other than the infrastructure's, and set instance.vultr.vpcs and bootstrap.kubeadm.hostFirewall")
	}
	return nil
}

// send makes one request whose answer is of no use.
func send(call cloud.Caller, request func(context.Context) error) error {
	return call(func(ctx context.Context) error { return cloud.Try(ctx, classifyByID, request) })
}

// failure keeps the error of a call with two results besides.
func failure[T any](_ T, _ *http.Response, err error) error { return err }

func pages[T any](list lister[T]) func(cloud.Caller) ([]T, error) {
	return builder.Pages(func(ctx context.Context, cursor string) ([]T, string, error) { return page(ctx, cursor, list) })
}

type lister[T any] = func(context.Context, *govultr.ListOptions) ([]T, *govultr.Meta, *http.Response, error)

// page returns one page, and the cursor of the next. The SDK returns a reply that is no listing as no items and no error.
func page[T any](ctx context.Context, cursor string, list lister[T]) ([]T, string, error) {
	ctx, wire := cloud.Record(ctx)
	items, meta, _, err := list(ctx, &govultr.ListOptions{PerPage: pageSize, Cursor: cursor})
	if err != nil || meta == nil || (items == nil && (meta.Total != 0 || meta.Links == nil)) {
		return nil, "", classify(wire, err)
	}
	return items, ptr.Deref(meta.Links, govultr.Links{}).Next, nil
}

// instancesWith names the instances that match.
func (d *driver) instancesWith(call cloud.Caller, matches func(govultr.Instance) bool) (names []string, _ error) {
	instances, err := pages(d.api.Instance.List)(call)
	for _, instance := range instances {
		if matches(instance) {
			names = append(names, fmt.Sprintf("instance %s (%s)", instance.Label, instance.ID))
		}
	}
	return names, err
}

func (d *driver) networks() builder.Kind[govultr.VPC] {
	return builder.Kind[govultr.VPC]{
		Word: "VPC", List: pages(d.api.VPC.List),
		Item: func(vpc govultr.VPC) builder.Item {
			return builder.Item{
				ID: vpc.ID, Name: vpc.Description, Mark: builder.MarkOfLabel(vpc.Description), Created: cloud.ParseTime(vpc.DateCreated), CIDR: fmt.Sprint(vpc.V4Subnet, "/", vpc.V4SubnetMask),
			}
		},
		Holders: d.attachedTo,
		Delete: func(call cloud.Caller, vpc govultr.VPC) error {
			return send(call, func(ctx context.Context) error { return d.api.VPC.Delete(ctx, vpc.ID) })
		},
	}
}

// attachedTo names the instances and load balancers in a VPC. For anything else, Vultr's refusal of the delete does.
func (d *driver) attachedTo(call cloud.Caller, vpc govultr.VPC) ([]string, error) {
	holders, err := d.instancesWith(call, func(instance govultr.Instance) bool {
		return slices.ContainsFunc(instance.VPCs, func(each govultr.VPCNetworkInfo) bool { return each.ID == vpc.ID })
	})
	if err != nil {
		return nil, err
	}
	balancers, err := d.balancers().List(call)
	for _, balancer := range balancers {
		if vpcOf(balancer) == vpc.ID {
			holders = append(holders, fmt.Sprintf("load balancer %s (%s)", balancer.Label, balancer.ID))
		}
	}
	return holders, err
}

func (d *driver) Network(s builder.Site) cloud.Network {
	if !s.Placed() {
		return cloud.Network{}
	}
	vpc, found := builder.Network(s, d.networks(), func() error {
		request := &govultr.VPCReq{Region: s.Region(), Description: s.Label(builder.RoleNetwork), V4Subnet: s.Range().Addr().String(), V4SubnetMask: s.Range().Bits()}
		return send(s.Call, func(ctx context.Context) error { return failure(d.api.VPC.Create(ctx, request)) })
	})
	if !found {
		return cloud.Network{}
	}
	return cloud.Network{ID: vpc.ID, SubnetID: vpc.ID, CIDR: d.networks().Item(vpc).CIDR, Subnets: v1.ByZone{vpc.Region: vpc.ID}}
}

func (d *driver) firewalls() builder.Kind[govultr.FirewallGroup] {
	return builder.Kind[govultr.FirewallGroup]{
		Word: "firewall group", List: pages(d.api.FirewallGroup.List),
		Item: func(group govultr.FirewallGroup) builder.Item {
			return builder.Item{ID: group.ID, Name: group.Description, Mark: builder.MarkOfLabel(group.Description), Created: cloud.ParseTime(group.DateCreated)}
		},
		// Vultr would delete it, and leave them open.
		Holders: func(call cloud.Caller, group govultr.FirewallGroup) ([]string, error) {
			return d.instancesWith(call, func(instance govultr.Instance) bool { return instance.FirewallGroupID == group.ID })
		},
		Delete: func(call cloud.Caller, group govultr.FirewallGroup) error {
			return send(call, func(ctx context.Context) error { return d.api.FirewallGroup.Delete(ctx, group.ID) })
		},
	}
}

func (d *driver) BorrowFirewall(s builder.Site, name string) string {
	group, _ := builder.Borrow(s, d.firewalls(), builder.FieldGroups, name)
	return group.ID
}

func (d *driver) Firewall(s builder.Site, wanted builder.Firewall) string {
	group, found := builder.Ensure(s, d.firewalls(), wanted.Role, wanted.Field, func() error {
		return send(s.Call, func(ctx context.Context) error {
			return failure(d.api.FirewallGroup.Create(ctx, &govultr.FirewallGroupReq{Description: s.Label(wanted.Role)}))
		})
	})
	if !found {
		return ""
	}
	listed, err := pages(func(ctx context.Context, page *govultr.ListOptions) ([]govultr.FirewallRule, *govultr.Meta, *http.Response, error) {
		return d.api.FirewallRule.List(ctx, group.ID, page)
	})(s.Call)
	if s.Failed(wanted.Field, err) {
		return ""
	}
	var present []builder.Rule
	for _, rule := range listed {
		present = append(present, builder.ParseRule(fmt.Sprint(rule.Subnet, "/", rule.SubnetSize), rule.Protocol, rule.Port))
	}
	// Vultr does not promise that a group without a rule for an IP version filters that version. ICMP gives it one of each.
	always := []builder.Rule{{From: netip.PrefixFrom(netip.IPv4Unspecified(), 0), Protocol: builder.ICMP}, {From: netip.PrefixFrom(netip.IPv6Unspecified(), 0), Protocol: builder.ICMP}}
	add, remove := builder.Diff(present, builder.ByProtocol(slices.Concat(always, wanted.Inside, wanted.Listed)...))
	for _, r := range add {
		request := &govultr.FirewallRuleReq{IPType: "v4", Protocol: r.Protocol, Subnet: r.From.Addr().String(), SubnetSize: r.From.Bits(), Port: r.Ports(":")}
		if r.From.Addr().Is6() {
			request.IPType = "v6"
		}
		s.Failed(wanted.Field, send(s.Call, func(ctx context.Context) error { return failure(d.api.FirewallRule.Create(ctx, group.ID, request)) }))
	}
	for i, rule := range listed {
		if slices.Contains(remove, present[i]) {
			s.Failed(wanted.Field, send(s.Call, func(ctx context.Context) error { return d.api.FirewallRule.Delete(ctx, group.ID, rule.ID) }))
		}
	}
	return group.ID
}
