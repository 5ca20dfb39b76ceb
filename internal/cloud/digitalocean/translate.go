package digitalocean

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/digitalocean/godo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

const needsKey = "instance.digitalocean.sshKeys: DigitalOcean boots a custom or GPU image only with an SSH key of the account; list one"

var validTag = regexp.MustCompile(`^[A-Za-z0-9:_-]{1,255}$`)

func (*driver) Validate(spec cloud.InstanceSpec) error {
	settings, zone := settingsOf(spec.Instance), spec.Placement.Zone
	switch {
	case zone == "":
		return cloud.Refusal(cloud.Invalid, "instance.zones: list at least one DigitalOcean region, such as nyc3, or set the account's region")
	case spec.Placement.CapacityType == v1.Spot:
		return cloud.Refusal(cloud.Invalid, "instance.capacityTypes: Drover cannot order Spot droplets; remove it")
	case len(settings.VPCs) > 0 && settings.VPCs[zone] == "":
		return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.digitalocean.vpcs: no VPC is given for region %s; give one for every region", zone))
	case len(settings.SSHKeys) == 0 && strings.HasPrefix(string(spec.Instance.Image), "gpu-"):
		return cloud.Refusal(cloud.Invalid, needsKey)
	}
	for _, tag := range (cloud.Owner{}).FlatTags(spec.Instance.Tags) {
		if !validTag.MatchString(tag) {
			return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.tags: DigitalOcean refuses %q; use at most 255 letters, digits, colons, dashes and underscores", tag))
		}
	}
	return fitsNetwork(spec)
}

func createRequest(spec cloud.InstanceSpec) *godo.DropletCreateRequest {
	settings := settingsOf(spec.Instance)
	request := &godo.DropletCreateRequest{
		Name: spec.Name, Region: spec.Placement.Zone, Size: spec.Placement.Type,
		Tags: spec.Owner.FlatTags(spec.Instance.Tags), UserData: string(spec.UserData),
		VPCUUID: settings.VPCs[spec.Placement.Zone], IPv6: settings.EnableIPv6, Monitoring: settings.Monitoring,
	}
	if settings.DisablePublicNetworking {
		request.PublicNetworking = new(false)
	}
	request.Volumes = lists.Map(spec.Prepared.Volumes, func(id string) godo.DropletCreateVolume { return godo.DropletCreateVolume{ID: id} })
	request.Image.ID, request.Image.Slug = idOrName(string(spec.Instance.Image))
	for _, key := range settings.SSHKeys {
		id, fingerprint := idOrName(key)
		request.SSHKeys = append(request.SSHKeys, godo.DropletCreateSSHKey{ID: id, Fingerprint: fingerprint})
	}
	return request
}

func idOrName(text string) (int, string) {
	if id, err := strconv.Atoi(text); err == nil {
		return id, ""
	}
	return 0, text
}

func fromDroplet(droplet *godo.Droplet) cloud.Instance {
	instance := cloud.Instance{
		ID: strconv.Itoa(droplet.ID), Name: droplet.Name, Owner: cloud.OwnerOfFlat(droplet.Tags), Named: cloud.NamedFlat(droplet.Tags),
		Type: droplet.SizeSlug, Zone: ptr.Deref(droplet.Region, godo.Region{}).Slug,
		Image: cloud.NumberedID(ptr.Deref(droplet.Image, godo.Image{}).ID),
		State: state(droplet), Detail: sanitize.Message(droplet.Status),
		// Without a date the droplet may be of any age, which is the safe reading.
		Created: cloud.ParseTime(droplet.Created),
	}
	networks := ptr.Deref(droplet.Networks, godo.Networks{})
	for _, network := range networks.V4 {
		kind := corev1.NodeExternalIP
		if network.Type == "private" {
			kind = corev1.NodeInternalIP
		}
		instance.AddAddress(kind, network.IPAddress)
	}
	for _, network := range networks.V6 {
		instance.AddAddress(corev1.NodeExternalIP, network.IPAddress)
	}
	return instance
}

func state(droplet *godo.Droplet) cloud.State {
	switch status := droplet.Status; {
	// A droplet is off and locked during a resize or a power cycle.
	case status == "new", status == "off" && droplet.Locked:
		return cloud.Starting
	case status == "active":
		return cloud.Running
	case status == "off", status == "archive":
		return cloud.Stopped
	default:
		return cloud.Indeterminate
	}
}

func capacityOf(size *godo.Size) cloud.Capacity {
	capacity := cloud.Capacity{CPUs: int64(size.Vcpus), MemoryMiB: int64(size.Memory), DiskGiB: int64(size.Disk)}
	if gpu := size.GPUInfo; gpu != nil && gpu.Count > 0 {
		capacity.GPUs, capacity.GPUResource = int64(gpu.Count), "nvidia.com/gpu"
		if strings.HasPrefix(gpu.Model, "amd") {
			capacity.GPUResource = "amd.com/gpu"
		}
	}
	return capacity
}

func (*driver) Warnings(blueprint v1.Blueprint) []string {
	if block := blueprint.Instance.DigitalOcean; block != nil && len(block.SSHKeys) > 0 {
		return nil
	}
	return []string{"instance.digitalocean.sshKeys: without a key of the account's, DigitalOcean mails an expired root password for each droplet, " +
		"which breaks sudo and some installs, and it refuses custom and GPU images; name one from: doctl compute ssh-key list"}
}
