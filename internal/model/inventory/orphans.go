package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
)

const (
	defaultOrphanGrace = time.Hour
	defaultMaxDeletes  = 5
	// MaxListed is how many orphans a status lists.
	MaxListed = 100
)

// Unowned is what a sweep decides on: the listed instances that carry our tags but have no Machine.
type Unowned struct {
	Now       time.Time
	Instances []*cloud.Instance
	// Begun are the ids of those whose delete the cloud has accepted, and which need another.
	Begun   []string
	Account *v1.CloudAccount
	// Clusters are those of the account's namespace, by id.
	Clusters map[string]*v1.WorkloadCluster
	// Pools are the namespace's.
	Pools []v1.Pool
}

// Sweep is what to do about unowned instances.
type Sweep struct {
	// Late are instances of creates that were given up on, and those that are half deleted. They stay among the Orphans only while their deletion is held up.
	Late []*cloud.Instance
	// Expired are orphans that the policy deletes.
	Expired []*cloud.Instance
	// Requested are orphans that an operator has asked to delete, whatever the policy.
	Requested []*cloud.Instance
	Orphans   []v1.Orphan
}

// Decide sorts the instances.
func (s Unowned) Decide() Sweep {
	var plan Sweep
	known := map[string]v1.Orphan{}
	for _, orphan := range s.Account.Status.Orphans {
		known[orphan.InstanceID] = orphan
	}
	grace, limit := OrphanLimits(s.Account.Spec.Orphans)
	ours, retained, abandoned := 0, Retained(s.Account), Abandoned(s.Account)
	// A restored pool may still be waiting for its Machines.
	restoring := slices.ContainsFunc(s.Pools, func(pool v1.Pool) bool { return model.Restored(pool) })
	for _, instance := range s.Instances {
		cluster := s.Clusters[instance.Owner.Cluster]
		paused := !model.Paused(cluster).None()
		if slices.Contains(retained, instance.ID) {
			continue
		}
		orphan := v1.Orphan{InstanceID: instance.ID, Name: sanitize.Message(instance.Name), Node: known[instance.ID].Node, Since: *model.Time(cmp.Or(known[instance.ID].Since.Time, s.Now))}
		orphan.Abandoned, orphan.Placement = slices.Contains(abandoned, instance.ID), instance.Placement()
		if cluster != nil {
			orphan.ClusterName = cluster.Name
		}
		if s.late(instance) && !paused {
			plan.Late, plan.Orphans = append(plan.Late, instance), append(plan.Orphans, orphan)
			continue
		}
		if cluster == nil && orphan.Abandoned && DeletionRequested(s.Account.Annotations, orphan) && !restoring {
			plan.Requested = append(plan.Requested, instance)
		}
		if cluster != nil {
			ours++
			switch {
			case paused || !model.Stamped(cluster) || AwaitsCluster(cluster, orphan):
			case DeletionRequested(s.Account.Annotations, orphan) && !restoring:
				plan.Requested = append(plan.Requested, instance)
			case model.Unborn(cluster):
				// Only a request lifts that hold.
			case model.Predates(instance, cluster):
				// Its pool may have yet to be applied again.
			case s.Now.Sub(orphan.Since.Time) >= grace && !s.poolRetains(instance):
				plan.Expired = append(plan.Expired, instance)
			}
		}
		plan.Orphans = append(plan.Orphans, orphan)
	}
	if s.Account.Spec.Orphans.Policy != v1.OrphanDelete || restoring || ours > limit {
		plan.Expired = nil
	}
	for _, list := range [][]*cloud.Instance{plan.Late, plan.Expired} {
		slices.SortFunc(list, func(a, b *cloud.Instance) int { return cmp.Compare(a.ID, b.ID) })
	}
	// Ours come first, since only the listed ones keep their start time.
	slices.SortFunc(plan.Orphans, func(a, b v1.Orphan) int {
		return cmp.Or(cmp.Compare(b.ClusterName, a.ClusterName), cmp.Compare(a.InstanceID, b.InstanceID))
	})
	return plan
}

// AwaitsCluster reports whether an orphan stays, even on request, until its cluster has answered. The objects may be older
// than the cluster, whose members and pods nothing could then show. An abandoned first member would hold every later init.
func AwaitsCluster(cluster *v1.WorkloadCluster, orphan v1.Orphan) bool {
	return model.Unborn(cluster) && !cluster.Spec.Gone && (!orphan.Abandoned || model.Either(cluster.Spec.Init, &v1.Init{}).Machine != orphan.Name)
}

// poolRetains reports whether the pool that made the instance has deletionPolicy Retain. A restore may have lost its Machine.
func (s Unowned) poolRetains(instance *cloud.Instance) bool {
	return slices.ContainsFunc(s.Pools, func(pool v1.Pool) bool {
		return pool.PoolSpec().Template.Spec.DeletionPolicy == v1.DeletionRetain && adoption.MadeByNamesake(instance, pool)
	})
}

func (s Unowned) late(instance *cloud.Instance) bool {
	return slices.Contains(s.Begun, instance.ID) || slices.ContainsFunc(s.Account.Status.UnsettledCreates, func(create v1.UnsettledCreate) bool {
		return create.AttemptID == instance.Owner.Attempt && create.MachineID == instance.Owner.Machine && s.Now.Before(create.Until.Time)
	})
}

// HeldUp reports whether what a deletion waits for is more than its own progress.
func HeldUp(waiting model.Cause) bool {
	return model.Severity(waiting.Reason) > model.Severity(v1.ReasonDeleting)
}

// OrphanLimits returns a policy's grace period and cap.
func OrphanLimits(policy v1.OrphanPolicy) (time.Duration, int) {
	return policy.GracePeriod.Or(defaultOrphanGrace), int(cmp.Or(policy.MaxDeletes, defaultMaxDeletes))
}

// DeletionRequest is the word of v1.AnnotationDeleteOrphans that asks for an orphan's deletion. It holds when the
// orphan was found, so it means nothing for a later one with that id, nor after a restore.
func DeletionRequest(orphan v1.Orphan) string {
	return fmt.Sprintf("%s@%d", orphan.InstanceID, orphan.Since.Unix())
}

// DeletionRequested reports whether an account's annotations ask for an orphan's deletion.
func DeletionRequested(annotations map[string]string, orphan v1.Orphan) bool {
	return slices.Contains(strings.Fields(annotations[v1.AnnotationDeleteOrphans]), DeletionRequest(orphan))
}
