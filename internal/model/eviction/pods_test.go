package eviction

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func TestWhoseTurnItIs(t *testing.T) {
	kinds := map[rune]corev1.Pod{
		'o': {},
		'c': {Spec: corev1.PodSpec{Priority: new(int32(criticalPriority))}},
		't': {ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}},
		'w': {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelDrain: v1.DrainWait}}},
		's': {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelDrain: v1.DrainSkip}}},
		'd': {ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}}},
		'f': {Status: corev1.PodStatus{Phase: corev1.PodSucceeded}},
	}
	// A letter for each pod: ordinary, critical, terminating, waited for, skipped, a DaemonSet's, finished.
	for letters, want := range map[string]string{"sdf": "drained", "oc": "o", "tc": "", "wc": "", "cd": "c"} {
		var pods []corev1.Pod
		for _, letter := range letters {
			pod := kinds[letter]
			pod.Name = string(letter)
			pods = append(pods, pod)
		}
		sorted, got := Sort(pods), ""
		for _, pod := range sorted.Evict {
			got += pod.Name
		}
		if sorted.Empty() {
			got = "drained"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", letters, got, want)
		}
	}
}
