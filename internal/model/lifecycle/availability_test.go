package lifecycle

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestAvailability(t *testing.T) {
	readySince := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	tainted := func(key string) func(*Snapshot, *corev1.Node) {
		return func(_ *Snapshot, node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	for name, test := range map[string]struct {
		edit          func(*Snapshot, *corev1.Node)
		reason, words string
	}{
		"another's taint":        {tainted("theirs"), v1.ReasonReady, ""},
		"the cloud controller's": {tainted(taintUninitialized), v1.ReasonNodeInitializing, "cloud controller manager"},
		"a startup taint":        {tainted("cni"), v1.ReasonNodeInitializing, "cni:NoSchedule"},
		"one that the template has dropped": {func(s *Snapshot, node *corev1.Node) {
			s.Machine.Spec.StartupTaints = nil
			tainted("cni")(s, node)
		}, v1.ReasonNodeInitializing, "cni"},
		"one that the template has gained since": {func(s *Snapshot, node *corev1.Node) {
			s.Machine.Spec.StartupTaints = []v1.Taint{{Key: "later", Effect: corev1.TaintEffectNoSchedule}}
			tainted("later")(s, node)
		}, v1.ReasonReady, ""},
		"a listed condition": {func(s *Snapshot, node *corev1.Node) {
			s.Symptoms = []v1.UnhealthyCondition{{Type: "KernelDeadlock", Status: corev1.ConditionTrue}}
			node.Status.Conditions = []corev1.NodeCondition{{Type: "KernelDeadlock", Status: corev1.ConditionTrue}}
		}, v1.ReasonNodeUnhealthy, "KernelDeadlock=True"},
		"another kubelet": {func(_ *Snapshot, node *corev1.Node) { node.Status.NodeInfo.KubeletVersion = "v1.33.1" }, v1.ReasonReady, "its kubelet is v1.33.1"},
	} {
		// The status is as an earlier version of Drover stored it.
		m, node := &v1.Machine{}, &corev1.Node{}
		m.Spec.Version, m.Spec.StartupTaints = "v1.34.3", []v1.Taint{{Key: "cni", Effect: corev1.TaintEffectNoSchedule}}
		model.SetCondition(&m.Status.Conditions, v1.ConditionReady, model.True(v1.ReasonReady, ""), 0, readySince)
		s := &Snapshot{Objects: Objects{Now: readySince.Add(time.Hour), Machine: m}}
		NoteRegistration(m)
		test.edit(s, node)
		noteAvailability(s, node, &m.Status)
		available, ready := model.Condition(m.Status.Conditions, v1.ConditionAvailable), model.Condition(m.Status.Conditions, v1.ConditionReady)
		if available.Reason != test.reason || !strings.Contains(available.Message+ready.Message, test.words) || !ready.IsTrue() {
			t.Errorf("%s: got %+v and %+v", name, available, ready)
		}
		if available.IsTrue() != model.Since(m.Status.Conditions, v1.ConditionAvailable).Equal(readySince) {
			t.Errorf("%s: only a Machine that is available has been so since it was Ready", name)
		}
	}
}
