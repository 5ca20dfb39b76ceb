package eviction

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// The words of v1.AnnotationDrainMarks, and the value of the label that keeps a Node out of load balancers.
const (
	markCordon       = "cordon"
	markOutOfService = "out-of-service"
	ourLabel         = "drover"
)

// marks returns what drains have set on a Node. Earlier versions left only their label.
func marks(node *corev1.Node) []string {
	recorded, found := node.Annotations[v1.AnnotationDrainMarks]
	if !found && node.Labels[corev1.LabelNodeExcludeBalancers] == ourLabel {
		return []string{markCordon}
	}
	return strings.Fields(recorded)
}

// Marked reports whether a drain of Drover's has begun on the Node.
func Marked(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, v1.AnnotationDrainMarks) || len(marks(node)) > 0
}

func isOutOfService(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }

// Mark returns the Node cordoned, and out of load balancers so that they stop sending it traffic first. Out of
// service, Kubernetes moves its pods and volumes without waiting for its kubelet.
func Mark(node *corev1.Node, outOfService bool) *corev1.Node {
	node, set := node.DeepCopy(), marks(node)
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable, set = true, append(set, markCordon)
	}
	if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, ourLabel)
	}
	if outOfService && !slices.ContainsFunc(node.Spec.Taints, isOutOfService) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute})
		set = append(set, markOutOfService)
	}
	slices.Sort(set)
	model.Annotate(node, v1.AnnotationDrainMarks, strings.Join(slices.Compact(set), " "))
	return node
}

// Unmark undoes Mark in place. What the Node had before stays.
func Unmark(node *corev1.Node) {
	set := marks(node)
	if slices.Contains(set, markCordon) {
		node.Spec.Unschedulable = false
	}
	if slices.Contains(set, markOutOfService) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOutOfService)
	}
	if node.Labels[corev1.LabelNodeExcludeBalancers] == ourLabel {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	delete(node.Annotations, v1.AnnotationDrainMarks)
}
