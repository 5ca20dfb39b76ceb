package rollout

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
)

// Keys that cluster-autoscaler reads under these names whatever its API group.
const (
	autoscalerDeployment = "cluster.x-k8s.io/deployment-name"
	autoscalerRevision   = "machinedeployment.clusters.x-k8s.io/revision"
)

// guardFor outlasts the autoscaler's pass, in which it may still lower replicas for a Machine that has just gone.
const guardFor = 30 * time.Second

// Lowered returns the replicas that an autoscaled pool had, if they have been lowered since its last pass.
func Lowered(pool v1.Pool) (was int32, lowered bool) {
	last, err := strconv.ParseInt(pool.GetAnnotations()[v1.AnnotationReplicas], 10, 32)
	replicas := pool.PoolSpec().Replicas
	return int32(last), err == nil && replicas != nil && int32(last) > *replicas && last <= v1.MaxReplicas && model.Autoscaled(pool)
}

// Replicas returns spec.replicas, raised again by as much as it was lowered for Machines that are no replicas.
func (s *Snapshot) Replicas() *int32 {
	replicas := s.Pool.PoolSpec().Replicas
	was, lowered := Lowered(s.Pool)
	if !lowered {
		return replicas
	}
	before := plan.PoolOf(s.Pool)
	before.Replicas, before.Members = int(was), s.members().Members
	if s.Pool.PoolStatus().GuardedUntil == nil && !before.Misled() {
		return replicas
	}
	return new(max(*replicas, was-model.Int32(before.MarkedReplicas())))
}

// guardedUntil ends only in a pass that has looked at replicas, so a restart lets no lowering through.
func (s *Snapshot) guardedUntil(d Decision) *metav1.Time {
	switch until, misled := s.Pool.PoolStatus().GuardedUntil, d.Input.Misled(); {
	case misled && (until == nil || d.Acts()):
		return model.Time(s.Now.Add(guardFor))
	case misled, until != nil && s.Now.Before(until.Time):
		return until
	default:
		return nil
	}
}
