package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/inventory"
)

// restoreGrace is how long a restored pool waits for its own Machines, which know more than their servers' tags.
const restoreGrace = 2 * time.Minute

// A pool gets its stamp once it has looked for servers that a pool of its name made before it. Until then it
// lets no create go. Objects come back in any order, and a pool that acted on half of them would make the rest again.

// Recovery is what a pool without its stamp has found.
type Recovery struct {
	// Held is set while the pool may do nothing but take servers back.
	Held    model.Cause
	Matches []adoption.Match
	// Done is true once every server of the pool has its Machine.
	Done bool
}

// Recovery looks for the pool's servers.
func (s *Snapshot) Recovery() Recovery {
	if model.Stamped(s.Pool) || model.Flagged(s.Pool, v1.AnnotationReleaseRestore) {
		return Recovery{Done: true}
	}
	switch {
	case s.Cluster == nil:
		return s.undecided("WorkloadCluster " + s.Pool.PoolSpec().ClusterName + " is missing")
	case !model.Unidentified(s.Cluster).None():
		return Recovery{Held: model.Unidentified(s.Cluster)}
	case s.connecting() && !model.Restored(s.Pool):
		// It takes seconds, and spares Machines that servers may then displace.
		return Recovery{Held: model.Cause{Reason: v1.ReasonConnecting, Message: "waiting for the first answers of its cluster and its cloud"}}
	case s.Cluster.Spec.ID == "":
		return s.undecided("WorkloadCluster " + s.Cluster.Name + " has no id yet")
	}
	var unlisted, unclaimed, foreign []string
	var matches []adoption.Match
	for _, name := range s.AccountNames() {
		account := s.Accounts[name]
		if !account.Problem.None() && (model.Restored(s.Pool) || name == s.Blueprint().AccountName) {
			unlisted = append(unlisted, name)
		}
		own, others := s.unclaimed(account)
		if len(own)+len(others) == 0 {
			continue
		}
		nodes := adoption.IndexNodes(s.Nodes, account.Driver, s.Blueprint().Instance)
		for _, instance := range own {
			unclaimed = append(unclaimed, sanitize.Message(instance.Name))
		}
		for _, instance := range others {
			// Another namespace's pool may share the name, the account and the cluster.
			node := model.Either(nodes.Of(instance), &corev1.Node{})
			if s.State.Pending || node.Annotations[v1.AnnotationMachineNamespace] == s.Pool.GetNamespace() || s.cameLate() {
				foreign = append(foreign, sanitize.Message(instance.Name+" (id "+instance.Owner.Cluster+")"))
			}
		}
		if name == s.Blueprint().AccountName {
			// A Machine that the garbage collector is taking still has the id.
			own = slices.DeleteFunc(own, func(instance *cloud.Instance) bool { return account.Known[instance.Owner.Machine] })
			matches = adoption.TakeBack(own, nodes, account.Source)
		}
	}
	slices.Sort(unclaimed)
	switch slices.Sort(foreign); {
	case len(unlisted) > 0:
		return s.undecided("these CloudAccounts cannot be listed: " + model.Some(unlisted))
	case len(foreign) > 0 && s.State.Pending:
		return s.undecided("its cluster has yet to answer")
	case len(unclaimed) > 0:
		return s.takeBack(unclaimed, matches)
	case len(foreign) > 0:
		return s.holding("a pool of this name has made servers that may be the cluster's, under another id: " + model.Some(foreign) +
			". To take them back, delete the WorkloadCluster and its pools, and apply them with that spec.id")
	default:
		return Recovery{Done: true}
	}
}

func (s *Snapshot) connecting() bool {
	account := s.Accounts[s.Blueprint().AccountName]
	return (s.Cluster.Spec.ID == "" && s.State.Pending) || (account.Object != nil && account.Problem.Reason == v1.ReasonConnecting)
}

// cameLate reports whether a cluster that cannot be asked may have picked its id without knowing of this pool.
func (s *Snapshot) cameLate() bool {
	return !s.State.Reachable() && !model.Recovered(s.Cluster) && !model.Restored(s.Pool)
}

