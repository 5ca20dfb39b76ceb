package machine

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// decideTeardown returns the next step for a deleted Machine. The caller holds its destroy back until
// the Node is drained.
func decideTeardown(f facts) step {
	if next, found := recordOutcome(f); found {
		return next
	}
	neverCreated := (f.attempt() == nil || f.is(v1.OutcomeRefused)) && !f.restored()
	if neverCreated && (!f.view.Problem.None() || len(f.tagged()) == 0) {
		return step{done: true}
	}
	if next, blind := blinded(f); blind && !canDeleteThrottled(f) {
		return next
	}
	switch {
	case f.attempt() == nil || f.is(v1.OutcomeRefused):
		next := withoutInstance(f)
		next.done = next.verdict.Reason == v1.ReasonInstanceNotOwned
		return next
	case f.is(v1.OutcomeSending, v1.OutcomeUnknown):
		return unsettled(f)
	case f.is(v1.OutcomeAbandoned):
		next := abandoned(f)
		next.done, next.remember = !next.fastPoll, true
		return next
	case f.anothers():
		return step{done: true}
	}

	bound, others := f.view.Bound, f.tagged()
	next, gone := remove(bound, !f.mayLag())
	next.destroy = append(next.destroy, idsOf(others)...)
	next.fastPoll = next.fastPoll || len(others) > 0
	next.done = gone && len(others) == 0
	// Unless the cloud accepted our delete, an instance that was never seen, or is still young, may turn up.
	next.remember = !bound.Delete.Worked && (!f.everSeen() || f.now.Before(f.deadline()))
	switch {
	case gone, bound.Delete.Worked:
		next.verdict = model.False(v1.ReasonDeleting, "waiting for the cloud to finish deleting the instance")
	case bound.Instance != nil:
		next.verdict = describe(bound.Instance)
	case !f.conclusive():
		next.wake = f.deadline()
		next.verdict = model.Unknown(v1.ReasonCreateUnsettled, "the cloud accepted the create but does not show the instance yet; watching for it until "+model.Timestamp(f.deadline()))
	default:
		next.verdict = model.Unknown(v1.ReasonInstanceUnknown, "the cloud does not show the instance; confirming that it is gone")
	}
	return next
}

// canDeleteThrottled lets a delete of an instance in sight go on while a 429 keeps listings from completing.
func canDeleteThrottled(f facts) bool {
	return f.view.Problem.Reason == v1.ReasonThrottled && f.is(v1.OutcomeAccepted) && f.view.Bound.Listed && f.view.Is(f.attempt().Account)
}

// poweredOff reports whether the cloud confirms that nothing runs on the Machine's instance. A Node that
// is merely silent may still be running pods.
func poweredOff(f facts, next step) bool {
	if instance := next.instance; instance != nil {
		return instance.State == cloud.Stopped || instance.State == cloud.Deleting || f.view.Bound.Delete.Worked
	}
	return next.done || f.view.Bound.Delete.Worked
}
