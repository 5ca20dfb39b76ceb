package launch

import (
	"fmt"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func names(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(prefix, i))
	}
	return all
}

// filling is a pool on a cloud that answers at once. It makes five passes a second.
type filling struct {
	market  Market
	history History
	now     time.Time
	// tries has each Machine's latest attempt, and sent has every create.
	tries, sent []Try
	widest      int
}

func newFilling(types, zones int, capacities ...v1.CapacityType) *filling {
	instance := v1.Instance{Types: names("t", types), Zones: names("z", zones), CapacityTypes: capacities}
	return &filling{market: Market{Instance: instance, Zones: map[string]int{}}, now: noon}
}

func (f *filling) run(span time.Duration, refuses func(v1.Placement) bool) {
	const replicas = 20
	for end := f.now.Add(span); f.now.Before(end); f.now = f.now.Add(200 * time.Millisecond) {
		f.history, _ = Advance(f.history, f.tries, f.market, f.now, 0)
		market := f.market.Knowing(f.history, f.tries, f.now)
		_, elsewhere := market.Choose(f.now)
		room, _ := Pace{Backoff: f.history.Backoff, Tries: f.tries, Elsewhere: elsewhere}.Room(f.now)
		f.widest = max(f.widest, room)
		for machine := 0; machine < replicas && room > 0; machine++ {
			if machine == len(f.tries) {
				f.tries = append(f.tries, Try{})
			} else if f.tries[machine].Ran {
				continue
			}
			placement, _ := market.Choose(f.now)
			attempt := &v1.Attempt{Time: *model.MicroTime(f.now.Add(time.Duration(machine) * time.Microsecond)), Placement: placement, Outcome: v1.OutcomeAccepted}
			if refuses(placement) {
				attempt.Outcome, attempt.Reason = v1.OutcomeRefused, v1.ReasonInvalidConfiguration
			} else {
				f.market.Zones[placement.Zone]++
			}
			f.tries[machine] = Try{Attempt: attempt, Ran: attempt.Outcome == v1.OutcomeAccepted}
			f.sent, room = append(f.sent, f.tries[machine]), room-1
		}
	}
}

func (f *filling) running(matches func(v1.Placement) bool) (n int) {
	for _, try := range f.tries {
		if try.Ran && matches(try.Placement) {
			n++
		}
	}
	return n
}

func anywhere(v1.Placement) bool { return true }

func TestAPoolFillsFromThePlacementsThatWork(t *testing.T) {
	spot := func(p v1.Placement) bool { return p.CapacityType == v1.Spot }
	for name, test := range map[string]struct {
		pool    *filling
		refuses func(v1.Placement) bool
		// all are where every Machine must end up.
		all func(v1.Placement) bool
	}{
		"no Spot role":                {newFilling(2, 2, v1.Spot, v1.OnDemand), spot, anywhere},
		"no Spot role, of 2,048":      {newFilling(32, 32, v1.Spot, v1.OnDemand), spot, anywhere},
		"one of four":                 {newFilling(2, 2), func(p v1.Placement) bool { return p.Type == "t0" && p.Zone == "z0" }, anywhere},
		"a type keeps the pool Spot":  {newFilling(2, 3, v1.Spot, v1.OnDemand), func(p v1.Placement) bool { return p.Type == "t0" }, spot},
		"a zone, of many types":       {newFilling(32, 2), func(p v1.Placement) bool { return p.Zone == "z0" }, anywhere},
		"all but the last of eight":   {newFilling(4, 2), func(p v1.Placement) bool { return p.Type != "t3" || p.Zone != "z1" }, anywhere},
		"the preferred type is first": {newFilling(2, 3), func(p v1.Placement) bool { return p.Zone == "z2" }, func(p v1.Placement) bool { return p.Zone != "z2" }},
	} {
		test.pool.run(9*time.Second, test.refuses)
		if got := test.pool.running(test.all); got != 20 || len(test.pool.sent) > 50 {
			t.Errorf("%s: %d of 20 Machines run where they should, after %d creates", name, got, len(test.pool.sent))
		}
	}
}

func TestARefusedPlacementDoesNotEmptyItsZone(t *testing.T) {
	pool := newFilling(2, 2)
	pool.run(9*time.Second, func(p v1.Placement) bool { return p.Type == "t0" && p.Zone == "z0" })
	if pool.market.Zones["z0"] != 10 || pool.running(func(p v1.Placement) bool { return p.Type == "t0" }) < 9 {
		t.Errorf("the zones have %v, and want 10 each, with the preferred type where it works", pool.market.Zones)
	}
}

func TestAPoolThatIsWrongEverywhereCostsOneProbeAtATime(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {2, 1}, {2, 2}, {5, 1}, {3, 2}, {7, 1}, {4, 2}, {3, 4}, {32, 32}} {
		pool, placements := newFilling(size[0], size[1]), size[0]*size[1]
		pool.run(90*time.Second, anywhere)
		tried := map[v1.Placement]bool{}
		for _, try := range pool.sent {
			tried[try.Placement] = true
		}
		if len(pool.sent) > 8 || pool.widest > 1 || len(tried) != min(placements, maxSweep) {
			t.Errorf("%d placements: %d creates in 90 s, up to %d at once, in %d placements", placements, len(pool.sent), pool.widest, len(tried))
		}
		if placements > 12 {
			continue
		}
		pool.run(time.Hour-90*time.Second, anywhere)
		for _, try := range pool.sent {
			tried[try.Placement] = true
		}
		if len(pool.sent) > 20 || len(tried) != placements {
			t.Errorf("%d placements: %d creates in an hour, in %d placements", placements, len(pool.sent), len(tried))
		}
		// Once it is fixed, what was refused is not held against any zone.
		pool.run(11*time.Minute, func(v1.Placement) bool { return false })
		if pool.running(anywhere) != 20 || len(pool.market.Zones) != size[1] || len(pool.history.Refused) > 0 {
			t.Errorf("%d placements: after the fix the zones have %v, and %d are refused", placements, pool.market.Zones, len(pool.history.Refused))
		}
	}
}

func TestAMachineWithoutAPoolTakesItsPlacementsInTurn(t *testing.T) {
	for types, want := range map[int]string{1: "[t0@0 t0@10 t0@25 t0@47 t0@81]", 3: "[t0@0 t1@0 t2@0 t0@10 t1@25 t2@47 t0@81]", 9: "[t0@0 t1@0 t2@0 t3@0 t4@0 t5@0 t6@0 t7@0]"} {
		market := newFilling(types, 1).market
		var last *v1.Attempt
		var got []string
		for now, number := noon, int32(1); ; number++ {
			placement, due := market.Alone(last, now)
			if now = model.Latest(now, due); now.Sub(noon) > 90*time.Second {
				break
			}
			last = &v1.Attempt{Number: number, Time: *model.MicroTime(now), Placement: placement, Outcome: v1.OutcomeRefused, Reason: v1.ReasonQuotaExceeded}
			got = append(got, fmt.Sprintf("%s@%d", placement.Type, now.Sub(noon)/time.Second))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%d types: %v, want %s", types, got, want)
		}
	}
}
