package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// fleet is a pool in a model world, in which Machines launch, boot, fail and vanish in any order.
type fleet struct {
	Pool
	chance   *rand.Rand
	now      time.Time
	made     int
	template int
	of       map[string]int
	// vacancies are the last plan's, and elsewhere is how many Machines of the cluster's other pools are out of service.
	vacancies []string
	elsewhere int
	// soldOut is a zone that has no servers.
	soldOut string
}

func (f *fleet) count(holds func(*Member) bool) int {
	n := 0
	for i := range f.Members {
		if holds(&f.Members[i]) {
			n++
		}
	}
	return n
}

func (f *fleet) available() int {
	return f.count(func(m *Member) bool { return m.Counts() && m.Available })
}

func (f *fleet) availableIn(zone string) int {
	return f.count(func(m *Member) bool { return m.Counts() && m.Available && m.Zone == zone })
}

func (f *fleet) out() int {
	return f.elsewhere + f.count(func(m *Member) bool { return !m.NeverServed && !m.Untried && (m.Deleting || !m.Available) })
}

// place returns the zone of the next server.
func (f *fleet) place() string {
	if i := slices.IndexFunc(f.vacancies, func(zone string) bool { return zone != f.soldOut }); i >= 0 {
		zone := f.vacancies[i]
		f.vacancies = slices.Delete(f.vacancies, i, i+1)
		return zone
	}
	for {
		if zone := fmt.Sprint(f.chance.IntN(3)); zone != f.soldOut {
			return zone
		}
	}
}

// autoscale marks a Machine that does not serve and lowers replicas, as the autoscaler does at each of its passes.
func (f *fleet) autoscale(m *Member) error {
	if !f.Autoscaled || !m.Counts() || !m.NeverServed || f.Replicas == 0 {
		return nil
	}
	m.Marked = true
	serving := min(f.Replicas, f.count(func(m *Member) bool { return m.Counts() && m.Available && !m.Marked }))
	if !f.Misled() {
		return fmt.Errorf("the mark on %s goes unnoticed", m.Name)
	}
	if f.Replicas -= min(f.MarkedReplicas(), 1+f.chance.IntN(3)); f.Replicas < serving {
		return fmt.Errorf("the mark on %s lowers replicas to %d, while %d serve", m.Name, f.Replicas, serving)
	}
	return nil
}

// step plans, and carries out any part of the plan, as a controller that crashes or meets conflicts would.
func (f *fleet) step() error {
	for i := range f.Members {
		if f.Members[i].Outdated = (model.Cause{}); f.of[f.Members[i].Name] != f.template {
			f.Members[i].Outdated = outdated
		}
	}
	f.Disruption.Out = f.out()
	plan := Make(f.Pool, f.now)
	f.Surging, f.Backoff, f.Zones, f.vacancies = plan.Surging, plan.Backoff, plan.Zones, plan.Vacancies
	surplus := f.count((*Member).Counts) > f.Replicas
	for _, removal := range plan.Remove {
		m := &f.Members[slices.IndexFunc(f.Members, func(m Member) bool { return m.Name == removal.Name })]
		switch {
		case m.Deleting:
			return fmt.Errorf("%s is removed twice", m.Name)
		case f.chance.IntN(5) == 0:
			continue
		case m.Available && !m.Marked && f.available() <= f.Replicas-f.MaxUnavailable:
			return fmt.Errorf("removing %s leaves fewer than %d available", m.Name, f.Replicas-f.MaxUnavailable)
		case m.Protected && m.Launched && !m.Marked && !m.ReplaceAsked && m.Condemned.None():
			return fmt.Errorf("%s is protected", m.Name)
		case !m.Available || m.Marked || removal.Cause.Reason == v1.ReasonScalingDown:
		case f.Disruption.Limit > 0 && f.out() >= f.Disruption.Limit:
			return fmt.Errorf("removing %s takes more than %d out of service", m.Name, f.Disruption.Limit)
		case f.MaxSurge > 0 && f.availableIn(m.Zone) == 1 && (!surplus || f.available() <= f.Replicas):
			return fmt.Errorf("removing %s empties zone %s without a successor", m.Name, m.Zone)
		}
		m.Deleting = true
	}
	return f.create(plan.Create)
}

