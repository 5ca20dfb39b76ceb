package simulation

import (
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"drover.dev/drover/internal/model"
)

// Each Ready Node runs one pod, whether Drover knows of it or not, under a budget that the weather can exhaust.

func (w *world) podOn(node *corev1.Node) *corev1.Pod {
	if node == nil {
		return nil
	}
	return named[*corev1.Pod](w.cluster.objects, "app-"+node.Name)
}

// playPods stands in for the scheduler, the kubelets and the pod garbage collector.
func (w *world) playPods() {
	for _, pod := range all[*corev1.Pod](w.cluster.objects) {
		node := named[*corev1.Node](w.cluster.objects, pod.Spec.NodeName)
		outOfService := node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
		if node == nil || outOfService || (model.Deleting(pod) && model.NodeReady(node)) {
			w.cluster.commit("kubelet", pod, nil)
		}
	}
	if w.plane != nil && !w.plane.answered {
		// Nobody has a kubeconfig yet.
		return
	}
	for _, node := range all[*corev1.Node](w.cluster.objects) {
		if w.podOn(node) == nil && model.NodeReady(node) && !node.Spec.Unschedulable && time.Since(node.CreationTimestamp.Time) > time.Second {
			w.schedule(node)
		}
	}
}

func (w *world) schedule(node *corev1.Node) {
	pod := &corev1.Pod{ObjectMeta: metadata("app-" + node.Name), Spec: corev1.PodSpec{NodeName: node.Name}}
	pod.Finalizers = []string{"kubelet"}
	_, _ = w.cluster.create("scheduler", pod) // There is none of that name.
}

func (w *world) listPods(query url.Values) *corev1.PodList {
	list := &corev1.PodList{}
	if pod := named[*corev1.Pod](w.cluster.objects, "app-"+strings.TrimPrefix(query.Get("fieldSelector"), "spec.nodeName=")); pod != nil {
		list.Items = append(list.Items, *pod)
	}
	return list
}

func (w *world) evict(p *process, name string) (runtime.Object, error) {
	pod, err := w.cluster.current(&corev1.Pod{ObjectMeta: metadata(name)}, "", "")
	switch {
	case err != nil:
		return nil, err
	case w.is(tightBudgets):
		return nil, apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	}
	w.cluster.delete(p.name, pod)
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}
