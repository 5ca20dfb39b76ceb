package health

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// group is the Machines that share one maxUnhealthy: those of one pool under one policy.
type group struct {
	pool   model.PoolRef
	policy *policy
}

type census struct{ all, sick int }

// applyBrakes holds back the repairs that many failures at once make suspect: those more likely mean a
// partition than that many broken servers. It returns each group's room for more failures.
func applyBrakes(patients []*patient) map[group]int {
	zones := map[string]census{}
	for _, p := range patients {
		if p.node != nil && p.joined() {
			zones[p.zone()] = zones[p.zone()].with(p.silent())
		}
	}
	groups := map[group]census{}
	for _, p := range patients {
		const fewest = 2
		switch zone := zones[p.zone()]; {
		case !p.blind.None():
			p.brake = p.blind
		case p.lost():
			// The cloud has confirmed it, and replacing it takes nothing away.
			groups[p.group()] = groups[p.group()].with(false)
		case zone.sick >= fewest && 2*zone.sick > zone.all:
			// Left out of its pool's count, so that one silent zone does not stop repair in the others.
			p.brake = model.Cause{Reason: v1.ReasonZoneSilent, Message: fmt.Sprintf(
				"most Nodes in zone %s are silent while the cloud says that they run, which looks like a partition", p.zone())}
		default:
			groups[p.group()] = groups[p.group()].with(p.joined() && !p.symptom.None())
		}
	}
	room := map[group]int{}
	for g, c := range groups {
		room[g] = g.policy.limit(c.all) - c.sick
	}
	for _, p := range patients {
		if p.brake.None() && p.joined() && !p.lost() && !p.policy.off() && room[p.group()] < 0 {
			p.brake = model.Cause{Reason: v1.ReasonTooManyUnhealthy, Message: fmt.Sprintf(
				"more Machines of the pool are unhealthy than the %d that %s allows", p.policy.limit(groups[p.group()].all), p.policy.name())}
		}
	}
	return room
}

func (c census) with(sick bool) census {
	if c.all++; sick {
		c.sick++
	}
	return c
}

func (p *patient) group() group { return group{pool: model.PoolOf(p.machine), policy: p.policy} }

func (p *patient) zone() string {
	if attempt := p.machine.Spec.Attempt; attempt != nil {
		return attempt.Placement.Zone
	}
	return ""
}
