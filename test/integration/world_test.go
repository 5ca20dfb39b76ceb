package integration

import (
	"context"
	"fmt"
	"io"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/metal3/metal3sim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
)

// patience is how long a test waits, in real time, for what must happen. It is no claim about speed.
const patience = 4 * time.Minute

var worlds atomic.Uint64

// world is one test's namespace, cloud, clock and controller.
type world struct {
	testing.TB
	ctx       context.Context
	namespace string
	on        testCloud
	clock     *lab.Clock
	random    *random.Source
	cloud     *simcore.Cloud
	endpoint  string
	kubelets  *lab.Kubelets
	// hosts is set only on Metal3.
	hosts *metal3sim.Operator
	// libvirt is set only on libvirt.
	libvirt *libvirtsim.Sim
	// config is how the controller reaches the API server. A test may route it through a proxy before start.
	config *rest.Config

	// etcd, if set before start, stands in for the members of a made cluster.
	etcd etcd.Client

	stopController func()
	traffic        traffic
	// activities has one for each controller that runs in this process.
	activities sync.Map
	logMu      sync.Mutex
	log        strings.Builder
}

// newWorld returns a world on Vultr, and marks the test as parallel.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorldOn(t, vultrCloud)
}

func newWorldOn(t testing.TB, on testCloud) *world {
	t.Helper()
	number := worlds.Add(1)
	w := &world{
		TB: t, ctx: t.Context(), namespace: fmt.Sprintf("world-%d", number), on: on,
		clock: lab.NewClock(), random: random.Seeded(number), config: shipped, stopController: func() {},
	}
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}})
	w.cloud = simcore.New(w.clock, w.random)
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 2 * time.Second })
	closeAPI := w.serve()
	w.kubelets = &lab.Kubelets{Cloud: w.cloud, Plane: plane}
	go w.kubelets.Run(w.ctx)
	t.Cleanup(func() {
		w.stop()
		closeAPI()
		w.checkPromises()
		if t.Failed() {
			w.dump()
		}
		w.removeNodes()
	})
	return w
}

// removeNodes spares later worlds, whose controllers would each list and look at them.
func (w *world) removeNodes() {
	nodes := w.kubelets.Plane.Client.CoreV1().Nodes()
	for _, node := range w.kubelets.Registered() {
		_ = nodes.Delete(context.Background(), node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID))) // It may be gone.
	}
}

// serve starts the cloud's simulator and sets the endpoint. It returns what stops the simulator.
func (w *world) serve() func() {
	if w.on.provider == v1.ProviderLibvirt {
		w.libvirt, w.endpoint = w.serveLibvirt(w.cloud)
		return w.libvirt.Close
	}
	api := httptest.NewUnstartedServer(w.api())
	api.Config.ErrorLog = stdlog.New(io.Discard, "", 0)
	api.Start()
	w.endpoint = api.URL
	return func() { _ = api.Config.Close() }
}

func (w *world) api() http.Handler {
	if w.on.provider == v1.ProviderMetal3 {
		return w.rack()
	}
	return w.on.api(w.cloud)
}

// checkPromises holds every test to what must never happen.
func (w *world) checkPromises() {
	if doubled := w.cloud.Doubled(); len(doubled) > 0 {
		w.Errorf("these Machines had two servers at once: %v", doubled)
	}
	for _, server := range w.cloud.Ledger() {
		if server.Owner.Machine == "" && server.Created.IsZero() && (!server.Gone.IsZero() || server.Reboots+server.Starts > 0) {
			w.Errorf("foreign server %s was touched", server.Name)
		}
	}
	// A namespace that is being deleted takes no Events, whatever Drover's permissions.
	logged := strings.ReplaceAll(w.logged(), "is forbidden: unable to create new content", "")
	for _, secret := range []string{simcore.Token, simcore.OtherToken, "root-password", "is forbidden"} {
		if strings.Contains(logged, secret) && !strings.Contains(w.Name(), "Permission") {
			w.Errorf("the log holds %q", secret)
		}
	}
}

