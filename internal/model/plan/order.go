package plan

import (
	"cmp"
	"slices"
)

// tier is a Machine's class in the order of removal. Lower goes first.
func tier(m *Member) int {
	switch {
	case m.Marked:
		return 0
	case !m.Launched:
		return 1
	case m.Failed || m.InDoubt || !m.Condemned.None():
		return 2
	case !m.Ready:
		return 3
	case !m.Available:
		return 4
	case m.ReplaceAsked:
		return 5
	case !m.Outdated.None():
		return 6
	default:
		return 7
	}
}

// inOrder sorts candidates for removal: by tier, then from a zone where a successor is available, then from
// whichever zone is fullest at that point, then by age.
func (p *planner) inOrder(candidates []*Member) []*Member {
	if len(candidates) == 0 {
		return nil
	}
	byAge := func(a, b *Member) int {
		order := cmp.Or(a.Born.Compare(b.Born), cmp.Compare(a.Name, b.Name))
		if p.NewestFirst {
			return -order
		}
		return order
	}
	slices.SortFunc(candidates, func(a, b *Member) int { return cmp.Or(cmp.Compare(tier(a), tier(b)), byAge(a, b)) })
	population, relieved := map[string]int{}, map[string]int{}
	for _, m := range p.live {
		population[m.Zone]++
	}
	if slices.ContainsFunc(p.live, (*Member).Replaceable) {
		for zone, available := range p.census().availableIn {
			relieved[zone] = max(available-int(p.Plan.Zones[zone]), 0)
		}
	}
	ordered := make([]*Member, 0, len(candidates))
	for len(ordered) < len(candidates) {
		rest := candidates[len(ordered):]
		queues := map[string][]*Member{}
		for _, m := range rest {
			if tier(m) != tier(rest[0]) {
				break
			}
			queues[m.Zone] = append(queues[m.Zone], m)
		}
		for len(queues) > 0 {
			var next *Member
			for zone, queue := range queues {
				if next == nil || cmp.Or(cmp.Compare(relieved[next.Zone], relieved[zone]), cmp.Compare(population[next.Zone], population[zone]), byAge(queue[0], next)) < 0 {
					next = queue[0]
				}
			}
			ordered = append(ordered, next)
			population[next.Zone]--
			if next.Available {
				relieved[next.Zone] = max(relieved[next.Zone]-1, 0)
			}
			if queues[next.Zone] = queues[next.Zone][1:]; len(queues[next.Zone]) == 0 {
				delete(queues, next.Zone)
			}
		}
	}
	return ordered
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
