// Package gate passes the permits to create from pools to their Machines.
package gate

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
)

// Gate carries permits from a pool's planner to its Machines. It only paces creates: what keeps them
// unique is the record on each Machine, so losing the gate in a restart is harmless.
type Gate struct {
	wake func(machine model.Key)

	mu    sync.Mutex
	pools map[model.PoolRef]map[types.UID]launch.Permit
}

// New returns a gate that wakes each Machine it gives a permit.
func New(wake func(machine model.Key)) *Gate {
	return &Gate{wake: wake, pools: map[model.PoolRef]map[types.UID]launch.Permit{}}
}

// Revise replaces a pool's permits with what revise makes of them. No Machine takes one meanwhile.
func (g *Gate) Revise(pool model.PoolRef, revise func(current map[types.UID]launch.Permit) map[types.UID]launch.Permit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	current := g.pools[pool]
	next := revise(current)
	for uid, permit := range next {
		if current[uid] != permit {
			g.wake(permit.Machine)
		}
	}
	if g.pools[pool] = next; len(next) == 0 {
		delete(g.pools, pool)
	}
}

// Permit returns the Machine's permit for its next attempt, if it has one.
func (g *Gate) Permit(machine *v1.Machine) (launch.Permit, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	permit, found := g.pools[model.PoolOf(machine)][machine.UID]
	return permit, found && !permit.Taken && permit.Number == launch.NextNumber(machine)
}

// Take uses a permit up, unless it has been withdrawn or changed.
func (g *Gate) Take(machine *v1.Machine, permit launch.Permit) bool {
	return g.swap(machine, permit, true)
}

// GiveBack undoes Take when the attempt could not be recorded.
func (g *Gate) GiveBack(machine *v1.Machine, permit launch.Permit) {
	permit.Taken = true
	g.swap(machine, permit, false)
}

func (g *Gate) swap(machine *v1.Machine, expected launch.Permit, taken bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	permits := g.pools[model.PoolOf(machine)]
	if current, found := permits[machine.UID]; !found || current != expected {
		return false
	}
	expected.Taken = taken
	permits[machine.UID] = expected
	return true
}
