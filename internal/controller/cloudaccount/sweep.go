package cloudaccount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
	"drover.dev/drover/internal/runtime/stray"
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
	// usesResources is true once the account is to be surveyed for good, and searched while it is for now.
	usesResources, searched bool
	// retained and abandoned are those that stay on record.
	retained, abandoned []string
	wake                time.Time
}

// sweep deals with the instances and resources that no Machine looks after.
func (r *Reconciler) sweep(ctx context.Context, object *v1.CloudAccount, live *account.Account) (sweepResult, error) {
	result, err := r.findUnowned(ctx, object, live)
	if err != nil {
		return result, err
	}
	result.Sweep = result.Decide()
	var due [3]time.Time
	result.Orphans, due[0], err = r.keepUnowned(ctx, result, live)
	result.retained, due[1] = r.followLetGo(object, live, inventory.Retained(object), true)
	result.abandoned, due[2] = r.followLetGo(object, live, inventory.Abandoned(object), false)
	result.wake = model.Earliest(due[:]...)
	return result, errors.Join(err, r.findResources(ctx, &result, live))
}

// withdrawDeletes is for a pass without a sweep. Nothing would notice that a delete is forbidden while it waits for its turn.
func withdrawDeletes(live *account.Account) {
	for _, instance := range live.Tagged() {
		if !live.Followed(instance.Owner.Machine) {
			live.Peek(instance.ID).Withdraw(instance.ID)
		}
	}
}

func (r *Reconciler) findUnowned(ctx context.Context, object *v1.CloudAccount, live *account.Account) (found sweepResult, err error) {
	found.Unowned = inventory.Unowned{Now: r.Clock.Now(), Account: object, Clusters: map[string]*v1.WorkloadCluster{}}
	clusters, err := kube.List[v1.WorkloadClusterList](ctx, r.Client, object.Namespace)
	if err != nil {
		return found, err
	}
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Spec.ID != "" {
			found.Clusters[string(cluster.Spec.ID)] = cluster
		}
	}
	found.Pools, err = kube.Pools(ctx, r.Client, object.Namespace)
	owned := func(machineID string) bool {
		has, listErr := r.hasMachine(ctx, live, machineID)
		err = cmp.Or(err, listErr)
		return has
	}
	view := live.Peek("")
	_, always := cloud.PreparerFor(view.Driver, v1.Instance{})
	found.usesResources = !always && view.Driver != nil && (view.Pursued() || found.UsesResources(view.Driver, found.Pools))
	bindings := sync.OnceValue(live.Bindings)
	for _, instance := range live.Tagged() {
		if found.Clusters[instance.Owner.Cluster] != nil {
			found.ours++
		}
		// An instance that was just deleted can linger in listings.
		if !owned(instance.Owner.Machine) && bindings()[instance.ID] == "" && live.Peek(instance.ID).Bound.Delete.Accepted.IsZero() {
			if found.Instances = append(found.Instances, instance); instance.Remains && live.Peek(instance.ID).Bound.Delete.Worked {
				found.Begun = append(found.Begun, instance.ID)
			}
		}
	}
	slices.SortFunc(found.Instances, func(a, b *cloud.Instance) int { return cmp.Compare(a.ID, b.ID) })
	// An account that has only ever had servers is spared most calls. An orphan may come from a time that a restore has lost.
	found.searched = always || found.usesResources || len(found.Instances)+len(object.Status.OrphanedResources) > 0
	return found, err
}

func (r *Reconciler) hasMachine(ctx context.Context, live *account.Account, id string) (bool, error) {
	if live.Followed(id) {
		return true, nil
	}
	machines, err := kube.Machines(ctx, r.Client, kube.ByID, model.Key{Name: id})
	return len(machines) > 0, err
}

// findResources adds the orphaned resources. It comes last, so that its calls queue behind those for instances.
func (r *Reconciler) findResources(ctx context.Context, found *sweepResult, live *account.Account) (errs error) {
	found.resources, found.surveyed = live.Peek("").OrphanedResources(func(owner cloud.Owner) bool {
		if owner.Machine != "" {
			has, err := r.hasMachine(ctx, live, owner.Machine)
			errs = cmp.Or(errs, err)
			return has
		}
		var bearers v1.WorkloadClusterList
		errs = cmp.Or(errs, r.Client.List(ctx, &bearers, client.MatchingFields{kube.ByID: owner.Cluster}))
		return len(bearers.Items) > 0
	}, &found.Account.Status, found.searched)
	return errs
}

