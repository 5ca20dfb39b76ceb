package explain

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// wholeCluster is a new one, whose first member starts while its workers are over the quota.
type wholeCluster struct {
	account        v1.CloudAccount
	cluster        v1.WorkloadCluster
	member, worker v1.Machine
}

func newWholeCluster() *wholeCluster {
	ready := func(status metav1.ConditionStatus, reason string) []metav1.Condition {
		return []metav1.Condition{{Type: v1.ConditionReady, Status: status, Reason: reason}}
	}
	w := &wholeCluster{}
	w.account.Name, w.cluster.Name, w.cluster.UID, w.member.Name, w.worker.Name = "cloud", "prod", "uid", "member", "worker"
	w.cluster.Spec.ControlPlane, w.member.Spec.ControlPlane, w.member.Spec.ProviderID = &v1.ControlPlane{}, &v1.Components{}, "server"
	w.member.Spec.ClusterName, w.worker.Spec.ClusterName = "prod", "prod"
	w.account.Status.Conditions, w.cluster.Status.Conditions = ready(metav1.ConditionTrue, v1.ReasonReady), ready(metav1.ConditionFalse, v1.ReasonInitializing)
	w.member.Status.Conditions, w.worker.Status.Conditions = ready(metav1.ConditionFalse, v1.ReasonNodeNotJoined), ready(metav1.ConditionFalse, v1.ReasonQuotaExceeded)
	model.AddFinalizer(&w.cluster)
	model.Stamp(&w.cluster)
	return w
}

func (w *wholeCluster) fleet() *Fleet {
	return NewFleet([]metav1.Object{&w.account, &w.cluster, &w.member, &w.worker})
}

func TestAnObstacleWaitsForTheCAsAndForFreshStatus(t *testing.T) {
	w := newWholeCluster()
	if got := w.fleet().Obstacle(); got != "" {
		t.Errorf("before the cluster has answered: got %q", got)
	}
	w.cluster.Status.Conditions[0].Reason = v1.ReasonInitHeld
	if got := w.fleet().Obstacle(); got == "" {
		t.Error("an init that is held is no obstacle")
	}
	w.cluster.Spec.Init = &v1.Init{State: v1.InitStarted, MachineID: w.member.Spec.ID}
	if got := w.fleet().Obstacle(); got != "" {
		t.Errorf("while the first member is slow to sign: got %q", got)
	}
	w.cluster.Spec.ClusterUID, w.cluster.Status.Conditions[0].Reason = "answered", v1.ReasonInitializing
	if got := w.fleet().Obstacle(); !strings.HasPrefix(got, "Machine worker: QuotaExceeded") {
		t.Errorf("once it has: got %q", got)
	}
	w.account.Status.Conditions = nil
	if got := w.fleet().Obstacle(); got != "" {
		t.Errorf("before a controller has run: got %q", got)
	}
}

func TestAClusterIsDeletedOnlyOnceItsOrphansAreGone(t *testing.T) {
	for want, change := range map[string]func(*wholeCluster){
		"[member prod worker] []": func(w *wholeCluster) { w.account.Status.Orphans = []v1.Orphan{{InstanceID: "not-agreed"}} },
		"[member worker] [agreed@7]": func(w *wholeCluster) {
			w.account.Status.Orphans = []v1.Orphan{{InstanceID: "agreed", Since: metav1.Unix(7, 0)}, {InstanceID: "not-agreed"}}
		},
		"[member worker] []": func(w *wholeCluster) { w.account.Status.Conditions = nil },
		"[worker] []":        func(w *wholeCluster) { w.cluster.Finalizers, w.member.DeletionTimestamp = nil, new(metav1.Now()) },
	} {
		w := newWholeCluster()
		change(w)
		objects, requests := w.fleet().NextToDelete(func(id string) bool { return id == "agreed" })
		var names []string
		for _, object := range objects {
			names = append(names, object.GetName())
		}
		if got := fmt.Sprintf("%v [%s]", names, requests[&w.account]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAClusterThatNeverAnsweredIsDeclaredGoneOnlyForItsLastOrphans(t *testing.T) {
	for name, test := range map[string]struct {
		request, uid   string
		machines, gone bool
	}{
		"only they are left": {request: "agreed@7", gone: true},
		"a Machine is left":  {request: "agreed@7", machines: true},
		"it has answered":    {request: "agreed@7", uid: "answered"},
		"none is asked for":  {},
	} {
		w := newWholeCluster()
		w.account.Status.Orphans = []v1.Orphan{{InstanceID: "agreed", ClusterName: "prod", Since: metav1.Unix(7, 0)}}
		model.Annotate(&w.account, v1.AnnotationDeleteOrphans, test.request)
		w.cluster.Spec.ClusterUID = test.uid
		fleet := NewFleet([]metav1.Object{&w.account, &w.cluster})
		if test.machines {
			fleet = w.fleet()
		}
		if got := len(fleet.ToDeclareGone()) == 1; got != test.gone {
			t.Errorf("%s: gone is %t", name, got)
		}
	}
}
