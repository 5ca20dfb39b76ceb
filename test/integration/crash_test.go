package integration

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/loopback"
)

// crashPoint is a moment in a Machine's life at which the controller gets SIGKILL. Between two points the
// controller has no effect that the protocol rests on, so "after one" is also "before the next".
type crashPoint struct {
	name string
	// One of: just after an API write whose path and body hold these, or just after a cloud call's effect.
	method, path, body string
	call               simcore.Op
	// unsent is true if the attempt is recorded and its create never sent.
	unsent bool
	// forgetsDelete is true if the successor knows of no delete, and so waits two minutes to believe that the server is gone.
	forgetsDelete bool
}

var crashPoints = []crashPoint{
	{name: "machine created", method: http.MethodPost, path: "/machines"},
	{name: "attempt recorded", method: http.MethodPatch, path: "/machines/", body: `"Sending"`, unsent: true},
	{name: "create took effect", call: simcore.OpCreate},
	{name: "token published", method: http.MethodPost, path: "/kube-system/secrets"},
	{name: "outcome recorded", method: http.MethodPatch, path: "/machines/", body: `"Accepted"`},
	{name: "provider id set", method: http.MethodPatch, path: "/machines/", body: `"providerID"`},
	{name: "token revoked", method: http.MethodDelete, path: "/kube-system/secrets/"},
	{name: "delete took effect", call: simcore.OpDelete, forgetsDelete: true},
	{name: "node deleted", method: http.MethodDelete, path: "/nodes/", forgetsDelete: true},
}

// crashAt runs the binary, kills it at the point, and returns a check that starts another once it has died.
func (w *world) crashAt(point crashPoint) (revived func() bool) {
	var victim atomic.Pointer[lab.Process]
	var dead atomic.Bool
	kill := sync.OnceFunc(func() {
		victim.Load().Kill()
		dead.Store(true)
	})
	w.proxy().Set(lab.Tap{After: func(r *http.Request, body []byte, status int) bool {
		if r.Method == point.method && strings.Contains(r.URL.Path, point.path) && bytes.Contains(body, []byte(point.body)) && status < 300 {
			kill()
		}
		return true
	}})
	w.cloud.Set(func(d *simcore.Dials) {
		d.Observe = func(call simcore.Call) {
			if call.Op == point.call {
				kill()
			}
		}
	})
	victim.Store(w.startBinary())
	restart := sync.OnceFunc(func() {
		if point.forgetsDelete {
			// In this process, its clock can jump.
			w.config = shipped
			w.start()
		} else {
			w.startBinary()
		}
	})
	return func() bool {
		if !dead.Load() {
			return false
		}
		restart()
		return true
	}
}

func TestKilledAtEachStep(t *testing.T) {
	t.Parallel()
	for _, point := range crashPoints {
		t.Run(point.name, func(t *testing.T) {
			// The other points are the same on every cloud.
			on := []testCloud{vultrCloud, vultrMetal, openStack}
			if point.call != "" || point.unsent {
				on = append(slices.Clone(clouds), metal3Hosts)
			}
			onClouds(t, on, func(w *world) {
				w.cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag = 3*time.Second, 3*time.Second })
				revived := w.crashAt(point)
				w.createBase()
				w.createPool(1)
				w.await("the Machine to settle", func() bool {
					revived()
					// The token can be published before the create is sent, which leaves that unsent too.
					stuck := (point.unsent || len(w.cloud.Created()) == 0) && w.machinesWith(v1.ReasonCreateUnsettled) == 1
					return w.poolIsReady(1) || (stuck && !w.on.replays)
				})
				if len(w.cloud.Created()) == 0 {
					w.setSettleTimeout("5s")
					w.await("the Machine to fail", func() bool { return w.machinesWith(v1.ReasonCreateUnconfirmed) == 1 })
				}
				w.delete(w.pool())
				await := w.await
				if point.forgetsDelete {
					w.await("the kill", revived)
					await = w.awaitAbsence
				}
				await("the pool to be gone", func() bool {
					revived()
					return find[v1.MachineDeployment](w, poolName) == nil
				})
				equal(w, "the controller was killed", revived(), true)
				atMost(w, "creates", w.cloud.Calls(simcore.OpCreate), 1)
				if point.unsent && !w.on.replays {
					equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 0)
				}
				w.wantNothingLeft()
			})
		})
	}
}

