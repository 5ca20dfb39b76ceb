package pool

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/model/rollout"
	"drover.dev/drover/internal/runtime/kube"
)

// patch writes a change to a copy of the pool, and returns the copy.
func (r *Reconciler) patch(ctx context.Context, s observation, change func(v1.Pool)) (v1.Pool, error) {
	pool := s.Pool.DeepCopyObject().(v1.Pool)
	if change(pool); kube.Equal(pool, s.Pool) {
		return s.Pool, nil
	}
	err := r.Client.Patch(ctx, pool, client.MergeFromWithOptions(s.Pool, client.MergeFromWithOptimisticLock{}))
	s.expected.poolVersion = pool.GetResourceVersion()
	return pool, err
}

// claim fills in what Drover keeps on the pool's object. It says when to ask the cloud's catalogue again.
func (r *Reconciler) claim(ctx context.Context, s observation) (_ v1.Pool, again time.Time, err error) {
	asked := s.Pool.PoolSpec().Replicas
	if _, lowered := rollout.Lowered(s.Pool); asked == nil || lowered {
		if err := r.trustCache(ctx, s); err != nil {
			return nil, again, err
		}
	}
	var catalogue rollout.Catalogue
	if model.Autoscaled(s.Pool) {
		blueprint := s.Blueprint()
		catalogue, again = r.Accounts.Account(model.Sibling(s.Pool, blueprint.AccountName)).Catalogue(s.ref, blueprint.Instance, r.loop(s.ref.Kind).Waker(s.Pool))
	}
	replicas := s.Replicas()
	pool, err := r.patch(ctx, s, func(pool v1.Pool) {
		if replicas != nil {
			pool.PoolSpec().Replicas = new(*replicas)
		}
		s.Claim(pool, s.Hints(catalogue))
	})
	if err == nil && asked != nil && *replicas != *asked {
		r.Announce(pool, "ReplicasRestored", fmt.Sprintf("Raised replicas from %d back to %d, as the Machines that the autoscaler marked were not that many replicas", *asked, *replicas))
	}
	// A lowering that could not be put back must not be acted on.
	if kube.IsRefusal(err) && model.HasFinalizer(s.Pool) && asked != nil && *replicas == *asked && s.Pool.PoolSpec().Selector != nil {
		return s.Pool, again, nil
	}
	return pool, again, err
}

// report writes the status, if it has changed, and returns the pool as it then is.
func (r *Reconciler) report(ctx context.Context, s observation, status v1.PoolStatus) (v1.Pool, error) {
	pool, e := s.Pool, s.expected
	if !kube.Equal(pool.PoolStatus(), &status) {
		pool = pool.DeepCopyObject().(v1.Pool)
		status.DeepCopyInto(pool.PoolStatus())
		if err := r.Client.Status().Update(ctx, pool); err != nil {
			return nil, err
		}
	}
	if e.poolVersion, e.reported = pool.GetResourceVersion(), s.Now; e.compared == positionOf(s.Pool) {
		e.compared = positionOf(pool)
	}
	return pool, nil
}

// issuePermits returns when a backoff that is in the way ends.
func (r *Reconciler) issuePermits(s observation, d rollout.Decision) (until time.Time) {
	r.Gate.Revise(s.ref, func(current map[types.UID]launch.Permit) (next map[types.UID]launch.Permit) {
		next, until = rollout.Permits(&s.Snapshot, d, current)
		return next
	})
	return until
}
