package aws_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/aws"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/simcore"
)

func subject(edits ...func(*cloud.Config)) conformance.Subject {
	return conformance.Subject{
		New: aws.New, API: awssim.New, ProviderID: `aws:///eu-west-1a/i-[0-9a-f]{17}`, MaxUserData: 16 << 10, NoRetryAfter: true,
		Group: func(instance *v1.Instance, id string) { instance.AWS = &v1.AWSInstance{SecurityGroupIDs: []string{id}} },
		Config: func(endpoint, token string) cloud.Config {
			config := cloud.Config{
				Account: v1.CloudAccountSpec{Endpoint: endpoint, Region: "eu-west-1"},
				Secret:  map[string][]byte{"AWS_ACCESS_KEY_ID": []byte(token + "\n"), "AWS_SECRET_ACCESS_KEY": []byte("secret")},
			}
			for _, edit := range edits {
				edit(&config)
			}
			return config
		},
		Instance:     v1.Instance{Types: []string{"m7g.large"}, Zones: []string{"eu-west-1a"}, Image: "ami-12345678"},
		Capacity:     cloud.Capacity{CPUs: 2, MemoryMiB: 8192, Arch: "arm64"},
		BadAccounts:  map[string]v1.CloudAccountSpec{"^spec.region": {}, "^spec.endpoint": {Region: "eu-west-1", Endpoint: "https://aws.invalid"}},
		OptionalKeys: []string{"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_SESSION_TOKEN", "AWS_ROLE_ARN", "AWS_EXTERNAL_ID"},
		Refusals: []conformance.Refusal{
			{Reply: awssim.NoSpotRole, Class: cloud.Invalid, Pattern: `create-service-linked-role.*AuthFailure.ServiceLinkedRole`},
			{Reply: awssim.VCPULimit, Class: cloud.OverQuota, Pattern: `vCPU limit`},
			{Reply: awssim.UnknownWords, Class: cloud.Invalid, Pattern: simcore.UnknownWords},
		},
		BadTags: []v1.Tags{{"aws:team": "web"}, {"Name": "other"}, {strings.Repeat("k", 128): ""}},
	}
}

func TestConformance(t *testing.T) { conformance.Run(t, subject()) }

func TestSettingsReachTheCloud(t *testing.T) {
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Placement.CapacityType = v1.Spot
	spec.Instance.AWS = &v1.AWSInstance{
		Subnets: v1.ByZone{"eu-west-1a": "subnet-a", "eu-west-1b": "subnet-b"}, SecurityGroupIDs: v1.CloudNames{"sg-1"}, InstanceProfile: "nodes",
		RootVolume: &v1.AWSRootVolume{SizeGiB: 50, Type: "gp3", Encrypted: true}, SpotMaxPrice: "0.05", MetadataHopLimit: 2,
	}
	_, server := b.Create(spec)
	for key, want := range map[string]string{
		"ClientToken": spec.Owner.Attempt, "SubnetId": "subnet-a", "SecurityGroupId.1": "sg-1", "IamInstanceProfile.Name": "nodes",
		"MetadataOptions.HttpTokens": "required", "BlockDeviceMapping.1.DeviceName": "/dev/xvda", "BlockDeviceMapping.1.Ebs.VolumeSize": "50",
		"BlockDeviceMapping.1.Ebs.VolumeType": "gp3", "BlockDeviceMapping.1.Ebs.Encrypted": "true", "BlockDeviceMapping.1.Ebs.DeleteOnTermination": "true",
		"InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time", "InstanceMarketOptions.SpotOptions.MaxPrice": "0.05",
		"MetadataOptions.HttpPutResponseHopLimit": "2",
	} {
		conformance.Equal(b, key, awssim.FormOf(server).Get(key), want)
	}
	for zone, want := range map[string]string{"eu-west-1c": "instance.aws.subnets", "eu-west-1": "instance.zones", "us-east-1a": "instance.zones"} {
		spec.Placement.Zone = zone
		b.WantRefusal(b.Driver.Validate(spec), cloud.Invalid, want)
	}
}

// An attempt that an older version recorded is replayed, and EC2 takes only the identical request.
func TestUnsetSettingsAddNothingToTheRequest(t *testing.T) {
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Instance.AWS = &v1.AWSInstance{}
	_, server := b.Create(spec)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(awssim.FormOf(server))), func(key string) bool { return strings.HasPrefix(key, "TagSpecification.") })
	conformance.Equal(b, "parameters", strings.Join(keys, " "),
		"Action ClientToken ImageId InstanceType MaxCount MetadataOptions.HttpTokens MinCount Placement.AvailabilityZone UserData Version")
}

