package aws

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const (
	// maxZones leaves each zone of a /24 the /27 that a load balancer needs.
	maxZones    = 8
	roleGateway = "gateway"
	tagZones    = cloud.TagPrefix + "zones"
	everywhere  = "0.0.0.0/0"
)

func (d *driver) vpcs() builder.Kind[types.Vpc] {
	return builder.Kind[types.Vpc]{
		Word: "VPC",
		List: pages(d, d.ec2().DescribeVpcs, func(token *string) *ec2.DescribeVpcsInput {
			return &ec2.DescribeVpcsInput{NextToken: token, MaxResults: new(pageSize)}
		},
			func(out *ec2.DescribeVpcsOutput) ([]types.Vpc, *string) { return out.Vpcs, out.NextToken }),
		Item: func(vpc types.Vpc) builder.Item {
			item := itemOf(vpc.VpcId, vpc.Tags)
			item.CIDR = sdk.ToString(vpc.CidrBlock)
			return item
		},
		Holders: d.insideVPC,
		Delete: func(call cloud.Caller, vpc types.Vpc) error {
			return tell(call, d, d.ec2().DeleteVpc, &ec2.DeleteVpcInput{VpcId: vpc.VpcId})
		},
	}
}

// interfacesWith names what has a network interface that matches a filter.
func (d *driver) interfacesWith(call cloud.Caller, name string, value *string) (owners []string, _ error) {
	nics, err := pages(d, d.ec2().DescribeNetworkInterfaces, func(token *string) *ec2.DescribeNetworkInterfacesInput {
		return &ec2.DescribeNetworkInterfacesInput{NextToken: token, MaxResults: new(instancesPerPage), Filters: filter(name, sdk.ToString(value))}
	}, func(out *ec2.DescribeNetworkInterfacesOutput) ([]types.NetworkInterface, *string) {
		return out.NetworkInterfaces, out.NextToken
	})(call)
	for _, nic := range nics {
		if at := nic.Attachment; at != nil && sdk.ToString(at.InstanceId) != "" {
			owners = append(owners, "instance "+*at.InstanceId)
		} else {
			owners = append(owners, cmp.Or(sdk.ToString(nic.Description), "network interface "+sdk.ToString(nic.NetworkInterfaceId)))
		}
	}
	return owners, err
}

// insideVPC includes the security groups of others, such as one that a Service's load balancer has left.
func (d *driver) insideVPC(call cloud.Caller, vpc types.Vpc) ([]string, error) {
	holders, err := d.interfacesWith(call, "vpc-id", vpc.VpcId)
	if err != nil {
		return nil, err
	}
	groups, err := d.securityGroups().List(call)
	for _, group := range groups {
		item := d.securityGroups().Item(group)
		if sdk.ToString(group.VpcId) == sdk.ToString(vpc.VpcId) && item.Name != "default" && item.Mark.Cluster != itemOf(nil, vpc.Tags).Mark.Cluster {
			holders = append(holders, "security group "+item.Name+" ("+item.ID+")")
		}
	}
	return holders, err
}

func (d *driver) subnets() builder.Kind[types.Subnet] {
	return builder.Kind[types.Subnet]{
		Word: "subnet",
		List: pages(d, d.ec2().DescribeSubnets, func(token *string) *ec2.DescribeSubnetsInput {
			return &ec2.DescribeSubnetsInput{NextToken: token, MaxResults: new(pageSize)}
		},
			func(out *ec2.DescribeSubnetsOutput) ([]types.Subnet, *string) { return out.Subnets, out.NextToken }),
		Item: func(subnet types.Subnet) builder.Item { return itemOf(subnet.SubnetId, subnet.Tags) },
		Delete: func(call cloud.Caller, subnet types.Subnet) error {
			return tell(call, d, d.ec2().DeleteSubnet, &ec2.DeleteSubnetInput{SubnetId: subnet.SubnetId})
		},
	}
}

func (d *driver) gateways() builder.Kind[types.InternetGateway] {
	return builder.Kind[types.InternetGateway]{
		Word: "internet gateway",
		List: pages(d, d.ec2().DescribeInternetGateways, func(token *string) *ec2.DescribeInternetGatewaysInput {
			return &ec2.DescribeInternetGatewaysInput{NextToken: token, MaxResults: new(pageSize)}
		}, func(out *ec2.DescribeInternetGatewaysOutput) ([]types.InternetGateway, *string) {
			return out.InternetGateways, out.NextToken
		}),
		Item: func(gateway types.InternetGateway) builder.Item {
			item := itemOf(gateway.InternetGatewayId, gateway.Tags)
			item.InUse = len(gateway.Attachments) > 0
			return item
		},
		Delete: func(call cloud.Caller, gateway types.InternetGateway) error {
			for _, at := range gateway.Attachments {
				if err := tell(call, d, d.ec2().DetachInternetGateway, &ec2.DetachInternetGatewayInput{InternetGatewayId: gateway.InternetGatewayId, VpcId: at.VpcId}); err != nil {
					return err
				}
			}
			return tell(call, d, d.ec2().DeleteInternetGateway, &ec2.DeleteInternetGatewayInput{InternetGatewayId: gateway.InternetGatewayId})
		},
	}
}