func (f *fleet) create(count int) error {
	for range count {
		if f.chance.IntN(5) == 0 {
			continue
		}
		f.made++
		name := fmt.Sprint("m", f.made)
		f.Members, f.of[name] = append(f.Members, Member{Name: name, Born: f.now, NeverServed: true}), f.template
		if len(f.Members) > f.Replicas+f.MaxSurge {
			return fmt.Errorf("creating %s makes %d Machines", name, len(f.Members))
		}
	}
	return nil
}

// progress moves some Machines one stage on. Unless failures are allowed, each ends up serving or condemned.
func (f *fleet) progress(failures bool) {
	f.now = f.now.Add(time.Duration(f.chance.IntN(300)) * time.Second)
	f.Members = slices.DeleteFunc(f.Members, func(m Member) bool { return m.Deleting && f.chance.IntN(3) == 0 })
	for i := range f.Members {
		switch m, luck := &f.Members[i], f.chance.IntN(100); {
		case luck < 40 || !m.Condemned.None():
		case failures && m.Launched && luck < 42:
			m.Ready, m.Available = false, false
			m.Condemned, m.CondemnedAt = model.Cause{Reason: v1.ReasonNodeUnhealthy}, f.now
		case failures && m.Available && luck < 43:
			m.Condemned, m.CondemnedAt = model.Cause{Reason: v1.ReasonNodeUnhealthy}, f.now
		case failures && luck < 46:
			m.Ready, m.Available = false, false
		case !m.Launched && !m.Deleting:
			m.Launched, m.Born, m.Zone, m.InDoubt = true, f.now, f.place(), failures && luck < 55
		case !m.Launched:
		case m.InDoubt:
			m.InDoubt = luck < 80
		case !m.Ready:
			m.Untried = m.Untried || m.NeverServed
			m.Ready, m.NeverServed, m.FirstReady = true, false, model.Earliest(m.FirstReady, f.now)
		default:
			m.Available, m.Untried = true, false
		}
	}
}

func (f *fleet) edit() error {
	someone := &Member{}
	if len(f.Members) > 0 {
		someone = &f.Members[f.chance.IntN(len(f.Members))]
	}
	toggle := func(cause *model.Cause, reason string) {
		if *cause = (model.Cause{}); f.chance.IntN(2) == 0 {
			cause.Reason = reason
		}
	}
	switch f.chance.IntN(30) {
	case 0, 1:
		f.template = f.chance.IntN(3)
	case 2:
		f.Replicas = f.chance.IntN(12)
	case 3:
		f.MaxSurge = f.chance.IntN(4)
		f.MaxUnavailable = max(f.chance.IntN(4), 1-f.MaxSurge)
	case 4:
		someone.Marked, f.Replicas = true, max(f.Replicas-1, 0)
	case 5:
		someone.ReplaceAsked = true
	case 6:
		someone.Protected = true
	case 7:
		someone.Deleting = true
	case 8:
		toggle(&f.Hold, v1.ReasonOutsideWindow)
	case 9:
		toggle(&f.HealthUnknown, v1.ReasonClusterUnreachable)
	case 10:
		f.Disruption.Limit, f.elsewhere = f.chance.IntN(3), f.chance.IntN(2)
	case 11:
		f.soldOut = fmt.Sprint(f.chance.IntN(6))
	case 12, 13, 14, 15:
		return f.autoscale(someone)
	}
	return nil
}

func (f *fleet) done() bool {
	good := f.count(func(m *Member) bool {
		return m.Counts() && m.Available && f.of[m.Name] == f.template && m.Condemned.None() && !m.ReplaceAsked
	})
	return good == f.Replicas && len(f.Members) == f.Replicas
}

