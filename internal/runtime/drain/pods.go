// Package drain empties a Node one step at a time. No step waits: the caller comes back for the next.
package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// criticalPriority is that of system-cluster-critical, the lower of the two system classes.
const criticalPriority = 2_000_000_000

// sorting is what to do about a Node's pods now.
type sorting struct {
	evict []*corev1.Pod
	// leaving are terminating; awaited asked to finish by themselves; later wait for all those to be gone.
	leaving, awaited, later []*corev1.Pod
}

func (s sorting) empty() bool { return len(s.evict)+len(s.leaving)+len(s.awaited)+len(s.later) == 0 }

// sortPods decides each pod's turn. Critical pods go last, as the others may need them to shut down.
func sortPods(pods []corev1.Pod) sorting {
	var ordinary, critical sorting
	for i := range pods {
		pod := &pods[i]
		group := &ordinary
		if pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority {
			group = &critical
		}
		switch {
		case stays(pod), finished(pod):
		case pod.DeletionTimestamp != nil:
			group.leaving = append(group.leaving, pod)
		case pod.Labels[v1.LabelDrain] == v1.DrainWait:
			ordinary.awaited = append(ordinary.awaited, pod)
		default:
			group.evict = append(group.evict, pod)
		}
	}
	if ordinary.empty() {
		return critical
	}
	ordinary.later = critical.evict
	ordinary.leaving = append(ordinary.leaving, critical.leaving...)
	return ordinary
}

// stays reports whether a pod is left on the Node to the end.
func stays(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return static || (owner != nil && owner.Kind == "DaemonSet") || pod.Labels[v1.LabelDrain] == v1.DrainSkip
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// overdue reports whether a terminating pod is well past its grace period.
func overdue(pod *corev1.Pod, now time.Time) bool {
	return now.Sub(pod.DeletionTimestamp.Time) > time.Minute
}
