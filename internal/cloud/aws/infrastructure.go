package aws

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

func (d *driver) ValidateInfrastructure(wanted v1.Infrastructure) error {
	for i, zone := range wanted.Network.Zones {
		if zone == d.region || !strings.HasPrefix(zone, d.region) {
			return cloud.Invalidf("%s[%d]: list availability zones of the account's region, such as %sa", builder.FieldZones, i, cmp.Or(d.region, "eu-west-1"))
		}
	}
	return builder.Limits{Cloud: "AWS", Widest: 16, Narrowest: 24, Zones: maxZones, Groups: 5, Subnets: true}.Validate(wanted)
}

func (d *driver) Layout() builder.Layout {
	return builder.Layout{
		Balancer: []builder.Collection{d.balancers(), d.targetGroups()}, Firewalls: []builder.Collection{d.securityGroups()},
		Network: []builder.Collection{d.subnets(), d.gateways(), d.vpcs()},
	}
}

// inNetwork gives an instance the cluster's groups besides its own, and the cluster's subnet unless it names one.
func inNetwork(spec cloud.InstanceSpec) cloud.InstanceSpec {
	if spec.Network.ID == "" {
		return spec
	}
	settings := *cmp.Or(spec.Instance.AWS, &v1.AWSInstance{})
	if settings.SecurityGroupIDs = withClusters(spec, settings.SecurityGroupIDs); len(settings.Subnets) == 0 {
		settings.Subnets = spec.Network.Subnets
	}
	spec.Instance.AWS = &settings
	return spec
}

// withClusters returns some groups, and the cluster's.
func withClusters(spec cloud.InstanceSpec, groups []string) []string {
	return lists.Unique(slices.Concat(spec.Network.SecurityGroupIDs, groups))
}

// marking returns the tags that a resource is made with.
func marking(s builder.Site, kind types.ResourceType, role string) []types.TagSpecification {
	tags := s.Mark(role).Tags()
	if tags["Name"] = s.Name + "-" + role; kind == types.ResourceTypeSubnet {
		// The cloud controller manager puts a Service's load balancer in such subnets.
		tags["kubernetes.io/role/elb"] = "1"
	}
	return []types.TagSpecification{{ResourceType: kind, Tags: tagList(tags)}}
}

func itemOf(id *string, list []types.Tag) builder.Item {
	tags := tagMap(list)
	return builder.Item{ID: sdk.ToString(id), Name: tags["Name"], Mark: builder.MarkOfTags(tags)}
}
