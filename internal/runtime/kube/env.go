// Package kube holds what every controller needs to work with the management cluster.
package kube

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/random"
)

// Env is a controller's whole access to the management cluster, to time and to chance.
type Env struct {
	// Client reads from the cache and writes to the API server.
	Client client.Client
	// Live reads from the API server, for decisions that a stale view must not make.
	Live    client.Reader
	Secrets *Secrets
	// Refusals are the writes that wait.
	Refusals *Refusals
	Events   events.EventRecorder
	// Journal keeps the history. It may be nil.
	Journal *Journal
	Log     logr.Logger
	Clock   clock.WithDelayedExecution
	Random  *random.Source
}

// Announce records a decision as an Event and in the log.
func (e *Env) Announce(object client.Object, reason, message string) {
	e.emit(object, corev1.EventTypeNormal, reason, message)
}

// Warn records a failure as an Event and in the log.
func (e *Env) Warn(object client.Object, reason, message string) {
	e.emit(object, corev1.EventTypeWarning, reason, message)
}

func (e *Env) emit(object client.Object, kind, reason, message string) {
	// Events expire, and a namespace that is being deleted takes none.
	e.Log.Info(message, "reason", reason, "object", model.KeyOf(object).String())
	if object.GetUID() == "" {
		return
	}
	const maxNote = 1000
	// The recorder reads the object later, in a goroutine. It also folds Events that differ only in their
	// message into one, unless the action tells them apart.
	action := reason + "-" + model.Digest(message)[:6]
	e.Events.Eventf(object.DeepCopyObject(), nil, kind, reason, action, "%s", sanitize.Shorten(message, maxNote))
}

// Scheme returns the types that Drover reads and writes in the management cluster.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1.AddToScheme(scheme)); err != nil {
		panic(err) // Only a programming error can make fixed types clash.
	}
	return scheme
}

// Lifetime is the context of background work. It can be used before the manager starts, and ends when that stops.
type Lifetime struct {
	Context context.Context
	stop    context.CancelFunc
}

// NewLifetime returns one that has yet to end.
func NewLifetime() Lifetime {
	ctx, stop := context.WithCancel(context.Background())
	return Lifetime{ctx, stop}
}

// Start implements manager.Runnable.
func (l Lifetime) Start(ctx context.Context) error {
	<-ctx.Done()
	l.stop()
	return nil
}
