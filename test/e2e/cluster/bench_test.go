//go:build e2e

package cluster

import "testing"

// BenchmarkTenRealNodes times a pool on Vultr, whose servers also set up a firewall, from the apply until every
// Machine is Ready.
func BenchmarkTenRealNodes(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		w := newWorld(b, vultr)
		b.StartTimer()
		w.up(10)
		b.StopTimer()
		w.scaleToZero()
		b.StartTimer()
	}
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s-to-ready")
}
