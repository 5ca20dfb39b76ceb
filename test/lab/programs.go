// Package lab is what the demo, the tests and the benchmarks share: a real control plane on loopback, and
// simulated kubelets. None of it is linked into the drover binary.
package lab

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"drover.dev/drover/internal/runtime/programs"
)

// KubernetesVersion is the version that the lab installs.
const KubernetesVersion = programs.KubernetesVersion

type (
	// Programs are the paths of the control plane's programs, by name.
	Programs = programs.Paths
	// Process is a child process that cannot outlive this one.
	Process = programs.Process
)

// FindPrograms finds or installs those that every lab needs, and the extra ones.
func FindPrograms(ctx context.Context, extra ...string) (Programs, error) {
	return programs.Find(ctx, os.Stderr, append(extra, "etcd", "kube-apiserver", "kube-controller-manager", "kubectl")...)
}

// StartProcess starts a program, and appends its output to a file.
func StartProcess(log, program string, arguments ...string) (*Process, error) {
	return programs.Start(log, exec.Command(program, arguments...)) //nolint:noctx // Kill ends it.
}

// Freeze sends SIGSTOP, and waits until every thread has stopped. On a busy machine, they run on for a while after the signal.
func Freeze(process *Process) error {
	process.Signal(syscall.SIGSTOP)
	_, err := syscall.Wait4(process.PID(), nil, syscall.WUNTRACED, nil)
	return err
}
