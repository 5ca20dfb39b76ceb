package plan

import (
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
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
	// Surging is how many Machines above replicas there will be on account of replacements.
	Surging int
	Backoff v1.Backoff
	// Leaving counts the Machines that are still to be replaced and that nothing holds back.
	Leaving int
	// Blocked is what keeps the pool from its spec, other than Machines that are not available yet.
	Blocked model.Cause
	// Wake is when the passing of time alone may change the plan.
	Wake time.Time
}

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
	}
	p.expireKept()
	p.removeWhere(func(m *Member) (model.Cause, bool) {
		// Without an instance there is nothing to disrupt, and the old template may be why there is none.
		return m.Outdated, !m.Launched && !m.Outdated.None()
	})
	if p.HealthUnknown.None() {
		p.repair()
		p.chooseLeaving()
		p.retire()
	}
	p.scaleDown()
	p.scaleUp()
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
	case !p.Hold.None() && (!m.NeverServed || p.Hold.Reason != v1.ReasonOutsideWindow):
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
			p.leaving[m] = model.Cause{Reason: "ReplaceRequested", Message: "it has the annotation " + v1.AnnotationReplaceMachine}
		case m.Outdated.None():
		case p.heldBy(m).None():
			p.leaving[m] = m.Outdated
		case p.Blocked.None():
			p.Blocked = p.heldBy(m)
		}
	}
}

// retire removes as many leaving Machines as the availability budget allows.
func (p *planner) retire() {
	if len(p.leaving) == 0 {
		return
	}
	available, doubtful := 0, 0
	var candidates []*Member
	for _, m := range p.live {
		_, leaving := p.leaving[m]
		if leaving || m.Marked {
			candidates = append(candidates, m)
		}
		if m.Available {
			available++
		} else if leaving && !m.NeverServed {
			doubtful++
		}
	}
	floor, above := p.Replicas-p.MaxUnavailable, len(p.live)-p.Replicas
	var retired []*Member
	for _, m := range p.inOrder(candidates) {
		_, leaving := p.leaving[m]
		if !leaving && len(retired) >= above {
			// A mark says who goes when the pool shrinks. It does not make it shrink.
			continue
		}
		needed := floor
		if m.ReplaceAsked && p.MaxSurge > 0 {
			needed = p.Replicas
		}
		switch {
		case m.Available && available > needed:
			available--
		case m.Available:
			continue
		case m.NeverServed || !leaving:
		case available+doubtful > needed:
			// A Machine that has served may only look down, as in a partition, so it counts as serving.
			doubtful--
		default:
			continue
		}
		retired = append(retired, m)
	}
	p.removeAll(retired, func(m *Member) model.Cause {
		if cause, leaving := p.leaving[m]; leaving {
			return cause
		}
		return p.surplus(m)
	})
}

func (p *planner) surplus(m *Member) model.Cause {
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
		if !m.Outdated.None() || m.ReplaceAsked || !m.Condemned.None() {
			waiting++
		} else if !m.Available {
			starting++
		}
	}
	return min(p.MaxSurge, max(len(p.leaving), min(p.Pool.Surging, waiting, starting)))
}

func (p *planner) scaleDown() {
	allowance := p.allowance()
	excess := len(p.live) - p.Replicas - allowance
	if excess > 0 {
		candidates := slices.DeleteFunc(slices.Clone(p.live), func(m *Member) bool { return m.Protected && m.Launched && !m.Marked })
		victims := p.spare(p.inOrder(candidates), excess)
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
	available := 0
	for _, m := range p.live {
		if m.Available {
			available++
		}
	}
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
	missing := p.Replicas - (len(p.live) - p.Leaving)
	// Machines removed in this plan still occupy their places: quotas count them until they are gone.
	p.Create = max(min(missing, p.Replicas+p.MaxSurge-p.occupying), 0)
	if p.Leaving > 0 {
		p.Plan.Surging = min(p.MaxSurge, p.Leaving, max(len(p.live)+p.Create-p.Replicas, 0))
	}
}
