package nodes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// disk is a server's folder. Its root file system is mounted below it, and lasts through reboots.
type disk string

func (d disk) path(parts ...string) string { return filepath.Join(string(d), filepath.Join(parts...)) }

// create mounts a copy-on-write view of the image, with the files added.
func (d disk) create(layers string, files map[string][]byte) error {
	if err := errors.Join(os.Mkdir(d.path(), 0o755), mount("tmpfs", d.path(), "mode=755")); err != nil {
		return err
	}
	if err := errors.Join(writeLayer(d.path("changes"), files), os.Mkdir(d.path("work"), 0o700), os.Mkdir(d.path("root"), 0o755)); err != nil {
		return err
	}
	if err := mount("overlay", d.path("root"), fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", layers, d.path("changes"), d.path("work"))); err != nil {
		return err
	}
	// The kubelet cannot measure an overlay.
	for _, folder := range []string{"var/lib/kubelet", "var/lib/containerd", "dev"} {
		target := d.path("root", folder)
		if err := errors.Join(os.MkdirAll(target, 0o755), mount("tmpfs", target, fmt.Sprintf("mode=755,uid=%d,gid=%[1]d", firstUser))); err != nil {
			return err
		}
	}
	return errors.Join(d.makeDevices(), d.showCgroups())
}

// makeDevices makes the harmless devices. A server cannot make others.
func (d disk) makeDevices() (err error) {
	for name, number := range map[string][2]uint32{"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0}} {
		path := d.path("root/dev", name)
		err = errors.Join(err, unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))), os.Chmod(path, 0o666))
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx", "kmsg": "null",
	} {
		err = errors.Join(err, os.Symlink(target, d.path("root/dev", name)))
	}
	return errors.Join(err, os.Mkdir(d.path("root/dev/pts"), 0o755), os.Mkdir(d.path("root/dev/shm"), 0o755))
}

// showCgroups mounts the host's cgroups, which the kubelet must read. The kernel does not let a user namespace
// undo a read-only flag that it inherited.
func (d disk) showCgroups() error {
	target := d.path("cgroup")
	if err := errors.Join(os.Mkdir(target, 0o755), unix.Mount("/sys/fs/cgroup", target, "", unix.MS_BIND|unix.MS_REC, "")); err != nil {
		return fmt.Errorf("mounting the cgroups: %w", err)
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making the cgroups read-only: %w", err)
	}
	return nil
}

func (d disk) remove() error {
	return errors.Join(unix.Unmount(d.path(), unix.MNT_DETACH), os.Remove(d.path()))
}
