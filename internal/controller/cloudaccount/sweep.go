package cloudaccount

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
)

// sweepResult is what a sweep found, and what it leaves on record.
type sweepResult struct {
	inventory.Unowned
	inventory.Sweep
	// ours counts the listed instances of the namespace's clusters.
	ours int32
	// resources are the orphaned ones, if surveyed.
	resources []cloud.Resource
	surveyed  bool
	retained  []string
	wake      time.Time
}

// sweep deals with the instances and resources that no Machine looks after.
func (r *Reconciler) sweep(ctx context.Context, object *v1.CloudAccount, live *account.Account) (sweepResult, error) {
	result, err := r.findUnowned(ctx, object, live)
	if err != nil {
		return result, err
	}
	result.Sweep = result.Decide()
	deletesDue, err := r.deleteUnowned(ctx, object, live, slices.Concat(result.Late, result.Expired, result.Requested))
	retained, disownsDue := r.disownRetained(object, live)
	result.retained, result.wake = retained, model.Earliest(deletesDue, disownsDue)
	return result, err
}

func (r *Reconciler) findUnowned(ctx context.Context, object *v1.CloudAccount, live *account.Account) (found sweepResult, err error) {
	found.Unowned = inventory.Unowned{Now: r.Clock.Now(), Account: object, Clusters: map[string]*v1.WorkloadCluster{}}
	var clusters v1.WorkloadClusterList
	if err := r.Client.List(ctx, &clusters, client.InNamespace(object.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return found, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Spec.ID != "" {
			found.Clusters[string(cluster.Spec.ID)] = cluster
		}
	}
	pools, err := kube.Pools(ctx, r.Client, object.Namespace)
	found.Restoring = slices.ContainsFunc(pools, func(pool v1.Pool) bool { return model.Restored(pool) })
	owned := func(machineID string) bool {
		if live.Followed(machineID) {
			return true
		}
		machines, listErr := kube.Machines(ctx, r.Client, kube.ByID, model.Key{Name: machineID})
		err = cmp.Or(err, listErr)
		return len(machines) > 0
	}
	for _, instance := range live.Tagged() {
		if found.Clusters[instance.Owner.Cluster] != nil {
			found.ours++
		}
		// An instance that was just deleted can linger in listings.
		if !owned(instance.Owner.Machine) && live.Peek(instance.ID).Bound.Delete.Accepted.IsZero() {
			found.Instances = append(found.Instances, instance)
		}
	}
	found.resources, found.surveyed = live.Peek("").OrphanedResources(owned, object.Status.OrphanedResources)
	return found, err
}

func (r *Reconciler) deleteUnowned(ctx context.Context, object *v1.CloudAccount, live *account.Account, instances []*cloud.Instance) (next time.Time, _ error) {
	for _, instance := range instances {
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
			r.Announce(object, "DeletingStray", fmt.Sprintf("Deleting instance %s (%s), which has no Machine", instance.ID, sanitize.Message(instance.Name)))
		}
		next = model.Earliest(next, view.Ask(account.Request{Operation: inventory.Delete, InstanceID: instance.ID, Done: r.Loop.Waker(object)}))
	}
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

// disownRetained takes Drover's tags off the retained instances, and returns those that may still have them.
func (r *Reconciler) disownRetained(object *v1.CloudAccount, live *account.Account) (tagged []string, next time.Time) {
	for _, id := range object.Status.RetainedInstances {
		view := live.Peek(id)
		if view.Problem.None() && view.Bound.Disowned() {
			continue
		}
		if tagged = append(tagged, id); view.Problem.None() && !view.Bound.Disown.Worked {
			next = model.Earliest(next, view.Ask(account.Request{Operation: inventory.Disown, InstanceID: id, Done: r.Loop.Waker(object)}))
		}
	}
	return tagged, next
}

func (s sweepResult) writeTo(status *v1.CloudAccountStatus) {
	status.UnsettledCreates = slices.DeleteFunc(status.UnsettledCreates, func(create v1.UnsettledCreate) bool { return !s.Now.Before(create.Until.Time) })
	status.Instances, status.RetainedInstances = s.ours, s.retained
	status.OrphanCount, status.Orphans = model.Count(s.Orphans), s.Orphans[:min(len(s.Orphans), inventory.MaxListed)]
	if !s.surveyed {
		return
	}
	// None is deleted, as a volume may hold data.
	status.OrphanedResourceCount, status.OrphanedResources = model.Count(s.resources), nil
	for _, orphan := range s.resources[:min(len(s.resources), inventory.MaxListed)] {
		entry := v1.OrphanedResource{Kind: orphan.Kind, ID: orphan.ID, Name: sanitize.Message(orphan.Name)}
		if cluster := s.Clusters[orphan.Owner.Cluster]; cluster != nil {
			entry.ClusterName = cluster.Name
		}
		status.OrphanedResources = append(status.OrphanedResources, entry)
	}
}

func (r *Reconciler) announceOrphans(object *v1.CloudAccount, was *v1.CloudAccountStatus) {
	is := &object.Status
	metrics.Orphans.WithLabelValues(object.Namespace, object.Name).Set(float64(is.OrphanCount))
	if is.OrphanCount > was.OrphanCount {
		r.Warn(object, "Orphans", fmt.Sprintf("%d instances carry Drover's tags but have no Machine; see status.orphans", is.OrphanCount))
	}
	if is.OrphanedResourceCount > was.OrphanedResourceCount {
		r.Warn(object, "Orphans", fmt.Sprintf("%d ports, volumes or floating IPs carry Drover's mark but have no Machine; see status.orphanedResources", is.OrphanedResourceCount))
	}
}
