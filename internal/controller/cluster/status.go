package cluster

import (
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/workload"
)

// report computes a cluster's status.
func report(cluster *v1.WorkloadCluster, state workload.State, pools []v1.Pool, machines []v1.Machine, now time.Time) {
	status := &cluster.Status
	set := func(kind string, verdict model.Verdict) {
		model.SetCondition(&status.Conditions, kind, verdict, cluster.Generation, now)
	}
	status.ObservedGeneration = cluster.Generation
	if state.Version != "" {
		status.Version = state.Version
	}
	switch {
	case state.Reachable():
		set(v1.ConditionReachable, model.True(v1.ReasonConnected, ""))
	case !state.Pending:
		set(v1.ConditionReachable, state.Problem.False())
	case model.Condition(status.Conditions, v1.ConditionReachable).None():
		set(v1.ConditionReachable, state.Problem.Unknown())
	default:
		// A restart is no news.
		set(v1.ConditionReachable, model.Verdict{})
	}
	// Otherwise package infra keeps this condition.
	if built := model.Condition(status.Conditions, v1.ConditionInfrastructureReady); cluster.Spec.Infrastructure == nil {
		set(v1.ConditionInfrastructureReady, model.True(v1.ReasonNotRequired, "Drover manages no network for this cluster"))
	} else if built.None() || built.Reason == v1.ReasonNotRequired {
		set(v1.ConditionInfrastructureReady, model.False(v1.ReasonBuilding, "not built yet"))
	}

	set(v1.ConditionJoinable, joinable(state, pools, machines))

	ready := model.True(v1.ReasonReady, "")
	for _, kind := range []string{v1.ConditionInfrastructureReady, v1.ConditionReachable} {
		if part := model.Condition(status.Conditions, kind); !part.IsTrue() {
			ready = part
		}
	}
	if model.Deleting(cluster) {
		ready = model.InUse(machines).False()
	}
	set(v1.ConditionReady, ready)

	members := machinesReady(status, pools, machines)
	set(v1.ConditionMachinesReady, members)
	status.Cause = ""
	for _, verdict := range []model.Verdict{members, ready} {
		if !verdict.IsTrue() {
			status.Cause = model.Shorten(fmt.Sprintf("%s: %s", verdict.Reason, verdict.Message), 1000)
		}
	}
}

func machinesReady(status *v1.WorkloadClusterStatus, pools []v1.Pool, machines []v1.Machine) model.Verdict {
	var worst model.Worst
	known := map[model.PoolRef]bool{}
	for _, pool := range pools {
		known[model.RefOf(pool)] = true
		switch ready := model.Condition(pool.PoolStatus().Conditions, v1.ConditionReady); {
		case ready.None():
			worst.Consider(pool.PoolKind(), pool.GetName(), model.Cause{Reason: v1.ReasonScalingUp, Message: "just created"})
		case !ready.IsTrue():
			worst.Consider(pool.PoolKind(), pool.GetName(), ready.Cause)
		}
	}
	status.Machines, status.ReadyMachines = model.Count(machines), 0
	for i := range machines {
		machine := &machines[i]
		if model.Condition(machine.Status.Conditions, v1.ConditionReady).IsTrue() {
			status.ReadyMachines++
		}
		if !known[model.PoolOf(machine)] {
			worst.Consider(v1.KindMachine, machine.Name, model.Trouble(machine))
		}
	}
	if cause := worst.Cause(); !cause.None() {
		return cause.False()
	}
	return model.True(v1.ReasonReady, "")
}