func TestDNSNamesAreReportedAsTheControllerManagerAddsThem(t *testing.T) {
	b := conformance.NewBench(t, subject())
	id, _ := b.Create(b.Spec())
	conformance.Equal(b, "with a public address", fmt.Sprint(b.Listed()[id].Addresses), "[{InternalIP 198.18.0.1} {ExternalIP 100.64.0.1} "+
		"{InternalDNS ip-198-18-0-1.eu-west-1.compute.internal} {Hostname ip-198-18-0-1.eu-west-1.compute.internal} "+
		"{ExternalDNS ec2-100-64-0-1.eu-west-1.compute.amazonaws.com}]")
	spec := b.Spec()
	spec.Instance.AWS = &v1.AWSInstance{Subnets: v1.ByZone{"eu-west-1a": "subnet-a"}}
	id, _ = b.Create(spec)
	b.Cloud.Meddle(id, func(s *simcore.Server) { s.Networks = []string{"198.18.7.7"} })
	conformance.Equal(b, "with a secondary one", fmt.Sprint(b.Get(id).Addresses), "[{InternalIP 198.18.0.2} {InternalIP 198.18.7.7} "+
		"{InternalDNS ip-198-18-0-2.eu-west-1.compute.internal} {Hostname ip-198-18-0-2.eu-west-1.compute.internal}]")
}

func TestImageFromAParameterTakesARootVolume(t *testing.T) {
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Instance.Image, spec.Instance.AWS = "resolve:ssm:"+awssim.Parameter, &v1.AWSInstance{RootVolume: &v1.AWSRootVolume{SizeGiB: 50}}
	_, server := b.Create(spec)
	conformance.Equal(b, "root device", awssim.FormOf(server).Get("BlockDeviceMapping.1.DeviceName"), "/dev/sda1")
	// A new AMI in the parameter would otherwise change a replay.
	conformance.Equal(b, "image", server.Image, string(spec.Instance.Image))

	for parameter, want := range map[v1.Image]string{"/none": "no parameter /none", awssim.SecretParameter: "holds no AMI id; name one that does$"} {
		spec.Instance.Image = "resolve:ssm:" + parameter
		_, err := b.Driver.Create(t.Context(), spec)
		b.WantRefusal(err, cloud.Invalid, "^instance.image: .*"+want)
	}
	conformance.Equal(b, "creates", b.Cloud.Calls(simcore.OpCreate, simcore.OpReplay), 1)
}

func TestReplayLaunchesNothingNew(t *testing.T) {
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Instance.Tags = v1.Tags{"a": "1", "b": "2", "c": "3"}
	first, _ := b.Create(spec)
	again, _ := b.Create(spec)
	conformance.Equal(b, "id", again, first)
	spec.UserData = []byte("changed")
	_, err := b.Driver.Create(t.Context(), spec)
	conformance.Equal(b, "a changed replay is an error, and no refusal", err != nil && !cloud.Classify(err).Refused, true)
	conformance.Equal(b, "servers", len(b.Cloud.Created()), 1)
}

func TestLaunchThatEndsAtOnceGivesItsFault(t *testing.T) {
	b := conformance.NewBench(t, subject())
	for reason, want := range map[string]cloud.Class{
		"Server.InsufficientInstanceCapacity": cloud.NoCapacity, "Client.VolumeLimitExceeded": cloud.OverQuota, "Client.InternalError": cloud.Invalid, "": "",
	} {
		id, _ := b.Create(b.Spec())
		b.Cloud.Meddle(id, func(s *simcore.Server) { s.Gone, s.Ended = s.Created, reason })
		_, err := b.Driver.Get(t.Context(), id)
		b.WantRefusal(err, cloud.NotFound, reason)
		conformance.Equal(b, reason, cloud.Classify(err).Fault, want)
	}
}

func TestAssumedRole(t *testing.T) {
	assuming := func(role string) *conformance.Bench {
		return conformance.NewBench(t, subject(func(c *cloud.Config) { c.Secret["AWS_ROLE_ARN"] = []byte(role) }))
	}
	b := assuming(awssim.Role)
	_, server := b.Create(b.Spec())
	conformance.Equal(b, "account", server.Account, simcore.OtherToken)

	b = assuming("arn:aws:iam::222222222222:role/another")
	_, err := b.Driver.Create(t.Context(), b.Spec())
	b.WantRefusal(err, cloud.Unauthorized, "sts:AssumeRole")
	conformance.Equal(b, "creates", b.Cloud.Calls(simcore.OpCreate), 0)
}

func TestAmbientCredentialsNeedTheFlag(t *testing.T) {
	for key, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "ambient", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "",
	} {
		t.Setenv(key, value)
	}
	b := conformance.NewBench(t, subject())
	config := cloud.Config{Account: v1.CloudAccountSpec{Region: "eu-west-1"}}
	_, err := aws.New(config)
	b.WantRefusal(err, cloud.Invalid, "--ambient-credentials")
	config.Ambient = true
	_, err = aws.New(config)
	b.Must(err)
	config.Account.Endpoint = "https://aws.invalid"
	_, err = aws.New(config)
	b.WantRefusal(err, cloud.Invalid, "^spec.endpoint")
}

func TestSpotInstanceCannotBePoweredOff(t *testing.T) {
	t.Parallel()
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Placement.CapacityType = v1.Spot
	id, _ := b.Create(spec)
	b.WantRefusal(b.Driver.PowerOff(t.Context(), id), cloud.Invalid, "one-time Spot")
}
