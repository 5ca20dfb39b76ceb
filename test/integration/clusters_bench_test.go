package integration

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

// BenchmarkPoolBesideSilentClusters times the shipped binary on a pool of 10, alone and then beside 20 clusters
// that never answer. It reports the medians.
func BenchmarkPoolBesideSilentClusters(b *testing.B) {
	timePool := func(silent int) float64 {
		w := remoteOf(newWorldOn(b, vultrCloud))
		w.cloud.Set(func(d *simcore.Dials) { d.Latency = 50 * time.Millisecond })
		drover := w.startBinary()
		defer drover.Kill()
		w.createSilentClusters(silent)
		w.awaitCluster(0, v1.ConditionReachable, v1.ReasonConnected)
		// Creates share the account's request budget, however their clusters fare, so the others' come first.
		w.await("the other clusters' servers", func() bool {
			return w.machinesWith(v1.ReasonClusterUnreachable) == silent && len(w.cloud.Live()) == silent
		})
		time.Sleep(5 * time.Second)
		began := time.Now()
		w.createPool(10)
		w.awaitReady(10)
		return time.Since(began).Seconds()
	}
	var alone, beside []float64
	for b.Loop() {
		alone, beside = append(alone, timePool(0)), append(beside, timePool(20))
	}
	b.Logf("alone: %.2f s, beside: %.2f s", alone, beside)
	median := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(alone), "s-alone")
	b.ReportMetric(median(beside), "s-beside")
	b.ReportMetric(100*(median(beside)/median(alone)-1), "%-slower")
}

// BenchmarkLinkAfterAnOutage reports the longest time from a cluster's first answer to its Nodes being linked.
func BenchmarkLinkAfterAnOutage(b *testing.B) {
	var longest time.Duration
	for b.Loop() {
		w := remoteOf(newWorldOn(b, vultrCloud))
		longest = max(longest, returnAfterAnHour(w))
		w.stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(longest.Seconds(), "s-to-link")
}
