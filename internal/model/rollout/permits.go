package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/model/plan"
)

// tries returns the attempts that speak for the current template.
func (s *Snapshot) tries(d Decision) []launch.Try {
	tries := make([]launch.Try, 0, len(s.Machines))
	for i, machine := range s.Machines {
		reason := d.Members[i].Outdated.Reason
		if machine.Spec.Attempt != nil && reason != v1.ReasonTemplateChanged && reason != v1.ReasonPlacementUnlisted {
			tries = append(tries, launch.Try{Machine: machine.Name, Attempt: machine.Spec.Attempt, Ran: machine.Spec.ProviderID != ""})
		}
	}
	return tries
}

// market returns where the pool's instances may go. Machines on their way out do not fill a zone.
func (s *Snapshot) market(d Decision) launch.Market {
	market := launch.Market{Instance: d.Target.Blueprint.Instance, Zones: map[string]int{}, Vacancies: d.Plan.Vacancies}
	if account := s.Accounts[d.Target.Blueprint.AccountName]; account.Object != nil {
		market.DefaultZone, market.SoldOut = account.Object.Spec.Region, account.SoldOut
	}
	for i := range d.Members {
		if m := &d.Members[i]; m.Launched && m.Counts() && !m.Replaceable() && !m.Failed && !m.InDoubt {
			market.Zones[m.Zone]++
		}
	}
	return market
}

// Permits says which waiting Machines may send a create now, and for where. current are the permits that are out.
// If only a backoff is in the way, it says when that ends.
func Permits(s *Snapshot, d Decision, current map[types.UID]launch.Permit) (map[types.UID]launch.Permit, time.Time) {
	next, waiting := map[types.UID]launch.Permit{}, s.waiting(d)
	if len(waiting)+len(current) == 0 {
		return next, time.Time{}
	}
	tries := s.tries(d)
	market := s.market(d).Knowing(d.History, tries, s.Now)
	_, elsewhere := market.Choose(s.Now)
	for uid, permit := range current {
		if machine := s.Machine(permit.Machine.Name); permit.Taken && machine != nil && machine.UID == uid && launch.NextNumber(machine) <= permit.Number {
			next[uid] = permit
			market.Fill(permit.Placement.Zone)
		}
	}
	room, until := launch.Pace{Backoff: d.History.Backoff, Machines: len(s.Machines), Tries: tries, Underway: len(next), Elsewhere: elsewhere}.Room(s.Now)
	for _, machine := range holdersFirst(waiting, current) {
		if _, underway := next[machine.UID]; underway {
			continue
		}
		if room--; room < 0 {
			break
		}
		placement, _ := market.Choose(s.Now)
		market.Fill(placement.Zone)
		next[machine.UID] = launch.Permit{Machine: model.KeyOf(machine), Number: launch.NextNumber(machine), Placement: placement}
	}
	return next, until
}

// waiting returns the Machines that need a permit. Those that tried longest ago come first, so that a fault of
// one Machine's own, such as a name that is taken, cannot stop the rest.
func (s *Snapshot) waiting(d Decision) []*v1.Machine {
	removed := map[string]bool{}
	for _, removal := range slices.Concat(d.Plan.Remove, d.Plan.Fail) {
		removed[removal.Name] = true
	}
	var untried, tried []*v1.Machine
	for i, machine := range s.Machines {
		switch m := &d.Members[i]; {
		case m.Launched || m.Failed || !m.Counts() || !m.Outdated.None() || removed[m.Name] || !d.Blocked.None() || !model.Stamped(s.Pool) || model.MachineRestored(machine, s.Pool):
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
	holds := func(m *v1.Machine) bool { permit, has := permits[m.UID]; return has && !permit.Taken }
	return append(lists.Filter(waiting, holds), slices.DeleteFunc(slices.Clone(waiting), holds)...)
}

// noteStarved marks the members for which the cloud has no server in any placement. A probe that is due may show otherwise.
func (s *Snapshot) noteStarved(d Decision) {
	var everywhere model.Cause
	if backoff := d.History.Backoff; plan.Scarce(backoff.Reason) && backoff.NextAttempt != nil && s.Now.Before(backoff.NextAttempt.Time) {
		if _, elsewhere := s.market(d).Choose(s.Now); !elsewhere || backoff.Reason == v1.ReasonQuotaExceeded {
			everywhere = model.Cause{Reason: backoff.Reason, Message: backoff.Message}
		}
	}
	// Waiting for a free host costs no attempt, so only the Machine knows.
	account := s.Accounts[d.Target.Blueprint.AccountName].Object
	claims := account != nil && account.Spec.Provider == v1.ProviderMetal3
	for i, machine := range s.Machines {
		if m := &d.Members[i]; !m.Launched {
			if m.Starved = everywhere; claims && model.Trouble(machine).Reason == v1.ReasonInsufficientCapacity {
				m.Starved = model.Trouble(machine)
			}
		}
	}
}
