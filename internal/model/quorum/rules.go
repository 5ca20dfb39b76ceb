package quorum

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/backup"
)

const (
	// joinGrace outlasts what is left of a kubeadm join that has fetched its certificates.
	joinGrace = 5 * time.Minute
	// strayGrace is how long a member without a Machine must have been down. kubeadm gives a learner as long.
	strayGrace = 2 * time.Minute
)

// Unsteady says why no member may be added now, or nothing. except is the Machine that asks, or nil.
func (p *Plane) Unsteady(except *v1.Machine) model.Cause {
	if unknown := p.Unknown(); !unknown.None() {
		return unknown
	}
	for i := range p.Survey.Members {
		member := &p.Survey.Members[i]
		switch m := p.Machine(member.Machine); {
		case m == nil:
			return p.stray(member)
		case m == except:
		case model.Deleting(m) && !p.awaitsSuccessor(member):
			return about(m, v1.ReasonMemberLeaving, "its member is leaving etcd")
		case !member.Healthy && !member.Learner && !p.joining(m):
			return about(m, v1.ReasonMemberUnhealthy, member.Problem)
		case member.Learner:
			return about(m, v1.ReasonMemberJoining, "its member is a learner, and does not vote yet")
		}
	}
	for _, m := range p.Machines {
		switch {
		case m == except:
		case p.joining(m):
			return about(m, v1.ReasonMemberJoining, "it is joining the control plane")
		case mayStillJoin(m) && p.MemberOf(m) == nil:
			return about(m, v1.ReasonMemberLeaving, "it was deleted while it was joining")
		}
	}
	return model.Cause{}
}

func (p *Plane) stray(member *v1.Member) model.Cause {
	what := "it is removed once it has been down for 2 minutes"
	if carries(member) {
		what = "it votes, so it stays; restore its Machine, or " + p.wayOut(member)
	}
	return model.Cause{Reason: v1.ReasonMemberWithoutMachine, Message: "etcd's " + describe(member) + " has no Machine; " + what}
}

// wayOut tells an operator how to be rid of a member that has no Machine, and keep the quorum.
func (p *Plane) wayOut(member *v1.Member) string {
	switch voters, healthy := p.count(); {
	case !carries(member) || healthy-1 >= majority(voters):
		return "power its server off, and Drover removes the member"
	case voters == 1:
		return "keep its server running, as it is the only one; if the cluster is to end, set its spec.gone"
	default:
		return "run etcdctl member remove " + member.ID + " before you stop its server, which the quorum needs until then"
	}
}

// awaitsSuccessor reports whether a healthy voter's removal would leave fewer than a majority of the pool's replicas.
// That keeps a cluster whose Machines are all deleted at once from shrinking to one.
func (p *Plane) awaitsSuccessor(member *v1.Member) bool {
	replicas := 1
	if p.Pool != nil && p.Pool.Spec.Replicas != nil {
		replicas = int(*p.Pool.Spec.Replicas)
	}
	// A voter whose join failed is no one's successor, and needs none.
	sound := func(member *v1.Member) bool { return carries(member) && !joinFailed(p.Machine(member.Machine)) }
	return sound(member) && lists.Count(lists.Pointers(p.Survey.Members), sound)-1 < majority(replicas)
}

// Needed says why a member cannot be removed from etcd now, or nothing. It may be nil.
func (p *Plane) Needed(member *v1.Member) model.Cause {
	if unknown := p.Unknown(); !unknown.None() || !votes(member) {
		return unknown
	}
	voters, healthy := p.count()
	if member.Healthy {
		healthy--
	}
	switch {
	case healthy < majority(voters-1) && voters > 1:
		return model.Causef(v1.ReasonQuorumAtRisk, "without its member, etcd would have %d healthy voters of %d; repair or delete the unhealthy ones first", healthy, voters-1)
	case !member.Healthy:
		return model.Cause{}
	case p.Pool == nil:
		return model.Causef(v1.ReasonQuorumAtRisk, "the cluster has no pool with role ControlPlane to make its successor; apply that pool again")
	case model.Deleting(p.Pool):
		return p.Kept()
	case p.awaitsSuccessor(member):
		return model.Causef(v1.ReasonQuorumAtRisk, "too few members would be left; waiting for its successor to join")
	case !p.balancedWithout(member):
		return model.Causef(v1.ReasonQuorumAtRisk, "the load balancer is not known to have another member; see InfrastructureReady")
	}
	for _, m := range p.Machines {
		if m.Name != member.Machine && m.Launched() && p.joining(m) {
			return about(m, v1.ReasonMemberJoining, "it is joining the control plane")
		}
	}
	return model.Cause{}
}

