package integration

import (
	"bytes"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/loopback"
)

// startReplica runs the binary with leader election, on the lease of the world's namespace.
func (w *world) startReplica(flags ...string) *lab.Process {
	w.Helper()
	if find[rbacv1.Role](w, "lease") == nil {
		w.create(
			&rbacv1.Role{ObjectMeta: w.meta("lease"), Rules: []rbacv1.PolicyRule{
				{APIGroups: []string{"", coordinationv1.GroupName}, Resources: []string{"leases", "events"}, Verbs: []string{"get", "create", "update", "patch"}},
			}},
			&rbacv1.RoleBinding{
				ObjectMeta: w.meta("lease"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "lease"},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: deploy.DefaultNamespace, Name: "drover"}},
			},
		)
	}
	return w.startBinary(append(flags, "--leader-elect")...)
}

func (w *world) leader() string {
	w.Helper()
	if lease := find[coordinationv1.Lease](w, "drover"); lease != nil && lease.Spec.HolderIdentity != nil {
		return *lease.Spec.HolderIdentity
	}
	return ""
}

// The leader is frozen at the worst moment: it has recorded an attempt, and is about to send its create. When it
// wakes, that Machine has been given up, and its cache lacks the Machines of the servers that run.
func TestLeaderFrozenPastItsLease(t *testing.T) {
	w := newWorld(t)
	var first atomic.Pointer[lab.Process]
	var frozen atomic.Bool
	freeze := sync.OnceFunc(func() {
		if err := lab.Freeze(first.Load()); err != nil {
			t.Error(err)
		}
		frozen.Store(true)
	})
	w.proxy().Set(lab.Tap{After: func(_ *http.Request, body []byte, status int) bool {
		if bytes.Contains(body, []byte(`"Sending"`)) && status < 300 {
			freeze()
		}
		return true
	}})
	first.Store(w.startReplica())
	w.createBase()
	edit(w, accountName, func(a *v1.CloudAccount) {
		a.Spec.CreateSettleTimeout, a.Spec.Orphans = "5s", v1.OrphanPolicy{Policy: v1.OrphanDelete, GracePeriod: "1s"}
	})
	w.createPool(1)
	w.await("the leader to be frozen", frozen.Load)
	doubtful, former := w.machines()[0], w.leader()

	w.config = shipped
	w.startReplica()
	w.await("the other replica to give the attempt up", func() bool {
		machine := find[v1.Machine](w, doubtful.Name)
		return machine == nil || machine.Spec.Attempt.Outcome == v1.OutcomeAbandoned
	})
	equal(w, "the lease has changed hands", w.leader() != former, true)
	w.setSettleTimeout("10m")
	w.delete(&doubtful)
	w.scale(2)
	w.awaitReady(2)
	live := w.cloud.Live()

	first.Load().Signal(syscall.SIGCONT)
	w.await("the former leader to exit", func() bool {
		select {
		case <-first.Load().Ended():
			return true
		default:
			return false
		}
	})
	w.await("its late server, if it made one, to be deleted", func() bool { return len(w.cloud.Live()) == 2 })
	t.Log("creates that it sent after it woke:", w.cloud.Calls(simcore.OpCreate)-len(live))
	atMost(w, "creates", w.cloud.Calls(simcore.OpCreate), 3)
	for _, server := range live {
		equal(w, server.Name+" runs, and has its Machine", w.server(server.Name).Gone.IsZero() && find[v1.Machine](w, server.Name) != nil, true)
	}
	w.awaitReady(2)
	equal(w, "Machines", len(w.machines()), 2)
}

func TestTwoDroversSideBySide(t *testing.T) {
	left := newWorld(t)
	right := newWorldOn(t, vultrCloud)
	for _, w := range []*world{left, right} {
		w.createBase()
		w.createPool(1)
	}
	address := loopback.Address()
	first := left.startReplica("--metrics-bind-address", address)
	left.awaitReady(1)
	equal(right, "the other namespace's pool is untouched", len(right.pool().Finalizers)+len(right.pool().Status.Conditions)+right.cloud.Calls(), 0)

	right.startReplica()
	right.awaitReady(1)
	equal(left, "each holds a lease of its own", left.leader() != "" && right.leader() != "" && left.leader() != right.leader(), true)
	// It has the series of control planes and backups, and without Secrets calls nothing.
	left.create(&v1.WorkloadCluster{ObjectMeta: left.meta("made"), Spec: v1.WorkloadClusterSpec{ClusterUID: "uid", ControlPlane: &v1.ControlPlane{
		Endpoint: "127.0.0.1:6443", Backup: &v1.Backup{S3: v1.S3Store{URL: "http://127.0.0.1/bucket", SecretRef: v1.SecretRef{Name: "none"}}},
	}}})
	var exposed string
	left.await("the Machine to be counted", func() bool {
		exposed = left.fetch("http://" + address + "/metrics")
		return strings.Contains(exposed, "drover_etcd_backup_age_seconds") && strings.Contains(exposed, "drover_control_plane_ready") &&
			strings.Contains(exposed, `drover_machines{cluster="home",namespace="`+left.namespace+`",phase="Joined",reason="Ready"} 1`)
	})
	equal(left, "its metrics name the other's namespace", strings.Contains(exposed, `"`+right.namespace+`"`), false)
	t.Run("monitoring names only what is exposed", func(t *testing.T) { wantMonitoringExposed(t, exposed) })

	first.Kill()
	left.scale(0)
	right.scale(0)
	right.await("the remaining Drover to scale its own pool", func() bool { return len(right.cloud.Live()) == 0 })
	equal(left, "servers of the Drover that is down", len(left.cloud.Live()), 1)
}

var (
	metricPattern = regexp.MustCompile(`\b((?:drover|controller_runtime|workqueue|rest_client|process|go)_\w+)(?:\{([^}]*)\})?`)
	labelPattern  = regexp.MustCompile(`(\w+)(?:=~|!~|!=|=)\\?"`)
)

// labelsByMetric returns the metrics that a text names, each with the labels that it is named with.
func labelsByMetric(text string) map[string]map[string]bool {
	named := map[string]map[string]bool{}
	for _, metric := range metricPattern.FindAllStringSubmatch(text, -1) {
		if named[metric[1]] == nil {
			named[metric[1]] = map[string]bool{}
		}
		for _, label := range labelPattern.FindAllStringSubmatch(metric[2], -1) {
			named[metric[1]][label[1]] = true
		}
	}
	return named
}

func wantMonitoringExposed(t *testing.T, scrape string) {
	t.Helper()
	exposed := labelsByMetric(scrape)
	const manual = "docs/monitoring.md"
	for _, file := range []string{"deploy/monitoring/alerts.yaml", "deploy/monitoring/alerts_test.yaml", "deploy/monitoring/dashboard.json", manual} {
		content, err := os.ReadFile("../../" + file)
		named := labelsByMetric(string(content))
		if err != nil || len(named) == 0 {
			t.Fatalf("%s names no metric: %v", file, err)
		}
		for metric, labels := range named {
			// Prometheus adds this one.
			delete(labels, "instance")
			if has := exposed[metric]; has == nil || slices.ContainsFunc(slices.Collect(maps.Keys(labels)), func(label string) bool { return !has[label] }) {
				t.Errorf("%s names %s with the labels %v, and the controller exposes %v", file, metric, labels, has)
			}
		}
		for _, declared := range regexp.MustCompile(`# TYPE (drover_\w+)`).FindAllStringSubmatch(scrape, -1) {
			if file == manual && named[declared[1]] == nil {
				t.Errorf("%s lacks %s", file, declared[1])
			}
		}
	}
}
