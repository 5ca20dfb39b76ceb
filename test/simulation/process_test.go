package simulation

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/random"
)

// process is one Drover: the real controllers, with a cache of their own. It hosts them in a manager's place.
type process struct {
	world *world
	name  string
	store *store
	ctx   context.Context
	kill  context.CancelFunc
	idle  chan func()
	// thaw is when a frozen process goes on.
	thaw time.Time
	// deposed is true once it has lost its lease, and fenced once its calls can no longer land.
	deposed, fenced bool

	cache     objects
	reactions map[string][]kube.Reaction
	// unseen are the events that the cache lacks, and stalled is until when it takes none, both by kind.
	unseen  map[string][]change
	stalled map[string]time.Time
}

func (p *process) dead() bool   { return p.ctx.Err() != nil }
func (p *process) frozen() bool { return time.Now().Before(p.thaw) }

// start runs a new process. Its cache begins as the store was that long ago, for the given kinds or for all.
func (w *world) start(staleness time.Duration, kinds ...string) *process {
	p := &process{
		world: w, name: fmt.Sprintf("drover-%d", len(w.processes)+1), store: w.store, idle: make(chan func()),
		cache: objects{}, reactions: map[string][]kube.Reaction{}, unseen: map[string][]change{}, stalled: map[string]time.Time{},
	}
	p.ctx, p.kill = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	w.processes = append(w.processes, p)
	w.note(p.name, "starts")
	w.probes = 0
	api, live := managementClient{p: p}, liveReader{p}
	options := controller.Options{
		Namespace: namespace, Log: logr.Discard(), Clock: clock.RealClock{}, Random: random.Seeded(mix(w.seed, p.name)),
		Drivers: drivers.All(), Transport: cloudTransport{p}, ClusterTransport: clusterTransport{p}, Etcd: etcdClient{p},
	}
	env := &kube.Env{Client: api, Live: live, Secrets: kube.NewSecrets(api, live), Events: recorder{p}, Log: options.Log, Clock: options.Clock, Random: options.Random}
	local := &rest.Config{Host: clusterURL, WrapTransport: func(http.RoundTripper) http.RoundTripper { return clusterTransport{p} }}
	background, err := controller.Wire(p.ctx, p, env, local, options)
	if err != nil {
		panic(err)
	}
	for _, runnable := range background {
		go runnable.Start(p.ctx) //nolint:errcheck // They only wait for the end.
	}
	for _, c := range w.store.history {
		if time.Since(c.at) >= staleness || (len(kinds) > 0 && !slices.Contains(kinds, c.kind)) {
			p.cache.apply(c)
		} else {
			p.hear(c)
		}
	}
	for _, object := range p.cache.everything() {
		p.react(change{kind: kindOf(object), after: object})
	}
	return p
}

// hear passes an event on to the cache, late but in the order of its kind.
func (p *process) hear(c change) {
	w, label := p.world, p.name+" sees "+c.kind
	p.unseen[c.kind] = append(p.unseen[c.kind], c)
	lag := 30 * time.Millisecond
	if w.is(laggingCaches) {
		lag = 5 * time.Second
	}
	var deliver func()
	deliver = func() {
		if wait := time.Until(p.stalled[c.kind]); wait > 0 {
			w.after(wait+w.upTo(time.Second, label+fmt.Sprint(w.steps)), p, label, deliver)
			return
		}
		first := p.unseen[c.kind][0]
		p.unseen[c.kind] = p.unseen[c.kind][1:]
		p.cache.apply(first)
		p.react(first)
	}
	w.after(w.upTo(lag, label), p, label, deliver)
}

func (p *process) react(c change) {
	shown := func(object client.Object) client.Object {
		if object == nil || c.kind != kindSecret {
			return object
		}
		metadata := kube.SecretMetadata()
		fill(metadata, object)
		return metadata
	}
	for _, react := range p.reactions[c.kind] {
		react(p.ctx, shown(c.before), shown(c.after))
	}
}

