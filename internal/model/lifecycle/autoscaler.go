package lifecycle

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// annotationScaleDownDisabled keeps cluster-autoscaler from removing a Node.
const annotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// scaleDownGuard returns the annotation for a Node that may look idle to the autoscaler, but is not its to remove.
func (s *Objects) scaleDownGuard(node *corev1.Node) map[string]string {
	m := s.Machine
	if s.Pool == nil || !model.Autoscaled(s.Pool) || (node.Annotations[annotationScaleDownDisabled] == "true" && !guardedByDrover(node)) {
		return nil
	}
	if model.Flagged(m, v1.AnnotationDoNotDisrupt) || m.Annotations[v1.AnnotationKeptUntil] != "" || slices.Contains(s.Pool.PoolStatus().Successors, m.Name) {
		return map[string]string{annotationScaleDownDisabled: "true"}
	}
	return nil
}

func guardedByDrover(node *corev1.Node) bool {
	return strings.Contains(node.Annotations[v1.AnnotationApplied], strconv.Quote(annotationScaleDownDisabled))
}
