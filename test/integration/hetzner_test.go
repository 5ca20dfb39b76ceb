package integration

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/hetzner/hetznersim"
	"drover.dev/drover/internal/cloud/simcore"
)

var hetznerCloud = testCloud{
	name: "hetzner", provider: v1.ProviderHetzner, api: hetznersim.New, secret: tokenSecret, noImage: "image not found",
	instance: v1.Instance{Types: []string{"cx23"}, Zones: []string{"fsn1"}, Image: "ubuntu-24.04"},
}

func TestHetznerStaysWithinItsHourlyBudget(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, hetznerCloud)
	w.start()
	w.createBase()
	// Nodes make no calls to the cloud, and would only slow the test.
	w.createPool(200, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Bootstrap = &v1.Bootstrap{None: &v1.NoBootstrap{}}
	})
	w.awaitSkipping(10*time.Second, "200 Machines", func() bool { return w.poolIsReady(200) })
	w.createPool(5, withImage(simcore.MissingImage), func(pool *v1.MachineDeployment) { pool.Name = "hopeless" })
	before := w.cloud.Calls()
	w.advance(time.Hour, 30*time.Second)
	t.Logf("calls in an hour: %d, of which %d were refused creates", w.cloud.Calls()-before, w.cloud.Refusals())
	atMost(w, "calls in an hour", w.cloud.Calls()-before, 999)
	equal(w, "the hopeless pool kept probing", w.cloud.Refusals() > 5, true)

	// Other tools now take the budget, and leave us one call in three.
	var calls atomic.Int32
	w.cloud.Set(func(d *simcore.Dials) {
		d.Intercept = func(simcore.Call) simcore.Fault {
			if calls.Add(1)%3 != 0 {
				return simcore.Throttle
			}
			return simcore.NoFault
		}
	})
	w.awaitSkipping(10*time.Second, "a 429", func() bool { return calls.Load() > 0 })
	began, before := w.clock.Now(), w.cloud.Calls()
	w.scale(195)
	w.awaitSkipping(10*time.Second, "five deletes", func() bool { return len(w.cloud.Live()) == 195 })
	atMost(w, "calls while throttled, at half the usual pace", w.cloud.Calls()-before, 2+int(0.35*w.clock.Since(began).Seconds()))
}

func TestCreateThatFailsAfterAcceptanceMovesOn(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, hetznerCloud)
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
	w.start()
	w.createBase()
	w.createPool(1, func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Zones = []string{"fsn1", "hel1"} })
	w.await("the server", func() bool { return len(w.cloud.Created()) == 1 })
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Second })
	first, now := w.cloud.Created()[0], w.clock.Now()
	w.cloud.Meddle(first.ID, func(s *simcore.Server) { s.Gone, s.Ended = now, "placement_error" })
	w.awaitReady(1)
	equal(w, "the Machine is the same", slices.Equal(w.machineNames(), []string{first.Name}), true)
	equal(w, "the next location", w.server(first.Name).Zone, "hel1")
}
