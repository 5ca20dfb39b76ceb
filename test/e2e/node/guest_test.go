//go:build e2e

package node

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/lab"
)

// hostAddress shares a subnet with the addresses that the simulated cloud gives out.
const (
	hostAddress = "198.18.0.254"
	proxyPort   = "3128"
	mirrorHost  = "mirror.invalid"
)

func run(t *testing.T, dir string, command ...string) {
	t.Helper()
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Dir = dir
	if output, err := process.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
}

// makeNetwork makes the link between the host and the guest. Nothing else can be reached from either.
func makeNetwork(t *testing.T) {
	t.Helper()
	for _, command := range []string{"link set lo up", "tuntap add tap0 mode tap", "addr add " + hostAddress + "/24 dev tap0", "link set tap0 up"} {
		run(t, "", append([]string{"ip"}, strings.Fields(command)...)...)
	}
}

// servePackages runs a proxy that knows one host, the mirror, and counts the packages fetched through it.
func servePackages(t *testing.T, repository string) *atomic.Int32 {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", net.JoinHostPort(hostAddress, proxyPort))
	must(t, err)
	minor := lab.KubernetesVersion[:strings.LastIndex(lab.KubernetesVersion, ".")]
	files := http.StripPrefix("/k8s/core:/stable:/v"+minor+"/deb", http.FileServer(http.Dir(repository)))
	var fetched atomic.Int32
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Host != mirrorHost {
			http.NotFound(w, request)
			return
		}
		if strings.HasSuffix(request.URL.Path, ".deb") {
			fetched.Add(1)
		}
		files.ServeHTTP(w, request)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return &fetched
}

// guest is the virtual machine behind a simulated server.
type guest struct {
	*lab.Process
	dir string
}

// boot starts a guest with the server's address and user data, and powers it off when the server is deleted.
func boot(t *testing.T, image string, cloud *simcore.Cloud, server simcore.Server) *guest {
	t.Helper()
	g := &guest{dir: t.TempDir()}
	for name, content := range map[string]string{
		"user-data":      string(server.UserData),
		"meta-data":      "instance-id: " + server.ID + "\n",
		"network-config": fmt.Sprintf("{version: 2, ethernets: {eth0: {addresses: [%s/24]}}}\n", server.Address),
	} {
		must(t, os.WriteFile(filepath.Join(g.dir, name), []byte(content), 0o600))
	}
	run(t, g.dir, "genisoimage", "-quiet", "-o", "seed.iso", "-V", "cidata", "-J", "-r", "user-data", "meta-data", "network-config")
	run(t, g.dir, "qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", filepath.Join(image, "disk.qcow2"), "disk.qcow2")
	var err error
	g.Process, err = lab.StartProcess(filepath.Join(g.dir, "qemu.log"), "qemu-system-x86_64",
		"-accel", "tcg", "-machine", "q35", "-cpu", "qemu64", "-m", "1536", "-nodefaults", "-display", "none", "-no-reboot",
		"-serial", "file:"+filepath.Join(g.dir, "console.log"), "-kernel", filepath.Join(image, "vmlinuz"), "-initrd", filepath.Join(image, "initrd.img"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off ipv6.disable=1 systemd.mask=serial-getty@ttyS0.service",
		"-drive", "if=virtio,cache=unsafe,file="+filepath.Join(g.dir, "disk.qcow2"), "-drive", "if=virtio,format=raw,readonly=on,file="+filepath.Join(g.dir, "seed.iso"),
		"-netdev", "tap,id=n,ifname=tap0,script=no,downscript=no", "-device", "virtio-net-pci,netdev=n", "-device", "virtio-rng-pci")
	must(t, err)
	go func() {
		for len(cloud.Live()) > 0 && t.Context().Err() == nil {
			time.Sleep(100 * time.Millisecond)
		}
		g.Kill()
	}()
	t.Cleanup(func() {
		g.Kill()
		if t.Failed() {
			t.Logf("QEMU:\n%s\nThe console:\n%s", g.Tail(), g.console())
		}
	})
	return g
}

func (g *guest) console() string {
	text, _ := os.ReadFile(filepath.Join(g.dir, "console.log"))
	return string(text)
}

func (g *guest) off() bool {
	select {
	case <-g.Ended():
		return true
	default:
		return false
	}
}
