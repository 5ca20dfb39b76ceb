package integration

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/test/lab"
)

func neverRepaired(m *v1.Machine) { model.Annotate(m, v1.AnnotationSkipRepair, "true") }

func TestATokenLastsAsLongAsItIsNeeded(t *testing.T) {
	w := newRemoteWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 3*bootstrap.TokenLife + 10*time.Minute })
	broken := func(m *v1.Machine) { m.Spec.Instance.Image = lab.BrokenImage }
	slow, deleted, stuck := w.createLoneMachine("slow", neverRepaired), w.createLoneMachine("deleted", neverRepaired, broken), w.createLoneMachine("stuck", neverRepaired, broken)
	w.start()
	w.await("the creates", func() bool { return len(w.cloud.Created()) == 3 })
	const step = bootstrap.TokenLife * 3 / 5
	for i := range 5 {
		w.await("the token to outlast the next step", func() bool { return w.tokenExpiry(slow).After(w.clock.Now().Add(step)) })
		if expiry := w.tokenExpiry(slow); expiry.After(w.clock.Now().Add(bootstrap.TokenLife)) {
			t.Fatalf("the token lasts until %s, longer than its life", expiry)
		}
		w.advance(step, step)
		if i%2 == 0 {
			w.restart()
		}
	}
	equal(w.world, "joined before the boot", w.remoteNode(slow) != nil, false)
	w.awaitSkipping(2*time.Minute, "the join", func() bool { return ready(get[v1.Machine](w.world, slow).Status.Conditions).IsTrue() })
	w.await("the join to revoke its token", func() bool { return w.tokenExpiry(slow).IsZero() })

	equal(w.world, "the others have tokens", w.tokenExpiry(deleted).IsZero() || w.tokenExpiry(stuck).IsZero(), false)
	w.delete(get[v1.Machine](w.world, deleted))
	w.await("the deletion to revoke its token", func() bool { return w.tokenExpiry(deleted).IsZero() })
	w.advance(bootstrap.TokenDeadline, bootstrap.TokenDeadline)
	w.await("the deadline to revoke the last token", func() bool { return w.tokenExpiry(stuck).IsZero() })
	equal(w.world, "creates", w.cloud.Calls(simcore.OpCreate), 3)
}

// register creates a Ready Node without a provider id, in place of any of that name.
func (w *remoteWorld) register(name, address string) *corev1.Node {
	w.Helper()
	nodes := w.remote.Client.CoreV1().Nodes()
	if w.remoteNode(name) != nil {
		w.must(nodes.Delete(w.ctx, name, metav1.DeleteOptions{}))
	}
	node, err := nodes.Create(w.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}, metav1.CreateOptions{})
	w.must(err)
	return node
}

func TestALingeringNodeIsNeverLinked(t *testing.T) {
	w := newRemoteWorld(t)
	old := w.register(w.namespace+"-reused", "198.18.0.1")
	w.start()
	name := w.createLoneMachine("reused")
	w.awaitMachineReason(name, v1.ReasonNodeNotJoined, "a Node of its name exists")
	equal(w.world, "the server's address", w.server(name).Address, old.Status.Addresses[0].Address)
	equal(w.world, "the old Node's version", w.remoteNode(name).ResourceVersion, old.ResourceVersion)

	w.must(w.remote.Client.CoreV1().Nodes().Delete(w.ctx, name, metav1.DeleteOptions{}))
	w.awaitMachineReason(name, v1.ReasonReady)
	equal(w.world, "the linked Node", get[v1.Machine](w.world, name).Status.NodeRef.UID, w.remoteNode(name).UID)
}

func TestCleanUpSparesTheNextNodeOfThatName(t *testing.T) {
	w := newRemoteWorld(t)
	w.start()
	joined := w.createLoneMachine("joined", neverRepaired)
	unjoined := w.createLoneMachine("unjoined", neverRepaired, func(m *v1.Machine) { m.Spec.Instance.Image = lab.BrokenImage })
	unseen := w.createLoneMachine("unseen", func(m *v1.Machine) { m.Spec.DrainTimeout = "0s" })
	w.awaitMachineReason(joined, v1.ReasonReady)
	w.awaitMachineReason(unseen, v1.ReasonReady)
	w.awaitMachineReason(unjoined, v1.ReasonNodeNotJoined, "has booted")
	successors := map[string]*corev1.Node{}
	remove := func(name string) {
		w.delete(get[v1.Machine](w.world, name))
		w.awaitSkipping(2*time.Second, name+" to be gone", func() bool { return find[v1.Machine](w.world, name) == nil })
	}
	w.destroy(joined)
	w.destroy(unjoined)
	w.awaitSkipping(30*time.Second, "the servers to be lost", func() bool { return w.machinesWith(v1.ReasonInstanceLost) == 2 })
	for _, name := range []string{joined, unjoined} {
		successors[name] = w.register(name, w.server(name).Address)
		w.advance(time.Second, time.Second)
		remove(name)
	}

	w.disconnect()
	remove(unseen)
	equal(w.world, "leftovers", len(get[v1.WorkloadCluster](w.world, clusterName).Status.Leftovers), 1)
	successors[unseen] = w.register(unseen, w.server(unseen).Address)
	w.reconnect()
	w.awaitSkipping(5*time.Second, "the clean-up", func() bool { return len(get[v1.WorkloadCluster](w.world, clusterName).Status.Leftovers) == 0 })
	for name, successor := range successors {
		if node := w.remoteNode(name); node == nil || node.ResourceVersion != successor.ResourceVersion {
			t.Errorf("the new Node %s was deleted or changed: %v", name, node)
		}
	}
}

