// Package drivers is the one list of clouds.
package drivers

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/aws"
	"drover.dev/drover/internal/cloud/digitalocean"
	"drover.dev/drover/internal/cloud/hetzner"
	"drover.dev/drover/internal/cloud/libvirt"
	"drover.dev/drover/internal/cloud/metal3"
	"drover.dev/drover/internal/cloud/openstack"
	"drover.dev/drover/internal/cloud/vultr"
)

// All returns the drivers that Drover ships.
func All() map[v1.Provider]cloud.Factory {
	return map[v1.Provider]cloud.Factory{
		v1.ProviderVultr:        vultr.New,
		v1.ProviderDigitalOcean: digitalocean.New,
		v1.ProviderHetzner:      hetzner.New,
		v1.ProviderAWS:          aws.New,
		v1.ProviderMetal3:       metal3.New,
		v1.ProviderOpenStack:    openstack.New,
		v1.ProviderLibvirt:      libvirt.New,
	}
}
