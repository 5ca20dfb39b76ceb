package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
)

func TestSilentClustersHoldNothingElseBack(t *testing.T) {
	w := newRemoteWorld(t)
	w.createSilentClusters(20)
	w.up(10)
	w.await("the silent clusters' servers to run", func() bool {
		return w.countMachines(v1.ConditionInstanceReady, metav1.ConditionTrue, v1.ReasonRunning) == 30
	})
	equal(w.world, "creates", w.cloud.Calls(simcore.OpCreate), 30)
	equal(w.world, "Machines whose Node is unknown", w.countMachines(v1.ConditionNodeReady, metav1.ConditionUnknown, v1.ReasonClusterUnreachable), 20)
	w.await("the cause to show", func() bool { return says(w.clusterCondition("silent-7", v1.ConditionReachable), v1.ReasonNoAnswer) })
	equal(w.world, "outages logged for one cluster", strings.Count(w.logged(), `unreachable" "cluster"={"name"="silent-7"`), 1)
}

// returnAfterAnHour plays an outage, and returns how long after the new connection its Nodes were linked.
func returnAfterAnHour(w *remoteWorld) time.Duration {
	w.Helper()
	w.up(2)
	// Two more join while Drover cannot see it, and one is created with a token that nobody knows yet.
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 10 * time.Minute })
	w.scale(4)
	w.await("the tokens to be published", func() bool {
		servers := w.cloud.Created()
		return len(servers) == 4 && !w.tokenExpiry(servers[2].Name).IsZero() && !w.tokenExpiry(servers[3].Name).IsZero()
	})
	w.disconnect()
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 0 })
	w.scale(5)
	w.awaitSkipping(time.Second, "a create during the outage", func() bool { return len(w.cloud.Created()) == 5 })
	w.advance(time.Hour, 6*time.Minute)
	servers := w.cloud.Created()
	w.await("two Nodes to join unseen", func() bool { return w.remoteNode(servers[2].Name) != nil && w.remoteNode(servers[3].Name) != nil })
	equal(w.world, "Machines whose Node is unknown", w.countMachines(v1.ConditionNodeReady, metav1.ConditionUnknown, v1.ReasonClusterUnreachable), 5)
	equal(w.world, "the last server has a Node", w.remoteNode(servers[4].Name) != nil, false)

	var connected atomic.Pointer[time.Time]
	w.route.Set(lab.Tap{Before: func(*http.Request, []byte) bool {
		connected.CompareAndSwap(nil, new(time.Now()))
		return true
	}})
	w.clock.Jump(10 * time.Second)
	w.await("the Nodes to be linked", func() bool { return w.countMachines(v1.ConditionNodeReady, metav1.ConditionTrue, v1.ReasonReady) >= 4 })
	return time.Since(*connected.Load())
}

func TestAClusterComesBackAfterAnHour(t *testing.T) {
	w := newRemoteWorld(t)
	returnAfterAnHour(w)
	w.awaitReady(5)
	w.advance(10*time.Minute, 5*time.Minute)
	w.wantNoRepair()
	equal(w.world, "outages logged", strings.Count(w.logged(), "The cluster is unreachable"), 1)
}

func TestAnExpiredKubeconfigIsRotated(t *testing.T) {
	w := newRemoteWorld(t)
	w.up(1)
	// Spoiling the token on its way has the API server refuse it, as it does an expired one.
	w.route.Set(lab.Tap{Before: func(request *http.Request, _ []byte) bool {
		if request.Header.Get("Authorization") == "Bearer "+w.credentials.BearerToken {
			request.Header.Set("Authorization", "Bearer expired")
		}
		return true
	}})
	w.awaitCluster(10*time.Second, v1.ConditionReachable, v1.ReasonCredentialsRejected, "expired")
	w.awaitPoolReason(v1.ReasonClusterUnreachable, "credentials")
	w.scale(2)
	w.await("a create without credentials", func() bool { return len(w.cloud.Created()) == 2 })

	fresh, err := w.remote.AsDrover(w.ctx)
	w.must(err)
	w.setKubeconfig(w.route.Through(fresh))
	w.awaitCluster(0, v1.ConditionReachable, v1.ReasonConnected)
	w.awaitReady(2)
	w.wantNoRepair()
	if stored := w.kubectl("", "get", "drover,events", "--output", "yaml") + w.logged(); strings.Contains(stored, w.credentials.BearerToken) {
		t.Error("an object, an Event or the log holds the kubeconfig's token")
	}
}

