package machine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
)

// tearDown takes a deleted Machine one step toward being gone.
func (r *Reconciler) tearDown(ctx context.Context, s *observation, d lifecycle.Decision, updates lifecycle.Updates) (results lifecycle.Results, err error) {
	if model.Flagged(s.Machine, v1.AnnotationAbandon) {
		results.Deletion.Finished = true
		return results, r.abandon(ctx, s, d)
	}
	// Under a pause this only notes that a revocation is owed.
	results.Token = r.keepToken(s, d)
	if results.Deletion.Waiting = cmp.Or(lifecycle.DeletionBlocked(&s.Snapshot), updates.Unclaimed()); !results.Deletion.Waiting.None() {
		return results, nil
	}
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
	drained := r.drain(s, d).AndLeave(&s.Snapshot, d)
	defer func() { result.Drain = drained }()
	if !drained.Waiting.None() {
		d.Destroy = nil
	}
	if !drained.Waiting.None() || !d.Done {
		result.Waiting = cmp.Or(drained.Waiting, lifecycle.AwaitingCloud(&s.Snapshot, d))
		var held []v1.Duplicate
		if result.Wake, held, err = r.callCloud(ctx, s, d, drained.Drained); len(held) > 0 {
			result.Waiting = model.Duplicated(held[0])
		}
		// Only after the lookups, which may show that there is no server left to fence.
		if drained.Fence && err == nil {
			var again time.Time
			again, err = r.fence(ctx, s, d)
			result.Wake = model.Earliest(result.Wake, again)
		}
		return result, err
	}
	if err := r.letGo(ctx, s, v1.AnnotationRetainedInstances, lifecycle.Copies(&s.Snapshot)...); err != nil {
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
	return r.clearCluster(ctx, s, d, false)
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
	marked := false
	if d.Node != nil {
		switch reply := r.patchNode(s, d.Node, lifecycle.ReleasedNode(d.Node)); {
		case reply.Done:
		case reply.Problem.None() || reply.Problem.Reason == v1.ReasonClusterSlow:
			return s.awaiting(reply), nil
		default:
			marked = true
			r.Warn(s.Machine, reply.Problem.Reason, "Its Node keeps Drover's marks for now: "+reply.Problem.Message)
		}
	}
	// Listings can show the tags for a while yet, and the account tries again if they did not come off.
	if err := r.letGo(ctx, s, v1.AnnotationRetainedInstances, lifecycle.Retained(&s.Snapshot, d)...); err != nil {
		return result, err
	}
	return r.clearCluster(ctx, s, d, marked)
}

func (r *Reconciler) letGo(ctx context.Context, s *observation, annotation string, instanceIDs ...string) error {
	if s.Account == nil || len(instanceIDs) == 0 {
		return nil
	}
	return account.RememberLetGo(ctx, r.Env, s.Account, annotation, instanceIDs...)
}

// abandon lets a Machine go on an operator's word. An instance that it leaves stays on record on its account.
func (r *Reconciler) abandon(ctx context.Context, s *observation, d lifecycle.Decision) (err error) {
	m, what := s.Machine, "its instance"
	switch attempt := m.Spec.Attempt; {
	case attempt == nil || !m.Launched() || s.Account == nil:
	case attempt.InstanceID == "":
		err = account.RememberUnsettled(ctx, r.Env, s.Account, m)
	case s.Retains():
		err = r.letGo(ctx, s, v1.AnnotationRetainedInstances, attempt.InstanceID)
	default:
		err = r.letGo(ctx, s, v1.AnnotationAbandonedInstances, attempt.InstanceID)
	}
	if err != nil && !errors.Is(err, account.ErrFull) {
		return err
	}
	if attempt := m.Spec.Attempt; attempt != nil && attempt.InstanceID != "" {
		what = "instance " + attempt.InstanceID
	}
	r.Warn(m, "Abandoned", "Let go without waiting for "+what+" or its Node")
	if r.revokeToken(s); d.Node != nil {
		r.patchNode(s, d.Node, lifecycle.ReleasedNode(d.Node))
	}
	return nil
}

// clearCluster removes the token and the Node.
func (r *Reconciler) clearCluster(ctx context.Context, s *observation, d lifecycle.Decision, marked bool) (lifecycle.Deletion, error) {
	clearing := lifecycle.PlanClearing(&s.Snapshot, d, marked)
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
	unrecorded, err := r.RecordLeftovers(ctx, s.Cluster, append(slices.Clone(s.Cluster.Status.Leftovers), leftover))
	switch {
	case unrecorded == "":
	case leftover.Retained != nil:
		r.Warn(s.Machine, v1.ReasonClusterUnreachable, "Its Node keeps Drover's marks; if it is cordoned, uncordon it by hand: "+unrecorded)
	default:
		r.Warn(s.Machine, v1.ReasonClusterUnreachable, "Its Node is left in the cluster; delete it by hand: "+unrecorded)
	}
	return err
}
