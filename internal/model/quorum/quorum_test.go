package quorum

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// scene is a control plane, before it is put together.
type scene struct {
	cluster  *v1.WorkloadCluster
	pools    []v1.Pool
	machines []v1.Machine
	survey   Survey
}

// sceneOf makes a server for each word, named a, b, c and so on. A word's first letter is its member: Healthy, Down,
// Learner or None. The rest are flags: deleted, leaving, joining, without a server, stray, outdated, condemned, rebooted.
func sceneOf(replicas int32, words string) *scene {
	pool := &v1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "members"}}
	pool.Spec.ClusterName, pool.Spec.Role, pool.Spec.Replicas = "c", v1.RoleControlPlane, &replicas
	s := &scene{pools: []v1.Pool{pool}, survey: Survey{Began: now, DownSince: map[string]time.Time{}}, cluster: &v1.WorkloadCluster{
		ObjectMeta: metav1.ObjectMeta{Name: "c"}, Spec: v1.WorkloadClusterSpec{ClusterUID: "uid", ControlPlane: &v1.ControlPlane{Endpoint: "api:6443"}},
	}}
	for i, word := range strings.Fields(words) {
		name, address, has := string(rune('a'+i)), fmt.Sprint("10.0.0.", i), func(flag string) bool { return strings.Contains(word[1:], flag) }
		if word[0] != 'N' {
			member := v1.Member{ID: name, Address: address, Healthy: word[0] == 'H', Learner: word[0] == 'L'}
			if !member.Healthy {
				member.Problem, s.survey.DownSince[name] = "no answer", now.Add(-time.Hour)
			}
			s.survey.Members = append(s.survey.Members, member)
		}
		m := v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}}
		m.Spec.ID, m.Spec.DeploymentName, m.Spec.Version, m.Spec.ControlPlane = v1.ID(name), pool.Name, "v1.33.4", &v1.Components{}
		if !has("w") {
			m.Spec.ProviderID, m.Status.Addresses = name, []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
			m.Spec.Attempt = &v1.Attempt{Outcome: v1.OutcomeAccepted, Time: *model.MicroTime(now.Add(time.Duration(i-100) * time.Hour))}
		}
		if !has("w") && !has("j") {
			m.Status.NodeRef, m.Status.FirstReady = &v1.NodeRef{Name: name}, model.Time(now.Add(-50*time.Hour))
			model.SetCondition(&m.Status.Conditions, v1.ConditionReady, model.True(v1.ReasonReady, ""), 0, now.Add(-time.Hour))
		}
		if has("d") || has("l") {
			m.DeletionTimestamp, m.Status.Deletion = model.Time(now), &v1.Deletion{Leaving: has("l")}
		}
		if has("o") {
			m.Spec.ControlPlane.ImageRepository = "former"
		}
		if has("c") {
			m.Status.Repair = &v1.Repair{Reason: v1.ReasonMemberUnhealthy, Replace: model.Time(now)}
		}
		if has("r") {
			m.Status.Repair = &v1.Repair{Rebooted: model.Time(now)}
		}
		if !has("s") {
			s.machines = append(s.machines, m)
		}
	}
	return s
}

func (s *scene) plane() *Plane { return Of(s.cluster, s.pools, s.machines, s.survey, now) }

func (s *scene) withWorker(version string) *v1.MachineDeployment {
	pool := &v1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "workers"}}
	pool.Spec.ClusterName = "c"
	worker := v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "worker"}}
	worker.Spec.DeploymentName, worker.Spec.Version = pool.Name, version
	s.pools, s.machines = append(s.pools, pool), append(s.machines, worker)
	return pool
}

func (s *scene) plan() string {
	p := s.plane()
	pool := Budget(plan.PoolOf(p.Pool))
	for _, m := range p.Machines {
		outdated, _ := Outdated(s.cluster, m, now)
		pool.Members = append(pool.Members, plan.MemberOf(m, outdated, 0, now))
	}
	made := p.Plan(pool)
	words := strings.Repeat("create", made.Create)
	for _, removal := range made.Remove {
		words += "remove " + removal.Name
	}
	return words + made.Waiting.Reason
}

