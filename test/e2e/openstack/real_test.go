//go:build e2e

package openstack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/test/lab"
)

var management Management

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	plane, err := lab.Start(context.Background(), lab.Options{})
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting the lab:", err)
		os.Exit(1)
	}
	admin, adminErr := client.New(plane.Admin, client.Options{Scheme: kube.Scheme()})
	shipped, err := plane.AsDrover(context.Background())
	management = Management{Plane: plane, Admin: admin, Shipped: shipped}
	code := 1
	if err := errors.Join(adminErr, err); err != nil {
		fmt.Fprintln(os.Stderr, "connecting to the lab:", err)
	} else {
		code = m.Run()
	}
	plane.Stop()
	os.Exit(code)
}

func TestOpenStack(t *testing.T) {
	roomy, tight := connect(t)
	management.run(t, roomy, tight)
}

// The simulator has no server groups' members or key pairs, and takes any application credential's id.
func TestApplicationCredentialServerGroupAndKeyPair(t *testing.T) {
	p, _ := connect(t)
	name, credentials := fmt.Sprint("test-", time.Now().Unix()), "/users/"+p.user+"/application_credentials"
	secret := rand.Text()
	credential := p.add(t, "identity", credentials, "application_credential", fmt.Sprintf(`"name": %q, "secret": %q`, name, secret))
	group := p.add(t, "compute", "/os-server-groups", "server_group", fmt.Sprintf(`"name": %q, "policy": "affinity"`, name))
	p.call(t, http.MethodPost, "compute", "/os-keypairs", fmt.Sprintf(`{"keypair": {"name": %q}}`, name), "")
	p.secret = map[string]string{"clouds.yaml": fmt.Sprintf(`clouds: {lab: {auth_type: v3applicationcredential, auth: {
  auth_url: %q, application_credential_id: %q, application_credential_secret: %q}}}`, p.keystone, credential.ID, secret)}

	w := management.newWorld(t, p)
	w.createCluster(nil)
	w.createMachine("solo", onPrivate(v1.OpenStackInstance{ServerGroup: name, KeyPair: name}))
	w.awaitMachines(1, v1.ReasonReady)
	server, groups := w.list(t, "servers", w.id)[0], w.items(t, "compute", "/os-server-groups", "server_groups")
	equal(w, "key pair", server.KeyPair, name)
	equal(w, "the server is in the group", slices.ContainsFunc(groups, func(g item) bool { return g.ID == group.ID && slices.Contains(g.Members, server.ID) }), true)
	w.deleteAll()
	p.call(t, http.MethodDelete, "compute", "/os-keypairs/"+name, "", "")
	p.call(t, http.MethodDelete, "compute", "/os-server-groups/"+group.ID, "", "")
	p.call(t, http.MethodDelete, "identity", credentials+"/"+credential.ID, "", "")
}

// This runs alone, as the histogram is the whole process's.
func TestNoReconcileWaitsForABuild(t *testing.T) {
	roomy, _ := connect(t)
	w := management.newWorld(t, roomy)
	before := reconcileTimes(w)
	w.createCluster(nil)
	w.createPool("slow", 5, onPrivate(v1.OpenStackInstance{Metadata: v1.Tags{"lab_boot_seconds": "120"}}))
	w.awaitMachines(5, v1.ReasonReady)
	w.deleteAll()
	after := reconcileTimes(w)
	bounds := slices.Sorted(maps.Keys(after))
	within := func(bound float64) uint64 { return after[bound] - before[bound] }
	total := within(bounds[len(bounds)-1])
	t.Logf("%d reconciles, %d of over a second, the longest within %g s", total, total-within(1),
		bounds[slices.IndexFunc(bounds, func(b float64) bool { return within(b) == total })])
	// On a busy machine one write to the API server can take seconds. A wait for a build would take minutes.
	equal(w, "reconciles of over 20 s", total-within(20), 0)
}

// reconcileTimes counts the reconciles of all controllers that took at most so many seconds.
func reconcileTimes(w *world) map[float64]uint64 {
	families, err := metrics.Registry.Gather()
	w.must(err)
	counts := map[float64]uint64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, bucket := range series.GetHistogram().GetBucket() {
				if family.GetName() == "controller_runtime_reconcile_time_seconds" {
					counts[bucket.GetUpperBound()] += bucket.GetCumulativeCount()
				}
			}
		}
	}
	return counts
}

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
		p := &project{
			secret: map[string]string{"clouds.yaml": string(file), "cloud": name}, keystone: auth["auth_url"],
			// Nova finishes a build before it deletes the server, so a longer one would hold the run up.
			patience: 20 * time.Minute, poll: time.Second, longBuild: "600", refusals: 50,
		}
		p.logIn(t, name, auth["password"])
		return p
	}
	return open("lab"), open("lab-tight")
}

// This needs no real cloud, but is too heavy for make test.
func TestTwoHundredMachinesAtRestOnTheSimulator(t *testing.T) {
	w := management.newWorld(t, simulated(t, 0))
	w.patience, w.poll = 30*time.Minute, 2*time.Second
	w.createCluster(everything())
	w.createPool("workers", 200, small(nil))
	w.await("every Machine", func() bool { return find[v1.WorkloadCluster](w, home).Status.ReadyMachines == 201 })
	w.poll = 200 * time.Millisecond
	calls := func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.calls
	}
	// Each jump waits for the listing that it makes due, or the count would flatter.
	callsPerMinute := func(over time.Duration) float64 {
		began, first := w.clock.Now(), calls()
		for w.clock.Since(began) < over {
			before := calls()
			w.clock.Jump(30 * time.Second)
			w.await("a listing", func() bool { return calls() > before })
		}
		return float64(calls()-first) / w.clock.Since(began).Minutes()
	}
	callsPerMinute(5 * time.Minute)
	// An hour holds every periodic call.
	rate := callsPerMinute(time.Hour)
	t.Logf("%.1f calls a minute", rate)
	equal(w, "at most 6 calls a minute", rate <= 6, true)
}
