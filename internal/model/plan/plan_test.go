package plan

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

var (
	noon     = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	outdated = model.Cause{Reason: v1.ReasonTemplateChanged, Message: "changed"}
)

type trait func(*Member)

// member returns a Machine that has served for a day, unless its traits say otherwise.
func member(name string, traits ...trait) Member {
	born := noon.Add(-24 * time.Hour)
	m := Member{Name: name, Zone: "a", Born: born, FirstReady: born, Launched: true, Ready: true, Available: true}
	for _, apply := range traits {
		apply(&m)
	}
	return m
}

func down(m *Member)      { m.Ready, m.Available = false, false }
func old(m *Member)       { m.Outdated = outdated }
func marked(m *Member)    { m.Marked = true }
func protected(m *Member) { m.Protected = true }
func deleting(m *Member)  { m.Deleting = true }
func inZoneB(m *Member)   { m.Zone = "b" }
func inZoneC(m *Member)   { m.Zone = "c" }
func untried(m *Member)   { m.Available, m.Untried = false, true }
func kept(m *Member)      { down(m); m.KeptUntil = noon.Add(time.Hour) }
func starved(m *Member)   { waiting(m); m.Starved.Reason = v1.ReasonInsufficientCapacity }
func inDoubt(m *Member)   { starting(m); m.InDoubt = true }
func younger(m *Member)   { m.Born = m.Born.Add(time.Hour) }

func starting(m *Member) {
	down(m)
	m.NeverServed, m.FirstReady = true, time.Time{}
}

func waiting(m *Member) {
	starting(m)
	m.Launched, m.Zone = false, ""
}

func condemned(reason string) trait {
	return func(m *Member) {
		m.Condemned, m.CondemnedAt = model.Cause{Reason: reason}, noon.Add(-time.Minute)
	}
}

func removed(plan Plan) []string {
	var names []string
	for _, removal := range plan.Remove {
		names = append(names, removal.Name)
	}
	return names
}

