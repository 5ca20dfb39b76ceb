package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/plan"
)

const (
	// rematchEvery is how often refused names are looked at again. That costs no call.
	rematchEvery = 10 * time.Second
	maxRefused   = 100
)

// Adoptions is what becomes of the names that a pool has yet to adopt.
type Adoptions struct {
	Pending int
	Matches []adoption.Match
	Refused []v1.RefusedNode
	// Waiting is why none can be matched now.
	Waiting model.Cause
}

// Adopts are those of the matches that one pass makes Machines for.
func (d Decision) Adopts() []adoption.Match {
	if d.Current == nil {
		return nil
	}
	return d.Adoptions.Matches[:min(len(d.Adoptions.Matches), Batch)]
}

// adoptions goes on while doubt holds the pool, so that the operator decides on all of its Machines.
func (s *Snapshot) adoptions(d Decision) Adoptions {
	names := adoption.Pending(s.Pool, s.Machines)
	a, blueprint := Adoptions{Pending: len(names)}, d.Target.Blueprint
	switch problem := s.Accounts[blueprint.AccountName].Problem; {
	case !model.Stamped(s.Pool) && len(s.Recovery().Matches) > 0:
		a.Matches, a.Waiting = s.Recovery().Matches, d.Blocked
	case len(names) == 0:
	case !d.Blocked.None() && d.Blocked.Reason != v1.ReasonUncountedMachines:
		a.Waiting = d.Blocked
	case !s.State.Reachable():
		a.Waiting = s.State.Unreachable(s.Pool.PoolSpec().ClusterName)
	case !problem.None():
		a.Waiting = problem.Via(v1.KindCloudAccount, blueprint.AccountName)
	case s.Adoptable != nil && s.Cluster != nil && model.Stamped(s.Pool):
		owner := cloud.Owner{Cluster: string(s.Cluster.Spec.ID), Pool: cloud.PoolID(string(s.Cluster.Spec.ID), s.Pool.PoolKind(), s.Pool.GetName())}
		a.Matches, a.Refused = s.Adoptable.Matches(s.Pool.(*v1.MachineDeployment), blueprint, owner, names)
		slices.SortFunc(a.Refused, func(a, b v1.RefusedNode) int { return cmp.Compare(a.Name, b.Name) })
	}
	return a
}

// replicasBeside keeps a place free for each pending name, unless the pool has filled it before.
func (a Adoptions) replicasBeside(pool plan.Pool) int {
	has, places := plan.Present(pool.Members)-pool.Surging, 0
	for _, count := range pool.Zones {
		places += int(count)
	}
	return min(pool.Replicas, max(pool.Replicas-a.Pending, has, places))
}

// cause says why some names have no Machine, or nothing.
func (a Adoptions) cause() model.Cause {
	switch {
	case a.Pending == 0 || !a.Waiting.None():
		return a.Waiting
	case len(a.Matches) > 0 || len(a.Refused) == 0:
		return model.Cause{Reason: v1.ReasonAdopting, Message: fmt.Sprintf("%d Nodes of spec.adopt have yet to get a Machine", a.Pending)}
	}
	each := lists.Map(a.Refused, func(node v1.RefusedNode) string { return fmt.Sprintf("Node %s (%s)", node.Name, node.Message) })
	return model.Cause{Reason: v1.ReasonAdoptionRefused, Message: "not adopting " + model.Some(each)}
}

func (s *Snapshot) noteAdoptions(a Adoptions, status *v1.PoolStatus, conditions model.Conditions) {
	var differing []string
	for _, machine := range s.Machines {
		if differences := adoption.Differences(machine, &machine.Status); differences != "" && !model.Deleting(machine) {
			differing = append(differing, fmt.Sprintf("%s (%s)", machine.Name, differences))
		}
	}
	if status.RefusedNodes = a.Refused[:min(len(a.Refused), maxRefused)]; len(adoption.Named(s.Pool))+len(differing) == 0 {
		meta.RemoveStatusCondition(conditions.List, v1.ConditionAdopted)
		return
	}
	verdict := model.ReadyUnless(a.cause())
	if verdict.IsTrue() && len(differing) > 0 {
		verdict.Message = "these differ from the template, and stay until an edit replaces them: " + model.Some(differing)
	}
	conditions.Set(v1.ConditionAdopted, verdict)
}
