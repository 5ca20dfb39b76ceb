package lifecycle

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// decideTeardown returns the next step for a deleted Machine. The caller holds its destroy back until
// the Node is drained.
func decideTeardown(s *Snapshot) Step {
	if next, found := recordOutcome(s); found {
		return next
	}
	neverCreated := (s.attempt() == nil || s.is(v1.OutcomeRefused)) && !s.restored()
	if neverCreated && (!s.View.Problem.None() || len(s.tagged()) == 0) {
		return Step{Done: true}
	}
	if next, blocked := unlisted(s); blocked && !canDeleteThrottled(s) {
		return next
	}
	switch {
	case s.attempt() == nil || s.is(v1.OutcomeRefused):
		next := withoutInstance(s)
		next.Done = next.Verdict.Reason == v1.ReasonInstanceNotOwned
		return next
	case s.is(v1.OutcomeSending, v1.OutcomeUnknown):
		return unsettled(s)
	case s.is(v1.OutcomeAbandoned):
		next := abandoned(s)
		next.Done, next.Remember = !next.FastPoll, true
		return next
	case s.foreign():
		return Step{Done: true}
	}

	bound, others := s.View.Bound, s.tagged()
	next, gone := s.remove(!s.MayLag())
	next.Destroy = append(next.Destroy, idsOf(others)...)
	next.FastPoll = next.FastPoll || len(others) > 0
	next.Gone, next.Done = gone, gone && len(others) == 0
	// Unless the cloud accepted our delete, an instance that was never seen, or is still young, may turn up.
	next.Remember = !bound.Delete.Worked && (!s.everSeen() || s.Now.Before(s.deadline()))
	switch {
	case gone, bound.Delete.Worked:
		next.Verdict = model.False(v1.ReasonDeleting, "waiting for the cloud to finish deleting the instance")
	case !next.Verdict.None():
	case bound.Instance != nil:
		next.Verdict = describe(bound.Instance)
	case !s.conclusive():
		next.Wake = s.deadline()
		next.Verdict = model.Unknown(v1.ReasonCreateUnsettled, "the cloud accepted the create but does not show the instance yet; watching for it until "+model.Timestamp(s.deadline()))
	default:
		next.Verdict = model.Unknown(v1.ReasonInstanceUnknown, "the cloud does not show the instance; confirming that it is gone")
	}
	return next
}

// canDeleteThrottled lets a delete of an instance in sight go on while a 429 keeps listings from completing.
func canDeleteThrottled(s *Snapshot) bool {
	return s.View.Problem.Reason == v1.ReasonThrottled && s.is(v1.OutcomeAccepted) && s.View.Bound.Listed && s.View.Is(s.attempt().Account)
}
