package vultr_test

import (
	"fmt"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
)

const providerID = `vultr://[0-9a-f-]{36}`

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		New: vultr.New, API: vultrsim.New, ProviderID: providerID,
		Instance: v1.Instance{Types: []string{"vc2-2c-4gb"}, Zones: []string{"ewr"}, Image: "2284"},
		Group:    func(instance *v1.Instance, id string) { instance.Vultr = &v1.VultrInstance{FirewallGroupID: id} },
		Refusals: []conformance.Refusal{
			{Reply: vultrsim.SoldOut, Class: cloud.NoCapacity, Pattern: `not available in the selected region`},
			{Reply: vultrsim.NeedsAccess, Class: cloud.OverQuota, Pattern: `open a support request`},
			{Reply: vultrsim.NeedsBlockDevice, Class: cloud.Invalid, Pattern: `^instance.types: .*local disk.*block devices are required`},
			{Reply: vultrsim.UnknownWords, Class: cloud.Invalid, Pattern: simcore.UnknownWords},
		},
		BadAccounts: map[string]v1.CloudAccountSpec{"^spec.endpoint": {Endpoint: "https://api.invalid:port", SecretRef: &v1.SecretRef{Name: "cloud"}}},
		Capacity:    cloud.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 80},
	})
}

var metal = conformance.Subject{
	New: vultr.New, API: vultrsim.New, ProviderID: providerID,
	Instance: v1.Instance{Types: []string{"vbm-4c-32gb"}, Zones: []string{"ewr"}, Image: "2284", Vultr: &v1.VultrInstance{BareMetal: true}},
	Capacity: cloud.Capacity{CPUs: 8, MemoryMiB: 32768, DiskGiB: 240},
	Skip:     []string{"regroup"},
}

func TestConformanceOfBareMetal(t *testing.T) { conformance.Run(t, metal) }

func TestEveryVPCAddressIsReported(t *testing.T) {
	for plan, bareMetal := range map[string]bool{"vbm-4c-32gb": true, "vc2-2c-4gb": false} {
		b := conformance.NewBench(t, metal)
		spec := b.Spec()
		spec.Placement.Type, spec.Instance.Vultr = plan, &v1.VultrInstance{BareMetal: bareMetal, VPCs: map[string]v1.CloudNames{"ewr": {"front", "back"}}}
		id, _ := b.Create(spec)
		if configurer := b.Driver.(cloud.Configurer); configurer.NeedsConfiguring(spec) {
			b.Must(configurer.Configure(t.Context(), id, spec))
		}
		const want = "[{InternalIP 10.1.0.1} {InternalIP 10.2.0.1} {ExternalIP 198.18.0.1}]"
		conformance.Equal(b, plan+" by id", fmt.Sprint(b.Get(id).Addresses), want)
		conformance.Equal(b, plan+" listed", fmt.Sprint(b.Listed()[id].Addresses), want)
	}
}

func TestPlansGiveTheirGPUs(t *testing.T) {
	b := conformance.NewBench(t, metal)
	for plan, want := range map[string]string{
		"vc2-2c-4gb": "0 ", "vcg-a40-6c-30g-12vram": "1 nvidia.com/gpu", "vcg-l40s-32c-375g-96vram": "2 nvidia.com/gpu", "vcg-mi325x-252c-2872g-1536vram": "1 amd.com/gpu",
	} {
		capacity, err := b.Driver.Capacity(t.Context(), plan, v1.Instance{})
		b.Must(err)
		conformance.Equal(b, plan, fmt.Sprint(capacity.GPUs, " ", capacity.GPUResource), want)
	}
}