func TestAPoolMakesOneChangeAtATime(t *testing.T) {
	for _, test := range []struct {
		rule        string
		replicas    int32
		words, want string
	}{
		{"at rest", 3, "H H H", ""},
		{"it grows by one", 5, "H", "create"},
		{"not beside a Machine that is joining", 5, "H Nj", v1.ReasonMemberJoining},
		{"nor beside a voter whose Node has yet to register", 5, "H Hj", v1.ReasonMemberJoining},
		{"nor beside a join that was deleted halfway", 5, "H Njd", v1.ReasonMemberLeaving},
		{"nor while a voter is down", 5, "H H D", v1.ReasonMemberUnhealthy},
		{"nor beside a member without a Machine", 3, "H H Ls", v1.ReasonMemberWithoutMachine},
		{"it shrinks by one", 1, "H H H", "remove a"},
		{"and waits for that one to leave", 1, "Hd H H", v1.ReasonMemberLeaving},
		{"a rollout adds first", 3, "Ho Ho Ho", "create"},
		{"and then removes", 3, "Ho Ho Ho H", "remove a"},
		{"not for a successor that is a learner", 3, "Ho Ho Ho Lj", ""},
		{"a repair removes first", 3, "H Dc H", "remove b"},
		{"and adds only once the member has left", 3, "H Dd H", v1.ReasonMemberLeaving},
		{"whatever becomes of its server", 3, "H Nd H", "create"},
		{"the only member is replaced successor first", 1, "Hc", "create"},
		{"members that are all deleted get successors", 3, "Nd Hd Hd", "create"},
		{"a learner that died is removed", 3, "H H Ljc", "remove c"},
		{"a live member stays while another is down", 3, "Ho Ho Ho H D", v1.ReasonMemberUnhealthy},
	} {
		if got := sceneOf(test.replicas, test.words).plan(); got != test.want {
			t.Errorf("%s: %d of %q: got %q, want %q", test.rule, test.replicas, test.words, got, test.want)
		}
	}
}

func TestNothingIsDoneWithoutAFreshList(t *testing.T) {
	for name, spoil := range map[string]func(*Survey){
		"never read": func(s *Survey) { *s = Survey{} },
		"old":        func(s *Survey) { s.Began = now.Add(-time.Minute) },
		"leaderless": func(s *Survey) { s.Problem = Leaderless(s.Members) },
	} {
		s := sceneOf(5, "H Dc Hl Nw")
		spoil(&s.survey)
		p := s.plane()
		leaving, _ := p.Departure()
		held, _ := p.Holds(p.Machine("c"), now, false)
		if got := s.plan(); strings.Contains(got, "remove") || strings.Contains(got, "create") || leaving != nil || p.Joiner() != nil || held.None() || p.Vital(p.Machine("a")).None() {
			t.Errorf("%s: the plan is %q, %v leaves, %v joins, and c is held by %v", name, got, leaving, p.Joiner(), held)
		}
	}
}

func TestWhoLeaves(t *testing.T) {
	for _, test := range []struct {
		rule        string
		replicas    int32
		words, want string
	}{
		{"a drained member", 3, "H Hl H H", "b"},
		{"not before its drain has ended", 3, "H Hd H H", ""},
		{"one that is down goes first", 5, "Hl H H Dl H", "d"},
		{"a live one stays while the quorum needs it", 3, "Hl H D", ""},
		{"the last one stays", 1, "Hl", ""},
		{"a majority of the replicas stays", 3, "Nd Hl Hl", ""},
		{"a live one waits for a join", 3, "Hl H H Lj", ""},
		{"a dead one does not", 3, "Dl H H Nj", "a"},
		{"a stale learner is cleared", 3, "H H H Ls", "d"},
		{"a dead voter without a Machine is cleared", 3, "H H Ds", "c"},
		{"a voter that works is not", 3, "H H H Hs", ""},
		{"a joining learner is not", 3, "H H Lj", ""},
		{"nor one that may be a joining Machine's", 3, "H H Nj Ls", ""},
	} {
		next, _ := sceneOf(test.replicas, test.words).plane().Departure()
		if got := model.Either(next, &v1.Member{}).ID; got != test.want {
			t.Errorf("%s: %q: got %q, want %q", test.rule, test.words, got, test.want)
		}
	}
	s := sceneOf(3, "H H H Ls")
	s.survey.DownSince["d"] = now.Add(-time.Minute)
	if next, again := s.plane().Departure(); next != nil || !again.Equal(now.Add(time.Minute)) {
		t.Errorf("a learner of a minute's standing: got %v, and %s", next, again)
	}
	s = sceneOf(3, "H H Ds")
	s.pools[0].SetAnnotations(map[string]string{v1.AnnotationUID: "before the backup"})
	if next, _ := s.plane().Departure(); next != nil {
		t.Errorf("%v leaves in the middle of a restore", next)
	}
	if p := sceneOf(3, "Hl H H Hd").plane(); p.Heir(&p.Survey.Members[0]).ID != "c" {
		t.Error("the leadership does not go to the newest member that stays")
	}
}