func (w *world) dump() {
	table, _ := plane.Kubectl(context.Background(), nil, "--namespace", w.namespace, "get", "drover")
	events, _ := plane.Kubectl(context.Background(), nil, "--namespace", w.namespace, "get", "events")
	tail := func(text string) string { return text[max(len(text)-4000, 0):] }
	w.Logf("at %s, with %d servers of %d created:\n%s\n%s\n%s",
		w.clock.Now().UTC().Format(time.RFC3339), len(w.cloud.Live()), len(w.cloud.Created()), tail(table), tail(events), tail(w.logged()))
}

func (w *world) logged() string {
	w.logMu.Lock()
	defer w.logMu.Unlock()
	return w.log.String()
}

// start runs a controller in this process, on the world's clock and under the RBAC that Drover ships.
func (w *world) start() {
	w.stopController = w.launch(w.config)
}

// launch runs a controller, and returns what stops it.
func (w *world) launch(config *rest.Config) (stop func()) {
	config = rest.CopyConfig(config)
	config.Wrap(w.traffic.through)
	seen := newActivity()
	w.activities.Store(seen, true)
	options := controller.Options{
		WrapHost: seen.wrap, Etcd: w.etcd,
		Namespace: w.namespace, WatchNamespaces: []string{w.namespace}, MetricsAddress: "0", ProbeAddress: "0",
		Clock: w.clock, Random: w.random, Drivers: drivers.All(), Transport: w.traffic.through(cloud.NewTransport()),
		Log: funcr.New(func(_, line string) {
			w.logMu.Lock()
			defer w.logMu.Unlock()
			if !strings.Contains(line, `"msg"="Start`) && !strings.Contains(line, "workers") && !strings.Contains(line, "Stopping") {
				w.log.WriteString(line + "\n")
			}
		}, funcr.Options{}),
	}
	ctx, cancel := context.WithCancel(w.ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := controller.Run(ctx, config, options); err != nil && ctx.Err() == nil {
			w.Errorf("the controller ended: %v", err)
		}
	}()
	return func() {
		cancel()
		<-ended
		w.activities.Delete(seen)
	}
}

func (w *world) stop() { w.stopController() }

// restart replaces the controller with one that knows nothing.
func (w *world) restart() {
	w.stop()
	w.start()
}

// startBinary runs the shipped binary instead. It keeps real time, so the clock must not jump.
func (w *world) startBinary(flags ...string) *lab.Process {
	w.Helper()
	path, err := binary()
	w.must(err)
	process, err := lab.StartDrover(path, w.TempDir(), w.config, append(flags, "--namespace", w.namespace, "--watch-namespaces", w.namespace)...)
	w.must(err)
	w.Cleanup(func() {
		process.Kill()
		w.logMu.Lock()
		defer w.logMu.Unlock()
		w.log.WriteString(process.Tail())
	})
	return process
}

// proxy routes the controllers that start from now on through a proxy.
func (w *world) proxy() *lab.Proxy {
	w.Helper()
	proxy, err := plane.NewProxy()
	w.must(err)
	w.Cleanup(proxy.Close)
	w.config = proxy.Through(shipped)
	return proxy
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// await waits until the condition holds.
func (w *world) await(what string, holds func() bool) {
	w.Helper()
	w.awaitSkipping(0, what, holds)
}

// awaitSkipping is await while the clock jumps ahead by step whenever the controller is idle.
func (w *world) awaitSkipping(step time.Duration, what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); ; {
		began := time.Now()
		if holds() {
			return
		}
		if began.After(deadline) {
			w.Fatalf("timed out waiting for %s", what)
		}
		// On a busy machine, looking less often leaves more for what is awaited.
		time.Sleep(min(250*time.Millisecond+4*time.Since(began), 2*time.Second))
		if step > 0 {
			w.advance(step, step)
		}
	}
}

// awaitAbsence is await for what follows once Drover believes that a server is gone. It skips little more than the two
// minutes which that takes, so it fails if only a later timer would do.
func (w *world) awaitAbsence(what string, holds func() bool) {
	w.Helper()
	until := w.clock.Now().Add(3 * time.Minute)
	w.awaitSkipping(15*time.Second, what, func() bool { return holds() || w.clock.Now().After(until) })
	w.await(what, holds)
}

// up starts a controller with an account, a cluster and a pool, and waits until the pool is Ready.
func (w *world) up(replicas int32, edits ...func(*v1.MachineDeployment)) {
	w.Helper()
	w.start()
	w.createBase()
	w.createPool(replicas, edits...)
	w.awaitReady(replicas)
}
