package revision

import v1 "drover.dev/drover/api/v1"

func normalizeLibvirt(instance *v1.Instance) {
	if libvirt := instance.Libvirt; libvirt != nil {
		for _, name := range []*string{&libvirt.StoragePool, &libvirt.Network} {
			if *name == v1.LibvirtDefault {
				*name = ""
			}
		}
	}
	instance.Libvirt = nilIfEmpty(instance.Libvirt)
}
