package lifecycle

import (
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// A new Machine passes through states that normally end within moments. Writes are what a fleet costs the
// API server, so such a state is written only if it lasts.
const (
	briefly    = 2 * time.Second
	routineFor = 5 * time.Second
)

// Soon reports whether a time is moments away. Further away, it is another clock's.
func (s *Objects) Soon(t time.Time) bool { return s.Now.Before(t) && t.Sub(s.Now) <= routineFor }

// replyDue is when a create that is under way has taken long enough to be worth a token and a status.
func (s *Objects) replyDue() time.Time {
	if s.is(v1.OutcomeSending) && s.Pool != nil {
		return s.attempt().Time.Add(briefly)
	}
	return time.Time{}
}

// StatusDue is when a status is worth writing, if all that it adds is routine progress. deferred is when the
// passes began to put it off.
func StatusDue(s *Snapshot, status *v1.MachineStatus, r Results, deferred time.Time) time.Time {
	m, was := s.Machine, &s.Machine.Status
	ready, before := model.Condition(status.Conditions, v1.ConditionReady), model.Condition(was.Conditions, v1.ConditionReady)
	switch asked := model.Earliest(r.Token.Since, r.Node.Since); {
	case was.Phase == v1.PhaseDeleting && !r.Deletion.Asked.IsZero():
		return r.Deletion.Asked.Add(routineFor)
	case s.Pool == nil || model.Deleting(m) || status.RestoredAt != nil || status.FailureReason != "" || was.FirstReady != nil:
		return time.Time{}
	case s.Soon(s.replyDue()):
		return s.replyDue()
	case !asked.IsZero() && s.Soon(asked.Add(routineFor)):
		// The call's end will change the status again.
		return asked.Add(routineFor)
	case was.Phase == "" && m.Spec.Attempt == nil && ready.Reason == v1.ReasonWaitingToCreate:
		return m.CreationTimestamp.Add(briefly)
	case m.Launched() && model.Starting(progressReason(status)) && model.Starting(before.Reason):
		return deferred.Add(routineFor)
	default:
		return time.Time{}
	}
}
