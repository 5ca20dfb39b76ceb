package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
)

// BenchmarkFiveHundredClusters times the shipped binary on a pool of 10, alone and then beside 499 other
// clusters, of which 100 never answer. It reports the medians of five.
func BenchmarkFiveHundredClusters(b *testing.B) {
	const healthy, silent = 399, 100
	w := remoteOf(newWorldOn(b, vultrCloud))
	w.cloud.Set(func(d *simcore.Dials) { d.Latency, d.RateLimit = 50*time.Millisecond, cloudRate })
	drover := w.startBinary()
	w.awaitCluster(0, v1.ConditionReachable, v1.ReasonConnected)
	alone, memory := w.timePool(), w.mebibytes(drover, "VmRSS")

	direct, err := w.remote.AsDrover(w.ctx)
	w.must(err)
	for i := range healthy {
		w.createRemoteCluster(fmt.Sprint("healthy-", i), lab.Kubeconfig(direct))
	}
	w.createSilentClusters(silent)
	// Creates share the account's request budget, however their clusters fare, so the others' come first.
	w.await("the other clusters and their servers", func() bool {
		var clusters v1.WorkloadClusterList
		w.must(admin.List(w.ctx, &clusters, client.InNamespace(w.namespace)))
		reached := slices.DeleteFunc(clusters.Items, func(c v1.WorkloadCluster) bool { return !ready(c.Status.Conditions).IsTrue() })
		return len(reached) == healthy+1 && w.machinesWith(v1.ReasonClusterUnreachable) == silent && len(w.cloud.Live()) == silent
	})
	time.Sleep(20 * time.Second)
	beside := w.timePool()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone, "s-alone")
	b.ReportMetric(beside, "s-beside")
	b.ReportMetric(100*(beside/alone-1), "%-slower")
	b.ReportMetric((w.mebibytes(drover, "VmRSS")-memory)/(healthy+silent), "MiB/cluster")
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

// timePool returns the median of five times from applying a pool of 10 to its being Ready.
func (w *remoteWorld) timePool() float64 {
	var seconds []float64
	for range 5 {
		began := time.Now()
		w.createPool(10)
		for !w.poolIsReady(10) {
			time.Sleep(50 * time.Millisecond)
		}
		seconds = append(seconds, time.Since(began).Seconds())
		w.delete(w.pool())
		w.await("the pool to be gone", func() bool { return find[v1.MachineDeployment](w.world, poolName) == nil })
		time.Sleep(2 * time.Second)
	}
	w.Logf("%.2f s", seconds)
	return slices.Sorted(slices.Values(seconds))[len(seconds)/2]
}

// BenchmarkClustersThatHangOnWrites times a pool of 10, alone and then beside 200 clusters that answer reads and
// hang on writes. Each has a Machine whose token is waiting to be published.
func BenchmarkClustersThatHangOnWrites(b *testing.B) {
	const hanging = 200
	w := remoteOf(newWorldOn(b, vultrCloud))
	w.cloud.Set(func(d *simcore.Dials) { d.Latency, d.RateLimit = 50*time.Millisecond, cloudRate })
	w.startBinary()
	w.awaitCluster(0, v1.ConditionReachable, v1.ReasonConnected)
	alone := w.timePool()

	route, err := w.remote.NewProxy()
	w.must(err)
	w.Cleanup(route.Close)
	route.Set(lab.Tap{Before: func(request *http.Request, _ []byte) bool {
		if request.Method == http.MethodGet || strings.HasSuffix(request.URL.Path, "reviews") {
			return true
		}
		<-request.Context().Done()
		return false
	}})
	for i := range hanging {
		name := fmt.Sprint("hanging-", i)
		w.createRemoteCluster(name, lab.Kubeconfig(route.Through(w.credentials)))
		w.createLoneMachine(name, func(m *v1.Machine) { m.Spec.ClusterName = name })
	}
	w.await("the tokens to hang", func() bool { return w.machinesWith(v1.ReasonClusterSlow) == hanging })
	time.Sleep(10 * time.Second)
	beside := w.timePool()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone, "s-alone")
	b.ReportMetric(beside, "s-beside")
	b.ReportMetric(100*(beside/alone-1), "%-slower")
}