func TestAnotherClusterIsLeftAlone(t *testing.T) {
	w := newRemoteWorld(t)
	w.up(2, func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DrainTimeout = "1m" })
	names := w.machineNames()
	// The other cluster has a Node that passes for one of ours.
	twin := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: names[0]}, Spec: corev1.NodeSpec{ProviderID: w.server(names[0]).ProviderID}}
	w.create(twin)
	w.setKubeconfig(shipped)
	w.awaitCluster(0, v1.ConditionReachable, v1.ReasonClusterChanged, "another cluster")
	w.delete(get[v1.Machine](w.world, names[0]))
	w.awaitMachineReason(names[0], v1.ReasonClusterChanged)
	w.advance(30*time.Minute, 10*time.Minute)
	w.restart()
	w.advance(30*time.Minute, 10*time.Minute)
	w.awaitMachineReason(names[1], v1.ReasonClusterChanged)
	equal(w.world, "deletes and reboots", w.cloud.Calls(simcore.OpDelete, simcore.OpPower), 0)
	equal(w.world, "creates", w.cloud.Calls(simcore.OpCreate), 2)
	equal(w.world, "the version of the other cluster's Node", w.node(twin.Name).ResourceVersion, twin.ResourceVersion)

	w.setKubeconfig(w.credentials)
	w.awaitSkipping(2*time.Second, "the deletion to go on", func() bool { return find[v1.Machine](w.world, names[0]) == nil && w.poolIsReady(2) })
	equal(w.world, "deletes", w.cloud.Calls(simcore.OpDelete), 1)
	equal(w.world, "the other cluster's Node is there", w.node(twin.Name) != nil, true)
}

func TestADeletionWaitsForAnUnreachableCluster(t *testing.T) {
	w := newRemoteWorld(t)
	w.start()
	timed := w.createLoneMachine("timed", func(m *v1.Machine) { m.Spec.DrainTimeout = "10m" })
	patient := w.createLoneMachine("patient")
	w.awaitMachineReason(timed, v1.ReasonReady)
	w.awaitMachineReason(patient, v1.ReasonReady)
	w.disconnect()
	w.delete(get[v1.Machine](w.world, timed))
	w.awaitMachineReason(timed, v1.ReasonClusterUnreachable, "cannot drain", "drainTimeout ends the wait")
	equal(w.world, "deletes before the timeout", w.cloud.Calls(simcore.OpDelete), 0)
	w.advance(10*time.Minute, 10*time.Minute)
	w.awaitSkipping(2*time.Second, "the timeout", func() bool { return find[v1.Machine](w.world, timed) == nil })
	w.reconnect()
	w.awaitSkipping(5*time.Second, "the Node that was left to be removed", func() bool { return w.remoteNode(timed) == nil })

	w.disconnect()
	w.delete(get[v1.Machine](w.world, patient))
	w.awaitMachineReason(patient, v1.ReasonClusterUnreachable, "no drainTimeout", "spec.gone")
	w.advance(time.Hour, 30*time.Minute)
	equal(w.world, "servers", len(w.cloud.Live()), 1)
	w.editCluster(func(spec *v1.WorkloadClusterSpec) { spec.Gone = true })
	w.delete(get[v1.WorkloadCluster](w.world, clusterName))
	w.awaitSkipping(2*time.Second, "the cluster to be gone", func() bool { return find[v1.WorkloadCluster](w.world, clusterName) == nil })
	equal(w.world, "servers", len(w.cloud.Live()), 0)
}

