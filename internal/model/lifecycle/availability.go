package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// taintUninitialized is on a Node until a cloud controller manager has found its server.
const taintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

// noteAvailability adds to a status whether the Machine can take pods, and which kubelet it runs.
func noteAvailability(s *Snapshot, node *corev1.Node, status *v1.MachineStatus) {
	conditions := model.Conditions{List: &status.Conditions, Generation: s.Machine.Generation, Now: s.Now}
	if node != nil {
		status.KubeletVersion = sanitize.Shorten(sanitize.Line(node.Status.NodeInfo.KubeletVersion), 64)
	}
	verdict := model.True(v1.ReasonReady, "")
	switch ready := model.Condition(status.Conditions, v1.ConditionReady); {
	case !ready.IsTrue():
		// It is never Unknown, so that its time tells whether it has ever been True.
		verdict = model.False(ready.Reason, "it is not Ready")
	case node == nil && s.Machine.Spec.Bootstrap.ExpectsNode():
		// The cluster has not answered yet, and Ready is as it was stored.
		verdict = model.Verdict{}
	case node != nil:
		conditions.Set(v1.ConditionReady, model.True(ready.Reason, model.OtherKubelet(s.Machine.Spec.Version, status.KubeletVersion)))
		verdict = model.ReadyUnless(cmp.Or(s.startupTaint(node), symptomOf(node, s.Symptoms)))
	}
	if verdict.IsTrue() && model.Condition(status.Conditions, v1.ConditionAvailable).None() {
		// An upgrade must not start minReadySeconds over.
		conditions.Now = model.Since(status.Conditions, v1.ConditionReady)
	}
	conditions.Set(v1.ConditionAvailable, verdict)
}

// startupKeys are the startup taints that a Machine's Node registered with. Without a join token there is no record.
func startupKeys(machine *v1.Machine) []string {
	if !machine.Spec.Bootstrap.UsesToken() {
		return taintKeys(machine.Spec.StartupTaints)
	}
	var registered applied
	_ = json.Unmarshal([]byte(machine.Annotations[v1.AnnotationRegistered]), &registered) // There is none if it has no taints.
	return registered.StartupTaints
}

// startupTaint names a taint that another component has yet to remove.
func (s *Snapshot) startupTaint(node *corev1.Node) model.Cause {
	if len(node.Spec.Taints) == 0 {
		return model.Cause{}
	}
	startup, kept := startupKeys(s.Machine), taintKeys(s.Machine.Spec.Taints)
	for _, taint := range node.Spec.Taints {
		key, by := taintKey(taint.Key, taint.Effect), "the component that removes this startup taint"
		if taint.Key == taintUninitialized {
			by = "the cloud controller manager"
		} else if !slices.Contains(startup, key) || slices.Contains(kept, key) {
			continue
		}
		return model.Cause{Reason: v1.ReasonNodeInitializing, Message: fmt.Sprintf("Node %s is Ready, but has the taint %s; waiting for %s", node.Name, key, by)}
	}
	return model.Cause{}
}

func taintKeys(taints []v1.Taint) []string {
	keys := lists.Map(taints, func(taint v1.Taint) string { return taintKey(taint.Key, taint.Effect) })
	slices.Sort(keys)
	return keys
}

func symptomOf(node *corev1.Node, symptoms []v1.UnhealthyCondition) model.Cause {
	for _, symptom := range symptoms {
		if has := model.NodeCondition(node, corev1.NodeConditionType(symptom.Type)); has != nil && has.Status == symptom.Status {
			return model.Cause{Reason: v1.ReasonNodeUnhealthy, Message: sanitize.Message(fmt.Sprintf(
				"Node %s is Ready, but has %s=%s (%s), which its MachineHealthCheck lists", node.Name, has.Type, has.Status, has.Reason))}
		}
	}
	return model.Cause{}
}

// progressReason is how far a status has come toward taking pods.
func progressReason(status *v1.MachineStatus) string {
	ready := model.Condition(status.Conditions, v1.ConditionReady)
	if ready.IsTrue() {
		return cmp.Or(model.Condition(status.Conditions, v1.ConditionAvailable).Reason, ready.Reason)
	}
	return ready.Reason
}
