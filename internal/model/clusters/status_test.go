package clusters

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestStatusLeadsToTheCause(t *testing.T) {
	for want, change := range map[string]func(*Snapshot){
		"Ready ":    func(*Snapshot) {},
		"NoAnswer ": func(s *Snapshot) { s.State.Problem.Reason = v1.ReasonNoAnswer },
		"Building ": func(s *Snapshot) { s.Cluster.Spec.Infrastructure = &v1.Infrastructure{} },
		"InUse ":    func(s *Snapshot) { s.Cluster.DeletionTimestamp = &metav1.Time{} },
		"Ready web": func(s *Snapshot) {
			s.Pools = []v1.Pool{&v1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}}}
		},
		"Ready single": func(s *Snapshot) { s.Machines = []v1.Machine{{ObjectMeta: metav1.ObjectMeta{Name: "single"}}} },
	} {
		s := &Snapshot{Cluster: &v1.WorkloadCluster{}}
		change(s)
		status := Status(s, Leftovers{})
		if got := model.Condition(status.Conditions, v1.ConditionReady).Reason + " " + status.CausedBy.Name; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALeftoverNeverTakesALaterMachinesNode(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "one", CreationTimestamp: metav1.Unix(9, 0)}, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: "10.0.0.1"}}}}
	leftover := v1.Leftover{Likeness: &v1.NodeLikeness{Name: "one", Addresses: []string{"10.0.0.1"}}}
	for machine, want := range map[string]int{"one": 0, "two": 1} {
		s := &Snapshot{Machines: []v1.Machine{{ObjectMeta: metav1.ObjectMeta{Name: machine}}}}
		if got, _ := s.LeftNodes(leftover, nil, node); len(got) != want {
			t.Errorf("beside Machine %s: got %v", machine, got)
		}
	}
}
