package vultr

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/vultr/govultr/v3"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

func (d *driver) Zones(ctx context.Context) ([]string, error) {
	ctx, wire := cloud.Record(ctx)
	regions, _, _, err := d.api.Region.List(ctx, &govultr.ListOptions{PerPage: pageSize})
	if err != nil || regions == nil {
		return nil, classify(wire, err)
	}
	return lists.Map(regions, func(region govultr.Region) string { return region.ID }), nil
}

func (d *driver) LookUp(ctx context.Context, instance v1.Instance) error {
	if _, err := d.Architectures(ctx, instance.Image); err != nil && !errors.Is(err, errNoArchitecture) {
		return err
	}
	if err := d.lookUpAddresses(ctx, instance); err != nil {
		return err
	}
	return d.lookUpDisks(ctx, instance)
}

const errNoArchitecture = cloud.Untold("Vultr gives it only for an operating system")

func (d *driver) Architectures(ctx context.Context, image v1.Image) ([]string, error) {
	ctx, wire := cloud.Record(ctx)
	options := &govultr.ListOptions{PerPage: pageSize}
	switch boot := parseImage(image); {
	case boot.snapshot != "":
		snapshot, _, err := d.api.Snapshot.Get(ctx, url.PathEscape(boot.snapshot))
		if wire.Status == http.StatusNotFound {
			return nil, cloud.NoImage(image, "vultr-cli snapshot list shows the snapshots")
		} else if err != nil || snapshot == nil {
			return nil, classify(wire, err)
		}
	case boot.os != 0:
		systems, _, _, err := d.api.OS.List(ctx, options)
		if err != nil || systems == nil {
			return nil, classify(wire, err)
		}
		switch i := slices.IndexFunc(systems, func(os govultr.OS) bool { return os.ID == boot.os }); {
		case i < 0:
			return nil, cloud.NoImage(image, "vultr-cli os list shows the ids")
		case systems[i].Arch == "x64":
			return []string{"amd64"}, nil
		default:
			return nil, cloud.Untold(fmt.Sprintf("it is %q, and Vultr does not give that of a plan", systems[i].Arch))
		}
	default:
		apps, _, _, err := d.api.Application.List(ctx, options)
		if err != nil || apps == nil {
			return nil, classify(wire, err)
		}
		if !slices.ContainsFunc(apps, func(app govultr.Application) bool {
			return app.ID == boot.app || boot.image != "" && app.ImageID == boot.image
		}) {
			return nil, cloud.NoImage(image, "an operating system goes by its number, which vultr-cli os list shows")
		}
	}
	return nil, errNoArchitecture
}

func (d *driver) LookUpSSHKeys(ctx context.Context, instance v1.Instance) error {
	wanted := settingsOf(instance).SSHKeyIDs
	if len(wanted) == 0 {
		return nil
	}
	keys, _, err := page(ctx, "", d.api.SSHKey.List)
	if err != nil {
		return err
	}
	for i, id := range wanted {
		if !slices.ContainsFunc(keys, func(key govultr.SSHKey) bool { return key.ID == id }) {
			return cloud.NoSSHKey(fmt.Sprintf("instance.vultr.sshKeyIDs[%d]", i), id, "vultr-cli ssh-key list shows the ids")
		}
	}
	return nil
}
