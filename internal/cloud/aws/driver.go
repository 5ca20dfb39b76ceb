// Package aws is the driver for Amazon EC2.
package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

// An instance with a few hundred addresses is 70 KB of XML, and a page of them must fit in cloud.MaxReply.
const pageSize, instancesPerPage int32 = 1000, 250

type driver struct {
	cloud.NoReattach
	cloud.Tagger
	builder.Standard
	clients
	region      string
	credentials sdk.CredentialsProvider
	sts         *sts.Client
}

func (*driver) Traits() cloud.Traits {
	// Five is the burst that RunInstances allows, and listings draw on a larger bucket of their own.
	return cloud.Traits{Rate: 10, Burst: 5, ListingShare: 0.3, MaxUserData: 16 << 10, BinaryUserData: true, BootProviderID: true, Idempotent: true, FixedAddresses: true}
}

func (*driver) ProviderID(id, zone string) string { return "aws:///" + zone + "/" + id }

func (*driver) InstanceID(providerID string, _ v1.Instance) string {
	if id, ours := strings.CutPrefix(cloud.NormalizeProviderID(providerID), "aws://"); ours && strings.HasPrefix(id, "i-") {
		return id
	}
	return ""
}

// Identity includes the region, as another region lists none of the instances.
func (d *driver) Identity(ctx context.Context) (string, error) {
	out, err := fetch(ctx, d, d.sts.GetCallerIdentity, &sts.GetCallerIdentityInput{},
		func(out *sts.GetCallerIdentityOutput) bool { return out.Account != nil })
	if err != nil {
		return "", err
	}
	return *out.Account + "/" + d.region, nil
}

// List walks the instances, then the spot requests under notice, then the scheduled events.
// A cursor is the stage and that stage's own token.
func (d *driver) List(ctx context.Context, cursor string) (page cloud.Page, err error) {
	stage, token, _ := strings.Cut(cursor, "/")
	read, following := d.instances, "spot"
	switch stage {
	case "spot":
		read, following = d.spotNotices, "events"
	case "events":
		read, following = d.retirements, ""
	}
	err = d.call(ctx, func(ctx context.Context) (err error) {
		page, err = read(ctx, cloud.Optional(token))
		return err
	})
	if page.Next == "" {
		page.Next = following
	} else {
		page.Next = stage + "/" + page.Next
	}
	return page, err
}

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func (d *driver) instances(ctx context.Context, token *string) (page cloud.Page, err error) {
	// Terminated instances stay listed for an hour.
	out, err := d.ec2().DescribeInstances(ctx, &ec2.DescribeInstancesInput{
		NextToken: token, MaxResults: new(instancesPerPage), Filters: filter("instance-state-name", "pending", "running", "stopping", "stopped", "shutting-down"),
	})
	// The SDK reads any other document as no reservations and no error. An empty set is not nil.
	if err != nil || out.Reservations == nil {
		return page, cmp.Or(err, cloud.ErrUnreadable)
	}
	for _, reservation := range out.Reservations {
		page.Instances = append(page.Instances, lists.Map(lists.Pointers(reservation.Instances), fromInstance)...)
	}
	page.Next = sdk.ToString(out.NextToken)
	return page, nil
}

func (d *driver) Get(ctx context.Context, id string) (cloud.Instance, error) {
	found, err := d.describe(ctx, id)
	if err != nil {
		return cloud.Instance{}, err
	}
	return fromInstance(found), nil
}

func (d *driver) describe(ctx context.Context, id string) (*types.Instance, error) {
	out, err := fetch(ctx, d, d.ec2().DescribeInstances, &ec2.DescribeInstancesInput{InstanceIds: []string{id}},
		func(out *ec2.DescribeInstancesOutput) bool { return out.Reservations != nil })
	if err != nil {
		return nil, err
	}
	if len(out.Reservations) == 0 || len(out.Reservations[0].Instances) == 0 {
		// For a while after its terminated record expires, an id gives an empty set and no error.
		return nil, cloud.Refusal(cloud.NotFound, "EC2 has no instance "+id)
	}
	found := &out.Reservations[0].Instances[0]
	if found.State != nil && found.State.Name == types.InstanceStateNameTerminated {
		return nil, terminated(ptr.Deref(found.StateReason, types.StateReason{}))
	}
	return found, nil
}

// Create is safe to replay: the attempt's id is the client token, and the attempt fixes the zone that scopes it.
func (d *driver) Create(ctx context.Context, spec cloud.InstanceSpec) (string, error) {
	input, err := d.launchInput(ctx, inNetwork(spec))
	if err != nil {
		return "", cloud.Unsent(err)
	}
	out, err := fetch(ctx, d, d.ec2().RunInstances, input,
		func(out *ec2.RunInstancesOutput) bool {
			return len(out.Instances) == 1 && out.Instances[0].InstanceId != nil
		})
	if err != nil {
		return "", err
	}
	return *out.Instances[0].InstanceId, nil
}

func (d *driver) Delete(ctx context.Context, id string) error {
	return act(ctx, d, d.ec2().TerminateInstances, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
}

func (d *driver) Start(ctx context.Context, id string) error {
	return act(ctx, d, d.ec2().StartInstances, &ec2.StartInstancesInput{InstanceIds: []string{id}})
}

func (d *driver) Reboot(ctx context.Context, id string) error {
	return act(ctx, d, d.ec2().RebootInstances, &ec2.RebootInstancesInput{InstanceIds: []string{id}})
}

func (d *driver) PowerOff(ctx context.Context, id string) error {
	return act(ctx, d, d.ec2().StopInstances, &ec2.StopInstancesInput{InstanceIds: []string{id}, Force: new(true), SkipOsShutdown: new(true)})
}

func (d *driver) Disown(ctx context.Context, id string) error {
	found, err := d.describe(ctx, id)
	if err != nil {
		return err
	}
	tags := lists.Map(cloud.TagKeys(), func(key string) types.Tag { return types.Tag{Key: &key} })
	return act(ctx, d, d.ec2().DeleteTags, &ec2.DeleteTagsInput{Resources: withVolumes(found), Tags: tags})
}

func (d *driver) Capacity(ctx context.Context, name string, instance v1.Instance) (cloud.Capacity, error) {
	out, err := fetch(ctx, d, d.ec2().DescribeInstanceTypes, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(name)}},
		func(out *ec2.DescribeInstanceTypesOutput) bool { return len(out.InstanceTypes) == 1 })
	if err != nil {
		return cloud.Capacity{}, err
	}
	return capacityOf(&out.InstanceTypes[0], instance), nil
}

// Console returns the last 64 KiB whatever is asked for. Only Nitro instances have the latest output; the
// others refuse, and have what was captured after their last boot.
func (d *driver) Console(ctx context.Context, id string, _ int) (log string, err error) {
	for _, latest := range []bool{true, false} {
		err = d.call(ctx, func(ctx context.Context) error {
			reply, err := d.ec2().GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &id, Latest: &latest})
			if err != nil || reply.Output == nil {
				return err
			}
			decoded, err := base64.StdEncoding.DecodeString(*reply.Output)
			log = string(decoded)
			return err
		})
		if !cloud.Is(err, cloud.Invalid) {
			break
		}
	}
	return log, err
}