// keepUnowned deletes the instances that the sweep dooms, and spares the others' Nodes. It returns the orphans
// with what it has found of them.
func (r *Reconciler) keepUnowned(ctx context.Context, swept sweepResult, live *account.Account) (orphans []v1.Orphan, next time.Time, errs error) {
	object, doomed := swept.Account, slices.Concat(swept.Late, swept.Expired, swept.Requested)
	orphans = slices.Clone(swept.Orphans)
	for _, instance := range swept.Instances {
		i := slices.IndexFunc(orphans[:min(len(orphans), inventory.MaxListed)], func(o v1.Orphan) bool { return o.InstanceID == instance.ID })
		server := stray.Server{Env: r.Env, View: live.Peek(instance.ID), Account: object, Cluster: swept.Clusters[instance.Owner.Cluster], Owner: object.UID, Done: r.Loop.Waker(object)}
		if server.Seen = server.View.Bound; server.Cluster != nil {
			server.Workload, server.Survey = r.Clusters.Cluster(model.KeyOf(server.Cluster)), r.Surveys.Of(server.Cluster)
		}
		var waiting model.Cause
		var again time.Time
		var err error
		evidence := server.Evidence()
		nodes, confirm := evidence.Nodes, func() (bool, error) { return r.mayDelete(ctx, object, instance) }
		if slices.Contains(doomed, instance) {
			waiting, again, err = server.Delete(ctx, confirm, func() {
				r.Announce(object, "DeletingStray", fmt.Sprintf("Deleting instance %s (%s), which has no Machine", instance.ID, sanitize.Message(instance.Name)))
				if server.Cluster != nil && server.Seen.Delete.Due.IsZero() {
					r.Journal.Add(model.KeyOf(server.Cluster), history.Entry{
						Time: r.Clock.Now().UTC(), Kind: v1.KindCloudAccount, Name: object.Name, Action: history.Deleted, Message: "server " + instance.ID + ", which had no Machine",
					})
				}
			})
		} else {
			again, err = server.Spare(ctx, nodes, confirm)
		}
		if next, errs = model.Earliest(next, again), errors.Join(errs, err); i < 0 {
			continue
		}
		if slices.Contains(swept.Late, instance) && !inventory.HeldUp(waiting) {
			orphans = slices.Delete(orphans, i, i+1)
			continue
		}
		if (evidence.Unasked && !waiting.None()) || waiting.Reason == v1.ReasonMembersUnknown {
			waiting.Message += "; if its cluster is gone for good, set the cluster's spec.gone"
		}
		orphans[i].Waiting = sanitize.Message(waiting.Message)
		if j := slices.IndexFunc(nodes, model.NodeReady); j >= 0 {
			orphans[i].Node = nodes[j].Name
		} else if !evidence.Unasked {
			orphans[i].Node = ""
		}
	}
	return orphans, next, errs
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

// followLetGo returns those of the instances that may still exist with Drover's tags. Retained ones lose them.
func (r *Reconciler) followLetGo(object *v1.CloudAccount, live *account.Account, ids []string, retained bool) (kept []string, next time.Time) {
	goneAfter := inventory.AbandonedGoneAfter
	if retained {
		goneAfter = inventory.RetainedGoneAfter
	}
	for _, id := range ids {
		view := live.Peek(id)
		request := account.Request{Operation: inventory.Lookup, InstanceID: id, Done: r.Loop.Waker(object)}
		switch {
		case !view.Problem.None():
		case view.Bound.Forgettable(goneAfter, r.Clock.Now()):
			continue
		case !view.Bound.Listed:
			next = model.Earliest(next, view.Ask(request))
		case retained && view.Bound.NeedsDisowning(r.Clock.Now()):
			request.Operation = inventory.Disown
			next = model.Earliest(next, view.Ask(request))
		}
		kept = append(kept, id)
	}
	return kept, next
}

func (s sweepResult) writeTo(status *v1.CloudAccountStatus) {
	status.UnsettledCreates = slices.DeleteFunc(status.UnsettledCreates, func(create v1.UnsettledCreate) bool { return !s.Now.Before(create.Until.Time) })
	status.Instances, status.RetainedInstances = s.ours, s.retained
	status.OrphanCount, status.Orphans = model.Count(s.Orphans), s.Orphans[:min(len(s.Orphans), inventory.MaxListed)]
	status.UsesResources = status.UsesResources || s.usesResources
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
		r.Warn(object, "Orphans", fmt.Sprintf("%d resources, such as volumes or networks, carry Drover's mark but have no Machine or cluster; see status.orphanedResources", is.OrphanedResourceCount))
	}
}
