package cluster

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/clusters"
	"drover.dev/drover/internal/runtime/workload"
)

// clearLeftovers removes the Nodes and tokens of Machines deleted during an outage. It returns those
// that remain, and when to try them again.
func (r *Reconciler) clearLeftovers(s *clusters.Snapshot, live *workload.Cluster, nodes workload.Nodes) (remaining []v1.Leftover, again time.Time) {
	switch {
	case s.Cluster.Spec.Gone:
		return nil, again
	case !model.Paused(s.Cluster).None():
		return s.Cluster.Status.Leftovers, again
	case len(s.Cluster.Status.Leftovers) == 0:
		live.ForgetCalls(s.Cluster.UID + "/leftovers")
	}
	for _, leftover := range s.Cluster.Status.Leftovers {
		left := s.LeftNodes(leftover, nodes.WithProviderID(leftover.ProviderID), nodes.Named(model.Either(leftover.Likeness, &v1.NodeLikeness{}).Name))
		_, reply := workload.Do(live, workload.Call[struct{}]{
			Owner: s.Cluster.UID + "/leftovers", Name: "clean up after Machine " + leftover.MachineID, Done: r.Loop.Waker(s.Cluster),
			Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error {
				errs := []error{workload.RevokeToken(ctx, api, leftover.MachineID)}
				for _, node := range left {
					errs = append(errs, workload.DeleteNode(ctx, api, node))
				}
				return errors.Join(errs...)
			}),
		})
		if !reply.Done {
			remaining, again = append(remaining, leftover), model.Earliest(again, reply.Again)
		}
	}
	return remaining, again
}
