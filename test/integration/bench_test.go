package integration

import (
	"flag"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/loopback"
)

var profiles = flag.String("profiles", "", "write profiles to this folder while a fleet comes up")

const (
	cloudRate = 30
	// bootTime is the worlds' own.
	bootTime = 2 * time.Second
)

// fleet is a world with the shipped binary, on a cloud with Vultr's rate limit.
type fleet struct {
	*world
	b      *testing.B
	size   int32
	drover *lab.Process
	// metrics and pprof are addresses.
	metrics, pprof string
}

func newFleet(b *testing.B, size int32) *fleet {
	f := &fleet{world: newWorldOn(b, vultrCloud), b: b, size: size, metrics: loopback.Address(), pprof: loopback.Address()}
	f.cloud.Set(func(d *simcore.Dials) { d.Latency, d.RateLimit = 50*time.Millisecond, cloudRate })
	f.run()
	f.createBase()
	f.await("the account", func() bool { return ready(get[v1.CloudAccount](f.world, accountName).Status.Conditions).IsTrue() })
	return f
}

func (f *fleet) run() {
	f.drover = f.startReplica("--metrics-bind-address", f.metrics, "--pprof-bind-address", f.pprof)
}

func (f *fleet) exposition() string { return f.fetch("http://" + f.metrics + "/metrics") }

// bringUp returns the time from applying the pool to its being Ready.
func (f *fleet) bringUp() time.Duration {
	began := time.Now()
	f.createPool(f.size)
	for limit := patience + time.Duration(f.size)*time.Second; !f.poolIsReady(f.size); time.Sleep(100*time.Millisecond + time.Since(began)/200) {
		if time.Since(began) > limit {
			f.Fatalf("the pool is not Ready after %s", limit)
		}
	}
	return time.Since(began)
}

func (f *fleet) reportFloor() {
	f.b.ReportMetric(0, "ns/op")
	f.b.ReportMetric(float64(f.size)/cloudRate+bootTime.Seconds(), "s-floor")
}

// BenchmarkPoolOfTen times the shipped binary from applying a pool to its being Ready.
func BenchmarkPoolOfTen(b *testing.B) {
	f := newFleet(b, 10)
	b.ReportMetric(f.bringUp().Seconds(), "s-to-ready")
	f.reportFloor()
}

// BenchmarkFleet measures a pool on its way up, at rest, and through a restart.
func BenchmarkFleet(b *testing.B) {
	for _, size := range []int32{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f := newFleet(b, size)
			f.measureRise()
			f.measureRest()
			b.ReportMetric(f.mebibytes(f.drover, "VmHWM"), "peak-MiB")
			f.measureRestart()
		})
	}
}

func (f *fleet) measureRise() {
	calls, writes := f.cloud.Calls(), f.apiWrites()
	own, server := f.processorTime(f.drover), f.processorTime(plane.APIServer())
	profiled := make(chan error, 1)
	if *profiles == "" {
		close(profiled)
	} else {
		go func() { profiled <- f.profile(f.pprof, *profiles) }()
	}
	f.b.ReportMetric(f.bringUp().Seconds(), "s-to-ready")
	f.reportFloor()
	each := func(total float64, unit string) { f.b.ReportMetric(total/float64(f.size), unit+"/machine") }
	each(float64((f.processorTime(f.drover) - own).Milliseconds()), "cpu-ms")
	each(float64((f.processorTime(plane.APIServer()) - server).Milliseconds()), "apiserver-cpu-ms")
	each(float64(f.cloud.Calls()-calls), "cloud-calls")
	f.await("the tokens to be revoked", func() bool { return f.tokens() == 0 })
	// The last Events and counts are still on their way.
	time.Sleep(10 * time.Second)
	each(f.apiWrites()-writes, "api-writes")
	f.b.ReportMetric(1000*f.percentile99(f.exposition(), "drover_reconcile_work_seconds"), "ms-reconcile-p99")
	f.must(<-profiled)
}

// measureRest has every Node post its status every five minutes, as a kubelet does. Drover does not watch their leases.
func (f *fleet) measureRest() {
	const length, heartbeatEvery = time.Minute, 5 * time.Minute
	servers, writes := f.cloud.Live(), f.apiWrites()
	began, calls, own := time.Now(), f.cloud.Calls(), f.processorTime(f.drover)
	beats := time.NewTicker(heartbeatEvery / time.Duration(f.size))
	defer beats.Stop()
	for i := 0; time.Since(began) < length; i++ {
		<-beats.C
		patch := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, model.Timestamp(time.Now()))
		f.must(plane.Client.CoreV1().RESTClient().Patch(types.StrategicMergePatchType).Resource("nodes").Name(servers[i].Name).SubResource("status").Body([]byte(patch)).Do(f.ctx).Error())
	}
	f.b.ReportMetric(100*(f.processorTime(f.drover)-own).Seconds()/time.Since(began).Seconds(), "rest-%-of-core")
	f.b.ReportMetric(float64(f.cloud.Calls()-calls), "rest-cloud-calls/min")
	f.b.ReportMetric(f.apiWrites()-writes, "rest-api-writes")
}

// measureRestart takes Drover to be working once it has listed the account and the cluster, and looked at every Machine.
func (f *fleet) measureRestart() {
	f.drover.Signal(syscall.SIGTERM)
	<-f.drover.Ended()
	others := func() int { return f.cloud.Calls() - f.cloud.Calls(simcore.OpList, simcore.OpIdentity) }
	calls, writes, events, began := others(), f.apiWrites(), f.eventWrites(), time.Now()
	f.run()
	f.await("the new process to work", func() bool {
		if response, err := http.Head("http://" + f.metrics); err != nil || response.Body.Close() != nil { //nolint:noctx // It is on loopback.
			return false
		}
		now := f.exposition()
		return f.sum(now, "drover_inventory_timestamp_seconds") > 0 && f.sum(now, "drover_cluster_reachable") > 0 &&
			f.sum(now, `controller_runtime_reconcile_total\{controller="machine"`) >= float64(f.size) && f.sum(now, `workqueue_depth\{controller="machine"`) == 0
	})
	f.b.ReportMetric(time.Since(began).Seconds(), "restart-s")
	time.Sleep(35 * time.Second)
	f.b.ReportMetric(float64(others()-calls), "restart-other-cloud-calls")
	// The leader election announces each new leader with an Event.
	events = f.eventWrites() - events
	f.b.ReportMetric(events, "restart-events")
	f.b.ReportMetric(f.apiWrites()-writes-events, "restart-other-api-writes")
	f.b.ReportMetric(f.mebibytes(f.drover, "VmHWM"), "restart-peak-MiB")
}

// BenchmarkPoolsOfOne counts the writes for 150 pools of one Machine, applied together.
func BenchmarkPoolsOfOne(b *testing.B) {
	f := newFleet(b, 150)
	// The benchmark's own creates are not Drover's.
	writes := f.apiWrites() + float64(f.size)
	for i := range f.size {
		f.createPool(1, func(pool *v1.MachineDeployment) { pool.Name = fmt.Sprint("pool-", i) })
	}
	f.await("every pool", func() bool { return f.machinesWith(v1.ReasonReady) == int(f.size) && f.tokens() == 0 })
	time.Sleep(10 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((f.apiWrites()-writes)/float64(f.size), "api-writes/machine")
}
