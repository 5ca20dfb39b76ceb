package integration

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
)

func TestANodeIsLinkedByItsIDWithoutAnAddress(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	name := w.createLoneMachine("bare", neverRepaired, func(m *v1.Machine) { m.Spec.Instance.Image = lab.BrokenImage })
	w.awaitMachineReason(name, v1.ReasonNodeNotJoined, "has booted")
	register := func(id string, addresses ...corev1.NodeAddress) *corev1.Node {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelMachineID: id}}}
		node.Status.Addresses, node.Status.Conditions = addresses, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		w.create(node)
		return node
	}
	// It has the name and the address, and says that it is another Machine's.
	another := register("another", corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: w.server(name).Address})
	w.awaitMachineReason(name, v1.ReasonNodeNotJoined, "a Node of its name exists")
	w.delete(another)

	register(w.server(name).Owner.Machine)
	w.awaitMachineReason(name, v1.ReasonReady)
	w.await("the provider id to take the label's place", func() bool {
		node := w.node(name)
		return node.Spec.ProviderID == w.server(name).ProviderID && node.Labels[v1.LabelMachineID] == ""
	})
	w.delete(get[v1.Machine](w, name))
	w.awaitSkipping(2*time.Second, "the Machine to go", func() bool { return find[v1.Machine](w, name) == nil })
	w.wantNothingLeft()
}

func TestNodesKeepTheirLabelsAndLoseTheirStartupTaints(t *testing.T) {
	w := newWorld(t)
	const starting = "node.cilium.io/agent-not-ready"
	w.start()
	w.createBase()
	w.createPool(1, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: starting, Effect: corev1.TaintEffectNoExecute}}
	})
	w.awaitPoolReason(v1.ReasonNodeInitializing, starting)
	name := w.machineNames()[0]
	tainted := func() bool {
		return slices.ContainsFunc(w.node(name).Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == starting })
	}
	labels := func() string {
		has := w.node(name).Labels
		return fmt.Sprint([]string{has[v1.LabelPool], has[v1.LabelCapacityType], has[corev1.LabelTopologyZone], has[corev1.LabelInstanceTypeStable]})
	}
	equal(w, "labels", labels(), "[pool OnDemand ewr vc2-2c-4gb]")
	equal(w, "tainted at first", tainted(), true)

	// As a Node of an earlier version has them, with a zone that is another's choice.
	w.kubectl("", "taint", "node", name, starting+"-")
	w.awaitReady(1)
	w.kubectl("", "label", "node", name, "--overwrite", v1.LabelPool+"-", v1.LabelCapacityType+"-", corev1.LabelInstanceTypeStable+"-", corev1.LabelTopologyZone+"=rack-1")
	w.await("the labels to come back", func() bool { return labels() == "[pool OnDemand rack-1 vc2-2c-4gb]" })
	w.restart()
	w.editPool(func(pool *v1.MachineDeployment) {
		spec := &pool.Spec.Template.Spec
		spec.StartupTaints[0].Value, spec.NodeLabels = "edited", v1.Labels{"edited": "yes"}
	})
	w.await("the edit to reach the Node", func() bool { return w.node(name).Labels["edited"] == "yes" })
	equal(w, "tainted after the network plugin removed it", tainted(), false)
	equal(w, "servers", len(w.cloud.Created()), 1)
}

func TestSecretsReachTheServerAndNothingElse(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, hetznerCloud)
	const secret = "hush-hush"
	w.start()
	w.createBase()
	w.createPool(2, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Bootstrap = &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{
			KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"maxPods":42,"evictionHard":{"memory.available":"5%"}}`)},
			RegistryMirrors:      []v1.RegistryMirror{{Registry: "docker.io", URL: "https://mirror.invalid", SecretRef: &v1.SecretRef{Name: "mirror"}}},
			Files:                []v1.File{{Path: "/etc/key", ContentFrom: &v1.SecretKeyRef{SecretRef: v1.SecretRef{Name: "files"}, Key: "key"}}},
		}}
	})
	w.create(&corev1.Secret{ObjectMeta: w.meta("binary"), Data: map[string][]byte{"value": []byte("#!/bin/sh\n\xff" + secret)}})
	binary := w.createLoneMachine("binary", func(m *v1.Machine) {
		m.Spec.Bootstrap = &v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "binary"}}}
	})
	w.awaitMachineReason(binary, v1.ReasonInvalidConfiguration, "Secret binary", "not UTF-8")
	w.awaitPoolReason(v1.ReasonSecretNotFound, "registryMirrors[0].secretRef: Secret mirror does not exist")
	w.create(&corev1.Secret{ObjectMeta: w.meta("mirror"), StringData: map[string]string{"username": "me", "password": secret + "-1"}})
	w.awaitPoolReason(v1.ReasonSecretNotFound, "files[0].contentFrom: Secret files does not exist")
	w.create(&corev1.Secret{ObjectMeta: w.meta("files"), StringData: map[string]string{"other": secret}})
	w.awaitPoolReason(v1.ReasonInvalidConfiguration, `Secret files has no key "key"`)
	equal(w, "creates so far", w.cloud.Calls(simcore.OpCreate), 0)

	edit(w, "files", func(s *corev1.Secret) { s.StringData = map[string]string{"key": secret + "-2"} })
	w.awaitReady(2)
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 2)
	for _, part := range []string{secret + "-1", secret + "-2", `memory.available`} {
		equal(w, "the user data has "+part, strings.Contains(string(w.cloud.Created()[0].UserData), part), true)
	}
	equal(w, "a secret is shown", strings.Contains(w.kubectl("", "get", "drover,events", "--output=yaml")+w.logged(), secret), false)
}

func TestThroughAGatewayNodesTrustTheClustersOwnCA(t *testing.T) {
	w := newRemoteWorld(t)
	const path = "/k8s/clusters/c-m-00000000"
	target, err := url.Parse(w.credentials.Host)
	w.must(err)
	upstream, err := rest.TransportFor(lab.Stranger(w.credentials))
	w.must(err)
	gateway := httptest.NewTLSServer(http.StripPrefix(path, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: upstream, FlushInterval: -1,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}))
	t.Cleanup(func() { _ = gateway.Config.Close() })
	through := rest.CopyConfig(w.credentials)
	through.Host, through.CAData = gateway.URL+path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw})
	w.setKubeconfig(through)
	w.start()
	name := w.createLoneMachine("rancher")
	w.awaitMachineReason(name, v1.ReasonInvalidConfiguration, "set spec.joinEndpoint")
	w.editCluster(func(spec *v1.WorkloadClusterSpec) { spec.JoinEndpoint = w.remote.Admin.Host })
	w.awaitMachineReason(name, v1.ReasonReady)

	for which, ca := range map[string][]byte{"cluster": w.remote.Admin.CAData, "gateway": through.CAData} {
		certificates, err := certutil.ParseCertsPEM(ca)
		w.must(err)
		pin := fmt.Sprintf("sha256:%x", sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo))
		equal(w.world, "the user data pins the CA of the "+which, strings.Contains(string(w.server(name).UserData), pin), which == "cluster")
	}
}
