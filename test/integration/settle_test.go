package integration

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/runtime/kube"
)

// advance lets time pass in steps, and the controller settle before each and after the last.
func (w *world) advance(total, step time.Duration) {
	w.Helper()
	// A long jump leaves the listing overdue, and a status or a repair that waits some seconds then starts over.
	// So each ends with those seconds, or else the wait would never end.
	const tail = 10 * time.Second
	for w.catchUp(0); total > 0; total -= step {
		length := min(step, total)
		if length >= time.Minute {
			w.jump(length - tail)
			length = tail
		}
		w.jump(length)
	}
}

func (w *world) jump(length time.Duration) {
	w.Helper()
	sleepers := w.clock.Sleepers()
	w.clock.Jump(length)
	w.catchUp(sleepers)
}

// catchUp returns once the controller has dealt with all that has happened: its background loops are asleep again,
// it has heard of the latest version of every object, and it has no pass to make and no call open. A test that
// holds a call or a watch back on purpose would never get there, so those parts are given up on after a while.
func (w *world) catchUp(sleepers int) {
	w.Helper()
	const heldFor = 3 * time.Second
	began := time.Now()
	for calm := 0; calm < 2; time.Sleep(20 * time.Millisecond) {
		held, writes := time.Since(began) > heldFor, w.traffic.writes.Load()
		busy := ""
		for seen := range w.activities.Range {
			busy = cmp.Or(busy, seen.(*activity).pending(began))
		}
		open := w.traffic.open.Load() > 0
		switch {
		case time.Since(began) > patience:
			w.Fatalf("the controller never settles: %s", busy)
		case held && (w.config != shipped || (open && time.Since(began) > 5*heldFor)):
			return
		case busy != "" || (!held && (open || w.clock.Sleepers() < sleepers)):
			calm = 0
		case calm == 0 && !w.heardOfEverything(), writes != w.traffic.writes.Load():
			calm = 0
		default:
			calm++
		}
	}
}

func (w *world) heardOfEverything() bool {
	w.Helper()
	kinds := map[string]string{"secrets": kube.KindSecret}
	for _, kind := range []string{v1.KindMachine, v1.KindMachineSet, v1.KindMachineDeployment, v1.KindWorkloadCluster, v1.KindCloudAccount, v1.KindMachineHealthCheck} {
		kinds[v1.GroupVersion.Group+"/"+strings.ToLower(kind)+"s"] = kind
	}
	stored, err := plane.Versions(w.ctx, w.namespace, slices.Collect(maps.Keys(kinds))...)
	w.must(err)
	for seen := range w.activities.Range {
		for resource, kind := range kinds {
			if !seen.(*activity).heard(kind, stored[resource]) {
				return false
			}
		}
	}
	return true
}

// activity is a controller's host, and knows what it has heard and has yet to do.
type activity struct {
	kube.Host
	mu sync.Mutex
	// versions are by kind, then by watch, then by name.
	versions map[string][]map[string]string
	// queued and running say since when a pass has been due.
	queued, running map[job]time.Time
}

type job struct{ controller, name string }

func newActivity() *activity {
	return &activity{versions: map[string][]map[string]string{}, queued: map[job]time.Time{{name: "its start"}: {}}, running: map[job]time.Time{}}
}

func (a *activity) wrap(host kube.Host) kube.Host {
	a.Host = host
	return a
}

func (a *activity) locked(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}

func (a *activity) Run(d *kube.Description) error {
	for i, watch := range d.Watched {
		kind, versions := cmp.Or(watch.Kind.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(watch.Kind).Elem().Name()), map[string]string{}
		a.locked(func() { a.versions[kind] = append(a.versions[kind], versions) })
		d.Watched[i].React = func(ctx context.Context, before, after client.Object) {
			watch.React(ctx, before, after)
			a.locked(func() {
				if after == nil {
					delete(versions, before.GetName())
				} else {
					versions[after.GetName()] = after.GetResourceVersion()
				}
			})
		}
	}
	attach, pass := d.Attach, d.Reconcile
	d.Attach = func(queue kube.Queue) {
		attach(watchedQueue{queue, a, d.Name})
		a.locked(func() { delete(a.queued, job{name: "its start"}) })
	}
	d.Reconcile = func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		own := job{d.Name, request.Name}
		a.locked(func() {
			a.running[own] = cmp.Or(a.queued[own], time.Now())
			delete(a.queued, own)
		})
		result, err := pass(ctx, request)
		a.locked(func() {
			if result.RequeueAfter > 0 {
				a.queued[own] = a.running[own]
			}
			delete(a.running, own)
		})
		return result, err
	}
	return a.Host.Run(d)
}

func (a *activity) heard(kind string, stored map[string]string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !slices.ContainsFunc(a.versions[kind], func(versions map[string]string) bool { return !maps.Equal(versions, stored) })
}

// pending names a pass that is due, or returns "". Other tests' Nodes keep waking the health controller, so of its
// passes only those count that were due soon after the wait began.
func (a *activity) pending(began time.Time) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, jobs := range []map[job]time.Time{a.queued, a.running} {
		for j, since := range jobs {
			if j.controller != "health" || since.Before(began.Add(time.Second)) {
				return j.controller + " " + j.name
			}
		}
	}
	return ""
}

type watchedQueue struct {
	kube.Queue
	activity   *activity
	controller string
}

func (q watchedQueue) Add(request reconcile.Request) { q.AddAfter(request, 0) }

func (q watchedQueue) AddAfter(request reconcile.Request, delay time.Duration) {
	own := job{q.controller, request.Name}
	q.activity.locked(func() { q.activity.queued[own] = cmp.Or(q.activity.queued[own], time.Now()) })
	q.Queue.AddAfter(request, delay)
}

// traffic counts the controller's calls to the API server and the cloud.
type traffic struct{ open, writes atomic.Int64 }

func (t *traffic) through(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		// A review is a question, and stores nothing.
		if request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/subjectaccessreviews") {
			t.writes.Add(1)
		}
		t.open.Add(1)
		defer t.open.Add(-1)
		return next.RoundTrip(request)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
