package integration

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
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

// BenchmarkFleet brings up a pool of 1,000 with the shipped binary, and counts what that costs.
func BenchmarkFleet(b *testing.B) {
	const size = 1000
	for b.Loop() {
		b.StopTimer()
		w := newWorldOn(b, vultrCloud)
		w.cloud.Set(func(d *simcore.Dials) { d.Latency, d.RateLimit = 50*time.Millisecond, 30 })
		metrics := freeAddress()
		drover := w.startBinary("--metrics-bind-address", metrics)
		w.createBase()
		w.await("the account", func() bool { return ready(get[v1.CloudAccount](w, accountName).Status.Conditions).IsTrue() })
		b.StartTimer()
		w.createPool(size)
		w.awaitReady(size)
		b.StopTimer()

		writes := 0.0
		for _, match := range regexp.MustCompile(`(?m)^rest_client_requests_total\{.*method="(?:POST|PUT|PATCH|DELETE)".*\} (\S+)$`).FindAllStringSubmatch(w.fetch("http://"+metrics+"/metrics"), -1) {
			count, err := strconv.ParseFloat(match[1], 64)
			w.must(err)
			writes += count
		}
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", drover.PID()))
		w.must(err)
		peakKiB, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
		w.must(err)
		b.ReportMetric(float64(w.cloud.Calls())/size, "cloud-calls/machine")
		b.ReportMetric(writes/size, "api-writes/machine")
		b.ReportMetric(peakKiB/1024, "peak-MiB")
		drover.Kill()
		b.StartTimer()
	}
}