func TestPlan(t *testing.T) {
	sick, neverJoined := condemned(v1.ReasonNodeUnhealthy), condemned(v1.ReasonNodeStartupTimeout)
	closed := model.Cause{Reason: v1.ReasonOutsideWindow}
	oneEach := map[string]int32{"a": 1, "b": 1}
	for rule, test := range map[string]struct {
		pool   Pool
		create int
		remove []string
	}{
		"scale-down takes the marked, the waiting, the sick, the down and the outdated, in that order": {
			pool: Pool{Replicas: 1, OnDelete: true, HealthUnknown: closed, Members: []Member{
				member("fine"), member("old", old), member("down", down), member("sick", down, sick), member("waiting", waiting), member("marked", marked),
			}},
			remove: []string{"marked", "waiting", "sick", "down", "old"},
		},
		"then from whichever zone is fullest, oldest first": {
			pool: Pool{Replicas: 2, Members: []Member{
				member("a1", younger), member("a2"), member("b1", inZoneB, younger), member("b2", inZoneB), member("b3", inZoneB),
			}},
			remove: []string{"b2", "a2", "b3"},
		},
		"or newest first": {
			pool:   Pool{Replicas: 1, NewestFirst: true, Members: []Member{member("a1", younger), member("a2")}},
			remove: []string{"a1"},
		},
		"a protected Machine outlasts scale-down": {
			pool:   Pool{Members: []Member{member("a", protected), member("b")}},
			remove: []string{"b"},
		},
		"a mark alone removes nothing": {pool: Pool{Replicas: 2, MaxSurge: 1, Members: []Member{member("a", marked), member("b")}}},
		"a rollout surges first": {
			pool:   Pool{Replicas: 2, MaxSurge: 1, Members: []Member{member("a", old), member("b", old)}},
			create: 1,
		},
		"deleting Machines count against the surge": {
			pool: Pool{Replicas: 2, MaxSurge: 1, Members: []Member{member("a", old, deleting), member("b", old), member("c")}},
		},
		"a marked Machine of the new revision goes before an outdated one": {
			pool:   Pool{Replicas: 2, MaxSurge: 2, Members: []Member{member("a", old), member("b", old), member("c", marked), member("d", starting)}},
			remove: []string{"c"},
		},
		"outdated Machines that only look down are not wiped out": {
			pool:   Pool{Replicas: 3, MaxSurge: 1, Members: []Member{member("a", old, down), member("b", old, down), member("c", old, down)}},
			create: 1,
		},
		"one without an instance is replaced at once, whatever holds the rollout": {
			pool:   Pool{Replicas: 1, MaxSurge: 1, OnDelete: true, Hold: closed, Members: []Member{member("a", old, waiting)}},
			create: 1, remove: []string{"a"},
		},
		"a window that closes keeps the successor that is on its way": {
			pool: Pool{Replicas: 1, MaxSurge: 1, Surging: 1, Hold: closed, Members: []Member{member("a", old), member("b", starting)}},
		},
		"a window holds no repair": {
			pool:   Pool{Replicas: 1, MaxSurge: 1, Hold: closed, Members: []Member{member("a", down, sick)}},
			create: 1, remove: []string{"a"},
		},
		"a condemned Machine that still serves waits for its successor": {
			pool:   Pool{Replicas: 1, MaxSurge: 1, Members: []Member{member("a", sick)}},
			create: 1,
		},
		"nothing is replaced while health is unknown": {
			pool: Pool{Replicas: 2, MaxSurge: 1, HealthUnknown: closed, Members: []Member{member("a", down, sick), member("b", old)}},
		},
		"Machines that never joined go one at a time": {
			pool:   Pool{Replicas: 2, MaxSurge: 2, Members: []Member{member("a", starting, neverJoined), member("b", starting, neverJoined)}},
			create: 1, remove: []string{"a"},
		},
		"until a later one has joined": {
			pool: Pool{Replicas: 3, MaxSurge: 2, Members: []Member{
				member("a", starting, neverJoined), member("b", starting, neverJoined), member("c", younger),
			}},
			create: 2, remove: []string{"a", "b"},
		},
		"a successor that is Ready and takes no pods relieves nobody": {
			pool: Pool{Replicas: 1, MaxSurge: 1, Members: []Member{member("a", old), member("b", untried)}},
		},
		"a Ready Machine with a symptom waits for its successor too": {
			pool:   Pool{Replicas: 1, MaxSurge: 1, Members: []Member{member("a", sick, func(m *Member) { m.Available = false })}},
			create: 1,
		},
		"the Machine that goes is in its successor's zone": {
			pool: Pool{Replicas: 4, MaxSurge: 2, Zones: map[string]int32{"a": 2, "b": 2}, Members: []Member{
				member("a1", old), member("a2", old), member("a3", starting), member("b1", old, inZoneB, younger), member("b2", old, inZoneB, younger), member("b3", inZoneB),
			}},
			remove: []string{"b1"},
		},
		"a zone's last Machine waits for its successor, whatever maxUnavailable says": {
			pool:   Pool{Replicas: 2, MaxSurge: 1, MaxUnavailable: 2, Members: []Member{member("a", old), member("b", old, inZoneB)}},
			create: 1,
		},
		"unless that has come up elsewhere": {
			pool:   Pool{Replicas: 2, MaxSurge: 1, Zones: oneEach, Members: []Member{member("a", old), member("b", inZoneB), member("c", inZoneC)}},
			remove: []string{"a"},
		},
		"or needs its server": {
			pool:   Pool{Replicas: 1, MaxSurge: 1, MaxUnavailable: 1, Members: []Member{member("a", old), member("b", starved)}},
			remove: []string{"a"},
		},
		"or cannot come first": {pool: Pool{Replicas: 1, MaxUnavailable: 1, Members: []Member{member("a", old)}}, remove: []string{"a"}},
		"another Machine stands in for a create in doubt": {
			pool:   Pool{Replicas: 2, MaxSurge: 1, Members: []Member{member("a", inDoubt), member("b", inDoubt)}},
			create: 1,
		},
		"both stay while the doubt does": {pool: Pool{Replicas: 1, MaxSurge: 1, Members: []Member{member("a", inDoubt), member("b")}}},
		"and the later one goes when it is settled": {
			pool:   Pool{Replicas: 1, MaxSurge: 1, Surging: 1, Members: []Member{member("a", starting), member("b")}},
			remove: []string{"a"},
		},
		"maxDisrupted holds what serves, and nothing else": {
			pool: Pool{Replicas: 4, MaxUnavailable: 4, Disruption: Disruption{Out: 1, Limit: 2}, Members: []Member{
				member("a", old), member("b", old, younger), member("c", old, down), member("d", down, sick),
			}},
			remove: []string{"d", "c", "a"},
		},
		"and the last step of a rollout whose window has closed": {
			pool: Pool{Replicas: 1, MaxSurge: 1, Surging: 1, Hold: closed, Disruption: Disruption{Out: 1, Limit: 1}, Members: []Member{member("a", old), member("b")}},
		},
		"what the autoscaler marks goes at once if it is no replica": {
			pool: Pool{Replicas: 1, MaxSurge: 1, KeepFailed: 1, Autoscaled: true, Members: []Member{
				member("a", old), member("b", starting, marked), member("c", kept, marked),
			}},
			remove: []string{"c", "b"},
		},
		"a Failed Machine stays visible for a while": {
			pool: Pool{Replicas: 1, MaxSurge: 1, Members: []Member{member("a", down, func(m *Member) {
				m.Failed, m.Condemned, m.CondemnedAt = true, model.Cause{Reason: v1.ReasonInstanceLost}, noon.Add(-time.Second)
			})}},
		},
	} {
		plan := Make(test.pool, noon)
		if plan.Create != test.create || !slices.Equal(removed(plan), test.remove) {
			t.Errorf("%s: creates %d and removes %v, want %d and %v", rule, plan.Create, removed(plan), test.create, test.remove)
		}
	}
}

