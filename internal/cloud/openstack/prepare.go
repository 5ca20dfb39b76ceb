package openstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdkvolumes "github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	sdkports "github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// outfit is a round on one Machine's ports, volumes and floating IP.
type outfit struct {
	work
	spec cloud.InstanceSpec
	// owner leaves out the attempt, as these outlive it.
	owner cloud.Owner
	mark  string
}

func (d *driver) outfit(round *cloud.Round, spec cloud.InstanceSpec) outfit {
	owner := cloud.Owner{Cluster: spec.Owner.Cluster, Machine: spec.Owner.Machine}
	return outfit{work: work{round, d}, spec: spec, owner: owner, mark: markOf(owner)}
}

// Prepares is always true, as every server has a port.
func (*driver) Prepares(v1.Instance) bool { return true }

// Prepare resolves every name before it makes anything, so a mistake in the spec costs no resource.
func (d *driver) Prepare(round *cloud.Round, spec cloud.InstanceSpec) {
	spec, onPort := work{round, d}.placeAddress(spec)
	o, wanted := d.outfit(round, spec), settingsOf(spec.Instance)
	o.Prepared.Type = o.resolve("instance.types", flavors, spec.Placement.Type)
	o.Prepared.Image = o.resolve("instance.image", images, string(spec.Instance.Image))
	if wanted.ServerGroup != "" {
		o.Prepared.Group = o.resolve("instance.openstack.serverGroup", serverGroups, wanted.ServerGroup)
	}
	parts, requests := portsOf(spec), map[string]sdkports.CreateOpts{}
	for _, port := range parts {
		requests[port.name] = o.portRequest(port)
	}
	if o.Failure != nil {
		return
	}
	if onPort != "" {
		requests[parts[0].name] = withFixedIP(requests[parts[0].name], onPort)
	}
	o.ensureVolumes()
	if o.ensurePorts(parts, requests) && wanted.FloatingIP != nil {
		o.ensureAddress(o.Prepared.Ports[0])
	}
}

func (o outfit) ensureAddress(portID string) {
	o.ensureFloatingIP(floatingIPName, floatingIPField, o.mark, *settingsOf(o.spec.Instance).FloatingIP, portID)
}

func (*driver) Intact(spec cloud.InstanceSpec, instance cloud.Instance) bool {
	if spec.Address != "" && settingsOf(spec.Instance).FloatingIP == nil {
		return instance.Has(spec.Address)
	}
	return settingsOf(spec.Instance).FloatingIP == nil ||
		slices.ContainsFunc(instance.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeExternalIP })
}

// Reattach attaches the floating IP again, or allocates another if Drover's own has been released.
func (d *driver) Reattach(round *cloud.Round, spec cloud.InstanceSpec) {
	spec, _ = work{round, d}.placeAddress(spec)
	o, parts := d.outfit(round, spec), portsOf(spec)
	if settingsOf(spec.Instance).FloatingIP == nil || len(parts) == 0 {
		return
	}
	owned, _ := o.marked(ports, o.mark, nil)
	if port := o.attached(owned, parts[0].name, floatingIPField); port != nil {
		o.ensureAddress(port.ID)
	}
}

// attached picks the server's port of that name, and fails the round if it has none.
func (o outfit) attached(owned []resource, name, field string) *resource {
	port := lists.Find(owned, func(port resource) bool { return o.partName(port) == name && port.DeviceID != "" })
	if port == nil {
		o.Failed(field, cloud.Invalidf("the server no longer has its port %s-%s; replace the Machine", o.spec.Name, name))
	}
	return port
}

func (d *driver) CleanUp(round *cloud.Round, spec cloud.InstanceSpec) {
	o := d.outfit(round, spec)
	if settingsOf(spec.Instance).FloatingIP != nil {
		o.removeMarked(floatingIPName, floatingIPs, o.mark)
	}
	owned, _ := o.marked(ports, o.mark, nil)
	for _, port := range owned {
		o.Seen = append(o.Seen, o.partName(port))
		o.remove(ports, port, "")
	}
	if spec.Adopted {
		o.removeInheritedPorts(spec.Name)
	}
	if spec.InheritedIP != "" {
		o.removeInheritedIP(spec.InheritedIP)
	}
	owned, _ = o.volumes()
	for _, volume := range owned {
		o.Seen = append(o.Seen, o.partName(volume))
		o.removeVolume(volume)
	}
}

// removeMarked deletes what has the mark, and reports whether nothing had.
func (w work) removeMarked(name string, k kind, mark string) bool {
	owned, listed := w.marked(k, mark, nil)
	for _, r := range owned {
		w.Seen = append(w.Seen, name)
		w.remove(k, r, "")
	}
	return listed && len(owned) == 0
}

func (o outfit) partName(r resource) string { return strings.TrimPrefix(r.Name, o.spec.Name+"-") }

func (o outfit) portRequest(port part[v1.OpenStackPort]) sdkports.CreateOpts {
	request := sdkports.CreateOpts{Name: o.spec.Name + "-" + port.name, Description: o.mark}
	var subnet string
	if port.settings.Subnet != "" {
		subnet = o.resolve(port.field+".subnet", subnets, port.settings.Subnet)
		request.NetworkID = o.Resolved[networkOf(subnet)]
	}
	switch {
	case port.settings.Network != "":
		request.NetworkID = o.resolve(port.field+".network", networks, port.settings.Network)
	case port.settings.Subnet != "":
	case o.spec.Network.ID != "":
		request.NetworkID, subnet = o.spec.Network.ID, o.spec.Network.SubnetID
	default:
		request.NetworkID = o.onlyNetwork(port.field)
	}
	if subnet != "" {
		request.FixedIPs = []sdkports.IP{{SubnetID: subnet}}
	}
	if groups := o.groupsOf(port, settingsOf(o.spec.Instance).SecurityGroups); len(groups) > 0 {
		request.SecurityGroups = &groups
	}
	return request
}

