package eviction

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"drover.dev/drover/internal/model"
)

// Ledger is the pods that one drain has seen. It tells a pod that came back from one that is yet to go. Losing
// it, as a restart does, costs such a pod one more eviction.
type Ledger struct {
	// Purpose tells the drain from an earlier one of the same Node.
	Purpose string
	pods    map[types.UID]entry
}

type entry struct {
	node       string
	controller types.UID
	// generation counts the pods of its controller that had left the Node, one after the other, when it came.
	generation int
}

// With returns the ledger with all the pods that a Node has now.
func (l Ledger) With(node string, pods []corev1.Pod) Ledger {
	present, next := map[types.UID]bool{}, map[types.UID]int{}
	for i := range pods {
		present[pods[i].UID] = pods[i].DeletionTimestamp == nil
	}
	for uid, seen := range l.pods {
		if seen.node == node && !present[uid] {
			next[seen.controller] = max(next[seen.controller], seen.generation+1)
		}
	}
	all := map[types.UID]entry{}
	maps.Copy(all, l.pods)
	for i := range pods {
		_, seen := all[pods[i].UID]
		if controller := metav1.GetControllerOf(&pods[i]); !seen && controller != nil {
			all[pods[i].UID] = entry{node: node, controller: controller.UID, generation: next[controller.UID]}
		}
	}
	return Ledger{Purpose: l.Purpose, pods: all}
}

// Returned reports whether a pod came to the Node in the place of one that had left it.
func (l Ledger) Returned(pod *corev1.Pod) bool { return l.pods[pod.UID].generation > 0 }

// Leaves reports whether the drain ends with the pod still on the Node.
func (l Ledger) Leaves(node *corev1.Node, pod *corev1.Pod, now time.Time) bool {
	switch {
	case Stays(pod):
		return true
	case pod.DeletionTimestamp != nil:
		// Its eviction was granted. A kubelet that reports that it is broken will never stop it.
		return overdue(pod, now) && (finished(pod) || (!model.NodeReady(node) && !model.NodeSilent(node)))
	default:
		// One that does not tolerate the cordon may have raced it. If it comes back twice, it names its Node.
		return l.pods[pod.UID].generation > 1 || (l.Returned(pod) && slices.ContainsFunc(pod.Spec.Tolerations, toleratesCordon))
	}
}

func toleratesCordon(t corev1.Toleration) bool {
	return (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule) && t.Value == "" &&
		(t.Key == corev1.TaintNodeUnschedulable || (t.Key == "" && t.Operator == corev1.TolerationOpExists))
}
