// Package kubeletcases is the table that the simulated and the real kubelet are both held to.
package kubeletcases

import (
	"fmt"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/runtime/workload"
	"drover.dev/drover/test/lab"
)

const (
	external = v1.CloudProviderExternal
	waiting  = lab.TaintUninitialized + "=true:NoSchedule"
)

// A case's wishes may name the server's NAME, its PUBLIC and its PRIVATE address.
var cases = []struct {
	name   string
	mode   v1.CloudProviderMode
	traits cloud.Traits
	// spec is a Machine's, in YAML.
	spec string
	want outline
}{
	{name: "plain", want: outline{addresses: "InternalIP=PUBLIC Hostname=NAME"}},
	{
		name: "labels-and-taints",
		spec: `{nodeLabels: {tier: "no", node-role.kubernetes.io/worker: ""}, taints: [{key: a, value: b, effect: NoSchedule}], startupTaints: [{key: c, effect: NoExecute}]}`,
		want: outline{addresses: "InternalIP=PUBLIC Hostname=NAME", labels: "tier=no", taints: "a=b:NoSchedule c:NoExecute"},
	},
	{name: "external", mode: external, want: outline{addresses: "InternalIP=PUBLIC Hostname=NAME", taints: waiting}},
	{
		name: "external-without-node-ip", spec: `bootstrap: {kubeadm: {kubeletExtraArgs: {cloud-provider: external}}}`,
		want: outline{addresses: "Hostname=NAME", taints: waiting},
	},
	{name: "private", spec: `bootstrap: {kubeadm: {nodeIP: Private}}`, want: outline{addresses: "InternalIP=PRIVATE Hostname=NAME"}},
	{
		name: "external-in-a-range", mode: external, spec: `bootstrap: {kubeadm: {nodeIP: 10.0.0.0/8}}`,
		want: outline{addresses: "InternalIP=PRIVATE Hostname=NAME", providedIP: "PRIVATE", taints: waiting},
	},
	{name: "anothers-address", spec: `bootstrap: {kubeadm: {kubeletExtraArgs: {node-ip: 192.0.2.1}}}`},
	{
		name: "provider-id-from-the-boot", mode: external, traits: cloud.Traits{BootProviderID: true},
		want: outline{addresses: "InternalIP=PUBLIC Hostname=NAME", providerID: "aws:///zone/i-0abc", taints: waiting},
	},
	{
		name: "provider-id-as-a-flag", spec: `bootstrap: {kubeadm: {kubeletExtraArgs: {provider-id: "site://7"}}}`,
		want: outline{addresses: "InternalIP=PUBLIC Hostname=NAME", providerID: "site://7"},
	},
	{
		name: "packed-files", traits: cloud.Traits{MaxUserData: 16 << 10},
		spec: `{nodeLabels: {tier: big}, bootstrap: {kubeadm: {files: [{path: /etc/big, content: ` + strings.Repeat("a", 16<<10) + `}]}}}`,
		want: outline{addresses: "InternalIP=PUBLIC Hostname=NAME", labels: "tier=big"},
	},
}

// outline is the part of a Node that comes from the user data.
type outline struct {
	addresses, providerID, providedIP, taints string
	// labels leaves out those that every case must have.
	labels string
}

// Run has register start a kubelet for each case, on a server with Drover's user data for that cluster and an
// address that follows after. register returns the Node as the kubelet made it.
func Run(t *testing.T, plane *lab.ControlPlane, after netip.Addr, register func(*testing.T, simcore.Server) *corev1.Node) {
	for _, c := range cases {
		after = after.Next()
		server := simcore.Server{ID: "i-0abc", Name: c.name, Address: after.String(), Private: true}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			in := bootstrap.Input{
				Name: c.name, Pool: "pool", Endpoint: plane.Admin.Host, CA: plane.Admin.CAData, Token: bootstrap.DeriveToken([]byte("key"), c.name),
				CloudProvider: c.mode, Traits: c.traits, ProviderIDPrefix: "aws:///zone/",
			}
			in.Spec.Version = "v" + lab.KubernetesVersion
			err := yaml.UnmarshalStrict([]byte(c.spec), &in.Spec)
			if err == nil {
				server.UserData, err = bootstrap.Render(in)
			}
			if err == nil {
				err = workload.PublishToken(t.Context(), plane.Client, in.Token.Secret(&v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: c.name}}, time.Now().Add(time.Hour)))
			}
			if err != nil {
				t.Fatal(err)
			}
			want := strings.NewReplacer("NAME", c.name, "PUBLIC", server.Address, "PRIVATE", server.PrivateAddress()).Replace(fmt.Sprintf("%+v", c.want))
			if got := fmt.Sprintf("%+v", outlineOf(t, register(t, server))); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func outlineOf(t *testing.T, node *corev1.Node) outline {
	t.Helper()
	others := maps.Clone(node.Labels)
	for key, want := range map[string]string{
		corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": runtime.GOARCH,
		v1.LabelMachineID: node.Name, v1.LabelPool: "pool", v1.LabelCapacityType: string(v1.OnDemand),
	} {
		if delete(others, key); node.Labels[key] != want {
			t.Errorf("the label %s is %q, want %q", key, node.Labels[key], want)
		}
	}
	var labels, addresses, taints []string
	for _, key := range slices.Sorted(maps.Keys(others)) {
		labels = append(labels, key+"="+others[key])
	}
	for _, address := range node.Status.Addresses {
		addresses = append(addresses, string(address.Type)+"="+address.Address)
	}
	for _, taint := range node.Spec.Taints {
		// The control plane sets these from the Node's conditions.
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			taints = append(taints, taint.ToString())
		}
	}
	return outline{
		addresses: strings.Join(addresses, " "), providerID: node.Spec.ProviderID, providedIP: node.Annotations[lab.AnnotationProvidedIP],
		taints: strings.Join(taints, " "), labels: strings.Join(labels, " "),
	}
}
