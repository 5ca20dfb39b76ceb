package simulation

import (
	"net/http"
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

// awaitListings lets time pass until a listing can have shown the last server that came or went. What Drover
// writes until then is news, whether or not it has been restarted.
func (w *world) awaitListings() {
	quiet := w.cloud.Dials().ListLag + 35*time.Second
	if w.plane != nil {
		// The cluster's version is read once a minute.
		quiet = max(quiet, 75*time.Second)
	}
	w.await("P4", 10*time.Minute, func() string {
		for _, pool := range poolsOf(w.store.objects) {
			if status := pool.PoolStatus(); len(status.RefusedPlacements) > 0 && status.CreateBackoff.NextAttempt == nil {
				return "pool " + pool.GetName() + " has yet to forget its refusals"
			}
		}
		for _, c := range slices.Backward(w.store.history) {
			if time.Since(c.at) >= quiet {
				break
			} else if c.kind == v1.KindMachine || c.kind == v1.KindCloudAccount {
				return "Drover still writes to a " + c.kind
			}
		}
		return ""
	})
}

// A host is released in two steps, and its operator may take a listing or two between them.
func TestARestartAfterAnOrphanedHostsReleaseWritesNothing(t *testing.T) {
	scenario(t, metal3, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		before := time.Now()
		w.pass(time.Second)
		m := w.serve(1)[0]
		w.restore(time.Since(before), false)
		w.until("the delete", func() bool { return !w.server(m).Gone.IsZero() })
		// One listing brings the second step, and the next shows it.
		w.pass(time.Minute)
		w.awaitListings()
		version := w.store.version
		w.crash(w.alive()[0])
		w.pass(2 * time.Minute)
		w.expect(w.store.version == version && w.account().Status.Instances == 0, "the restart made %d writes", w.store.version-version)
	})
}

// The successor is found by its id, and the listing that sees the old server gone does not have it yet.
func TestARestartAfterALaggingListingWritesNothing(t *testing.T) {
	scenario(t, openStack, func(w *world) {
		w.applyWeb(1)
		w.converge()
		w.pass(time.Minute)
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag = 25 * time.Second })
		old := w.machines()[0]
		replaceMachine(w, old)
		w.until("the old Machine to go", func() bool { return named[*v1.Machine](w.store.objects, old.Name) == nil })
		w.pass(3 * time.Second)
		count, version := named[*v1.CloudAccount](w.store.objects, accountName).Status.Instances, w.store.version
		w.expect(count == 1, "the account counts %d instances beside a Ready Machine", count)
		w.crash(w.alive()[0])
		w.pass(time.Minute)
		w.expect(w.store.version == version, "the restart made %d writes", w.store.version-version)
	})
}

func TestAPoolAtRestForgetsItsRefusalsWithoutARestart(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) {
			d.Refuse = func(at v1.Placement) (reply simcore.Reply) {
				if at.Type == w.provider.types[0] {
					reply = simcore.Reply{Status: http.StatusBadRequest, Body: []byte(`{"error":"Invalid plan","status":400}`)}
				}
				return reply
			}
			d.BootTime = time.Minute
		})
		w.applyWeb(1)
		w.awaitFirstServer()
		w.pass(5 * time.Second)
		w.scaleWeb(0)
		w.pass(30 * time.Second)
		w.expect(len(w.web().Status.RefusedPlacements) > 0, "no refusal is on record")
		w.pass(5 * time.Minute)
		w.expect(len(w.web().Status.RefusedPlacements) == 0, "a refusal is still on record")
	})
}
