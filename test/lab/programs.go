// Package lab is what the demo, the tests and the benchmarks share: a real control plane on loopback, and
// simulated kubelets. None of it is linked into the drover binary.
package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// KubernetesVersion is the version that the lab installs.
const KubernetesVersion = "1.34.3"

// Programs are the paths of the control plane's programs, by name.
type Programs map[string]string

var required = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"}

// FindPrograms looks in KUBEBUILDER_ASSETS, on PATH and in the cache folder. If some are still missing it
// fills the cache: from conda-forge if micromamba or conda is there, else from the official releases.
func FindPrograms(ctx context.Context, extra ...string) (Programs, error) {
	names := slices.Concat(extra, required)
	base, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("finding the cache folder: %w", err)
	}
	prefix := filepath.Join(base, "drover", "kube-"+KubernetesVersion)
	if programs := locate(names, ""); programs != nil {
		return programs, nil
	}
	if err := os.MkdirAll(filepath.Dir(prefix), 0o750); err != nil {
		return nil, err
	}
	// Test packages run side by side, and must not both install.
	lock, err := os.Create(prefix + ".lock")
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	bin := filepath.Join(prefix, "bin")
	if programs := locate(names, bin); programs != nil {
		return programs, nil
	}
	fmt.Fprintf(os.Stderr, "Installing Kubernetes %s and etcd into %s\n", KubernetesVersion, prefix)
	if err := install(ctx, prefix, names); err != nil {
		return nil, fmt.Errorf("installing the control plane's programs (or set KUBEBUILDER_ASSETS to a folder with %v): %w", names, err)
	}
	if programs := locate(names, bin); programs != nil {
		return programs, nil
	}
	return nil, fmt.Errorf("%s lacks some of %v after the install", bin, names)
}

// locate returns nil unless it finds every program. The cache comes before PATH, as its versions match.
func locate(names []string, cache string) Programs {
	programs := Programs{}
	for _, name := range names {
		for _, folder := range []string{os.Getenv("KUBEBUILDER_ASSETS"), cache} {
			if path, err := exec.LookPath(filepath.Join(folder, name)); folder != "" && err == nil && programs[name] == "" {
				programs[name] = path
			}
		}
		if programs[name] == "" {
			path, err := exec.LookPath(name)
			if err != nil {
				return nil
			}
			programs[name] = path
		}
	}
	return programs
}

func install(ctx context.Context, prefix string, names []string) error {
	for _, tool := range []string{"micromamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		// What an interrupted install left would make the tool refuse the folder.
		if err := os.RemoveAll(prefix); err != nil {
			return err
		}
		command := exec.CommandContext(ctx, tool, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+KubernetesVersion, "kubernetes-client="+KubernetesVersion, "etcd")
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", tool, err, output)
		}
		return nil
	}
	return officialReleases.download(ctx, filepath.Join(prefix, "bin"), names)
}
