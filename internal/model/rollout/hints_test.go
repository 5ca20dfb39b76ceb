package rollout

import (
	"maps"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

func TestHints(t *testing.T) {
	small, big := cloud.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 80}, cloud.Capacity{CPUs: 8, MemoryMiB: 16384, DiskGiB: 40, GPUs: 1, GPUResource: "gpu"}
	const own = "drover.dev/capacity-type=OnDemand,drover.dev/pool=web"
	for name, test := range map[string]struct {
		edit  func(*Snapshot, *v1.MachineTemplateSpec)
		sizes []cloud.Capacity
		want  map[string]string
	}{
		"one placement": {func(_ *Snapshot, spec *v1.MachineTemplateSpec) { spec.Instance.Zones = []string{"a"} }, []cloud.Capacity{small}, map[string]string{
			"cpu": "2", "memory": "3688Mi", "ephemeral-disk": "66355Mi", "labels": own + ",node.kubernetes.io/instance-type=small,topology.kubernetes.io/zone=a",
		}},
		"what several have in common": {func(_ *Snapshot, spec *v1.MachineTemplateSpec) {
			spec.Instance.Types, spec.Instance.Zones, spec.Instance.CapacityTypes = []string{"big", "small"}, []string{"a", "b"}, []v1.CapacityType{v1.Spot, v1.OnDemand}
		}, []cloud.Capacity{big, small}, map[string]string{"cpu": "2", "memory": "3688Mi", "ephemeral-disk": "33177Mi", "labels": "drover.dev/pool=web"}},
		"reservations, and a cloud controller": {func(s *Snapshot, spec *v1.MachineTemplateSpec) {
			s.Cluster.Spec.CloudProvider, s.Accounts["cloud"].Object.Spec.Provider, spec.Instance.Zones = v1.CloudProviderExternal, v1.ProviderHetzner, []string{"a"}
			spec.Bootstrap = &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{
				KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"maxPods":42,"kubeReserved":{"cpu":"200m","memory":"1Gi"},"systemReserved":{"cpu":"1"}}`)},
				KubeletExtraArgs:     v1.Texts{"system-reserved": "cpu=100m", "eviction-hard": "memory.available<10%,nodefs.available<50%"},
			}}
		}, []cloud.Capacity{small}, map[string]string{
			"cpu": "1700m", "memory": "2385Mi", "ephemeral-disk": "36864Mi", "maxPods": "42", "labels": own + ",node.kubernetes.io/instance-type=small,topology.kubernetes.io/region=a",
		}},
		"a type that the cloud lacks": {func(*Snapshot, *v1.MachineTemplateSpec) {}, nil, map[string]string{"labels": own + ",node.kubernetes.io/instance-type=small"}},
	} {
		s := settled(0)
		model.Annotate(s.Pool, v1.AnnotationAutoscalerMax, "5")
		test.edit(s, &s.Pool.PoolSpec().Template.Spec)
		if got := s.Hints(Catalogue{Sizes: test.sizes}).Values; !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
