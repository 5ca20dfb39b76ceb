package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Debounce is how long a status may wait after the last, if it differs only in counts and causes. Those change
// with every Machine, and nothing is decided on them before the next write. A count of Machines that are merely on their way in waits longest.
func Debounce(was, is *v1.PoolStatus, machines int) time.Duration {
	decisive := func(status *v1.PoolStatus) v1.PoolStatus {
		kept := *status
		counts{}.writeTo(&kept)
		kept.NameCounter, kept.LastProgress, kept.Conditions, kept.CausedBy = 0, nil, nil, v1.ObjectRef{}
		kept.Zones = nil
		for _, condition := range status.Conditions {
			kept.Conditions = append(kept.Conditions, metav1.Condition{Type: condition.Type, Status: condition.Status})
		}
		return kept
	}
	switch {
	case model.Condition(is.Conditions, v1.ConditionReady).IsTrue() || !equality.Semantic.DeepEqual(decisive(was), decisive(is)):
		return 0
	case Starting(was) && Starting(is) && was.ReadyReplicas == is.ReadyReplicas && was.DeletingReplicas == is.DeletingReplicas && is.Replicas <= was.Replicas+1:
		return model.DebounceFor(10*time.Second, machines)
	default:
		return model.DebounceFor(time.Second, machines)
	}
}

// Starting reports whether a status only waits for new Machines.
func Starting(status *v1.PoolStatus) bool {
	reason := model.Condition(status.Conditions, v1.ConditionReady).Reason
	return reason == v1.ReasonScalingUp || model.Starting(reason)
}
