package digitalocean

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/digitalocean/godo"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func (d *driver) Zones(ctx context.Context) ([]string, error) {
	ctx, wire := cloud.Record(ctx)
	regions, _, err := d.api.Regions.List(ctx, &godo.ListOptions{PerPage: pageSize})
	if err != nil || regions == nil {
		return nil, classify(wire, err)
	}
	var zones []string
	for _, region := range regions {
		if region.Available {
			zones = append(zones, region.Slug)
		}
	}
	return zones, nil
}

func (d *driver) image(ctx context.Context, name v1.Image) (*godo.Image, error) {
	ctx, wire := cloud.Record(ctx)
	// The same path takes a slug or a number.
	image, _, err := d.api.Images.GetBySlug(ctx, url.PathEscape(string(name)))
	if err == nil && image != nil {
		return image, nil
	}
	if err = classifyByID(wire, err); cloud.Is(err, cloud.NotFound) {
		return nil, cloud.NoImage(name, "doctl compute image list --public shows the slugs")
	}
	return nil, err
}

func (d *driver) LookUp(ctx context.Context, instance v1.Instance) error {
	image, err := d.image(ctx, instance.Image)
	if err == nil && image.Type == "custom" && len(settingsOf(instance).SSHKeys) == 0 {
		return cloud.Refusal(cloud.Invalid, needsKey)
	}
	if err != nil {
		return err
	}
	round := cloud.Within(ctx)
	d.project(round, instance)
	return round.Failure.OrNil()
}

func (d *driver) Architectures(ctx context.Context, name v1.Image) ([]string, error) {
	image, err := d.image(ctx, name)
	if err == nil && image.Type == "custom" {
		return nil, cloud.Untold("DigitalOcean does not know that of a custom image; every size is amd64")
	}
	return []string{"amd64"}, err
}

// all reads a listing of the catalogue. It is all one call, whose limits bound it.
func all[T any](ctx context.Context, list func(context.Context, *godo.ListOptions) ([]T, *godo.Response, error)) (items []T, err error) {
	ctx, wire := cloud.Record(ctx)
	for number := 1; ; number++ {
		page, response, err := list(ctx, &godo.ListOptions{Page: number, PerPage: pageSize})
		if err != nil || page == nil {
			return nil, classify(wire, err)
		}
		if items = append(items, page...); response.Links == nil || response.Links.IsLastPage() {
			return items, nil
		}
	}
}

func (d *driver) Capacity(ctx context.Context, slug string, _ v1.Instance) (cloud.Capacity, error) {
	sizes, err := all(ctx, d.api.Sizes.List)
	if err != nil {
		return cloud.Capacity{}, err
	}
	if i := slices.IndexFunc(sizes, func(size godo.Size) bool { return size.Slug == slug }); i >= 0 {
		return capacityOf(&sizes[i]), nil
	}
	return cloud.Capacity{}, cloud.Refusal(cloud.Invalid, "DigitalOcean's catalogue has no size "+slug)
}

// Prices are in US dollars, the only currency that DigitalOcean bills in.
func (d *driver) Prices(ctx context.Context) (prices []cloud.Price, _ error) {
	sizes, err := all(ctx, d.api.Sizes.List)
	for _, size := range sizes {
		prices = append(prices, cloud.Price{Type: size.Slug, Currency: "USD", Monthly: size.PriceMonthly})
	}
	return prices, err
}

func (d *driver) Offers(ctx context.Context, _ v1.Instance) (map[string][]string, error) {
	sizes, err := all(ctx, d.api.Sizes.List)
	offers := map[string][]string{}
	for _, size := range sizes {
		if size.Available {
			offers[size.Slug] = size.Regions
		}
	}
	return offers, err
}

func (d *driver) LookUpSSHKeys(ctx context.Context, instance v1.Instance) error {
	if len(settingsOf(instance).SSHKeys) == 0 {
		return nil
	}
	keys, err := all(ctx, d.api.Keys.List)
	if err != nil {
		return err
	}
	for i, wanted := range settingsOf(instance).SSHKeys {
		if !slices.ContainsFunc(keys, func(key godo.Key) bool { return wanted == key.Fingerprint || wanted == fmt.Sprint(key.ID) }) {
			return cloud.NoSSHKey(fmt.Sprintf("instance.digitalocean.sshKeys[%d]", i), wanted, "doctl compute ssh-key list shows the ids and fingerprints")
		}
	}
	return nil
}
