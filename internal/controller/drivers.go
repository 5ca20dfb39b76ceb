package controller

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/digitalocean"
	"drover.dev/drover/internal/cloud/hetzner"
	"drover.dev/drover/internal/cloud/openstack"
	"drover.dev/drover/internal/cloud/vultr"
)

// Drivers returns the drivers that Drover ships.
func Drivers() map[v1.Provider]cloud.Factory {
	return map[v1.Provider]cloud.Factory{
		v1.ProviderVultr:        vultr.New,
		v1.ProviderDigitalOcean: digitalocean.New,
		v1.ProviderHetzner:      hetzner.New,
		v1.ProviderOpenStack:    openstack.New,
	}
}
