package launch

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/runtime/kube"
)

// Permit lets one Machine make one attempt.
type Permit struct {
	Machine kube.Key
	// Number is that of the attempt.
	Number    int32
	Placement v1.Placement
	// Taken is true from just before the attempt is recorded until the pool sees the record.
	Taken bool
}

// Gate carries permits from a pool's planner to its Machines. It only paces creates: what keeps them
// unique is the record on each Machine, so losing the gate in a restart is harmless.
type Gate struct {
	wake func(machine kube.Key)

	mu    sync.Mutex
	pools map[kube.PoolRef]map[types.UID]Permit
}

// NewGate returns a gate that wakes each Machine it gives a permit.
func NewGate(wake func(machine kube.Key)) *Gate {
	return &Gate{wake: wake, pools: map[kube.PoolRef]map[types.UID]Permit{}}
}

// Revise replaces a pool's permits with what revise makes of them. No Machine takes one meanwhile.
func (g *Gate) Revise(pool kube.PoolRef, revise func(current map[types.UID]Permit) map[types.UID]Permit) {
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
func (g *Gate) Permit(machine *v1.Machine) (Permit, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	permit, found := g.pools[kube.PoolOf(machine)][machine.UID]
	return permit, found && !permit.Taken && permit.Number == NextNumber(machine)
}

// Take uses a permit up, unless it has been withdrawn or changed.
func (g *Gate) Take(machine *v1.Machine, permit Permit) bool {
	return g.swap(machine, permit, true)
}

// GiveBack undoes Take when the attempt could not be recorded.
func (g *Gate) GiveBack(machine *v1.Machine, permit Permit) {
	permit.Taken = true
	g.swap(machine, permit, false)
}

func (g *Gate) swap(machine *v1.Machine, expected Permit, taken bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	permits := g.pools[kube.PoolOf(machine)]
	if current, found := permits[machine.UID]; !found || current != expected {
		return false
	}
	expected.Taken = taken
	permits[machine.UID] = expected
	return true
}

// NextNumber is the number of a Machine's next attempt.
func NextNumber(machine *v1.Machine) int32 {
	if machine.Spec.Attempt == nil {
		return 1
	}
	return machine.Spec.Attempt.Number + 1
}
