package aws

import (
	"context"
	"unsafe"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
)

// clients hides their types from reflection. The linker would otherwise keep all of their hundreds of operations,
// which are as large as the rest of Drover.
type clients struct{ compute, balancers, parameters unsafe.Pointer }

func clientsOf(config sdk.Config) clients {
	//nolint:gosec // Each is converted back only to its own type.
	return clients{unsafe.Pointer(ec2.NewFromConfig(config)), unsafe.Pointer(elb.NewFromConfig(config)), unsafe.Pointer(ssm.NewFromConfig(config))}
}

func (c clients) ec2() *ec2.Client { return (*ec2.Client)(c.compute) }
func (c clients) elb() *elb.Client { return (*elb.Client)(c.balancers) }
func (c clients) ssm() *ssm.Client { return (*ssm.Client)(c.parameters) }

// operation is a method of one of the SDK's clients.
type operation[In, Out, Options any] = func(context.Context, *In, ...func(*Options)) (*Out, error)

// call makes one request. It gets the credentials first, so that a failure to is a proven refusal.
func (d *driver) call(ctx context.Context, request func(context.Context) error) error {
	signIn, wire := cloud.Record(ctx)
	if _, err := d.credentials.Retrieve(signIn); err != nil {
		return cloud.Unsent(classify(wire, err))
	}
	return cloud.Try(ctx, classify, request)
}

// fetch is call for one operation. complete tells its answer from any other document, which the SDK reads as an
// empty answer and no error.
func fetch[In, Out, Options any](ctx context.Context, d *driver, do operation[In, Out, Options], input *In, complete func(*Out) bool) (out *Out, err error) {
	err = d.call(ctx, func(ctx context.Context) (err error) {
		if out, err = do(ctx, input); err == nil && !complete(out) {
			return cloud.ErrUnreadable
		}
		return err
	})
	return out, err
}

// act is call for an operation whose answer is of no use.
func act[In, Out, Options any](ctx context.Context, d *driver, do operation[In, Out, Options], input *In) error {
	_, err := fetch(ctx, d, do, input, func(*Out) bool { return true })
	return err
}

// ask is fetch in its turn in the budget.
func ask[In, Out, Options any](call cloud.Caller, d *driver, do operation[In, Out, Options], input *In, complete func(*Out) bool) (out *Out, err error) {
	err = call(func(ctx context.Context) error {
		out, err = fetch(ctx, d, do, input, complete)
		return err
	})
	return out, err
}

// tell is act in its turn in the budget.
func tell[In, Out, Options any](call cloud.Caller, d *driver, do operation[In, Out, Options], input *In) error {
	return call(func(ctx context.Context) error { return act(ctx, d, do, input) })
}

// pages walks a listing. read returns a page's items, which are nil only if the document is no listing.
func pages[T, In, Out, Options any](d *driver, do operation[In, Out, Options], input func(token *string) *In, read func(*Out) ([]T, *string)) func(cloud.Caller) ([]T, error) {
	return builder.Pages(func(ctx context.Context, cursor string) (items []T, _ string, err error) {
		var next *string
		_, err = fetch(ctx, d, do, input(cloud.Optional(cursor)), func(out *Out) bool {
			items, next = read(out)
			return items != nil
		})
		return items, sdk.ToString(next), err
	})
}
