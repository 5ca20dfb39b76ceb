package simulation

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

// awaitListings lets time pass until a listing can have shown the last server that came or went. What Drover
// writes until then is news, whether or not it has been restarted.
func (w *world) awaitListings() {
	for _, c := range slices.Backward(w.store.history) {
		if c.kind == v1.KindMachine || c.kind == v1.KindCloudAccount {
			w.pass(max(time.Until(c.at.Add(w.cloud.Dials().ListLag+35*time.Second)), 0))
			return
		}
	}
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
