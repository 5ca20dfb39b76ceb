//go:build e2e

package autoscaler

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"drover.dev/drover/internal/cloud/simcore"
)

// size reads a Vultr plan's name. The kernel takes a twentieth of the memory, and the kubelet its default of 100Mi.
func size(server simcore.Server) (capacity, allocatable corev1.ResourceList) {
	var cpus, gibibytes int64
	if _, err := fmt.Sscanf(server.Type, "vc2-%dc-%dgb", &cpus, &gibibytes); err != nil {
		panic(err) // Only the tests' own types get here.
	}
	resources := func(reserved int64) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI), corev1.ResourcePods: resource.MustParse("110"),
			corev1.ResourceMemory: *resource.NewQuantity((gibibytes<<10*19/20-reserved)<<20, resource.BinarySI),
		}
	}
	return resources(0), resources(100)
}

// runKubelets adds heartbeats and pods to the lab's kubelets. What fails is tried again in the next round.
func (w *world) runKubelets() {
	go w.kubelets.Run(w.Context())
	go wait.UntilWithContext(w.Context(), w.renewLeases, 5*time.Second)
	go wait.UntilWithContext(w.Context(), w.runPods, 500*time.Millisecond)
}

func (w *world) renewLeases(ctx context.Context) {
	leases := w.plane.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	for _, server := range w.cloud.Live() {
		if !server.Running(time.Now()) {
			continue
		}
		lease, err := leases.Get(ctx, server.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			lease, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: server.Name}}, metav1.CreateOptions{})
		}
		if err == nil {
			lease.Spec.RenewTime = new(metav1.NowMicro())
			_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
	}
}

func (w *world) runPods(ctx context.Context) {
	pods := w.plane.Client.CoreV1().Pods(namespace)
	bound, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	for _, pod := range bound.Items {
		switch {
		case pod.DeletionTimestamp != nil:
			_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
		case pod.Status.Phase == corev1.PodPending:
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
			_, _ = pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
		}
	}
}
