//go:build e2e

// Package node boots the user data that Drover sends in a QEMU guest, and has a real kubelet join.
package node

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"drover.dev/drover/internal/lab"
)

// These tell the test, inside its network namespace, where the things are that needed a network to make.
const (
	imageVariable  = "DROVER_E2E_IMAGE"
	binaryVariable = "DROVER_E2E_BINARY"
)

func TestMain(m *testing.M) {
	if os.Getenv(imageVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runIsolated(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runIsolated runs this program again in a network namespace, which has no route out and ends with it.
func runIsolated(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return errors.New("this test needs root, to build its image and make a network namespace")
	}
	programs, err := lab.FindPrograms(ctx, "kube-scheduler", "kubeadm", "kubelet")
	if err != nil {
		return err
	}
	image, err := buildImage(ctx, filepath.Dir(programs["kubeadm"]))
	if err != nil {
		return fmt.Errorf("building the guest's image: %w", err)
	}
	dir, err := os.MkdirTemp("", "drover-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := lab.BuildDrover(ctx, dir)
	if err != nil {
		return err
	}
	// The death signal is tied to the thread that forks.
	runtime.LockOSThread()
	again := exec.CommandContext(ctx, os.Args[0], os.Args[1:]...)
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	again.Env = append(os.Environ(), imageVariable+"="+image, binaryVariable+"="+binary, "NO_PROXY=*", "no_proxy=*")
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return again.Run()
}

// buildImage returns the folder with the guest's image, which is kept until the recipe changes.
func buildImage(ctx context.Context, programs string) (string, error) {
	recipe, err := os.ReadFile("image.sh")
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(recipe)
	dir := filepath.Join(cache, "drover", fmt.Sprintf("node-%x-%s", sum[:6], lab.KubernetesVersion))
	if _, err := os.Stat(filepath.Join(dir, "disk.qcow2")); err == nil {
		return dir, nil
	}
	fmt.Fprintln(os.Stderr, "Building the guest's image in", dir)
	build := exec.CommandContext(ctx, "./image.sh", dir, programs)
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	return dir, build.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
