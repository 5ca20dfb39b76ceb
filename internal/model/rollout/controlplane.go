package rollout

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// refusedVersion says why a control plane cannot go to the version that its pool is working toward, or nothing.
func (s *Snapshot) refusedVersion() model.Cause {
	if s.Plane == nil {
		return model.Cause{}
	}
	wanted := s.Pool.PoolSpec().Template.Spec.Version
	if set := s.chosen(); set != nil {
		wanted = set.Spec.Template.Spec.Version
	}
	return s.Plane.Refuses(wanted)
}

// runningSet returns the revision of the newest member, from which scaling and repair go on meanwhile. It may be nil.
func (s *Snapshot) runningSet() *v1.MachineSet {
	_, newest := s.Plane.Versions()
	return lists.First(s.Sets, func(set *v1.MachineSet) bool {
		return set.Spec.Template.Spec.Version == newest.Spec.Version && !model.Deleting(set)
	})
}

// unpinnable blocks a pool whose version is refused, and which has no revision to keep to.
func (s *Snapshot) unpinnable() model.Cause {
	if refused := s.refusedVersion(); !refused.None() && s.runningSet() == nil {
		return refused
	}
	return model.Cause{}
}

// awaitsControlPlane holds the rollout of workers that were upgraded in the same apply as their control plane.
func (s *Snapshot) awaitsControlPlane() model.Cause {
	if !model.Made(s.Cluster) || model.IsControlPlane(s.Pool) || !s.Blueprint().Bootstrap.ExpectsNode() {
		return model.Cause{}
	}
	running := model.APIVersion(s.Cluster, s.State)
	if model.KubeletAhead(s.Blueprint().Version, running).None() {
		return model.Cause{}
	}
	return model.Cause{Reason: v1.ReasonVersionSkew, Message: "waiting until every member of the control plane has left " + running}
}

// HeldStatus returns the status of a deleted control plane that is still needed.
func HeldStatus(s *Snapshot) v1.PoolStatus {
	status := TeardownStatus(s)
	status.CausedBy = v1.ObjectRef{}
	model.SetCondition(&status.Conditions, v1.ConditionReady, s.Plane.Kept().False(), s.Pool.GetGeneration(), s.Now)
	return status
}
