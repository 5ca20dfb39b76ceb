package machine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/remediation"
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
