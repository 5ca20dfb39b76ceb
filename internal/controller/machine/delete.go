package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// tearDown takes a deleted Machine one step toward being gone, and says what it waits for.
func (p *pass) tearDown(ctx context.Context) error {
	m := p.machine
	if !model.HasFinalizer(m) {
		return nil
	}
	// It was deleted by the garbage collector, rather than by anyone's wish.
	if model.Collectable(m, p.pool, p.set) {
		p.Warn(m, v1.ReasonRestored, "Deleted through a stale owner reference after a restore; its instance and Node are kept")
		return kube.RemoveFinalizer(ctx, p.Client, m)
	}
	next, err := p.advance(ctx, decideTeardown)
	if err != nil {
		return err
	}
	p.linkNode(next.instance)
	finished, err := p.dismantle(ctx, next)
	if errors.Is(err, account.ErrFull) {
		p.obstacle, err = model.Cause{Reason: v1.ReasonCreateUnsettled, Message: err.Error()}, nil
		p.wakeIn(time.Minute)
	}
	switch {
	case err != nil:
		return err
	case finished:
		return kube.RemoveFinalizer(ctx, p.Client, m)
	default:
		return p.report(ctx)
	}
}

func (p *pass) dismantle(ctx context.Context, next step) (finished bool, err error) {
	m := p.machine
	switch {
	case model.Flagged(m, v1.AnnotationAbandon):
		return true, p.abandon(ctx)
	case p.paused():
		p.obstacle = model.Cause{Reason: v1.ReasonPaused, Message: "spec.paused stops every action"}.Via(v1.KindWorkloadCluster, m.Spec.ClusterName)
		return false, nil
	case m.Launched() && (p.state.Changed() || p.state.Pending):
		p.obstacle = p.state.Unreachable(m.Spec.ClusterName)
		return false, nil
	}
	if err := p.keepToken(ctx); err != nil {
		return false, err
	}
	if m.Spec.DeletionPolicy == v1.DeletionRetain && m.Spec.Attempt != nil && m.Spec.Attempt.Outcome == v1.OutcomeAccepted {
		return p.retain(ctx, next)
	}
	if m.Spec.ProviderID != "" || p.node != nil {
		p.obstacle = p.vacate(ctx, poweredOff(p.facts(), next))
	}
	if !p.obstacle.None() {
		p.judgeRevision()
		p.keepNode(ctx)
		next.destroy = nil
		p.cloud.FastPoll(string(m.Spec.ID), len(next.lookup) > 0)
		return false, p.act(ctx, next)
	}
	if !next.done {
		p.obstacle = p.awaitingCloud(next)
		return false, p.act(ctx, next)
	}
	if next.remember && p.account != nil {
		if err := account.RememberUnsettled(ctx, p.Env, p.account, m); err != nil {
			return false, err
		}
	}
	if clean, err := p.cleanUp(ctx); !clean {
		return false, err
	}
	return p.clearCluster(ctx, true)
}

func (p *pass) awaitingCloud(next step) model.Cause {
	switch failure := p.view.Bound.Delete.Failure; {
	case failure != nil && failure.Class != cloud.NotFound:
		return model.Cause{Reason: failure.Class.Reason(), Message: "the cloud refused to delete the instance, which will be tried again: " + failure.Message}
	case next.instance != nil || next.verdict.None():
		return model.Cause{Reason: v1.ReasonDeleting, Message: "waiting for the cloud to delete the instance"}
	default:
		return next.verdict.Cause
	}
}

// retain lets go of the instance. Drover's tags come off, or else it would count as an orphan.
func (p *pass) retain(ctx context.Context, next step) (bool, error) {
	bound := p.view.Bound
	switch {
	case next.done, bound.Disown.Worked, p.account == nil:
	case p.view.Pending || (p.view.Problem.None() && bound.Disown.Failure == nil):
		if !p.view.Pending {
			p.ask(account.Request{Operation: account.Disown, InstanceID: bound.ID})
		}
		p.obstacle = model.Cause{Reason: v1.ReasonDeleting, Message: "removing Drover's tags from the instance, which is retained"}
		return false, nil
	}
	// Listings can show the tags for a while yet, and the account tries again if they did not come off.
	if p.account != nil && !next.done {
		if err := account.RememberRetained(ctx, p.Env, p.account, bound.ID); err != nil {
			return false, err
		}
	}
	if p.node != nil {
		if done, cause := p.undressNode(ctx); !done {
			p.obstacle = cause
			return false, nil
		}
	}
	return p.clearCluster(ctx, false)
}

