//go:build e2e

package autoscaler

import (
	"context"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
)

// patience is how long a test waits for what must happen. It is no claim about speed.
const patience = 6 * time.Minute

// starting lets one control plane start at a time, so that those which run keep their leases.
var starting sync.Mutex

// world is one test's cluster, cloud, controller and autoscaler.
type world struct {
	*testing.T
	plane              *lab.ControlPlane
	admin              client.Client
	cloud              *simcore.Cloud
	kubelets           *lab.Kubelets
	drover, autoscaler *lab.Process
	// always, if set, is checked whenever the test waits.
	always func()
}

// newWorld returns a cluster without pools, and marks the test as parallel.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t, cloud: simcore.New(clock.RealClock{}, random.New())}
	w.startCluster()
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = bootTime })
	api := httptest.NewServer(vultrsim.New(w.cloud))
	t.Cleanup(api.Close)
	w.kubelets = &lab.Kubelets{Cloud: w.cloud, Plane: w.plane, Size: size}
	w.runKubelets()
	shipped, err := w.plane.AsDrover(t.Context())
	w.must(err)
	w.drover, err = lab.StartDrover(droverBinary, w.plane.Dir, shipped, "--namespace", namespace)
	w.must(err)
	t.Cleanup(w.close)
	w.create(
		&corev1.Secret{ObjectMeta: named(accountName), StringData: map[string]string{"token": simcore.Token}},
		&v1.CloudAccount{ObjectMeta: named(accountName), Spec: v1.CloudAccountSpec{Provider: v1.ProviderVultr, SecretRef: &v1.SecretRef{Name: accountName}, Endpoint: api.URL}},
		&v1.WorkloadCluster{ObjectMeta: named(clusterName), Spec: v1.WorkloadClusterSpec{Local: true}},
	)
	return w
}

func (w *world) startCluster() {
	starting.Lock()
	defer starting.Unlock()
	var err error
	w.plane, err = lab.Start(w.Context(), lab.Options{RealNodes: true})
	w.must(err)
	w.Cleanup(w.plane.Stop)
	// Drover runs beside the cluster, and its pods would ask for Nodes.
	w.kubectl("", "delete", "deployment", "drover", "--cascade=foreground")
	scheme := kube.Scheme()
	w.must(clientgoscheme.AddToScheme(scheme))
	w.admin, err = client.New(w.plane.Admin, client.Options{Scheme: scheme})
	w.must(err)
}

func (w *world) close() {
	w.drover.Kill()
	if doubled := w.cloud.Doubled(); len(doubled) > 0 {
		w.Errorf("these Machines had two servers at once: %v", doubled)
	}
	var said string
	if w.autoscaler != nil {
		output, err := os.ReadFile(w.autoscaler.Log)
		w.must(err)
		said = string(output)
	}
	for line := range strings.Lines(said) {
		if strings.Contains(line, "forbidden") {
			w.Errorf("the example's RBAC falls short: %s", line)
			break
		}
	}
	if w.Failed() {
		state, _ := w.plane.Kubectl(context.Background(), nil, "get", "dmd,dma,nodes,pods,events")
		w.Logf("%s\nDrover:\n%s\nThe autoscaler:\n%s", state, w.drover.Tail(), said[max(len(said)-10000, 0):])
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) await(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(500 * time.Millisecond) {
		if w.always != nil {
			w.always()
		}
		if holds() {
			return
		}
		for _, process := range []*lab.Process{w.drover, w.autoscaler} {
			if process != nil && ended(process) {
				w.Fatalf("%s ended while waiting for %s", process.Log, what)
			}
		}
		if time.Now().After(deadline) {
			w.Fatalf("timed out waiting for %s", what)
		}
	}
}

func ended(process *lab.Process) bool {
	select {
	case <-process.Ended():
		return true
	default:
		return false
	}
}

// pass gives what must not happen the time to.
func (w *world) pass(span time.Duration) {
	w.Helper()
	end := time.Now().Add(span)
	w.await("time to pass", func() bool { return time.Now().After(end) })
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}
