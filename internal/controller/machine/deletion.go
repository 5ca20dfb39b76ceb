package machine

import (
	"cmp"
	"context"
	"errors"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

// tearDown takes a deleted Machine one step toward being gone.
func (r *Reconciler) tearDown(ctx context.Context, s *observation, d lifecycle.Decision) (results lifecycle.Results, err error) {
	if model.Flagged(s.Machine, v1.AnnotationAbandon) {
		results.Deletion.Finished = true
		return results, r.abandon(ctx, s)
	}
	if results.Deletion.Waiting = lifecycle.DeletionBlocked(&s.Snapshot); !results.Deletion.Waiting.None() {
		return results, nil
	}
	results.Token = r.keepToken(s, d)
	if s.Retains() {
		results.Deletion, err = r.retain(ctx, s, d)
	} else {
		results.Deletion, err = r.destroy(ctx, s, d)
	}
	if !results.Deletion.Drain.Waiting.None() {
		results.Node = r.patchNode(s, d.Node, lifecycle.WantedNode(&s.Snapshot, d))
	}
	if errors.Is(err, account.ErrFull) {
		results.Deletion, err = lifecycle.Deletion{Waiting: model.Cause{Reason: v1.ReasonCreateUnsettled, Message: err.Error()}, Wake: s.Now.Add(time.Minute)}, nil
	}
	return results, err
}

// destroy drains the Node, and then removes the instance, its resources and its Node, in that order.
func (r *Reconciler) destroy(ctx context.Context, s *observation, d lifecycle.Decision) (result lifecycle.Deletion, err error) {
	drained := r.drain(s, d)
	defer func() { result.Drain = drained }()
	if !drained.Waiting.None() {
		d.Destroy = nil
	}
	if !drained.Waiting.None() || !d.Done {
		result.Waiting = cmp.Or(drained.Waiting, lifecycle.AwaitingCloud(&s.Snapshot, d))
		result.Wake, err = r.callCloud(ctx, s, d)
		return result, err
	}
	if d.Remember && s.Account != nil {
		if err := account.RememberUnsettled(ctx, r.Env, s.Account, s.Machine); err != nil {
			return result, err
		}
	}
	if result, err = r.cleanUp(ctx, s, d); !result.Finished {
		return result, err
	}
	return r.clearCluster(ctx, s, d)
}

// retain lets go of the instance. Drover's tags come off, or else it would count as an orphan.
func (r *Reconciler) retain(ctx context.Context, s *observation, d lifecycle.Decision) (result lifecycle.Deletion, _ error) {
	if lifecycle.Untagging(&s.Snapshot, d) {
		if !s.View.Pending {
			result.Wake = s.ask(inventory.Disown, s.View.Bound.ID)
		}
		result.Waiting = model.Cause{Reason: v1.ReasonDeleting, Message: "removing Drover's tags from the instance, which is retained"}
		return result, nil
	}
	if d.Node != nil {
		if reply := r.patchNode(s, d.Node, lifecycle.ReleasedNode(d.Node)); !reply.Done {
			return s.awaiting(reply), nil
		}
	}
	// Listings can show the tags for a while yet, and the account tries again if they did not come off.
	if s.Account != nil && !d.Done {
		if err := account.RememberRetained(ctx, r.Env, s.Account, s.View.Bound.ID); err != nil {
			return result, err
		}
	}
	return r.clearCluster(ctx, s, d)
}

// abandon lets a Machine go on an operator's word. An instance that it leaves is reported as an orphan.
func (r *Reconciler) abandon(ctx context.Context, s *observation) error {
	m := s.Machine
	r.Warn(m, "Abandoned", "Let go without waiting for its instance or its Node")
	if attempt := m.Spec.Attempt; m.Launched() && attempt != nil && attempt.InstanceID == "" && s.Account != nil {
		if err := account.RememberUnsettled(ctx, r.Env, s.Account, m); err != nil && !errors.Is(err, account.ErrFull) {
			return err
		}
	}
	r.revokeToken(s)
	return nil
}

// clearCluster removes the token and the Node.
func (r *Reconciler) clearCluster(ctx context.Context, s *observation, d lifecycle.Decision) (lifecycle.Deletion, error) {
	clearing := lifecycle.PlanClearing(&s.Snapshot, d)
	if clearing.Leftover != nil {
		return lifecycle.Deletion{Finished: true}, r.leaveBehind(ctx, s, *clearing.Leftover)
	}
	if clearing.Token {
		if token := r.revokeToken(s); !token.Done {
			return s.awaiting(token.Reply), nil
		}
	}
	return s.awaiting(r.deleteNodes(s, d, clearing)), nil
}

// awaiting is a deletion that waits for a call to the cluster, if that is not done.
func (s *observation) awaiting(reply model.Reply) lifecycle.Deletion {
	return lifecycle.Deletion{
		Finished: reply.Done, Waiting: reply.Problem.Via(v1.KindWorkloadCluster, s.Machine.Spec.ClusterName), Wake: reply.Again, Asked: reply.Since,
	}
}

func (r *Reconciler) leaveBehind(ctx context.Context, s *observation, leftover v1.Leftover) error {
	if len(s.Cluster.Status.Leftovers) >= v1.MaxRemembered {
		r.Warn(s.Machine, v1.ReasonClusterUnreachable, "Its Node is left in the cluster, which is unreachable; delete it by hand")
		return nil
	}
	cluster := s.Cluster.DeepCopy()
	return kube.PatchStatus(ctx, r.Client, cluster, func() { cluster.Status.Leftovers = append(cluster.Status.Leftovers, leftover) })
}
