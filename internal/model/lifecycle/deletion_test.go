package lifecycle

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestTheTokenOfARefusedCreateIsLeftToAClusterThatIsAway(t *testing.T) {
	const born, sent = 10, 30
	for name, test := range map[string]struct {
		attempt   int32
		awaySince int64
		want      bool
	}{
		"away before the only create":  {1, 20, false},
		"away after it":                {1, 40, true},
		"away after an earlier create": {2, 20, true},
		"away before the Machine":      {2, 5, false},
	} {
		s := Snapshot{Objects: Objects{Machine: &v1.Machine{}, Cluster: &v1.WorkloadCluster{}}, State: model.ClusterState{Problem: model.Cause{Reason: v1.ReasonClusterUnreachable}}}
		s.Machine.CreationTimestamp, s.Cluster.Spec.ClusterUID = metav1.Unix(born, 0), "uid"
		s.Machine.Spec.Attempt = &v1.Attempt{Number: test.attempt, Time: metav1.MicroTime(metav1.Unix(sent, 0)), Outcome: v1.OutcomeRefused}
		s.Cluster.Status.Conditions = []metav1.Condition{{Type: v1.ConditionReachable, Status: metav1.ConditionFalse, LastTransitionTime: metav1.Unix(test.awaySince, 0)}}
		if got := PlanClearing(&s, Decision{}, false).Leftover != nil; got != test.want {
			t.Errorf("%s: a leftover is %t", name, got)
		}
	}
}
