package plan

import (
	"cmp"
	"maps"
	"slices"

	"drover.dev/drover/internal/lists"
)

// census counts the live Machines by what they can do.
type census struct {
	// doubtful ones are to be replaced and are not available, but may run pods: one that has served may only look
	// down, as in a partition. unplaced ones have yet to get a server, and starved ones cannot.
	available, doubtful, unplaced, starved int
	// availableIn and comingIn are by zone.
	availableIn, comingIn map[string]int
}

func (p *planner) census() *census {
	c := &census{availableIn: map[string]int{}, comingIn: map[string]int{}}
	for _, m := range p.live {
		c.count(p, m, 1)
	}
	return c
}

func (c *census) count(p *planner, m *Member, n int) {
	switch {
	case m.Available:
		c.available += n
		c.availableIn[m.Zone] += n
	case !m.NeverServed && (p.leaves(m) || (m.Ready && !m.Condemned.None())):
		c.doubtful += n
	case !m.Starved.None():
		c.starved += n
	case !m.Launched:
		c.unplaced += n
	case !m.Replaceable() && (m.NeverServed || m.Untried || m.serves()):
		c.comingIn[m.Zone] += n
	}
}

// holdsZone reports whether a Machine is the last that serves in its zone, and must wait for its successor.
func (p *planner) holdsZone(m *Member, c *census) bool {
	switch {
	case c.availableIn[m.Zone] > 1 || p.MaxSurge == 0:
		return false
	case c.comingIn[m.Zone] > 0:
		return true
	case c.starved > 0:
		// Its own server may be the only one that its successor can get.
		return false
	default:
		// One more than is wanted means that its successor has come up in another zone.
		return c.unplaced > 0 || c.available <= p.Replicas
	}
}

// places counts the Machines that have served, by zone.
func (p *planner) places() (zones map[string]int32, total int) {
	zones = map[string]int32{}
	for _, m := range p.live {
		if m.hasServed() {
			zones[m.Zone]++
			total++
		}
	}
	return zones, total
}

// rememberZones takes up the last plan's places. Before a first plan, as after an upgrade, they are the present ones.
func (p *planner) rememberZones() {
	if p.Plan.Zones = maps.Clone(p.Pool.Zones); len(p.Plan.Zones) == 0 {
		p.Plan.Zones, _ = p.places()
	}
}

// keepZones holds each replica's place from one Machine to the next, and lists the places that are to be filled.
func (p *planner) keepZones() {
	zones := p.Plan.Zones
	now, served := p.places()
	if p.Leaving == 0 && p.Plan.Surging == 0 {
		if served >= p.Replicas {
			clear(zones)
		}
		for zone, count := range now {
			zones[zone] = max(zones[zone], count)
		}
	}
	staying, present := map[string]int32{}, map[string]int32{}
	// Among equals, the zone of the next Machine to go comes first.
	order := lists.Unique(lists.Map(p.inOrder(slices.Collect(maps.Keys(p.leaving))), func(m *Member) string { return m.Zone }))
	order = append(order, slices.Sorted(maps.Keys(zones))...)
	for _, m := range p.live {
		if m.Launched && !m.InDoubt && !m.Failed {
			if present[m.Zone]++; !p.leaves(m) {
				staying[m.Zone]++
			}
		}
	}
	byLack := func(a, b string) int { return cmp.Compare(present[a]-zones[a], present[b]-zones[b]) }
	for range total(zones) - p.Replicas {
		held := slices.DeleteFunc(slices.Clone(order), func(zone string) bool { return zones[zone] == 0 })
		zones[slices.MinFunc(held, byLack)]--
	}
	for range p.Create + p.count(func(m *Member) bool { return !m.Launched }) {
		open := slices.DeleteFunc(slices.Clone(order), func(zone string) bool { return staying[zone] >= zones[zone] })
		if len(open) == 0 {
			break
		}
		zone := slices.MinFunc(open, byLack)
		p.Vacancies = append(p.Vacancies, zone)
		present[zone]++
		staying[zone]++
	}
	if maps.DeleteFunc(zones, func(_ string, count int32) bool { return count == 0 }); len(zones) == 0 {
		p.Plan.Zones = nil
	}
}

func total(zones map[string]int32) (sum int) {
	for _, count := range zones {
		sum += int(count)
	}
	return sum
}
