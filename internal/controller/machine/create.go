package machine

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/model/validation"
	"drover.dev/drover/internal/runtime/kube"
)

// launch sends a create if the protocol, the configuration, the pool and the budget all allow it.
// Otherwise it says which of them is in the way.
func (p *pass) launch(ctx context.Context, next step) error {
	if p.instance.None() {
		p.instance = p.waiting()
	}
	if p.obstacle = p.closed(); !p.obstacle.None() {
		p.bootstrap = p.obstacle.Unknown()
		return nil
	}
	if p.view.Driver == nil {
		p.bootstrap = p.instance.Unknown()
		return nil
	}
	if err := p.validate(); err != nil {
		p.instance = model.False(v1.ReasonInvalidConfiguration, err.Error())
		p.bootstrap = p.instance.Unknown()
		return nil
	}
	// What is wrong with the user data shows before the Machine has a placement.
	if _, err := p.userData(ctx, p.market().Placements()[0]); err != nil || !p.bootstrap.IsTrue() || !next.create {
		return err
	}
	// A Node from the attempt's own second would pass for the new instance's.
	if old := p.nodes.Named(p.machine.Name); old != nil && p.deferUntil(old.CreationTimestamp.Add(time.Second)) {
		return nil
	}
	if _, _, found := p.findFreeHost(false); !found {
		return nil
	}
	permit, permitted := p.permit()
	if !permitted {
		return nil
	}
	prepared, ready, err := p.prepare(ctx, permit)
	if !ready {
		return err
	}
	placement, freeHost, found := p.findFreeHost(true, permit.Placement)
	if !found {
		return nil
	}
	userData, err := p.userData(ctx, placement)
	if err != nil || !p.bootstrap.IsTrue() {
		return err
	}
	ticket := p.view.Reserve(string(p.machine.Spec.ID))
	if ticket == nil || (p.pool != nil && !p.Gate.Take(p.machine, permit)) {
		return nil
	}
	attempt := &v1.Attempt{
		Number: permit.Number, ID: v1.ID(p.Random.ID()), Time: *model.MicroTime(p.Clock.Now()),
		Placement: placement, Host: freeHost, Account: p.view.Identity, Outcome: v1.OutcomeSending,
	}
	if err := kube.Patch(ctx, p.Client, p.machine, func() {
		model.Stamp(p.machine)
		noteRegistration(p.machine)
		p.machine.Spec.Attempt = attempt
		if p.pool != nil && attempt.Number == 1 {
			kube.Untrack(p.machine)
		}
	}); err != nil {
		p.Gate.GiveBack(p.machine, permit)
		if !apierrors.IsConflict(err) {
			ticket.Void(string(attempt.ID))
		}
		return fmt.Errorf("recording the attempt: %w", err)
	}
	// Only the process whose write succeeded gets here. If it dies now, the attempt is Unknown.
	spec := p.instanceSpec(attempt)
	spec.UserData, spec.Prepared = userData, prepared
	ticket.Send(spec)
	p.instance = model.False(v1.ReasonCreating, "waiting for the cloud's reply to the create")
	if p.pool == nil {
		p.status.RetryInputs = p.retryInputs()
	}
	return nil
}

// waiting says why a Machine has no instance: the latest refusal, whether its own or its pool's probe's.
func (p *pass) waiting() model.Verdict {
	if p.probing() {
		backoff := p.pool.PoolStatus().CreateBackoff
		return model.False(backoff.Reason, backoff.Message)
	}
	if attempt := p.machine.Spec.Attempt; attempt != nil {
		return model.False(attempt.Reason, attempt.Message)
	}
	return model.False(v1.ReasonWaitingToCreate, "waiting for its turn to create an instance")
}

// probing reports whether the pool's creates are failing. Until a probe is answered, that stays the cause.
func (p *pass) probing() bool {
	return p.pool != nil && p.pool.PoolStatus().CreateBackoff.NextAttempt != nil
}

// closed says what, outside the Machine, forbids any create.
func (p *pass) closed() model.Cause {
	m := p.machine
	inCluster := func(reason, message string) model.Cause {
		return model.Cause{Reason: reason, Message: message}.Via(v1.KindWorkloadCluster, m.Spec.ClusterName)
	}
	// Other problems leave the cluster merely unreachable, which holds no create back.
	final := []string{v1.ReasonClusterNotFound, v1.ReasonClusterChanged, v1.ReasonClusterGone, v1.ReasonDuplicateIdentity, v1.ReasonInvalidConfiguration}
	switch {
	case slices.Contains(final, p.state.Problem.Reason):
		return p.state.Problem.Via(v1.KindWorkloadCluster, m.Spec.ClusterName)
	case p.paused():
		return inCluster(v1.ReasonPaused, "spec.paused stops every action")
	case model.Deleting(p.cluster):
		return inCluster(v1.ReasonDeleting, "it is being deleted, and takes no new instances")
	case p.account != nil && model.Deleting(p.account):
		return model.Cause{Reason: v1.ReasonDeleting, Message: "it is being deleted, and takes no new instances"}.Via(v1.KindCloudAccount, m.Spec.AccountName)
	case m.Spec.SetName != "" && p.pool == nil:
		ref := model.PoolOf(m)
		return model.Cause{Reason: v1.ReasonPoolNotFound, Message: "it does not exist"}.Via(ref.Kind, ref.Name)
	case p.cluster.Spec.ID == "" || !model.HasFinalizer(p.cluster) || (p.account != nil && !model.HasFinalizer(p.account)) || p.state.Pending:
		// The first answer, or its timeout, comes within seconds, and may show another cluster or an older version.
		return model.Cause{Reason: v1.ReasonWaitingToCreate, Message: "waiting for its turn to create an instance"}
	default:
		return model.Cause{}
	}
}

func (p *pass) validate() error {
	if err := validation.Settings(p.machine.Spec.Settings); err != nil {
		return err
	}
	return validation.Instance(p.instanceSpec(&v1.Attempt{}), p.account, p.view.Driver)
}

func (p *pass) market() launch.Market {
	return launch.Market{Instance: p.machine.Spec.Instance, DefaultZone: p.account.Spec.Region}
}

// permit returns the pool's permit, or for a Machine without a pool one on its own schedule.
func (p *pass) permit() (launch.Permit, bool) {
	if p.pool != nil {
		return p.Gate.Permit(p.machine)
	}
	market := p.market()
	market.SoldOut = p.cloud.SoldOut()
	placement, due := market.Alone(p.machine.Spec.Attempt, p.now)
	if p.status.RetryInputs == p.retryInputs() && p.now.Before(due) {
		p.wakeAt(due)
		return launch.Permit{}, false
	}
	return launch.Permit{Number: launch.NextNumber(p.machine), Placement: placement}, true
}

func (p *pass) retryInputs() string {
	return model.Digest([]string{p.account.Status.CredentialsVersion, p.machine.Annotations[v1.AnnotationRetry]})
}

func (p *pass) instanceSpec(attempt *v1.Attempt) cloud.InstanceSpec {
	m := p.machine
	owner := cloud.Owner{Machine: string(m.Spec.ID), Attempt: string(attempt.ID)}
	if p.cluster != nil {
		owner.Cluster = string(p.cluster.Spec.ID)
	}
	if pool := model.PoolOf(m); pool.Kind != "" {
		owner.Pool = cloud.PoolID(owner.Cluster, pool.Kind, pool.Name)
	}
	return cloud.InstanceSpec{Name: m.Name, Owner: owner, Placement: attempt.Placement, FreeHost: attempt.Host, Instance: m.Spec.Instance}
}
