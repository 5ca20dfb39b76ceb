package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/clusters"
	"drover.dev/drover/internal/runtime/workload"
)

// clearLeftovers removes the Nodes and tokens of Machines deleted during an outage. It says when to try the rest again.
func (r *Reconciler) clearLeftovers(s *clusters.Snapshot, live *workload.Cluster, nodes workload.Nodes) (clusters.Leftovers, time.Time) {
	all := s.Cluster.Status.Leftovers
	switch {
	case s.Cluster.Spec.Gone || len(all) == 0:
		live.ForgetCalls(s.Cluster.UID + "/leftovers")
		return clusters.Leftovers{}, time.Time{}
	case !model.Paused(s.Cluster).None():
		return clusters.Leftovers{Remaining: all}, time.Time{}
	}
	left := make([][]v1.NodeRef, len(all))
	for i, leftover := range all {
		left[i] = s.LeftNodes(leftover, nodes.WithProviderID(leftover.ProviderID), nodes.Named(model.Either(leftover.Likeness, &v1.NodeLikeness{}).Name))
	}
	// A call ends at its first refusal, and starts anywhere, so that one which is always refused holds up no other.
	first := int(r.Random.Fraction() * float64(len(all)))
	cleared, reply := workload.Do(live, workload.Call[map[string]bool]{
		Owner: s.Cluster.UID + "/leftovers", Name: "clean up after deleted Machines", Goal: model.Digest(all), Done: r.Loop.Waker(s.Cluster),
		Run: func(ctx context.Context, api kubernetes.Interface) (map[string]bool, error) {
			cleared := map[string]bool{}
			for n := range all {
				i := (first + n) % len(all)
				errs := []error{workload.RevokeToken(ctx, api, all[i].MachineID)}
				for _, node := range left[i] {
					errs = append(errs, workload.DeleteNode(ctx, api, node))
				}
				if err := errors.Join(errs...); err != nil {
					return cleared, err
				}
				cleared[all[i].MachineID] = true
			}
			return cleared, nil
		},
	})
	result := clusters.Leftovers{Remaining: slices.DeleteFunc(slices.Clone(all), func(l v1.Leftover) bool { return cleared[l.MachineID] })}
	if !reply.Done {
		result.Problem = reply.Problem
	}
	return result, reply.Again
}