func TestWhatHoldsAServer(t *testing.T) {
	for _, test := range []struct {
		words        string
		off          bool
		delete, boot string
	}{
		{"Hd H H", false, v1.ReasonMemberLeaving, ""},
		{"Hd H D", false, v1.ReasonQuorumAtRisk, v1.ReasonQuorumAtRisk},
		{"Hd H Hr", false, v1.ReasonMemberLeaving, v1.ReasonQuorumAtRisk},
		{"Dd H H", true, v1.ReasonMemberLeaving, ""},
		{"Nd H H", false, "", ""},
		{"Njd H", false, v1.ReasonQuorumAtRisk, ""},
		{"Njd H", true, "", ""},
		{"Njd H H", false, "", ""},
	} {
		p := sceneOf(3, test.words).plane()
		if held, _ := p.Holds(p.Machines[0], now, test.off); held.Reason != test.delete || p.Vital(p.Machines[0]).Reason != test.boot {
			t.Errorf("%q: a delete is held by %v, and a reboot by %v", test.words, held, p.Vital(p.Machines[0]))
		}
	}
	p := sceneOf(3, "Nd H H").plane()
	if held, _ := p.Holds(p.Machines[0], now.Add(time.Second), false); held.None() {
		t.Error("a list from before the deletion lets the server go")
	}
	if Hosts(p.Cluster, p.Survey, p.Machines[1].Status.Addresses, now).None() || !Hosts(p.Cluster, p.Survey, p.Machines[0].Status.Addresses, now).None() {
		t.Error("an orphan is not held by its member alone")
	}
	p = sceneOf(1, "H").plane()
	if held := Hosts(p.Cluster, p.Survey, p.Machines[0].Status.Addresses, now); !strings.Contains(held.Message, "spec.gone") {
		t.Errorf("an orphan that is the only member shows no way out: %v", held)
	}
}

func TestInitRunsOnce(t *testing.T) {
	record := func(machine string, state v1.InitState) *v1.Init {
		return &v1.Init{Machine: machine, MachineID: v1.ID(machine), Endpoint: "api:6443", State: state}
	}
	for _, test := range []struct {
		rule, words string
		init        *v1.Init
		want        string
	}{
		{"the first Machine", "Nw Nw", nil, "a"},
		{"no second beside it", "Nj Nw", record("a", v1.InitStarted), ""},
		{"nor while it is being deleted", "Njd Nw", record("a", v1.InitWithdrawn), ""},
		{"nor after it has gone without proof", "Nw", record("z", v1.InitWithdrawn), ""},
		{"only once its server is gone", "Nw", record("z", v1.InitGone), "a"},
		{"never beside a server that the record does not know", "Nj Nw", nil, ""},
	} {
		s := sceneOf(3, test.words)
		s.cluster.Spec.ClusterUID, s.cluster.Spec.Init = "", test.init
		founder, _ := s.plane().Founder()
		if got := model.Either(founder, &v1.Machine{}).Name; got != test.want {
			t.Errorf("%s: got %q, want %q", test.rule, got, test.want)
		}
		// Even a stale turn records no second init.
		last := &s.machines[len(s.machines)-1]
		s.cluster.Status.ControlPlane.Joining = last.Spec.ID
		if turn := TurnOf(s.cluster, last); turn.Waiting.None() || (turn.Record != nil) != (test.init == nil || test.init.State == v1.InitGone) {
			t.Errorf("%s: the turn is %+v", test.rule, turn)
		}
	}
	s := sceneOf(3, "Nw")
	s.cluster.Status.ControlPlane.Joining = "a"
	if turn := TurnOf(s.cluster, &s.machines[0]); turn != (Turn{}) {
		t.Errorf("in a cluster that has answered, the turn is %+v, and not a join", turn)
	}
}