func TestUntrustedClustersAreRefused(t *testing.T) {
	w := newRemoteWorld(t)
	var calls atomic.Int32
	w.route.Set(lab.Tap{Before: func(*http.Request, []byte) bool {
		calls.Add(1)
		return true
	}})
	w.delete(get[v1.WorkloadCluster](w.world, clusterName))
	good, tokenFile, mark := string(lab.Kubeconfig(w.credentials)), filepath.Join(t.TempDir(), "token"), filepath.Join(t.TempDir(), "ran")
	w.must(os.WriteFile(tokenFile, []byte(w.credentials.BearerToken), 0o600))
	user := func(setting string) []byte {
		return []byte(strings.Replace(good, "token: "+w.credentials.BearerToken, setting, 1))
	}
	w.createRemoteCluster("garbage", []byte("\x00{hunter2"))
	w.createRemoteCluster("program", user("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: ["+mark+"]}"))
	w.createRemoteCluster("file", user("tokenFile: "+tokenFile))
	w.createRemoteCluster("key", nil)
	edit(w.world, "key", func(s *corev1.Secret) { s.Data = map[string][]byte{"kubeconfig": []byte(good)} })
	machine := w.createLoneMachine("held", func(m *v1.Machine) { m.Spec.ClusterName = "program" })
	w.start()
	for name, words := range map[string]string{"garbage": "not a kubeconfig", "program": "sets exec", "file": "sets tokenFile", "key": `no key "value"`} {
		w.await("the cause for "+name, func() bool {
			return says(w.clusterCondition(name, v1.ConditionReachable), v1.ReasonInvalidKubeconfig, "Secret "+name, words)
		})
	}
	w.awaitMachineReason(machine, v1.ReasonInvalidKubeconfig, "sets exec")
	if _, err := os.Stat(mark); err == nil || calls.Load() > 0 {
		t.Errorf("the program ran: %t; calls to the cluster: %d", err == nil, calls.Load())
	}
	equal(w.world, "creates", w.cloud.Calls(simcore.OpCreate), 0)
}

func TestLocalIsHonouredOnlyInDroversNamespace(t *testing.T) {
	w := newWorld(t)
	path, err := binary()
	w.must(err)
	drover, err := lab.StartDrover(path, t.TempDir(), shipped, "--watch-namespaces", w.namespace)
	w.must(err)
	t.Cleanup(drover.Kill)
	w.createBase()
	w.awaitMachineReason(w.createLoneMachine("intruder"), v1.ReasonInvalidConfiguration, "only in Drover's own namespace")
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 0)
}

func TestMissingPrerequisitesWarnAndBlockNothing(t *testing.T) {
	w := newRemoteWorld(t)
	// Simulated kubelets need neither, so other tests do not notice.
	objects := []string{"--namespace", "kube-system", "configmap/kubelet-config", "clusterrolebinding/lab:approve-node-clients"}
	kubectl := func(input string, arguments ...string) string {
		output, err := w.remote.Kubectl(w.ctx, []byte(input), arguments...)
		w.must(err)
		return output
	}
	saved := kubectl("", append([]string{"get", "--output", "yaml"}, objects...)...)
	kubectl("", append([]string{"delete"}, objects...)...)
	w.up(1)
	w.awaitCluster(0, v1.ConditionJoinable, v1.ReasonPrerequisitesMissing, "ConfigMap kube-system/kubelet-config", "nodeclient")
	equal(w.world, "things missing", strings.Count(w.clusterCondition(clusterName, v1.ConditionJoinable).Message, ";")+1, 2)
	equal(w.world, "the cluster is Ready", w.clusterCondition(clusterName, v1.ConditionReady).IsTrue(), true)
	w.await("a warning", func() bool {
		return strings.Contains(w.kubectl("", "get", "events", "--field-selector", "type=Warning"), v1.ReasonPrerequisitesMissing)
	})
	kubectl(saved, "create", "--filename", "-")
	w.awaitCluster(time.Minute, v1.ConditionJoinable, v1.ReasonAsExpected)
}

func TestARemoteNodeIsDrainedUnderTheWorkloadRBAC(t *testing.T) {
	w := newRemoteWorld(t)
	w.up(1)
	name, pods := w.machineNames()[0], w.remote.Client.CoreV1().Pods(metav1.NamespaceDefault)
	_, err := pods.Create(w.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		NodeName: name, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "app", Image: "app"}},
	}}, metav1.CreateOptions{})
	w.must(err)
	w.deletePool()
	left, err := pods.List(w.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	w.must(err)
	equal(w.world, "pods", len(left.Items), 0)
	equal(w.world, "the Node is there", w.remoteNode(name) != nil, false)
}
