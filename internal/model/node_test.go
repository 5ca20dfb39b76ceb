package model

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func TestANodeFromTheCreatesOwnSecondIsNewEnough(t *testing.T) {
	second := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	wanted := &v1.NodeLikeness{Name: "a", Addresses: []string{"198.18.0.1"}, NewerThan: metav1.NewMicroTime(second.Add(80 * time.Millisecond))}
	for offset, want := range map[time.Duration]bool{-time.Second: false, 0: true, time.Second: true} {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "a", CreationTimestamp: metav1.NewTime(second.Add(offset))},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: "198.18.0.1"}}},
		}
		if got := Resembles(node, wanted); got != want {
			t.Errorf("a Node from %s after that second: got %t", offset, got)
		}
	}
}
