//go:build e2e

// Package cluster runs the shipped binary against each cloud's simulator, whose servers boot in the lab of real
// Nodes and join a cluster with the real scheduler and controller manager.
package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cloud/metal3/metal3sim"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/nodes"
)

// patience is how long a test waits for what must happen. It is no claim about speed.
const patience = 5 * time.Minute

var (
	servers *nodes.Lab
	plane   *lab.ControlPlane
	// admin may do anything, and shipped only what drover install allows.
	admin   client.Client
	shipped *rest.Config

	binary = sync.OnceValues(func() (string, error) { return lab.BuildDrover(context.Background(), plane.Dir) })
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	// Nothing needs stopping: it all ends with the lab's namespaces.
	os.Exit(nodes.Isolate(func(isolated *nodes.Lab) int {
		servers = isolated
		if err := startCluster(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, "starting the cluster:", err)
			return 1
		}
		return m.Run()
	}))
}

func startCluster(ctx context.Context) (err error) {
	if plane, err = lab.Start(ctx, lab.Options{Address: net.ParseIP(nodes.Gateway), RealNodes: true, CRDs: metal3sim.CRD}); err != nil {
		return err
	}
	// Drover runs beside the cluster, and no Node has its image.
	if _, err := plane.Kubectl(ctx, nil, "--namespace", deploy.DefaultNamespace, "delete", "deployment", "drover"); err != nil {
		return err
	}
	scheme := kube.Scheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		return err
	}
	if admin, err = client.New(plane.Admin, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	shipped, err = plane.AsDrover(ctx)
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	awaitWithin(t, patience, what, holds)
}

func awaitWithin(t testing.TB, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func tail(text string) string { return text[max(len(text)-3000, 0):] }
