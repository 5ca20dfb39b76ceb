// Package infra builds and removes a WorkloadCluster's network, load balancer and bastion. It never calls
// the cluster itself, so it works while that has no kubeconfig yet, or is down.
package infra

import (
	"context"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/validation"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	// debounce is how long changes to a cluster's Machines are gathered into one pass.
	debounce = 500 * time.Millisecond
	// awaitAccount is when to look again at an account that cannot be used. That costs no cloud call.
	awaitAccount = 5 * time.Second
)

// Reconciler keeps status.infrastructure, InfrastructureReady and BastionReady.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *account.Registry
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "infrastructure").
		For(&v1.WorkloadCluster{}).
		Watches(&v1.Machine{}, kube.OnChange(func(_ context.Context, before, after *v1.Machine) {
			machine := model.Either(after, before)
			r.Loop.Debounce(model.Sibling(machine, machine.Spec.ClusterName), debounce)
		})),
		4, r.Reconcile)
}

// pass is one reconcile of one cluster.
type pass struct {
	*Reconciler
	cluster  *v1.WorkloadCluster
	wanted   v1.Infrastructure
	account  *v1.CloudAccount
	view     *account.View
	builder  cloud.Builder
	machines []v1.Machine
	// blind is why the cloud cannot be acted on now.
	blind model.Cause

	status v1.InfrastructureStatus
	wake   time.Time
}

// Reconcile makes one pass over a WorkloadCluster.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Client, key)
	if err != nil || cluster == nil || !model.HasInfrastructure(cluster) || !model.HasFinalizer(cluster) {
		r.Loop.SetSize(key, 0)
		return time.Time{}, err
	}
	p, err := r.observe(ctx, cluster)
	if err != nil {
		return time.Time{}, err
	}
	r.Loop.SetSize(key, len(p.machines))
	bastion, err := p.keepBastion(ctx)
	if err != nil {
		return time.Time{}, err
	}
	keep := p.build
	if model.Deleting(cluster) && len(p.machines) == 0 {
		keep = p.remove
	}
	ready, err := keep(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return p.wake, kube.PatchStatus(ctx, r.Client, cluster, func() {
		cluster.Status.Infrastructure = p.status
		model.SetCondition(&cluster.Status.Conditions, v1.ConditionInfrastructureReady, ready, cluster.Generation, r.Clock.Now())
		model.SetCondition(&cluster.Status.Conditions, v1.ConditionBastionReady, bastion, cluster.Generation, r.Clock.Now())
	})
}

func (r *Reconciler) observe(ctx context.Context, cluster *v1.WorkloadCluster) (p *pass, err error) {
	p = &pass{Reconciler: r, cluster: cluster, wanted: *cluster.Spec.Infrastructure.DeepCopy(), status: *cluster.Status.Infrastructure.DeepCopy()}
	key := model.Sibling(cluster, p.wanted.AccountName)
	if p.account, err = kube.Find[v1.CloudAccount](ctx, r.Client, key); err != nil {
		return nil, err
	}
	p.view = r.Accounts.Account(key).Peek("")
	var unfit error
	p.builder, unfit = validation.Builder(p.view.Driver)
	switch p.blind = p.view.Blind(p.status.Resources); {
	case p.account == nil:
		p.view.Health = account.Health{}
		p.blind = model.Cause{Reason: v1.ReasonAccountNotFound, Message: "it does not exist in namespace " + cluster.Namespace}
	case p.view.Driver != nil && unfit != nil:
		p.blind = model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: unfit.Error()}
	}
	if !p.blind.None() {
		p.blind, p.wake = p.blind.Via(v1.KindCloudAccount, key.Name), r.Clock.Now().Add(awaitAccount)
		if p.view.Pending {
			p.wake = r.Clock.Now().Add(time.Second)
		}
	}
	p.machines, err = kube.Machines(ctx, r.Client, kube.ByCluster, model.KeyOf(cluster))
	return p, err
}

// halted returns the verdict for while nothing may be done. It is zero, and so keeps the last one, through
// a pause, a restart or a blip.
func (p *pass) halted() (model.Verdict, bool) {
	if p.blind.None() || p.view.Pending || p.view.Recent {
		return model.Verdict{}, !p.blind.None() || p.cluster.Spec.Paused
	}
	if p.status.Resources != nil || p.status.SubnetID != "" {
		return p.blind.Unknown(), true
	}
	return p.blind.False(), true
}
