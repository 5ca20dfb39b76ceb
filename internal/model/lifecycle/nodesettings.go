package lifecycle

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/revision"
)

// WantedNode returns the Node with the Machine's labels, annotations, taints and provider id, or nil if it
// cannot be told or may not be touched.
func WantedNode(s *Snapshot, d Decision) *corev1.Node {
	// The driver's labels are part of the record, and would be removed without it.
	if d.Node == nil || s.Paused() || s.View.Driver == nil {
		return nil
	}
	settings := *s.Machine.Spec.Settings.DeepCopy()
	if required := s.View.Driver.Traits().NodeLabels; required != nil {
		settings.NodeLabels = overlay(settings.NodeLabels, nil, required(s.Machine.Spec.Instance))
	}
	if !d.Outdated.None() && !slices.ContainsFunc(settings.Taints, func(t v1.Taint) bool { return t.Key == v1.TaintOutdated }) {
		settings.Taints = append(settings.Taints, v1.Taint{Key: v1.TaintOutdated, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	settings.NodeAnnotations = overlay(s.scaleDownGuard(d.Node), nil, settings.NodeAnnotations)
	wanted := applyNodeSettings(d.Node, s.Machine, settings)
	addLabels(wanted, s.Machine, s.Cluster.Spec.CloudProvider)
	// An adopted server was made from no template, and the Node of one that was taken back knows better.
	if s.Machine.Spec.Adoption == nil && s.Pool != nil && (wanted.Annotations[v1.AnnotationBlueprint] == "" || s.Machine.Status.NodeRef == nil) {
		wanted.Annotations[v1.AnnotationBlueprint] = revision.Of(s.Machine.Spec.Blueprint).Replacing()
	}
	// A Node whose reboot did not help stays cordoned until its pool replaces it.
	if repair := model.Either(d.Facts.Repair, &v1.Repair{}); !model.Deleting(s.Machine) && repair.Draining == nil && repair.Replace == nil {
		eviction.Unmark(wanted)
	}
	return wanted
}

// ReleasedNode returns a Node that is let go, without Drover's marks. The template's labels and taints stay.
func ReleasedNode(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	eviction.Unmark(node)
	if guardedByDrover(node) {
		delete(node.Annotations, annotationScaleDownDisabled)
	}
	for _, key := range []string{v1.AnnotationApplied, v1.AnnotationBlueprint, v1.AnnotationMachine, v1.AnnotationMachineNamespace} {
		delete(node.Annotations, key)
	}
	for _, key := range []string{v1.LabelPool, v1.LabelCapacityType, v1.LabelMachineID} {
		delete(node.Labels, key)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1.TaintOutdated })
	return node
}

// applied is the keys that Drover set on a Node, which are the only ones it may remove.
type applied struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Taints      []string `json:"taints,omitempty"`
	// StartupTaints are only in a Machine's record of its registration.
	StartupTaints []string `json:"startupTaints,omitempty"`
}

func (a applied) encode() string {
	encoded, _ := json.Marshal(a) //nolint:errchkjson // Lists of strings always encode.
	return string(encoded)
}

func appliedFor(settings v1.Settings) applied {
	return applied{Labels: slices.Sorted(maps.Keys(settings.NodeLabels)), Annotations: slices.Sorted(maps.Keys(settings.NodeAnnotations)), Taints: taintKeys(settings.Taints)}
}

func taintKey(key string, effect corev1.TaintEffect) string { return key + ":" + string(effect) }

// NoteRegistration records what the user data gives the Node, so that an edit before it joins can undo it.
func NoteRegistration(machine *v1.Machine) {
	keys := appliedFor(v1.Settings{NodeLabels: machine.Spec.NodeLabels, Taints: machine.Spec.Taints})
	keys.StartupTaints = taintKeys(machine.Spec.StartupTaints)
	delete(machine.Annotations, v1.AnnotationRegistered)
	if machine.Spec.Bootstrap.UsesToken() && len(keys.Labels)+len(keys.Taints)+len(keys.StartupTaints) > 0 {
		model.Annotate(machine, v1.AnnotationRegistered, keys.encode())
	}
}

// applyNodeSettings returns the Node with the settings applied, and all that others put there untouched.
func applyNodeSettings(node *corev1.Node, machine *v1.Machine, settings v1.Settings) *corev1.Node {
	record, recorded := node.Annotations[v1.AnnotationApplied]
	if !recorded {
		record = machine.Annotations[v1.AnnotationRegistered]
	}
	var before applied
	_ = json.Unmarshal([]byte(record), &before) // Without a readable record, nothing is removed.

	wanted := node.DeepCopy()
	wanted.Labels = overlay(wanted.Labels, before.Labels, settings.NodeLabels)
	wanted.Annotations = overlay(wanted.Annotations, before.Annotations, settings.NodeAnnotations)
	now := appliedFor(settings)
	if !model.HasServed(machine) {
		// A startup taint that the template has dropped may have no other component to remove it.
		listed := taintKeys(settings.StartupTaints)
		before.Taints = append(before.Taints, slices.DeleteFunc(startupKeys(machine), func(key string) bool { return slices.Contains(listed, key) })...)
	}
	wanted.Spec.Taints = slices.DeleteFunc(wanted.Spec.Taints, func(taint corev1.Taint) bool {
		key := taintKey(taint.Key, taint.Effect)
		return slices.Contains(before.Taints, key) && !slices.Contains(now.Taints, key)
	})
	for _, taint := range settings.Taints {
		added := corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
		if i := slices.IndexFunc(wanted.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&added) }); i >= 0 {
			wanted.Spec.Taints[i].Value = taint.Value
		} else {
			wanted.Spec.Taints = append(wanted.Spec.Taints, added)
		}
	}
	wanted.Annotations[v1.AnnotationApplied] = now.encode()
	wanted.Annotations[v1.AnnotationMachine] = machine.Name
	wanted.Annotations[v1.AnnotationMachineNamespace] = machine.Namespace
	if wanted.Spec.ProviderID == "" {
		wanted.Spec.ProviderID = machine.Spec.ProviderID
	}
	if wanted.Spec.ProviderID != "" {
		// The provider id takes over. A label that no two Nodes share would make the autoscaler see no two alike.
		delete(wanted.Labels, v1.LabelMachineID)
	}
	return wanted
}

