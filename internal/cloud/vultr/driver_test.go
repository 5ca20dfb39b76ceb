package vultr_test

import (
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/vultr"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
)

const providerID = `vultr://[0-9a-f-]{36}`

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		New: vultr.New, API: vultrsim.New, ProviderID: providerID,
		Instance:    v1.Instance{Types: []string{"vc2-2c-4gb"}, Zones: []string{"ewr"}, Image: "2284"},
		BadAccounts: map[string]v1.CloudAccountSpec{"^spec.endpoint": {Endpoint: "https://api.invalid:port", SecretRef: &v1.SecretRef{Name: "cloud"}}},
		Capacity:    cloud.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 80},
	})
}

func TestConformanceOfBareMetal(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		New: vultr.New, API: vultrsim.New, ProviderID: providerID,
		Instance: v1.Instance{Types: []string{"vbm-4c-32gb"}, Zones: []string{"ewr"}, Image: "2284", Vultr: &v1.VultrInstance{BareMetal: true}},
		Capacity: cloud.Capacity{CPUs: 8, MemoryMiB: 32768, DiskGiB: 240},
	})
}
