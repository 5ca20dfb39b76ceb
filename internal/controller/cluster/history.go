package cluster

import (
	"context"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
	"drover.dev/drover/internal/runtime/kube"
)

// recordEdit notes an edit that the status has just observed. Drover writes to the spec too, so the entry takes the time of
// the last other manager, which makes it a repeat unless that has written again.
func (r *Reconciler) recordEdit(ctx context.Context, cluster *v1.WorkloadCluster) {
	if r.Journal == nil || cluster.Status.ObservedGeneration == cluster.Generation {
		return
	}
	latest, err := kube.Find[v1.WorkloadCluster](ctx, r.Live, model.KeyOf(cluster))
	if err != nil || latest == nil {
		return
	}
	message := "its spec"
	if latest.Spec.Paused {
		message += ", which has paused: true"
	}
	entry, foreign := history.OfEdit(v1.KindWorkloadCluster, latest, []string{"spec"}, message, latest.CreationTimestamp.Time)
	for _, managed := range latest.ManagedFields {
		if managed.Manager == entry.Manager && managed.Time != nil {
			entry.Time = model.Latest(entry.Time, managed.Time.Time).UTC()
		}
	}
	if foreign {
		r.Journal.Add(model.KeyOf(cluster), entry)
	}
}
