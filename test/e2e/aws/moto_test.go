//go:build e2e

// Package aws runs the AWS driver against moto, an EC2 that we did not write.
package aws

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/aws"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/loopback"
)

const region, zone = "us-east-1", "us-east-1a"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func startMoto(t *testing.T) (endpoint string) {
	t.Helper()
	// moto is built on boto3, which must find neither a profile nor a metadata address.
	for key, value := range map[string]string{"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true"} {
		t.Setenv(key, value)
	}
	address := loopback.Address()
	host, port, _ := net.SplitHostPort(address)
	moto, err := lab.StartProcess(filepath.Join(t.TempDir(), "moto.log"), os.Getenv("MOTO_SERVER"), "--host", host, "--port", port)
	if err != nil {
		t.Fatalf("%v; run make e2e-aws", err)
	}
	t.Cleanup(moto.Kill)
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if connection, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", address); err == nil {
			must(t, connection.Close())
			return "http://" + address
		}
	}
	t.Fatalf("moto did not start:\n%s", moto.Tail())
	return ""
}

func listed(t *testing.T, driver cloud.Driver) map[string]cloud.Instance {
	t.Helper()
	all := map[string]cloud.Instance{}
	for cursor := ""; ; {
		page, err := driver.List(t.Context(), cursor)
		must(t, err)
		for _, instance := range page.Instances {
			all[instance.ID] = instance
		}
		if cursor = page.Next; cursor == "" {
			return all
		}
	}
}

func TestDriverAgainstMoto(t *testing.T) {
	ctx, endpoint := t.Context(), startMoto(t)
	settings := sdk.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("key", "secret", "")}
	console, queues := ec2.NewFromConfig(settings), sqs.NewFromConfig(settings)
	images, err := console.DescribeImages(ctx, &ec2.DescribeImagesInput{Owners: []string{"amazon"}})
	must(t, err)
	vpc, err := console.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	must(t, err)
	subnet, err := console.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: vpc.Vpc.VpcId, CidrBlock: new("10.0.1.0/24"), AvailabilityZone: new(zone)})
	must(t, err)
	group, err := console.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc.Vpc.VpcId, GroupName: new("nodes"), Description: new("nodes")})
	must(t, err)
	queue, err := queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("warnings")})
	must(t, err)

	config := cloud.Config{
		Account:   v1.CloudAccountSpec{Region: region, Endpoint: endpoint, AWS: &v1.AWSAccount{InterruptionQueueURL: *queue.QueueUrl}},
		Secret:    map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("key"), "AWS_SECRET_ACCESS_KEY": []byte("secret")},
		Transport: cloud.NewTransport(),
	}
	driver, err := aws.New(config)
	must(t, err)
	equal(t, "instances at first", len(listed(t, driver)), 0)

	for _, capacity := range []v1.CapacityType{v1.OnDemand, v1.Spot} {
		t.Run(string(capacity), func(t *testing.T) {
			spec := cloud.InstanceSpec{
				Name: "worker", Owner: cloud.Owner{Cluster: "c", Machine: "m", Attempt: string(capacity)}, UserData: []byte("#cloud-config\n"),
				Placement: v1.Placement{Type: "m5.large", Zone: zone, CapacityType: capacity},
				Instance: v1.Instance{Image: v1.Image(*images.Images[0].ImageId), AWS: &v1.AWSInstance{
					Subnets: v1.ByZone{zone: *subnet.Subnet.SubnetId}, SecurityGroupIDs: v1.CloudNames{*group.GroupId},
					RootVolume: &v1.AWSRootVolume{SizeGiB: 50, Type: "gp3"}, SpotMaxPrice: "0.05",
				}},
			}
			must(t, driver.Validate(spec))
			id, err := driver.Create(ctx, spec)
			must(t, err)
			instance := listed(t, driver)[id]
			equal(t, "listed", fmt.Sprint(instance.Name, instance.Owner, instance.Type, instance.Zone, instance.State), fmt.Sprint(spec.Name, spec.Owner, "m5.large", zone, cloud.Running))

			described, err := console.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
			must(t, err)
			theirs := described.Reservations[0].Instances[0]
			equal(t, "subnet", *theirs.SubnetId, *subnet.Subnet.SubnetId)
			equal(t, "spot", theirs.InstanceLifecycle == "spot", capacity == v1.Spot)
			equal(t, "volumes", len(theirs.BlockDeviceMappings), 1)

			must(t, driver.PowerOff(ctx, id))
			equal(t, "state", listed(t, driver)[id].State, cloud.Stopped)
			must(t, driver.Start(ctx, id))
			must(t, driver.Reboot(ctx, id))
			must(t, driver.Disown(ctx, id))
			instance, err = driver.Get(ctx, id)
			must(t, err)
			equal(t, "started and disowned", fmt.Sprint(instance.Name, instance.Owner, instance.State), fmt.Sprint(spec.Name, cloud.Owner{}, cloud.Running))

			must(t, driver.Delete(ctx, id))
			must(t, driver.Delete(ctx, id))
			for _, gone := range []string{id, "i-0123456789abcdef0"} {
				_, err = driver.Get(ctx, gone)
				equal(t, fmt.Sprintf("%s is not found (%v)", gone, err), cloud.Is(err, cloud.NotFound), true)
			}
			equal(t, "instances at last", len(listed(t, driver)), 0)
		})
	}

	capacity, err := driver.Capacity(ctx, "g4dn.xlarge", v1.Instance{})
	must(t, err)
	equal(t, "capacity", capacity, cloud.Capacity{CPUs: 4, MemoryMiB: 16384, GPUs: 1, GPUResource: "nvidia.com/gpu"})

	_, err = queues.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl: queue.QueueUrl, MessageBody: new(`{"detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": "i-1"}}`),
	})
	must(t, err)
	var warned string
	must(t, driver.(cloud.Listener).Listen(ctx, func(news cloud.News) { warned = news.InstanceID }))
	equal(t, "the instance under notice", warned, "i-1")

	config.Secret["AWS_ROLE_ARN"] = []byte("arn:aws:iam::222222222222:role/drover")
	driver, err = aws.New(config)
	must(t, err)
	identity, err := driver.Identity(ctx)
	must(t, err)
	equal(t, "identity under a role", identity, "222222222222/"+region)
}
