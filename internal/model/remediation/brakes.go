package remediation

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
func applyBrakes(targets []*target) map[group]int {
	zones := map[string]census{}
	for _, t := range targets {
		if t.node != nil && t.joined() {
			zones[t.zone()] = zones[t.zone()].with(t.silent())
		}
	}
	groups := map[group]census{}
	for _, t := range targets {
		const fewest = 2
		switch zone := zones[t.zone()]; {
		case !t.unknown.None():
			t.brake = t.unknown
		case t.lost():
			// The cloud has confirmed it, and replacing it takes nothing away.
			groups[t.group()] = groups[t.group()].with(false)
		case zone.sick >= fewest && 2*zone.sick > zone.all:
			// Left out of its pool's count, so that one silent zone does not stop repair in the others.
			t.brake = model.Cause{Reason: v1.ReasonZoneSilent, Message: fmt.Sprintf(
				"most Nodes in zone %s are silent while the cloud says that they run, which looks like a partition", t.zone())}
		default:
			groups[t.group()] = groups[t.group()].with(t.joined() && !t.symptom.None())
		}
	}
	room := map[group]int{}
	for g, c := range groups {
		room[g] = g.policy.limit(c.all) - c.sick
	}
	for _, t := range targets {
		if t.brake.None() && t.joined() && !t.lost() && !t.policy.off() && room[t.group()] < 0 {
			t.brake = model.Cause{Reason: v1.ReasonTooManyUnhealthy, Message: fmt.Sprintf(
				"more Machines of the pool are unhealthy than the %d that %s allows", t.policy.limit(groups[t.group()].all), t.policy.name())}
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

func (t *target) group() group { return group{pool: model.PoolOf(t.machine), policy: t.policy} }

func (t *target) zone() string {
	return model.Either(t.machine.Spec.Attempt, &v1.Attempt{}).Placement.Zone
}
