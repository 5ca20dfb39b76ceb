//go:build e2e

package cluster

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"drover.dev/drover/test/lab/nodes"
)

// transcript is a console that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (c *transcript) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(text)
}

func (c *transcript) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// boot returns a server that no cloud made, once it has run its user data.
func boot(t *testing.T, spec nodes.Spec) *nodes.Server {
	t.Helper()
	console := &transcript{}
	spec.Console = console
	server, err := servers.Create(spec)
	must(t, err)
	t.Cleanup(func() {
		if err := server.Delete(); err != nil || t.Failed() {
			t.Errorf("deleting the server: %v; its console:\n%s", err, tail(console.String()))
		}
	})
	must(t, server.Start(t.Context()))
	await(t, "the boot", func() bool { return strings.Contains(console.String(), "Boot finished") })
	return server
}

func bareServer(t *testing.T) *nodes.Server {
	t.Helper()
	return boot(t, nodes.Spec{Hostname: "bare", InstanceID: "i-1", Addresses: []netip.Addr{servers.NewRange().Next()}})
}

func shell(t *testing.T, server *nodes.Server, script string) string {
	t.Helper()
	output, err := server.Exec(t.Context(), "sh", "-ec", script)
	must(t, err)
	return strings.TrimSpace(output)
}

// Each attempt would change nothing even if it were allowed: it names what does not exist, or only asks for access.
func TestAServerCannotChangeTheHost(t *testing.T) {
	t.Parallel()
	server := bareServer(t)
	for what, attempt := range map[string]struct{ script, refusal string }{
		// The kernel checks the capability before it looks for the file or the module.
		"swap":                {"swapoff /no-such-file", "Not superuser"},
		"a module":            {"rmmod --force no_such_module", "Operation not permitted|Function not implemented"},
		"a sysctl":            {": >>/proc/sys/vm/swappiness", "Read-only file system|Permission denied"},
		"a sysctl, remounted": {"mount -t proc proc /mnt; : >>/mnt/sys/vm/swappiness", "Permission denied"},
		"a cgroup":            {": >>$(find /sys/fs/cgroup -maxdepth 2 -name cgroup.procs -print -quit)", "Read-only file system|Permission denied"},
		"the cgroups' mount":  {"mount -o remount,bind,rw /sys/fs/cgroup", "permission denied"},
		"a device":            {"mknod /tmp/zero c 1 5", "Operation not permitted"},
	} {
		if output, err := server.Exec(t.Context(), "sh", "-ec", attempt.script); err == nil || !regexp.MustCompile(attempt.refusal).MatchString(output) {
			t.Errorf("%s: got %q and %v, want %q", what, output, err, attempt.refusal)
		}
	}
	equal(t, "writable mounts of the kernel's settings", shell(t, server,
		`findmnt --list --noheadings --options rw --output TARGET | grep -E '^/(sys|proc/sys$)' || true`), "")

	const forwarding = "/proc/sys/net/ipv4/conf/lo/forwarding"
	before, err := os.ReadFile(forwarding)
	must(t, err)
	other := map[string]string{"0\n": "1", "1\n": "0"}[string(before)]
	equal(t, "its own network's sysctl", shell(t, server, "echo "+other+" >"+forwarding+"; cat "+forwarding), other)
	after, err := os.ReadFile(forwarding)
	must(t, err)
	equal(t, "the lab's", string(after), string(before))
}

func TestTheLabHasNoWayOut(t *testing.T) {
	t.Parallel()
	routes, err := os.ReadFile("/proc/net/route")
	must(t, err)
	_, table, _ := strings.Cut(string(routes), "\n")
	for route := range strings.Lines(table) {
		if fields := strings.Fields(route); fields[0] != "lab0" || fields[1] == "00000000" {
			t.Errorf("a route leads out: %s", route)
		}
	}
}

// processesOf counts what runs in a process namespace.
func processesOf(t *testing.T, namespace string) (count int) {
	t.Helper()
	links, err := filepath.Glob("/proc/[0-9]*/ns/pid")
	must(t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); target == namespace {
			count++
		}
	}
	return count
}

// It is not parallel, as the kernel gives a namespace's number to the next one.
func TestAServerHangsResumesAndStops(t *testing.T) {
	server := bareServer(t)
	namespace := shell(t, server, "echo kept >/root/file; echo lost >/run/file; readlink /proc/self/ns/pid")
	state := func() string { return shell(t, server, "ps -C containerd -o state=") }
	must(t, server.SetHung(t.Context(), true))
	await(t, "containerd to freeze", func() bool { return state() == "T" })
	must(t, server.SetHung(t.Context(), false))
	await(t, "containerd to go on", func() bool { return state() != "T" })

	equal(t, "it has processes", processesOf(t, namespace) > 0, true)
	server.Stop()
	equal(t, "processes once it is off", processesOf(t, namespace), 0)
	_, err := server.Exec(t.Context(), "true")
	equal(t, "a command while it is off", err, nodes.ErrOff)
	must(t, server.Start(t.Context()))
	equal(t, "files after a start", shell(t, server, "cat /root/file /run/file 2>/dev/null || true"), "kept")
}
