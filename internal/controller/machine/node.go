package machine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/runtime/workload"
)

// linkNode finds the Machine's Node, and remembers it by UID.
func (p *pass) linkNode(instance *cloud.Instance) {
	providerID := p.machine.Spec.ProviderID
	if model.Deleting(p.machine) {
		providerID = p.providerID()
	}
	if !p.state.Reachable() || providerID == "" || !p.machine.Spec.Bootstrap.ExpectsNode() || p.instance.Reason == v1.ReasonInstanceNotOwned {
		return
	}
	candidates := p.nodes.WithProviderID(providerID)
	for _, name := range []string{p.machine.Name, model.Either(p.status.NodeRef, &v1.NodeRef{}).Name} {
		if node := p.nodes.Named(name); node != nil {
			candidates = append(candidates, node)
		}
	}
	running := instance != nil && instance.State == cloud.Running
	if p.node = pickNode(p.machine, &p.status, providerID, running, candidates); p.node != nil {
		p.status.NodeRef = &v1.NodeRef{Name: p.node.Name, UID: p.node.UID}
	}
}

// pickNode returns the candidate that is the Machine's Node, or nil.
func pickNode(machine *v1.Machine, status *v1.MachineStatus, providerID string, running bool, candidates []*corev1.Node) *corev1.Node {
	var match *corev1.Node
	for _, node := range candidates {
		switch {
		case status.NodeRef != nil && node.UID == status.NodeRef.UID:
			return node
		case node.Spec.ProviderID != "":
			if cloud.NormalizeProviderID(node.Spec.ProviderID) == cloud.NormalizeProviderID(providerID) &&
				(match == nil || match.CreationTimestamp.Before(&node.CreationTimestamp)) {
				match = node
			}
		case workload.Identifies(node, machine.Name, string(machine.Spec.ID)):
			match = cmp.Or(match, node)
		case match == nil && (running || (status.NodeRef == nil && status.FailureReason == "")) && workload.Resembles(node, likeness(machine, status.Addresses)):
			// Once an instance is lost, or has had a Node and stopped running, its name and address may be another's.
			match = node
		}
	}
	return match
}

// likeness is what a Node must match that has neither a provider id nor the Machine's id. It is nil before the first attempt.
func likeness(machine *v1.Machine, addresses []corev1.NodeAddress) *v1.NodeLikeness {
	if machine.Spec.Attempt == nil {
		return nil
	}
	wanted := &v1.NodeLikeness{Name: machine.Name, NewerThan: machine.Spec.Attempt.Time}
	for _, address := range addresses {
		wanted.Addresses = append(wanted.Addresses, address.Address)
	}
	return wanted
}

// applied is the keys that Drover set on a Node, which are the only ones it may remove.
type applied struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Taints      []string `json:"taints,omitempty"`
}

func (a applied) encode() string {
	encoded, _ := json.Marshal(a) //nolint:errchkjson // Lists of strings always encode.
	return string(encoded)
}

func appliedFor(settings v1.Settings) applied {
	keys := applied{Labels: slices.Sorted(maps.Keys(settings.NodeLabels)), Annotations: slices.Sorted(maps.Keys(settings.NodeAnnotations))}
	for _, taint := range settings.Taints {
		keys.Taints = append(keys.Taints, taintKey(taint.Key, taint.Effect))
	}
	slices.Sort(keys.Taints)
	return keys
}

func taintKey(key string, effect corev1.TaintEffect) string { return key + ":" + string(effect) }

// noteRegistration records what the user data gives the Node, so that an edit before it joins can undo it.
func noteRegistration(machine *v1.Machine) {
	settings := v1.Settings{NodeLabels: machine.Spec.NodeLabels, Taints: machine.Spec.Taints}
	delete(machine.Annotations, v1.AnnotationRegistered)
	if machine.Spec.Bootstrap.UsesToken() && len(settings.NodeLabels)+len(settings.Taints) > 0 {
		model.Annotate(machine, v1.AnnotationRegistered, appliedFor(settings).encode())
	}
}

