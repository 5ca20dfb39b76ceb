//go:build e2e

package autoscaler

import (
	"testing"
	"time"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

func TestAStuckRolloutCostsNoServingMachine(t *testing.T) {
	w := newWorld(t)
	w.up(newPool("web", 4, "ewr", small))
	w.deploy("app", 4, "1Gi", nil)
	w.keepServing(w.awaitRunning("app", 4)...)
	w.startAutoscaler(hurried...)

	w.editInstance("web", `{"image":"`+lab.BrokenImage+`"}`)
	w.await("the autoscaler to give up two successors", func() bool { return len(w.cloud.Created()) == 4+3 })
	w.pass(10 * time.Second)
	equal(w, "replicas", w.replicas("web"), 4)
	equal(w, "lowerings that were put back", w.events("ReplicasRestored", "web") >= 2, true)
	equal(w, "most servers at once", w.cloud.Peak(), 5)
}

func TestASlowRolloutKeepsItsIdleSuccessors(t *testing.T) {
	w := newWorld(t)
	pool := newPool("web", 4, "ewr", small)
	// Each successor is idle for well over the autoscaler's idle time.
	pool.Spec.MinReadySeconds = 25
	w.up(pool)
	w.deploy("app", 4, "1Gi", nil)
	old := w.awaitRunning("app", 4)
	w.startAutoscaler(hurried...)
	w.always = func() {
		if serving, replicas := w.machines(model.Serves), w.replicas("web"); len(serving) < 4 || replicas < 4 {
			w.Fatalf("%v serve, and replicas is %d", serving, replicas)
		}
	}

	w.editInstance("web", `{"image":"2285"}`)
	w.awaitSettled("web", 4)
	w.awaitRunning("app", 4)
	for _, name := range old {
		equal(w, name+" is replaced", w.server(name).Gone.IsZero(), false)
	}
	equal(w, "servers bought", len(w.cloud.Created()), 8)
}
