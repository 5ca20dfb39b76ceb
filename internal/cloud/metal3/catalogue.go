package metal3

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func (d *driver) Zones(ctx context.Context) (zones []string, err error) {
	hosts, _, err := d.list(ctx, nil)
	for i := range hosts {
		if zone := hosts[i].Labels[corev1.LabelTopologyZone]; zone != "" {
			zones = append(zones, zone)
		}
	}
	return zones, err
}

func (*driver) LookUp(context.Context, v1.Instance) error {
	return cloud.Untold("its URL need only be reachable from the provisioning network")
}

// Offers counts claimed hosts too, as they may come free.
func (d *driver) Offers(ctx context.Context, instance v1.Instance) (map[string][]string, error) {
	hosts, _, err := d.list(ctx, nil)
	offers := map[string][]string{}
	for i := range hosts {
		for _, kind := range instance.Types {
			if d.Fits(hosts[i].Labels, cloud.InstanceSpec{Instance: instance, Placement: v1.Placement{Type: kind}}) {
				offers[kind] = append(offers[kind], hosts[i].Labels[corev1.LabelTopologyZone])
			}
		}
	}
	return offers, err
}

func (*driver) Architectures(context.Context, v1.Image) ([]string, error) {
	return nil, cloud.Untold("a URL does not tell it")
}

// LookUpSSHKeys has nothing to find, as Metal3 stores no keys.
func (*driver) LookUpSSHKeys(context.Context, v1.Instance) error { return nil }
