package lifecycle

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestTheTokenOfARefusedCreateIsLeftToAClusterThatIsAway(t *testing.T) {
	for expires, want := range map[*metav1.Time]bool{nil: false, new(metav1.Unix(1, 0)): true} {
		s := Snapshot{Objects: Objects{Machine: &v1.Machine{}, Cluster: &v1.WorkloadCluster{}}, State: model.ClusterState{Problem: model.Cause{Reason: v1.ReasonClusterUnreachable}}}
		s.Cluster.Spec.ClusterUID, s.Machine.Spec.Attempt = "uid", &v1.Attempt{Outcome: v1.OutcomeRefused}
		if got := PlanClearing(&s, Decision{Facts: v1.MachineStatus{TokenExpires: expires}}).Leftover != nil; got != want {
			t.Errorf("with a token until %v: a leftover is %t", expires, got)
		}
	}
}
