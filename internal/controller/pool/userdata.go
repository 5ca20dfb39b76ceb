package pool

import (
	"context"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
)

// readUserData returns the record of the Secrets that a deployment's new Machines get their user data from.
func (r *Reconciler) readUserData(ctx context.Context, s observation) (string, error) {
	of := s.Blueprint().Bootstrap
	if s.ref.Kind != v1.KindMachineDeployment || s.Cluster == nil || len(of.Secrets()) == 0 {
		return "", nil
	}
	secrets, key, err := kube.ReadBootstrap(ctx, r.Secrets.Get, s.Cluster, of)
	return revision.UserDataRecord(of, secrets, key), err
}
