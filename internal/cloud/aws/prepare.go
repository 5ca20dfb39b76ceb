package aws

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// shared is not private, and is a common second range of a VPC.
var shared = netip.MustParsePrefix("100.64.0.0/10")

// elastic reports whether a fixed address is an Elastic IP. Any other is the instance's own in its subnet.
func elastic(address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && !parsed.IsPrivate() && !shared.Contains(parsed)
}

func validateAddresses(spec cloud.InstanceSpec) error {
	if slices.ContainsFunc(spec.Instance.Addresses, func(address string) bool { return !elastic(address) }) {
		return cloud.OneZone(spec, "zone's subnet")
	}
	return nil
}

// Prepares is also true with data volumes, so that the account is surveyed for them.
func (*driver) Prepares(instance v1.Instance) bool {
	return len(settingsOf(instance).Volumes) > 0 || slices.ContainsFunc(instance.Addresses, elastic)
}

// Prepare launches nothing for an Elastic IP that is missing or in use. EC2 itself refuses a launch on a private address that is.
func (d *driver) Prepare(round *cloud.Round, spec cloud.InstanceSpec) {
	if elastic(spec.Address) {
		round.Failed(cloud.AddressesField, round.Call(func(ctx context.Context) error {
			ip, err := d.elasticIP(ctx, spec.Address)
			return cmp.Or(err, taken(ip))
		}))
	}
}

// CleanUp has nothing to remove: the end of an instance frees its Elastic IP and deletes its volumes.
func (*driver) CleanUp(*cloud.Round, cloud.InstanceSpec) {}

// Survey finds the volumes that someone has detached or told to outlive their instance. The right to list them is optional.
func (d *driver) Survey(round *cloud.Round) (found []cloud.Resource) {
	filters := append(filter("tag-key", cloud.TagPrefix+"machine"), filter("status", "available")...)
	volumes, err := pages(d, d.ec2().DescribeVolumes, func(token *string) *ec2.DescribeVolumesInput {
		return &ec2.DescribeVolumesInput{NextToken: token, MaxResults: new(instancesPerPage), Filters: filters}
	}, func(out *ec2.DescribeVolumesOutput) ([]types.Volume, *string) { return out.Volumes, out.NextToken })(round.Call)
	if !cloud.Is(err, cloud.Unauthorized) {
		round.Failed("listing volumes", err)
	}
	for _, volume := range volumes {
		if tags := tagMap(volume.Tags); cloud.OwnerOf(tags).Machine != "" {
			found = append(found, cloud.Resource{Kind: "volume", ID: sdk.ToString(volume.VolumeId), Name: tags["Name"], Owner: cloud.OwnerOf(tags)})
		}
	}
	return found
}

func (d *driver) elasticIP(ctx context.Context, address string) (types.Address, error) {
	out, err := fetch(ctx, d, d.ec2().DescribeAddresses, &ec2.DescribeAddressesInput{Filters: filter("public-ip", address)},
		func(out *ec2.DescribeAddressesOutput) bool { return out.Addresses != nil })
	switch {
	case err != nil:
		return types.Address{}, err
	case len(out.Addresses) == 0:
		return types.Address{}, cloud.Invalidf("the region has no Elastic IP %s; aws ec2 describe-addresses shows those that it has", address)
	default:
		return out.Addresses[0], nil
	}
}

func taken(ip types.Address) error {
	if holder := cmp.Or(sdk.ToString(ip.InstanceId), sdk.ToString(ip.NetworkInterfaceId)); holder != "" {
		return cloud.AddressTaken(sdk.ToString(ip.PublicIp), holder)
	}
	return nil
}

func (d *driver) associate(ctx context.Context, address string, nic *string) error {
	ip, err := d.elasticIP(ctx, address)
	if err != nil || sdk.ToString(ip.NetworkInterfaceId) == *nic {
		return err
	}
	if err := taken(ip); err != nil {
		return err
	}
	// By default EC2 would take it from whoever has got it meanwhile.
	return act(ctx, d, d.ec2().AssociateAddress, &ec2.AssociateAddressInput{AllocationId: ip.AllocationId, NetworkInterfaceId: nic, AllowReassociation: new(false)})
}
