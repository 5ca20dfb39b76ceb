package aws

import (
	"cmp"
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func settingsOf(instance v1.Instance) v1.AWSInstance {
	return ptr.Deref(instance.AWS, v1.AWSInstance{})
}

// launchInput is runInput with the image for the type, the volumes and the addresses. What it asks EC2 for never changes,
// so a replay stays identical.
func (d *driver) launchInput(ctx context.Context, spec cloud.InstanceSpec) (*ec2.RunInstancesInput, error) {
	settings := settingsOf(spec.Instance)
	if settings.ARM64Image != "" {
		capacity, err := d.Capacity(ctx, spec.Placement.Type, spec.Instance)
		if err != nil {
			return nil, err
		}
		spec.Instance.Image = spec.Instance.ImageFor(capacity.Arch)
	}
	input := runInput(spec)
	if root := settings.RootVolume; root != nil && *root != (v1.AWSRootVolume{}) {
		// The root device differs between images, and a mapping for any other would add a second volume.
		image, err := d.image(ctx, spec.Instance.Image)
		if err != nil {
			return nil, err
		}
		input.BlockDeviceMappings = append(input.BlockDeviceMappings, mapping(sdk.ToString(image.RootDeviceName), v1.AWSVolume(*root)))
	}
	for i, volume := range settings.Volumes {
		volume.Type = cmp.Or(volume.Type, v1.AWSDefaultVolumeType)
		input.BlockDeviceMappings = append(input.BlockDeviceMappings, mapping(fmt.Sprintf("/dev/sd%c", 'f'+i), volume))
	}
	addAddresses(input, spec)
	return input, nil
}

// mapping makes a volume part of the launch, so that it is made once and goes with the instance.
func mapping(device string, volume v1.AWSVolume) types.BlockDeviceMapping {
	return types.BlockDeviceMapping{DeviceName: &device, Ebs: &types.EbsBlockDevice{
		VolumeSize: cloud.Optional(volume.SizeGiB), VolumeType: types.VolumeType(volume.Type), Iops: cloud.Optional(volume.IOPS), Throughput: cloud.Optional(volume.Throughput),
		Encrypted: cloud.Optional(volume.Encrypted || volume.KMSKey != ""), KmsKeyId: cloud.Optional(volume.KMSKey), DeleteOnTermination: new(true),
	}}
}

func addAddresses(input *ec2.RunInstancesInput, spec cloud.InstanceSpec) {
	settings := settingsOf(spec.Instance)
	if !elastic(spec.Address) {
		input.PrivateIpAddress = cloud.Optional(spec.Address)
	}
	if settings.EnableIPv6 {
		input.Ipv6AddressCount = new(int32(1))
	}
	if settings.PublicIPv4 == nil {
		return
	}
	// Only an interface that is spelled out can ask for a public address, and EC2 then refuses its other settings outside it.
	input.NetworkInterfaces = []types.InstanceNetworkInterfaceSpecification{{
		DeviceIndex: new(int32(0)), DeleteOnTermination: new(true), AssociatePublicIpAddress: settings.PublicIPv4,
		SubnetId: input.SubnetId, Groups: input.SecurityGroupIds, PrivateIpAddress: input.PrivateIpAddress, Ipv6AddressCount: input.Ipv6AddressCount,
	}}
	input.SubnetId, input.SecurityGroupIds, input.PrivateIpAddress, input.Ipv6AddressCount = nil, nil, nil, nil
}

// NeedsConfiguring is true for the source check and an Elastic IP, which a launch cannot carry.
func (*driver) NeedsConfiguring(spec cloud.InstanceSpec) bool {
	return settingsOf(spec.Instance).DisableSourceDestCheck || elastic(spec.Address)
}

func (d *driver) Configure(ctx context.Context, id string, spec cloud.InstanceSpec) error {
	found, err := d.describe(ctx, id)
	if err != nil {
		return err
	}
	nic := primary(found)
	if nic.NetworkInterfaceId == nil {
		return errNoInterface()
	}
	if settingsOf(spec.Instance).DisableSourceDestCheck {
		err = act(ctx, d, d.ec2().ModifyNetworkInterfaceAttribute, &ec2.ModifyNetworkInterfaceAttributeInput{
			NetworkInterfaceId: nic.NetworkInterfaceId, SourceDestCheck: &types.AttributeBooleanValue{Value: new(false)},
		})
	}
	if err != nil || !elastic(spec.Address) {
		return err
	}
	return d.associate(ctx, spec.Address, nic.NetworkInterfaceId)
}

func errNoInterface() error {
	return &cloud.Error{Class: cloud.Unavailable, Message: "EC2 does not show the instance's first network interface"}
}