// unclaimed returns the instances without a Machine that this pool's name was on: its cluster's, and others'.
func (s *Snapshot) unclaimed(account Account) (own, others []*cloud.Instance) {
	if len(account.Tagged) == 0 {
		return nil, nil
	}
	collected := map[string]bool{}
	for _, machine := range s.Machines {
		collected[string(machine.Spec.ID)] = model.Collectable(machine, s.Pool, s.setOf(machine))
	}
	for _, instance := range account.Tagged {
		leaving, ours := collected[instance.Owner.Machine]
		switch {
		case !leaving && (ours || account.Known[instance.Owner.Machine]), instance.State == cloud.Deleting || inventory.LetGo(account.Object, instance):
		case instance.Owner.Cluster == string(s.Cluster.Spec.ID):
			own = append(own, instance)
		default:
			others = append(others, instance)
		}
	}
	return own, others
}

func (s *Snapshot) takeBack(unclaimed []string, matches []adoption.Match) Recovery {
	r := s.holding("these instances of the pool have no Machine: " + model.Some(unclaimed))
	ready := model.Condition(s.Pool.PoolStatus().Conditions, v1.ConditionReady)
	waited := ready.Reason == v1.ReasonRestored && s.Now.Sub(model.Since(s.Pool.PoolStatus().Conditions, v1.ConditionReady)) >= restoreGrace
	// Only a cluster that answers can show that no other Drover has it, and which servers were let go.
	switch asked := s.State.Reachable() || (!s.State.Pending && !s.Blueprint().Bootstrap.ExpectsNode()); {
	case !asked && !model.Restored(s.Pool):
		r.Held = s.holding(fmt.Sprintf("it cannot take back %s, as its cluster cannot be asked (%s)", model.Some(unclaimed), s.State.Problem.Message)).Held
	case asked && (waited || !model.Restored(s.Pool)) && cmp.Or(s.invalid(), model.Paused(s.Cluster)).None():
		r.Matches = matches
	}
	return r
}

// undecided holds a restored pool. A new one makes its Machines, so that they can say what is missing.
func (s *Snapshot) undecided(why string) Recovery {
	if model.Restored(s.Pool) {
		return s.holding(why)
	}
	return Recovery{}
}

func (s *Snapshot) holding(why string) Recovery {
	held := model.Cause{Reason: v1.ReasonRecovering, Message: "doing nothing while " + why + "; to go on anyway, set the annotation " + v1.AnnotationReleaseRestore}
	if model.Restored(s.Pool) {
		held.Reason, held.Message = v1.ReasonRestored, "restored from a backup, and "+held.Message
	}
	return Recovery{Held: held}
}

// stamp ends a recovery on a copy of the pool.
func (s *Snapshot) stamp(pool v1.Pool) {
	annotations, spec := pool.GetAnnotations(), pool.PoolSpec()
	defaulted := spec.Replicas == nil || annotations[v1.AnnotationDefaultReplicas] == strconv.Itoa(int(*spec.Replicas))
	recovered := !model.Stamped(pool) && slices.ContainsFunc(s.Machines, func(m *v1.Machine) bool { return m.Spec.Adoption != nil && m.Spec.Adoption.TakenBack })
	if recovered && !model.Restored(pool) && s.Adoptable != nil {
		// They were adopted and replaced before the record of that was lost.
		adoption.Note(pool, s.Machines, s.Adoptable.Absent()...)
	}
	size := model.Int32(lists.Count(s.Machines, func(m *v1.Machine) bool { return m.Launched() && !model.Deleting(m) }))
	unsized, pending := defaulted || model.Autoscaled(pool), adoption.Pending(pool, s.Machines)
	if recovered && !model.Restored(pool) && !model.IsControlPlane(pool) && (unsized || size+model.Count(pending) > *spec.Replicas) {
		// A server that was given back looks like one that has yet to be adopted, unless replicas keeps a place for it.
		adoption.Note(pool, s.Machines, pending...)
		pending = nil
	}
	if recovered && !model.IsControlPlane(pool) && unsized {
		if size += model.Count(pending); !defaulted {
			size = max(size, *spec.Replicas)
		}
		spec.Replicas = new(min(size, v1.MaxReplicas))
	} else if recovered && defaulted {
		spec.Replicas = new(refill(pool, s.Machines))
	}
	model.Stamp(pool)
	// The next backup must not carry the release along.
	delete(pool.GetAnnotations(), v1.AnnotationReleaseRestore)
	delete(pool.GetAnnotations(), v1.AnnotationDefaultReplicas)
}

// NeedsNodes reports whether a pool's recovery may have to look at its cluster's Nodes.
func (s *Snapshot) NeedsNodes() bool {
	for _, account := range s.Accounts {
		if len(account.Tagged) > 0 {
			return true
		}
	}
	return false
}
