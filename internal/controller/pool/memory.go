package pool

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
)

// patience is how long to wait for the cache before comparing it with the API server again. An event can
// be missed for good when a watch has to start over.
const patience = 30 * time.Second

// memory is what this process knows about a pool beyond the cache. It keeps a lagging cache from causing
// a second round of creates or deletes. Only the pool's own pass touches it.
type memory struct {
	uid         types.UID
	poolVersion string

	// The cache is behind until it has seen version wanted, and shows none of the pending deletes as live.
	wanted         string
	pendingDeletes []types.UID
	askedAt        time.Time
	// The cache was last compared with the API server at this generation of the pool, and nobody else has
	// acted for the pool unless status.decisions differs from this. Another's create can land after the
	// comparison; its name is then refused, unless status.nameCounter has moved past it.
	compared   bool
	generation int64
	decisions  int64
	names      int64

	// reported is when the status was last brought up to date.
	reported time.Time

	// refusal is why the API server last refused to create a Machine.
	refusal model.Cause

	fingerprints map[types.UID]revision.Fingerprint
	// futile is the version at which a Machine came back unchanged from a write, as when a webhook undoes it.
	futile map[types.UID]string
}

type memories struct {
	mu    sync.Mutex
	pools map[model.PoolRef]*memory
	// seen is the latest version of any Machine that the cache has shown, by namespace.
	seen map[string]string
}

func (m *memories) of(ref model.PoolRef, uid types.UID) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pools == nil {
		m.pools = map[model.PoolRef]*memory{}
	}
	if known := m.pools[ref]; known == nil || known.uid != uid {
		m.pools[ref] = &memory{uid: uid, fingerprints: map[types.UID]revision.Fingerprint{}, futile: map[types.UID]string{}}
	}
	return m.pools[ref]
}

func (m *memories) forget(ref model.PoolRef) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.pools, ref)
}

func (m *memories) sawMachine(machine *v1.Machine) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seen == nil {
		m.seen = map[string]string{}
	}
	m.seen[machine.Namespace] = newer(m.seen[machine.Namespace], machine.ResourceVersion)
}

func (m *memories) seenIn(namespace string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen[namespace]
}

func newer(a, b string) string {
	if a == "" || kube.Older(a, b) {
		return b
	}
	return a
}

func (m *memory) expect(machine *v1.Machine, now time.Time) {
	m.wanted, m.askedAt = newer(m.wanted, machine.ResourceVersion), now
}

func (m *memory) expectGone(machine *v1.Machine, now time.Time) {
	m.pendingDeletes, m.askedAt = append(m.pendingDeletes, machine.UID), now
}

// fingerprint is remembered, as a Machine's blueprint cannot change.
func (m *memory) fingerprint(machine *v1.Machine) revision.Fingerprint {
	known, found := m.fingerprints[machine.UID]
	if !found {
		known = revision.Of(machine.Spec.Blueprint)
		m.fingerprints[machine.UID] = known
	}
	return known
}

// readMachines lists the pool's Machines, and reports whether the cache shows all that this process knows of.
func (p *pass) readMachines(ctx context.Context) (bool, error) {
	// Before the list, so that the list is at least this new.
	p.seen = p.memories.seenIn(p.ref.Namespace)
	machines, err := kube.Machines(ctx, p.Client, kube.ByPool(p.ref), p.ref.Key)
	if err != nil {
		return false, err
	}
	p.machines = p.machines[:0]
	for i := range machines {
		p.machines = append(p.machines, &machines[i])
	}
	slices.SortFunc(p.machines, byName)
	m := p.memory
	p.loop(p.ref.Kind).SetSize(p.ref.Key, len(machines))
	if len(m.fingerprints) > 2*len(machines) {
		clear(m.fingerprints)
		clear(m.futile)
	}
	if p.caughtUp() {
		return true, nil
	}
	if deadline := m.askedAt.Add(patience); p.now.Before(deadline) {
		p.wakeAt(deadline)
		return false, nil
	}
	return p.compare(ctx)
}

func (p *pass) caughtUp() bool {
	m := p.memory
	if m.wanted != "" && (p.seen == "" || kube.Older(p.seen, m.wanted)) {
		return false
	}
	if len(m.pendingDeletes) > 0 && slices.ContainsFunc(p.machines, func(machine *v1.Machine) bool {
		return !model.Deleting(machine) && slices.Contains(m.pendingDeletes, machine.UID)
	}) {
		return false
	}
	m.wanted, m.pendingDeletes = "", nil
	return true
}

// trusted reports whether the cache may be acted on. After a failover it may lack the last leader's work.
// After an edit it may lack what came just before, such as the autoscaler's mark on the Machine to remove.
func (p *pass) trusted(ctx context.Context) (bool, error) {
	m := p.memory
	status := p.pool.PoolStatus()
	if m.compared && m.generation == p.pool.GetGeneration() && m.decisions == status.Decisions && m.names == status.NameCounter {
		return true, nil
	}
	return p.compare(ctx)
}

// compare reads the pool's Machines from the API server, and expects the cache to come at least that far.
func (p *pass) compare(ctx context.Context) (bool, error) {
	live, err := kube.Machines(ctx, p.Live, kube.ByPool(p.ref), p.ref.Key)
	if err != nil {
		return false, err
	}
	m := p.memory
	m.compared, m.generation, m.decisions = true, p.pool.GetGeneration(), p.pool.PoolStatus().Decisions
	m.names, m.wanted, m.pendingDeletes = p.pool.PoolStatus().NameCounter, "", nil
	exists := make(map[types.UID]bool, len(live))
	for i := range live {
		exists[live[i].UID] = true
		m.expect(&live[i], p.now)
	}
	for _, machine := range p.machines {
		if !exists[machine.UID] {
			m.expectGone(machine, p.now)
		}
	}
	if p.caughtUp() {
		return true, nil
	}
	p.wakeAt(p.now.Add(patience))
	return false, nil
}
