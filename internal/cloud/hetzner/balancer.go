package hetzner

import (
	"context"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

// balancerType is the smallest, which takes 25 targets.
const balancerType = "lb11"

func (d *driver) balancers() builder.Kind[*hcloud.LoadBalancer] {
	return builder.Kind[*hcloud.LoadBalancer]{
		Word: "load balancer",
		List: pages(func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.LoadBalancer, *hcloud.Response, error) {
			return d.api.LoadBalancer.List(ctx, hcloud.LoadBalancerListOpts{ListOpts: page})
		}),
		Item: func(b *hcloud.LoadBalancer) builder.Item {
			return builder.Item{ID: cloud.NumberedID(b.ID), Name: b.Name, Mark: builder.MarkOfTags(b.Labels), Created: b.Created}
		},
		Delete: func(call cloud.Caller, b *hcloud.LoadBalancer) error {
			return send(call, func(ctx context.Context) error { return failure(d.api.LoadBalancer.DeleteWithResult(ctx, b)) })
		},
	}
}

func balancerOptions(s builder.Site) hcloud.LoadBalancerCreateOpts {
	port := new(s.Port())
	return hcloud.LoadBalancerCreateOpts{
		Name: s.Label(builder.RoleBalancer), Labels: s.Mark(builder.RoleBalancer).Tags(), LoadBalancerType: &hcloud.LoadBalancerType{Name: balancerType},
		Location: &hcloud.Location{Name: s.Region()}, Network: &hcloud.Network{ID: number(s.Network.ID)},
		Services: []hcloud.LoadBalancerCreateOptsService{{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: port, DestinationPort: port, Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerCreateOptsServiceHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolHTTP, Port: port, Interval: new(5 * time.Second), Timeout: new(3 * time.Second), Retries: new(2),
				HTTP: &hcloud.LoadBalancerCreateOptsServiceHealthCheckHTTP{Path: new(builder.ReadyPath), StatusCodes: []string{"200"}, TLS: new(true)},
			},
		}},
	}
}

func (d *driver) Balancer(s builder.Site) string {
	balancer, found := builder.Balancer(s, d.balancers(), func() error {
		return send(s.Call, func(ctx context.Context) error { return failure(d.api.LoadBalancer.Create(ctx, balancerOptions(s))) })
	})
	if !found {
		return ""
	}
	address := balancer.PublicNet.IPv4.IP
	attached := slices.IndexFunc(balancer.PrivateNet, func(n hcloud.LoadBalancerPrivateNet) bool { return cloud.NumberedID(n.Network.ID) == s.Network.ID })
	switch {
	case attached >= 0 && !balancer.PublicNet.Enabled:
		address = balancer.PrivateNet[attached].IP
	case attached >= 0:
	case s.Wanted.LoadBalancer.Existing == "":
		s.Wait("the load balancer is not attached to the network yet")
		return ""
	// Only a firewall of the user's can admit it on the servers' public addresses.
	case len(s.Wanted.SecurityGroups) == 0:
		s.Failed(builder.FieldExisting, cloud.Invalidf("load balancer %s is not in the cluster's network; attach it to network %s", balancer.Name, s.Network.ID))
		return ""
	}
	ports := lists.Map(balancer.Services, func(service hcloud.LoadBalancerService) int { return service.ListenPort })
	if s.OwnEndpoint && !slices.Contains(ports, s.Port()) && slices.ContainsFunc(balancer.Services, func(service hcloud.LoadBalancerService) bool { return service.DestinationPort == s.Port() }) {
		// Cluster API's listen on 443. Their address is no endpoint at the members' port.
		d.keepTargets(s, balancer, attached >= 0)
		return ""
	}
	if !s.Forwards(ports) {
		return ""
	}
	if d.keepTargets(s, balancer, attached >= 0); len(address) == 0 {
		s.Wait("the load balancer has no address yet")
		return ""
	}
	return address.String()
}

func (d *driver) keepTargets(s builder.Site, balancer *hcloud.LoadBalancer, private bool) {
	var present []string
	for _, target := range balancer.Targets {
		if target.Server != nil && target.Server.Server != nil {
			present = append(present, cloud.NumberedID(target.Server.Server.ID))
		}
	}
	add, remove := s.Retarget(present)
	for _, id := range remove {
		s.Failed("taking server "+id+" out of the load balancer", send(s.Call, func(ctx context.Context) error {
			return failure(d.api.LoadBalancer.RemoveServerTarget(ctx, balancer, &hcloud.Server{ID: number(id)}))
		}))
	}
	for _, id := range add {
		s.Failed("putting server "+id+" in the load balancer", send(s.Call, func(ctx context.Context) error {
			return failure(d.api.LoadBalancer.AddServerTarget(ctx, balancer, hcloud.LoadBalancerAddServerTargetOpts{Server: &hcloud.Server{ID: number(id)}, UsePrivateIP: &private}))
		}))
	}
}
