package cluster

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/workload"
)

// joinable warns of what kubeadm join would miss, unless the cluster's Machines all join some other way.
func joinable(state workload.State, pools []v1.Pool, machines []v1.Machine) model.Verdict {
	needed := len(pools)+len(machines) == 0 ||
		slices.ContainsFunc(pools, func(pool v1.Pool) bool { return pool.PoolSpec().Template.Spec.Bootstrap.UsesKubeadm() }) ||
		slices.ContainsFunc(machines, func(machine v1.Machine) bool { return machine.Spec.Bootstrap.UsesKubeadm() })
	switch {
	case !needed:
		return model.True(v1.ReasonNotRequired, "no Machine joins with kubeadm")
	case !state.Reachable() && !state.Pending:
		return model.Unknown(v1.ReasonClusterUnreachable, "the cluster cannot be asked")
	default:
		return state.Joinable
	}
}

func (r *Reconciler) warnIfNotJoinable(cluster *v1.WorkloadCluster, before model.Verdict) {
	if now := model.Condition(cluster.Status.Conditions, v1.ConditionJoinable); now.IsFalse() && now != before {
		r.Warn(cluster, now.Reason, now.Message)
	}
}
