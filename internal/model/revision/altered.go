package revision

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "drover.dev/drover/api/v1"
)

// Altered names a field in which a Machine or a MachineSet was not stored as it was sent, if that makes it another
// revision's or another pool's. Otherwise it returns "".
func Altered(sent, stored runtime.Object) string {
	return firstDifference("spec", essence(sent), essence(stored))
}

// Difference names a field in which two revisions differ.
func Difference(a, b v1.Blueprint) string {
	of := func(blueprint v1.Blueprint) json.RawMessage {
		var spec v1.MachineSpec
		spec.Blueprint = Normalize(blueprint)
		return encode(spec)
	}
	return firstDifference("template.spec", of(a), of(b))
}

// SettingsDifference is Difference for the fields that change in place.
func SettingsDifference(a, b v1.Settings) string {
	of := func(settings v1.Settings) json.RawMessage {
		var spec v1.MachineSpec
		spec.Settings = settings
		return encode(spec)
	}
	return firstDifference("template.spec", of(a), of(b))
}

func essence(object runtime.Object) json.RawMessage {
	switch o := object.(type) {
	case *v1.Machine:
		spec := v1.MachineSpec{ClusterName: o.Spec.ClusterName, SetName: o.Spec.SetName, DeploymentName: o.Spec.DeploymentName, Allocation: o.Spec.Allocation}
		spec.Blueprint = Normalize(o.Spec.Blueprint)
		return encode(spec)
	case *v1.MachineSet:
		spec := v1.MachineSetSpec{DeploymentName: o.Spec.DeploymentName}
		spec.ClusterName, spec.Template.Spec.Blueprint = o.Spec.ClusterName, Normalize(o.Spec.Template.Spec.Blueprint)
		return encode(spec)
	default:
		return nil
	}
}

func encode[Spec v1.MachineSpec | v1.MachineSetSpec](spec Spec) json.RawMessage {
	encoded, _ := json.Marshal(spec) //nolint:errchkjson // What the API server has stored always encodes.
	return encoded
}

func firstDifference(path string, a, b json.RawMessage) string {
	if bytes.Equal(a, b) {
		return ""
	}
	var was, is map[string]json.RawMessage
	// What is no object has no fields, and ends the path.
	_, _ = json.Unmarshal(a, &was), json.Unmarshal(b, &is)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(is)), slices.Sorted(maps.Keys(was))) {
		if below := firstDifference(path+"."+key, was[key], is[key]); below != "" {
			return below
		}
	}
	return path
}
