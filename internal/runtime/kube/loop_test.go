package kube

import (
	"testing"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"drover.dev/drover/internal/model"
)

func TestWakesBeforeTheLoopRunsAreKept(t *testing.T) {
	loop := newLoop(clock.RealClock{})
	loop.Wake(model.Key{Name: "a"})
	loop.WakeAfter(model.Key{Name: "b"}, time.Second)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	loop.attach(queue)
	loop.Wake(model.Key{Name: "c"})
	if queue.Len() != 3 {
		t.Errorf("%d objects are queued, want 3", queue.Len())
	}
}
