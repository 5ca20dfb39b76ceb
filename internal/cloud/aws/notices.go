package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
)

const spotNotice = "EC2 is about to reclaim the Spot instance"

func (d *driver) spotNotices(ctx context.Context, token *string) (cloud.Page, error) {
	out, err := d.ec2().DescribeSpotInstanceRequests(ctx, &ec2.DescribeSpotInstanceRequestsInput{NextToken: token, MaxResults: new(pageSize), Filters: filter("state", "active")})
	if err != nil {
		return cloud.Page{}, err
	}
	page := cloud.Page{Next: sdk.ToString(out.NextToken), Notices: map[string]string{}}
	for _, request := range out.SpotInstanceRequests {
		if request.Status != nil && strings.HasPrefix(sdk.ToString(request.Status.Code), "marked-for-") {
			page.Notices[sdk.ToString(request.InstanceId)] = spotNotice
		}
	}
	return page, nil
}

func (d *driver) retirements(ctx context.Context, token *string) (cloud.Page, error) {
	out, err := d.ec2().DescribeInstanceStatus(ctx, &ec2.DescribeInstanceStatusInput{NextToken: token, MaxResults: new(pageSize)})
	if err != nil {
		return cloud.Page{}, err
	}
	page := cloud.Page{Next: sdk.ToString(out.NextToken), Notices: map[string]string{}}
	for _, status := range out.InstanceStatuses {
		for _, event := range status.Events {
			// Past events stay listed, marked only by "[Completed]" or "[Canceled]".
			words := sdk.ToString(event.Description)
			if (event.Code == types.EventCodeInstanceRetirement || event.Code == types.EventCodeInstanceStop) && !strings.HasPrefix(words, "[") {
				page.Notices[sdk.ToString(status.InstanceId)] = sanitize.Message(fmt.Sprintf("EC2 has scheduled %s: %s", event.Code, words))
			}
		}
	}
	return page, nil
}

// listener is the driver of an account that has an interruption queue.
type listener struct {
	*driver
	sqs   *sqs.Client
	queue string
}

// Listen makes one long poll. A warning that is lost after its message is deleted is still found by List.
func (l *listener) Listen(ctx context.Context, tell func(cloud.News)) error {
	return l.call(ctx, func(ctx context.Context) error {
		out, err := l.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &l.queue, MaxNumberOfMessages: 10, WaitTimeSeconds: 20})
		if err != nil || len(out.Messages) == 0 {
			return err
		}
		read := &sqs.DeleteMessageBatchInput{QueueUrl: &l.queue}
		for i, message := range out.Messages {
			var event struct {
				Type   string `json:"detail-type"`
				Detail struct {
					Instance string `json:"instance-id"`
				} `json:"detail"`
			}
			if json.Unmarshal([]byte(sdk.ToString(message.Body)), &event) == nil && event.Type == "EC2 Spot Instance Interruption Warning" {
				tell(cloud.News{InstanceID: event.Detail.Instance, Notice: spotNotice})
			}
			read.Entries = append(read.Entries, sqstypes.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle})
		}
		_, err = l.sqs.DeleteMessageBatch(ctx, read)
		return err
	})
}
