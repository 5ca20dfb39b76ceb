package openstack

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

const maxTag = 60

// softDeleted is the status of a deleted server that the cloud keeps for a while, with its ports and volumes.
const softDeleted = "SOFT_DELETED"

// floatingIPName is the name of a Machine's floating IP among its resources.
const floatingIPName = "floating-ip"

const floatingIPField = "instance.openstack.floatingIP"

func settingsOf(instance v1.Instance) v1.OpenStackInstance {
	return ptr.Deref(instance.OpenStack, v1.OpenStackInstance{})
}

func (*driver) Validate(spec cloud.InstanceSpec) error {
	if spec.Placement.CapacityType == v1.Spot {
		return cloud.Invalidf("instance.capacityTypes: OpenStack has no Spot capacity; remove it")
	}
	if len(portsOf(spec)) == 0 {
		return cloud.Invalidf("instance.openstack.ports: no port is given for zone %q; give one for every zone", zoneOf(spec))
	}
	for _, tag := range (cloud.Owner{}).FlatTags(spec.Instance.Tags) {
		if len([]rune(tag)) > maxTag || strings.ContainsAny(tag, "/,") {
			return cloud.Invalidf("instance.tags: %q is over %d characters or has a slash or a comma; use instance.openstack.metadata for it", tag, maxTag)
		}
	}
	return nil
}

// zoneOf is the availability zone. Without any listed, a placement holds the account's region, which is none.
func zoneOf(spec cloud.InstanceSpec) string {
	if len(spec.Instance.Zones) == 0 {
		return ""
	}
	return spec.Placement.Zone
}

// part is a port or a volume. Its name stands for the same settings in every attempt, so it can be reused.
type part[T any] struct {
	name, field string
	settings    T
}

func portsOf(spec cloud.InstanceSpec) []part[v1.OpenStackPort] {
	listed := settingsOf(spec.Instance).Ports
	if len(listed) == 0 {
		return []part[v1.OpenStackPort]{{name: "port-0", field: "instance.openstack.ports"}}
	}
	var parts []part[v1.OpenStackPort]
	for i, port := range listed {
		if port.In(zoneOf(spec)) {
			parts = append(parts, part[v1.OpenStackPort]{fmt.Sprint("port-", i), fmt.Sprintf("instance.openstack.ports[%d]", i), port})
		}
	}
	return parts
}

// volumesOf lists the root volume first, if there is one.
func volumesOf(spec cloud.InstanceSpec) []part[v1.OpenStackVolume] {
	var parts []part[v1.OpenStackVolume]
	add := func(name, field string, volume v1.OpenStackVolume) {
		if zone := zoneOf(spec); volume.SameZone && zone != "" {
			name += "-" + zone
		}
		parts = append(parts, part[v1.OpenStackVolume]{name, "instance.openstack." + field, volume})
	}
	wanted := settingsOf(spec.Instance)
	if wanted.RootVolume != nil {
		add("volume-root", "rootVolume", *wanted.RootVolume)
	}
	for i, volume := range wanted.Volumes {
		add(fmt.Sprint("volume-", i), fmt.Sprintf("volumes[%d]", i), volume)
	}
	return parts
}

