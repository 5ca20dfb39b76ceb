package cloud

import (
	"context"

	v1 "drover.dev/drover/api/v1"
)

// Catalogue is a Driver that can try a template without creating anything. Capacity does so for its types.
// A method returns an Untold for what the cloud's API cannot tell.
type Catalogue interface {
	// Zones returns all that instance.zones may list.
	Zones(ctx context.Context) ([]string, error)
	// LookUp finds the instance's image, and whatever else a create would first have to resolve.
	// An error about another field than the image starts with that field.
	LookUp(ctx context.Context, instance v1.Instance) error
	// Offers returns, for each of the instance's types, the zones that offer it, be it sold out for now.
	// It is nil if the instance is in no zone.
	Offers(ctx context.Context, instance v1.Instance) (map[string][]string, error)
	// Architectures returns the values of kubernetes.io/arch on which an image that LookUp has found boots.
	Architectures(ctx context.Context, image v1.Image) ([]string, error)
	// LookUpSSHKeys finds the stored SSH keys that the instance names, if any. An error starts with the field.
	LookUpSSHKeys(ctx context.Context, instance v1.Instance) error
}

// Untold is the error for a question that a cloud's API cannot answer. It is the reason.
type Untold string

func (u Untold) Error() string { return string(u) }

// NoSSHKey is the error for a key that an account does not have. The hint says how to list those that it has.
func NoSSHKey(field, key, hint string) error {
	return Refusal(Invalid, field+": the account has no SSH key "+key+"; "+hint)
}

// NoImage is the error for an image that an account cannot see. The hint says how to list those that it can.
func NoImage(image v1.Image, hint string) error {
	return Refusal(Invalid, "the account sees no image "+string(image)+"; "+hint)
}

// Advisor is a Driver whose cloud accepts some templates that will not give a working Node.
type Advisor interface {
	// Warnings makes no call. Each warning starts with its field.
	Warnings(blueprint v1.Blueprint) []string
}

// Pricer is a driver whose cloud says what its types cost.
type Pricer interface {
	Prices(ctx context.Context) ([]Price, error)
}

// Price is the list price of an on-demand server for a whole month, before tax.
type Price struct {
	// Zone is empty for the price in all zones that have none of their own.
	Type, Zone string
	Currency   string
	Monthly    float64
}
