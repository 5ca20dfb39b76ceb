package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/launch"
)

const capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"

// What a Node lacks of the size that a catalogue gives, before any reservation. Too little makes the autoscaler
// pass over a pod that just fits, and too much makes it buy servers for one that never will.
const (
	// kernelShare and kernelLeast are for the firmware and the kernel.
	kernelShare = 0.075
	kernelLeast = 128 << 20
	// diskShare is for the partitions and the file system, and for catalogues that count in GB.
	diskShare = 0.1
)

// Hints is the capacity annotations that Drover wrote, and the instance types they describe.
type Hints struct {
	Type   string            `json:"type,omitempty"`
	Arch   string            `json:"arch,omitempty"`
	Values map[string]string `json:"values,omitempty"`
}

// mixedArch matches no pod that asks for an architecture.
const mixedArch = "mixed"

func lastHints(pool v1.Pool) Hints {
	var last Hints
	_ = json.Unmarshal([]byte(pool.GetAnnotations()[v1.AnnotationApplied]), &last) // Without a record, nothing is ours.
	return last
}

// Catalogue is what a cloud says of a pool's types.
type Catalogue struct {
	// Sizes lacks the types that the cloud does not have. Pending is true until it has answered for all.
	Sizes   []cloud.Capacity
	Pending bool
	// Labels are those that the driver puts on Nodes.
	Labels map[string]string
}

// Hints describes what every new Node of the pool will offer, so that the autoscaler can scale from zero.
func (s *Snapshot) Hints(catalogue Catalogue) Hints {
	if !model.Autoscaled(s.Pool) {
		return Hints{}
	}
	if catalogue.Pending {
		return lastHints(s.Pool)
	}
	blueprint := s.Blueprint()
	hints := Hints{Type: strings.Join(blueprint.Instance.Types, ","), Values: map[string]string{}}
	if len(catalogue.Sizes) > 0 {
		least := smallest(catalogue.Sizes)
		hints.Arch, hints.Values = least.Arch, allocatable(least, bootstrap.ReservationsOf(blueprint.Bootstrap))
	}
	nodeLabels := s.nodeLabels(blueprint, catalogue.Labels, hints.Arch)
	labels := lists.Map(slices.Sorted(maps.Keys(nodeLabels)), func(key string) string { return key + "=" + nodeLabels[key] })
	taints := lists.Map(s.Pool.PoolSpec().Template.Spec.Taints, func(taint v1.Taint) string { return fmt.Sprintf("%s=%s:%s", taint.Key, taint.Value, taint.Effect) })
	hints.Values["labels"], hints.Values["taints"] = strings.Join(labels, ","), strings.Join(taints, ",")
	maps.DeleteFunc(hints.Values, func(_, value string) bool { return value == "" })
	return hints
}

// smallest returns what all of the sizes have.
func smallest(sizes []cloud.Capacity) cloud.Capacity {
	least := sizes[0]
	for _, size := range sizes[1:] {
		least.CPUs, least.MemoryMiB = min(least.CPUs, size.CPUs), min(least.MemoryMiB, size.MemoryMiB)
		least.DiskGiB, least.GPUs = min(least.DiskGiB, size.DiskGiB), min(least.GPUs, size.GPUs)
		if size.GPUResource != least.GPUResource {
			least.GPUs = 0
		}
		if size.Arch != least.Arch {
			least.Arch = mixedArch
		}
	}
	return least
}

func allocatable(size cloud.Capacity, kubelet bootstrap.Reservations) map[string]string {
	memory, disk := float64(size.MemoryMiB<<20), float64(size.DiskGiB<<30)*(1-diskShare)
	memory -= max(memory*kernelShare, kernelLeast)
	mebibytes := func(bytes float64) string { return fmt.Sprintf("%dMi", max(int64(bytes)>>20, 1)) }
	values := map[string]string{
		"cpu":     resource.NewMilliQuantity(max(int64(math.Round(1000*kubelet.Left(corev1.ResourceCPU, float64(size.CPUs)))), 1), resource.DecimalSI).String(),
		"memory":  mebibytes(kubelet.Left(corev1.ResourceMemory, memory)),
		"maxPods": kubelet.MaxPods,
	}
	if size.DiskGiB > 0 {
		values["ephemeral-disk"] = mebibytes(kubelet.Left(corev1.ResourceEphemeralStorage, disk))
	}
	if size.GPUs > 0 {
		values["gpu-count"], values["gpu-type"] = fmt.Sprint(size.GPUs), size.GPUResource
	}
	return values
}

// nodeLabels returns the labels that a Node has in every one of the pool's placements.
func (s *Snapshot) nodeLabels(blueprint v1.Blueprint, required map[string]string, arch string) map[string]string {
	account := model.Either(s.Accounts[blueprint.AccountName].Object, &v1.CloudAccount{})
	external := s.Cluster != nil && s.Cluster.Spec.CloudProvider == v1.CloudProviderExternal
	var shared map[string]string
	for _, placement := range (launch.Market{Instance: blueprint.Instance, DefaultZone: account.Spec.Region}).Placements() {
		labels := bootstrap.PlacementLabels(placement, v1.CloudProviderNone)
		if zone := labels[corev1.LabelTopologyZone]; external && slices.Contains(zonesAreRegions, account.Spec.Provider) && zone != "" {
			labels[corev1.LabelTopologyRegion] = zone
			delete(labels, corev1.LabelTopologyZone)
		}
		if arch != "" {
			labels[corev1.LabelArchStable] = arch
		}
		maps.Copy(labels, s.Pool.PoolSpec().Template.Spec.NodeLabels)
		maps.Copy(labels, required)
		maps.Copy(labels, bootstrap.OwnLabels(s.Pool.GetName(), placement))
		if shared == nil {
			shared = labels
		}
		maps.DeleteFunc(shared, func(key, value string) bool { return labels[key] != value })
	}
	return shared
}

// zonesAreRegions are the clouds whose controller manager puts what Drover calls a zone in the region's label.
var zonesAreRegions = []v1.Provider{v1.ProviderDigitalOcean, v1.ProviderHetzner, v1.ProviderVultr}

// publishHints writes the annotations. One that a user has given another value is the user's.
func publishHints(pool v1.Pool, wanted Hints) {
	annotations := pool.GetAnnotations()
	for key, value := range lastHints(pool).Values {
		if annotations[capacityPrefix+key] == value {
			delete(annotations, capacityPrefix+key)
		}
	}
	delete(annotations, v1.AnnotationApplied)
	if wanted.Type == "" {
		return
	}
	for key, value := range wanted.Values {
		if _, taken := annotations[capacityPrefix+key]; !taken {
			annotations[capacityPrefix+key] = value
		}
	}
	if record, err := json.Marshal(wanted); err == nil {
		annotations[v1.AnnotationApplied] = string(record)
	}
}