func (d *driver) Network(s builder.Site) cloud.Network {
	if s.Wanted.Network.CIDR == "" {
		return d.borrowSubnets(s)
	}
	vpc, found := builder.Network(s, d.vpcs(), func() error {
		zones, err := d.zonesOf(s, nil)
		if err != nil {
			return cloud.Unsent(err)
		}
		marks := marking(s, types.ResourceTypeVpc, builder.RoleNetwork)
		marks[0].Tags = append(marks[0].Tags, types.Tag{Key: new(tagZones), Value: new(strings.Join(zones, " "))})
		return tell(s.Call, d, d.ec2().CreateVpc, &ec2.CreateVpcInput{CidrBlock: new(s.Range().String()), TagSpecifications: marks})
	})
	if found && vpc.State != types.VpcStateAvailable {
		s.Wait("the VPC is " + string(vpc.State))
	}
	if !s.Finished() {
		return cloud.Network{}
	}
	d.nameHosts(s, vpc)
	d.routeOut(s, vpc)
	return networkOf(vpc, d.ensureSubnets(s, vpc))
}

func networkOf(vpc types.Vpc, subnets v1.ByZone) cloud.Network {
	if len(subnets) == 0 {
		return cloud.Network{}
	}
	return cloud.Network{ID: sdk.ToString(vpc.VpcId), CIDR: sdk.ToString(vpc.CidrBlock), Subnets: subnets, SubnetID: subnets[slices.Min(slices.Collect(maps.Keys(subnets)))]}
}

func (d *driver) borrowSubnets(s builder.Site) cloud.Network {
	field, names := builder.FieldNetwork+".subnets", s.Wanted.Network.Subnets
	if one := s.Wanted.Network.Subnet; one != "" {
		field, names = builder.FieldNetwork+".subnet", []string{one}
	}
	var first types.Subnet
	subnets := v1.ByZone{}
	for _, name := range names {
		subnet, found := builder.Borrow(s, d.subnets(), field, name)
		if !found {
			return cloud.Network{}
		} else if first.VpcId == nil {
			first = subnet
		}
		zone := sdk.ToString(subnet.AvailabilityZone)
		if subnets[zone] != "" || sdk.ToString(subnet.VpcId) != sdk.ToString(first.VpcId) {
			s.Failed(field, cloud.Invalidf("%s is in another VPC than the first, or is the second in %s; list one of a VPC's for each zone", name, zone))
			return cloud.Network{}
		}
		subnets[zone] = sdk.ToString(subnet.SubnetId)
	}
	vpc, found := builder.Borrow(s, d.vpcs(), field, sdk.ToString(first.VpcId))
	if !found {
		return cloud.Network{}
	}
	// The subnets may be in a further range of the VPC's.
	for _, further := range vpc.CidrBlockAssociationSet {
		if builder.ParseRange(sdk.ToString(further.CidrBlock)).Overlaps(builder.ParseRange(sdk.ToString(first.CidrBlock))) {
			vpc.CidrBlock = further.CidrBlock
		}
	}
	return networkOf(vpc, subnets)
}

// nameHosts has the VPC resolve the private names that the cloud controller manager gives Nodes.
func (d *driver) nameHosts(s builder.Site, vpc types.Vpc) {
	out, err := ask(s.Call, d, d.ec2().DescribeVpcAttribute, &ec2.DescribeVpcAttributeInput{VpcId: vpc.VpcId, Attribute: types.VpcAttributeNameEnableDnsHostnames},
		func(out *ec2.DescribeVpcAttributeOutput) bool { return out.EnableDnsHostnames != nil })
	if err == nil && !sdk.ToBool(out.EnableDnsHostnames.Value) {
		err = tell(s.Call, d, d.ec2().ModifyVpcAttribute, &ec2.ModifyVpcAttributeInput{VpcId: vpc.VpcId, EnableDnsHostnames: &types.AttributeBooleanValue{Value: new(true)}})
	}
	s.Failed(builder.FieldNetwork, err)
}

