package launch

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

const (
	// maxUnproven is the most creates that may be open before one instance of the template has run.
	maxUnproven = 10
	// maxInFlight keeps the account's budget busy without queueing a whole pool behind it. A large pool
	// gives out permits less often, and so may have one in inFlightShare of its Machines in flight.
	maxInFlight   = 32
	inFlightShare = 50
	// warmFor is how long an accepted create widens the window. A later scale-up starts slowly again.
	warmFor = time.Minute
)

// Pace is what decides how many of a pool's Machines may send a create now.
type Pace struct {
	Backoff v1.Backoff
	// Machines is the size of the pool.
	Machines int
	// Tries are the attempts of the Machines of the current template.
	Tries []Try
	// Underway counts the Machines that took a permit and whose attempt is not yet seen.
	Underway int
	// Elsewhere is true if some placement is not known to be sold out or refused.
	Elsewhere bool
}

// Room returns how many permits may be out. If a backoff is all that stops one, it says when that ends.
func (p Pace) Room(now time.Time) (int, time.Time) {
	counted := ptr.Deref(p.Backoff.CountedThrough, metav1.MicroTime{}).Time
	inFlight, open, window, proven, probeBooting := p.Underway, p.Underway, 1, false, false
	for _, try := range p.Tries {
		proven = proven || try.Ran
		switch try.Outcome {
		case v1.OutcomeSending:
			inFlight++
			open++
		case v1.OutcomeUnknown:
			open++
		case v1.OutcomeAccepted, v1.OutcomeDiscarding:
			if !try.Ran {
				open++
			}
			if try.Outcome == v1.OutcomeAccepted && try.Time.After(counted) {
				probeBooting = probeBooting || !try.Ran
				if now.Sub(try.Time.Time) < warmFor {
					window++
				}
			}
		}
	}
	room := min(window, max(maxInFlight, p.Machines/inFlightShare)) - inFlight
	if next := p.Backoff.NextAttempt; next != nil {
		room = 1 - inFlight
		anotherPlace := p.Backoff.Reason == v1.ReasonInsufficientCapacity && p.Elsewhere
		switch {
		case probeBooting:
			return 0, time.Time{}
		case now.Before(next.Time) && !anotherPlace:
			return 0, next.Time
		}
	} else if !p.Elsewhere {
		// Another pool found every placement sold out. One probe starts this pool's own backoff.
		room = 1 - inFlight
	}
	if !proven {
		room = min(room, maxUnproven-open)
	}
	return max(room, 0), time.Time{}
}

// Permit lets one Machine make one attempt.
type Permit struct {
	Machine model.Key
	// Number is that of the attempt.
	Number    int32
	Placement v1.Placement
	// Taken is true from just before the attempt is recorded until the pool sees the record.
	Taken bool
}

// NextNumber is the number of a Machine's next attempt.
func NextNumber(machine *v1.Machine) int32 {
	if machine.Spec.Attempt == nil {
		return 1
	}
	return machine.Spec.Attempt.Number + 1
}
