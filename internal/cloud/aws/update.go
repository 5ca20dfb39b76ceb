package aws

import (
	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// withVolumes returns the ids of an instance and of the volumes that go with it. Those of pods are not among them.
func withVolumes(found *types.Instance) []string {
	resources := []string{sdk.ToString(found.InstanceId)}
	for _, mapping := range found.BlockDeviceMappings {
		if volume := mapping.Ebs; volume != nil && sdk.ToBool(volume.DeleteOnTermination) {
			resources = append(resources, sdk.ToString(volume.VolumeId))
		}
	}
	return resources
}

// changeTags also tags the volumes, as a launch does.
func (d *driver) changeTags(call cloud.Caller, id string, update cloud.TagChange) error {
	found, err := cloud.Fetch(call, id, d.describe)
	if err != nil {
		return err
	}
	resources := withVolumes(found)
	// EC2 deletes a tag only if it has the value that is given, and all tags if none is given.
	var former []types.Tag
	for _, tag := range update.Former {
		if _, stays := update.Wanted[tag.Key]; !stays && !cloud.IsOurs(tag.Key) && !reserved(tag.Key) {
			former = append(former, types.Tag{Key: &tag.Key, Value: &tag.Value})
		}
	}
	if len(former) > 0 {
		err = tell(call, d, d.ec2().DeleteTags, &ec2.DeleteTagsInput{Resources: resources, Tags: former})
	}
	if wanted := tagList(update.Owner.Tags(update.Wanted)); err == nil && len(wanted) > 0 {
		err = tell(call, d, d.ec2().CreateTags, &ec2.CreateTagsInput{Resources: resources, Tags: wanted})
	}
	return err
}

// Regroup changes the first interface, as EC2 refuses to change an instance that has several.
func (d *driver) Regroup(call cloud.Caller, id string, spec cloud.InstanceSpec, update v1.GroupUpdate) error {
	found, err := cloud.Fetch(call, id, d.describe)
	if err != nil {
		return err
	}
	nic, groups := primary(found), withClusters(spec, update.Wanted)
	if nic.NetworkInterfaceId == nil {
		return errNoInterface()
	}
	if len(groups) == 0 {
		out, err := ask(call, d, d.ec2().DescribeSecurityGroups, &ec2.DescribeSecurityGroupsInput{
			Filters: append(filter("vpc-id", sdk.ToString(nic.VpcId)), filter("group-name", "default")...),
		}, func(out *ec2.DescribeSecurityGroupsOutput) bool { return len(out.SecurityGroups) == 1 })
		if err != nil {
			return err
		}
		groups = []string{sdk.ToString(out.SecurityGroups[0].GroupId)}
	}
	return tell(call, d, d.ec2().ModifyNetworkInterfaceAttribute, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: nic.NetworkInterfaceId, Groups: groups})
}

// HasGroups takes none for unknown, as every interface has a group.
func (*driver) HasGroups(spec cloud.InstanceSpec, wanted []string, instance cloud.Instance) bool {
	return len(instance.Groups) == 0 || cloud.SameGroups(withClusters(spec, wanted), withClusters(spec, instance.Groups))
}

// primary returns the interface that an instance was launched with, or the zero value.
func primary(server *types.Instance) types.InstanceNetworkInterface {
	return lists.First(server.NetworkInterfaces, func(nic types.InstanceNetworkInterface) bool {
		return nic.Attachment != nil && sdk.ToInt32(nic.Attachment.DeviceIndex) == 0 && sdk.ToInt32(nic.Attachment.NetworkCardIndex) == 0
	})
}
