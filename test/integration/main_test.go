// Package integration tests Drover's behaviour against a real API server, with the real drivers talking to
// simulated clouds. Each test has its own namespace, cloud, clock and controller.
package integration

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"drover.dev/drover/internal/cloud/metal3/metal3sim"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/test/lab"
)

var (
	plane *lab.ControlPlane
	// admin reads from the API server itself, and may do anything.
	admin client.WithWatch
	// shipped has only the permissions that drover install gives.
	shipped *rest.Config

	binary = sync.OnceValues(func() (string, error) { return lab.BuildDrover(context.Background(), plane.Dir) })

	cleanupMu sync.Mutex
	cleanups  []func()
)

// atExit runs cleanup after the last test, for what tests share.
func atExit(cleanup func()) {
	cleanupMu.Lock()
	defer cleanupMu.Unlock()
	cleanups = append(cleanups, cleanup)
}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	// Under the race detector, collecting garbage is much of the work.
	debug.SetGCPercent(300)
	code := 1
	if err := setUp(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "starting the lab:", err)
	} else {
		code = m.Run()
	}
	for _, cleanup := range cleanups {
		cleanup()
	}
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	if plane, err = lab.Start(ctx, lab.Options{CRDs: metal3sim.CRD}); err != nil {
		return err
	}
	atExit(plane.Stop)
	scheme := kube.Scheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		return err
	}
	if admin, err = client.NewWithWatch(plane.Admin, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	shipped, err = plane.AsDrover(ctx)
	return err
}