// groupsOf returns the ids of a port's own groups, or else of the instance's, or else of the cluster's.
func (o outfit) groupsOf(port part[v1.OpenStackPort], instance []string) []string {
	if field, names := namedGroups(port, instance); len(names) > 0 {
		return lists.Map(names, func(name string) string { return o.resolve(field, securityGroups, name) })
	}
	return slices.Clone(o.spec.Network.SecurityGroupIDs)
}

func (o outfit) onlyNetwork(field string) string {
	key := cloud.Name{Kind: "only network"}
	if o.Resolved[key] == "" {
		all, err := o.list(networks, nil)
		if all = slices.DeleteFunc(all, func(r resource) bool { return r.External }); err == nil && len(all) != 1 {
			err = cloud.Invalidf("the project sees %d internal networks; name the one to use", len(all))
		}
		if o.Failed(field, err) {
			return ""
		}
		o.Resolved[key] = all[0].ID
	}
	return o.Resolved[key]
}

// ensurePorts reports whether the Machine has the ports of this placement, all free, and no others.
func (o outfit) ensurePorts(parts []part[v1.OpenStackPort], requests map[string]sdkports.CreateOpts) bool {
	owned, ready := o.marked(ports, o.mark, nil)
	kept := map[string]string{}
	for _, port := range owned {
		name := o.partName(port)
		o.Seen = append(o.Seen, name)
		switch {
		case port.DeviceID != "" && !o.serverGone(port.DeviceID):
			o.Wait(fmt.Sprintf("port %s is still attached to server %s", port.Name, port.DeviceID))
			ready = false
		// Nova failed to free it, or it is another zone's or a twin. It goes before any other is made.
		case port.DeviceID != "" || kept[name] != "" || port.NetworkID != requests[name].NetworkID:
			o.remove(ports, port, "")
			ready = false
		default:
			kept[name] = port.ID
		}
	}
	if !ready {
		return false
	}
	for _, port := range parts {
		if kept[port.name] == "" {
			created, exists := o.create(port.name, port.field, ports, requests[port.name].ToPortCreateMap)
			kept[port.name], ready = created.ID, ready && exists
		}
		o.Prepared.Ports = append(o.Prepared.Ports, kept[port.name])
	}
	return ready
}

func (o outfit) serverGone(id string) bool {
	return cloud.Is(o.Call(func(ctx context.Context) error {
		_, err := o.driver.get(ctx, id)
		return err
	}), cloud.NotFound)
}

// volumes asks Cinder only for a Machine that has any, as a cloud need not have Cinder.
func (o outfit) volumes() ([]resource, bool) {
	if len(volumesOf(o.spec)) == 0 {
		return nil, true
	}
	return o.marked(volumes, o.mark, volumesFilter(o.owner.Machine))
}

func (o outfit) ensureVolumes() {
	parts := volumesOf(o.spec)
	owned, ready := o.volumes()
	kept := map[string]string{}
	for _, volume := range owned {
		name := o.partName(volume)
		o.Seen = append(o.Seen, name)
		switch i := slices.IndexFunc(parts, func(p part[v1.OpenStackVolume]) bool { return p.name == name }); {
		case i < 0 || kept[name] != "" || volume.Status == "deleting":
			o.removeVolume(volume)
			ready = false
		case volume.Status == "error":
			// Cinder gives no cause here, and the usual one is a full back end.
			o.Failed(parts[i].field, cloud.Refusal(cloud.NoCapacity, "Cinder failed to create the volume; see `openstack volume message list`"))
			o.removeVolume(volume)
			ready = false
		default:
			if kept[name] = volume.ID; volume.Status != "available" {
				o.Wait(fmt.Sprintf("volume %s is %s", volume.Name, volume.Status))
			}
		}
	}
	for i, volume := range parts {
		if o.Prepared.Volumes = append(o.Prepared.Volumes, kept[volume.name]); !ready || kept[volume.name] != "" {
			continue
		}
		request := sdkvolumes.CreateOpts{
			Name: o.spec.Name + "-" + volume.name, Description: o.mark, Metadata: o.owner.Tags(nil),
			Size: int(volume.settings.SizeGiB), VolumeType: volume.settings.Type,
		}
		if volume.settings.SameZone {
			request.AvailabilityZone = zoneOf(o.spec)
		}
		if i == 0 && settingsOf(o.spec.Instance).RootVolume != nil {
			request.ImageID = o.Prepared.Image
		}
		o.create(volume.name, volume.field, volumes, request.ToVolumeCreateMap)
		o.Wait("volume " + request.Name + " is creating")
	}
}

// removeVolume deletes a volume once it is in a state that allows it.
func (o outfit) removeVolume(volume resource) {
	if volume.Status == "available" || volume.Status == "error" {
		o.remove(volumes, volume, "")
		return
	}
	o.Wait(fmt.Sprintf("volume %s is %s", volume.Name, volume.Status))
}
