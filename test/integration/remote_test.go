package integration

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

// workloadPlane is a second cluster, where Drover has only what drover install --workload gives it.
var workloadPlane = sync.OnceValues(func() (*lab.ControlPlane, error) {
	second, err := lab.Start(context.Background(), lab.Options{Workload: true})
	if err == nil {
		atExit(second.Stop)
	}
	return second, err
})

// remoteWorld is a world whose Nodes join workloadPlane. Drover reaches it through a proxy, and kubelets directly.
type remoteWorld struct {
	*world
	remote *lab.ControlPlane
	route  *lab.Proxy
	// credentials are what the cluster's kubeconfig holds at first.
	credentials *rest.Config
}

func newRemoteWorld(t *testing.T) *remoteWorld {
	t.Helper()
	return remoteOf(newWorld(t))
}

func remoteOf(base *world) *remoteWorld {
	base.Helper()
	w := &remoteWorld{world: base}
	var err error
	w.remote, err = workloadPlane()
	w.must(err)
	w.route, err = w.remote.NewProxy()
	w.must(err)
	w.Cleanup(w.route.Close)
	direct, err := w.remote.AsDrover(w.ctx)
	w.must(err)
	w.credentials, w.kubelets.Plane = w.route.Through(direct), w.remote
	w.reconnect()
	w.createAccount(simcore.Token)
	w.createRemoteCluster(clusterName, lab.Kubeconfig(w.credentials))
	return w
}

func (w *world) createRemoteCluster(name string, kubeconfig []byte) {
	w.Helper()
	w.create(
		&corev1.Secret{ObjectMeta: w.meta(name), Data: map[string][]byte{"value": kubeconfig}},
		&v1.WorkloadCluster{ObjectMeta: w.meta(name), Spec: v1.WorkloadClusterSpec{KubeconfigSecretRef: &v1.SecretRef{Name: name}}},
	)
}

func (w *remoteWorld) up(replicas int32, edits ...func(*v1.MachineDeployment)) {
	w.Helper()
	w.start()
	w.createPool(replicas, edits...)
	w.awaitReady(replicas)
}

func (w *remoteWorld) setKubeconfig(config *rest.Config) {
	w.Helper()
	edit(w.world, clusterName, func(s *corev1.Secret) { s.Data["value"] = lab.Kubeconfig(config) })
}

func (w *world) editCluster(change func(*v1.WorkloadClusterSpec)) {
	w.Helper()
	edit(w, clusterName, func(c *v1.WorkloadCluster) { change(&c.Spec) })
}

// disconnect cuts Drover off from the cluster, and waits until it has noticed.
func (w *remoteWorld) disconnect() {
	w.Helper()
	w.route.Set(lab.Tap{Before: func(*http.Request, []byte) bool { return false }})
	w.route.Cut()
	w.awaitSkipping(10*time.Second, "the outage to show", func() bool { return w.clusterCondition(clusterName, v1.ConditionReachable).IsFalse() })
}

// reconnect lets calls through. They count as traffic, which a jump of the clock waits for.
func (w *remoteWorld) reconnect() {
	w.route.Set(lab.Tap{Open: &w.traffic.open})
}

func (w *world) clusterCondition(name, kind string) model.Verdict {
	w.Helper()
	return model.Condition(get[v1.WorkloadCluster](w, name).Status.Conditions, kind)
}

// awaitCluster waits until a condition of the cluster has the reason, and its message all the words.
func (w *world) awaitCluster(step time.Duration, kind, reason string, words ...string) {
	w.Helper()
	w.awaitSkipping(step, fmt.Sprintf("%s to show %s %q", kind, reason, words), func() bool {
		return says(w.clusterCondition(clusterName, kind), reason, words...)
	})
}

// countMachines counts the Machines whose condition has the status and the reason.
func (w *world) countMachines(kind string, status metav1.ConditionStatus, reason string) int {
	w.Helper()
	count := 0
	for _, machine := range w.machines() {
		if verdict := model.Condition(machine.Status.Conditions, kind); verdict.Status == status && verdict.Reason == reason {
			count++
		}
	}
	return count
}

// createLoneMachine creates a Machine without a pool. Its name gets the namespace's, as Nodes share a cluster.
func (w *world) createLoneMachine(name string, edits ...func(*v1.Machine)) string {
	w.Helper()
	machine := &v1.Machine{ObjectMeta: w.meta(w.namespace + "-" + name)}
	machine.Spec.ClusterName, machine.Spec.MachineTemplateSpec = clusterName, w.templateSpec()
	for _, edit := range edits {
		edit(machine)
	}
	w.create(machine)
	return machine.Name
}

// remoteNode returns nil if the Node does not exist.
func (w *remoteWorld) remoteNode(name string) *corev1.Node {
	w.Helper()
	node, err := w.remote.Client.CoreV1().Nodes().Get(w.ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.must(err)
	return node
}

// tokenExpiry returns when a Machine's token expires, or the zero time if it is not published.
func (w *remoteWorld) tokenExpiry(machine string) time.Time {
	w.Helper()
	selector := v1.LabelMachineID + "=" + w.server(machine).Owner.Machine
	list, err := w.remote.Client.CoreV1().Secrets(metav1.NamespaceSystem).List(w.ctx, metav1.ListOptions{LabelSelector: selector})
	w.must(err)
	if len(list.Items) == 0 {
		return time.Time{}
	}
	expiry, err := time.Parse(time.RFC3339, string(list.Items[0].Data["expiration"]))
	w.must(err)
	return expiry
}

// createSilentClusters makes clusters that accept connections and never answer, each with one Machine.
func (w *remoteWorld) createSilentClusters(count int) {
	w.Helper()
	// The kernel completes the handshake, and nothing ever reads.
	listener, err := (&net.ListenConfig{}).Listen(w.ctx, "tcp", "127.0.0.1:0")
	w.must(err)
	w.Cleanup(func() { _ = listener.Close() })
	config := rest.CopyConfig(w.credentials)
	config.Host = "https://" + listener.Addr().String()
	for i := range count {
		name := fmt.Sprintf("silent-%d", i)
		w.createRemoteCluster(name, lab.Kubeconfig(config))
		w.createLoneMachine(name, func(m *v1.Machine) { m.Spec.ClusterName, m.Spec.Instance.Image = name, lab.BrokenImage })
	}
}

func (w *world) wantNoRepair() {
	w.Helper()
	equal(w, "deletes and reboots", w.cloud.Calls(simcore.OpDelete, simcore.OpPower), 0)
	equal(w, "servers ever created", len(w.cloud.Created()), len(w.machines()))
}
