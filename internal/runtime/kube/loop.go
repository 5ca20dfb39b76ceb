package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Pass reconciles one object. It returns when to look again, or the zero time to wait for an event.
type Pass func(ctx context.Context, key Key) (time.Time, error)

// Loop runs a controller whose objects can also be woken from outside Kubernetes, and whose timers
// run on the injected clock.
type Loop struct {
	clock clock.WithDelayedExecution

	mu     sync.Mutex
	queue  Queue
	alarms map[Key]alarm
	// early are the objects woken before the queue is known. A controller starts its sources side by side,
	// so a watch can deliver every existing object first, and no other event may ever follow.
	early map[Key]bool
	// weights are how many Machines the last pass over an object read.
	weights map[Key]int
	failing map[Key]bool
}

type alarm struct {
	at    time.Time
	timer clock.Timer
}

// NewLoop returns a loop that is not yet running.
func NewLoop(clock clock.WithDelayedExecution) *Loop {
	return &Loop{clock: clock, alarms: map[Key]alarm{}, early: map[Key]bool{}, weights: map[Key]int{}, failing: map[Key]bool{}}
}

// Wake queues an object.
func (l *Loop) Wake(key Key) { l.WakeAfter(key, 0) }

// WakeAfter queues an object after a delay, which gathers a burst of changes into one pass.
func (l *Loop) WakeAfter(key Key, delay time.Duration) {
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
// other, at the processor and at their cluster's lanes.
func (l *Loop) Stagger(keys []Key) {
	const group, apart, longest = 8, 50 * time.Millisecond, 2 * time.Second
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.Name, b.Name) })
	step := min(apart, longest/time.Duration(len(keys)/group+1))
	for i, key := range keys {
		l.WakeAfter(key, time.Duration(i/group)*step)
	}
}

// Weigh notes how many Machines a pass over the object reads.
func (l *Loop) Weigh(key Key, machines int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.weights[key] = machines; machines == 0 {
		delete(l.weights, key)
	}
}

// Weight is what Weigh last noted.
func (l *Loop) Weight(key Key) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.weights[key]
}

// Gathering is how long to gather changes for work that reads that many Machines. Were it fixed, the cost of
// each Machine's change would grow with the fleet.
func Gathering(least time.Duration, machines int) time.Duration {
	return max(least, time.Duration(machines)*400*time.Microsecond)
}

// Gather is WakeAfter with a delay that suits the object's weight.
func (l *Loop) Gather(key Key, least time.Duration) {
	l.WakeAfter(key, Gathering(least, l.Weight(key)))
}

// Failing reports whether the last pass over an object failed, so that its status may be out of date.
func (l *Loop) Failing(key Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failing[key]
}

func (l *Loop) noteOutcome(key Key, err error) {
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

func (l *Loop) setAlarm(key Key, at time.Time) {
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
func (l *Loop) Run(d *Description, workers int, pass Pass) error {
	// The newer object normally arrives as an event first. This covers a write to another object.
	const conflictDelay = 200 * time.Millisecond
	if d.own != nil {
		d.Watches(d.own, func(_ context.Context, before, after client.Object) { l.Wake(KeyOf(cmp.Or(after, before))) })
	}
	d.Workers, d.Attach = workers, l.attach
	d.Reconcile = func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		next, err := pass(ctx, request.NamespacedName)
		l.noteOutcome(request.NamespacedName, err)
		switch {
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err):
			return reconcile.Result{RequeueAfter: conflictDelay}, nil
		case err != nil:
			return reconcile.Result{}, err
		}
		l.setAlarm(request.NamespacedName, next)
		return reconcile.Result{}, nil
	}
	return d.host.Run(d)
}

// Earliest returns the earliest of the times that are set.
func Earliest(times ...time.Time) time.Time {
	var earliest time.Time
	for _, t := range times {
		if !t.IsZero() && (earliest.IsZero() || t.Before(earliest)) {
			earliest = t
		}
	}
	return earliest
}

// Latest returns the latest of the times.
func Latest(times ...time.Time) time.Time {
	var latest time.Time
	for _, t := range times {
		if t.After(latest) {
			latest = t
		}
	}
	return latest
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

// Either returns first, or second if first is nil.
func Either[T any](first, second *T) *T {
	if first != nil {
		return first
	}
	return second
}
