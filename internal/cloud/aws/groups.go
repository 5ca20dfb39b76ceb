package aws

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const anyProtocol, icmpV6 = "-1", "icmpv6"

func (d *driver) securityGroups() builder.Kind[types.SecurityGroup] {
	return builder.Kind[types.SecurityGroup]{
		Word: "security group",
		List: pages(d, d.ec2().DescribeSecurityGroups, func(token *string) *ec2.DescribeSecurityGroupsInput {
			return &ec2.DescribeSecurityGroupsInput{NextToken: token, MaxResults: new(instancesPerPage)}
		}, func(out *ec2.DescribeSecurityGroupsOutput) ([]types.SecurityGroup, *string) {
			return out.SecurityGroups, out.NextToken
		}),
		Item: func(group types.SecurityGroup) builder.Item {
			item := itemOf(group.GroupId, group.Tags)
			item.Name = sdk.ToString(group.GroupName)
			return item
		},
		Holders: func(call cloud.Caller, group types.SecurityGroup) ([]string, error) {
			return d.interfacesWith(call, "group-id", group.GroupId)
		},
		Delete: func(call cloud.Caller, group types.SecurityGroup) error {
			return tell(call, d, d.ec2().DeleteSecurityGroup, &ec2.DeleteSecurityGroupInput{GroupId: group.GroupId})
		},
	}
}

// groupsInVPC leaves out those of other VPCs, whose names may be the same.
func (d *driver) groupsInVPC(s builder.Site) builder.Kind[types.SecurityGroup] {
	groups := d.securityGroups()
	groups.List = func(call cloud.Caller) ([]types.SecurityGroup, error) {
		all, err := d.securityGroups().List(call)
		return slices.DeleteFunc(all, func(group types.SecurityGroup) bool { return sdk.ToString(group.VpcId) != s.Network.ID }), err
	}
	return groups
}

func (d *driver) BorrowFirewall(s builder.Site, name string) string {
	group, _ := builder.Borrow(s, d.groupsInVPC(s), builder.FieldGroups, name)
	return sdk.ToString(group.GroupId)
}

// ownMembers is the rule by which a group admits those that are in it.
var ownMembers = builder.Rule{}

func (d *driver) Firewall(s builder.Site, wanted builder.Firewall) string {
	if s.Network.ID == "" {
		s.Wait("waiting for the VPC")
		return ""
	}
	group, found := builder.Ensure(s, d.groupsInVPC(s), wanted.Role, wanted.Field, func() error {
		// No group's name may start with "sg-", as a cluster's can.
		return tell(s.Call, d, d.ec2().CreateSecurityGroup, &ec2.CreateSecurityGroupInput{
			VpcId: &s.Network.ID, GroupName: new(strings.TrimPrefix(s.Label(wanted.Role), "sg-")), Description: new(s.Mark(wanted.Role).Text()),
			TagSpecifications: marking(s, types.ResourceTypeSecurityGroup, wanted.Role),
		})
	})
	if !found {
		return ""
	}
	rules := slices.Concat(wanted.Neighbours, wanted.Listed)
	if len(wanted.Inside) > 0 {
		rules = append(rules, ownMembers)
	}
	present, permissions := ingressOf(group)
	add, remove := builder.Diff(present, rules)
	granted := lists.Map(add, func(r builder.Rule) types.IpPermission { return permissionOf(r, group) })
	var revoked []types.IpPermission
	for i, r := range present {
		if slices.Contains(remove, r) {
			revoked = append(revoked, permissions[i])
		}
	}
	if len(granted) > 0 {
		s.Failed(wanted.Field, tell(s.Call, d, d.ec2().AuthorizeSecurityGroupIngress, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: granted}))
	}
	if len(revoked) > 0 {
		s.Failed(wanted.Field, tell(s.Call, d, d.ec2().RevokeSecurityGroupIngress, &ec2.RevokeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: revoked}))
	}
	return sdk.ToString(group.GroupId)
}

func permissionOf(r builder.Rule, group types.SecurityGroup) types.IpPermission {
	p := types.IpPermission{IpProtocol: new(cmp.Or(r.Protocol, anyProtocol)), FromPort: cloud.Optional(int32(r.First)), ToPort: cloud.Optional(int32(r.Last))} //nolint:gosec // They are ports.
	if r.Protocol == builder.ICMP {
		if p.FromPort, p.ToPort = new(int32(-1)), new(int32(-1)); r.From.Addr().Is6() {
			p.IpProtocol = new(icmpV6)
		}
	}
	switch {
	case r == ownMembers:
		p.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: group.GroupId}}
	case r.From.Addr().Is6():
		p.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: new(r.From.String())}}
	default:
		p.IpRanges = []types.IpRange{{CidrIp: new(r.From.String())}}
	}
	return p
}

// ingressOf returns a group's rules, and each as a permission of its own. It leaves out those that Kubernetes'
// controllers add for Services' load balancers, which name another group or say so in their description.
func ingressOf(group types.SecurityGroup) (rules []builder.Rule, permissions []types.IpPermission) {
	for _, p := range group.IpPermissions {
		protocol := strings.NewReplacer(anyProtocol, "", icmpV6, builder.ICMP).Replace(sdk.ToString(p.IpProtocol))
		note := func(from, description *string, one types.IpPermission) {
			if !cloud.Says(sdk.ToString(description), "kubernetes.io/", "elbv2.k8s.aws/") {
				one.IpProtocol, one.FromPort, one.ToPort = p.IpProtocol, p.FromPort, p.ToPort
				rules = append(rules, builder.NewRule(builder.ParseRange(sdk.ToString(from)), protocol, int(sdk.ToInt32(p.FromPort)), int(sdk.ToInt32(p.ToPort))))
				permissions = append(permissions, one)
			}
		}
		for _, from := range p.IpRanges {
			note(from.CidrIp, from.Description, types.IpPermission{IpRanges: []types.IpRange{from}})
		}
		for _, from := range p.Ipv6Ranges {
			note(from.CidrIpv6, from.Description, types.IpPermission{Ipv6Ranges: []types.Ipv6Range{from}})
		}
		for _, from := range p.UserIdGroupPairs {
			if sdk.ToString(from.GroupId) == sdk.ToString(group.GroupId) {
				note(nil, nil, types.IpPermission{UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: from.GroupId}}})
			}
		}
	}
	return rules, permissions
}
