package machine

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/remediation"
	"drover.dev/drover/internal/runtime/kube"
)

// readSymptoms spares a pool the wait for the health controller, in which a sick Node would pass for available.
func (r *Reconciler) readSymptoms(ctx context.Context, m *v1.Machine) ([]v1.UnhealthyCondition, error) {
	if m.Spec.ProviderID == "" && m.Spec.Attempt == nil {
		return nil, nil
	}
	var checks v1.MachineHealthCheckList
	err := r.Client.List(ctx, &checks, client.InNamespace(m.Namespace), client.UnsafeDisableDeepCopy)
	return remediation.Listed(m, checks.Items), err
}

func (r *Reconciler) checkChanged(ctx context.Context, before, after *v1.MachineHealthCheck) {
	if before != nil && after != nil && before.Generation == after.Generation {
		return
	}
	for _, check := range []*v1.MachineHealthCheck{before, after} {
		if check != nil {
			r.wake(ctx, kube.ByCluster, model.Sibling(check, check.Spec.ClusterName))
		}
	}
}

// wakeSuccessors wakes the Machines that have become successors, or have ceased to be.
func (r *Reconciler) wakeSuccessors(before, after v1.Pool) {
	for _, name := range sets.List(sets.New(before.PoolStatus().Successors...).SymmetricDifference(sets.New(after.PoolStatus().Successors...))) {
		r.Loop.Wake(model.Sibling(after, name))
	}
}
