package takeover

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
)

// adoptedBy returns the Nodes that a stored pool has adopted, whether or not their Machines still exist.
func adoptedBy(pool *v1.MachineDeployment) sets.Set[string] {
	return sets.New(adoption.Named(pool)...).Delete(adoption.Pending(pool, nil)...)
}

// Adopted reports whether a stored pool has adopted every Node of the wanted one.
func Adopted(wanted, stored *v1.MachineDeployment) bool {
	return stored.Spec.ClusterName == wanted.Spec.ClusterName && !model.Deleting(stored) && adoptedBy(stored).HasAll(adoption.Named(wanted)...)
}

// Departures say why a takeover cannot go on with a pool that it has made. machines were read after the pool.
func Departures(wanted, stored *v1.MachineDeployment, machines []v1.Machine) (obstacles []string) {
	has, named := sets.New[string](), sets.New(adoption.Named(wanted)...)
	for i := range machines {
		if m := &machines[i]; m.Spec.DeploymentName == stored.Name && m.Spec.Adoption != nil && !model.Deleting(m) {
			has.Insert(m.NodeName())
		}
	}
	// With fewer replicas, the pool would let go of any Machine, and not just of those.
	if dropped := has.Difference(named); len(dropped) > 0 {
		obstacles = append(obstacles, fmt.Sprintf("MachineDeployment %s has adopted %s already; name every adopted Node, or pass --undo", stored.Name, model.Some(sets.List(dropped))))
	}
	if lost := adoptedBy(stored).Intersection(named).Difference(has); len(lost) > 0 {
		obstacles = append(obstacles, fmt.Sprintf("the Machine of %s has been deleted since it was adopted; pass --undo, and begin again", model.Some(sets.List(lost))))
	}
	return obstacles
}

// listingsLag is time enough for two listings of an account at rest.
const listingsLag = 75 * time.Second

// Refusals has the time since when each pool has refused a Node. An account that exists already knows no server
// that is newer than its last listing, so a pool refuses that one's Node until the next.
type Refusals map[string]time.Time

// Lasts records whether a pool refuses now, and reports whether it has for longer than an old listing explains.
func (r Refusals) Lasts(pool string, refused bool, now time.Time) bool {
	if !refused {
		delete(r, pool)
		return false
	}
	if r[pool].IsZero() {
		r[pool] = now
	}
	return now.Sub(r[pool]) >= listingsLag
}
