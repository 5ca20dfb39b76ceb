package aws

import (
	"context"
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"drover.dev/drover/internal/cloud"
)

var _ cloud.ConsoleReader = (*driver)(nil)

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
