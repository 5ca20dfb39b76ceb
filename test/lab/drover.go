package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/rest"
)

// BuildDrover builds the shipped binary into a folder, and returns its path.
func BuildDrover(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "drover")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", path, "drover.dev/drover/cmd/drover").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building drover: %w\n%s", err, output)
	}
	return path, nil
}

// StartDrover starts "drover run" with the credentials. Its kubeconfig and drover.log go in dir.
func StartDrover(binary, dir string, config *rest.Config, flags ...string) (*Process, error) {
	kubeconfig, err := os.CreateTemp(dir, "drover-*.kubeconfig")
	if err != nil {
		return nil, err
	}
	defer kubeconfig.Close()
	if _, err := kubeconfig.Write(Kubeconfig(config)); err != nil {
		return nil, err
	}
	return StartProcess(filepath.Join(dir, "drover.log"), binary, append([]string{
		"run", "--kubeconfig", kubeconfig.Name(), "--metrics-bind-address=0", "--health-probe-bind-address=0",
	}, flags...)...)
}
