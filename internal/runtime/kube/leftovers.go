package kube

import (
	"context"
	"fmt"

	v1 "drover.dev/drover/api/v1"
)

// RecordLeftovers saves what a deletion leaves for its WorkloadCluster to remove. A full list or a refusal that lasts
// must not hold up the deletion, so then it only returns why, for the caller to report.
func (e *Env) RecordLeftovers(ctx context.Context, cluster *v1.WorkloadCluster, all []v1.Leftover) (unrecorded string, _ error) {
	if len(all) > v1.MaxRemembered {
		return fmt.Sprintf("WorkloadCluster %s has %d leftovers already", cluster.Name, len(cluster.Status.Leftovers)), nil
	}
	cluster = cluster.DeepCopy()
	err := PatchStatus(ctx, e.Client, cluster, func() { cluster.Status.Leftovers = all })
	if refusalLasts(err) {
		return err.Error(), nil
	}
	return "", err
}