// abandon lets a Machine go on an operator's word. An instance that it leaves is reported as an orphan.
func (p *pass) abandon(ctx context.Context) error {
	m := p.machine
	p.Warn(m, "Abandoned", "Let go without waiting for its instance or its Node")
	if attempt := m.Spec.Attempt; m.Launched() && attempt != nil && attempt.InstanceID == "" && p.account != nil {
		if err := account.RememberUnsettled(ctx, p.Env, p.account, m); err != nil && !errors.Is(err, account.ErrFull) {
			return err
		}
	}
	if p.state.Reachable() {
		p.revokeToken(ctx)
	}
	return nil
}

// clearCluster removes the token and, after its server, the Node. If the cluster is unreachable, that is
// left to the WorkloadCluster.
func (p *pass) clearCluster(ctx context.Context, withNode bool) (bool, error) {
	m := p.machine
	if m.Spec.Attempt == nil || !m.Spec.Bootstrap.ExpectsNode() || p.cluster == nil || p.cluster.Spec.Gone {
		return true, nil
	}
	withNode = withNode && p.providerID() != "" && !p.facts().anothers()
	if !p.state.Reachable() {
		return true, p.leaveBehind(ctx, withNode)
	}
	cleared, cause := p.inCluster(ctx, func(ctx context.Context, api kubernetes.Interface) error {
		if m.Spec.Bootstrap.UsesToken() && (p.status.TokenExpires != nil || m.Status.NodeRef == nil) {
			if err := workload.RevokeToken(ctx, api, string(m.Spec.ID)); err != nil {
				return err
			}
		}
		if !withNode {
			return nil
		}
		return p.deleteNodes(ctx, api)
	})
	p.obstacle = cause
	return cleared, nil
}

func (p *pass) deleteNodes(ctx context.Context, api kubernetes.Interface) error {
	nodes := p.nodes.WithProviderID(p.providerID())
	if p.node != nil {
		nodes = append(nodes, p.node)
	} else {
		// A Node that registered in the server's last moments may not be in the cache yet.
		late, err := api.CoreV1().Nodes().Get(ctx, p.machine.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("looking for Node %s: %w", p.machine.Name, err)
		case pickNode(p.machine, &p.status, p.providerID(), false, []*corev1.Node{late}) != nil:
			nodes = append(nodes, late)
		}
	}
	for _, node := range slices.CompactFunc(nodes, func(a, b *corev1.Node) bool { return a.UID == b.UID }) {
		if err := workload.DeleteNode(ctx, api, v1.NodeRef{Name: node.Name, UID: node.UID}); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) leaveBehind(ctx context.Context, withNode bool) error {
	leftover := v1.Leftover{MachineID: string(p.machine.Spec.ID)}
	if withNode {
		leftover.NodeRef, leftover.ProviderID = p.status.NodeRef, p.providerID()
		if leftover.NodeRef == nil {
			leftover.Likeness = likeness(p.machine, p.status.Addresses)
		}
	}
	known := p.cluster.Status.Leftovers
	switch {
	case p.cluster.Spec.ClusterUID == "", !withNode && p.status.TokenExpires == nil:
		return nil
	case slices.ContainsFunc(known, func(l v1.Leftover) bool { return l.MachineID == leftover.MachineID }):
		return nil
	case len(known) >= v1.MaxRemembered:
		p.Warn(p.machine, v1.ReasonClusterUnreachable, "Its Node is left in the cluster, which is unreachable; delete it by hand")
		return nil
	}
	return kube.PatchStatus(ctx, p.Client, p.cluster, func() { p.cluster.Status.Leftovers = append(p.cluster.Status.Leftovers, leftover) })
}
