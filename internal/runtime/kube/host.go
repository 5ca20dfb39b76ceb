package kube

import (
	"cmp"
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "drover.dev/drover/api/v1"
)

// Host runs controllers. It is a manager, except in the simulation, which picks the order of every step.
type Host interface {
	Run(*Description) error
}

// Queue is a controller's work queue.
type Queue interface {
	Add(reconcile.Request)
	AddAfter(reconcile.Request, time.Duration)
}

// Reaction is told of an event. before is nil for an added object, and after is nil for a removed one.
// It must not change either.
type Reaction func(ctx context.Context, before, after client.Object)

// Watch is a reaction to the events of one kind.
type Watch struct {
	Kind  client.Object
	React Reaction
}

// Description is a controller, as its host needs to know it.
type Description struct {
	Name    string
	Workers int
	Watched []Watch
	// Attach must be given the controller's queue.
	Attach    func(Queue)
	Reconcile reconcile.Func

	host Host
	own  client.Object
}

// Controller starts the description of a controller.
func Controller(host Host, name string) *Description { return &Description{Name: name, host: host} }

// For wakes each object of a kind when it changes.
func (d *Description) For(kind client.Object) *Description {
	d.own = kind
	return d
}

// Watches adds a reaction to the events of a kind.
func (d *Description) Watches(kind client.Object, react Reaction) *Description {
	d.Watched = append(d.Watched, Watch{Kind: kind, React: react})
	return d
}

// WatchesPools adds a reaction to the events of both kinds of pool. It is shown each version.
func (d *Description) WatchesPools(react func(context.Context, v1.Pool)) *Description {
	return d.Watches(&v1.MachineDeployment{}, OnEach(react)).Watches(&v1.MachineSet{}, OnEach(react))
}

// OnChange is a Reaction to objects of one type.
func OnChange[T any, O Object[T]](react func(ctx context.Context, before, after O)) Reaction {
	return func(ctx context.Context, before, after client.Object) {
		typedBefore, _ := before.(O)
		typedAfter, _ := after.(O)
		react(ctx, typedBefore, typedAfter)
	}
}

// OnLatest is a Reaction that is shown the last known version of the object.
func OnLatest[O client.Object](react func(context.Context, O)) Reaction {
	return func(ctx context.Context, before, after client.Object) { react(ctx, cmp.Or(after, before).(O)) }
}

// OnEach is a Reaction that is shown each version, for what an object names and may cease to name.
func OnEach[O client.Object](react func(context.Context, O)) Reaction {
	return func(ctx context.Context, before, after client.Object) {
		for _, version := range []client.Object{before, after} {
			if version != nil {
				react(ctx, version.(O))
			}
		}
	}
}

// Managed is the Host that runs controllers in a manager.
type Managed struct{ Manager manager.Manager }

// Run implements Host.
func (m Managed) Run(d *Description) error {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	b := builder.ControllerManagedBy(m.Manager).Named(d.Name)
	for _, watch := range d.Watched {
		b = b.Watches(watch.Kind, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, _ queue) { watch.React(ctx, nil, e.Object) },
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ queue) { watch.React(ctx, e.ObjectOld, e.ObjectNew) },
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) { watch.React(ctx, e.Object, nil) },
		})
	}
	return b.
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			d.Attach(q)
			return nil
		})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: d.Workers,
			ReconciliationTimeout:   time.Minute,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
		}).
		Complete(d.Reconcile)
}
