package pool

import (
	"context"
	"errors"
	"reflect"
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

var errCacheBehind = errors.New("the cache is behind")

// expectations are what this process knows about a pool beyond the cache. They keep a lagging cache from causing
// a second round of creates or deletes. Only the pool's own pass touches them.
type expectations struct {
	uid         types.UID
	poolVersion string

	// The cache is behind until it has seen version wanted, and shows none of the pending deletes as live.
	wanted         string
	pendingDeletes []types.UID
	askedAt        time.Time

	// compared is where the pool stood when the cache was last compared with the API server, or zero if that must be done again.
	compared position
	// reported is when the status was last brought up to date.
	reported time.Time

	fingerprints map[types.UID]*revision.Fingerprint
	// futile is the version at which a Machine came back from a write without the settings, as when a webhook undoes it.
	futile map[types.UID]string
}

// position moves when the pool is edited, or when anyone acts for it. Another's create can land after a
// comparison; its name is then refused, unless the name counter has moved past it.
type position struct{ generation, decisions, names int64 }

func positionOf(pool v1.Pool) position {
	return position{pool.GetGeneration(), pool.PoolStatus().Decisions, pool.PoolStatus().NameCounter}
}

type expectationsByPool struct {
	mu    sync.Mutex
	pools map[model.PoolRef]*expectations
	// seen is the latest version of any Machine that the cache has shown, by namespace.
	seen map[string]string
}

func (e *expectationsByPool) of(ref model.PoolRef, uid types.UID) *expectations {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.pools == nil {
		e.pools = map[model.PoolRef]*expectations{}
	}
	if known := e.pools[ref]; known == nil || known.uid != uid {
		e.pools[ref] = &expectations{uid: uid, fingerprints: map[types.UID]*revision.Fingerprint{}, futile: map[types.UID]string{}}
	}
	return e.pools[ref]
}

func (e *expectationsByPool) forget(ref model.PoolRef) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.pools, ref)
}

func (e *expectationsByPool) sawMachine(machine *v1.Machine) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.seen == nil {
		e.seen = map[string]string{}
	}
	e.seen[machine.Namespace] = newer(e.seen[machine.Namespace], machine.ResourceVersion)
}

func (e *expectationsByPool) seenIn(namespace string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.seen[namespace]
}

func newer(a, b string) string {
	if a == "" || kube.Older(a, b) {
		return b
	}
	return a
}

func (e *expectations) expect(machine *v1.Machine, now time.Time) {
	e.wanted, e.askedAt = newer(e.wanted, machine.ResourceVersion), now
}

func (e *expectations) expectGone(machine *v1.Machine, now time.Time) {
	e.pendingDeletes, e.askedAt = append(e.pendingDeletes, machine.UID), now
}

// doubt notes a failed write that may have landed all the same.
func (e *expectations) doubt(err error) error {
	if kube.MayHaveLanded(err) {
		e.compared = position{}
	}
	return err
}

// fingerprintsOf remembers them, as a Machine's blueprint cannot change. Neighbours mostly share one.
func (e *expectations) fingerprintsOf(machines []*v1.Machine) []*revision.Fingerprint {
	if len(e.fingerprints) > 2*len(machines) {
		clear(e.fingerprints)
		clear(e.futile)
	}
	all := make([]*revision.Fingerprint, len(machines))
	for i, machine := range machines {
		switch all[i] = e.fingerprints[machine.UID]; {
		case all[i] != nil:
			continue
		case i > 0 && reflect.DeepEqual(&machines[i-1].Spec.Blueprint, &machine.Spec.Blueprint):
			all[i] = all[i-1]
		default:
			all[i] = new(revision.Of(machine.Spec.Blueprint))
		}
		e.fingerprints[machine.UID] = all[i]
	}
	return all
}

func (s observation) cacheState() error {
	e := s.expected
	if e.wanted != "" && (s.seen == "" || kube.Older(s.seen, e.wanted)) {
		return errCacheBehind
	}
	if len(e.pendingDeletes) > 0 && slices.ContainsFunc(s.Machines, func(machine *v1.Machine) bool {
		return !model.Deleting(machine) && slices.Contains(e.pendingDeletes, machine.UID)
	}) {
		return errCacheBehind
	}
	e.wanted, e.pendingDeletes = "", nil
	return nil
}

func (r *Reconciler) awaitCache(ctx context.Context, s observation) error {
	if err := s.cacheState(); err == nil || s.Now.Before(s.expected.askedAt.Add(patience)) {
		return err
	}
	return r.compare(ctx, s)
}

// trustCache returns nil if the cache may be acted on. After a failover it may lack the last leader's work.
// After an edit it may lack what came just before, such as the autoscaler's mark on the Machine to remove.
func (r *Reconciler) trustCache(ctx context.Context, s observation) error {
	if s.expected.compared == positionOf(s.Pool) {
		return nil
	}
	return r.compare(ctx, s)
}

// compare reads the pool's Machines from the API server, and expects the cache to come at least that far.
func (r *Reconciler) compare(ctx context.Context, s observation) error {
	live, err := kube.Machines(ctx, r.Live, kube.ByPool(s.ref), s.ref.Key)
	if err != nil {
		return err
	}
	e := s.expected
	e.compared, e.wanted, e.pendingDeletes = positionOf(s.Pool), "", nil
	exists := make(map[types.UID]bool, len(live))
	for i := range live {
		exists[live[i].UID] = true
		e.expect(&live[i], s.Now)
	}
	for _, machine := range s.Machines {
		if !exists[machine.UID] {
			e.expectGone(machine, s.Now)
		}
	}
	return s.cacheState()
}
