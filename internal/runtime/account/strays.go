package account

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

const (
	defaultOrphanGrace = time.Hour
	defaultMaxDeletes  = 5
	maxListedOrphans   = 100
)

// strays is what the sweep decides on: the listed instances that carry our tags but have no Machine.
type strays struct {
	now       time.Time
	instances []*cloud.Instance
	policy    v1.OrphanPolicy
	status    *v1.CloudAccountStatus
	// clusters are those of the account's namespace, by id.
	clusters map[string]*v1.WorkloadCluster
	// restoring is true while a restored pool may still be waiting for its Machines.
	restoring bool
	// annotations are the account's.
	annotations map[string]string
}

// sweeping is what to do about strays.
type sweeping struct {
	// late are instances of creates that were given up on.
	late []*cloud.Instance
	// expired are orphans that the policy deletes.
	expired []*cloud.Instance
	// requested are orphans that an operator has asked to delete, whatever the policy.
	requested []*cloud.Instance
	orphans   []v1.Orphan
}

func (s strays) decide() sweeping {
	var plan sweeping
	since := map[string]time.Time{}
	for _, orphan := range s.status.Orphans {
		since[orphan.InstanceID] = orphan.Since.Time
	}
	unsettled := map[string]string{}
	for _, create := range s.status.UnsettledCreates {
		unsettled[create.AttemptID] = create.MachineID
	}
	grace, limit := OrphanLimits(s.policy)
	ours := 0
	for _, instance := range s.instances {
		cluster := s.clusters[instance.Owner.Cluster]
		paused := cluster != nil && cluster.Spec.Paused
		switch {
		case slices.Contains(s.status.RetainedInstances, instance.ID):
			continue
		case unsettled[instance.Owner.Attempt] == instance.Owner.Machine && !paused:
			plan.late = append(plan.late, instance)
			continue
		}
		orphan := v1.Orphan{InstanceID: instance.ID, Name: cloud.Clean(instance.Name), Since: *model.Time(cmp.Or(since[instance.ID], s.now))}
		if cluster != nil {
			ours++
			orphan.ClusterName = cluster.Name
			switch {
			case paused || !model.Stamped(cluster):
			case DeletionRequested(s.annotations, orphan) && !s.restoring:
				plan.requested = append(plan.requested, instance)
			case s.now.Sub(orphan.Since.Time) >= grace:
				plan.expired = append(plan.expired, instance)
			}
		}
		plan.orphans = append(plan.orphans, orphan)
	}
	if s.policy.Policy != v1.OrphanDelete || s.restoring || ours > limit {
		plan.expired = nil
	}
	for _, pendingDeletes := range [][]*cloud.Instance{plan.late, plan.expired} {
		slices.SortFunc(pendingDeletes, func(a, b *cloud.Instance) int { return cmp.Compare(a.ID, b.ID) })
	}
	// Ours come first, since only the listed ones keep their start time.
	slices.SortFunc(plan.orphans, func(a, b v1.Orphan) int {
		return cmp.Or(cmp.Compare(b.ClusterName, a.ClusterName), cmp.Compare(a.InstanceID, b.InstanceID))
	})
	return plan
}
