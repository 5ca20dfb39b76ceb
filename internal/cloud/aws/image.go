package aws

import (
	"cmp"
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// image describes an AMI. Only a launch takes "resolve:ssm:", so that parameter is read first.
func (d *driver) image(ctx context.Context, name v1.Image) (image types.Image, err error) {
	id := string(name)
	if parameter, indirect := strings.CutPrefix(id, "resolve:ssm:"); indirect {
		if id, err = d.parameter(ctx, parameter); err != nil {
			return image, err
		}
	}
	err = d.call(ctx, func(ctx context.Context) error {
		out, err := d.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
		if err != nil || out.Images == nil {
			return cmp.Or(err, cloud.ErrUnreadable)
		}
		if len(out.Images) > 0 {
			image = out.Images[0]
		}
		return nil
	})
	if err == nil && image.RootDeviceName == nil {
		return image, cloud.Refusal(cloud.Invalid, "instance.image: the region has no image "+id)
	}
	return image, err
}

// parameter uses the call that a launch makes on our behalf, so it needs no further permission.
func (d *driver) parameter(ctx context.Context, name string) (value string, err error) {
	err = d.call(ctx, func(ctx context.Context) error {
		out, err := d.getParameters(ctx, &ssm.GetParametersInput{Names: []string{name}})
		if err != nil || len(out.Parameters)+len(out.InvalidParameters) == 0 {
			return cmp.Or(err, cloud.ErrUnreadable)
		}
		if len(out.Parameters) > 0 {
			value = sdk.ToString(out.Parameters[0].Value)
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case value == "":
		return "", cloud.Refusal(cloud.Invalid, "instance.image: Systems Manager has no parameter "+name+" in the region; correct its name, or give an AMI's id")
	case !strings.HasPrefix(value, "ami-"):
		// The value may be a secret, and EC2's error would quote it.
		return "", cloud.Refusal(cloud.Invalid, "instance.image: the parameter "+name+" holds no AMI id; name one that does")
	default:
		return value, nil
	}
}