func TestEachKindOfBootstrap(t *testing.T) {
	w := newRemoteWorld(t)
	const text = "name: ${DROVER_NAME} at ${DROVER_ENDPOINT} with ${DROVER_TOKEN} $(x) ${OTHER}"
	w.create(&corev1.Secret{ObjectMeta: w.meta("data"), Data: map[string][]byte{"value": []byte(text)}})
	w.editCluster(func(spec *v1.WorkloadClusterSpec) {
		spec.JoinEndpoint, spec.CloudProvider = "api.example.invalid:6443", v1.CloudProviderExternal
	})
	with := func(name string, bootstrap v1.Bootstrap) string {
		return w.createLoneMachine(name, func(m *v1.Machine) { m.Spec.Bootstrap = &bootstrap })
	}
	kubeadm, none := w.createLoneMachine("kubeadm"), with("none", v1.Bootstrap{None: &v1.NoBootstrap{}})
	raw := with("raw", v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "data"}}})
	filled := with("filled", v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "data"}, Substitute: true}})
	invalid := with("invalid", v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{KubeletExtraArgs: v1.Texts{"--v": "2"}}})
	newer := w.createLoneMachine("newer", func(m *v1.Machine) { m.Spec.Version = "v1.99.0" })
	w.start()
	for _, name := range []string{kubeadm, none, filled} {
		w.awaitMachineReason(name, v1.ReasonReady)
	}
	w.awaitMachineReason(raw, v1.ReasonNodeNotJoined)
	w.awaitMachineReason(invalid, v1.ReasonInvalidConfiguration, "kubeletExtraArgs", "dashes")
	w.awaitMachineReason(newer, v1.ReasonVersionSkew, "v1.99.0", "upgrade the control plane")
	equal(w.world, "creates", w.cloud.Calls(simcore.OpCreate), 4)
	equal(w.world, "raw user data", string(w.server(raw).UserData), text)
	equal(w.world, "user data without a bootstrap", string(w.server(none).UserData), "")
	for name, parts := range map[string][]string{
		kubeadm: {"apiServerEndpoint: api.example.invalid:6443", "value: external"},
		filled:  {"name: " + filled + " at api.example.invalid:6443 with ", " $(x) ${OTHER}"},
	} {
		for _, part := range parts {
			if !strings.Contains(string(w.server(name).UserData), part) {
				t.Errorf("the user data of %s lacks %q", name, part)
			}
		}
	}
}

func TestTheSchemaChecksMirrorsProxiesAndRanges(t *testing.T) {
	w := newWorld(t)
	try := func(object client.Object) error { return admin.Create(w.ctx, object, client.DryRunAll) }
	for url, valid := range map[v1.WebURL]bool{
		"https://mirror.example.com:8443/k8s/": true, "http://[fd00::1]:3128": true,
		"http://user:secret@proxy": false, "ftp://mirror": false, "https://mirror/$(reboot)": false, "https://mirror/\n": false,
	} {
		machine := &v1.Machine{ObjectMeta: w.meta("machine")}
		machine.Spec.ClusterName, machine.Spec.MachineTemplateSpec = clusterName, w.templateSpec()
		machine.Spec.Bootstrap = &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{Proxy: &v1.Proxy{URL: url}, PackageMirror: v1.PackageMirror{Kubernetes: url}}}
		equal(w, "accepted "+string(url), try(machine) == nil, valid)
	}
	for addresses, valid := range map[string]bool{"10.8.0.0/16": true, "fd00::/8": true, "10.8.0.1": false} {
		spec := v1.WorkloadClusterSpec{Local: true, ServingCertificates: v1.ServingCertificates{ExtraAddressRanges: []string{addresses}}}
		equal(w, "accepted "+addresses, try(&v1.WorkloadCluster{ObjectMeta: w.meta(clusterName), Spec: spec}) == nil, valid)
	}
}
