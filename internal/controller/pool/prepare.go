package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/validation"
	"drover.dev/drover/internal/runtime/workload"
)

// prepare finds out whether the pool may act, and fills in what Drover keeps on its object. It returns
// false if that must wait for the cache.
func (p *pass) prepare(ctx context.Context) (bool, error) {
	spec := p.pool.PoolSpec()
	if spec.Replicas == nil {
		if trusted, err := p.trusted(ctx); err != nil || !trusted {
			return false, err
		}
	}
	restoring := p.awaitRestore()
	p.frozen = p.standstill(restoring, p.Clusters.Cluster(model.Sibling(p.pool, spec.ClusterName)).State())
	capacity := p.capacityAnnotations()
	return true, p.patch(ctx, func() {
		model.AddFinalizer(p.pool)
		if restoring.None() {
			model.Stamp(p.pool)
			// The next backup must not carry the release along.
			delete(p.pool.GetAnnotations(), v1.AnnotationReleaseRestore)
		}
		if spec.Replicas == nil {
			spec.Replicas = new(refill(p.pool, p.machines))
		}
		model.Annotate(p.pool, v1.AnnotationReplicas, strconv.Itoa(int(*spec.Replicas)))
		spec.Selector = selectorOf(p.ref)
		publishCapacity(p.pool, capacity)
	})
}

func selectorOf(ref model.PoolRef) *metav1.LabelSelector {
	label := v1.LabelSet
	if ref.Kind == v1.KindMachineDeployment {
		label = v1.LabelDeployment
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{label: ref.Name}}
}

// refill returns the replicas of a pool whose manifest gives none. It is never fewer than the pool has.
func refill(pool v1.Pool, machines []*v1.Machine) int32 {
	annotated := func(key string) (int32, bool) {
		value, err := strconv.ParseInt(pool.GetAnnotations()[key], 10, 32)
		return int32(value), err == nil && value >= 0
	}
	status := pool.PoolStatus()
	replicas := int32(1)
	if last, found := annotated(v1.AnnotationReplicas); found {
		replicas = last
	} else if status.DesiredReplicas != nil {
		// kubectl replace drops the annotation too.
		replicas = *status.DesiredReplicas
	} else if minimum, found := annotated(v1.AnnotationAutoscalerMin); found {
		replicas = minimum
	}
	has := -status.SurgeReplicas
	for _, machine := range machines {
		if !model.Deleting(machine) && !metav1.HasAnnotation(machine.ObjectMeta, v1.AnnotationKeptUntil) {
			has++
		}
	}
	return min(max(replicas, has), v1.MaxReplicas)
}

// standstill says why the pool may neither create nor delete, or nothing.
func (p *pass) standstill(restoring model.Cause, state workload.State) model.Cause {
	spec := p.pool.PoolSpec()
	template := &spec.Template
	if err := errors.Join(append(validation.Metadata(template.Metadata), validation.Settings(template.Spec.Settings))...); err != nil {
		p.invalid = model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: "spec.template: " + cloud.Clean(err.Error())}
		return p.invalid
	}
	switch {
	case !restoring.None():
		return restoring
	case p.cluster != nil && p.cluster.Spec.Paused:
		return model.Cause{Reason: v1.ReasonPaused, Message: "spec.paused stops every action"}.Via(v1.KindWorkloadCluster, spec.ClusterName)
	case state.Changed():
		return state.Unreachable(spec.ClusterName)
	default:
		return model.Cause{}
	}
}

// awaitRestore holds a restored pool until each instance tagged as its own has a Machine. Objects come
// back in any order, and a pool that acted on half of them would create the other half again.
func (p *pass) awaitRestore() model.Cause {
	if !model.Restored(p.pool) || model.Flagged(p.pool, v1.AnnotationReleaseRestore) {
		return model.Cause{}
	}
	p.wakeAt(p.now.Add(2 * time.Second))
	held := func(why string) model.Cause {
		return model.Cause{Reason: v1.ReasonRestored, Message: fmt.Sprintf(
			"restored from a backup, and doing nothing while %s; to go on anyway, set the annotation %s", why, v1.AnnotationReleaseRestore)}
	}
	spec := p.pool.PoolSpec()
	if p.cluster == nil || p.cluster.Spec.ID == "" {
		return held("WorkloadCluster " + spec.ClusterName + " is missing")
	}
	accounts, ids := map[string]bool{spec.Template.Spec.AccountName: true}, map[string]bool{}
	for _, set := range p.sets {
		if set.Spec.Replicas != nil && *set.Spec.Replicas > 0 {
			accounts[set.Spec.Template.Spec.AccountName] = true
		}
	}
	for _, machine := range p.machines {
		accounts[machine.Spec.AccountName] = true
		if !model.Collectable(machine, p.pool, p.setOf(machine)) {
			ids[string(machine.Spec.ID)] = true
		}
	}
	tag := cloud.PoolID(string(p.cluster.Spec.ID), p.ref.Kind, p.ref.Name)
	var unlisted, unclaimed []string
	for name := range accounts {
		account := p.Accounts.Account(model.Sibling(p.pool, name))
		if !account.Health().Problem.None() {
			unlisted = append(unlisted, name)
		}
		for _, instance := range account.Tagged() {
			if instance.Owner.Pool == tag && !ids[instance.Owner.Machine] {
				unclaimed = append(unclaimed, cloud.Clean(instance.Name))
			}
		}
	}
	slices.Sort(unlisted)
	slices.Sort(unclaimed)
	switch {
	case len(unlisted) > 0:
		return held("these CloudAccounts cannot be listed: " + model.Some(unlisted))
	case len(unclaimed) > 0:
		return held("these instances of the pool have no Machine: " + model.Some(unclaimed))
	default:
		return model.Cause{}
	}
}
