package openstack

import (
	"context"

	"github.com/gophercloud/gophercloud/v2"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func (d *driver) Zones(ctx context.Context) (zones []string, err error) {
	var body struct {
		Zones []struct {
			Name string `json:"zoneName"`
		} `json:"availabilityZoneInfo"`
	}
	err = d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		if _, err := api.Get(ctx, api.ServiceURL("os-availability-zone"), &body, nil); err != nil {
			return err
		}
		return readable(body.Zones != nil)
	})
	for _, zone := range body.Zones {
		zones = append(zones, zone.Name)
	}
	return zones, err
}

// LookUp resolves only what the instance names. A port without a network may get the cluster's.
func (d *driver) LookUp(ctx context.Context, instance v1.Instance) error {
	w := d.within(ctx)
	find := func(field string, k kind, references ...string) {
		for _, reference := range references {
			if reference != "" && w.Failure == nil {
				w.resolve(field, k, reference)
			}
		}
	}
	wanted := settingsOf(instance)
	find("instance.image", images, string(instance.Image))
	find("instance.openstack.serverGroup", serverGroups, wanted.ServerGroup)
	find("instance.openstack.securityGroups", securityGroups, wanted.SecurityGroups...)
	for _, port := range wanted.Ports {
		find("instance.openstack.ports", networks, port.Network)
		find("instance.openstack.ports", subnets, port.Subnet)
		find("instance.openstack.ports", securityGroups, port.SecurityGroups...)
	}
	if wanted.FloatingIP != nil {
		find("instance.openstack.floatingIP.network", networks, wanted.FloatingIP.Network)
	}
	return w.Failure.OrNil()
}

func (*driver) Offers(_ context.Context, instance v1.Instance) (offers map[string][]string, err error) {
	if len(instance.Zones) > 0 {
		err = cloud.Untold("only Nova's scheduler knows which zone can hold a flavor")
	}
	return offers, err
}

func (*driver) Architectures(context.Context, v1.Image) ([]string, error) {
	return nil, cloud.Untold("a flavor has none, and Nova picks a host that fits the image")
}

func (d *driver) LookUpSSHKeys(ctx context.Context, instance v1.Instance) error {
	name := settingsOf(instance).KeyPair
	if name == "" {
		return nil
	}
	found, err := d.within(ctx).exists(nova, "os-keypairs", name)
	if err == nil && !found {
		return cloud.NoSSHKey("instance.openstack.keyPair", name, "openstack keypair list shows those of the account's user")
	}
	return err
}
