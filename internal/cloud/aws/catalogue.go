package aws

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

func (d *driver) Zones(ctx context.Context) ([]string, error) {
	out, err := fetch(ctx, d, d.ec2().DescribeAvailabilityZones, &ec2.DescribeAvailabilityZonesInput{},
		func(out *ec2.DescribeAvailabilityZonesOutput) bool { return out.AvailabilityZones != nil })
	if err != nil {
		return nil, err
	}
	return lists.Map(out.AvailabilityZones, zoneName), nil
}

func zoneName(zone types.AvailabilityZone) string { return sdk.ToString(zone.ZoneName) }

func (d *driver) LookUp(ctx context.Context, instance v1.Instance) error {
	if _, err := d.image(ctx, instance.Image); err != nil {
		return err
	}
	round := cloud.Within(ctx)
	if image := instance.ImageFor("arm64"); image != instance.Image {
		_, err := d.image(ctx, image)
		round.Failed("instance.aws.arm64Image", err)
	}
	for _, address := range instance.Addresses {
		if elastic(address) && round.Failure == nil {
			_, err := d.elasticIP(ctx, address)
			round.Failed(cloud.AddressesField, err)
		}
	}
	return round.Failure.OrNil()
}

// Offers reads one page, which holds the most types that a template may list in all zones of a region.
func (d *driver) Offers(ctx context.Context, instance v1.Instance) (map[string][]string, error) {
	out, err := fetch(ctx, d, d.ec2().DescribeInstanceTypeOfferings, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone, Filters: filter("instance-type", instance.Types...), MaxResults: new(pageSize),
	}, func(out *ec2.DescribeInstanceTypeOfferingsOutput) bool { return out.InstanceTypeOfferings != nil })
	if err != nil {
		return nil, err
	}
	offers := map[string][]string{}
	for _, offer := range out.InstanceTypeOfferings {
		offers[string(offer.InstanceType)] = append(offers[string(offer.InstanceType)], sdk.ToString(offer.Location))
	}
	return offers, nil
}

func (d *driver) Architectures(ctx context.Context, name v1.Image) ([]string, error) {
	image, err := d.image(ctx, name)
	if image.Architecture == types.ArchitectureValuesX8664 {
		return []string{"amd64"}, err
	}
	return []string{string(image.Architecture)}, err
}

func (d *driver) LookUpSSHKeys(ctx context.Context, instance v1.Instance) error {
	name := settingsOf(instance).KeyPair
	if name == "" {
		return nil
	}
	out, err := fetch(ctx, d, d.ec2().DescribeKeyPairs, &ec2.DescribeKeyPairsInput{Filters: filter("key-name", name)},
		func(out *ec2.DescribeKeyPairsOutput) bool { return out.KeyPairs != nil })
	if err == nil && len(out.KeyPairs) == 0 {
		return cloud.NoSSHKey("instance.aws.keyPair", name, "aws ec2 describe-key-pairs shows the region's")
	}
	return err
}
