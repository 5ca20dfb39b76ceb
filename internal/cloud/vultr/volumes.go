package vultr

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vultr/govultr/v3"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

const rootPart = "root"

// volumesOf has the root volume first.
func volumesOf(instance v1.Instance) (requests []cloud.VolumeRequest) {
	settings := settingsOf(instance)
	if root := settings.RootVolume; root != nil {
		requests = append(requests, cloud.VolumeRequest{Part: rootPart, Field: "instance.vultr.rootVolume", SizeGiB: root.SizeGiB})
	}
	for i, volume := range settings.Volumes {
		request := cloud.DataVolume("instance.vultr.volumes", i, volume.SizeGiB)
		request.Type = volume.Type
		requests = append(requests, request)
	}
	return requests
}

func bootDevices(spec cloud.InstanceSpec) []govultr.InstanceBlockDevice {
	if settingsOf(spec.Instance).RootVolume == nil || len(spec.Prepared.Volumes) == 0 {
		return nil
	}
	return []govultr.InstanceBlockDevice{{BlockID: spec.Prepared.Volumes[0], Bootable: true}}
}

// fromBlock reads the label, which holds the part and then Drover's tags, as block storage has no others.
func fromBlock(block *govultr.BlockStorage) cloud.Volume {
	part, tags, _ := strings.Cut(block.Label, " ")
	volume := cloud.Volume{
		ID: block.ID, Name: part + " (" + block.ID + ")", Part: part, Owner: cloud.OwnerOfFlat(strings.Fields(tags)), Zone: block.Region, Server: block.AttachedToInstance,
	}
	if block.Status != "active" {
		volume.Pending = block.Status
	}
	return volume
}

// ListVolumes reads all of the account's, as there is no filter.
func (d *driver) ListVolumes(call cloud.Caller, _ cloud.InstanceSpec) ([]cloud.Volume, error) {
	blocks, err := pages(d.api.BlockStorage.List)(call)
	return lists.Map(lists.Pointers(blocks), fromBlock), err
}

func (d *driver) CreateVolume(ctx context.Context, spec cloud.InstanceSpec, request cloud.VolumeRequest) (cloud.Volume, error) {
	tags := cloud.Owner{Cluster: spec.Owner.Cluster, Machine: spec.Owner.Machine}.FlatTags(nil)
	wanted := &govultr.BlockStorageCreate{
		Region: spec.Placement.Zone, SizeGB: int(request.SizeGiB), BlockType: cmp.Or(request.Type, v1.VultrDefaultVolumeType),
		Label: request.Part + " " + strings.Join(tags, " "),
	}
	if request.Part == rootPart {
		wanted.Bootable, wanted.OSID = new(true), parseImage(spec.Instance.Image).os
	}
	ctx, wire := cloud.Record(ctx)
	block, _, err := d.api.BlockStorage.Create(ctx, wanted)
	if err != nil || block == nil || block.ID == "" {
		return cloud.Volume{}, classify(wire, err)
	}
	return fromBlock(block), nil
}

func (d *driver) DeleteVolume(ctx context.Context, id string) error {
	ctx, wire := cloud.Record(ctx)
	if err := d.api.BlockStorage.Delete(ctx, id); err != nil && !cloud.Says(wordsOf(wire), "invalid block storage id") {
		return classify(wire, err)
	}
	return nil
}

func (d *driver) DisownVolume(ctx context.Context, volume cloud.Volume) error {
	update := &govultr.BlockStorageUpdate{Label: volume.Part + " retained-by-drover"}
	return cloud.Try(ctx, classify, func(ctx context.Context) error { return d.api.BlockStorage.Update(ctx, volume.ID, update) })
}

// attachVolumes attaches live, as Vultr would otherwise restart the instance.
func (d *driver) attachVolumes(ctx context.Context, id string, spec cloud.InstanceSpec) error {
	round := cloud.Within(ctx)
	owned, listed := cloud.Volumes{Round: round, Service: d}.Of(spec)
	if !listed {
		return round.Failure
	}
	for _, request := range volumesOf(spec.Instance) {
		switch i := slices.IndexFunc(owned, func(v cloud.Volume) bool { return v.Part == request.Part && v.Zone == spec.Placement.Zone }); {
		case i < 0:
			return cloud.Invalidf("%s: its volume is gone; replace the Machine", request.Field)
		case owned[i].Server != id:
			ctx, wire := cloud.Record(ctx)
			if err := d.api.BlockStorage.Attach(ctx, owned[i].ID, &govultr.BlockStorageAttach{InstanceID: id, Live: new(true)}); err != nil {
				return classify(wire, err)
			}
		}
	}
	return nil
}