func TestAStopLeavesNoCreateUnsettled(t *testing.T) {
	w := newWorld(t)
	// Only the reply can tell of the server.
	w.cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag, d.Latency = time.Hour, time.Hour, 300*time.Millisecond })
	var victim atomic.Pointer[lab.Process]
	stop := sync.OnceFunc(func() { victim.Load().Signal(syscall.SIGTERM) })
	w.proxy().Set(lab.Tap{After: func(_ *http.Request, body []byte, _ int) bool {
		if bytes.Contains(body, []byte(`"Sending"`)) {
			stop()
		}
		return true
	}})
	victim.Store(w.startBinary())
	w.createBase()
	w.createPool(3)
	<-victim.Load().Ended()
	attempted := slices.DeleteFunc(w.machines(), func(m v1.Machine) bool { return m.Spec.Attempt == nil })
	for _, m := range attempted {
		equal(w, "the outcome of "+m.Name, m.Spec.Attempt.Outcome, v1.OutcomeAccepted)
	}
	equal(w, "servers", len(w.cloud.Created()), max(len(attempted), 1))
}

func TestPoolDeletedWhileUnlistedAndControllerKilled(t *testing.T) {
	onClouds(t, clouds, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) {
			d.ListLag, d.GetLag, d.Intercept = time.Hour, time.Hour, simcore.Every(2, simcore.OpCreate, simcore.LoseReply)
			d.BootTime = 5 * time.Minute
		})
		first := w.startBinary()
		w.createBase()
		w.createPool(6)
		w.await("six servers", func() bool { return len(w.cloud.Created()) == 6 })
		w.delete(w.pool())
		first.Kill()
		// A Ready Node would show that its server is there.
		for _, server := range w.cloud.Created() {
			w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Image = lab.BrokenImage })
		}

		w.start()
		w.await("the Machines to wait", func() bool { return w.machinesWith(v1.ReasonCreateUnsettled) == 6 })
		w.advance(5*time.Minute, time.Minute)
		equal(w, "Machines that hold their finalizers", len(w.machines()), 6)
		// They give up after the settle timeout, and the account takes over the watch.
		w.awaitSkipping(time.Minute, "the pool to be gone", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
		equal(w, "remembered creates", len(get[v1.CloudAccount](w, accountName).Status.UnsettledCreates), 6)
		w.restart()
		w.awaitSkipping(10*time.Minute, "the servers to be deleted once listed", func() bool { return len(w.cloud.Live()) == 0 })
		equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 6)
	})
}

func TestWriteThatSeemedToFailSendsNothing(t *testing.T) {
	w := newWorld(t)
	var cut atomic.Bool
	w.proxy().Set(lab.Tap{After: func(_ *http.Request, body []byte, _ int) bool {
		return !bytes.Contains(body, []byte(`"Sending"`)) || cut.Swap(true)
	}})
	w.up(1)
	equal(w, "attempts", w.machines()[0].Spec.Attempt.Number, 2)
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 1)
}

func TestTwoControllersAtOnceMakeNoDuplicates(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.ListLag = 2 * time.Second })
	t.Cleanup(w.launch(w.config))
	w.up(8)
	equal(w, "servers", len(w.cloud.Created()), 8)
	equal(w, "Machines", len(w.machines()), 8)
}

func TestBinaryElectsALeaderAndServesProbesAndMetrics(t *testing.T) {
	w := newWorld(t)
	metrics, probes := loopback.Address(), loopback.Address()
	leader := w.startReplica("--metrics-bind-address", metrics, "--health-probe-bind-address", probes)
	w.createBase()
	w.createPool(1)
	w.awaitReady(1)
	w.startReplica()

	for url, want := range map[string]string{
		probes + "/healthz": "ok", probes + "/readyz": "ok",
		metrics + "/metrics": `drover_cloud_calls_total{operation="create",outcome="OK",provider="vultr"} 1`,
	} {
		if body := w.fetch("http://" + url); !strings.Contains(body, want) {
			t.Errorf("%s lacks %q", url, want)
		}
	}
	leader.Signal(syscall.SIGTERM)
	<-leader.Ended()
	w.scale(2)
	w.awaitReady(2)
	equal(w, "servers", len(w.cloud.Created()), 2)
}

func (w *world) fetch(url string) string {
	w.Helper()
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, url, nil)
	w.must(err)
	response, err := http.DefaultClient.Do(request)
	w.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.must(err)
	return string(body)
}
