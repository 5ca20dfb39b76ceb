package machine

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// trace is what this process remembers of a Machine between passes.
type trace struct {
	uid types.UID
	// version is that of our last write.
	version string
	// deferred is when the passes began to put off a status.
	deferred time.Time
	// deleted is when we first saw it deleted, and pool is its pool as the API server has shown it since.
	deleted time.Time
	pool    v1.Pool
	// confirmed is when a conditional write of ours last showed that we had its latest version.
	confirmed time.Time
	// The rest is what to let go of when the Machine is gone.
	id, providerID, accountName, clusterName string
}

type traces struct {
	mu    sync.Mutex
	byKey map[model.Key]*trace
}

func (t *traces) edit(machine *v1.Machine, change func(*trace)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = map[model.Key]*trace{}
	}
	key := model.KeyOf(machine)
	if t.byKey[key] == nil {
		t.byKey[key] = &trace{uid: machine.UID, accountName: machine.Spec.AccountName, clusterName: machine.Spec.ClusterName}
	}
	change(t.byKey[key])
}

// ended removes and returns the trace under a key, unless it is that of the current Machine, which may be nil.
func (t *traces) ended(key model.Key, current *v1.Machine) *trace {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.byKey[key]
	if last == nil || (current != nil && current.UID == last.uid) {
		return nil
	}
	delete(t.byKey, key)
	return last
}

func (t *traces) wrote(machine *v1.Machine) {
	t.edit(machine, func(last *trace) { last.version = machine.ResourceVersion })
}

// ahead reports whether we have written a later version than this one.
func (t *traces) ahead(machine *v1.Machine) (ahead bool) {
	t.edit(machine, func(last *trace) { ahead = kube.Older(machine.ResourceVersion, last.version) })
	return ahead
}

// deferredSince returns since when the status has been out of date, or zero if it is not.
func (t *traces) deferredSince(machine *v1.Machine, outOfDate bool, now time.Time) (since time.Time) {
	t.edit(machine, func(last *trace) {
		if outOfDate {
			since = cmp.Or(last.deferred, now)
		}
		last.deferred = since
	})
	return since
}
