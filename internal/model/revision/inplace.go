package revision

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// InPlace is the part of a template that reaches existing Machines.
type InPlace struct {
	Metadata v1.TemplateMetadata `json:"metadata,omitzero"`
	Settings v1.Settings         `json:"spec,omitzero"`

	encoded string
	// target is zero unless the instance's tags and groups are part of it.
	target Target
}

// InPlaceOf returns that part of a template.
func InPlaceOf(template *v1.MachineTemplate) InPlace {
	template = template.DeepCopy()
	part := InPlace{Metadata: template.Metadata, Settings: template.Spec.Settings}
	// A pool with an invalid key stands still, but it can be deleted, and must then pass the rest on.
	for _, values := range []map[string]string{part.Metadata.Labels, part.Metadata.Annotations, part.Settings.NodeLabels, part.Settings.NodeAnnotations} {
		maps.DeleteFunc(values, func(key, _ string) bool { return len(content.IsLabelKey(key)) > 0 })
	}
	encoded, _ := json.Marshal(part) //nolint:errchkjson // Strings always encode.
	part.encoded = string(encoded)
	return part
}

// Toward adds the tags and groups of a pool's target, if the pool changes those in place.
func (now InPlace) Toward(target Target) InPlace {
	now.target = target
	return now
}

// ownLabels are the labels that Drover keeps on a pool's Machine.
func ownLabels(machine *v1.Machine) [3][2]string {
	return [3][2]string{{v1.LabelCluster, machine.Spec.ClusterName}, {v1.LabelSet, machine.Spec.SetName}, {v1.LabelDeployment, machine.Spec.DeploymentName}}
}

// String changes whenever there is something new to apply.
func (now InPlace) String() string {
	if now.target.inPlace {
		return now.encoded + now.target.Fingerprint.Whole
	}
	return now.encoded
}

// AppliedTo reports whether the Machine has had this applied.
func (now InPlace) AppliedTo(machine *v1.Machine) bool {
	for _, label := range ownLabels(machine) {
		if machine.Labels[label[0]] != label[1] {
			return false
		}
	}
	return machine.Annotations[v1.AnnotationApplied] == now.encoded && now.target.Update(machine) == machine.Spec.InstanceUpdate
}

// ApplyTo carries over only what changed in the template since it was last applied. So what others have set
// on the Machine stays, and a hook that its owner has removed does not come back.
func (now InPlace) ApplyTo(machine *v1.Machine) {
	var was InPlace
	_ = json.Unmarshal([]byte(machine.Annotations[v1.AnnotationApplied]), &was) // Without a record, nothing is removed.
	stamp := machine.Annotations[v1.AnnotationUID]

	machine.Labels = mergeMap(machine.Labels, was.Metadata.Labels, now.Metadata.Labels)
	machine.Annotations = mergeMap(machine.Annotations, was.Metadata.Annotations, now.Metadata.Annotations)
	spec, before, after := &machine.Spec.Settings, &was.Settings, &now.Settings
	spec.NodeLabels = mergeMap(spec.NodeLabels, before.NodeLabels, after.NodeLabels)
	spec.NodeAnnotations = mergeMap(spec.NodeAnnotations, before.NodeAnnotations, after.NodeAnnotations)
	taintName := func(t v1.Taint) string { return t.Key + ":" + string(t.Effect) }
	spec.Taints = mergeList(spec.Taints, before.Taints, after.Taints, taintName)
	spec.StartupTaints = mergeList(spec.StartupTaints, before.StartupTaints, after.StartupTaints, taintName)
	hooks, hookName := &spec.LifecycleHooks, func(h v1.Hook) string { return h.Name }
	hooks.PreDrain = mergeList(hooks.PreDrain, before.LifecycleHooks.PreDrain, after.LifecycleHooks.PreDrain, hookName)
	hooks.PreTerminate = mergeList(hooks.PreTerminate, before.LifecycleHooks.PreTerminate, after.LifecycleHooks.PreTerminate, hookName)
	mergeValue(&spec.DrainTimeout, before.DrainTimeout, after.DrainTimeout)
	mergeValue(&spec.VolumeDetachTimeout, before.VolumeDetachTimeout, after.VolumeDetachTimeout)
	mergeValue(&spec.DeletionPolicy, before.DeletionPolicy, after.DeletionPolicy)

	machine.Spec.InstanceUpdate = now.target.Update(machine)
	for _, label := range ownLabels(machine) {
		if machine.Labels[label[0]] = label[1]; label[1] == "" {
			delete(machine.Labels, label[0])
		}
	}
	machine.Annotations[v1.AnnotationApplied], machine.Annotations[v1.AnnotationUID] = now.encoded, stamp
}

func mergeValue[T comparable](has *T, was, now T) {
	if was != now {
		*has = now
	}
}

func mergeMap(has, was, now map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, has)
	for key := range was {
		if _, kept := now[key]; !kept {
			delete(merged, key)
		}
	}
	for key, value := range now {
		if old, existed := was[key]; !existed || old != value {
			merged[key] = value
		}
	}
	return merged
}

func mergeList[T comparable](has, was, now []T, key func(T) string) []T {
	find := func(list []T, item T) int {
		return slices.IndexFunc(list, func(other T) bool { return key(other) == key(item) })
	}
	merged := slices.DeleteFunc(slices.Clone(has), func(item T) bool { return find(was, item) >= 0 && find(now, item) < 0 })
	for _, item := range now {
		if i := find(merged, item); slices.Contains(was, item) {
			continue
		} else if i >= 0 {
			merged[i] = item
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

// Intended returns the Machine with the settings that its pool's template gives it, whether or not they have
// reached it yet. The pool may be nil.
func Intended(machine *v1.Machine, pool v1.Pool) *v1.Machine {
	if !model.Belongs(machine, pool) {
		return machine
	}
	if now := InPlaceOf(&pool.PoolSpec().Template); machine.Annotations[v1.AnnotationApplied] != now.encoded {
		machine = machine.DeepCopy()
		now.ApplyTo(machine)
	}
	return machine
}
