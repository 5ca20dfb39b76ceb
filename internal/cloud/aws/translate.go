package aws

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

func (d *driver) Validate(spec cloud.InstanceSpec) error {
	subnets, zone := settingsOf(spec.Instance).Subnets, spec.Placement.Zone
	switch {
	case zone == d.region || !strings.HasPrefix(zone, d.region):
		return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.zones: list availability zones of the account's region, such as %sa", cmp.Or(d.region, "eu-west-1")))
	case len(subnets) > 0 && subnets[zone] == "":
		return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.aws.subnets: no subnet is given for zone %s; give one for every zone", zone))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Instance.Tags)) {
		if reserved(key) {
			return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.tags: rename %q; a key has 1 to 127 characters, and Name and the prefix aws: are reserved", key))
		}
	}
	return validateAddresses(spec)
}

// reserved reports whether a user's tag cannot have that key.
func reserved(key string) bool {
	return key == "" || key == "Name" || strings.HasPrefix(strings.ToLower(key), "aws:") || utf8.RuneCountInString(key) > 127
}

func tagList(labels map[string]string) []types.Tag {
	return lists.Map(slices.Sorted(maps.Keys(labels)), func(key string) types.Tag { return types.Tag{Key: &key, Value: new(labels[key])} })
}

// runInput is a function of the spec alone, in a fixed order, as a replay must be identical.
func runInput(spec cloud.InstanceSpec) *ec2.RunInstancesInput {
	settings := settingsOf(spec.Instance)
	input := &ec2.RunInstancesInput{
		ClientToken: &spec.Owner.Attempt, MinCount: new(int32(1)), MaxCount: new(int32(1)),
		ImageId: new(string(spec.Instance.Image)), InstanceType: types.InstanceType(spec.Placement.Type),
		Placement: &types.Placement{AvailabilityZone: &spec.Placement.Zone},
		SubnetId:  cloud.Optional(settings.Subnets[spec.Placement.Zone]), SecurityGroupIds: settings.SecurityGroupIDs,
		KeyName:         cloud.Optional(settings.KeyPair),
		UserData:        cloud.Optional(base64.StdEncoding.EncodeToString(spec.UserData)),
		MetadataOptions: &types.InstanceMetadataOptionsRequest{HttpTokens: types.HttpTokensStateRequired, HttpPutResponseHopLimit: cloud.Optional(settings.MetadataHopLimit)},
	}
	if profile := settings.InstanceProfile; strings.HasPrefix(profile, "arn:") {
		input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Arn: &profile}
	} else if profile != "" {
		input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &profile}
	}
	if spec.Placement.CapacityType == v1.Spot {
		// A persistent request would launch a second instance when this one ends.
		input.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: &types.SpotMarketOptions{
			SpotInstanceType: types.SpotInstanceTypeOneTime, InstanceInterruptionBehavior: types.InstanceInterruptionBehaviorTerminate,
			MaxPrice: cloud.Optional(settings.SpotMaxPrice),
		}}
	}
	labels := spec.Owner.Tags(spec.Instance.Tags)
	labels["Name"] = spec.Name
	tags := tagList(labels)
	input.TagSpecifications = []types.TagSpecification{{ResourceType: types.ResourceTypeInstance, Tags: tags}, {ResourceType: types.ResourceTypeVolume, Tags: tags}}
	return input
}

var states = map[types.InstanceStateName]cloud.State{
	types.InstanceStateNamePending:      cloud.Starting,
	types.InstanceStateNameRunning:      cloud.Running,
	types.InstanceStateNameStopping:     cloud.Stopping,
	types.InstanceStateNameStopped:      cloud.Stopped,
	types.InstanceStateNameShuttingDown: cloud.Deleting,
}

func tagMap(list []types.Tag) map[string]string {
	tags := map[string]string{}
	for _, tag := range list {
		tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return tags
}

func fromInstance(server *types.Instance) cloud.Instance {
	tags := tagMap(server.Tags)
	state := ptr.Deref(server.State, types.InstanceState{}).Name
	instance := cloud.Instance{
		ID: sdk.ToString(server.InstanceId), Name: tags["Name"], Owner: cloud.OwnerOf(tags), Named: cloud.Named(tags), Type: string(server.InstanceType),
		Zone:  sdk.ToString(ptr.Deref(server.Placement, types.Placement{}).AvailabilityZone),
		State: cmp.Or(states[state], cloud.Indeterminate), Detail: sanitize.Message(string(state)), Created: sdk.ToTime(server.LaunchTime),
	}
	instance.Image, instance.Spot = sdk.ToString(server.ImageId), server.InstanceLifecycle == types.InstanceLifecycleTypeSpot
	if group := tags["aws:autoscaling:groupName"]; group != "" {
		instance.Keeper = "its server is in the Auto Scaling group " + group + ", which would replace it; detach it with aws autoscaling detach-instances --should-decrement-desired-capacity"
	}
	instance.Groups = lists.Map(primary(server).Groups, func(group types.GroupIdentifier) string { return sdk.ToString(group.GroupId) })
	if server.StateReason != nil && sdk.ToString(server.StateReason.Code) == reclaimed {
		instance.Notice = "EC2 has reclaimed the Spot instance"
	}
	instance.AddAddress(corev1.NodeInternalIP, sdk.ToString(server.PrivateIpAddress))
	instance.AddAddress(corev1.NodeExternalIP, sdk.ToString(server.PublicIpAddress))
	instance.AddAddress(corev1.NodeInternalIP, sdk.ToString(server.Ipv6Address))
	// AWS's controller manager puts these on the Node, and the kubelet then asks for them in its certificate.
	for _, nic := range server.NetworkInterfaces {
		for _, address := range nic.PrivateIpAddresses {
			instance.AddAddress(corev1.NodeInternalIP, sdk.ToString(address.PrivateIpAddress))
		}
		if len(nic.Ipv6Addresses) > 0 {
			instance.AddAddress(corev1.NodeInternalIP, sdk.ToString(nic.Ipv6Addresses[0].Ipv6Address))
		}
	}
	instance.AddName(corev1.NodeInternalDNS, sdk.ToString(server.PrivateDnsName))
	instance.AddName(corev1.NodeHostName, sdk.ToString(server.PrivateDnsName))
	instance.AddName(corev1.NodeExternalDNS, sdk.ToString(server.PublicDnsName))
	return instance
}

func capacityOf(info *types.InstanceTypeInfo, instance v1.Instance) cloud.Capacity {
	capacity := cloud.Capacity{
		CPUs:      int64(sdk.ToInt32(ptr.Deref(info.VCpuInfo, types.VCpuInfo{}).DefaultVCpus)),
		MemoryMiB: sdk.ToInt64(ptr.Deref(info.MemoryInfo, types.MemoryInfo{}).SizeInMiB),
		DiskGiB:   int64(ptr.Deref(settingsOf(instance).RootVolume, v1.AWSRootVolume{}).SizeGiB),
	}
	if slices.Contains(ptr.Deref(info.ProcessorInfo, types.ProcessorInfo{}).SupportedArchitectures, types.ArchitectureTypeArm64) {
		capacity.Arch = "arm64"
	}
	for _, gpu := range ptr.Deref(info.GpuInfo, types.GpuInfo{}).Gpus {
		capacity.GPUs += int64(sdk.ToInt32(gpu.Count))
		capacity.GPUResource = strings.ToLower(sdk.ToString(gpu.Manufacturer)) + ".com/gpu"
	}
	return capacity
}