func serverRequest(spec cloud.InstanceSpec) (keypairs.CreateOptsExt, servers.SchedulerHintOpts) {
	wanted, ids := settingsOf(spec.Instance), spec.Prepared
	options := servers.CreateOpts{
		Name: spec.Name, FlavorRef: ids.Type, AvailabilityZone: zoneOf(spec),
		Tags: spec.Owner.FlatTags(spec.Instance.Tags), Metadata: wanted.Metadata,
	}
	if len(spec.UserData) > 0 {
		// The SDK would send user data that happens to parse as base64 as it is.
		options.UserData = base64.StdEncoding.AppendEncode(nil, spec.UserData)
	}
	if wanted.ConfigDrive {
		options.ConfigDrive = new(true)
	}
	options.Networks = lists.Map(ids.Ports, func(port string) servers.Network { return servers.Network{Port: port} })
	if wanted.RootVolume == nil {
		options.ImageRef = ids.Image
		if len(wanted.Volumes) > 0 {
			options.BlockDevice = []servers.BlockDevice{{SourceType: servers.SourceImage, DestinationType: servers.DestinationLocal, UUID: ids.Image, DeleteOnTermination: true}}
		}
	}
	// Volumes outlive the server, so that the next attempt can use them.
	for _, volume := range ids.Volumes {
		device := servers.BlockDevice{SourceType: servers.SourceVolume, DestinationType: servers.DestinationVolume, UUID: volume}
		if len(options.BlockDevice) > 0 {
			device.BootIndex = -1
		}
		options.BlockDevice = append(options.BlockDevice, device)
	}
	return keypairs.CreateOptsExt{CreateOptsBuilder: options, KeyName: wanted.KeyPair}, servers.SchedulerHintOpts{Group: ids.Group}
}

// server is the part of Nova's server that Drover reads. One in a cell that is down has little but its id.
type server struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Status  string   `json:"status"`
	Task    string   `json:"OS-EXT-STS:task_state"`
	Zone    string   `json:"OS-EXT-AZ:availability_zone"`
	Tags    []string `json:"tags"`
	Created string   `json:"created"`
	Updated string   `json:"updated"`
	Flavor  struct {
		Name string `json:"original_name"`
	} `json:"flavor"`
	// Image is an object, or "" for a server that boots from a volume.
	Image  json.RawMessage `json:"image"`
	Groups []struct {
		Name string `json:"name"`
	} `json:"security_groups"`
	Fault     fault `json:"fault"`
	Addresses map[string][]struct {
		Address string `json:"addr"`
		Type    string `json:"OS-EXT-IPS:type"`
	} `json:"addresses"`

	// awaitsFault is true if the server is in ERROR, and its fault may yet be learned.
	awaitsFault bool
}

func (s *server) instance() cloud.Instance {
	instance := cloud.Instance{
		ID: s.ID, Name: s.Name, Owner: cloud.OwnerOfFlat(s.Tags), Named: cloud.NamedFlat(s.Tags), Type: s.Flavor.Name, Zone: s.Zone,
		State: state(s.Status, s.Task), Detail: sanitize.Message(s.Status), Created: cloud.ParseTime(s.Created),
		Remains: s.Status == softDeleted,
	}
	var image parent
	if json.Unmarshal(s.Image, &image) == nil {
		instance.Image = image.ID
	}
	for _, group := range s.Groups {
		instance.Groups = append(instance.Groups, group.Name)
	}
	if instance.State == cloud.Failed && s.awaitsFault {
		instance.State = cloud.Indeterminate
	} else if instance.State == cloud.Failed {
		instance.Fault, instance.Detail = faultClass(s.Fault.Code, s.Fault.Message), sanitize.Message(cmp.Or(s.Fault.Message, s.Status))
	}
	for _, network := range slices.Sorted(maps.Keys(s.Addresses)) {
		for _, address := range s.Addresses[network] {
			kind := corev1.NodeInternalIP
			if address.Type == "floating" {
				kind = corev1.NodeExternalIP
			}
			instance.AddAddress(kind, address.Address)
		}
	}
	return instance
}

func state(status, task string) cloud.State {
	if task == "deleting" {
		return cloud.Deleting
	}
	switch status {
	// A server keeps running through a live migration, and runs again before a resize is confirmed.
	case "ACTIVE", "MIGRATING", "PASSWORD", "VERIFY_RESIZE":
		return cloud.Running
	case "BUILD", "REBOOT", "HARD_REBOOT", "REBUILD", "RESIZE", "REVERT_RESIZE":
		return cloud.Starting
	case "SHUTOFF", "PAUSED", "SUSPENDED", "RESCUE", "SHELVED", "SHELVED_OFFLOADED":
		return cloud.Stopped
	case "ERROR":
		return cloud.Failed
	case "DELETED", softDeleted:
		return cloud.Deleting
	default:
		return cloud.Indeterminate
	}
}
