package quorum

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
)

// renewBefore is how long before its certificates expire a member is replaced.
const renewBefore = 30 * 24 * time.Hour

// Outdated says why a Machine needs replacing on account of its cluster. If it does not, it says when it will.
// The cluster may be nil.
func Outdated(cluster *v1.WorkloadCluster, m *v1.Machine, now time.Time) (model.Cause, time.Time) {
	if !model.Made(cluster) || !m.IsMember() {
		return model.Cause{}, time.Time{}
	}
	has, wanted := *m.Spec.ControlPlane, cluster.Spec.ControlPlane.Components
	has.CertSANs, wanted.CertSANs = slices.Sorted(slices.Values(has.CertSANs)), slices.Sorted(slices.Values(wanted.CertSANs))
	if !equality.Semantic.DeepEqual(has, wanted) {
		return model.Cause{Reason: v1.ReasonTemplateChanged, Message: "the cluster's spec.controlPlane has changed"}, time.Time{}
	}
	for _, member := range cluster.Status.ControlPlane.Members {
		if member.Machine != m.Name || member.CertificatesExpire == nil || m.Spec.Attempt == nil {
			continue
		}
		// Not within a day of its create, or a clock that is wrong would replace members without end.
		if due := model.Latest(member.CertificatesExpire.Add(-renewBefore), m.Spec.Attempt.Time.Add(24*time.Hour)); now.Before(due) {
			return model.Cause{}, due
		}
		return model.Cause{Reason: v1.ReasonCertificatesExpiring, Message: "its certificates expire at " + model.Timestamp(member.CertificatesExpire.Time)}, time.Time{}
	}
	return model.Cause{}, time.Time{}
}

// Unfit says why a pool with role ControlPlane may do nothing at all, or nothing. The plane may be nil.
func (p *Plane) Unfit(pool v1.Pool) model.Cause {
	switch {
	case p == nil:
		return model.Causef(v1.ReasonInvalidConfiguration, "spec.role: is ControlPlane, so WorkloadCluster %s must exist and have spec.controlPlane", pool.PoolSpec().ClusterName)
	case p.Pool != nil && p.Pool.Name != pool.GetName():
		return model.Causef(v1.ReasonInvalidConfiguration, "spec.role: the cluster's control plane is MachineDeployment %s, and there can be only one; delete this pool", p.Pool.Name)
	case model.Autoscaled(pool):
		return model.Causef(v1.ReasonInvalidConfiguration, "metadata.annotations: a control plane cannot be autoscaled; remove %s", v1.AnnotationAutoscalerMax)
	default:
		return model.Cause{}
	}
}

// NodesServe reports whether any member's Node can take pods. Until one can, the cluster may just lack its add-ons.
func (p *Plane) NodesServe() bool { return slices.ContainsFunc(p.Machines, model.Serves) }

// Sick says what is wrong with the member of a Machine that has joined, or nothing. final is true if no reboot can help.
func (p *Plane) Sick(m *v1.Machine) (_ model.Cause, final bool) {
	switch member := p.MemberOf(m); {
	case !p.Unknown().None() || p.joining(m) || model.Deleting(m):
		return model.Cause{}, false
	case member == nil:
		return model.Cause{Reason: v1.ReasonMemberUnhealthy, Message: "it is no longer a member of etcd"}, true
	case member.Learner:
		return model.Cause{Reason: v1.ReasonMemberUnhealthy, Message: "its member of etcd is a learner"}, true
	case member.Problem != "":
		return model.Cause{Reason: v1.ReasonMemberUnhealthy, Message: member.Problem}, false
	default:
		return model.Cause{}, false
	}
}

// Budget returns the pool with the only budgets that a control plane has: one member more, or one fewer.
func Budget(pool plan.Pool) plan.Pool {
	if pool.MaxSurge > 0 || pool.Replicas == 1 {
		pool.MaxSurge, pool.MaxUnavailable = 1, 0
	}
	return pool
}

// Plan is plan.Make for the control plane's pool. A Machine serves by its member, and at most one is added or removed.
func (p *Plane) Plan(pool plan.Pool) plan.Plan {
	pool.Members = slices.Clone(pool.Members)
	for i := range pool.Members {
		seen, m := &pool.Members[i], p.Machine(pool.Members[i].Name)
		if m == nil || !p.Unknown().None() {
			continue
		}
		switch member := p.MemberOf(m); {
		case !carries(member) || member.Problem != "" || p.joining(m):
			seen.Ready, seen.Available, seen.AvailableAt = false, false, time.Time{}
		case !p.NodesServe():
			seen.Ready, seen.Available, seen.NeverServed, seen.Untried = true, true, false, false
		}
	}
	return p.limit(plan.Make(pool, p.Now))
}

// OneChange returns the first step of a plan: a removal, or else a create.
func OneChange(made plan.Plan) plan.Plan {
	made.Remove = made.Remove[:min(len(made.Remove), 1)]
	made.Create, made.Disrupts = min(made.Create, 1-len(made.Remove)), min(made.Disrupts, len(made.Remove))
	return made
}

func (p *Plane) limit(made plan.Plan) plan.Plan {
	if !model.Restoring(p.Cluster).None() {
		return p.limitToRestore(made)
	}
	var free, costly []plan.Removal
	for _, removal := range made.Remove {
		if m := p.Machine(removal.Name); m == nil || !m.Launched() || model.Unborn(p.Cluster) {
			free = append(free, removal)
		} else if held := p.removalHeld(m); !held.None() {
			made.Waiting = cmp.Or(made.Waiting, held)
		} else {
			costly = append(costly, removal)
		}
	}
	made.Remove = slices.Concat(free, costly)
	switch made = OneChange(made); {
	case made.Create == 0:
	case model.Unborn(p.Cluster) && len(p.Machines) > 0:
		made.Create = 0
	case model.Unborn(p.Cluster):
	case !p.Unsteady(nil).None():
		made.Create, made.Waiting = 0, cmp.Or(made.Waiting, p.Unsteady(nil))
	}
	if len(made.Remove)+made.Create > 0 {
		made.Waiting = model.Cause{}
	}
	return made
}

// limitToRestore leaves a restore the one Machine that it needs, once the old ones are gone. The restore deletes those that have servers.
func (p *Plane) limitToRestore(made plan.Plan) plan.Plan {
	made.Remove = slices.DeleteFunc(made.Remove, func(removal plan.Removal) bool {
		m := p.Machine(removal.Name)
		return m != nil && m.Launched()
	})
	if made = OneChange(made); model.Fencing(p.Cluster) || len(p.Machines) > 0 {
		made.Create = 0
	}
	return made
}

// removalHeld lets a member that is down go whenever the quorum allows. One that is up goes only while all else is at rest.
func (p *Plane) removalHeld(m *v1.Machine) model.Cause {
	member := p.MemberOf(m)
	if needed := p.Needed(member); !needed.None() || !carries(member) {
		return needed
	}
	for _, other := range p.Machines {
		if leaving := p.MemberOf(other); model.Deleting(other) && leaving != nil && (!joinFailed(m) || !p.awaitsSuccessor(leaving)) {
			return about(other, v1.ReasonMemberLeaving, "its member is leaving etcd")
		}
	}
	return p.Unsteady(m)
}
