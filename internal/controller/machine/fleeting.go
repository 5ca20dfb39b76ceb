package machine

import (
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// A new Machine passes through states that normally end within moments. Writes are what a fleet costs the
// API server, so such a state is written only if it lasts.

const moment = 2 * time.Second

// deferUntil reports whether that time is yet to come, and if so arranges to come back then.
func (p *pass) deferUntil(until time.Time) bool {
	// Further away, it is another clock's time.
	if !p.now.Before(until) || until.Sub(p.now) > lookupAfter {
		return false
	}
	p.wakeAt(until)
	return true
}

// replyDue is when a create that is under way has taken long enough to be worth a token and a status.
func (p *pass) replyDue() time.Time {
	if attempt := p.machine.Spec.Attempt; attempt != nil && attempt.Outcome == v1.OutcomeSending && p.pool != nil {
		return attempt.Time.Add(moment)
	}
	return time.Time{}
}

// newsDue is when the status is worth writing, if all that it adds is routine progress.
func (p *pass) newsDue(ready model.Verdict) time.Time {
	m, was := p.machine, &p.machine.Status
	switch {
	case p.pool == nil || p.status.RestoredAt != nil:
		return time.Time{}
	case !p.queuedSince.IsZero() && was.FirstReady == nil && !model.Deleting(m) && p.status.FailureReason == "":
		// The call that waits for its turn will change the status again.
		return p.queuedSince.Add(lookupAfter)
	case was.Phase == "" && m.Spec.Attempt == nil && ready.Reason == v1.ReasonWaitingToCreate:
		return m.CreationTimestamp.Add(moment)
	case was.Phase == v1.PhaseProvisioning && p.status.Phase == was.Phase && p.status.TokenExpires.Equal(was.TokenExpires) &&
		ready.Reason == v1.ReasonInstanceStarting && model.Condition(was.Conditions, v1.ConditionReady).Reason == ready.Reason:
		return m.Spec.Attempt.Time.Add(lookupAfter)
	default:
		return time.Time{}
	}
}
