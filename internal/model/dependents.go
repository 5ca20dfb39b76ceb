package model

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
)

// InUse is the cause for a deleted object that waits for the Machines that need it, and then for the
// infrastructure of the named clusters. With neither, the object is a cluster that waits for its own.
func InUse(machines []v1.Machine, clusters ...string) Cause {
	switch {
	case len(machines) == 0 && len(clusters) > 0:
		return Cause{Reason: v1.ReasonInUse, Message: "deleted, but waiting until these WorkloadClusters are deleted and their infrastructure is gone: " +
			Some(slices.Sorted(slices.Values(clusters)))}
	case len(machines) == 0:
		return Cause{Reason: v1.ReasonInUse, Message: "deleted, but waiting for its own clean-up; see InfrastructureReady and status.leftovers"}
	}
	names := make([]string, len(machines))
	for i := range machines {
		names[i] = machines[i].Name
	}
	slices.Sort(names)
	return Cause{Reason: v1.ReasonInUse, Message: "deleted, but waiting until these Machines are gone: " + Some(names)}
}

// HasInfrastructure reports whether a cluster has infrastructure that is not removed yet. A copy of
// another cluster is never stamped, so it neither builds nor removes anything.
func HasInfrastructure(cluster *v1.WorkloadCluster) bool {
	given := Deleting(cluster) && (Flagged(cluster, v1.AnnotationAbandon) ||
		Condition(cluster.Status.Conditions, v1.ConditionInfrastructureReady).Reason == v1.ReasonRemoved)
	return cluster.Spec.Infrastructure != nil && Stamped(cluster) && !given
}
