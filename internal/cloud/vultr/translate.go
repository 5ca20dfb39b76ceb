package vultr

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vultr/govultr/v3"
	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
)

var (
	uuid = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	// plainID is safe in a URL's path. An id that a Node claims ends up there.
	plainID = regexp.MustCompile(`^[-0-9a-z]{1,64}$`)
)

func (*driver) Validate(spec cloud.InstanceSpec) error {
	settings := settingsOf(spec.Instance)
	switch {
	case spec.Placement.Zone == "":
		return cloud.Refusal(cloud.Invalid, "instance.zones: list at least one Vultr region, such as ewr, or set the account's region")
	case spec.Placement.CapacityType == v1.Spot:
		return cloud.Refusal(cloud.Invalid, "instance.capacityTypes: Vultr has no Spot capacity; remove it")
	case len(settings.VPCs) > 0 && len(vpcs(spec)) == 0:
		return cloud.Refusal(cloud.Invalid, fmt.Sprintf("instance.vultr.vpcs: no VPC is given for region %s; give one for every region", spec.Placement.Zone))
	}
	return cmp.Or(fitsNetwork(spec), validatePrepared(spec))
}

// source is the one field of a create request that says what to boot.
type source struct {
	os, app         int
	snapshot, image string
}

// parseImage reads a number as an OS id, a UUID as a snapshot, and anything else as a marketplace image.
// The prefixes "snapshot:" and "app:" say so outright.
func parseImage(image v1.Image) source {
	text := string(image)
	if os, err := strconv.Atoi(text); err == nil {
		return source{os: os}
	}
	if rest, found := strings.CutPrefix(text, "app:"); found {
		if app, err := strconv.Atoi(rest); err == nil {
			return source{app: app}
		}
	}
	if rest, found := strings.CutPrefix(text, "snapshot:"); found || uuid.MatchString(text) {
		return source{snapshot: rest}
	}
	return source{image: text}
}

func vpcs(spec cloud.InstanceSpec) []string {
	return settingsOf(spec.Instance).VPCs[spec.Placement.Zone]
}

func instanceRequest(spec cloud.InstanceSpec) *govultr.InstanceCreateReq {
	settings, boot := settingsOf(spec.Instance), parseImage(spec.Instance.Image)
	return &govultr.InstanceCreateReq{
		Region: spec.Placement.Zone, Plan: spec.Placement.Type,
		Label: spec.Name, Hostname: spec.Name,
		OsID: boot.os, AppID: boot.app, SnapshotID: boot.snapshot, ImageID: boot.image,
		Tags:            spec.Owner.FlatTags(spec.Instance.Tags),
		UserData:        base64.StdEncoding.EncodeToString(spec.UserData),
		SSHKeys:         settings.SSHKeyIDs,
		AttachVPC:       vpcs(spec),
		FirewallGroupID: settings.FirewallGroupID,
		EnableIPv6:      &settings.EnableIPv6,
		ActivationEmail: new(false),
		VPCOnly:         cloud.Optional(settings.VPCOnly),
		ReservedIPv4:    spec.Prepared.Address,
		BlockDevices:    bootDevices(spec),
	}
}

func bareMetalRequest(spec cloud.InstanceSpec) *govultr.BareMetalCreate {
	settings, boot := spec.Instance.Vultr, parseImage(spec.Instance.Image)
	return &govultr.BareMetalCreate{
		Region: spec.Placement.Zone, Plan: spec.Placement.Type,
		Label: spec.Name, Hostname: spec.Name,
		OsID: boot.os, AppID: boot.app, SnapshotID: boot.snapshot, ImageID: boot.image,
		Tags:            spec.Owner.FlatTags(spec.Instance.Tags),
		UserData:        base64.StdEncoding.EncodeToString(spec.UserData),
		SSHKeyIDs:       settings.SSHKeyIDs,
		EnableIPv6:      new(settings.EnableIPv6),
		MdiskMode:       settings.DiskMode,
		ReservedIPv4:    spec.Prepared.Address,
		ActivationEmail: new(false),
	}
}

