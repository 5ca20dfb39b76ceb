package digitalocean

import (
	"context"
	"net/http"
	"slices"

	"github.com/digitalocean/godo"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

func volumesOf(instance v1.Instance) (requests []cloud.VolumeRequest) {
	for i, volume := range settingsOf(instance).Volumes {
		request := cloud.DataVolume("instance.digitalocean.volumes", i, volume.SizeGiB)
		request.Filesystem = string(volume.Filesystem)
		requests = append(requests, request)
	}
	return requests
}

func fromVolume(wire *godo.Volume) cloud.Volume {
	volume := cloud.Volume{
		ID: wire.ID, Name: wire.Name, Part: cloud.VolumePart(wire.Name), Owner: cloud.OwnerOfFlat(wire.Tags), Tags: wire.Tags,
		Zone: ptr.Deref(wire.Region, godo.Region{}).Slug,
	}
	if len(wire.DropletIDs) > 0 {
		volume.Server = cloud.NumberedID(wire.DropletIDs[0])
	}
	return volume
}

// ListVolumes asks for a Machine's by name, as there is no filter by tag. A volume cannot be renamed.
func (d *driver) ListVolumes(call cloud.Caller, spec cloud.InstanceSpec) (volumes []cloud.Volume, err error) {
	names := lists.Map(volumesOf(spec.Instance), func(request cloud.VolumeRequest) string { return cloud.VolumeName(spec, request.Part) })
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		found, err := cloud.Fetch(call, name, d.volumesNamed)
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, lists.Map(lists.Pointers(found), fromVolume)...)
	}
	return volumes, nil
}

// volumesNamed returns those of that name in any region, or all.
func (d *driver) volumesNamed(ctx context.Context, name string) ([]godo.Volume, error) {
	return all(ctx, func(ctx context.Context, page *godo.ListOptions) ([]godo.Volume, *godo.Response, error) {
		return d.api.Storage.ListVolumes(ctx, &godo.ListVolumeParams{Name: name, ListOptions: page})
	})
}

func (d *driver) CreateVolume(ctx context.Context, spec cloud.InstanceSpec, request cloud.VolumeRequest) (cloud.Volume, error) {
	ctx, wire := cloud.Record(ctx)
	made, _, err := d.api.Storage.CreateVolume(ctx, &godo.VolumeCreateRequest{
		Name: cloud.VolumeName(spec, request.Part), Region: spec.Placement.Zone, SizeGigaBytes: int64(request.SizeGiB),
		FilesystemType: request.Filesystem, Tags: spec.Owner.FlatTags(spec.Instance.Tags),
	})
	switch {
	case wire.Status == http.StatusConflict:
		return cloud.Volume{}, cloud.Doubtful(classify(wire, err))
	case err != nil || made == nil || made.ID == "":
		return cloud.Volume{}, classify(wire, err)
	default:
		return fromVolume(made), nil
	}
}

func (d *driver) DeleteVolume(ctx context.Context, id string) error {
	ctx, wire := cloud.Record(ctx)
	if _, err := d.api.Storage.DeleteVolume(ctx, id); err != nil && !cloud.Is(classifyByID(wire, err), cloud.NotFound) {
		return classify(wire, err)
	}
	return nil
}

// DisownVolume takes the Machine's tag off last, as that is how another try would find the volume.
func (d *driver) DisownVolume(ctx context.Context, volume cloud.Volume) error {
	last := cloud.Owner{Machine: volume.Owner.Machine}.FlatTags(nil)[0]
	tags := append(slices.DeleteFunc(slices.Clone(volume.Tags), func(tag string) bool { return tag == last }), last)
	return d.untag(ctx, godo.Resource{ID: volume.ID, Type: godo.VolumeResourceType}, tags)
}