// dress returns the Node with the settings applied, and all that others put there untouched.
func dress(node *corev1.Node, machine *v1.Machine, settings v1.Settings) *corev1.Node {
	record, recorded := node.Annotations[v1.AnnotationApplied]
	if !recorded {
		record = machine.Annotations[v1.AnnotationRegistered]
	}
	var before applied
	_ = json.Unmarshal([]byte(record), &before) // Without a readable record, nothing is removed.

	dressed := node.DeepCopy()
	dressed.Labels = overlay(dressed.Labels, before.Labels, settings.NodeLabels)
	dressed.Annotations = overlay(dressed.Annotations, before.Annotations, settings.NodeAnnotations)
	now := appliedFor(settings)
	dressed.Spec.Taints = slices.DeleteFunc(dressed.Spec.Taints, func(taint corev1.Taint) bool {
		key := taintKey(taint.Key, taint.Effect)
		return slices.Contains(before.Taints, key) && !slices.Contains(now.Taints, key)
	})
	for _, taint := range settings.Taints {
		wanted := corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
		if i := slices.IndexFunc(dressed.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&wanted) }); i >= 0 {
			dressed.Spec.Taints[i].Value = taint.Value
		} else {
			dressed.Spec.Taints = append(dressed.Spec.Taints, wanted)
		}
	}
	dressed.Annotations[v1.AnnotationApplied] = now.encode()
	dressed.Annotations[v1.AnnotationMachine] = machine.Name
	dressed.Annotations[v1.AnnotationMachineNamespace] = machine.Namespace
	if dressed.Spec.ProviderID == "" {
		dressed.Spec.ProviderID = machine.Spec.ProviderID
	}
	if dressed.Spec.ProviderID != "" {
		// The provider id takes over. A label that no two Nodes share would make the autoscaler see no two alike.
		delete(dressed.Labels, v1.LabelMachineID)
	}
	return dressed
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

// keepNode brings the Node's labels, annotations, taints and provider id in line with the Machine.
func (p *pass) keepNode(ctx context.Context) {
	if p.node == nil || p.paused() {
		return
	}
	settings := *p.machine.Spec.Settings.DeepCopy()
	if driver := p.view.Driver; driver == nil {
		// Its labels are part of the record, and would be removed.
		return
	} else if required := driver.Traits().NodeLabels; required != nil {
		settings.NodeLabels = overlay(settings.NodeLabels, nil, required(p.machine.Spec.Instance))
	}
	if !p.outdated.None() && !slices.ContainsFunc(settings.Taints, func(t v1.Taint) bool { return t.Key == v1.TaintOutdated }) {
		settings.Taints = append(settings.Taints, v1.Taint{Key: v1.TaintOutdated, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	dressed := dress(p.node, p.machine, settings)
	addLabels(dressed, p.machine, p.cluster.Spec.CloudProvider)
	if _, cause := p.patchNode(ctx, dressed); !cause.None() {
		p.unapplied = cause
	}
}

// undressNode takes Drover's marks off a Node that is let go. The template's labels and taints stay.
func (p *pass) undressNode(ctx context.Context) (bool, model.Cause) {
	node := p.node.DeepCopy()
	for _, key := range []string{v1.AnnotationApplied, v1.AnnotationMachine, v1.AnnotationMachineNamespace} {
		delete(node.Annotations, key)
	}
	for _, key := range []string{v1.LabelPool, v1.LabelCapacityType, v1.LabelMachineID} {
		delete(node.Labels, key)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1.TaintOutdated })
	return p.patchNode(ctx, node)
}

func (p *pass) patchNode(ctx context.Context, wanted *corev1.Node) (bool, model.Cause) {
	if equality.Semantic.DeepEqual(p.node, wanted) {
		return true, model.Cause{}
	}
	// Taints are one list, so the patch is conditional, lest it undo another's.
	patch := client.MergeFromWithOptions(p.node, client.MergeFromWithOptimisticLock{})
	return p.inCluster(ctx, func(ctx context.Context, api kubernetes.Interface) error {
		data, err := patch.Data(wanted)
		if err == nil {
			_, err = api.CoreV1().Nodes().Patch(ctx, wanted.Name, patch.Type(), data, metav1.PatchOptions{})
		}
		if err != nil {
			return fmt.Errorf("updating Node %s: %w", wanted.Name, err)
		}
		return nil
	})
}
