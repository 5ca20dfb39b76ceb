package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// Keys that cluster-autoscaler reads under these names whatever its API group.
const (
	capacityPrefix       = "capacity.cluster-autoscaler.kubernetes.io/"
	autoscalerDeployment = "cluster.x-k8s.io/deployment-name"
	autoscalerRevision   = "machinedeployment.clusters.x-k8s.io/revision"
)

// Hints is the capacity annotations that Drover wrote, and the instance type they describe.
type Hints struct {
	Type   string            `json:"type,omitempty"`
	Arch   string            `json:"arch,omitempty"`
	Values map[string]string `json:"values,omitempty"`
}

func lastHints(pool v1.Pool) Hints {
	var last Hints
	_ = json.Unmarshal([]byte(pool.GetAnnotations()[v1.AnnotationApplied]), &last) // Without a record, nothing is ours.
	return last
}

// TypeToLookUp returns the instance type whose capacity the hints lack, or "".
func TypeToLookUp(pool v1.Pool) string {
	preferred := pool.PoolSpec().Template.Spec.Instance.Types[0]
	if _, autoscaled := pool.GetAnnotations()[v1.AnnotationAutoscalerMax]; !autoscaled || lastHints(pool).Type == preferred {
		return ""
	}
	return preferred
}

// HintsFor describes a Node of the preferred type, so that the autoscaler can scale from zero. capacity is that
// of TypeToLookUp, or nil while it is not known.
func HintsFor(pool v1.Pool, capacity *cloud.Capacity) Hints {
	if _, autoscaled := pool.GetAnnotations()[v1.AnnotationAutoscalerMax]; !autoscaled {
		return Hints{}
	}
	spec, wanted := pool.PoolSpec().Template.Spec, lastHints(pool)
	if preferred := TypeToLookUp(pool); preferred != "" {
		if capacity == nil {
			return wanted
		}
		wanted = Hints{Type: preferred, Arch: capacity.Arch, Values: map[string]string{
			"cpu": fmt.Sprint(capacity.CPUs), "memory": fmt.Sprintf("%dMi", capacity.MemoryMiB),
		}}
		if capacity.DiskGiB > 0 {
			wanted.Values["ephemeral-disk"] = fmt.Sprintf("%dGi", capacity.DiskGiB)
		}
		if capacity.GPUs > 0 {
			wanted.Values["gpu-count"], wanted.Values["gpu-type"] = fmt.Sprint(capacity.GPUs), capacity.GPUResource
		}
	}
	nodeLabels := map[string]string{}
	if wanted.Arch != "" {
		nodeLabels[corev1.LabelArchStable] = wanted.Arch
	}
	maps.Copy(nodeLabels, spec.NodeLabels)
	var labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(nodeLabels)) {
		labels = append(labels, key+"="+nodeLabels[key])
	}
	for _, taint := range spec.Taints {
		taints = append(taints, fmt.Sprintf("%s=%s:%s", taint.Key, taint.Value, taint.Effect))
	}
	values := map[string]string{}
	maps.Copy(values, wanted.Values)
	values["labels"], values["taints"] = strings.Join(labels, ","), strings.Join(taints, ",")
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	wanted.Values = values
	return wanted
}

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
