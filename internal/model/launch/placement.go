// Package launch decides which Machines may send a create, when, and for which placement.
package launch

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// SoldOutFor is how long one refusal for lack of capacity keeps every Machine away from a placement.
const SoldOutFor = 3 * time.Minute

// Market is where a template's instances may go, and what is known of those places.
type Market struct {
	Instance v1.Instance
	// DefaultZone is used when the instance lists none.
	DefaultZone string
	// SoldOut is when each placement last had no capacity.
	SoldOut map[v1.Placement]time.Time
	// Zones counts the pool's instances in each zone.
	Zones map[string]int
	// Vacancies are the zones that have lost a Machine or are about to, once for each, the most pressing first.
	Vacancies []string

	// refused is when each placement was last refused for another reason, and accepted has those that
	// have lately taken a create. Both concern one template, which may be what is wrong.
	refused  map[v1.Placement]time.Time
	accepted map[v1.Placement]bool
	// lastAccepted is when the cloud last took a create of the template's, anywhere.
	lastAccepted time.Time
}

// Placements lists every placement, those of the preferred capacity type first.
func (m Market) Placements() []v1.Placement {
	zones, capacities := m.Instance.Zones, m.Instance.CapacityTypes
	if len(zones) == 0 {
		zones = []string{m.DefaultZone}
	}
	if len(capacities) == 0 {
		capacities = []v1.CapacityType{v1.OnDemand}
	}
	var all []v1.Placement
	for _, capacity := range capacities {
		for _, kind := range m.Instance.Types {
			for _, zone := range zones {
				all = append(all, v1.Placement{Type: kind, Zone: zone, CapacityType: capacity})
			}
		}
	}
	return all
}

// Choose returns the best placement that is not known to be sold out or refused: one in a zone with a vacancy, then
// the least like those that were refused, then by capacity type, then by emptiest zone, then by type. If all are, it returns the one
// that refused longest ago, and false.
func (m Market) Choose(now time.Time) (best v1.Placement, available bool) {
	var stalest v1.Placement
	var stalestAt time.Time
	var least, soonest int
	for _, placement := range m.Placements() {
		refusedAt, refused := m.refused[placement]
		if refused || m.soldOut(placement, now) {
			if at := model.Latest(refusedAt, m.SoldOut[placement]); stalest.Type == "" || at.Before(stalestAt) {
				stalest, stalestAt = placement, at
			}
			continue
		}
		suspicion, turn := m.suspicion(placement), m.turn(placement.Zone)
		emptier := placement.CapacityType == best.CapacityType && m.Zones[placement.Zone] < m.Zones[best.Zone]
		if order := cmp.Or(cmp.Compare(turn, soonest), cmp.Compare(suspicion, least)); !available || order < 0 || (order == 0 && emptier) {
			best, least, soonest, available = placement, suspicion, turn, true
		}
	}
	if available {
		return best, true
	}
	return stalest, false
}

// soldOut reports whether a lack of capacity is still believed. A successor that goes to another zone stays there, so each
// asks for its own again.
func (m Market) soldOut(placement v1.Placement, now time.Time) bool {
	const askAgainAfter = 10 * time.Second
	at, known := m.SoldOut[placement]
	if slices.Contains(m.Vacancies, placement.Zone) && m.lastAccepted.After(at) {
		return known && now.Sub(at) < askAgainAfter
	}
	return known && now.Sub(at) < SoldOutFor
}

// turn is a zone's place among the vacancies. A zone that refuses one type after another loses it.
func (m Market) turn(zone string) int {
	i := slices.Index(m.Vacancies, zone)
	inZone := func(placement v1.Placement) bool { return placement.Zone == zone }
	if i < 0 || (count(m.refused, inZone) >= conclusive && count(m.accepted, inZone) == 0) {
		return len(m.Vacancies)
	}
	return i
}

// Fill notes an instance in a zone.
func (m *Market) Fill(zone string) {
	m.Zones[zone]++
	if i := slices.Index(m.Vacancies, zone); i >= 0 {
		m.Vacancies = slices.Delete(slices.Clone(m.Vacancies), i, i+1)
	}
}
