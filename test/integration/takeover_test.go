package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/test/lab"
)

const peerCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[2]ss.%[3]s
  annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}
spec:
  group: %[3]s
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// peerPlane is a second management cluster. It also has the kinds of Cluster API and machine-controller, and no controller of theirs.
var peerPlane = sync.OnceValues(func() (*lab.ControlPlane, error) {
	var crds string
	for _, name := range []string{
		"Cluster.cluster.x-k8s.io", "MachineDeployment.cluster.x-k8s.io", "MachineSet.cluster.x-k8s.io", "Machine.cluster.x-k8s.io",
		"VultrMachineTemplate.infrastructure.cluster.x-k8s.io", "VultrMachine.infrastructure.cluster.x-k8s.io", "VultrCluster.infrastructure.cluster.x-k8s.io",
		"MachineDeployment.cluster.k8s.io", "MachineSet.cluster.k8s.io", "Machine.cluster.k8s.io",
	} {
		kind, group, _ := strings.Cut(name, ".")
		crds += fmt.Sprintf(peerCRD, kind, strings.ToLower(kind), group)
	}
	there, err := lab.Start(context.Background(), lab.Options{CRDs: []byte(crds)})
	if err == nil {
		atExit(there.Stop)
	}
	return there, err
})

// owned is a world whose two servers another controller has.
type owned struct {
	*world
	there *lab.ControlPlane
	names []string
	// line is the command, and routes lead from it to the two API servers.
	line   []string
	routes []*lab.Proxy
}

func newOwned(t *testing.T, owner string) *owned {
	w := &owned{world: newWorld(t)}
	var err error
	w.there, err = peerPlane()
	w.must(err)
	w.names, w.line = w.handMade(2), []string{"drover", "adopt", clusterName, "--from", owner, "-n", w.namespace, "--source-namespace", w.namespace, "--timeout", patience.String()}
	for flag, target := range map[string]*lab.ControlPlane{"--kubeconfig": plane, "--source-kubeconfig": w.there} {
		route, err := target.NewProxy()
		w.must(err)
		w.Cleanup(route.Close)
		w.line, w.routes = append(w.line, flag, w.file(lab.Kubeconfig(route.Through(target.Admin)))), append(w.routes, route)
	}
	w.peer("", "create", "namespace", w.namespace)
	w.start()
	// The translated account would lead to the real cloud.
	w.create(&corev1.Secret{ObjectMeta: w.meta("vultr"), StringData: w.on.secret(simcore.Token)}, &v1.CloudAccount{
		ObjectMeta: w.meta("vultr"), Spec: v1.CloudAccountSpec{Provider: v1.ProviderVultr, SecretRef: &v1.SecretRef{Name: "vultr"}, Endpoint: w.endpoint},
	})
	return w
}

func (w *owned) peer(input string, arguments ...string) string {
	w.Helper()
	output, err := w.there.Kubectl(w.ctx, []byte(input), append([]string{"--namespace", w.namespace}, arguments...)...)
	w.must(err)
	return output
}

// plant makes an object with a finalizer, and returns a reference to it.
func (w *owned) plant(kind, name, owner, rest string) string {
	kind, group, _ := strings.Cut(kind, ".")
	head := fmt.Sprintf("apiVersion: %s/v1beta1, kind: %s", group, kind)
	uid := w.peer(fmt.Sprintf("---\n{%s, metadata: {name: %s, finalizers: [example.com/theirs], ownerReferences: [%s]}, %s}", head, name, owner, rest),
		"create", "--filename=-", "--output=jsonpath={.metadata.uid}")
	return fmt.Sprintf("{%s, name: %s, uid: %q}", head, name, uid)
}

