package hetzner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

func (*driver) Validate(spec cloud.InstanceSpec) error {
	settings, zone := settingsOf(spec.Instance), spec.Placement.Zone
	switch {
	case zone == "":
		return cloud.Refusal(cloud.Invalid, "instance.zones: list at least one Hetzner location, such as fsn1, or set the account's region")
	case spec.Placement.CapacityType == v1.Spot:
		return cloud.Refusal(cloud.Invalid, "instance.capacityTypes: Hetzner has no Spot capacity; remove it")
	case len(settings.Networks) > 0 && len(settings.Networks[zone]) == 0:
		return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.hetzner.networks: no network is given for location %s; give one for every location", zone))
	case len(settings.NetworkNames) > 0 && len(settings.NetworkNames[zone]) == 0:
		return cloud.Invalidf("instance.hetzner.networkNames: no network is given for location %s; give one for every location", zone)
	case len(spec.Instance.Addresses) > 0 && settings.DisablePublicIPv4:
		return cloud.Invalidf("%s: are public on Hetzner, which disablePublicIPv4 rules out; remove one", cloud.AddressesField)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Instance.Tags)) {
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(spec.Instance.Tags[key])) > 0 || strings.HasPrefix(key, "hetzner.cloud/") {
			return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.tags: Hetzner refuses %q or its value; follow the rules for Kubernetes labels, and avoid the prefix hetzner.cloud/", key))
		}
	}
	return cloud.OneZone(spec, "location")
}

func createOptions(spec cloud.InstanceSpec) hcloud.ServerCreateOpts {
	settings := settingsOf(spec.Instance)
	options := hcloud.ServerCreateOpts{
		Name: spec.Name, ServerType: &hcloud.ServerType{Name: spec.Placement.Type}, Location: &hcloud.Location{Name: spec.Placement.Zone},
		Image: &hcloud.Image{Name: string(spec.Instance.Image)}, Labels: spec.Owner.Tags(spec.Instance.Tags), UserData: string(spec.UserData),
		PublicNet: &hcloud.ServerCreatePublicNet{EnableIPv4: !settings.DisablePublicIPv4, EnableIPv6: !settings.DisablePublicIPv6},
	}
	if id, err := strconv.ParseInt(options.Image.Name, 10, 64); err == nil && id > 0 {
		options.Image = &hcloud.Image{ID: id}
	}
	options.SSHKeys = lists.Map(settings.SSHKeyIDs, func(id v1.HetznerID) *hcloud.SSHKey { return &hcloud.SSHKey{ID: int64(id)} })
	options.Networks = lists.Map(settings.Networks[spec.Placement.Zone], func(id v1.HetznerID) *hcloud.Network { return &hcloud.Network{ID: int64(id)} })
	for _, id := range settings.FirewallIDs {
		options.Firewalls = append(options.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: int64(id)}})
	}
	if id := settings.PlacementGroupID; id != 0 {
		options.PlacementGroup = &hcloud.PlacementGroup{ID: int64(id)}
	}
	return options
}

var states = map[hcloud.ServerStatus]cloud.State{
	hcloud.ServerStatusInitializing: cloud.Starting,
	hcloud.ServerStatusStarting:     cloud.Starting,
	hcloud.ServerStatusRebuilding:   cloud.Starting,
	hcloud.ServerStatusMigrating:    cloud.Starting,
	hcloud.ServerStatusRunning:      cloud.Running,
	hcloud.ServerStatusStopping:     cloud.Stopping,
	hcloud.ServerStatusOff:          cloud.Stopped,
	hcloud.ServerStatusDeleting:     cloud.Deleting,
}

func fromServer(server *hcloud.Server) cloud.Instance {
	instance := cloud.Instance{
		ID: strconv.FormatInt(server.ID, 10), Name: server.Name, Owner: cloud.OwnerOf(server.Labels), Named: cloud.Named(server.Labels),
		Type: ptr.Deref(server.ServerType, hcloud.ServerType{}).Name, Zone: ptr.Deref(server.Location, hcloud.Location{}).Name,
		Image: cloud.NumberedID(ptr.Deref(server.Image, hcloud.Image{}).ID), Groups: firewallsOf(server),
		State: cmp.Or(states[server.Status], cloud.Indeterminate), Detail: sanitize.Message(string(server.Status)), Created: server.Created.UTC(),
	}
	if server.Status == hcloud.ServerStatusOff && server.Locked {
		// An action is at work on it, as between its creation and its first start.
		instance.State = cloud.Starting
	}
	for _, network := range server.PrivateNet {
		instance.AddAddress(corev1.NodeInternalIP, network.IP.String())
	}
	instance.AddAddress(corev1.NodeExternalIP, server.PublicNet.IPv4.IP.String())
	if !server.PublicNet.IPv6.IsUnspecified() {
		// The cloud reports a /64, and its images take the first address in it.
		address := slices.Clone(server.PublicNet.IPv6.IP)
		address[len(address)-1] |= 1
		instance.AddAddress(corev1.NodeExternalIP, address.String())
	}
	return instance
}

func (*driver) Warnings(blueprint v1.Blueprint) (warnings []string) {
	block := cmp.Or(blueprint.Instance.Hetzner, &v1.HetznerInstance{})
	if blueprint.Bootstrap.KubeadmSettings().NodeIP == v1.NodeIPPrivate && len(block.Networks)+len(block.NetworkNames) == 0 {
		warnings = append(warnings, "bootstrap.kubeadm.nodeIP: without instance.hetzner.networks a server has no private address, and never joins")
	}
	if len(block.SSHKeyIDs)+len(block.SSHKeyNames) == 0 {
		warnings = append(warnings, "instance.hetzner.sshKeyIDs: without a key of the project's, Hetzner mails an expired root password for each server, "+
			"which breaks sudo and some installs; name one from: hcloud ssh-key list")
	}
	return warnings
}
