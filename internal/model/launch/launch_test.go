package launch

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

var only = v1.Placement{Type: "small", CapacityType: v1.OnDemand}

func try(at time.Time, outcome v1.Outcome, reason string) Try {
	return Try{Attempt: &v1.Attempt{Time: *model.MicroTime(at), Placement: only, Outcome: outcome, Reason: reason}}
}

// advance is Advance for a pool with one placement.
func advance(backoff v1.Backoff, tries []Try, inStock bool, now time.Time, jitter float64) v1.Backoff {
	market := Market{Instance: v1.Instance{Types: []string{only.Type}}}
	if !inStock {
		market.SoldOut = map[v1.Placement]time.Time{only: now}
	}
	history, _ := Advance(History{Backoff: backoff}, tries, market, now, jitter)
	return history.Backoff
}

func TestChoose(t *testing.T) {
	instance := v1.Instance{Types: []string{"small", "big"}, Zones: []string{"a", "b"}, CapacityTypes: []v1.CapacityType{v1.Spot, v1.OnDemand}}
	market := Market{Instance: instance, Zones: map[string]int{"a": 1}, SoldOut: map[v1.Placement]time.Time{}}
	// Each refusal leads to the next: by capacity type, then by emptiest zone, then by type.
	var first v1.Placement
	for i, want := range []string{"Spot b small", "Spot b big", "Spot a small", "Spot a big", "OnDemand b small", "OnDemand b big", "OnDemand a small", "OnDemand a big"} {
		got, available := market.Choose(noon)
		if name := string(got.CapacityType) + " " + got.Zone + " " + got.Type; name != want || !available {
			t.Fatalf("choice %d is %s (%v), want %s", i, name, available, want)
		}
		if market.SoldOut[got] = noon.Add(time.Duration(i) * time.Millisecond); i == 0 {
			first = got
		}
	}
	if got, available := market.Choose(noon); available || got != first {
		t.Errorf("with all sold out: %v (%v), want the one that refused first", got, available)
	}
	if got, available := market.Choose(noon.Add(SoldOutFor + time.Second)); !available || got != first {
		t.Errorf("once refusals are forgotten: %v (%v), want the preferred one", got, available)
	}
}

// Each second, a pool whose creates all fail in one way sends as many as it may.
func TestCreatesOfAFailingPool(t *testing.T) {
	for name, test := range map[string]struct {
		outcome     v1.Outcome
		reason      string
		span        time.Duration
		least, most int
	}{
		"invalid, 90 s":       {v1.OutcomeRefused, v1.ReasonInvalidConfiguration, 90 * time.Second, 4, 5},
		"invalid, an hour":    {v1.OutcomeRefused, v1.ReasonInvalidConfiguration, time.Hour, 14, 17},
		"sold out, an hour":   {v1.OutcomeRefused, v1.ReasonInsufficientCapacity, time.Hour, 32, 38},
		"unknown, 9 s":        {v1.OutcomeUnknown, v1.ReasonCreateUnsettled, 9 * time.Second, 3, 3},
		"unknown, 90 s":       {v1.OutcomeUnknown, v1.ReasonCreateUnsettled, 90 * time.Second, 6, 7},
		"unknown, an hour":    {v1.OutcomeUnknown, v1.ReasonCreateUnsettled, time.Hour, maxUnproven, maxUnproven},
		"throttled, one hour": {v1.OutcomeRefused, v1.ReasonThrottled, time.Hour, 16, 19},
	} {
		for _, jitter := range []float64{0, 0.999} {
			backoff, elsewhere := Reset(noon.Add(-time.Second)), test.reason != v1.ReasonInsufficientCapacity
			var tries []Try
			for now := noon; now.Before(noon.Add(test.span)); now = now.Add(time.Second) {
				backoff = advance(backoff, tries, elsewhere, now, jitter)
				room, _ := Pace{Backoff: backoff, Tries: tries, Elsewhere: elsewhere}.Room(now)
				for range room {
					tries = append(tries, try(now, test.outcome, test.reason))
				}
			}
			if len(tries) < test.least || len(tries) > test.most {
				t.Errorf("%s, jitter %v: %d creates, want %d to %d", name, jitter, len(tries), test.least, test.most)
			}
		}
	}
}

func TestSlowStartDoublesAndWaitsForProof(t *testing.T) {
	pace := Pace{Elsewhere: true}
	for _, want := range []int{1, 2, 4, 3, 0} {
		room, _ := pace.Room(noon)
		if room != want {
			t.Fatalf("after %d accepted creates there is room for %d, want %d", len(pace.Tries), room, want)
		}
		for range room {
			pace.Tries = append(pace.Tries, try(noon, v1.OutcomeAccepted, ""))
		}
	}
	pace.Tries[0].Ran = true
	if room, _ := pace.Room(noon); room != 11 {
		t.Errorf("once one has run there is room for %d, want 11", room)
	}
}

func TestOnlyALargePoolHasAWiderWindow(t *testing.T) {
	proven := try(noon, v1.OutcomeAccepted, "")
	proven.Ran = true
	for machines, want := range map[int]int{500: 32, 1000: 32, 10_000: 200} {
		if room, _ := (Pace{Machines: machines, Tries: slices.Repeat([]Try{proven}, 300), Elsewhere: true}).Room(noon); room != want {
			t.Errorf("a pool of %d has room for %d, want %d", machines, room, want)
		}
	}
}

func TestOnlyARunningInstanceEndsTheBackoff(t *testing.T) {
	earlier := try(noon.Add(-time.Hour), v1.OutcomeAccepted, "")
	earlier.Ran = true
	tries := []Try{earlier, try(noon, v1.OutcomeRefused, v1.ReasonQuotaExceeded), try(noon.Add(time.Millisecond), v1.OutcomeRefused, v1.ReasonQuotaExceeded)}
	backoff := advance(v1.Backoff{}, tries, true, noon.Add(time.Second), 0)
	tries = append(tries, try(noon.Add(time.Minute), v1.OutcomeAccepted, ""))
	if backoff = advance(backoff, tries, true, noon.Add(time.Minute), 0); backoff.Failures != 1 {
		t.Fatalf("%d failures, want one batch counted once and not yet forgiven", backoff.Failures)
	}
	if room, _ := (Pace{Backoff: backoff, Tries: tries, Elsewhere: true}).Room(noon.Add(2 * time.Minute)); room != 0 {
		t.Errorf("room for %d while the probe boots", room)
	}
	tries[3].Ran = true
	if backoff = advance(backoff, tries, true, noon.Add(2*time.Minute), 0); backoff.Failures != 0 || backoff.NextAttempt != nil {
		t.Errorf("the backoff outlasts a running instance: %+v", backoff)
	}
}

func TestASuccessorKeepsItsZoneWhileThatHasCapacity(t *testing.T) {
	instance := v1.Instance{Types: []string{"small"}, Zones: []string{"a", "b", "c"}, CapacityTypes: []v1.CapacityType{v1.Spot, v1.OnDemand}}
	market := Market{Instance: instance, Zones: map[string]int{"c": 5}, Vacancies: []string{"unlisted", "c"}, SoldOut: map[v1.Placement]time.Time{}}
	for _, want := range []string{"Spot c", "OnDemand c", "Spot a"} {
		got, _ := market.Choose(noon)
		if market.SoldOut[got] = noon; string(got.CapacityType)+" "+got.Zone != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
