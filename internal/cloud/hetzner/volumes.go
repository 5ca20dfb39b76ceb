package hetzner

import (
	"context"
	"maps"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

func volumesOf(instance v1.Instance) (requests []cloud.VolumeRequest) {
	for i, volume := range settingsOf(instance).Volumes {
		request := cloud.DataVolume("instance.hetzner.volumes", i, volume.SizeGiB)
		request.Filesystem = string(volume.Filesystem)
		requests = append(requests, request)
	}
	return requests
}

func fromVolume(wire *hcloud.Volume) cloud.Volume {
	volume := cloud.Volume{
		ID: cloud.NumberedID(wire.ID), Name: wire.Name, Part: cloud.VolumePart(wire.Name), Owner: cloud.OwnerOf(wire.Labels),
		Zone: ptr.Deref(wire.Location, hcloud.Location{}).Name, Server: cloud.NumberedID(ptr.Deref(wire.Server, hcloud.Server{}).ID),
	}
	if wire.Status != hcloud.VolumeStatusAvailable {
		volume.Pending = string(wire.Status)
	}
	return volume
}

func (d *driver) ListVolumes(call cloud.Caller, spec cloud.InstanceSpec) ([]cloud.Volume, error) {
	found, err := pages(func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Volume, *hcloud.Response, error) {
		page.LabelSelector = withLabel("machine", spec.Owner.Machine)
		return d.api.Volume.List(ctx, hcloud.VolumeListOpts{ListOpts: page, Sort: []string{"id:asc"}})
	})(call)
	return lists.Map(found, fromVolume), err
}

func (d *driver) CreateVolume(ctx context.Context, spec cloud.InstanceSpec, request cloud.VolumeRequest) (cloud.Volume, error) {
	ctx, wire := cloud.Record(ctx)
	options := hcloud.VolumeCreateOpts{
		Name: cloud.VolumeName(spec, request.Part), Size: int(request.SizeGiB),
		Location: &hcloud.Location{Name: spec.Placement.Zone}, Labels: spec.Owner.Tags(spec.Instance.Tags),
	}
	if request.Filesystem != "" {
		options.Format = &request.Filesystem
	}
	result, _, err := d.api.Volume.Create(ctx, options)
	if err != nil || result.Volume == nil || result.Volume.ID == 0 {
		return cloud.Volume{}, classifyCreate(wire, err)
	}
	return fromVolume(result.Volume), nil
}

func (d *driver) DeleteVolume(ctx context.Context, id string) error {
	ctx, wire := cloud.Record(ctx)
	_, err := d.api.Volume.Delete(ctx, &hcloud.Volume{ID: number(id)})
	return unlessGone(wire, err)
}

// DisownVolume reads the labels again, as an update replaces them all.
func (d *driver) DisownVolume(ctx context.Context, volume cloud.Volume) error {
	ctx, wire := cloud.Record(ctx)
	found, _, err := d.api.Volume.GetByID(ctx, number(volume.ID))
	if err != nil || found == nil {
		return classify(wire, err)
	}
	maps.DeleteFunc(found.Labels, func(key, _ string) bool { return cloud.IsOurs(key) })
	if _, _, err = d.api.Volume.Update(ctx, found, hcloud.VolumeUpdateOpts{Labels: found.Labels}); err != nil {
		return classify(wire, err)
	}
	return nil
}
