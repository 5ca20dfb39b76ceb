package vultr

import (
	"context"
	"slices"

	"github.com/vultr/govultr/v3"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func settingsOf(instance v1.Instance) v1.VultrInstance {
	return ptr.Deref(instance.Vultr, v1.VultrInstance{})
}

func validatePrepared(spec cloud.InstanceSpec) error {
	switch settings, boot := settingsOf(spec.Instance), parseImage(spec.Instance.Image); {
	case settings.VPCOnly && len(spec.Instance.Addresses) > 0:
		return cloud.Invalidf("%s: are public on Vultr, which vpcOnly rules out; remove one", cloud.AddressesField)
	case settings.VPCOnly && len(vpcs(inNetwork(spec))) == 0:
		return cloud.Invalidf("instance.vultr.vpcOnly: needs a VPC with a NAT gateway; name one in instance.vultr.vpcs")
	case settings.RootVolume != nil && boot.os == 0:
		return cloud.Invalidf("instance.vultr.rootVolume: Drover makes one only from an operating system; give its number as instance.image")
	default:
		return cloud.OneZone(spec, "region")
	}
}

func (*driver) Prepares(instance v1.Instance) bool {
	return len(volumesOf(instance))+len(instance.Addresses) > 0
}

func (d *driver) Prepare(round *cloud.Round, spec cloud.InstanceSpec) {
	if spec.Address != "" {
		round.Prepared.Address = round.Resolve(cloud.AddressesField, cloud.Name{Kind: "reserved IP", Name: spec.Address}, func(ctx context.Context) (string, error) {
			reserved, err := pages(d.api.ReservedIP.List)(cloud.Within(ctx).Call)
			if err != nil {
				return "", err
			}
			ip, err := reservedIP(reserved, spec.Address, spec.Placement.Zone)
			if err == nil && ip.InstanceID != "" {
				err = cloud.AddressTaken(spec.Address, "server "+ip.InstanceID)
			}
			return ip.ID, err
		})
	}
	cloud.Volumes{Round: round, Service: d}.Ensure(spec, volumesOf(spec.Instance))
}

func (d *driver) CleanUp(round *cloud.Round, spec cloud.InstanceSpec) {
	cloud.Volumes{Round: round, Service: d}.Remove(spec, volumesOf(spec.Instance))
}

func (d *driver) Survey(round *cloud.Round) []cloud.Resource {
	return cloud.Volumes{Round: round, Service: d}.Survey()
}

// reservedIP picks an address that a server of that region can have. An empty region is any.
func reservedIP(reserved []govultr.ReservedIP, address, region string) (govultr.ReservedIP, error) {
	switch i := slices.IndexFunc(reserved, func(ip govultr.ReservedIP) bool { return ip.Subnet == address }); {
	case i < 0:
		return govultr.ReservedIP{}, cloud.Invalidf("the account has no reserved IP %s; vultr-cli reserved-ip list shows those that it has", address)
	case region != "" && reserved[i].Region != region:
		return reserved[i], cloud.Invalidf("%s is in region %s, and the server would be in %s; list an address of that one", address, reserved[i].Region, region)
	default:
		return reserved[i], nil
	}
}

func (d *driver) lookUpAddresses(ctx context.Context, instance v1.Instance) error {
	if len(instance.Addresses) == 0 {
		return nil
	}
	round := cloud.Within(ctx)
	reserved, err := pages(d.api.ReservedIP.List)(round.Call)
	round.Failed(cloud.AddressesField, err)
	for _, address := range instance.Addresses {
		_, err := reservedIP(reserved, address, cloud.OnlyZone(instance))
		round.Failed(cloud.AddressesField, err)
	}
	return round.Failure.OrNil()
}
