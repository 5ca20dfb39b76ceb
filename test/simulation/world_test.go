// Package simulation runs the real controllers, drivers and cloud simulators in virtual time, over an in-memory
// API server. A seed draws the cloud, the edits and the faults, and the promises are checked at every effect.
package simulation

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/random"
)

const (
	namespace   = "drover-system"
	accountName = "cloud"
	clusterName = "home"
	orphanGrace = 30 * time.Second
	// planeEvery is how many seeds there are to one with a control plane.
	planeEvery = 20
	// stepLimit is some twenty times what a long run takes.
	stepLimit = 400_000
)

// world is one run.
type world struct {
	*scheduler
	// chance is for the scheduler's goroutine alone.
	chance  *rand.Rand
	began   time.Time
	tracing bool

	provider     provider
	settle       time.Duration
	cloudManager bool

	cloud     *simcore.Cloud
	cloudAPI  http.Handler
	hosts     map[string]*host
	store     *store
	cluster   *store
	lease     *coordinationv1.Lease
	watches   map[string]*nodeWatch
	processes []*process
	// plane is nil unless Drover makes the cluster.
	plane *plane

	// weather is when each kind ends, and calm is when the last fault that keeps Drover from seeing does.
	weather [weathers]time.Time
	calm    time.Time
	// ambush strikes the process that has the last of a number of effects.
	ambush  func(*process)
	effects int
	// retryAfter is what the cloud's next answer asks for, in seconds, or 0. throttled, if set, is the call that gets it.
	retryAfter int
	throttled  simcore.Op
	// refused is until when each kind of call fails. Listings get no answer until listsHang.
	refused   map[simcore.Op]time.Time
	listsHang time.Time
	// deleteLag is how long a delete travels.
	deleteLag time.Duration
	// wholeSince is when the store last came to hold all its objects. It is in the future during a restore.
	wholeSince time.Time
	// parts are what the cluster has in the cloud once its network is built.
	parts []string
	ledger
	admission

	mu        sync.Mutex
	violation string
	trace     []string
}

// outcome is how a run ended.
type outcome struct {
	violation string
	trace     []string
	steps     int
	digest    uint64
}

// simulate makes one run. It must be called in a synctest bubble.
func simulate(seed uint64, tracing bool) outcome {
	w := newWorld(seed, tracing)
	if seed%planeEvery == 0 || *onlyPlanes {
		w.makeCluster()
		return w.play(w.planeStorm)
	}
	return w.play(w.storm)
}

// play makes a run in which the story takes the second act.
func (w *world) play(story func()) outcome {
	for _, act := range []func(){w.open, w.openNetwork, story, w.converge, w.rest, w.close, w.closeNetwork} {
		if !w.failed() {
			w.guard("the run", act)
		}
	}
	w.killAll()
	// Time stops when the bubble's first goroutine returns, and timeouts must still free the others.
	time.Sleep(time.Hour)
	return outcome{violation: w.violation, trace: w.trace, steps: w.steps, digest: w.digest}
}

// guard makes a violation of a panic, so that a soak names the seed and goes on.
func (w *world) guard(what string, work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			w.violate("a panic", "%s: %v\n%s", what, cause, debug.Stack())
		}
	}()
	work()
}