func TestBudgetRounding(t *testing.T) {
	for _, test := range []struct {
		surge, unavailable         string
		wantSurge, wantUnavailable int
	}{{"25%", "25%", 3, 2}, {"1%", "0%", 1, 0}, {"0%", "1%", 0, 1}} {
		deployment := &v1.MachineDeployment{}
		deployment.Spec.Replicas = new(int32(10))
		deployment.Spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxSurge: new(intstr.Parse(test.surge)), MaxUnavailable: new(intstr.Parse(test.unavailable))}
		if pool := PoolOf(deployment); pool.MaxSurge != test.wantSurge || pool.MaxUnavailable != test.wantUnavailable {
			t.Errorf("%+v: got %d and %d", test, pool.MaxSurge, pool.MaxUnavailable)
		}
	}
}

func TestMarksThatEntitleTheAutoscaler(t *testing.T) {
	for name, test := range map[string]struct {
		pool Pool
		want int
	}{
		"an idle replica":           {Pool{Replicas: 2, Members: []Member{member("a", marked), member("b")}}, 1},
		"one that never came":       {Pool{Replicas: 2, Members: []Member{member("a", waiting, marked), member("b")}}, 1},
		"a successor":               {Pool{Replicas: 1, Members: []Member{member("a", old), member("b", starting, marked)}}, 0},
		"one that is available":     {Pool{Replicas: 1, Members: []Member{member("a", old), member("b", marked)}}, 0},
		"a kept Machine":            {Pool{Replicas: 1, Members: []Member{member("a", starting), member("b", kept, marked)}}, 0},
		"a replica and a successor": {Pool{Replicas: 2, Members: []Member{member("a", old), member("b", old, marked), member("c", starting, marked)}}, 1},
		"a place that the rollout has emptied": {
			Pool{Replicas: 2, Zones: map[string]int32{"a": 2}, Members: []Member{member("a", old), member("b", starting, marked), member("c", starting, marked)}}, 0,
		},
	} {
		if got := test.pool.MarkedReplicas(); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestOnlyReplicasThatTheAutoscalerCanTakeBackFail(t *testing.T) {
	two := []Member{member("a", starved), member("b", starved)}
	for name, test := range map[string]struct {
		pool Pool
		want int
	}{
		"a scale-up":       {Pool{Replicas: 2, Autoscaled: true, Members: two}, 2},
		"to its minimum":   {Pool{Replicas: 2, Autoscaled: true, MinSize: 1, Members: two}, 1},
		"without it":       {Pool{Replicas: 2, Members: two}, 0},
		"a successor":      {Pool{Replicas: 1, MaxSurge: 1, Autoscaled: true, Members: []Member{member("a", old), two[1]}}, 0},
		"before its probe": {Pool{Replicas: 1, Autoscaled: true, Members: []Member{member("a", starved, func(m *Member) { m.Born = noon })}}, 0},
	} {
		if got := Make(test.pool, noon).Fail; len(got) != test.want {
			t.Errorf("%s: fails %v, want %d", name, got, test.want)
		}
	}
}

func TestDisruptionOf(t *testing.T) {
	machine := func(pool string, verdict model.Verdict, edit func(*v1.Machine)) (m v1.Machine) {
		m.Spec.DeploymentName, m.Status.FirstReady = pool, model.Time(noon)
		model.SetCondition(&m.Status.Conditions, v1.ConditionReady, verdict, 0, noon)
		edit(&m)
		return m
	}
	up, off, same := model.True(v1.ReasonReady, ""), model.False(v1.ReasonNodeNotReady, ""), func(*v1.Machine) {}
	serving, pool := machine("web", up, same), &v1.MachineDeployment{}
	pool.Name, pool.Spec.Replicas, pool.Status.Zones = "web", new(int32(25)), map[string]int32{"a": 2}
	for name, test := range map[string]struct {
		limit    string
		machines []v1.Machine
		want     Disruption
	}{
		"a scale-up is none":         {"10%", []v1.Machine{serving, serving, machine("web", off, func(m *v1.Machine) { m.Status.FirstReady = nil })}, Disruption{Out: 0, Limit: 2}},
		"gone, not yet replaced":     {"1%", []v1.Machine{serving}, Disruption{Out: 1, Limit: 1}},
		"draining":                   {"3", []v1.Machine{serving, serving, machine("web", off, func(m *v1.Machine) { m.DeletionTimestamp = model.Time(noon) })}, Disruption{Out: 1, Limit: 3}},
		"down, in and out of a pool": {"3", []v1.Machine{serving, machine("web", off, same), machine("", off, same)}, Disruption{Out: 2, Limit: 3}},
		"kept":                       {"3", []v1.Machine{serving, serving, machine("web", off, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationKeptUntil, "x") })}, Disruption{Out: 0, Limit: 3}},
	} {
		cluster := &v1.WorkloadCluster{Spec: v1.WorkloadClusterSpec{MaxDisrupted: new(intstr.Parse(test.limit))}}
		if got := DisruptionOf(cluster, []v1.Pool{pool}, test.machines); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
