// Package eviction decides which of a Node's pods go when, and says what a drain waits for.
package eviction

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// criticalPriority is that of system-cluster-critical, the lower of the two system classes.
const criticalPriority = 2_000_000_000

// Sorting is what to do about a Node's pods now.
type Sorting struct {
	Evict []*corev1.Pod
	// Leaving are terminating; Awaited asked to finish by themselves; Later wait for all those to be gone.
	Leaving, Awaited, Later []*corev1.Pod
}

// Empty reports whether the Node is drained.
func (s Sorting) Empty() bool { return len(s.Evict)+len(s.Leaving)+len(s.Awaited)+len(s.Later) == 0 }

// Sort decides each pod's turn. Critical pods go last, as the others may need them to shut down.
func Sort(pods []corev1.Pod) Sorting {
	var ordinary, critical Sorting
	for i := range pods {
		pod := &pods[i]
		group := &ordinary
		if pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority {
			group = &critical
		}
		switch {
		case Stays(pod), finished(pod) && pod.DeletionTimestamp == nil:
		case pod.DeletionTimestamp != nil:
			group.Leaving = append(group.Leaving, pod)
		case pod.Labels[v1.LabelDrain] == v1.DrainWait:
			ordinary.Awaited = append(ordinary.Awaited, pod)
		default:
			group.Evict = append(group.Evict, pod)
		}
	}
	if ordinary.Empty() {
		return critical
	}
	ordinary.Later = critical.Evict
	ordinary.Leaving = append(ordinary.Leaving, critical.Leaving...)
	return ordinary
}

// Stays reports whether a pod is left on the Node to the end.
func Stays(pod *corev1.Pod) bool {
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