// balancedWithout reports whether the endpoint would still lead to a member. etcd would not miss a load balancer
// that Drover cannot edit, and everyone else would.
func (p *Plane) balancedWithout(leaving *v1.Member) bool {
	if infrastructure := p.Cluster.Spec.Infrastructure; infrastructure == nil || infrastructure.LoadBalancer == nil {
		return true
	}
	return slices.ContainsFunc(p.Machines, func(m *v1.Machine) bool {
		return m.Name != leaving.Machine && carries(p.MemberOf(m)) &&
			slices.ContainsFunc(p.Cluster.Status.Infrastructure.Members, func(address string) bool { return hasAddress(m.Status.Addresses, address) })
	})
}

// HoldsRetained says why a deleted Machine may not let go of its server yet, or nothing. The load balancer drops a
// member that has no Machine, and no other can join beside it.
func (p *Plane) HoldsRetained(m *v1.Machine) model.Cause {
	switch member := p.MemberOf(m); {
	case p.Pool == nil || model.Deleting(p.Pool):
		return model.Cause{}
	case p.Survey.Pending():
		return p.Unknown()
	case member != nil && p.awaitsSuccessor(member):
		return p.Needed(member)
	default:
		return model.Cause{}
	}
}

// Vital says why a member's server cannot be rebooted now, or nothing.
func (p *Plane) Vital(m *v1.Machine) model.Cause {
	if model.Unborn(p.Cluster) {
		return model.Cause{}
	}
	voters, healthy := p.count()
	if unknown := p.Unknown(); !unknown.None() || !carries(p.MemberOf(m)) {
		return unknown
	}
	for _, other := range p.Machines {
		if other.Name != m.Name && carries(p.MemberOf(other)) && (model.Deleting(other) || p.JustRebooted(other)) {
			healthy--
		}
	}
	if healthy-1 < majority(voters) {
		return model.Causef(v1.ReasonQuorumAtRisk, "etcd needs %d of its %d voters, and would be left with %d", majority(voters), voters, healthy-1)
	}
	return model.Cause{}
}

// JustRebooted reports whether a Machine's server may be about to go down, although its member still answers.
func (p *Plane) JustRebooted(m *v1.Machine) bool {
	const takesEffectWithin = 2 * time.Minute
	repair := m.Status.Repair
	return repair != nil && repair.Rebooted != nil && p.Now.Before(repair.Rebooted.Add(takesEffectWithin))
}

// Holds says why a deleted Machine's server may be neither deleted nor powered off yet, and when time alone may
// change that. since is when its deletion was first seen. off is true if the server is not running.
func (p *Plane) Holds(m *v1.Machine, since time.Time, off bool) (model.Cause, time.Time) {
	switch {
	case !m.Launched() || p.Dismantling():
		return model.Cause{}, time.Time{}
	case model.Unborn(p.Cluster):
		return p.initHolds(m), time.Time{}
	case !p.Unknown().None():
		return p.Unknown(), time.Time{}
	}
	if member := p.MemberOf(m); member != nil {
		if needed := p.Needed(member); !needed.None() {
			return needed, time.Time{}
		}
		return model.Cause{Reason: v1.ReasonMemberLeaving, Message: "removing its member from etcd"}, time.Time{}
	}
	if p.Survey.Began.Before(since) {
		return model.Cause{Reason: v1.ReasonMemberLeaving, Message: "confirming that it is no member of etcd"}, time.Time{}
	}
	// Its join may yet make it a voter, and with its server gone, a dead one.
	voters, healthy := p.count()
	if until := since.Add(joinGrace); mayStillJoin(m) && !off && !joinFailed(m) && healthy < majority(voters+1) && p.Now.Before(until) {
		return model.Causef(v1.ReasonQuorumAtRisk, "its join may still add a voter, whose loss etcd could not bear; waiting for that until %s", model.Timestamp(until)), until
	}
	return model.Cause{}, time.Time{}
}

func (p *Plane) initHolds(m *v1.Machine) model.Cause {
	switch init := p.Cluster.Spec.Init; {
	case init == nil || init.MachineID != m.Spec.ID:
		return model.Cause{Reason: v1.ReasonInitHeld, Message: "it may be a member of a cluster that has yet to answer; if that cluster is gone for good, set its spec.gone"}
	case init.State == v1.InitStarted:
		return model.Cause{Reason: v1.ReasonInitializing, Message: "waiting until its init is withdrawn, or the cluster answers"}
	default:
		return model.Cause{}
	}
}

