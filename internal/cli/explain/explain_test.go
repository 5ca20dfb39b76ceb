package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
)

var (
	now  = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	view = View{Shell: Shell{Program: "drover"}, Now: now}
	home = Ref{v1.KindWorkloadCluster, "team", "home"}
)

// scene is a healthy cluster, account and pool, for a test to break.
type scene struct {
	cluster  *v1.WorkloadCluster
	account  *v1.CloudAccount
	pool     *v1.MachineDeployment
	machines []*v1.Machine
}

func set(conditions *[]metav1.Condition, kind string, verdict model.Verdict) {
	model.SetCondition(conditions, kind, verdict, 0, now.Add(-5*time.Minute))
}

func newScene(machines int32) *scene {
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "team", Name: name} }
	s := &scene{cluster: &v1.WorkloadCluster{ObjectMeta: meta("home")}, account: &v1.CloudAccount{ObjectMeta: meta("cloud")}, pool: &v1.MachineDeployment{ObjectMeta: meta("pool")}}
	s.account.Spec = v1.CloudAccountSpec{Provider: v1.ProviderVultr, SecretRef: &v1.SecretRef{Name: "key"}}
	s.pool.Spec.ClusterName, s.pool.Spec.Replicas, s.pool.Spec.Template.Spec.AccountName = "home", &machines, "cloud"
	all := []*[]metav1.Condition{&s.cluster.Status.Conditions, &s.account.Status.Conditions, &s.pool.Status.Conditions}
	for i := range machines {
		machine := &v1.Machine{ObjectMeta: meta(fmt.Sprintf("pool-%03d", i)), Spec: v1.MachineSpec{ClusterName: "home", DeploymentName: "pool"}}
		machine.Spec.AccountName = "cloud"
		s.machines, all = append(s.machines, machine), append(all, &machine.Status.Conditions)
	}
	for _, conditions := range all {
		set(conditions, v1.ConditionReady, model.True(v1.ReasonReady, ""))
	}
	return s
}

// fail gives a Machine a cause, and passes it up as the controllers do.
func (s *scene) fail(i int, cause model.Cause) {
	set(&s.machines[i].Status.Conditions, v1.ConditionReady, cause.False())
	s.machines[i].Status.CausedBy = cause.By
	cause = cause.Via(v1.KindMachine, s.machines[i].Name)
	s.pool.Status.CausedBy, s.cluster.Status.CausedBy = cause.By, v1.ObjectRef{Kind: v1.KindMachineDeployment, Name: "pool"}
	set(&s.pool.Status.Conditions, v1.ConditionReady, cause.False())
	set(&s.cluster.Status.Conditions, v1.ConditionMachinesReady, cause.Via(v1.KindMachineDeployment, "pool").False())
}

func (s *scene) fleet() *Fleet {
	objects := []metav1.Object{s.cluster, s.account, s.pool}
	for _, machine := range s.machines {
		objects = append(objects, machine)
	}
	return NewFleet(objects)
}

func (s *scene) why() string { return s.fleet().Why(home, view.Shell).Text(view) }

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func TestWhyOnTheClusterNamesObjectCauseAndStepForEveryReason(t *testing.T) {
	places := map[string]struct {
		show   func(*scene, model.Cause)
		object string
	}{
		"a Machine's Ready": {func(s *scene, c model.Cause) { s.fail(1, c) }, "Machine pool-001"},
		"a Machine's UpToDate": {func(s *scene, c model.Cause) {
			set(&s.machines[1].Status.Conditions, v1.ConditionUpToDate, c.False())
		}, "Machine pool-001"},
		"the cluster's Ready": {func(s *scene, c model.Cause) { set(&s.cluster.Status.Conditions, v1.ConditionReady, c.False()) }, "WorkloadCluster home"},
		"the cluster's Joinable": {func(s *scene, c model.Cause) {
			set(&s.cluster.Status.Conditions, v1.ConditionJoinable, c.False())
		}, "WorkloadCluster home"},
	}
	for _, reason := range apiReasons(t) {
		for name, place := range places {
			s := newScene(2)
			place.show(s, model.Cause{Reason: reason, Message: "the very words"})
			text := s.why()
			wantWords(t, text, place.object+": "+reason, "the very words", "\n  - ")
			if left := placeholder.FindString(text); left != "" {
				t.Errorf("%s on %s: %s is not filled in", reason, name, left)
			}
		}
	}
}

