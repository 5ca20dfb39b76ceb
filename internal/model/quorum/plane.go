package quorum

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// surveyLife is how long a survey is believed. They are made several times as often.
const surveyLife = 45 * time.Second

// Plane is a made cluster's control plane at one moment. Nothing changes it.
type Plane struct {
	Now     time.Time
	Cluster *v1.WorkloadCluster
	// Pool is the one that keeps it, or nil.
	Pool *v1.MachineDeployment
	// Machines are the members' and that pool's, by name. Workers are the cluster's others that have a Node, or will.
	Machines, Workers []*v1.Machine
	// Survey has each member's Machine set.
	Survey Survey

	pools []v1.Pool
}

// Of returns a cluster's control plane, or nil unless Drover makes it. The cluster may be nil, and the pools may
// include those of other clusters.
func Of(cluster *v1.WorkloadCluster, pools []v1.Pool, machines []v1.Machine, survey Survey, now time.Time) *Plane {
	if !model.Made(cluster) {
		return nil
	}
	p := &Plane{Now: now, Cluster: cluster, Survey: survey}
	p.pools = slices.DeleteFunc(slices.Clone(pools), func(pool v1.Pool) bool { return pool.PoolSpec().ClusterName != cluster.Name })
	for i := range machines {
		if m := &machines[i]; m.IsMember() {
			p.Machines = append(p.Machines, m)
		} else if m.Spec.Bootstrap.ExpectsNode() {
			p.Workers = append(p.Workers, m)
		}
	}
	p.Pool = p.choosePool()
	p.Machines = slices.DeleteFunc(p.Machines, func(m *v1.Machine) bool { return !m.Launched() && !p.inPool(m) })
	slices.SortFunc(p.Machines, func(a, b *v1.Machine) int { return cmp.Compare(a.Name, b.Name) })
	p.Survey.Members = slices.Clone(survey.Members)
	for i := range p.Survey.Members {
		p.Survey.Members[i].Machine = p.match(p.Survey.Members[i])
	}
	return p
}

// choosePool prefers the pool that has servers, and then the older.
func (p *Plane) choosePool() (best *v1.MachineDeployment) {
	serves := func(pool *v1.MachineDeployment) bool {
		return slices.ContainsFunc(p.Machines, func(m *v1.Machine) bool { return m.Launched() && m.Spec.DeploymentName == pool.Name })
	}
	for _, pool := range p.pools {
		if !model.IsControlPlane(pool) {
			continue
		}
		switch candidate := pool.(*v1.MachineDeployment); {
		case best == nil, serves(candidate) && !serves(best):
			best = candidate
		case serves(candidate) == serves(best) && cmp.Or(candidate.CreationTimestamp.Compare(best.CreationTimestamp.Time), cmp.Compare(candidate.Name, best.Name)) < 0:
			best = candidate
		}
	}
	return best
}

func (p *Plane) inPool(m *v1.Machine) bool {
	return p.Pool != nil && m.Spec.DeploymentName == p.Pool.Name
}

// match goes by the peer address, as a member has no name until it starts. A name settles an address that was
// reused, or that the cloud does not report.
func (p *Plane) match(member v1.Member) string {
	var newest *v1.Machine
	for _, m := range p.Machines {
		switch {
		case !m.Launched() || m.Spec.Attempt == nil:
		case member.Name == nodeName(m) && !p.namesake(member, m):
			return m.Name
		case hasAddress(m.Status.Addresses, member.Address) && (newest == nil || newest.Spec.Attempt.Time.Before(&m.Spec.Attempt.Time)):
			newest = m
		}
	}
	return model.Either(newest, &v1.Machine{}).Name
}

