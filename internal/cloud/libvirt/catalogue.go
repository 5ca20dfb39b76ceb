package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// architectures gives Kubernetes' name for each that libvirt has.
var architectures = map[string]string{archX86: "amd64", archARM: "arm64"}

const archX86, archARM = "x86_64", "aarch64"

// site is all that a create has to look up on its host.
type site struct {
	offer     capabilitiesXML
	pool      virt.StoragePool
	directory poolXML
	image     volumeXML
}

// survey changes nothing on the host.
func (c *connection) survey(instance v1.Instance) (s site, err error) {
	settings := settingsOf(instance)
	if s.offer, err = c.capabilities(); err != nil {
		return s, err
	}
	if architectures[s.offer.Arch] == "" || !s.offer.runs("qemu") && !s.offer.runs("kvm") {
		return s, cloud.Invalidf("instance.zones: libvirt cannot run guests of the host's architecture %q; use an x86_64 or aarch64 host with QEMU installed", s.offer.Arch)
	}
	if s.pool, s.directory, err = c.findPool(settings.StoragePool); err != nil {
		return s, err
	}
	if s.image, err = c.findImage(s.pool, instance.Image); err != nil || settings.Bridge != "" {
		return s, err
	}
	return s, c.findNetwork(settings.Network)
}

func (c *connection) findPool(name string) (pool virt.StoragePool, directory poolXML, err error) {
	const field = "instance.libvirt.storagePool"
	if pool, err = c.StoragePoolLookupByName(name); is(err, virt.ErrNoStoragePool) {
		return pool, directory, cloud.Invalidf("%s: there is no storage pool %q; name one from virsh pool-list, or make it with virsh pool-define-as", field, name)
	} else if err != nil {
		return pool, directory, err
	}
	if active, err := c.StoragePoolIsActive(pool); err != nil {
		return pool, directory, err
	} else if active == 0 {
		return pool, directory, cloud.Invalidf("%s: storage pool %q is not active; start it with virsh pool-start", field, name)
	}
	directory, err = parse[poolXML](c.StoragePoolGetXMLDesc(pool, 0))
	if err == nil && !slices.Contains([]string{"dir", "fs", "netfs"}, directory.Type) {
		err = cloud.Invalidf("%s: storage pool %q is of type %s, which holds no qcow2 files; name one of type dir, fs or netfs", field, name, directory.Type)
	}
	return pool, directory, err
}

func (c *connection) findImage(pool virt.StoragePool, name v1.Image) (volumeXML, error) {
	volume, err := c.StorageVolLookupByName(pool, string(name))
	if is(err, virt.ErrNoStorageVol) {
		// libvirt sees a file that was copied into the pool's directory only after a refresh.
		if err = c.StoragePoolRefresh(pool, 0); err == nil {
			volume, err = c.StorageVolLookupByName(pool, string(name))
		}
	}
	if is(err, virt.ErrNoStorageVol) {
		return volumeXML{}, cloud.NoImage(name, fmt.Sprintf("copy it into storage pool %q, or name one from virsh vol-list", pool.Name))
	} else if err != nil {
		return volumeXML{}, err
	}
	image, err := parse[volumeXML](c.StorageVolGetXMLDesc(volume, 0))
	if format := image.Format.Type; err == nil && format != "qcow2" && format != "raw" {
		err = cloud.Invalidf("instance.image: %s has the format %s; use a qcow2 or raw disk image", name, format)
	}
	return image, err
}

func (c *connection) findNetwork(name string) error {
	network, err := c.NetworkLookupByName(name)
	if is(err, virt.ErrNoNetwork) {
		return cloud.Invalidf("instance.libvirt.network: there is no network %q; name one from virsh net-list", name)
	} else if err != nil {
		return err
	}
	active, err := c.NetworkIsActive(network)
	if err == nil && active == 0 {
		return cloud.Invalidf("instance.libvirt.network: network %q is not active; start it with virsh net-start", name)
	}
	return err
}

// holds refuses a disk that would cut the image short.
func (s site) holds(kind string, size cloud.Capacity) error {
	if need := (s.image.Capacity + 1<<30 - 1) >> 30; size.DiskGiB < need {
		return cloud.Invalidf("instance.types: the disk of %s is smaller than the image; give it at least %dgb", kind, need)
	}
	return nil
}

// hostsOf returns the hosts that an instance may go to. Validate reports the zones that are none.
func (d *driver) hostsOf(instance v1.Instance) []*host {
	hosts := lists.Filter(d.hosts, func(h *host) bool { return slices.Contains(instance.Zones, h.name) })
	if len(hosts) == 0 {
		return []*host{d.host(d.region)}
	}
	return hosts
}

func (d *driver) Zones(context.Context) ([]string, error) { return d.names(), nil }

// LookUp tries the image, the storage pool and the network on each of the instance's hosts.
func (d *driver) LookUp(ctx context.Context, instance v1.Instance) error {
	_, err := onEvery(ctx, d.hostsOf(instance), func(_ *host, c *connection) (site, error) {
		found, err := c.survey(instance)
		for _, kind := range instance.Types {
			if size, wrong := sizeOf(kind); err == nil && wrong == nil {
				err = found.holds(kind, size)
			}
		}
		return found, err
	})
	return err
}

// Offers returns the hosts that would have the memory for each type if they ran nothing else.
func (d *driver) Offers(ctx context.Context, instance v1.Instance) (map[string][]string, error) {
	if len(instance.Zones) == 0 && d.region == "" {
		return nil, nil
	}
	limits, err := onEvery(ctx, d.hosts, func(h *host, c *connection) (int64, error) { return c.memoryLimitMiB(h) })
	if err != nil {
		return nil, err
	}
	offers := map[string][]string{}
	for _, kind := range instance.Types {
		size, wrong := sizeOf(kind)
		for i, h := range d.hosts {
			if wrong == nil && size.MemoryMiB <= limits[i] {
				offers[kind] = append(offers[kind], h.name)
			}
		}
	}
	return offers, nil
}

func (c *connection) memoryLimitMiB(h *host) (int64, error) {
	_, ownKiB, _, _, _, _, _, _, err := c.NodeGetInfo()
	return cmp.Or(h.maxMemoryMiB, int64(ownKiB>>10)), err
}

func (*driver) Architectures(context.Context, v1.Image) ([]string, error) {
	return nil, cloud.Untold("libvirt does not know which architecture a volume is for")
}

// LookUpSSHKeys has nothing to find, as libvirt stores no keys.
func (*driver) LookUpSSHKeys(context.Context, v1.Instance) error { return nil }

// Capacity is what the type spells, with the architecture of the instance's first host.
func (d *driver) Capacity(ctx context.Context, kind string, instance v1.Instance) (cloud.Capacity, error) {
	size, err := sizeOf(kind)
	if err != nil {
		return size, err
	}
	offer, err := on(ctx, d.hostsOf(instance)[0], (*connection).capabilities)
	if offer.Arch == archARM {
		size.Arch = architectures[archARM]
	}
	return size, err
}
