package rollout

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
)

// Claim fills in what Drover keeps on a pool's object, which is a copy of the snapshot's.
func (s *Snapshot) Claim(pool v1.Pool, hints Hints) {
	spec := pool.PoolSpec()
	model.AddFinalizer(pool)
	if s.Recovery().Done {
		s.stamp(pool)
	}
	if names, counted := s.strangers(); counted == model.Count(names) {
		delete(pool.GetAnnotations(), v1.AnnotationAllowScaleDown)
	}
	if spec.Replicas == nil {
		if spec.Replicas = new(refill(pool, s.Machines)); !model.Stamped(pool) {
			model.Annotate(pool, v1.AnnotationDefaultReplicas, strconv.Itoa(int(*spec.Replicas)))
		}
	}
	model.Annotate(pool, v1.AnnotationReplicas, strconv.Itoa(int(*spec.Replicas)))
	spec.Selector = selectorOf(model.RefOf(pool))
	publishHints(pool, hints)
	adoption.Note(pool, s.Machines)
}

func selectorOf(ref model.PoolRef) *metav1.LabelSelector {
	label := v1.LabelSet
	if ref.Kind == v1.KindMachineDeployment {
		label = v1.LabelDeployment
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{label: ref.Name}}
}

// refill returns the replicas of a pool whose manifest gives none. It is never fewer than the pool has.
func refill(pool v1.Pool, machines []*v1.Machine) int32 {
	annotated := func(key string) (int32, bool) {
		value, err := strconv.ParseInt(pool.GetAnnotations()[key], 10, 32)
		return int32(value), err == nil && value >= 0
	}
	status := pool.PoolStatus()
	replicas := int32(1)
	if last, found := annotated(v1.AnnotationReplicas); found {
		replicas = last
	} else if status.DesiredReplicas != nil {
		// kubectl replace drops the annotation too.
		replicas = *status.DesiredReplicas
	} else if minimum, found := annotated(v1.AnnotationAutoscalerMin); found {
		replicas = minimum
	}
	has := -status.SurgeReplicas
	if status.DesiredReplicas == nil {
		has += model.Count(adoption.Pending(pool, machines))
	}
	has += model.Int32(lists.Count(machines, isReplica))
	if model.IsControlPlane(pool) {
		return min(max(replicas, has)|1, 7)
	}
	return min(max(replicas, has), v1.MaxReplicas)
}

func isReplica(m *v1.Machine) bool {
	return !model.Deleting(m) && !metav1.HasAnnotation(m.ObjectMeta, v1.AnnotationKeptUntil)
}
