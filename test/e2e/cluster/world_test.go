//go:build e2e

package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	_ "drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/nodes"
)

var worlds atomic.Uint64

// world is one test's namespace, cloud, servers and controller. All worlds share the cluster.
type world struct {
	testing.TB
	namespace string
	provider  v1.Provider
	cloud     *simcore.Cloud
	fleet     *nodes.Fleet
	drover    *lab.Process
	// manifest is what drover init prints, with the edits that it asks for.
	manifest string
}

func newWorld(t testing.TB, on testCloud) *world {
	t.Helper()
	w := &world{TB: t, provider: on.provider, namespace: fmt.Sprint("world-", worlds.Add(1)), cloud: simcore.New(clock.RealClock{}, random.New())}
	w.fleet = servers.Follow(t.Context(), on.provider, w.cloud)
	must(t, admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}))
	path, err := binary()
	must(t, err)
	printed, err := exec.CommandContext(t.Context(), path, "init", "--provider", string(on.provider), "--namespace", w.namespace).Output()
	must(t, err)
	w.manifest = string(printed)
	for pair := range slices.Chunk(on.replace, 2) {
		for line := range strings.Lines(w.manifest) {
			if strings.Contains(line, pair[0]) && !strings.Contains(line, "replace") {
				t.Fatalf("the manifest does not ask to replace: %s", line)
			}
		}
		w.edit(pair[0], pair[1])
	}
	on.start(w)
	if on.secret != nil {
		must(t, admin.Create(t.Context(), &corev1.Secret{ObjectMeta: w.named(string(on.provider)), StringData: on.secret}))
	}
	w.drover, err = lab.StartDrover(path, t.TempDir(), shipped, "--namespace", w.namespace, "--watch-namespaces", w.namespace)
	must(t, err)
	t.Cleanup(w.close)
	return w
}

func (w *world) close() {
	w.drover.Kill()
	if doubled := w.cloud.Doubled(); len(doubled) > 0 {
		w.Errorf("these Machines had two servers at once: %v", doubled)
	}
	if w.Failed() {
		w.dump()
	}
	if err := w.fleet.Close(); err != nil {
		w.Error(err)
	}
	for _, server := range w.cloud.Created() {
		_ = admin.Delete(context.Background(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: server.Name}}) // It may be gone.
	}
}

func (w *world) dump() {
	state, _ := plane.Kubectl(context.Background(), nil, "--namespace", w.namespace, "get", "drover,nodes,pods,events")
	w.Logf("%s\n%s", state, w.drover.Tail())
	// The servers are alike, so one is enough.
	for _, entry := range w.cloud.Live() {
		if server := w.fleet.Server(entry.ID); server != nil {
			logs, _ := server.Exec(context.Background(), "tail", "-n", "15", "/var/log/kubelet.log", "/var/log/containerd.log")
			w.Logf("console of %s:\n%s\n%s", entry.Name, tail(entry.Console), logs)
			return
		}
	}
}

func (w *world) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

// edit changes the manifest.
func (w *world) edit(old, with string) {
	w.Helper()
	if !strings.Contains(w.manifest, old) {
		w.Fatalf("the manifest lacks %q:\n%s", old, w.manifest)
	}
	w.manifest = strings.Replace(w.manifest, old, with, 1)
}

// external says that the cluster has a cloud controller manager, and runs a stand-in for it.
func (w *world) external() {
	w.Helper()
	w.edit("\n  local: true", "\n  cloudProvider: External\n  local: true")
	go (&lab.CloudController{Provider: w.provider, Cloud: w.cloud, Client: plane.Client}).Run(w.Context())
}

func (w *world) kubectl(input string, arguments ...string) string {
	w.Helper()
	output, err := plane.Kubectl(w.Context(), []byte(input), append([]string{"--namespace", w.namespace}, arguments...)...)
	must(w, err)
	return output
}

func (w *world) apply() { w.kubectl(w.manifest, "apply", "--filename=-") }

// up applies the manifest with that many replicas, and returns the servers once their Machines are Ready.
func (w *world) up(replicas int) []simcore.Server {
	w.Helper()
	w.edit("replicas: 3", fmt.Sprint("replicas: ", replicas))
	w.apply()
	w.awaitReady(replicas)
	return w.cloud.Live()
}

func (w *world) machines() []v1.Machine {
	w.Helper()
	var list v1.MachineList
	must(w, admin.List(w.Context(), &list, client.InNamespace(w.namespace)))
	return list.Items
}

func (w *world) awaitReady(replicas int) {
	w.Helper()
	await(w, fmt.Sprint(replicas, " Machines, all Ready"), func() bool {
		for _, server := range w.cloud.Live() {
			if strings.Contains(server.Console, "cloud-init failed") {
				w.Fatalf("%s gave up", server.Name)
			}
		}
		machines := w.machines()
		return len(machines) == replicas && !slices.ContainsFunc(machines, func(machine v1.Machine) bool {
			return !model.Condition(machine.Status.Conditions, v1.ConditionReady).IsTrue()
		})
	})
}

// node returns nil if there is none of that name.
func node(t testing.TB, name string) *corev1.Node {
	t.Helper()
	found := &corev1.Node{}
	if err := admin.Get(t.Context(), model.Key{Name: name}, found); err != nil {
		must(t, client.IgnoreNotFound(err))
		return nil
	}
	return found
}

// startPod has the scheduler put a pod on the server's Node. The pod has the server's name, and prints it.
func (w *world) startPod(server simcore.Server) {
	w.Helper()
	pod := &corev1.Pod{ObjectMeta: w.named(server.Name), Spec: corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelHostname: server.Name},
		Containers:   []corev1.Container{{Name: "app", Image: nodes.Busybox, Command: []string{"sh", "-c", "hostname; trap exit TERM; sleep inf & wait"}}},
	}}
	// It is refused until the namespace has its service account.
	await(w, "the pod to be admitted", func() bool { return admin.Create(w.Context(), pod) == nil })
}

func (w *world) pod(server simcore.Server) *corev1.Pod {
	w.Helper()
	pod := &corev1.Pod{ObjectMeta: w.named(server.Name)}
	must(w, admin.Get(w.Context(), model.KeyOf(pod), pod))
	return pod
}

func (w *world) awaitPod(server simcore.Server) {
	w.Helper()
	await(w, "a pod to run on "+server.Name, func() bool { return w.pod(server).Status.Phase == corev1.PodRunning })
}

// scaleToZero fails the test if anything of the pool's servers stays.
func (w *world) scaleToZero() {
	w.Helper()
	w.kubectl("", "scale", "dmd/pool", "--replicas=0")
	await(w, "the Machines and the servers to go", func() bool { return len(w.machines()) == 0 && w.fleet.Size() == 0 })
	equal(w, "servers that the cloud still has", len(w.cloud.Live()), 0)
	// A drain is over once a pod has stopped. If the kubelet had no time to say more, the garbage collector removes it.
	equal(w, "pods that were not stopped", w.kubectl("", "get", "pods", "--field-selector=status.phase=Running", "--output=name"), "")
	var tokens corev1.SecretList
	must(w, admin.List(w.Context(), &tokens, client.InNamespace(metav1.NamespaceSystem)))
	for _, server := range w.cloud.Created() {
		equal(w, server.Name+" has a Node", node(w, server.Name) != nil, false)
		id, _, _ := strings.Cut(lab.JoinToken(server.UserData), ".")
		equal(w, server.Name+" has a join token", slices.ContainsFunc(tokens.Items, func(s corev1.Secret) bool { return string(s.Data["token-id"]) == id }), false)
	}
}
