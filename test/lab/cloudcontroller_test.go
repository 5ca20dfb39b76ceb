package lab_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
)

func TestEachCloudControllerFindsNodesByItsOwnRules(t *testing.T) {
	const id, dns = "cloud://i-1", "ip-198-18-0-1.eu-west-1.compute.internal"
	const onEC2 = "InternalIP=198.18.0.1 InternalDNS=" + dns + " Hostname=" + dns
	for _, c := range []struct {
		what                     string
		provider                 v1.Provider
		name, providerID, nodeIP string
		metal, metalLabel        bool
		noPrivate                bool
		// want is the Node's addresses, or "" if it must stay uninitialised.
		want string
	}{
		{what: "the Name tag means nothing", provider: v1.ProviderAWS, name: "worker"},
		{what: "a provider id", provider: v1.ProviderAWS, name: "worker", providerID: id, want: onEC2},
		{what: "the private DNS name", provider: v1.ProviderAWS, name: dns, want: onEC2},
		{what: "the resource name", provider: v1.ProviderAWS, name: "i-1.eu-west-1.compute.internal", want: onEC2},
		{what: "the name", provider: v1.ProviderDigitalOcean, name: "worker", want: "Hostname=worker InternalIP=10.18.0.1 ExternalIP=198.18.0.1"},
		{what: "no private address", provider: v1.ProviderDigitalOcean, name: "worker", noPrivate: true},
		{
			what: "a node-ip comes first", provider: v1.ProviderDigitalOcean, name: "worker", nodeIP: "10.18.0.1",
			want: "InternalIP=10.18.0.1 Hostname=worker ExternalIP=198.18.0.1",
		},
		{what: "the name", provider: v1.ProviderHetzner, name: "worker", want: "Hostname=worker ExternalIP=198.18.0.1"},
		{what: "another name", provider: v1.ProviderHetzner, name: "other"},
		{what: "a wrong provider id beats the name", provider: v1.ProviderHetzner, name: "worker", providerID: "cloud://i-2"},
		{what: "a node-ip in a network that it was not told of", provider: v1.ProviderHetzner, name: "worker", nodeIP: "10.18.0.1"},
		{what: "the kubelet's host name stays", provider: v1.ProviderOpenStack, name: "worker", want: "InternalIP=198.18.0.1 Hostname=worker"},
		{what: "no VPC", provider: v1.ProviderVultr, name: "worker", noPrivate: true, want: "Hostname=worker InternalIP=198.18.0.1 ExternalIP=198.18.0.1"},
		{what: "bare metal without its label", provider: v1.ProviderVultr, name: "worker", providerID: id, metal: true},
		{
			what: "bare metal", provider: v1.ProviderVultr, name: "worker", metal: true, metalLabel: true,
			want: "Hostname=worker InternalIP=10.18.0.1 ExternalIP=198.18.0.1",
		},
		{what: "the name", provider: v1.ProviderMetal3, name: "worker"},
		{what: "a provider id", provider: v1.ProviderMetal3, name: "worker", providerID: id, want: "Hostname=worker"},
	} {
		t.Run(fmt.Sprint(c.provider, ": ", c.what), func(t *testing.T) {
			cloud := simcore.New(lab.NewClock(), random.Seeded(1))
			cluster := fake.NewClientset(&corev1.Node{
				ObjectMeta: metav1.ObjectMeta{
					Name: c.name, Labels: map[string]string{"vultr.com/baremetal": fmt.Sprint(c.metalLabel)}, Annotations: map[string]string{lab.AnnotationProvidedIP: c.nodeIP},
				},
				Spec:   corev1.NodeSpec{ProviderID: c.providerID, Taints: []corev1.Taint{{Key: lab.TaintUninitialized}}},
				Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: c.name}}},
			})
			_, err := cloud.Create(simcore.Server{ID: "i-1", ProviderID: id, Name: "worker", Type: "small", Zone: "eu-west-1a", Metal: c.metal, Private: !c.noPrivate})
			if err == nil {
				err = (&lab.CloudController{Provider: c.provider, Cloud: cloud, Client: cluster}).Step(t.Context())
			}
			if err != nil {
				t.Fatal(err)
			}
			node, err := cluster.CoreV1().Nodes().Get(t.Context(), c.name, metav1.GetOptions{})
			if err != nil {
				t.Fatal(err)
			}
			var addresses []string
			for _, address := range node.Status.Addresses {
				addresses = append(addresses, string(address.Type)+"="+address.Address)
			}
			got := fmt.Sprint(len(node.Spec.Taints), node.Spec.ProviderID, node.Labels[corev1.LabelInstanceTypeStable], " ", strings.Join(addresses, " "))
			want := fmt.Sprint(0, id, "small ", c.want)
			if c.want == "" {
				want = fmt.Sprint(1, c.providerID, " Hostname=", c.name)
			}
			if got != want {
				t.Errorf("taints, provider id, type and addresses: got %s, want %s", got, want)
			}
		})
	}
}