// routeOut leads the VPC's main route table, which goes with it, to an internet gateway.
func (d *driver) routeOut(s builder.Site, vpc types.Vpc) {
	gateway, found := builder.Ensure(s, d.gateways(), roleGateway, builder.FieldNetwork, func() error {
		return tell(s.Call, d, d.ec2().CreateInternetGateway, &ec2.CreateInternetGatewayInput{TagSpecifications: marking(s, types.ResourceTypeInternetGateway, roleGateway)})
	})
	if !found || (len(gateway.Attachments) == 0 &&
		s.Failed(builder.FieldNetwork, tell(s.Call, d, d.ec2().AttachInternetGateway, &ec2.AttachInternetGatewayInput{InternetGatewayId: gateway.InternetGatewayId, VpcId: vpc.VpcId}))) {
		return
	}
	out, err := ask(s.Call, d, d.ec2().DescribeRouteTables, &ec2.DescribeRouteTablesInput{Filters: append(filter("vpc-id", sdk.ToString(vpc.VpcId)), filter("association.main", "true")...)},
		func(out *ec2.DescribeRouteTablesOutput) bool { return len(out.RouteTables) == 1 })
	if s.Failed(builder.FieldNetwork, err) {
		return
	}
	// A way out that the user has chosen, such as a NAT gateway, stays.
	table := out.RouteTables[0]
	switch i := slices.IndexFunc(table.Routes, func(r types.Route) bool { return sdk.ToString(r.DestinationCidrBlock) == everywhere }); {
	case i < 0:
		err = tell(s.Call, d, d.ec2().CreateRoute, &ec2.CreateRouteInput{RouteTableId: table.RouteTableId, DestinationCidrBlock: new(everywhere), GatewayId: gateway.InternetGatewayId})
	case table.Routes[i].State == types.RouteStateBlackhole:
		err = tell(s.Call, d, d.ec2().ReplaceRoute, &ec2.ReplaceRouteInput{RouteTableId: table.RouteTableId, DestinationCidrBlock: new(everywhere), GatewayId: gateway.InternetGatewayId})
	}
	s.Failed(builder.FieldNetwork, err)
}

// zonesOf returns the zones to build in, sorted. Those of the region are kept in a tag of the VPC's, as the shares
// of its range would move if the region gained another.
func (d *driver) zonesOf(s builder.Site, tags []types.Tag) ([]string, error) {
	zones := slices.Clone(s.Wanted.Network.Zones)
	if len(zones) == 0 {
		zones = strings.Fields(tagMap(tags)[tagZones])
	}
	if len(zones) == 0 {
		out, err := ask(s.Call, d, d.ec2().DescribeAvailabilityZones, &ec2.DescribeAvailabilityZonesInput{Filters: filter("zone-type", "availability-zone")},
			func(out *ec2.DescribeAvailabilityZonesOutput) bool { return len(out.AvailabilityZones) > 0 })
		if err != nil {
			return nil, err
		}
		zones = lists.Map(out.AvailabilityZones, zoneName)
	}
	zones = slices.Compact(slices.Sorted(slices.Values(zones)))
	return zones[:min(len(zones), maxZones)], nil
}

// share returns the ith of some equal parts of a range.
func share(whole netip.Prefix, i, parts int) netip.Prefix {
	length, start := whole.Bits()+bits.Len(uint(parts-1)), whole.Addr().As4()
	binary.BigEndian.PutUint32(start[:], binary.BigEndian.Uint32(start[:])+uint32(i)<<(32-length)) //nolint:gosec // There are at most 8 parts.
	return netip.PrefixFrom(netip.AddrFrom4(start), length)
}

// ensureSubnets returns those that exist. They give public addresses, as the VPC has no NAT gateway.
func (d *driver) ensureSubnets(s builder.Site, vpc types.Vpc) v1.ByZone {
	zones, err := d.zonesOf(s, vpc.Tags)
	if s.Failed(builder.FieldZones, err) {
		return nil
	}
	all, err := d.subnets().List(s.Call)
	if s.Failed("listing subnets", err) {
		return nil
	}
	subnets := v1.ByZone{}
	for i, zone := range zones {
		role := "subnet-" + zone
		subnet, found := builder.Among(s, d.subnets(), all, role, builder.FieldZones, func() error {
			return tell(s.Call, d, d.ec2().CreateSubnet, &ec2.CreateSubnetInput{
				VpcId: vpc.VpcId, AvailabilityZone: &zone, CidrBlock: new(share(s.Range(), i, len(zones)).String()), TagSpecifications: marking(s, types.ResourceTypeSubnet, role),
			})
		})
		if !found {
			continue
		}
		if subnets[zone] = sdk.ToString(subnet.SubnetId); !sdk.ToBool(subnet.MapPublicIpOnLaunch) {
			s.Failed(builder.FieldNetwork, tell(s.Call, d, d.ec2().ModifySubnetAttribute, &ec2.ModifySubnetAttributeInput{
				SubnetId: subnet.SubnetId, MapPublicIpOnLaunch: &types.AttributeBooleanValue{Value: new(true)},
			}))
		}
	}
	return subnets
}
