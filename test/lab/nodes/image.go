package nodes

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	registry "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"drover.dev/drover/test/lab"
)

// Busybox is a container image that every server has. By default it sleeps.
const Busybox = "lab.invalid/busybox:1"

// A server's users are the host's from firstUser on, who own nothing else.
const firstUser, users = 0x70000000, 0x10000

var (
	//go:embed image.sh
	imageScript string
	// guest is laid over Debian's files.
	//go:embed guest
	guest embed.FS
)

// buildImage returns the folder with Debian's files, which is kept until the recipe changes.
func buildImage(ctx context.Context) (string, error) {
	programs, err := lab.FindPrograms(ctx, "kube-scheduler", "kubeadm", "kubelet")
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(imageScript))
	// Only root may enter the parent, so that no user of the host reaches a server's programs.
	parent := filepath.Join(cache, "drover", "nodes")
	dir := filepath.Join(parent, fmt.Sprintf("%x-%s", sum[:6], lab.KubernetesVersion))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintln(os.Stderr, "Building the servers' image in", dir)
	build := exec.CommandContext(ctx, "bash", "-c", imageScript, "image.sh", dir, strconv.Itoa(firstUser), programs["kubeadm"], programs["kubelet"])
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	build.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL}
	return dir, build.Run()
}

// writeGuest writes the lab's own layer of the image.
func writeGuest(dir, debian string) error {
	container, err := busyboxImage(filepath.Join(debian, "bin/busybox"))
	if err != nil {
		return fmt.Errorf("making %s: %w", Busybox, err)
	}
	files := map[string][]byte{"/usr/local/share/images/busybox.tar": container}
	if err := fs.WalkDir(guest, "guest", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "guest")], err = guest.ReadFile(path)
		}
		return err
	}); err != nil {
		return err
	}
	return writeLayer(dir, files)
}

// writeLayer writes files that belong to a server's root. Scripts are executable.
func writeLayer(dir string, files map[string][]byte) error {
	for path, content := range files {
		path, mode := filepath.Join(dir, path), os.FileMode(0o644)
		if bytes.HasPrefix(content, []byte("#!")) {
			mode = 0o755
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, mode)); err != nil {
			return err
		}
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, firstUser, firstUser))
	})
}

func busyboxImage(path string) ([]byte, error) {
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var files, out bytes.Buffer
	archive := tar.NewWriter(&files)
	err = archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))})
	_, written := archive.Write(program)
	// Its shell finds the other commands without links.
	if err := errors.Join(err, written, archive.WriteHeader(&tar.Header{Name: "bin/sh", Typeflag: tar.TypeSymlink, Linkname: "busybox"}), archive.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &registry.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: registry.RootFS{Type: "layers"},
		Config: registry.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"sh", "-c", "trap exit TERM; sleep inf & wait"}},
	})
	if err == nil {
		image, err = mutate.AppendLayers(image, layer)
	}
	if err == nil {
		err = tarball.Write(name.MustParseReference(Busybox), image, &out)
	}
	return out.Bytes(), err
}