// newWorld draws a cloud, unless one is given.
func newWorld(seed uint64, tracing bool, on ...provider) *world {
	w := &world{
		scheduler: &scheduler{seed: seed, posted: make(chan struct{}, 1)}, chance: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), tracing: tracing,
		cloud: simcore.New(clock.RealClock{}, random.Seeded(seed)), hosts: map[string]*host{}, watches: map[string]*nodeWatch{}, ledger: newLedger(),
		refused: map[simcore.Op]time.Time{},
	}
	w.provider, w.settle, w.cloudManager = oneOf(w, providers...), oneOf(w, time.Minute, 90*time.Second), w.odds(0.5)
	if len(on) > 0 {
		w.provider = on[0]
	}
	w.cloudAPI = w.provider.api(w.cloud)
	w.store = w.newStore(0)
	w.cluster = &store{objects: objects{}, changed: func(c change) {
		w.noteChange(c)
		w.feedWatches()
	}}
	w.cloud.Set(func(d *simcore.Dials) {
		d.BootTime, d.DeleteTime = w.between(2*time.Second, 20*time.Second), oneOf(w, 0, 8*time.Second)
		// Listings may lag past the settle timeout. Lookups by id may not: that is what the timeout assumes.
		d.ListLag, d.GetLag = oneOf(w, 0, 3*time.Second, 25*time.Second, w.settle+15*time.Second), oneOf(w, 0, 0, 20*time.Second)
		d.GetLag = min(d.GetLag, d.ListLag)
		d.TagLag, d.PageSize, d.Intercept = oneOf(w, 0, 10*time.Second), oneOf(w, 0, 0, 0, 5), w.fault
		w.note("cloud", "is %s: boots in %s, deletes in %s, lists after %s, finds after %s, in pages of %d; creates settle in %s",
			w.provider.name, d.BootTime, d.DeleteTime, d.ListLag, d.GetLag, d.PageSize, w.settle)
	})
	w.plantStrangers()
	return w
}

// plantStrangers adds a server without tags, and one of another Drover's.
func (w *world) plantStrangers() {
	for i, owner := range []cloud.Owner{{}, {Cluster: "another-cluster", Machine: "another-machine", Attempt: "another-attempt"}} {
		server := simcore.Server{ID: fmt.Sprint(1000 + i), Account: simcore.Token, Name: "stranger", Type: w.provider.types[0], Zone: w.provider.zones[0], Owner: owner}
		if w.provider.name == v1.ProviderAWS || w.provider.name == v1.ProviderHetzner {
			server.SetLabels(owner.Tags(nil))
		} else {
			server.Tags = owner.FlatTags(nil)
		}
		w.cloud.Plant(server)
	}
}

func (w *world) newStore(version int) *store {
	return &store{objects: objects{}, version: version, changed: func(c change) {
		w.noteChange(c)
		if w.judge(c); w.plane != nil {
			w.judgePlane(c)
		}
		for _, p := range w.alive() {
			p.hear(c)
		}
		if c.before == nil || c.after == nil {
			w.after(w.upTo(3*time.Second, "collect"), nil, "collect", w.collectGarbage)
		}
	}}
}

func (w *world) collectGarbage() {
	for _, object := range w.store.garbage() {
		w.store.delete(collector, object)
	}
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.chance.IntN(len(choices))] }

func (w *world) odds(probability float64) bool { return w.chance.Float64() < probability }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.chance.Int64N(int64(most-least))).Truncate(time.Millisecond)
}

func (w *world) alive() []*process {
	return slices.DeleteFunc(slices.Clone(w.processes), (*process).dead)
}

func (w *world) end(p *process) {
	if !p.dead() {
		w.note(p.name, "dies")
		w.probes = 0
		p.kill()
		synctest.Wait()
	}
}

func (w *world) killAll() {
	for _, p := range w.alive() {
		w.end(p)
	}
}

// pass lets time pass.
func (w *world) pass(d time.Duration) { w.runUntil(time.Now().Add(d), w.failed) }

// await lets time pass until nothing is amiss, and calls it a violation if that takes too long.
func (w *world) await(promise string, limit time.Duration, amiss func() string) {
	for deadline := time.Now().Add(limit); !w.failed(); w.pass(5 * time.Second) {
		what := amiss()
		if what == "" {
			return
		}
		if time.Now().After(deadline) {
			w.violate(promise, "after %s, %s", limit, what)
		}
	}
}

func (w *world) violate(promise, format string, arguments ...any) {
	w.note("CHECK", promise+": "+format, arguments...)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.violation == "" {
		w.violation = promise + ": " + fmt.Sprintf(format, arguments...)
	}
}

func (w *world) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.steps > stepLimit && w.violation == "" {
		w.violation = fmt.Sprintf("P4: the run has taken %d steps", stepLimit)
	}
	return w.violation != ""
}

func (w *world) note(who, format string, arguments ...any) {
	if !w.tracing {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	line := fmt.Sprintf(format, arguments...)
	w.trace = append(w.trace, fmt.Sprintf("%s %-9s %s", time.Now().UTC().Format("15:04:05.000"), who, strings.TrimSpace(line)))
}
