package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/clusters"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/lifecycle"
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
	var ready []v1.Leftover
	var permits [][]destroy.Permit
	var retained []*corev1.Node
	var again time.Time
	for _, leftover := range all {
		name := cmp.Or(model.Either(leftover.Likeness, &v1.NodeLikeness{}).Name, model.Either(leftover.NodeRef, &v1.NodeRef{}).Name)
		if left, early := s.LeftNodes(leftover, nodes.WithProviderID(leftover.ProviderID), nodes.Named(name)); early {
			// A Node's changes do not wake its cluster.
			again = s.Now.Add(5 * time.Second)
		} else {
			ready, permits = append(ready, leftover), append(permits, left)
			retained = append(retained, s.RetainedNode(leftover, nodes.Named(model.Either(leftover.Retained, &v1.NodeRef{}).Name)))
		}
	}
	if len(ready) == 0 || !s.State.Reachable() {
		return clusters.Leftovers{Remaining: all}, again
	}
	// A call ends at its first refusal, and starts anywhere, so that one which is always refused holds up no other.
	first := int(r.Random.Fraction() * float64(len(ready)))
	cleared, reply := workload.Do(live, workload.Call[map[string]bool]{
		Owner: s.Cluster.UID + "/leftovers", Name: "clean up after deleted Machines", Goal: model.Digest(ready), Done: r.Loop.Waker(s.Cluster),
		Run: func(ctx context.Context, api kubernetes.Interface) (map[string]bool, error) {
			cleared := map[string]bool{}
			for n := range ready {
				i := (first + n) % len(ready)
				var errs []error
				if ready[i].MachineID != "" {
					errs = append(errs, workload.RevokeToken(ctx, api, ready[i].MachineID))
				}
				for _, permit := range permits[i] {
					errs = append(errs, workload.DeleteNode(ctx, api, permit))
				}
				if node := retained[i]; node != nil {
					errs = append(errs, workload.PatchNode(ctx, api, node, lifecycle.ReleasedNode(node)))
				}
				if err := errors.Join(errs...); err != nil {
					return cleared, err
				}
				cleared[model.Digest(ready[i])] = true
			}
			return cleared, nil
		},
	})
	result := clusters.Leftovers{Remaining: slices.DeleteFunc(slices.Clone(all), func(l v1.Leftover) bool { return cleared[model.Digest(l)] })}
	if !reply.Done {
		result.Problem = reply.Problem
	}
	return result, model.Earliest(again, reply.Again)
}
