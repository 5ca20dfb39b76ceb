//go:build e2e

// Package autoscaler runs the real cluster-autoscaler and scheduler with the shipped binary, on a simulated cloud
// with simulated kubelets. The autoscaler sees a whole cluster, so each test has a control plane of its own.
package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"drover.dev/drover/test/lab"
)

// The paths of the programs under test.
var autoscalerBinary, droverBinary string

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if os.Getenv("AUTOSCALER_BIN") == "" {
		return errors.New("set AUTOSCALER_BIN to the path of a cluster-autoscaler for Kubernetes " + lab.KubernetesVersion)
	}
	if autoscalerBinary, err = exec.LookPath(os.Getenv("AUTOSCALER_BIN")); err != nil {
		return fmt.Errorf("AUTOSCALER_BIN: %w", err)
	}
	dir, err := os.MkdirTemp("", "drover-autoscaler-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if droverBinary, err = lab.BuildDrover(context.Background(), dir); err == nil {
		m.Run()
	}
	return err
}