// namesake reports whether a member of a Machine's name runs on another server, as when a restore has made the pool
// use a name again. Its address shows that only where the cloud is seen to report those of members.
func (p *Plane) namesake(member v1.Member, m *v1.Machine) bool {
	if m.Status.NodeRef != nil || len(m.Status.Addresses) == 0 || hasAddress(m.Status.Addresses, member.Address) {
		return false
	}
	return slices.ContainsFunc(p.Survey.Members, func(other v1.Member) bool {
		return slices.ContainsFunc(p.Machines, func(m *v1.Machine) bool {
			return other.Name == nodeName(m) && hasAddress(m.Status.Addresses, other.Address)
		})
	})
}

func nodeName(m *v1.Machine) string {
	return model.Either(m.Status.NodeRef, &v1.NodeRef{Name: m.NodeName()}).Name
}

func hasAddress(addresses []corev1.NodeAddress, address string) bool {
	return slices.ContainsFunc(addresses, func(has corev1.NodeAddress) bool { return has.Address == address })
}

// Machine returns the one of that name, or nil.
func (p *Plane) Machine(name string) *v1.Machine {
	return lists.First(p.Machines, func(m *v1.Machine) bool { return m.Name == name })
}

// MemberOf returns a Machine's member, or nil.
func (p *Plane) MemberOf(m *v1.Machine) *v1.Member {
	return lists.Find(p.Survey.Members, func(member v1.Member) bool { return member.Machine == m.Name })
}

// Seeds returns where to ask for the member list: the members as last seen, and the Machines that have none of those.
func (p *Plane) Seeds() []v1.Member {
	seeds := slices.Clone(p.Cluster.Status.ControlPlane.Members)
	for _, m := range p.Machines {
		if slices.ContainsFunc(seeds, func(seed v1.Member) bool { return seed.Machine == m.Name }) {
			continue
		}
		for _, address := range m.Status.Addresses {
			if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP {
				seeds = append(seeds, v1.Member{Name: nodeName(m), Address: address.Address})
			}
		}
	}
	return seeds
}

// Unknown says why the member list cannot be acted on, or nothing.
func (p *Plane) Unknown() model.Cause { return p.Survey.unknown(p.Now) }

func votes(member *v1.Member) bool { return member != nil && !member.Learner }

// carries reports whether a member counts toward the quorum now.
func carries(member *v1.Member) bool { return votes(member) && member.Healthy }

// count returns how many members vote, and how many of those are healthy.
func (p *Plane) count() (voters, healthy int) {
	members := lists.Pointers(p.Survey.Members)
	return lists.Count(members, votes), lists.Count(members, carries)
}

// joining reports whether a Machine that stays has yet to finish its join. On some versions the Node comes
// before the vote, and on others after it.
func (p *Plane) joining(m *v1.Machine) bool {
	switch ready := m.Status.FirstReady; {
	case model.Deleting(m) || m.Status.FailureReason != "" || (m.Spec.Adoption != nil && (!m.Spec.Adoption.TakenBack || votes(p.MemberOf(m)))):
		return false
	case m.Status.NodeRef == nil:
		return !joinFailed(m) || !votes(p.MemberOf(m))
	default:
		// No start-up timeout is left to end the join of a Machine whose Node is Ready.
		return p.Cluster.Status.ControlPlane.Joining == m.Spec.ID && !votes(p.MemberOf(m)) && (ready == nil || p.Now.Sub(ready.Time) < joinGrace)
	}
}

// joinFailed reports whether a Machine, which may be nil, was handed to its pool without ever having had a Node.
func joinFailed(m *v1.Machine) bool {
	return m != nil && m.Status.NodeRef == nil && m.Status.Repair != nil && m.Status.Repair.Replace != nil
}

// mayStillJoin reports whether a deleted Machine's server may be in the middle of its join.
func mayStillJoin(m *v1.Machine) bool {
	return model.Deleting(m) && m.Launched() && m.Status.NodeRef == nil && m.Status.FailureReason == ""
}

func about(m *v1.Machine, reason, message string) model.Cause {
	return model.Cause{Reason: reason, Message: message}.Via(v1.KindMachine, m.Name)
}

func describe(member *v1.Member) string {
	return "member " + cmp.Or(member.Name, member.ID) + " at " + member.Address
}
