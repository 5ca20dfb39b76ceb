package account

import (
	"maps"
	"time"

	"drover.dev/drover/internal/cloud"
)

// FreeHost returns a listed free host that fits the spec and that no other Machine of this process is about
// to fill, or "". With keep, it is set aside for the Machine.
func (v *View) FreeHost(spec cloud.InstanceSpec, keep bool) string {
	s := v.session
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	claimer, claims := s.driver.(cloud.Claimer)
	f := a.followers[spec.Owner.Machine]
	if !claims || f == nil || s.listing == nil {
		return ""
	}
	// Either answer may change with the next listing: another can claim the host while this one waits for its turn.
	f.awaitsListing = true
	for _, freeHost := range s.listing.freeHosts {
		reservation, held := s.reservations[freeHost.ID]
		if (held && (reservation.by != f || !reservation.sent.IsZero())) || !claimer.Fits(freeHost.Labels, spec) {
			continue
		}
		if keep {
			s.reservations[freeHost.ID] = hostReservation{by: f, since: s.now()}
		}
		return freeHost.ID
	}
	return ""
}

// hostReservation only spares Machines a race that all but one would lose. The conditional claim is what is safe.
type hostReservation struct {
	by    *follower
	since time.Time
	// sent is when the claim ended. Only a listing that began later can tell whether the free host is still there.
	sent time.Time
}

// settleReservations drops those that a new listing makes needless.
func (s *session) settleReservations() {
	maps.DeleteFunc(s.reservations, func(_ string, reservation hostReservation) bool {
		if reservation.sent.IsZero() {
			// The attempt was never recorded, or the claim is taking longer than any call may.
			return s.now().Sub(reservation.since) > callTimeout
		}
		return s.listing.began.After(reservation.sent)
	})
}
