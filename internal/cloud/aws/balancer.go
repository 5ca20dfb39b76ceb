package aws

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/utils/ptr"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
)

const (
	roleTargets = "target-group"
	crossZone   = "load_balancing.cross_zone.enabled"
)

// targetSettings let a member reach itself, which times out while the client's address is kept, and let one that
// has left lose its connections soon.
var targetSettings = map[string]string{
	"preserve_client_ip.enabled": "false", "deregistration_delay.timeout_seconds": "10", "deregistration_delay.connection_termination.enabled": "true",
}

// tagged is a load balancer or a target group, with the mark that only another call shows.
type tagged[T any] struct {
	builder.Item
	resource T
}

// shortName fits the 32 characters that both may have.
func shortName(s builder.Site) *string {
	sum := sha256.Sum256([]byte(s.ClusterID))
	return new(fmt.Sprintf("%s%x", cloud.TagPrefix, sum[:12]))
}

func balancerTags(s builder.Site, role string) (tags []types.Tag) {
	for _, tag := range marking(s, "", role)[0].Tags {
		tags = append(tags, types.Tag{Key: tag.Key, Value: tag.Value})
	}
	return tags
}

// taggedKind reads the tags of those whose name may be Drover's.
func taggedKind[T any](d *driver, word string, list func(cloud.Caller) ([]T, error), identify func(T) (arn, name *string), remove func(call cloud.Caller, arn *string) error) builder.Kind[tagged[T]] {
	return builder.Kind[tagged[T]]{
		Word: word, Item: func(t tagged[T]) builder.Item { return t.Item }, Delete: func(call cloud.Caller, t tagged[T]) error { return remove(call, &t.ID) },
		List: func(call cloud.Caller) (all []tagged[T], _ error) {
			resources, err := list(call)
			for _, resource := range resources {
				arn, name := identify(resource)
				item := builder.Item{ID: sdk.ToString(arn), Name: sdk.ToString(name)}
				if strings.HasPrefix(item.Name, cloud.TagPrefix) {
					if item.Mark, err = d.markOf(call, item.ID); err != nil {
						return nil, err
					}
				}
				all = append(all, tagged[T]{item, resource})
			}
			return all, err
		},
	}
}

