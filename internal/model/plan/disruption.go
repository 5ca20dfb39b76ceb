package plan

import (
	"cmp"
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Disruption is how many of a cluster's Machines are out of service, and how many may be. Limit is 0 for no limit.
type Disruption struct {
	Out, Limit int
	// Longest is the Machine that has been out for longest, if any is still there.
	Longest string
}

// Room is how many more Machines may be taken out of service.
func (d Disruption) Room() int {
	if d.Limit == 0 {
		return math.MaxInt32
	}
	return max(d.Limit-d.Out, 0)
}

// Cause says why there is no room.
func (d Disruption) Cause(cluster string) model.Cause {
	cause := model.Cause{Reason: v1.ReasonDisruptionLimit, Message: fmt.Sprintf(
		"waiting for its turn, as WorkloadCluster %s allows no more than %d of its Machines to be out of service (maxDisrupted)", cluster, d.Limit)}
	if d.Longest != "" {
		cause.Message += "; Machine " + d.Longest + " has been out for longest"
	}
	return cause
}

// OutOfService reports whether a Machine has served, and is now down or being deleted.
func OutOfService(machine *v1.Machine) bool {
	return model.HasServed(machine) && !model.Serves(machine) && !metav1.HasAnnotation(machine.ObjectMeta, v1.AnnotationKeptUntil)
}

// DisruptionOf counts a cluster's Machines that are out of service. One that is gone counts until its successor
// serves. The cluster may be nil, and the pools may include those of other clusters.
func DisruptionOf(cluster *v1.WorkloadCluster, pools []v1.Pool, machines []v1.Machine) (d Disruption) {
	if cluster == nil || cluster.Spec.MaxDisrupted == nil {
		return d
	}
	out, serving, size := map[model.PoolRef]int{}, map[model.PoolRef]int{}, 0
	var earliest time.Time
	for i := range machines {
		machine := &machines[i]
		pool := model.PoolOf(machine)
		if pool.Kind == "" {
			size++
		}
		if OutOfService(machine) {
			out[pool]++
			since := model.Since(machine.Status.Conditions, v1.ConditionAvailable)
			if d.Longest == "" || cmp.Or(since.Compare(earliest), cmp.Compare(machine.Name, d.Longest)) < 0 {
				d.Longest, earliest = machine.Name, since
			}
		} else if model.Serves(machine) {
			serving[pool]++
		}
	}
	for _, pool := range pools {
		if spec, ref := pool.PoolSpec(), model.RefOf(pool); spec.ClusterName == cluster.Name && spec.Replicas != nil && !model.Deleting(pool) {
			size += int(*spec.Replicas)
			out[ref] = max(out[ref], min(total(pool.PoolStatus().Zones), int(*spec.Replicas))-serving[ref])
		}
	}
	for _, count := range out {
		d.Out += count
	}
	d.Limit = max(Scale(cluster.Spec.MaxDisrupted, size, false, 1), 1)
	return d
}