func newOwnedByClusterAPI(t *testing.T) *owned {
	w := newOwned(t, "cluster-api")
	_, err := w.there.Client.CoreV1().Secrets(w.namespace).Create(w.ctx, &corev1.Secret{
		ObjectMeta: w.meta(clusterName + "-kubeconfig"), Data: map[string][]byte{"value": lab.Kubeconfig(shipped)},
	}, metav1.CreateOptions{})
	w.must(err)
	cluster := w.plant("Cluster.cluster.x-k8s.io", clusterName, "", "spec: {}")
	w.plant("VultrCluster.infrastructure.cluster.x-k8s.io", clusterName, cluster, "spec: {region: ewr}")
	w.plant("VultrMachineTemplate.infrastructure.cluster.x-k8s.io", "small", cluster, "spec: {template: {spec: {planID: vc2-2c-4gb, region: ewr, snapshot_id: old}}}")
	pool := w.plant("MachineDeployment.cluster.x-k8s.io", poolName, cluster,
		"spec: {clusterName: "+clusterName+", replicas: 2, template: {spec: {version: v1.34.3, infrastructureRef: {kind: VultrMachineTemplate, name: small}}}}")
	set := w.plant("MachineSet.cluster.x-k8s.io", poolName, pool, "spec: {}")
	for _, name := range w.names {
		w.plant("VultrMachine.infrastructure.cluster.x-k8s.io", name, w.plant("Machine.cluster.x-k8s.io", name, set, "status: {nodeRef: {name: "+name+"}}"), "spec: {}")
	}
	return w
}

func (w *owned) adopt(input string, flags ...string) (code int, output string) {
	var out transcript
	return cli.Execute(w.ctx, slices.Concat(w.line, flags), strings.NewReader(input), &out, &out), out.String()
}

func (w *owned) wantAdopt(input string, flags string, code int, words string) {
	w.Helper()
	if got, output := w.adopt(input, strings.Fields(flags)...); got != code || !strings.Contains(output, words) {
		w.Fatalf("adopt %s exited with %d, want %d and %q:\n%s", flags, got, code, words, output)
	}
}

// adoptCutAtEachWrite loses the reply to one write more in each run, and returns the deletes in their order.
func (w *owned) adoptCutAtEachWrite() string {
	var deleted []string
	var mu sync.Mutex
	var thisRun map[string]int
	cut := map[string]int{}
	for _, route := range w.routes {
		route.Set(lab.Tap{After: func(request *http.Request, _ []byte, _ int) bool {
			mu.Lock()
			defer mu.Unlock()
			write := request.Method + " " + request.URL.Path
			if thisRun[write]++; request.Method == http.MethodGet || thisRun[write] <= cut[write] {
				return true
			}
			if parts := strings.Split(request.URL.Path, "/"); request.Method == http.MethodDelete && strings.Contains(write, "k8s.io") {
				deleted = append(deleted, parts[len(parts)-2])
			}
			cut[write]++
			return false
		}})
	}
	for range 100 {
		mu.Lock()
		thisRun = map[string]int{}
		mu.Unlock()
		code, output := w.adopt("", "--yes")
		if code == cli.ExitOK || find[corev1.ConfigMap](w.world, clusterName+"-drover-adopt") == nil {
			equal(w.world, "it got somewhere: "+output, len(cut) > 10, true)
			return strings.Join(slices.Compact(deleted), " ")
		}
	}
	_, output := w.adopt("", "--yes")
	w.Fatalf("the takeover never ends:\n%s", output)
	return ""
}

func (w *owned) wantTakenOver(kinds string) {
	w.Helper()
	w.awaitSkipping(5*time.Second, "the tags", func() bool { _, tagged := w.planted(); return tagged == 2 && w.poolIsReady(2) })
	equal(w.world, "what the old owner holds", w.peer("", "get", kinds, "--output=name"), "")
	equal(w.world, "the policy", w.pool().Spec.Template.Spec.DeletionPolicy, "")
	equal(w.world, "creates, deletes and reboots", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete, simcore.OpPower), 0)
}