func TestVersionsMoveOneMinorAtATime(t *testing.T) {
	for _, test := range []struct{ words, second, worker, wanted, refusal string }{
		{"H H", "v1.33.4", "v1.31.0", "v1.34.3", ""},
		{"H H", "v1.33.4", "v1.33.4", "v1.33.1", ""},
		{"H H", "v1.33.4", "v1.33.4", "v1.35.0", "one minor version at a time"},
		{"H H", "v1.33.4", "v1.33.4", "v1.32.9", "cannot go back"},
		{"H H", "v1.34.3", "v1.33.4", "v1.35.0", "one minor version at a time"},
		{"H H", "v1.34.3", "v1.33.4", "v1.33.4", "cannot go back"},
		{"H Nj", "v1.34.3", "v1.33.4", "v1.33.4", ""},
		{"H H", "v1.33.4", "v1.30.3", "v1.34.3", "upgrade the workers first"},
	} {
		s := sceneOf(3, test.words)
		s.withWorker(test.worker)
		s.machines[1].Spec.Version = test.second
		if got := s.plane().Refuses(test.wanted); got.None() != (test.refusal == "") || !strings.Contains(got.Message, test.refusal) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestAControlPlaneGoesLast(t *testing.T) {
	s := sceneOf(3, "Hd Hd Hd")
	workers, members := s.withWorker("v1.33.4"), s.pools[0]
	for _, step := range []struct {
		what string
		do   func()
		want string
	}{
		{"its Machines are deleted", func() {}, "held true, ending false, dismantling false"},
		{"its pool is", func() { members.SetDeletionTimestamp(model.Time(now)) }, "held true, ending false, dismantling false"},
		{"the workers' is", func() { workers.DeletionTimestamp = model.Time(now) }, "held true, ending true, dismantling false"},
		{"the workers have gone", func() { s.machines = s.machines[:3] }, "held false, ending true, dismantling true"},
		{"it was an orphaning delete", func() { members.SetFinalizers([]string{metav1.FinalizerOrphanDependents}) }, "held false, ending false, dismantling false"},
	} {
		step.do()
		p := s.plane()
		if got := fmt.Sprintf("held %t, ending %t, dismantling %t", p.HoldsPool("members"), p.Ending(), p.Dismantling()); got != step.want {
			t.Errorf("once %s: got %s, want %s", step.what, got, step.want)
		}
	}
}

func TestAMemberIsReplacedBeforeItsCertificatesExpire(t *testing.T) {
	s := sceneOf(1, "H")
	s.cluster.Status.ControlPlane.Members = []v1.Member{{Machine: "a", CertificatesExpire: model.Time(now.AddDate(0, 0, 31))}}
	cause, due := Outdated(s.cluster, &s.machines[0], now)
	if later, _ := Outdated(s.cluster, &s.machines[0], due); !cause.None() || !due.Equal(now.AddDate(0, 0, 1)) || later.Reason != v1.ReasonCertificatesExpiring {
		t.Errorf("got %v, and at %s %v", cause, due, later)
	}
}

func TestANewcomersComponentsGetTimeToStart(t *testing.T) {
	for _, test := range []struct {
		words              string
		age, timeout, want time.Duration
	}{
		{"H", time.Second, 10 * time.Second, 2 * time.Minute},
		{"H", time.Second, 5 * time.Minute, 5 * time.Minute},
		{"H", time.Hour, 10 * time.Second, 10 * time.Second},
		{"D", time.Second, 10 * time.Second, 10 * time.Second},
	} {
		s := sceneOf(1, test.words)
		s.survey, s.machines[0].Status.FirstReady = s.survey.With(nil), model.Time(now.Add(-test.age))
		if got := s.plane().Patience(&s.machines[0], test.timeout); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestTheAdviceOnAMemberWithoutAMachineKeepsTheQuorum(t *testing.T) {
	for words, want := range map[string]string{
		"Hs H H": "power its server off", "Hs H": "etcdctl member remove a before", "Hs H H D": "etcdctl member remove a before", "Hs": "keep its server running",
	} {
		p := sceneOf(3, words).plane()
		for _, got := range []model.Cause{p.Unsteady(nil), Hosts(p.Cluster, p.Survey, []corev1.NodeAddress{{Address: "10.0.0.0"}}, now)} {
			if !strings.Contains(got.Message, want) {
				t.Errorf("%q: got %q, want %q", words, got.Message, want)
			}
		}
	}
}

func TestAMemberStaysUntilTheLoadBalancerHasAnother(t *testing.T) {
	for balanced, want := range map[string]string{"": "", "10.0.0.0": "", "10.0.0.0 10.0.0.1": "a"} {
		s := sceneOf(1, "Hl H")
		s.cluster.Spec.Infrastructure, s.cluster.Status.Infrastructure.Members = &v1.Infrastructure{LoadBalancer: &v1.LoadBalancer{}}, strings.Fields(balanced)
		if next, _ := s.plane().Departure(); model.Either(next, &v1.Member{}).ID != want {
			t.Errorf("with %q in the load balancer, %v leaves", balanced, next)
		}
	}
}
