package eviction

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestHowOftenAPodThatComesBackIsEvicted(t *testing.T) {
	for rule, test := range map[string]struct {
		tolerations []corev1.Toleration
		want        int
	}{
		"one that tolerates everything": {[]corev1.Toleration{{Operator: corev1.TolerationOpExists}}, 1},
		"or the cordon":                 {[]corev1.Toleration{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}, 1},
		"one that names its Node":       {[]corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}}, 2},
	} {
		var ledger Ledger
		evictions := 0
		for ; evictions < 10; evictions++ {
			pod := corev1.Pod{Spec: corev1.PodSpec{Tolerations: test.tolerations}}
			pod.UID, pod.OwnerReferences = types.UID(fmt.Sprint(evictions)), []metav1.OwnerReference{{UID: "set", Controller: new(true)}}
			if ledger = ledger.With("node", []corev1.Pod{pod}); ledger.Leaves(&corev1.Node{}, &pod, time.Time{}) {
				break
			}
		}
		if evictions != test.want {
			t.Errorf("%s: evicted %d times, want %d", rule, evictions, test.want)
		}
	}
}

func TestHowLongATerminatingPodIsWaitedFor(t *testing.T) {
	for rule, test := range map[string]struct {
		ready   corev1.ConditionStatus
		phase   corev1.PodPhase
		bounded bool
	}{
		"one that has ended":  {corev1.ConditionTrue, corev1.PodSucceeded, true},
		"one that still runs": {corev1.ConditionTrue, corev1.PodRunning, false},
		"on a broken kubelet": {corev1.ConditionFalse, corev1.PodRunning, true},
		"behind a partition":  {corev1.ConditionUnknown, corev1.PodRunning, false},
	} {
		grace := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: test.ready}}}}
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: grace}}, Status: corev1.PodStatus{Phase: test.phase}}
		var none Ledger
		if Sort([]corev1.Pod{pod}).Empty() || none.Leaves(node, &pod, grace.Add(time.Minute)) || none.Leaves(node, &pod, grace.Add(time.Hour)) != test.bounded {
			t.Errorf("%s is not waited for, or not for as long as it should be", rule)
		}
	}
}

func TestANodeIsLeftAsItWasFound(t *testing.T) {
	theirs := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelNodeExcludeBalancers: ""}},
		Spec:       corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{{Key: corev1.TaintNodeOutOfService}}},
	}
	for _, found := range []*corev1.Node{{}, &theirs} {
		node := Mark(Mark(found, false), true)
		if !Marked(node) || !node.Spec.Unschedulable || len(node.Spec.Taints) != 1 || len(node.Labels) != 1 {
			t.Errorf("marked as %+v", node)
		}
		if Unmark(node); !equality.Semantic.DeepEqual(node, found) {
			t.Errorf("left as %+v", node)
		}
	}
}
