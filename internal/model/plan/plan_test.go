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
