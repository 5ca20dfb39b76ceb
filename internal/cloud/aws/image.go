package aws

import (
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
func (d *driver) image(ctx context.Context, name v1.Image) (_ types.Image, err error) {
	id := string(name)
	if parameter, indirect := strings.CutPrefix(id, "resolve:ssm:"); indirect {
		if id, err = d.parameter(ctx, parameter); err != nil {
			return types.Image{}, err
		}
	}
	out, err := fetch(ctx, d, d.ec2().DescribeImages, &ec2.DescribeImagesInput{ImageIds: []string{id}},
		func(out *ec2.DescribeImagesOutput) bool { return out.Images != nil })
	if err != nil {
		return types.Image{}, err
	}
	if len(out.Images) == 0 || out.Images[0].RootDeviceName == nil {
		return types.Image{}, cloud.Refusal(cloud.Invalid, "instance.image: the region has no image "+id)
	}
	return out.Images[0], nil
}

// parameter uses the call that a launch makes on our behalf, so it needs no further permission.
func (d *driver) parameter(ctx context.Context, name string) (string, error) {
	out, err := fetch(ctx, d, d.ssm().GetParameters, &ssm.GetParametersInput{Names: []string{name}},
		func(out *ssm.GetParametersOutput) bool { return len(out.Parameters)+len(out.InvalidParameters) > 0 })
	switch {
	case err != nil:
		return "", err
	case len(out.Parameters) == 0 || sdk.ToString(out.Parameters[0].Value) == "":
		return "", cloud.Refusal(cloud.Invalid, "instance.image: Systems Manager has no parameter "+name+" in the region; correct its name, or give an AMI's id")
	case !strings.HasPrefix(*out.Parameters[0].Value, "ami-"):
		// The value may be a secret, and EC2's error would quote it.
		return "", cloud.Refusal(cloud.Invalid, "instance.image: the parameter "+name+" holds no AMI id; name one that does")
	default:
		return *out.Parameters[0].Value, nil
	}
}