// spawn runs work in an idle goroutine if there is one, as growing a new one's stack is a tenth of a run.
func (p *process) spawn(work func()) {
	select {
	case p.idle <- work:
	default:
		go func() {
			for {
				work()
				select {
				case work = <-p.idle:
				case <-p.ctx.Done():
					return
				}
			}
		}()
	}
}

// Run implements kube.Host.
func (p *process) Run(d *kube.Description) error {
	for _, watch := range d.Watched {
		p.reactions[kindOf(watch.Kind)] = append(p.reactions[kindOf(watch.Kind)], watch.React)
	}
	d.Attach(&queue{p: p, controller: d, items: map[reconcile.Request]*item{}})
	return nil
}

// queue is a work queue: it folds wakes, and never runs two passes over one object at once.
type queue struct {
	p          *process
	controller *kube.Description

	mu    sync.Mutex
	items map[reconcile.Request]*item
}

type item struct {
	label          string
	dirty, running bool
	due            time.Time
	failures       int
}

func (q *queue) Add(request reconcile.Request) { q.AddAfter(request, 0) }

func (q *queue) AddAfter(request reconcile.Request, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	w, it := q.p.world, q.items[request]
	if it == nil {
		it = &item{label: q.p.name + " " + q.controller.Name + " " + request.Name}
		q.items[request] = it
	}
	switch due := time.Now().Add(delay); {
	case delay <= 0 && !it.dirty:
		if it.dirty = true; !it.running {
			q.schedule(request, it)
		}
	case delay > 0 && (it.due.IsZero() || due.Before(it.due)):
		it.due = due
		w.after(delay, q.p, "wake "+it.label, func() {
			q.mu.Lock()
			current := it.due.Equal(due)
			if current {
				it.due = time.Time{}
			}
			q.mu.Unlock()
			if current {
				q.Add(request)
			}
		})
	}
}

func (q *queue) schedule(request reconcile.Request, it *item) {
	w := q.p.world
	w.after(w.upTo(10*time.Millisecond, it.label), q.p, it.label, func() {
		q.mu.Lock()
		it.dirty, it.running = false, true
		q.mu.Unlock()
		q.p.spawn(func() { w.guard(it.label, func() { q.work(request, it) }) })
	})
}

func (q *queue) work(request reconcile.Request, it *item) {
	began, record := time.Now(), &pass{label: it.label}
	result, err := q.controller.Reconcile(context.WithValue(q.p.ctx, passKey{}, record), request)
	if idle := time.Since(began) - record.waited; idle > 0 {
		q.p.world.violate("P5", "%s waited %s for something other than an API server", it.label, idle)
	}
	retry := result.RequeueAfter
	if it.failures++; err == nil {
		it.failures = 0
	} else {
		retry = min(50*time.Millisecond<<min(it.failures, 10), 30*time.Second)
	}
	if retry > 0 {
		q.AddAfter(request, retry)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if it.running = false; it.dirty {
		q.schedule(request, it)
	}
}

// pass is what the context of a reconcile carries.
type pass struct {
	label  string
	waited time.Duration
}

type passKey struct{}

// passOf returns nil outside a reconcile.
func passOf(ctx context.Context) *pass {
	record, _ := ctx.Value(passKey{}).(*pass)
	return record
}

// waiting counts the time until end is called as a pass's wait for an API server.
func waiting(ctx context.Context) (end func()) {
	began := time.Now()
	return func() {
		if record := passOf(ctx); record != nil {
			record.waited += time.Since(began)
		}
	}
}

// recorder puts Events in the trace.
type recorder struct{ p *process }

func (r recorder) Eventf(regarding, _ runtime.Object, kind, reason, _, note string, arguments ...any) {
	if kind == corev1.EventTypeWarning {
		r.p.world.warnings = append(r.p.world.warnings, fmt.Sprintf(note, arguments...))
	}
	w := r.p.world
	if w.plane != nil {
		w.judgeText("an Event", fmt.Sprintf(note, arguments...))
	}
	if w.tracing && !r.p.dead() {
		w.note(r.p.name, "says of %s: %s: %s", regarding.(client.Object).GetName(), reason, fmt.Sprintf(note, arguments...))
	}
}
