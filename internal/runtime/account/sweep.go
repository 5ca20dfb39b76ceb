package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
)

const rememberFor = 24 * time.Hour

// sweep deals with instances that no Machine looks after, and updates status to match.
func (r *Reconciler) sweep(ctx context.Context, object *v1.CloudAccount, live *Account, status *v1.CloudAccountStatus) (time.Time, error) {
	now := r.Clock.Now()
	status.UnsettledCreates = slices.DeleteFunc(status.UnsettledCreates, func(create v1.UnsettledCreate) bool {
		return !now.Before(create.Until.Time)
	})
	found, err := r.findUnowned(ctx, object, live, status)
	if err != nil {
		return time.Time{}, err
	}
	if err := r.reportResources(ctx, object, live, found); err != nil {
		return time.Time{}, err
	}
	plan := found.decide()
	if len(plan.orphans) > int(status.OrphanCount) {
		r.Warn(object, "Orphans", fmt.Sprintf("%d instances carry Drover's tags but have no Machine; see status.orphans", len(plan.orphans)))
	}
	status.OrphanCount = model.Count(plan.orphans)
	status.Orphans = plan.orphans[:min(len(plan.orphans), maxListedOrphans)]
	metrics.Orphans.WithLabelValues(object.Namespace, object.Name).Set(float64(status.OrphanCount))

	wake := func() { r.Loop.Wake(live.key) }
	var next time.Time
	for _, instance := range slices.Concat(plan.late, plan.expired, plan.requested) {
		view := live.Peek(instance.ID)
		if !view.Problem.None() || view.Bound.Delete.Underway() {
			continue
		}
		if allowed, err := r.mayDelete(ctx, object, instance); err != nil {
			return next, err
		} else if !allowed {
			continue
		}
		if !view.Bound.Delete.Worked && view.Bound.Delete.Failure == nil {
			r.Announce(object, "DeletingStray", fmt.Sprintf("Deleting instance %s (%s), which has no Machine", instance.ID, cloud.Clean(instance.Name)))
		}
		next = model.Earliest(next, view.Ask(Request{Operation: Delete, InstanceID: instance.ID, Done: wake}))
	}
	status.RetainedInstances = slices.DeleteFunc(status.RetainedInstances, func(id string) bool {
		view := live.Peek(id)
		switch {
		case !view.Problem.None():
			return false
		case view.Bound.Listed && view.Bound.Instance.Owner == cloud.Owner{}:
			return true
		case !view.Bound.Listed && view.Bound.Disown.Failure != nil && view.Bound.Disown.Failure.Class == cloud.NotFound:
			return true
		case !view.Bound.Disown.Worked:
			next = model.Earliest(next, view.Ask(Request{Operation: Disown, InstanceID: id, Done: wake}))
		}
		return false
	})
	return next, nil
}

// mayDelete checks with the API server itself that no Machine carries the instance's id, and that the
// account is as it was read: the cache may lag, and a retained instance is noted just before its Machine goes.
func (r *Reconciler) mayDelete(ctx context.Context, object *v1.CloudAccount, instance *cloud.Instance) (bool, error) {
	machines, err := kube.Machines(ctx, r.Live, kube.ByID, model.Sibling(object, instance.Owner.Machine))
	if err != nil || len(machines) > 0 {
		return false, err
	}
	current, err := kube.Find[v1.CloudAccount](ctx, r.Live, model.KeyOf(object))
	return current != nil && current.ResourceVersion == object.ResourceVersion, err
}

func (r *Reconciler) findUnowned(ctx context.Context, object *v1.CloudAccount, live *Account, status *v1.CloudAccountStatus) (strays, error) {
	found := strays{now: r.Clock.Now(), policy: object.Spec.Orphans, status: status, annotations: object.Annotations, clusters: map[string]*v1.WorkloadCluster{}}
	var clusters v1.WorkloadClusterList
	if err := r.Client.List(ctx, &clusters, client.InNamespace(object.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return found, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Spec.ID != "" {
			found.clusters[string(cluster.Spec.ID)] = cluster
		}
	}
	pools, err := kube.Pools(ctx, r.Client, object.Namespace)
	if err != nil {
		return found, err
	}
	found.restoring = slices.ContainsFunc(pools, func(pool v1.Pool) bool { return model.Restored(pool) })

	status.Instances = 0
	for _, instance := range live.Tagged() {
		if found.clusters[instance.Owner.Cluster] != nil {
			status.Instances++
		}
		if live.followed(instance.Owner.Machine) {
			continue
		}
		machines, err := kube.Machines(ctx, r.Client, kube.ByID, model.Key{Name: instance.Owner.Machine})
		if err != nil {
			return found, err
		}
		// An instance that was just deleted can linger in listings.
		leaving := !live.Peek(instance.ID).Bound.Delete.accepted.IsZero()
		if len(machines) == 0 && !leaving {
			found.instances = append(found.instances, instance)
		}
	}
	return found, nil
}

// Tagged returns the listed instances that carry a Machine's id. The caller must not change them.
func (a *Account) Tagged() []*cloud.Instance {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil || a.session.inventory == nil {
		return nil
	}
	var tagged []*cloud.Instance
	for _, instances := range a.session.inventory.byMachine {
		tagged = append(tagged, instances...)
	}
	return tagged
}

func (a *Account) followed(machineID string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.followers[machineID] != nil
}

// ErrFull means that the account can remember no more until some entries expire.
var ErrFull = errors.New("the CloudAccount's status already remembers as many instances as it can")

// RememberUnsettled notes on the account that a Machine's instance may still turn up.
func RememberUnsettled(ctx context.Context, env *kube.Env, object *v1.CloudAccount, machine *v1.Machine) error {
	attemptID := string(machine.Spec.Attempt.ID)
	if slices.ContainsFunc(object.Status.UnsettledCreates, func(c v1.UnsettledCreate) bool { return c.AttemptID == attemptID }) {
		return nil
	}
	if len(object.Status.UnsettledCreates) >= v1.MaxRemembered {
		return ErrFull
	}
	return kube.PatchStatus(ctx, env.Client, object, func() {
		object.Status.UnsettledCreates = append(object.Status.UnsettledCreates, v1.UnsettledCreate{
			MachineName: machine.Name, MachineID: string(machine.Spec.ID), AttemptID: attemptID,
			Until: *model.Time(env.Clock.Now().Add(rememberFor)),
		})
	})
}

// RememberRetained notes on the account that an instance was let go with Drover's tags still on it.
func RememberRetained(ctx context.Context, env *kube.Env, object *v1.CloudAccount, instanceID string) error {
	if slices.Contains(object.Status.RetainedInstances, instanceID) {
		return nil
	}
	if len(object.Status.RetainedInstances) >= v1.MaxRemembered {
		return ErrFull
	}
	return kube.PatchStatus(ctx, env.Client, object, func() {
		object.Status.RetainedInstances = append(object.Status.RetainedInstances, instanceID)
	})
}
