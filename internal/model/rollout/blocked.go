package rollout

import (
	"cmp"
	"errors"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/validation"
)

// Blocked says why the pool may neither create, delete nor change anything, or nothing.
func (s *Snapshot) Blocked() model.Cause {
	blocked := cmp.Or(s.invalid(), model.Displaced(s.Cluster), s.Recovery().Held, model.Paused(s.Cluster), s.unpinnable())
	if blocked.None() && (s.State.Changed() || s.State.Displaced()) {
		return s.State.Unreachable(s.Pool.PoolSpec().ClusterName)
	}
	return cmp.Or(blocked, s.census().doubt)
}

func (s *Snapshot) invalid() model.Cause {
	template := &s.Pool.PoolSpec().Template
	if err := errors.Join(append(validation.Metadata(template.Metadata), validation.Settings(template.Spec.Settings))...); err != nil {
		return model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: "spec.template: " + sanitize.Message(err.Error())}
	}
	if model.IsControlPlane(s.Pool) {
		return s.Plane.Unfit(s.Pool)
	}
	return model.Cause{}
}

// healthUnknown says why the health of the pool's Machines is not known, or nothing.
func (s *Snapshot) healthUnknown() model.Cause {
	// Before a cluster has answered, its silence is what is wrong with its first member.
	if !s.State.Reachable() && s.Blueprint().Bootstrap.ExpectsNode() && (s.Plane == nil || !model.Unborn(s.Cluster)) {
		return s.State.Unreachable(s.Pool.PoolSpec().ClusterName)
	}
	for _, machine := range s.Machines {
		if problem := s.Accounts[machine.Spec.AccountName].Problem; machine.Launched() && !problem.None() {
			return problem.Via(v1.KindCloudAccount, machine.Spec.AccountName)
		}
	}
	return model.Cause{}
}

// setRefused holds a rollout that could remove Machines, but could make no successor.
func (s *Snapshot) setRefused() model.Cause {
	if s.Refusal.None() || s.Current() != nil {
		return model.Cause{}
	}
	return s.Refusal
}

// unlessRefused returns UpToDate, unless it is True while a cluster refuses the edits that carry the template to a Node.
func (s *Snapshot) unlessRefused(upToDate model.Verdict) model.Verdict {
	if !upToDate.IsTrue() {
		return upToDate
	}
	var worst model.Worst
	for _, machine := range s.Machines {
		switch own := model.Condition(machine.Status.Conditions, v1.ConditionUpToDate); own.Reason {
		case v1.ReasonPermissionDenied, v1.ReasonInvalidConfiguration, v1.ReasonClusterUnreachable, v1.ReasonUpdateFailed, v1.ReasonInstanceUntagged:
			if !model.Deleting(machine) && (own.Reason != v1.ReasonUpdateFailed || machine.Spec.Adoption != nil) {
				worst.Consider(v1.KindMachine, machine.Name, own.Cause)
			}
		}
	}
	if cause := worst.Cause(); !cause.None() {
		return cause.False()
	}
	return upToDate
}