func TestATakeoverFromClusterAPIGoesOnAfterEachInterruption(t *testing.T) {
	w := newOwnedByClusterAPI(t)
	equal(w.world, "the order of the deletes", w.adoptCutAtEachWrite(), "vultrmachines machines machinesets machinedeployments")
	w.wantTakenOver("machinedeployments.cluster.x-k8s.io,machinesets.cluster.x-k8s.io,machines.cluster.x-k8s.io,vultrmachines")
	equal(w.world, "the Cluster is paused", w.peer("", "get", "clusters.cluster.x-k8s.io", clusterName, "--output=jsonpath={.spec.paused}"), "false")
}

func TestATakeoverFromMachineControllerGoesOnAfterEachInterruption(t *testing.T) {
	w := newOwned(t, "machine-controller")
	w.createLocalCluster()
	pool := w.plant("MachineDeployment.cluster.k8s.io", poolName, "", `spec: {replicas: 2, template: {spec: {versions: {kubelet: 1.34.3},
		providerSpec: {value: {cloudProvider: vultr, cloudProviderSpec: {plan: vc2-2c-4gb, region: ewr, osId: "2284"}}}}}}`)
	set := w.plant("MachineSet.cluster.k8s.io", poolName, pool, "spec: {}")
	for _, name := range w.names {
		w.plant("Machine.cluster.k8s.io", name, set, "status: {nodeRef: {name: "+name+"}}")
	}
	equal(w.world, "the order of the deletes", w.adoptCutAtEachWrite(), "machinedeployments machinesets machines")
	w.wantTakenOver("machinedeployments.cluster.k8s.io,machinesets.cluster.k8s.io,machines.cluster.k8s.io")
	equal(w.world, "the pool is paused", w.pool().Spec.Paused, false)
}

func TestATakeoverRefusesFirstAndCanBeUndone(t *testing.T) {
	w := newOwnedByClusterAPI(t)
	paused := func() string {
		return w.peer("", "get", "clusters.cluster.x-k8s.io", clusterName, "--output=jsonpath={.spec.paused}")
	}
	w.wantAdopt("", "--undo", cli.ExitFailed, "no takeover")
	w.peer("", "label", "machinedeployments.cluster.x-k8s.io", poolName, "kustomize.toolkit.fluxcd.io/name=fleet")
	w.wantAdopt("", "--yes", cli.ExitFailed, "Flux or Argo CD deploys MachineDeployment "+poolName)
	w.wantAdopt("n\n", "--owner-stopped", cli.ExitFailed, "adopts 2 Nodes")
	equal(w.world, "paused before a yes", paused(), "")

	w.wantAdopt("y\n", "--owner-stopped", cli.ExitFailed, "has not let go")
	equal(w.world, "paused meanwhile", paused(), "true")
	w.operate("", "backup -f "+w.file(nil), cli.ExitOK, "is unfinished")
	w.awaitSkipping(5*time.Second, "the tags", func() bool { _, tagged := w.planted(); return tagged == 2 })
	w.wantAdopt("", "--undo --yes", cli.ExitOK, "is undone")
	exist, tagged := w.planted()
	equal(w.world, "servers, those with tags, and Drover's objects", [3]int{exist, tagged, len(w.backup())}, [3]int{2, 0, 2})
	equal(w.world, "paused afterwards", paused(), "false")
	equal(w.world, "its Machines", len(strings.Fields(w.peer("", "get", "machines.cluster.x-k8s.io", "--output=name"))), 2)
}

func TestHandMadeServersAreTakenOverUnlessAnotherControllerHasMarkedThem(t *testing.T) {
	w := newWorld(t)
	names := w.handMade(2)
	w.start()
	w.createBase()
	line := "adopt " + clusterName + " --yes -f " + w.poolFile(accountName, "", names...)
	w.kubectl("", "annotate", "node", names[1], "cluster.x-k8s.io/machine=theirs")
	w.operate("", line, cli.ExitFailed, names[1], "--from cluster-api")
	equal(w, "a pool was made", find[v1.MachineDeployment](w, poolName) != nil, false)
	w.operate("", line+" --owner-stopped", cli.ExitOK, "has taken over")
	sameNames(w, "Machines", w.machineNames(), names)
	w.awaitSkipping(5*time.Second, "the pool's record", func() bool { return len(adoption.Pending(w.pool(), nil)) == 0 })
	w.operate("", line+" --owner-stopped", cli.ExitOK, "Nothing was changed")
}