// Hosts says why a running server that no Machine is bound to may not be destroyed, or nothing. The cluster may be nil.
func Hosts(cluster *v1.WorkloadCluster, survey Survey, addresses []corev1.NodeAddress, now time.Time) model.Cause {
	if !model.Made(cluster) || model.Unborn(cluster) || cluster.Spec.Gone {
		return model.Cause{}
	}
	if i := slices.IndexFunc(survey.Members, func(member v1.Member) bool { return hasAddress(addresses, member.Address) }); i >= 0 {
		return model.Causef(v1.ReasonQuorumAtRisk, "it runs etcd's %s; %s", describe(&survey.Members[i]), (&Plane{Survey: survey}).wayOut(&survey.Members[i]))
	}
	return survey.unknown(now)
}

// Departure returns the one member to remove now, or nil, and when time alone may change that. Those that are
// down go first, as etcd refuses to remove a live one while it is short of them.
func (p *Plane) Departure() (next *v1.Member, again time.Time) {
	// A member that matches no Machine may be that of one whose address is not known yet.
	doubt := p.Pool == nil || !model.Stamped(p.Pool) || len(adoption.Pending(p.Pool, p.Machines)) > 0 || slices.ContainsFunc(p.Machines, func(m *v1.Machine) bool {
		return m.Launched() && p.MemberOf(m) == nil && p.joining(m)
	})
	for i := range p.Survey.Members {
		member := &p.Survey.Members[i]
		m, due := p.Machine(member.Machine), p.Survey.DownSince[member.ID].Add(strayGrace)
		switch {
		case m != nil && (!model.Deleting(m) || m.Status.Deletion == nil || !m.Status.Deletion.Leaving):
		case m == nil && (doubt || carries(member)):
		case m == nil && p.Now.Before(due):
			again = model.Earliest(again, due)
		case !p.Needed(member).None():
		case next == nil, carries(next) && (!carries(member) || member.Machine == p.Cluster.Status.ControlPlane.Leaving):
			next = member
		}
	}
	return next, again
}

// UndrainedNode returns the name of the Node that a leaving member may have registered since its Machine found
// none to drain, or "". Once the member is removed, its kubelet would see no eviction.
func (p *Plane) UndrainedNode(member *v1.Member) string {
	if m := p.Machine(member.Machine); m != nil && member.Healthy && m.Status.Deletion.DrainEnded == nil && !p.Ending() && !model.Fencing(p.Cluster) {
		return nodeName(m)
	}
	return ""
}

// Heir returns the member that should lead once another has left: a healthy voter that stays, and that was made last.
func (p *Plane) Heir(leaving *v1.Member) (heir *v1.Member) {
	var best time.Time
	for i := range p.Survey.Members {
		member := &p.Survey.Members[i]
		var born time.Time
		if m := p.Machine(member.Machine); m != nil && !model.Deleting(m) {
			born = m.Spec.Attempt.Time.Time
		}
		if member.ID != leaving.ID && carries(member) && (heir == nil || born.After(best)) {
			heir, best = member, born
		}
	}
	return heir
}

// Joiner returns the one Machine that the cluster should be prepared to take in, or nil. For a cluster that has
// yet to answer, see Founder.
func (p *Plane) Joiner() (next *v1.Machine) {
	for _, m := range p.Machines {
		if p.inPool(m) && p.joining(m) && !votes(p.MemberOf(m)) && (next == nil || m.Launched() && !next.Launched()) {
			next = m
		}
	}
	if next == nil || !p.Unknown().None() {
		return nil
	}
	if next.Launched() {
		return next
	}
	// Those that wait with it are not in its way.
	alone := *p
	alone.Machines = slices.DeleteFunc(slices.Clone(p.Machines), func(m *v1.Machine) bool { return !m.Launched() })
	if !alone.Unsteady(nil).None() || !p.AwaitsBackup(next).None() {
		return nil
	}
	return next
}

// AwaitsBackup says why a Machine may not begin an upgrade yet, or nothing. The plane may be nil.
func (p *Plane) AwaitsBackup(m *v1.Machine) model.Cause {
	if p == nil {
		return model.Cause{}
	}
	return backup.AwaitedBy(m, p.Cluster, p.Machines)
}
