package controller

import (
	"k8s.io/client-go/rest"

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

// Drivers returns the drivers that Drover ships.
func Drivers() map[v1.Provider]cloud.Factory {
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

// withAccess gives the drivers what they may use of Drover's own access. Like a local cluster, its cloud
// credentials are only for its own namespace: other namespaces are other tenants.
func withAccess(options Options, local *rest.Config) map[v1.Provider]cloud.Factory {
	drivers := map[v1.Provider]cloud.Factory{}
	for provider, factory := range options.Drivers {
		drivers[provider] = func(config cloud.Config) (cloud.Driver, error) {
			config.Local, config.Ambient = local, options.AmbientCredentials && config.Namespace == options.Namespace
			return factory(config)
		}
	}
	return drivers
}