func TestATakeoverDoesNotGoOnWithoutANodeThatItHasAdopted(t *testing.T) {
	w := newWorld(t)
	names := w.handMade(2)
	w.createBase()
	line := "adopt " + clusterName + " --yes --timeout 1ms -f "
	w.operate("", line+w.poolFile(accountName, "", names...), cli.ExitFailed, "still waiting")
	w.start()
	w.awaitSkipping(5*time.Second, "the Machines", func() bool { return w.poolIsReady(2) })
	w.operate("", line+w.poolFile(accountName, "", names[0]), cli.ExitFailed, "has adopted "+names[1]+" already")
	equal(w, "replicas", *w.pool().Spec.Replicas, 2)
}

func TestATakeoverGoesOnOnlyWithItsFilesAndItsMachines(t *testing.T) {
	w := newOwnedByClusterAPI(t)
	file := "-f " + w.poolFile("vultr", "deletionPolicy: Retain,", w.names...)
	w.wantAdopt("y\n", file, cli.ExitFailed, "has not let go")
	w.wantAdopt("", "--yes", cli.ExitFailed, "pass that with -f again")
	w.awaitSkipping(5*time.Second, "the pool's record", func() bool { return len(adoption.Pending(w.pool(), nil)) == 0 })
	w.delete(get[v1.Machine](w.world, w.names[0]))
	w.wantAdopt("", "--yes "+file, cli.ExitFailed, w.names[0]+" has been deleted since it was adopted")
}

// lateYes does something while the question stands.
type lateYes func()

func (meanwhile lateYes) Read(answer []byte) (int, error) {
	meanwhile()
	return copy(answer, "y\n"), nil
}

func TestATakeoverLeavesAPoolThatWasMadeWhileItAsked(t *testing.T) {
	w := newOwnedByClusterAPI(t)
	var out transcript
	code := cli.Execute(w.ctx, w.line, lateYes(func() { w.createPool(0) }), &out, &out)
	equal(w.world, "refused: "+out.String(), code == cli.ExitFailed && strings.Contains(out.String(), "has a MachineDeployment "+poolName+" already"), true)
	equal(w.world, "the pool adopts", w.pool().Spec.Adopt != nil, false)
}

func TestTheOldOwnerKeepsServersWhosePoolWasDeleted(t *testing.T) {
	w := newOwnedByClusterAPI(t)
	tap := func(tap lab.Tap) {
		for _, route := range w.routes {
			route.Set(tap)
		}
	}
	tap(lab.Tap{After: func(request *http.Request, _ []byte, _ int) bool { return request.Method != http.MethodDelete }})
	w.wantAdopt("", "--yes", cli.ExitNoCluster, "has yet to let go")
	tap(lab.Tap{})
	w.delete(w.pool())
	w.wantAdopt("", "--yes", cli.ExitFailed, "nothing would manage its servers")
	equal(w.world, "its Machines", len(strings.Fields(w.peer("", "get", "machines.cluster.x-k8s.io", "--output=name"))), 2)
}

func (w *world) poolFile(account, settings string, nodes ...string) string {
	return w.file(fmt.Appendf(nil, `apiVersion: drover.dev/v1
kind: MachineDeployment
metadata: {name: %s}
spec:
  clusterName: %s
  adopt: {nodeNames: [%s]}
  template:
    spec: {accountName: %s, version: v1.34.3, %s instance: {types: [vc2-2c-4gb], zones: [ewr], image: "2284"}}
`, poolName, clusterName, strings.Join(nodes, ", "), account, settings))
}
