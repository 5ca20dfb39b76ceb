package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"drover.dev/drover/internal/model"
)

// Pass reconciles one object. It returns when to look again, or the zero time to wait for an event.
type Pass func(ctx context.Context, key model.Key) (time.Time, error)

// Loop runs a controller whose objects can also be woken from outside Kubernetes, and whose timers
// run on the injected clock.
type Loop struct {
	clock    clock.WithDelayedExecution
	refusals *Refusals
	kind     string

	mu     sync.Mutex
	queue  Queue
	alarms map[model.Key]alarm
	// early are the objects woken before the queue is known. A controller starts its sources side by side,
	// so a watch can deliver every existing object first, and no other event may ever follow.
	early map[model.Key]bool
	// sizes are how many Machines the last pass over an object read.
	sizes   map[model.Key]int
	failing map[model.Key]bool
}

type alarm struct {
	at    time.Time
	timer clock.Timer
}

func newLoop(clock clock.WithDelayedExecution) *Loop {
	return &Loop{clock: clock, alarms: map[model.Key]alarm{}, early: map[model.Key]bool{}, sizes: map[model.Key]int{}, failing: map[model.Key]bool{}}
}

// Wake queues an object.
func (l *Loop) Wake(key model.Key) { l.WakeAfter(key, 0) }

// WakeAll queues several.
func (l *Loop) WakeAll(keys []model.Key) {
	for _, key := range keys {
		l.Wake(key)
	}
}

// Waker returns what wakes an object, for the end of work in the background.
func (l *Loop) Waker(object client.Object) func() {
	key := model.KeyOf(object)
	return func() { l.Wake(key) }
}

// WakeAfter queues an object after a delay, which gathers a burst of changes into one pass.
func (l *Loop) WakeAfter(key model.Key, delay time.Duration) {
	l.mu.Lock()
	queue := l.queue
	if queue == nil {
		l.early[key] = true
	}
	l.mu.Unlock()
	if queue != nil {
		queue.AddAfter(reconcile.Request{NamespacedName: key}, delay)
	}
}

// Stagger wakes objects a few at a time, over two seconds at most. All at once, they would only wait for each
// other, at the processor and for their cluster's slots.
func (l *Loop) Stagger(keys []model.Key) {
	const group, apart, longest = 8, 50 * time.Millisecond, 2 * time.Second
	slices.SortFunc(keys, func(a, b model.Key) int { return cmp.Compare(a.Name, b.Name) })
	step := min(apart, longest/time.Duration(len(keys)/group+1))
	for i, key := range keys {
		l.WakeAfter(key, time.Duration(i/group)*step)
	}
}

// SetSize notes how many Machines a pass over the object reads.
func (l *Loop) SetSize(key model.Key, machines int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sizes[key] = machines; machines == 0 {
		delete(l.sizes, key)
	}
}

// Size is what SetSize last noted.
func (l *Loop) Size(key model.Key) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sizes[key]
}

// Debounce is WakeAfter with a delay that suits the object's size.
func (l *Loop) Debounce(key model.Key, least time.Duration) {
	l.WakeAfter(key, model.DebounceFor(least, l.Size(key)))
}

// Failing reports whether the last pass over an object failed, so that its status may be out of date.
func (l *Loop) Failing(key model.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failing[key]
}

func (l *Loop) noteOutcome(key model.Key, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failing[key] = true; err == nil {
		delete(l.failing, key)
	}
}

func (l *Loop) attach(queue Queue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = queue
	for key := range l.early {
		queue.Add(reconcile.Request{NamespacedName: key})
	}
	l.early = nil
}

func (l *Loop) setAlarm(key model.Key, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if set, found := l.alarms[key]; found {
		if set.at.Equal(at) && at.After(l.clock.Now()) {
			return
		}
		set.timer.Stop()
		delete(l.alarms, key)
	}
	if !at.IsZero() {
		queue := l.queue
		ring := func() { queue.Add(reconcile.Request{NamespacedName: key}) }
		l.alarms[key] = alarm{at: at, timer: l.clock.AfterFunc(at.Sub(l.clock.Now()), ring)}
	}
}

// Run completes a controller that d describes, and hands it to its host.
func (l *Loop) Run(d *Description, workers int, run Pass) error {
	// The newer object normally arrives as an event first. This covers a write to another object.
	const conflictDelay = 200 * time.Millisecond
	if d.own != nil {
		d.Watches(d.own, OnLatest(func(_ context.Context, object client.Object) { l.Wake(model.KeyOf(object)) }))
	}
	d.Workers, d.Attach = workers, l.attach
	d.Reconcile = func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		p := &pass{loop: l, key: request.NamespacedName}
		ctx = context.WithValue(ctx, passKey{}, p)
		next, err := run(ctx, p.key)
		if l.noteOutcome(p.key, err); IsRefusal(err) && !outdated(err) {
			err = l.show(ctx, p.key)
		}
		next = model.Earliest(next, l.refusals.settle(ctx, p))
		switch {
		case outdated(err):
			return reconcile.Result{RequeueAfter: conflictDelay}, nil
		case err != nil:
			return reconcile.Result{}, err
		}
		l.setAlarm(p.key, next)
		return reconcile.Result{}, nil
	}
	return d.host.Run(d)
}

// Wait blocks a background goroutine until d has passed, the signal fires or ctx ends, and reports
// whether to go on. A reconcile never calls it.
func Wait(ctx context.Context, clock clock.Clock, d time.Duration, signal <-chan struct{}) bool {
	timer := clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Signal sets a one-slot channel without blocking.
func Signal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
