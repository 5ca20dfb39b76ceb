package pool

import (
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
	"drover.dev/drover/internal/model/rollout"
	"drover.dev/drover/internal/runtime/kube"
)

// tearDown deletes what a deleted pool owns, and keeps the pool until that is gone, so that it can say
// what it waits for and still pass on a new timeout.
func (r *Reconciler) tearDown(ctx context.Context, s observation) (time.Time, error) {
	if !model.HasFinalizer(s.Pool) {
		return time.Time{}, nil
	}
	if controllerutil.ContainsFinalizer(s.Pool, metav1.FinalizerOrphanDependents) {
		return time.Time{}, r.release(ctx, s)
	}
	soon := s.Now.Add(time.Second)
	children, err := childrenOf(ctx, r.Client, s.Pool)
	cached := len(children) > 0
	if err == nil && !cached {
		if children, err = childrenOf(ctx, r.Live, s.Pool); err == nil && len(children) == 0 {
			return time.Time{}, r.release(ctx, s)
		}
	}
	if err != nil {
		return time.Time{}, err
	}
	// Settings first: a deletionPolicy that was edited just before the delete must reach the Machines in time.
	if set, isSet := s.Pool.(*v1.MachineSet); !isSet || set.Spec.DeploymentName == "" {
		err := r.applyInPlace(ctx, s, model.Cause{})
		if err != nil || slices.ContainsFunc(s.unapplied(revision.InPlaceOf(&s.Pool.PoolSpec().Template)), func(m *v1.Machine) bool { return !model.Deleting(m) }) {
			return soon, err
		}
	}
	children = slices.DeleteFunc(children, func(child client.Object) bool { return model.Deleting(child) })
	_, err = r.report(ctx, s, rollout.TeardownStatus(&s.Snapshot))
	errs := []error{err}
	for _, child := range children[:min(len(children), 4*rollout.Batch)] {
		if err := kube.DeleteUnchanged(ctx, r.Client, child); err != nil {
			errs = append(errs, fmt.Errorf("deleting %s: %w", child.GetName(), err))
		}
	}
	if cached && len(children) == 0 {
		return time.Time{}, errors.Join(errs...)
	}
	return soon, errors.Join(errs...)
}

func (r *Reconciler) release(ctx context.Context, s observation) error {
	_, err := r.patch(ctx, s, func(pool v1.Pool) { controllerutil.RemoveFinalizer(pool, v1.Finalizer) })
	return client.IgnoreNotFound(err)
}

// childrenOf lists what this very object owns. An orphaning delete has taken the references off the rest.
func childrenOf(ctx context.Context, reader client.Reader, pool v1.Pool) (all []client.Object, _ error) {
	ref := model.RefOf(pool)
	sets, err := readSets(ctx, reader, ref)
	for _, set := range sets {
		all = append(all, set)
	}
	if ref.Kind == v1.KindMachineSet {
		var machines []v1.Machine
		machines, err = kube.Machines(ctx, reader, kube.BySet, ref.Key)
		for i := range machines {
			all = append(all, &machines[i])
		}
	}
	return slices.DeleteFunc(all, func(child client.Object) bool { return !model.OwnedBy(child, ref.Kind, pool) }), err
}
