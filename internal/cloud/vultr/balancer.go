package vultr

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/vultr/govultr/v3"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

func (d *driver) balancers() builder.Kind[govultr.LoadBalancer] {
	return builder.Kind[govultr.LoadBalancer]{
		Word: "load balancer", List: pages(d.api.LoadBalancer.List),
		Item: func(b govultr.LoadBalancer) builder.Item {
			return builder.Item{ID: b.ID, Name: b.Label, Mark: builder.MarkOfLabel(b.Label), Created: cloud.ParseTime(b.DateCreated)}
		},
		Delete: func(call cloud.Caller, b govultr.LoadBalancer) error {
			return send(call, func(ctx context.Context) error { return d.api.LoadBalancer.Delete(ctx, b.ID) })
		},
	}
}

func vpcOf(balancer govultr.LoadBalancer) string {
	return cmp.Or(balancer.GenericInfo, &govultr.GenericInfo{}).VPC
}

func (d *driver) Balancer(s builder.Site) string {
	balancer, found := builder.Balancer(s, d.balancers(), func() error {
		request := &govultr.LoadBalancerReq{
			Region: s.Region(), Label: s.Label(builder.RoleBalancer), VPC: &s.Network.ID,
			ForwardingRules: []govultr.ForwardingRule{{FrontendProtocol: builder.TCP, FrontendPort: s.Port(), BackendProtocol: builder.TCP, BackendPort: s.Port()}},
			HealthCheck: &govultr.HealthCheck{
				Protocol: "https", Port: s.Port(), Path: builder.ReadyPath, CheckInterval: 5, ResponseTimeout: 3, HealthyThreshold: 2, UnhealthyThreshold: 2,
			},
		}
		return send(s.Call, func(ctx context.Context) error { return failure(d.api.LoadBalancer.Create(ctx, request)) })
	})
	ports := lists.Map(balancer.ForwardingRules, func(rule govultr.ForwardingRule) int { return rule.FrontendPort })
	switch {
	case !found:
	case balancer.Status != "active" || balancer.IPV4 == "":
		s.Wait("the load balancer is " + balancer.Status)
	// Only a firewall group of the user's can admit it on the instances' public addresses.
	case vpcOf(balancer) != s.Network.ID && len(s.Wanted.SecurityGroups) == 0:
		s.Failed(builder.FieldBalancer, cloud.Invalidf("load balancer %s is not in the cluster's network; attach it to VPC %s", balancer.Label, s.Network.ID))
	case s.Forwards(ports):
		d.keepInstances(s, balancer)
		return balancer.IPV4
	}
	return ""
}

// keepInstances builds its own request, as the SDK leaves out the empty list that takes the last instance out.
func (d *driver) keepInstances(s builder.Site, balancer govultr.LoadBalancer) {
	add, remove := s.Retarget(balancer.Instances)
	if len(add)+len(remove) == 0 {
		return
	}
	body := struct {
		Instances []string `json:"instances"`
		// VPC is repeated, as Vultr's reference also says that without it the public network is used.
		VPC string `json:"vpc,omitempty"`
	}{append([]string{}, slices.DeleteFunc(slices.Concat(balancer.Instances, add), func(id string) bool { return slices.Contains(remove, id) })...), vpcOf(balancer)}
	s.Failed("updating the load balancer's members", send(s.Call, func(ctx context.Context) error {
		request, err := d.api.NewRequest(ctx, http.MethodPatch, "/v2/load-balancers/"+balancer.ID, body)
		if err == nil {
			_, err = d.api.DoWithContext(ctx, request, nil)
		}
		return err
	}))
}
