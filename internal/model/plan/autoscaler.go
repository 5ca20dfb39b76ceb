package plan

import (
	"cmp"
	"slices"
	"time"

	"drover.dev/drover/internal/lists"
)

// The autoscaler removes a Machine by marking it and lowering replicas by one. It cannot tell a replica from a
// successor or a kept Machine, and it lowers replicas again at each of its passes while the Machine stays.

const (
	// starveFor gives a new Machine the time for one probe, and for the other placements.
	starveFor = 20 * time.Second
	// starvedVisibleFor is how long the autoscaler has to remove a starved Machine, before another takes its place and waits.
	starvedVisibleFor = 2 * time.Minute
)

// MarkedReplicas is how far the marks entitle the autoscaler to lower replicas. A marked Machine is a replica only
// if the unmarked ones leave it a place.
func (p Pool) MarkedReplicas() int {
	marked, held, markedServed, rolling := 0, 0, 0, false
	for i := range p.Members {
		m := &p.Members[i]
		switch {
		case !m.Counts():
			continue
		case m.Marked && m.hasServed():
			marked, markedServed = marked+1, markedServed+1
		case m.Marked:
			marked++
		case m.hasServed():
			held++
		}
		rolling = rolling || !m.Outdated.None()
	}
	if rolling {
		// Giving up the places that the rollout has emptied would let it empty the next.
		held = max(held, min(total(p.Zones), p.Replicas)-markedServed)
	}
	return min(marked, max(p.Replicas-held, 0))
}

// Misled reports whether a Machine is marked that may make the autoscaler lower replicas too far.
func (p Pool) Misled() bool {
	marked := 0
	for i := range p.Members {
		switch m := &p.Members[i]; {
		case !m.Marked || m.Deleting:
		case !m.Counts() || !m.hasServed() || !m.Ready:
			return p.Autoscaled
		default:
			marked++
		}
	}
	return p.Autoscaled && marked > 0 && marked > p.MarkedReplicas() && p.Surging > 0
}

// dismissMarked removes the marked Machines that are no replicas and do not serve, so that they are not marked again.
func (p *planner) dismissMarked() {
	if !p.Autoscaled {
		return
	}
	marked := lists.Filter(p.live, func(m *Member) bool { return m.Marked })
	surplus := len(marked) - p.MarkedReplicas()
	marked = slices.DeleteFunc(marked, (*Member).hasServed)
	p.removeAll(marked[:min(max(surplus, 0), len(marked))], p.surplus)
}

// failStarved gives up the replicas that can get no server, as far as the autoscaler can take them back.
func (p *planner) failStarved() {
	if !p.Autoscaled {
		return
	}
	held := p.count(func(m *Member) bool { return m.Launched })
	if slices.ContainsFunc(p.live, func(m *Member) bool { return !m.Outdated.None() }) {
		held = max(held, total(p.Plan.Zones))
	}
	room := p.Replicas - max(p.MinSize, held) - p.count(func(m *Member) bool { return m.Failed && !m.Launched })
	for _, m := range p.live {
		switch due := m.Born.Add(starveFor); {
		case m.Starved.None() || m.Failed || m.Marked || len(p.Fail) >= room:
		case p.now.Before(due):
			p.wakeAt(due)
		default:
			p.Fail = append(p.Fail, Removal{Name: m.Name, Cause: m.Starved})
		}
	}
}

// nameSuccessors picks one new Machine for each whose pods are yet to move.
func (p *planner) nameSuccessors() {
	if !p.Autoscaled {
		return
	}
	predecessor := func(m *Member) bool { return m.Replaceable() && !m.NeverServed && !m.Marked && m.KeptUntil.IsZero() }
	// The surge stands for those that are live, and the rest are being deleted.
	waiting := p.Plan.Surging - p.count(predecessor) + lists.Count(lists.Pointers(p.Members), predecessor)
	newest := slices.DeleteFunc(slices.Clone(p.live), (*Member).Replaceable)
	slices.SortFunc(newest, func(a, b *Member) int {
		return cmp.Or(falseFirst(a.hasServed(), b.hasServed()), b.Born.Compare(a.Born), cmp.Compare(a.Name, b.Name))
	})
	p.Successors = lists.Map(newest[:min(len(newest), max(waiting-p.Create, 0))], func(m *Member) string { return m.Name })
	slices.Sort(p.Successors)
}
