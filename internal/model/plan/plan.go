package plan

import (
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// Removal takes one Machine out of the pool.
type Removal struct {
	Name  string
	Cause model.Cause
	// Failure is true if the Machine is removed for its health.
	Failure bool
	// KeepUntil, if set, keeps the Machine for inspection instead of deleting it.
	KeepUntil time.Time
}

// Plan is what to do now. Carrying out any part of it keeps the pool within its budget.
type Plan struct {
	Create int
	Remove []Removal
	// Fail are the Machines to mark as Failed, so that the autoscaler turns to another pool.
	Fail []Removal
	// Disrupts counts the removals that spend the cluster's maxDisrupted. Queued is true if others wait for it.
	Disrupts int
	Queued   bool
	// Zones counts the places that replicas hold in each zone, and Vacancies are the zones for the next servers, in order.
	Zones     map[string]int32
	Vacancies []string
	// Successors are set only for an autoscaled pool.
	Successors []string
	// Surging is how many Machines above replicas there will be on account of replacements.
	Surging int
	Backoff v1.Backoff
	// Retaining is true if failed Machines stay, as each replacement would leave another server running.
	Retaining bool
	// Leaving counts the Machines that are still to be replaced and that nothing holds back.
	Leaving int
	// Blocked is what keeps the pool from its spec, other than Machines that are not available yet.
	Blocked model.Cause
	// Waiting is why the quorum rule holds back a change that the pool wants.
	Waiting model.Cause
	// Wake is when the passing of time alone may change the plan.
	Wake time.Time
}

// ReplaceRequested is why a Machine goes that someone has asked to be replaced.
var ReplaceRequested = model.Cause{Reason: "ReplaceRequested", Message: "it has the annotation " + v1.AnnotationReplaceMachine}

type planner struct {
	Pool
	Plan
	now time.Time
	// live are the replicas that no removal has been planned for.
	live []*Member
	// leaving are those among them that are to be replaced, with the cause.
	leaving map[*Member]model.Cause
	// occupying counts the Machines that hold a place under the surge limit, deleting ones included.
	occupying int
	kept      int
}

// Make plans one step for a pool.
func Make(pool Pool, now time.Time) Plan {
	p := &planner{Pool: pool, Plan: Plan{Backoff: pool.Backoff}, now: now, leaving: map[*Member]model.Cause{}}
	for i := range pool.Members {
		m := &pool.Members[i]
		if m.Counts() {
			p.live = append(p.live, m)
		}
		// The cloud is taking an interrupted instance whatever we do, so its successor does not wait for its drain.
		if m.KeptUntil.IsZero() && (!m.Deleting || m.Condemned.Reason != v1.ReasonInstanceInterrupted) {
			p.occupying++
		}
		if m.Ready && !m.Available {
			p.wakeAt(m.AvailableAt)
		}
		if !m.InDoubt {
			p.wakeAt(m.DoubtAt)
		}
	}
	p.limitSurge()
	p.rememberZones()
	p.expireKept()
	p.removeWhere(func(m *Member) (model.Cause, bool) {
		// Without an instance there is nothing to disrupt, and the old template may be why there is none.
		return m.Outdated, !m.Launched && !m.Outdated.None()
	})
	p.dismissMarked()
	if p.HealthUnknown.None() {
		p.repair()
		p.chooseLeaving()
		p.retire()
	}
	p.scaleDown()
	p.scaleUp()
	p.keepZones()
	p.failStarved()
	p.nameSuccessors()
	return p.Plan
}

func (p *planner) wakeAt(t time.Time) { p.Wake = model.Earliest(p.Wake, t) }

func (p *planner) removeWhere(test func(*Member) (model.Cause, bool)) {
	p.live = slices.DeleteFunc(p.live, func(m *Member) bool {
		cause, remove := test(m)
		if remove {
			p.Remove = append(p.Remove, p.removal(m, cause))
			delete(p.leaving, m)
		}
		return remove
	})
}

// removeAll removes the members in the order given.
func (p *planner) removeAll(members []*Member, causeOf func(*Member) model.Cause) {
	gone := map[*Member]bool{}
	for _, m := range members {
		p.Remove, gone[m] = append(p.Remove, p.removal(m, causeOf(m))), true
		delete(p.leaving, m)
	}
	p.live = slices.DeleteFunc(p.live, func(m *Member) bool { return gone[m] })
}

func (p *planner) removal(m *Member, cause model.Cause) Removal {
	removal := Removal{Name: m.Name, Cause: cause, Failure: !m.Condemned.None() && cause == m.Condemned}
	// One that still serves must be drained, and a Failed one has no instance to inspect.
	if removal.Failure && !m.Ready && !m.Failed && cause.Reason != v1.ReasonInstanceInterrupted && p.kept < p.KeepFailed {
		removal.KeepUntil = p.now.Add(p.KeepFor)
		p.kept++
	}
	return removal
}

// heldBy says what keeps an outdated Machine from being replaced now, or nothing.
func (p *planner) heldBy(m *Member) model.Cause {
	byTemplate := m.Outdated.Reason == v1.ReasonTemplateChanged || m.Outdated.Reason == v1.ReasonPlacementUnlisted
	switch {
	case p.OnDelete && byTemplate:
		return model.Cause{Reason: v1.ReasonWaitingForDelete, Message: "outdated Machines are replaced when they are deleted"}
	case !p.Hold.None() && ((!m.NeverServed && !m.Untried) || p.Hold.Reason != v1.ReasonOutsideWindow):
		// A window does not hold what never served: replacing it disrupts nothing, and the new template may be the fix.
		return p.Hold
	case m.Protected:
		return model.Cause{Reason: v1.ReasonProtected, Message: fmt.Sprintf("Machine %s is outdated, but has the annotation %s", m.Name, v1.AnnotationDoNotDisrupt)}
	default:
		return model.Cause{}
	}
}

func (p *planner) chooseLeaving() {
	for _, m := range p.live {
		_, condemned := p.leaving[m]
		switch {
		case condemned:
		case m.ReplaceAsked:
			p.leaving[m] = ReplaceRequested
		case m.Outdated.None():
		case p.heldBy(m).None():
			p.leaving[m] = m.Outdated
		case p.Blocked.None():
			p.Blocked = p.heldBy(m)
		}
	}
}

// retire removes as many leaving Machines as the budgets and the zones allow.
func (p *planner) retire() {
	if len(p.leaving) == 0 {
		return
	}
	candidates := lists.Filter(p.live, func(m *Member) bool { return p.leaves(m) || m.Marked })
	c, above := p.census(), len(p.live)-p.Replicas
	var retired []*Member
	for _, m := range p.inOrder(candidates) {
		// A mark says who goes when the pool shrinks. It does not make it shrink.
		if (p.leaves(m) || len(retired) < above) && p.canSpare(m, c) && p.takeTurn(m) {
			c.count(p, m, -1)
			retired = append(retired, m)
		}
	}
	p.removeAll(retired, func(m *Member) model.Cause {
		if cause, leaving := p.leaving[m]; leaving {
			return cause
		}
		return p.surplus(m)
	})
}

func (p *planner) leaves(m *Member) bool {
	_, leaving := p.leaving[m]
	return leaving
}

// canSpare reports whether the pool's own budget lets a Machine go.
func (p *planner) canSpare(m *Member, c *census) bool {
	needed := p.Replicas - p.MaxUnavailable
	if m.ReplaceAsked && p.MaxSurge > 0 {
		needed = p.Replicas
	}
	if m.Available {
		return c.available > needed && (m.Marked || !p.holdsZone(m, c))
	}
	return m.NeverServed || !p.leaves(m) || c.available+c.doubtful > needed
}

// takeTurn spends the cluster's budget on a removal, and reports whether there was any left. A scale-down never waits.
func (p *planner) takeTurn(m *Member) bool {
	switch {
	case !m.serves():
		return true
	case m.Marked || p.Disrupts < p.Disruption.Room():
		p.Disrupts++
		return true
	default:
		p.Queued = true
		return false
	}
}

func (p *planner) surplus(m *Member) model.Cause {
	if m.Failed && !m.Condemned.None() {
		return m.Condemned
	}
	cause := model.Cause{Reason: v1.ReasonScalingDown, Message: fmt.Sprintf("the pool needs only %d Machines", p.Replicas)}
	if m.Marked {
		cause.Message += ", and this one has the annotation " + v1.AnnotationDeleteMachine
	}
	return cause
}

// allowance is how many Machines above replicas are there for a reason.
func (p *planner) allowance() int {
	// Successors that were on their way when a hold began are not thrown away, but may finish their step.
	waiting, starting := 0, 0
	for _, m := range p.live {
		if m.Replaceable() {
			waiting++
		} else if !m.Available && !m.InDoubt {
			starting++
		}
	}
	finishing := min(p.Pool.Surging, waiting)
	queued := max(finishing-starting-max(p.Disruption.Room()-p.Disrupts, 0), 0)
	return min(p.MaxSurge, p.doubts()+max(len(p.leaving), min(finishing, starting+queued)))
}

// doubts counts the Machines that stay, and that need another to stand in while their create is in doubt.
func (p *planner) doubts() int {
	return p.count(func(m *Member) bool { return m.InDoubt && !p.leaves(m) })
}

func (p *planner) count(holds func(*Member) bool) int { return lists.Count(p.live, holds) }

func (p *planner) scaleDown() {
	allowance := p.allowance()
	excess := len(p.live) - p.Replicas - allowance
	if excess > 0 {
		candidates := slices.DeleteFunc(slices.Clone(p.live), func(m *Member) bool { return m.Protected && m.Launched && !m.Marked })
		victims := p.spare(p.inOrder(candidates), excess)
		p.Disrupts += lists.Count(victims, (*Member).serves)
		p.removeAll(victims, p.surplus)
		if len(victims) < excess && p.Blocked.None() {
			p.Blocked = model.Cause{Reason: v1.ReasonProtected, Message: "the pool is above its replicas, but the Machines left have the annotation " + v1.AnnotationDoNotDisrupt}
		}
	}
	p.Plan.Surging = min(allowance, max(len(p.live)-p.Replicas, 0))
}

// spare returns the first n candidates, passing over serving ones that would take the pool below its floor
// while a protected Machine that does not serve holds their place.
func (p *planner) spare(candidates []*Member, n int) []*Member {
	available := p.count(func(m *Member) bool { return m.Available })
	var victims []*Member
	for _, m := range candidates {
		if len(victims) == n {
			break
		}
		if m.Available && !m.Marked && available <= p.Replicas-p.MaxUnavailable {
			continue
		}
		if m.Available {
			available--
		}
		victims = append(victims, m)
	}
	return victims
}

func (p *planner) scaleUp() {
	p.Leaving = len(p.leaving)
	relieved := p.Leaving + p.doubts()
	missing := p.Replicas - (len(p.live) - relieved)
	// Machines removed in this plan still occupy their places: quotas count them until they are gone.
	p.Create = max(min(missing, p.Replicas+p.MaxSurge-p.occupying), 0)
	if p.limitCreates(missing); relieved > 0 {
		p.Plan.Surging = max(p.Plan.Surging, min(p.MaxSurge, relieved, len(p.live)+p.Create-p.Replicas))
	}
}
