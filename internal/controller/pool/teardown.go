package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
)

// tearDown deletes what a deleted pool owns, and keeps the pool until that is gone, so that it can say
// what it waits for and still pass on a new timeout.
func (p *pass) tearDown(ctx context.Context) error {
	if !model.HasFinalizer(p.pool) {
		return nil
	}
	release := func() error {
		return client.IgnoreNotFound(p.patch(ctx, func() { controllerutil.RemoveFinalizer(p.pool, v1.Finalizer) }))
	}
	if controllerutil.ContainsFinalizer(p.pool, metav1.FinalizerOrphanDependents) {
		return release()
	}
	if current, err := p.observe(ctx); err != nil || !current {
		return err
	}
	children, err := p.children(ctx, p.Client)
	if err == nil && len(children) == 0 {
		if children, err = p.children(ctx, p.Live); err == nil && len(children) == 0 {
			return release()
		}
		p.wakeAt(p.now.Add(time.Second))
	}
	if err != nil {
		return err
	}
	// Settings first: a deletionPolicy that was edited just before the delete must reach the Machines in time.
	set, isSet := p.pool.(*v1.MachineSet)
	if !isSet || set.Spec.DeploymentName == "" {
		if err := p.applyInPlace(ctx); err != nil {
			return err
		}
		part := inPlaceOf(&p.pool.PoolSpec().Template)
		if slices.ContainsFunc(p.machines, func(m *v1.Machine) bool {
			return !model.Deleting(m) && !part.appliedTo(m) && p.memory.futile[m.UID] != m.ResourceVersion+part.encoded
		}) {
			p.wakeAt(p.now.Add(time.Second))
			return nil
		}
	}
	return errors.Join(p.deleteAll(ctx, children), p.reportTeardown(ctx))
}

// children lists what this very object owns. An orphaning delete has taken the references off the rest.
func (p *pass) children(ctx context.Context, reader client.Reader) ([]client.Object, error) {
	var all []client.Object
	if p.ref.Kind == v1.KindMachineDeployment {
		if err := p.readSets(ctx, reader); err != nil {
			return nil, err
		}
		for _, set := range p.sets {
			all = append(all, set)
		}
	} else {
		machines, err := kube.Machines(ctx, reader, kube.BySet, p.ref.Key)
		if err != nil {
			return nil, err
		}
		for i := range machines {
			all = append(all, &machines[i])
		}
	}
	return slices.DeleteFunc(all, func(child client.Object) bool { return !model.OwnedBy(child, p.ref.Kind, p.pool) }), nil
}

func (p *pass) deleteAll(ctx context.Context, children []client.Object) error {
	children = slices.DeleteFunc(children, func(child client.Object) bool { return model.Deleting(child) })
	if len(children) > 0 {
		p.wakeAt(p.now.Add(time.Second))
	}
	var errs []error
	for _, child := range children[:min(len(children), 4*batch)] {
		if err := kube.DeleteUnchanged(ctx, p.Client, child); err != nil {
			errs = append(errs, fmt.Errorf("deleting %s: %w", child.GetName(), err))
		}
	}
	return errors.Join(errs...)
}

func (p *pass) reportTeardown(ctx context.Context) error {
	spec := p.pool.PoolSpec()
	p.target = revision.TargetOf(spec, spec.Template.Spec.Blueprint)
	wake := p.wake
	p.readMembers()
	p.wake = wake
	c, worst := p.tally(func(*v1.Machine) bool { return true })
	c.writeTo(&p.status)
	p.status.ObservedGeneration = p.pool.GetGeneration()
	cause := cmp.Or(worst, model.Cause{Reason: v1.ReasonDeleting, Message: "waiting for its Machines to be gone"})
	model.SetCondition(&p.status.Conditions, v1.ConditionReady, cause.False(), p.pool.GetGeneration(), p.now)
	return p.saveStatus(ctx)
}
