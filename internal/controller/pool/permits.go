package pool

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
)

// tries returns the attempts that speak for the current template.
func (p *pass) tries() []launch.Try {
	tries := make([]launch.Try, 0, len(p.machines))
	for i, machine := range p.machines {
		reason := p.members[i].Outdated.Reason
		if machine.Spec.Attempt != nil && reason != v1.ReasonTemplateChanged && reason != v1.ReasonPlacementUnlisted {
			tries = append(tries, launch.Try{Machine: machine.Name, Attempt: machine.Spec.Attempt, Ran: machine.Spec.ProviderID != ""})
		}
	}
	return tries
}

// market returns where the pool's instances may go. Machines on their way out do not fill a zone.
func (p *pass) market() launch.Market {
	market := launch.Market{Instance: p.target.Blueprint.Instance, Zones: map[string]int{}}
	if p.account != nil {
		market.DefaultZone, market.SoldOut = p.account.Spec.Region, p.Accounts.Account(model.KeyOf(p.account)).SoldOut()
	}
	for i := range p.members {
		if m := &p.members[i]; m.Launched && m.Counts() && m.Outdated.None() && m.Condemned.None() && !m.ReplaceAsked && !m.Failed {
			market.Zones[m.Zone]++
		}
	}
	return market
}

func (p *pass) history() launch.History {
	return launch.History{Backoff: p.status.CreateBackoff, Refused: p.status.RefusedPlacements}
}

func (p *pass) advanceCreateBackoff() {
	history, failed := launch.Advance(p.history(), p.tries(), p.market(), p.now, p.Random.Fraction())
	p.status.CreateBackoff, p.status.RefusedPlacements = history.Backoff, history.Refused
	if failed != nil {
		p.noteFailure(failed.Machine, model.Cause{Reason: failed.Reason, Message: failed.Message})
	}
}

// issuePermits says which waiting Machines may send a create now, and for where.
func (p *pass) issuePermits() {
	tries, waiting := p.tries(), p.waiting()
	market := p.market().Knowing(p.history(), tries, p.now)
	_, elsewhere := market.Choose(p.now)
	p.Gate.Revise(p.ref, func(current map[types.UID]launch.Permit) map[types.UID]launch.Permit {
		next := map[types.UID]launch.Permit{}
		for uid, permit := range current {
			if machine := p.machineNamed(permit.Machine.Name); permit.Taken && machine != nil && machine.UID == uid && launch.NextNumber(machine) <= permit.Number {
				next[uid] = permit
				market.Zones[permit.Placement.Zone]++
			}
		}
		room, until := launch.Pace{Backoff: p.status.CreateBackoff, Machines: len(p.machines), Tries: tries, Underway: len(next), Elsewhere: elsewhere}.Room(p.now)
		if len(waiting) > 0 {
			p.wakeAt(until)
		}
		for _, machine := range holdersFirst(waiting, current) {
			if _, underway := next[machine.UID]; underway {
				continue
			}
			if room--; room < 0 {
				break
			}
			placement, _ := market.Choose(p.now)
			market.Zones[placement.Zone]++
			next[machine.UID] = launch.Permit{Machine: model.KeyOf(machine), Number: launch.NextNumber(machine), Placement: placement}
		}
		return next
	})
}

// waiting returns the Machines that need a permit. Those that tried longest ago come first, so that a fault of
// one Machine's own, such as a name that is taken, cannot stop the rest.
func (p *pass) waiting() []*v1.Machine {
	removed := map[string]bool{}
	for _, removal := range p.removals() {
		removed[removal.Name] = true
	}
	var untried, tried []*v1.Machine
	for i, machine := range p.machines {
		switch m := &p.members[i]; {
		case m.Launched || !m.Counts() || !m.Outdated.None() || removed[m.Name] || !p.frozen.None() || model.MachineRestored(machine, p.pool):
		case model.Condition(machine.Status.Conditions, v1.ConditionReady).Reason == v1.ReasonDuplicateIdentity:
		case machine.Spec.Attempt == nil:
			untried = append(untried, machine)
		default:
			tried = append(tried, machine)
		}
	}
	slices.SortStableFunc(tried, func(a, b *v1.Machine) int { return a.Spec.Attempt.Time.Compare(b.Spec.Attempt.Time.Time) })
	return append(untried, tried...)
}

// holdersFirst lets those who hold an unused permit keep it.
func holdersFirst(waiting []*v1.Machine, permits map[types.UID]launch.Permit) []*v1.Machine {
	var holders, others []*v1.Machine
	for _, machine := range waiting {
		if permit, holds := permits[machine.UID]; holds && !permit.Taken {
			holders = append(holders, machine)
		} else {
			others = append(others, machine)
		}
	}
	return append(holders, others...)
}
