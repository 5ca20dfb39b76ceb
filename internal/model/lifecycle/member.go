package lifecycle

import (
	"cmp"
	"reflect"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/quorum"
)

func (s *Objects) isMember() bool { return s.Machine.IsMember() && s.Plane != nil }

// clusterOver reports whether the cluster will never answer again, or never has.
func (s *Objects) clusterOver() bool {
	return s.Cluster != nil && (s.Cluster.Spec.Gone || s.neverJoined() || (s.isMember() && s.Plane.Dismantling()))
}

// neverJoined reports whether there has been no cluster to join. A restored worker's may be younger than the backup,
// until an init has begun since. The record of init guards the members.
func (s *Objects) neverJoined() bool {
	if !model.Unborn(s.Cluster) || s.Machine.IsMember() {
		return model.Unborn(s.Cluster)
	}
	if !wasRestored(s.Machine, s.Pool) {
		return !s.Plane.Unwatched()
	}
	if s.Plane == nil || s.Plane.Pool == nil {
		return false
	}
	first := s.Plane.Initializer()
	return first != nil && !wasRestored(first, s.Plane.Pool)
}

func wasRestored(m *v1.Machine, pool v1.Pool) bool {
	return model.MachineRestored(m, pool) || m.Status.RestoredAt != nil
}

// runsMember reports whether etcd shows that the server runs, whatever the cloud says.
func (s *Objects) runsMember() bool {
	return s.isMember() && model.Either(s.Plane.MemberOf(s.Machine), &v1.Member{}).Healthy
}

// needed says why a deleted member is not even drained yet, or nothing.
func (s *Snapshot) needed() model.Cause {
	if !s.isMember() || !s.Machine.Launched() || s.clusterOver() {
		return model.Cause{}
	}
	return s.Plane.Needed(s.Plane.MemberOf(s.Machine))
}

// heldByQuorum says why a deleted member's server must stay as it is, or nothing.
func (s *Snapshot) heldByQuorum(d Decision) (model.Cause, time.Time) {
	switch {
	case !s.Machine.IsMember() || !s.Machine.Launched():
		return model.Cause{}, time.Time{}
	case s.Plane == nil:
		return s.viaCluster(model.Cause{Reason: v1.ReasonClusterNotFound, Message: "without it, nothing shows that etcd can spare this member"}), time.Time{}
	default:
		return s.Plane.Holds(s.Machine, s.DeletedAt, d.Done || s.evidence(d.Node).SeemsOff())
	}
}

// AndLeave holds a drained member until it has left etcd, and asks for that. A fence waits for it too.
func (p Drain) AndLeave(s *Snapshot, d Decision) Drain {
	held, until := s.heldByQuorum(d)
	leaving := (p.Waiting.None() || p.Fence) && !held.None()
	if leaving {
		p.Waiting, p.Fence, p.Wake = held, false, model.Earliest(p.Wake, until)
		p.Steps = cmp.Or(p.Steps, &v1.Deletion{DrainStarted: model.Time(s.Now)})
	}
	if p.Steps != nil && p.Steps.Leaving != leaving {
		p.Steps = p.Steps.DeepCopy()
		p.Steps.Leaving = leaving
	}
	return p
}

// EndsInit reports whether a Machine that is about to go, with its server gone, frees its cluster for another init.
func EndsInit(cluster *v1.WorkloadCluster, m *v1.Machine) bool {
	return model.Unborn(cluster) && quorum.Founds(cluster, m) && (cluster.Spec.Init.State == v1.InitWithdrawn || (cluster.Spec.Init.State == v1.InitStarted && !m.Launched()))
}

// TurnChanged reports whether a cluster's status may now say something else to a member, or to a Machine without a server.
func TurnChanged(before, after *v1.WorkloadCluster) bool {
	changed := func(kind string) bool {
		return model.Condition(before.Status.Conditions, kind) != model.Condition(after.Status.Conditions, kind)
	}
	return changed(v1.ConditionControlPlaneReady) || changed(v1.ConditionBackedUp) || before.Status.Backup.BeforeMachine != after.Status.Backup.BeforeMachine ||
		!reflect.DeepEqual(before.Status.ControlPlane, after.Status.ControlPlane)
}

// GivesUpServer reports whether a finished deletion has left no server behind.
func GivesUpServer(s *Snapshot, d Decision) bool {
	return !s.Machine.Launched() || (serverGone(s, d) && !model.Flagged(s.Machine, v1.AnnotationAbandon))
}