func fromInstance(server *govultr.Instance) cloud.Instance {
	return withAddresses(cloud.Instance{
		ID: server.ID, Name: server.Label, Owner: cloud.OwnerOfFlat(server.Tags), Named: cloud.NamedFlat(server.Tags),
		Type: server.Plan, Zone: server.Region, Created: cloud.ParseTime(server.DateCreated), Image: cloud.NumberedID(server.OsID),
		Groups: strings.Fields(server.FirewallGroupID),
		State:  state(server.Status, server.PowerStatus, server.ServerStatus),
		Detail: detail(server.Status, server.PowerStatus, server.ServerStatus),
	}, server.InternalIP, server.VPCs, server.MainIP, server.V6MainIP)
}

func fromBareMetal(server *govultr.BareMetalServer) cloud.Instance {
	return withAddresses(cloud.Instance{
		ID: metalPrefix + server.ID, Name: server.Label, Owner: cloud.OwnerOfFlat(server.Tags), Named: cloud.NamedFlat(server.Tags),
		Type: server.Plan, Zone: server.Region, Created: cloud.ParseTime(server.DateCreated), Image: cloud.NumberedID(server.OsID),
		State:  state(server.Status, server.PowerStatus, ""),
		Detail: detail(server.Status, server.PowerStatus),
	}, "", server.VPC, server.MainIP, server.V6MainIP)
}

func state(status, power, server string) cloud.State {
	switch status {
	case "pending", "resizing":
		return cloud.Starting
	case "suspended":
		return cloud.Stopped
	case "active":
	default:
		return cloud.Indeterminate
	}
	switch {
	case power != "stopped":
		return cloud.Running
	// The power also reads "stopped" while a server is first being installed.
	case server == "locked" || server == "installingbooting":
		return cloud.Starting
	default:
		return cloud.Stopped
	}
}

func detail(words ...string) string {
	return sanitize.Message(strings.Join(strings.Fields(strings.Join(words, " ")), ", "))
}

func withAddresses(instance cloud.Instance, private string, vpcs []govultr.VPCNetworkInfo, public ...string) cloud.Instance {
	instance.AddAddress(corev1.NodeInternalIP, private)
	for _, vpc := range vpcs {
		// Whatever its name says, this is the server's own address.
		instance.AddAddress(corev1.NodeInternalIP, vpc.Subnet)
	}
	for _, address := range public {
		instance.AddAddress(corev1.NodeExternalIP, address)
	}
	return instance
}

var firewallCommand = regexp.MustCompile(`\b(ufw|firewalld|firewall-cmd)\b`)

func (*driver) Warnings(blueprint v1.Blueprint) (warnings []string) {
	kubeadm := blueprint.Bootstrap.KubeadmSettings()
	if block := blueprint.Instance.Vultr; kubeadm.NodeIP == v1.NodeIPPrivate && (block == nil || len(block.VPCs) == 0) {
		warnings = append(warnings, "bootstrap.kubeadm.nodeIP: without instance.vultr.vpcs a server has no private address, and never joins")
	}
	stock := parseImage(blueprint.Instance.Image).snapshot == "" && blueprint.Bootstrap.UsesKubeadm() && kubeadm.Format != v1.FormatIgnition
	if !stock || len(kubeadm.HostFirewall) > 0 || slices.ContainsFunc(slices.Concat(kubeadm.PreJoinCommands, kubeadm.PostJoinCommands), firewallCommand.MatchString) {
		return warnings
	}
	return append(warnings, "instance.image: Vultr's images admit only SSH, so these Nodes would be Ready without logs, exec or pod traffic; "+
		"add bootstrap.kubeadm.hostFirewall, as drover init --provider vultr does")
}
