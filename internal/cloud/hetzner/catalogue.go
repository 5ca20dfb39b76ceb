package hetzner

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

func (d *driver) Zones(ctx context.Context) ([]string, error) {
	locations, err := d.locations(ctx)
	return lists.Map(locations, func(location *hcloud.Location) string { return location.Name }), err
}

func (d *driver) locations(ctx context.Context) ([]*hcloud.Location, error) {
	ctx, wire := cloud.Record(ctx)
	locations, _, err := d.api.Location.List(ctx, hcloud.LocationListOpts{ListOpts: hcloud.ListOpts{PerPage: pageSize}})
	if err != nil || len(locations) == 0 {
		return nil, classify(wire, err)
	}
	return locations, nil
}

func (d *driver) LookUp(ctx context.Context, instance v1.Instance) error {
	if _, err := d.Architectures(ctx, instance.Image); err != nil {
		return err
	}
	return d.lookUpNames(ctx, instance)
}

// Architectures may be several, as a name stands for one image of each.
func (d *driver) Architectures(ctx context.Context, name v1.Image) (found []string, err error) {
	ctx, wire := cloud.Record(ctx)
	var images []*hcloud.Image
	if id, notNumber := strconv.ParseInt(string(name), 10, 64); notNumber == nil {
		var image *hcloud.Image
		if image, _, err = d.api.Image.GetByID(ctx, id); image != nil {
			images = append(images, image)
		}
	} else {
		images, _, err = d.api.Image.List(ctx, hcloud.ImageListOpts{Name: string(name), IncludeDeprecated: true})
	}
	switch {
	case err != nil:
		return nil, classify(wire, err)
	case len(images) == 0:
		return nil, cloud.NoImage(name, "hcloud image list shows the names and ids")
	}
	for _, image := range images {
		if image.Architecture == hcloud.ArchitectureARM {
			found = append(found, "arm64")
		} else {
			found = append(found, "amd64")
		}
	}
	return found, nil
}

// Offers leaves out a location from which a type has been withdrawn. That stays listed, with its last day.
func (d *driver) Offers(ctx context.Context, _ v1.Instance) (map[string][]string, error) {
	ctx, wire := cloud.Record(ctx)
	kinds, err := d.api.ServerType.All(ctx)
	if err != nil || len(kinds) == 0 {
		return nil, classify(wire, err)
	}
	now, undated := http.ParseTime(wire.Header.Get("Date"))
	offers := map[string][]string{}
	for _, kind := range kinds {
		for _, offer := range kind.Locations {
			if !offer.IsDeprecated() || undated != nil || now.Before(offer.UnavailableAfter()) {
				offers[kind.Name] = append(offers[kind.Name], offer.Location.Name)
			}
		}
	}
	return offers, nil
}

func (d *driver) Prices(ctx context.Context) (prices []cloud.Price, _ error) {
	ctx, wire := cloud.Record(ctx)
	pricing, _, err := d.api.Pricing.Get(ctx)
	if err != nil || len(pricing.ServerTypes) == 0 {
		return nil, classify(wire, err)
	}
	for _, kind := range pricing.ServerTypes {
		for _, at := range kind.Pricings {
			if net, err := strconv.ParseFloat(at.Monthly.Net, 64); err == nil {
				prices = append(prices, cloud.Price{Type: kind.ServerType.Name, Zone: at.Location.Name, Currency: at.Monthly.Currency, Monthly: net})
			}
		}
	}
	return prices, nil
}

func (d *driver) LookUpSSHKeys(ctx context.Context, instance v1.Instance) error {
	wanted := settingsOf(instance).SSHKeyIDs
	if len(wanted) == 0 {
		return nil
	}
	ctx, wire := cloud.Record(ctx)
	keys, err := d.api.SSHKey.All(ctx)
	if err != nil {
		return classify(wire, err)
	}
	for i, id := range wanted {
		if !slices.ContainsFunc(keys, func(key *hcloud.SSHKey) bool { return key.ID == int64(id) }) {
			return cloud.NoSSHKey(fmt.Sprintf("instance.hetzner.sshKeyIDs[%d]", i), fmt.Sprint(id), "hcloud ssh-key list shows the ids")
		}
	}
	return nil
}