func (d *driver) markOf(call cloud.Caller, arn string) (builder.Mark, error) {
	out, err := ask(call, d, d.elb().DescribeTags, &elb.DescribeTagsInput{ResourceArns: []string{arn}}, func(out *elb.DescribeTagsOutput) bool { return len(out.TagDescriptions) == 1 })
	if err != nil {
		return builder.Mark{}, err
	}
	tags := map[string]string{}
	for _, tag := range out.TagDescriptions[0].Tags {
		tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return builder.MarkOfTags(tags), nil
}

func (d *driver) balancers() builder.Kind[tagged[types.LoadBalancer]] {
	return taggedKind(d, "load balancer",
		pages(d, d.elb().DescribeLoadBalancers, func(token *string) *elb.DescribeLoadBalancersInput {
			return &elb.DescribeLoadBalancersInput{Marker: token}
		},
			func(out *elb.DescribeLoadBalancersOutput) ([]types.LoadBalancer, *string) {
				return out.LoadBalancers, out.NextMarker
			}),
		func(b types.LoadBalancer) (_, _ *string) { return b.LoadBalancerArn, b.LoadBalancerName },
		func(call cloud.Caller, arn *string) error {
			return tell(call, d, d.elb().DeleteLoadBalancer, &elb.DeleteLoadBalancerInput{LoadBalancerArn: arn})
		})
}

func (d *driver) targetGroups() builder.Kind[tagged[types.TargetGroup]] {
	return taggedKind(d, "target group",
		pages(d, d.elb().DescribeTargetGroups, func(token *string) *elb.DescribeTargetGroupsInput {
			return &elb.DescribeTargetGroupsInput{Marker: token}
		},
			func(out *elb.DescribeTargetGroupsOutput) ([]types.TargetGroup, *string) {
				return out.TargetGroups, out.NextMarker
			}),
		func(g types.TargetGroup) (_, _ *string) { return g.TargetGroupArn, g.TargetGroupName },
		func(call cloud.Caller, arn *string) error {
			return tell(call, d, d.elb().DeleteTargetGroup, &elb.DeleteTargetGroupInput{TargetGroupArn: arn})
		})
}

// Balancer gives the address only once the load balancer is active, as its name does not resolve before.
func (d *driver) Balancer(s builder.Site) string {
	found, exists := builder.Balancer(s, d.balancers(), func() error {
		return tell(s.Call, d, d.elb().CreateLoadBalancer, &elb.CreateLoadBalancerInput{
			Name: shortName(s), Type: types.LoadBalancerTypeEnumNetwork, Scheme: types.LoadBalancerSchemeEnumInternetFacing,
			Subnets: slices.Sorted(maps.Values(s.Network.Subnets)), Tags: balancerTags(s, builder.RoleBalancer),
		})
	})
	if !exists {
		return ""
	}
	group := d.targetGroupOf(s, &found.ID)
	switch state := ptr.Deref(found.resource.State, types.LoadBalancerState{}); {
	case state.Code == types.LoadBalancerStateEnumFailed:
		s.Failed(builder.FieldBalancer, cloud.Invalidf("load balancer %s has failed: %s; delete it, and Drover makes another unless it is borrowed", found.Name, sdk.ToString(state.Reason)))
	case state.Code == types.LoadBalancerStateEnumProvisioning:
		s.Wait("the load balancer is provisioning")
	case group != nil:
		d.keepTargets(s, group)
		return sdk.ToString(found.resource.DNSName)
	}
	return ""
}

// targetGroupOf returns the group that the API's port leads to, or nil. Drover's own load balancer is given both.
func (d *driver) targetGroupOf(s builder.Site, balancer *string) (group *string) {
	borrowed := s.Wanted.LoadBalancer.Existing != ""
	if !borrowed {
		if group = d.ensureTargetGroup(s); group == nil || s.Failed(builder.FieldBalancer, d.spanZones(s, balancer)) {
			return nil
		}
	}
	listeners, err := pages(d, d.elb().DescribeListeners, func(token *string) *elb.DescribeListenersInput {
		return &elb.DescribeListenersInput{LoadBalancerArn: balancer, Marker: token}
	},
		func(out *elb.DescribeListenersOutput) ([]types.Listener, *string) {
			return out.Listeners, out.NextMarker
		})(s.Call)
	if s.Failed(builder.FieldBalancer, err) {
		return nil
	}
	for _, listener := range listeners {
		if sdk.ToInt32(listener.Port) == s.Wanted.LoadBalancer.APIPort() && len(listener.DefaultActions) == 1 && listener.DefaultActions[0].TargetGroupArn != nil {
			return listener.DefaultActions[0].TargetGroupArn
		}
	}
	// A port has one listener, so that needs no permit.
	if (borrowed && !s.Forwards(nil)) || s.Failed(builder.FieldBalancer, tell(s.Call, d, d.elb().CreateListener, &elb.CreateListenerInput{
		LoadBalancerArn: balancer, Protocol: types.ProtocolEnumTcp, Port: new(s.Wanted.LoadBalancer.APIPort()),
		DefaultActions: []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: group}},
	})) {
		return nil
	}
	return group
}

