package integration

import (
	"testing"
	"time"

	"drover.dev/drover/internal/cloud/simcore"
)

// BenchmarkAdoption times the shipped binary from a pool that names 1,000 Nodes to the last server's tags.
func BenchmarkAdoption(b *testing.B) {
	const size, callsEach = 1000, 2
	f := newFleet(b, size)
	names := f.handMade(size)
	// A new process lists the servers at once.
	f.drover.Kill()
	f.run()
	calls, pages, began := f.cloud.Calls(), f.cloud.Calls(simcore.OpList), time.Now()
	f.createPool(size, adopting(names...))
	f.await("the tags", func() bool { _, tagged := f.planted(); return tagged == size && f.poolIsReady(size) })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "s-to-ready")
	b.ReportMetric(float64(size*callsEach)/cloudRate, "s-floor")
	b.ReportMetric(float64(f.cloud.Calls()-calls)/size, "cloud-calls/node")
	b.ReportMetric(float64(f.cloud.Calls(simcore.OpList)-pages), "listing-pages")
}

// BenchmarkAdoptingThirtyOfForty is the adoption test at a size that is too slow for the race detector.
func BenchmarkAdoptingThirtyOfForty(b *testing.B) {
	for _, on := range clouds {
		b.Run(on.name, func(b *testing.B) { adoptAndRoll(newWorldOn(b, on), 40, 30) })
	}
}