func TestLimitsHoldAndEveryRolloutEnds(t *testing.T) {
	for seed := range uint64(1500) {
		f := &fleet{Pool: Pool{Replicas: 6, MaxSurge: 1, Autoscaled: seed%2 == 0}, chance: rand.New(rand.NewPCG(seed, 0)), now: noon, of: map[string]int{}}
		for range 120 {
			edited := f.edit()
			f.progress(true)
			if err := errors.Join(edited, f.step()); err != nil {
				t.Fatalf("seed %d: %v\n%+v", seed, err, f.Pool)
			}
		}
		f.Hold, f.HealthUnknown, f.elsewhere = model.Cause{}, model.Cause{}, 0
		for i := range f.Members {
			f.Members[i].Protected = false
		}
		for steps := 0; !f.done(); steps++ {
			f.progress(false)
			if err := f.step(); err != nil || steps > 2000 {
				t.Fatalf("seed %d: %v after %d steps\n%+v", seed, err, steps, f.Pool)
			}
		}
	}
}

func TestUndisturbedRolloutMakesEachMachineOnceInItsZone(t *testing.T) {
	for seed := range uint64(500) {
		chance := rand.New(rand.NewPCG(seed, 1))
		f := &fleet{Pool: Pool{Replicas: 1 + chance.IntN(12), MaxSurge: chance.IntN(4)}, chance: chance, now: noon, of: map[string]int{}}
		f.MaxUnavailable = max(chance.IntN(4), 1-f.MaxSurge)
		f.Disruption.Limit = chance.IntN(3)
		var zones [2][3]int
		for f.template = range 2 {
			for steps := 0; !f.done(); steps++ {
				f.progress(false)
				if err := f.step(); err != nil || steps > 2000 {
					t.Fatalf("seed %d: %v after %d steps", seed, err, steps)
				}
				for zone, began := range zones[0] {
					if began > 0 && f.MaxSurge > 0 && f.availableIn(fmt.Sprint(zone)) == 0 {
						t.Fatalf("seed %d: zone %d is empty\n%+v", seed, zone, f.Pool)
					}
				}
			}
			zones[f.template] = [3]int{f.availableIn("0"), f.availableIn("1"), f.availableIn("2")}
		}
		if f.made != 2*f.Replicas || zones[0] != zones[1] {
			t.Fatalf("seed %d: made %d Machines for two generations of %d, in %v", seed, f.made, f.Replicas, zones)
		}
	}
}

// A day in steps of 10 s, in which every Machine fails in the same way, for pools of any size.
func TestHopelessPoolIsReplacedAtOnePace(t *testing.T) {
	for name, test := range map[string]struct {
		joins  bool
		lives  time.Duration
		reason string
	}{
		"never joins":                {false, 20 * time.Minute, v1.ReasonNodeStartupTimeout},
		"never joins, short timeout": {false, 20 * time.Second, v1.ReasonNodeStartupTimeout},
		"joins and dies":             {true, 3 * time.Minute, v1.ReasonInstanceLost},
	} {
		for _, size := range []int{1, 5, 60} {
			f := &fleet{Pool: Pool{Replicas: size, MaxSurge: size}, chance: rand.New(rand.NewPCG(1, 2)), now: noon, of: map[string]int{}}
			for ; f.now.Before(noon.Add(24 * time.Hour)); f.now = f.now.Add(10 * time.Second) {
				f.Members = slices.DeleteFunc(f.Members, func(m Member) bool { return m.Deleting })
				for i := range f.Members {
					switch m := &f.Members[i]; {
					case !m.Launched:
						m.Launched, m.Born = true, f.now
					case !m.Condemned.None():
					case f.now.Sub(m.Born) >= test.lives:
						m.Ready, m.Available, m.Condemned, m.CondemnedAt = false, false, model.Cause{Reason: test.reason}, f.now
					case test.joins && m.NeverServed:
						m.Ready, m.Available, m.NeverServed, m.FirstReady = true, true, false, f.now
					}
				}
				if err := f.step(); err != nil {
					t.Fatal(err)
				}
			}
			if replaced := f.made - size; replaced >= 40 || replaced < 20 {
				t.Errorf("%s, pool of %d: %d replacements in a day, want 20 to 39", name, size, replaced)
			}
		}
	}
}
