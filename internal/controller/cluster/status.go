package cluster

import (
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// report computes a cluster's status.
func report(cluster *v1.WorkloadCluster, state workload.State, pools []v1.Pool, machines []v1.Machine, now time.Time) {
	status := &cluster.Status
	set := func(kind string, verdict kube.Verdict) {
		kube.SetCondition(&status.Conditions, kind, verdict, cluster.Generation, now)
	}
	status.ObservedGeneration = cluster.Generation
	if state.Version != "" {
		status.Version = state.Version
	}
	switch {
	case state.Reachable():
		set(v1.ConditionReachable, kube.True(v1.ReasonConnected, ""))
	case !state.Pending:
		set(v1.ConditionReachable, state.Problem.False())
	case kube.Condition(status.Conditions, v1.ConditionReachable).None():
		set(v1.ConditionReachable, state.Problem.Unknown())
	default:
		// A restart is no news.
		set(v1.ConditionReachable, kube.Verdict{})
	}
	// Otherwise package infra keeps this condition.
	if built := kube.Condition(status.Conditions, v1.ConditionInfrastructureReady); cluster.Spec.Infrastructure == nil {
		set(v1.ConditionInfrastructureReady, kube.True(v1.ReasonNotRequired, "Drover manages no network for this cluster"))
	} else if built.None() || built.Reason == v1.ReasonNotRequired {
		set(v1.ConditionInfrastructureReady, kube.False(v1.ReasonBuilding, "not built yet"))
	}

	set(v1.ConditionJoinable, joinable(state, pools, machines))

	ready := kube.True(v1.ReasonReady, "")
	for _, kind := range []string{v1.ConditionInfrastructureReady, v1.ConditionReachable} {
		if part := kube.Condition(status.Conditions, kind); !part.IsTrue() {
			ready = part
		}
	}
	if kube.Deleting(cluster) {
		ready = kube.InUse(machines).False()
	}
	set(v1.ConditionReady, ready)

	members := machinesReady(status, pools, machines)
	set(v1.ConditionMachinesReady, members)
	status.Cause = ""
	for _, verdict := range []kube.Verdict{members, ready} {
		if !verdict.IsTrue() {
			status.Cause = kube.Shorten(fmt.Sprintf("%s: %s", verdict.Reason, verdict.Message), 1000)
		}
	}
}

func machinesReady(status *v1.WorkloadClusterStatus, pools []v1.Pool, machines []v1.Machine) kube.Verdict {
	var worst kube.Worst
	known := map[kube.PoolRef]bool{}
	for _, pool := range pools {
		known[kube.RefOf(pool)] = true
		switch ready := kube.Condition(pool.PoolStatus().Conditions, v1.ConditionReady); {
		case ready.None():
			worst.Consider(pool.PoolKind(), pool.GetName(), kube.Cause{Reason: v1.ReasonScalingUp, Message: "just created"})
		case !ready.IsTrue():
			worst.Consider(pool.PoolKind(), pool.GetName(), ready.Cause)
		}
	}
	status.Machines, status.ReadyMachines = kube.Count(machines), 0
	for i := range machines {
		machine := &machines[i]
		if kube.Condition(machine.Status.Conditions, v1.ConditionReady).IsTrue() {
			status.ReadyMachines++
		}
		if !known[kube.PoolOf(machine)] {
			worst.Consider(v1.KindMachine, machine.Name, kube.Trouble(machine))
		}
	}
	if cause := worst.Cause(); !cause.None() {
		return cause.False()
	}
	return kube.True(v1.ReasonReady, "")
}