func (d *driver) ensureTargetGroup(s builder.Site) *string {
	group, found := builder.Ensure(s, d.targetGroups(), roleTargets, builder.FieldBalancer, func() error {
		return tell(s.Call, d, d.elb().CreateTargetGroup, &elb.CreateTargetGroupInput{
			Name: shortName(s), VpcId: &s.Network.ID, TargetType: types.TargetTypeEnumInstance, Protocol: types.ProtocolEnumTcp, Port: new(s.Wanted.LoadBalancer.APIPort()),
			HealthCheckProtocol: types.ProtocolEnumHttps, HealthCheckPath: new(builder.ReadyPath), Matcher: &types.Matcher{HttpCode: new("200")},
			HealthCheckIntervalSeconds: new(int32(10)), HealthCheckTimeoutSeconds: new(int32(5)), HealthyThresholdCount: new(int32(2)), UnhealthyThresholdCount: new(int32(2)),
			Tags: balancerTags(s, roleTargets),
		})
	})
	if !found {
		return nil
	}
	out, err := ask(s.Call, d, d.elb().DescribeTargetGroupAttributes, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &group.ID},
		func(out *elb.DescribeTargetGroupAttributesOutput) bool { return out.Attributes != nil })
	if s.Failed(builder.FieldBalancer, err) {
		return nil
	}
	change := &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &group.ID}
	for _, key := range slices.Sorted(maps.Keys(targetSettings)) {
		if !slices.ContainsFunc(out.Attributes, func(a types.TargetGroupAttribute) bool {
			return sdk.ToString(a.Key) == key && sdk.ToString(a.Value) == targetSettings[key]
		}) {
			change.Attributes = append(change.Attributes, types.TargetGroupAttribute{Key: &key, Value: new(targetSettings[key])})
		}
	}
	if len(change.Attributes) > 0 && s.Failed(builder.FieldBalancer, tell(s.Call, d, d.elb().ModifyTargetGroupAttributes, change)) {
		return nil
	}
	return &group.ID
}

// spanZones has each of the load balancer's addresses lead to the members of every zone.
func (d *driver) spanZones(s builder.Site, balancer *string) error {
	out, err := ask(s.Call, d, d.elb().DescribeLoadBalancerAttributes, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: balancer},
		func(out *elb.DescribeLoadBalancerAttributesOutput) bool { return out.Attributes != nil })
	if err != nil || slices.ContainsFunc(out.Attributes, func(a types.LoadBalancerAttribute) bool {
		return sdk.ToString(a.Key) == crossZone && sdk.ToString(a.Value) == "true"
	}) {
		return err
	}
	return tell(s.Call, d, d.elb().ModifyLoadBalancerAttributes, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: balancer, Attributes: []types.LoadBalancerAttribute{{Key: new(crossZone), Value: new("true")}},
	})
}

func (d *driver) keepTargets(s builder.Site, group *string) {
	out, err := ask(s.Call, d, d.elb().DescribeTargetHealth, &elb.DescribeTargetHealthInput{TargetGroupArn: group},
		func(out *elb.DescribeTargetHealthOutput) bool { return out.TargetHealthDescriptions != nil })
	if s.Failed(builder.FieldBalancer, err) {
		return
	}
	var present []string
	targets := map[string]types.TargetDescription{}
	for _, each := range out.TargetHealthDescriptions {
		// One that is draining gets no new connection.
		if each.Target != nil && !strings.HasSuffix(string(ptr.Deref(each.TargetHealth, types.TargetHealth{}).State), "draining") {
			present, targets[sdk.ToString(each.Target.Id)] = append(present, sdk.ToString(each.Target.Id)), *each.Target
		}
	}
	// One at a time, as an instance that does not run fails a whole request.
	add, remove := s.Retarget(present)
	for _, id := range remove {
		s.Failed("deregistering "+id, tell(s.Call, d, d.elb().DeregisterTargets, &elb.DeregisterTargetsInput{TargetGroupArn: group, Targets: []types.TargetDescription{targets[id]}}))
	}
	for _, id := range add {
		s.Failed("registering "+id, tell(s.Call, d, d.elb().RegisterTargets, &elb.RegisterTargetsInput{TargetGroupArn: group, Targets: []types.TargetDescription{{Id: &id}}}))
	}
}
