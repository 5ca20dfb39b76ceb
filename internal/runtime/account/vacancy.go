package account

import (
	"maps"
	"time"

	"drover.dev/drover/internal/cloud"
)

// Vacancy returns a listed vacancy that fits the spec and that no other Machine of this process is about
// to fill, or "". With keep, it is set aside for the Machine.
func (v *View) Vacancy(spec cloud.InstanceSpec, keep bool) string {
	s := v.session
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	claimer, claims := s.driver.(cloud.Claimer)
	f := a.followers[spec.Owner.Machine]
	if !claims || f == nil || s.inventory == nil {
		return ""
	}
	// Either answer may change with the next listing: another can claim the host while this one waits for its turn.
	f.awaitsListing = true
	for _, vacancy := range s.inventory.vacancies {
		hold, held := s.holds[vacancy.ID]
		if (held && (hold.by != f || !hold.sent.IsZero())) || !claimer.Fits(vacancy.Labels, spec) {
			continue
		}
		if keep {
			s.holds[vacancy.ID] = vacancyHold{by: f, since: s.now()}
		}
		return vacancy.ID
	}
	return ""
}

// vacancyHold only spares Machines a race that all but one would lose. The conditional claim is what is safe.
type vacancyHold struct {
	by    *follower
	since time.Time
	// sent is when the claim ended. Only a listing that began later can tell whether the vacancy is still there.
	sent time.Time
}

// settleHolds drops the holds that a new listing makes needless.
func (s *session) settleHolds() {
	maps.DeleteFunc(s.holds, func(_ string, hold vacancyHold) bool {
		if hold.sent.IsZero() {
			// The attempt was never recorded, or the claim is taking longer than any call may.
			return s.now().Sub(hold.since) > callTimeout
		}
		return s.inventory.began.After(hold.sent)
	})
}
