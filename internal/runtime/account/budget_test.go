package account

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"drover.dev/drover/internal/cloud"
)

func TestCallsThatBunchAfterTheirTurnsLeaveAtTheRate(t *testing.T) {
	const bunch, interval = 12, 100 * time.Millisecond
	clock := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	b := newBudget(clock, cloud.Traits{Rate: 10, Burst: 2})
	admitted := func(turn <-chan struct{}) bool {
		b.admit()
		select {
		case <-turn:
			return true
		default:
			return false
		}
	}
	for i := range bunch {
		if clock.Step(interval); !admitted(b.join(forCreate)) {
			t.Fatalf("call %d got no turn", i)
		}
	}
	for i := range bunch {
		if got, want := b.depart().Round(time.Millisecond), time.Duration(max(i-1, 0))*interval; got != want {
			t.Errorf("call %d leaves after %s, want %s", i, got, want)
		}
	}
	next := b.join(forCreate)
	if clock.Step(5 * interval); admitted(next) {
		t.Error("a turn was given while the bunch was still leaving")
	}
	if clock.Step(5 * interval); !admitted(next) {
		t.Error("no turn was given once the bunch had left")
	}
}