// addLabels gives a Node the labels that follow from its Machine. A zone or a type that it has is another's, and stays.
func addLabels(node *corev1.Node, machine *v1.Machine, mode v1.CloudProviderMode) {
	placement := model.Either(machine.Spec.Attempt, &v1.Attempt{}).Placement
	for key, value := range bootstrap.PlacementLabels(placement, mode) {
		if _, has := node.Labels[key]; !has {
			node.Labels[key] = value
		}
	}
	maps.Copy(node.Labels, bootstrap.OwnLabels(model.PoolOf(machine).Name, placement))
}

func overlay(values map[string]string, before []string, wanted map[string]string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	for _, key := range before {
		delete(values, key)
	}
	maps.Copy(values, wanted)
	return values
}

// annotationScaleDownDisabled keeps cluster-autoscaler from removing a Node.
const annotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// scaleDownGuard returns the annotation for a Node that may look idle to the autoscaler, but is not its to remove.
func (s *Objects) scaleDownGuard(node *corev1.Node) map[string]string {
	m := s.Machine
	if s.Pool == nil || !model.Autoscaled(s.Pool) || (node.Annotations[annotationScaleDownDisabled] == "true" && !guardedByDrover(node)) {
		return nil
	}
	if model.Flagged(m, v1.AnnotationDoNotDisrupt) || m.Annotations[v1.AnnotationKeptUntil] != "" || slices.Contains(s.Pool.PoolStatus().Successors, m.Name) {
		return map[string]string{annotationScaleDownDisabled: "true"}
	}
	return nil
}

func guardedByDrover(node *corev1.Node) bool {
	return strings.Contains(node.Annotations[v1.AnnotationApplied], strconv.Quote(annotationScaleDownDisabled))
}
