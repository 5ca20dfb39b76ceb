//go:build e2e

package openstack

import (
	"os"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

// longBuild is how many seconds a slow server stays in BUILD. Nova finishes the build before it deletes it.
const longBuild = "150"

// connect returns the lab's roomy project, and the one with a quota of two servers.
func connect(t *testing.T) (roomy, tight *project) {
	t.Helper()
	file, err := os.ReadFile(os.Getenv("OS_CLIENT_CONFIG_FILE"))
	var parsed struct {
		Clouds map[string]struct {
			Auth map[string]string `json:"auth"`
		} `json:"clouds"`
	}
	if err != nil || yaml.Unmarshal(file, &parsed) != nil || !strings.HasPrefix(parsed.Clouds["lab"].Auth["auth_url"], "http://127.0.0.1:") {
		t.Fatal("OS_CLIENT_CONFIG_FILE is not that of the lab on loopback: run make e2e-openstack")
	}
	open := func(name string) *project {
		auth := parsed.Clouds[name].Auth
		p := &project{secret: map[string]string{"clouds.yaml": string(file), "cloud": name}, keystone: auth["auth_url"], patience: 10 * time.Minute, poll: time.Second}
		p.logIn(t, name, auth["password"])
		return p
	}
	return open("lab"), open("lab-tight")
}

// This needs no real cloud, but is too heavy for make test.
func TestTwoHundredMachinesAtRestOnTheSimulator(t *testing.T) {
	w := newWorld(t, simulated(t, 0))
	w.patience, w.poll = 10*time.Minute, 2*time.Second
	w.createCluster(everything())
	w.createPool("workers", 200, small(nil))
	w.awaitMachines(201, v1.ReasonReady)
	pass := func(minutes int) int {
		for range 2 * minutes {
			w.clock.Jump(30 * time.Second)
			time.Sleep(300 * time.Millisecond)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.calls
	}
	before := pass(5)
	calls := pass(20) - before
	t.Log(calls, "calls in 20 minutes")
	equal(w, "at most 6 calls a minute", calls <= 6*20, true)
}
