package integration

import (
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

// BenchmarkPoolOfTen times the shipped binary from applying a pool to its being Ready.
func BenchmarkPoolOfTen(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		w := newWorldOn(b, vultrCloud)
		w.cloud.Set(func(d *simcore.Dials) { d.Latency, d.RateLimit = 50*time.Millisecond, 30 })
		drover := w.startBinary()
		w.createBase()
		w.await("the account", func() bool { return ready(get[v1.CloudAccount](w, accountName).Status.Conditions).IsTrue() })
		b.StartTimer()
		w.createPool(10)
		w.awaitReady(10)
		drover.Kill()
	}
}
