package machine

import (
	"context"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/remediation"
	"drover.dev/drover/internal/runtime/kube"
)

// readSymptoms spares a pool the wait for the health controller, in which a sick Node would pass for available.
func (r *Reconciler) readSymptoms(ctx context.Context, m *v1.Machine) ([]v1.UnhealthyCondition, error) {
	if m.Spec.ProviderID == "" && m.Spec.Attempt == nil {
		return nil, nil
	}
	checks, err := kube.List[v1.MachineHealthCheckList](ctx, r.Client, m.Namespace)
	return remediation.Listed(m, checks.Items), err
}