func TestWhyTakesEachObjectsOwnWord(t *testing.T) {
	t.Run("an account", func(t *testing.T) {
		s := newScene(1)
		s.fail(0, model.Cause{Reason: v1.ReasonThrottled, Message: "old news"}.Via(v1.KindCloudAccount, "cloud"))
		set(&s.account.Status.Conditions, v1.ConditionReady, model.False(v1.ReasonUnauthorized, "Invalid API token"))
		wantWords(t, s.why(), "└─ CloudAccount cloud: Unauthorized, for 5m", "Invalid API token", "kubectl edit secret/key -n team")
	})
	t.Run("a missing account", func(t *testing.T) {
		s := newScene(1)
		s.fail(0, model.Cause{Reason: v1.ReasonAccountNotFound, Message: "it does not exist"}.Via(v1.KindCloudAccount, "other"))
		wantWords(t, s.why(), "└─ CloudAccount other: AccountNotFound")
	})
	t.Run("a circle", func(t *testing.T) {
		s := newScene(1)
		s.fail(0, model.Cause{Reason: v1.ReasonPaused, Message: "spec.paused stops every action"}.Via(v1.KindWorkloadCluster, "home"))
		wantWords(t, s.why(), "      └─ WorkloadCluster home: Paused")
	})
	t.Run("a backoff, and another cause beside it", func(t *testing.T) {
		s := newScene(3)
		s.fail(2, model.Cause{Reason: v1.ReasonInstanceStopped, Message: "off"})
		s.fail(1, model.Cause{Reason: v1.ReasonInstanceStopped, Message: "off"})
		s.fail(0, model.Cause{Reason: v1.ReasonQuotaExceeded, Message: "limit"})
		s.pool.Status.CreateBackoff = v1.Backoff{Reason: v1.ReasonQuotaExceeded, NextAttempt: model.MicroTime(now.Add(90 * time.Second))}
		wantWords(t, s.why(), "The next try is in 90s", "drover retry dmd/pool -n team", "Also, Machine pool-001 and 1 more: InstanceStopped")
		s.fail(0, model.Cause{Reason: v1.ReasonCreating, Message: "the next try"})
		wantWords(t, s.why(), "Also, MachineDeployment pool: QuotaExceeded")
	})
	t.Run("a deletion that the cloud refuses", func(t *testing.T) {
		s := newScene(1)
		s.machines[0].DeletionTimestamp = model.Time(now)
		s.fail(0, model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: "it is locked"})
		wantWords(t, s.why(), "until its server is gone", "drover abandon dma/pool-000")
	})
	t.Run("a controller that does not run", func(t *testing.T) {
		s := newScene(1)
		s.pool.Generation = 2
		wantWords(t, s.why(), "MachineDeployment pool: NotObserved")
	})
}

func TestStatusFoldsAThousandMachines(t *testing.T) {
	s := newScene(1000)
	for i := range 200 {
		s.fail(500+i, model.Cause{Reason: v1.ReasonNodeNotJoined, Message: "no Node yet"})
	}
	s.fail(900, model.Cause{Reason: v1.ReasonInstanceStopped, Message: "it is off"})
	const want = `NAME                        READY      STATUS            SINCE   MESSAGE
WorkloadCluster home        799/1000   InstanceStopped   5m
└─ MachineDeployment pool   799/1000   InstanceStopped   5m
   ├─ Machine pool-900                 InstanceStopped   5m      it is off
   ├─ Machine pool-500                 NodeNotJoined     5m      no Node yet
   ├─ Machine pool-501                 NodeNotJoined     5m      no Node yet
   ├─ Machine pool-502                 NodeNotJoined     5m      no Node yet
   ├─ and 197 more                     NodeNotJoined
   └─ 799 Machines                     Ready
CloudAccount cloud                     Ready             5m      vultr, 0 instances

For the cause and the next step: drover why dwc/home -n team
`
	if got := s.fleet().Status().Text(view); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestStatusShowsPoolsOfAMissingCluster(t *testing.T) {
	s := newScene(1)
	s.pool.Spec.ClusterName, s.machines[0].Spec.ClusterName = "misspelt", "misspelt"
	s.fail(0, model.Cause{Reason: v1.ReasonClusterNotFound, Message: "it does not exist"}.Via(v1.KindWorkloadCluster, "misspelt"))
	set(&s.cluster.Status.Conditions, v1.ConditionMachinesReady, model.True(v1.ReasonReady, ""))
	wantWords(t, s.fleet().Status().Text(view), "WorkloadCluster misspelt", "Machine pool-000", "drover why dmd/pool")
}

func TestOnlyDroverColoursTheTerminal(t *testing.T) {
	s := newScene(1)
	s.fail(0, model.Cause{Reason: v1.ReasonInstanceFailed, Message: "a\x1b]0;title\a\u009b2J\rb"})
	coloured := view
	coloured.Screen = terminal.Screen{Coloured: true, Width: 200}
	for _, text := range []func(View) string{s.fleet().Status().Text, s.fleet().Why(home, view.Shell).Text} {
		wantWords(t, text(coloured), "\x1b[31mInstanceFailed\x1b[0m", `a\x1b]0;title\x07\u009b2J\x0db`)
		if plain := text(view); plain != sanitize.Lines(plain) {
			t.Errorf("a pipe gets control characters: %q", plain)
		}
	}
}

func TestOrphansThatMayNotBeDestroyed(t *testing.T) {
	for kept, test := range map[string]struct {
		change func(*scene)
		waived bool
	}{
		"":             {func(*scene) {}, true},
		"grace period": {func(s *scene) { s.account.Spec.Orphans.GracePeriod = "3h" }, true},
		"more than 1":  {func(s *scene) { s.account.Spec.Orphans.MaxDeletes = 1 }, true},
		"no cluster":   {func(s *scene) { s.account.Status.Orphans[0].ClusterName = "" }, false},
		"to answer":    {func(s *scene) { s.cluster.Spec.ControlPlane, s.cluster.Spec.ClusterUID = &v1.ControlPlane{}, "" }, false},
		"paused":       {func(s *scene) { s.cluster.Spec.Paused = true }, false},
		"restore":      {func(s *scene) { model.Annotate(s.pool, v1.AnnotationUID, "another") }, false},
	} {
		s := newScene(0)
		old := *model.Time(now.Add(-2 * time.Hour))
		s.account.Status.Orphans = []v1.Orphan{{InstanceID: "a", ClusterName: "home", Since: old}, {InstanceID: "b", ClusterName: "home", Since: old}}
		test.change(s)
		fate := func(force bool) string {
			return s.fleet().Orphans([]*v1.CloudAccount{s.account}, force, now).Orphans[0].Kept
		}
		if got := fate(false); !strings.Contains(got, kept) || (got == "") != (kept == "") {
			t.Errorf("kept because %q, want %q", got, kept)
		}
		if waived := fate(true) == ""; waived != test.waived {
			t.Errorf("%q: waived by force is %t", kept, waived)
		}
	}
}
