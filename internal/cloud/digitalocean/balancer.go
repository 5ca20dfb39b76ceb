package digitalocean

import (
	"context"
	"strconv"

	"github.com/digitalocean/godo"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

func (d *driver) balancers() builder.Kind[godo.LoadBalancer] {
	return builder.Kind[godo.LoadBalancer]{
		Word: "load balancer", List: pages(d.api.LoadBalancers.List),
		Item: func(b godo.LoadBalancer) builder.Item {
			return builder.Item{ID: b.ID, Name: b.Name, Mark: builder.MarkOfLabel(b.Name), Created: cloud.ParseTime(b.Created)}
		},
		Delete: func(call cloud.Caller, b godo.LoadBalancer) error {
			return send(call, func(ctx context.Context) error { return failed(d.api.LoadBalancers.Delete(ctx, b.ID)) })
		},
	}
}

// balancerRequest asks for the type that proxies. Through the other, a member could not reach itself.
func balancerRequest(s builder.Site) *godo.LoadBalancerRequest {
	// The longest that DigitalOcean allows, in seconds. Its default would cut every quiet watch and exec.
	const idleTimeout uint64 = 600
	return &godo.LoadBalancerRequest{
		Name: s.Label(builder.RoleBalancer), Region: s.Region(), Type: godo.LoadBalancerTypeRegional, VPCUUID: s.Network.ID, SizeUnit: 1,
		HTTPIdleTimeoutSeconds: new(idleTimeout),
		ForwardingRules:        []godo.ForwardingRule{{EntryProtocol: builder.TCP, EntryPort: s.Port(), TargetProtocol: builder.TCP, TargetPort: s.Port()}},
		HealthCheck: &godo.HealthCheck{
			Protocol: "https", Port: s.Port(), Path: builder.ReadyPath, CheckIntervalSeconds: 5, ResponseTimeoutSeconds: 3, HealthyThreshold: 2, UnhealthyThreshold: 2,
		},
	}
}

func (d *driver) Balancer(s builder.Site) string {
	balancer, found := builder.Balancer(s, d.balancers(), func() error {
		return send(s.Call, func(ctx context.Context) error { return failure(d.api.LoadBalancers.Create(ctx, balancerRequest(s))) })
	})
	ports := lists.Map(balancer.ForwardingRules, func(rule godo.ForwardingRule) int { return rule.EntryPort })
	switch {
	case !found:
	case balancer.Status == "errored":
		s.Failed(builder.FieldBalancer, cloud.Invalidf("load balancer %s has errored; delete it, and Drover makes another unless it is borrowed", balancer.ID))
	case balancer.Status != "active" || balancer.IP == "":
		s.Wait("the load balancer is " + balancer.Status)
	case balancer.Tag != "":
		s.Failed(builder.FieldExisting, cloud.Invalidf("load balancer %s picks its droplets by the tag %s; have it list them by id", balancer.Name, balancer.Tag))
	case s.Forwards(ports):
		d.keepDroplets(s, balancer)
		return balancer.IP
	}
	return ""
}

func (d *driver) keepDroplets(s builder.Site, balancer godo.LoadBalancer) {
	// One at a time, as a droplet that has gone fails a whole request.
	each := func(ids []string, doing string, change func(context.Context, string, ...int) (*godo.Response, error)) {
		for _, id := range ids {
			number, _ := strconv.Atoi(id) // The cloud has given it.
			s.Failed(doing+" the load balancer's droplet "+id, send(s.Call, func(ctx context.Context) error { return failed(change(ctx, balancer.ID, number)) }))
		}
	}
	add, remove := s.Retarget(lists.Map(balancer.DropletIDs, strconv.Itoa))
	each(remove, "removing", d.api.LoadBalancers.RemoveDroplets)
	each(add, "adding", d.api.LoadBalancers.AddDroplets)
}
