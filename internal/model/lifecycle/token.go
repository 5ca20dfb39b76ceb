package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
)

// TokenPlan is what to do about a Machine's join token.
type TokenPlan struct {
	Publish, Revoke bool
	// Owed is true if a pause or an unreachable cluster puts a revocation off.
	Owed bool
	Wake time.Time
}

// Token is the state of a Machine's join token after a pass. The zero value changes nothing.
type Token struct {
	model.Reply
	// Published is when a token expires that this process has just published.
	Published time.Time
	// Revoking is true from when a revocation is wanted. The reply tells whether it is done.
	Revoking bool
}

// Token returns the Machine's join token, if the cluster has its key.
func (s *Objects) Token() (bootstrap.Token, bool) {
	if len(s.TokenKey) < bootstrap.KeySize {
		return bootstrap.Token{}, false
	}
	return bootstrap.DeriveToken(s.TokenKey, string(s.Machine.Spec.ID)), true
}

// PlanToken keeps the token published while a server may be about to join with it, and revokes it afterwards.
func PlanToken(s *Snapshot, d Decision) TokenPlan {
	m := s.Machine
	if !m.Spec.Bootstrap.UsesToken() || m.Spec.Adoption != nil {
		return TokenPlan{}
	}
	justDeleted := s.justDeletedUnjoined()
	if !s.State.Reachable() {
		return TokenPlan{Owed: justDeleted && !model.Unborn(s.Cluster) && s.mayHaveHadToken(d)}
	}
	return s.planReachableToken(d, justDeleted)
}

func (s *Snapshot) justDeletedUnjoined() bool {
	m := s.Machine
	return model.Deleting(m) && m.Status.Phase != v1.PhaseDeleting && m.Launched() && m.Status.NodeRef == nil
}

func (s *Snapshot) planReachableToken(d Decision, justDeleted bool) TokenPlan {
	m, was := s.Machine, &s.Machine.Status
	var deadline time.Time
	if s.attempt() != nil && m.Launched() && !model.Deleting(m) && d.Facts.FailureReason == "" && d.Facts.NodeRef == nil {
		deadline = s.attempt().Time.Add(bootstrap.TokenDeadline)
	}
	switch _, derived := s.Token(); {
	case !m.Launched() && !model.Deleting(m) && d.Facts.FailureReason == "" && was.TokenExpires != nil && s.Now.Before(was.TokenExpires.Time):
		// Between two attempts it stays. The next could be recorded before the status has noted a revocation.
		return TokenPlan{Wake: was.TokenExpires.Time}
	case !s.Now.Before(deadline):
		// A crash can come between publishing and noting it, so the end of the wait revokes in any case.
		ended := (was.NodeRef == nil && d.Facts.NodeRef != nil) || was.FailureReason != d.Facts.FailureReason || justDeleted
		return TokenPlan{Revoke: (ended || was.TokenExpires != nil) && !s.Paused(), Owed: ended && s.Paused()}
	case s.Paused():
		return TokenPlan{}
	case s.Soon(s.replyDue()):
		return TokenPlan{Wake: s.replyDue()}
	case was.TokenExpires != nil && s.Now.Before(was.TokenExpires.Add(-bootstrap.RenewBefore)):
		return TokenPlan{Wake: model.Earliest(deadline, was.TokenExpires.Add(-bootstrap.RenewBefore))}
	default:
		return TokenPlan{Publish: derived, Wake: deadline}
	}
}

// expires returns status.tokenExpires, which is set for as long as a token may be in the cluster.
func (t Token) expires(s *Snapshot) *metav1.Time {
	switch stored := s.Machine.Status.TokenExpires; {
	case t.Revoking && t.Done:
		return nil
	case t.Revoking && stored == nil:
		return model.Time(s.Now)
	case !t.Published.IsZero():
		return model.Time(t.Published)
	default:
		return stored
	}
}

// mayHaveHadToken is false only if no token can have been published. The status may lag behind one, unless the
// cluster has been unreachable since before the first create.
func (s *Snapshot) mayHaveHadToken(d Decision) bool {
	if d.Facts.TokenExpires != nil || d.Facts.RestoredAt != nil || s.Cluster == nil || s.Plane.Unwatched() {
		return true
	}
	if s.attempt() == nil {
		return false
	}
	conditions, first := s.Cluster.Status.Conditions, s.attempt().Time.Time
	if s.attempt().Number > 1 {
		first = s.Machine.CreationTimestamp.Time
	}
	return model.Condition(conditions, v1.ConditionReachable).IsTrue() || model.Since(conditions, v1.ConditionReachable).After(first)
}
