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
	var ready []cleanup
	var goal []v1.Leftover
	var again time.Time
	for _, leftover := range all {
		name := cmp.Or(model.Either(leftover.Likeness, &v1.NodeLikeness{}).Name, model.Either(leftover.NodeRef, &v1.NodeRef{}).Name)
		if left, early := s.LeftNodes(leftover, nodes.WithProviderID(leftover.ProviderID), nodes.Named(name)); early {
			// A Node's changes do not wake its cluster.
			again = s.Now.Add(5 * time.Second)
		} else {
			retained := s.RetainedNode(leftover, nodes.Named(model.Either(leftover.Retained, &v1.NodeRef{}).Name))
			ready, goal = append(ready, cleanup{leftover, left, retained}), append(goal, leftover)
		}
	}
	if len(ready) == 0 || !s.State.Reachable() {
		return clusters.Leftovers{Remaining: all}, again
	}
	// A call ends at its first refusal, and starts anywhere, so that one which is always refused holds up no other.
	first := int(r.Random.Fraction() * float64(len(ready)))
	cleared, reply := workload.Do(live, workload.Call[map[string]bool]{
		Owner: s.Cluster.UID + "/leftovers", Name: "clean up after deleted Machines", Goal: model.Digest(goal), Done: r.Loop.Waker(s.Cluster),
		Run: func(ctx context.Context, api kubernetes.Interface) (map[string]bool, error) {
			cleared := map[string]bool{}
			for _, next := range slices.Concat(ready[first:], ready[:first]) {
				if err := next.run(ctx, api); err != nil {
					return cleared, err
				}
				cleared[model.Digest(next.leftover)] = true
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

// cleanup is the work that one leftover needs.
type cleanup struct {
	leftover v1.Leftover
	permits  []destroy.Permit
	// retained is the Node to take Drover's marks off, or nil.
	retained *corev1.Node
}

func (c cleanup) run(ctx context.Context, api kubernetes.Interface) error {
	var errs []error
	if c.leftover.MachineID != "" {
		errs = append(errs, workload.RevokeToken(ctx, api, c.leftover.MachineID))
	}
	for _, permit := range c.permits {
		errs = append(errs, workload.DeleteNode(ctx, api, permit))
	}
	if c.retained != nil {
		errs = append(errs, workload.PatchNode(ctx, api, c.retained, lifecycle.ReleasedNode(c.retained)))
	}
	return errors.Join(errs...)
}
