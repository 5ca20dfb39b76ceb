//go:build e2e

package autoscaler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/cloud/simcore"
)

// Left to itself the autoscaler waits for 15 minutes, which is longer than this test does.
func TestASoldOutPoolGivesWayAtStockSettings(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = func(serverType, _ string) bool { return serverType == small } })
	// It tries first the pool that wastes least.
	w.up(newPool("scarce", 0, "ewr", small), newPool("spare", 0, "ewr", large))
	w.startAutoscaler()

	began := time.Now()
	w.deploy("app", 1, "1Gi", nil)
	node := w.awaitRunning("app", 1)[0]
	w.Logf("the pod ran after %s, and %d refused creates", time.Since(began).Round(time.Second), w.cloud.Refusals())
	equal(w, "the sold-out pool was tried", w.cloud.Refusals() > 0, true)
	equal(w, "type", w.server(node).Type, large)
	w.awaitSettled("scarce", 0)
	equal(w, "servers bought", len(w.cloud.Created()), 1)
}

func TestAPoolForEachZoneGrowsFromZero(t *testing.T) {
	w := newWorld(t)
	zones := []string{"ewr", "ord", "lax"}
	for _, zone := range zones {
		w.up(newPool(zone, 0, zone, small))
	}
	w.startAutoscaler(hurried...)

	w.deploy("bound", 1, "1Gi", map[string]string{corev1.LabelTopologyZone: "ord"})
	equal(w, "zone", w.server(w.awaitRunning("bound", 1)[0]).Zone, "ord")
	equal(w, "servers bought", len(w.cloud.Created()), 1)

	// Pools that are known by their hints are balanced with one that is known by its Node.
	w.pass(nodeBecomesTheModel)
	w.deploy("free", 5, "1Gi", nil)
	w.awaitRunning("free", 5)
	for _, zone := range zones {
		equal(w, "replicas in "+zone, w.replicas(zone), 2)
	}
	equal(w, "servers bought", len(w.cloud.Created()), 6)
}

// nodeBecomesTheModel is how long a Node must be Ready before the autoscaler prefers it to the hints, with a margin.
const nodeBecomesTheModel = 65 * time.Second

func TestNothingIsBoughtForAPodThatTheFallbackTypeCannotFit(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = func(serverType, _ string) bool { return serverType == large } })
	w.up(newPool("web", 0, "ewr", large, small))
	w.startAutoscaler(hurried...)

	// The second would fit if all of the catalogue's 4096Mi were allocatable.
	for name, memory := range map[string]string{"big": "6Gi", "tight": "3900Mi"} {
		w.deploy(name, 1, memory, nil)
		w.await("the autoscaler to turn down "+name, func() bool { return w.events("NotTriggerScaleUp", name) > 0 })
	}
	w.pass(10 * time.Second)
	equal(w, "replicas", w.replicas("web"), 0)
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 0)

	w.deploy("fitting", 1, "3600Mi", nil)
	equal(w, "type", w.server(w.awaitRunning("fitting", 1)[0]).Type, small)
	equal(w, "servers bought", len(w.cloud.Created()), 1)
}

func TestATypeEditedAtZeroIsUsed(t *testing.T) {
	w := newWorld(t)
	w.up(newPool("web", 0, "ewr", small))
	w.startAutoscaler(hurried...)
	w.deploy("early", 1, "1Gi", nil)
	w.awaitRunning("early", 1)
	w.pass(nodeBecomesTheModel)
	w.kubectl("", "delete", "deployment", "early")
	w.awaitSettled("web", 0)

	w.editInstance("web", `{"types":["`+large+`"]}`)
	w.deploy("big", 1, "6Gi", nil)
	equal(w, "type", w.server(w.awaitRunning("big", 1)[0]).Type, large)
	equal(w, "servers bought", len(w.cloud.Created()), 2)
}
