package serving

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

type trial struct {
	spec    certificatesv1.CertificateSigningRequestSpec
	request x509.CertificateRequest
	machine v1.Machine
	forged  bool
}

func machine(name string, addresses ...corev1.NodeAddress) v1.Machine {
	return v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.MachineStatus{
		NodeRef: &v1.NodeRef{Name: name}, Addresses: addresses,
		Conditions: []metav1.Condition{{Type: v1.ConditionInstanceReady, Status: metav1.ConditionTrue}},
	}}
}

func (c *trial) as(node string) {
	c.spec.Username, c.request.Subject.CommonName, c.machine.Status.NodeRef.Name = nodePrefix+node, nodePrefix+node, node
}

func (c *trial) claim(address string) {
	c.request.IPAddresses = append(c.request.IPAddresses, net.ParseIP(address))
}

func TestJudge(t *testing.T) {
	for _, test := range []struct {
		name, objection string
		change          func(*trial)
	}{
		{"honest", "", func(*trial) {}},
		{"an RSA key's usages", "", func(c *trial) { c.spec.Usages = append(c.spec.Usages, certificatesv1.UsageKeyEncipherment) }},
		{"named by the cloud", "", func(c *trial) { c.as("a.internal"); c.request.DNSNames = []string{"a.internal"} }},
		{"IPv6", "", func(c *trial) { c.claim("2001:db8:0::1") }},
		{"in an extra range", "", func(c *trial) { c.claim("10.0.0.9") }},
		{"a user", "not a Node", func(c *trial) { c.spec.Username = "alice" }},
		{"outside the group", "not a Node", func(c *trial) { c.spec.Groups = nil }},
		{"not linked", "not that of a Machine", func(c *trial) { c.machine.Status.NodeRef = nil }},
		{"linked by a claimed provider id", "not that of a Machine", func(c *trial) { c.as("impostor") }},
		{"an instance in doubt", "running", func(c *trial) { c.machine.Status.Conditions[0].Status = metav1.ConditionUnknown }},
		{"another's name", `name "b"`, func(c *trial) { c.request.DNSNames = []string{"a", "b"} }},
		{"a name below its own", "name", func(c *trial) { c.request.DNSNames = []string{"a.example.com"} }},
		{"another's address in an extra range", "Machine b", func(c *trial) { c.claim("10.0.0.2") }},
		{"an unknown address", "extraAddressRanges", func(c *trial) { c.claim("192.0.2.1") }},
		{"another's subject", "subject", func(c *trial) { c.request.Subject.CommonName = nodePrefix + "b" }},
		{"another group", "subject", func(c *trial) { c.request.Subject.Organization = []string{nodesGroup, "system:masters"} }},
		{"more in the subject", "subject", func(c *trial) { c.request.Subject.Country = []string{"NL"} }},
		{"an extra usage", "usages", func(c *trial) { c.spec.Usages = append(c.spec.Usages, certificatesv1.UsageClientAuth) }},
		{"a missing usage", "usages", func(c *trial) { c.spec.Usages = c.spec.Usages[:1] }},
		{"an e-mail address", "nothing else", func(c *trial) { c.request.EmailAddresses = []string{"a@example.com"} }},
		{"no names", "host names", func(c *trial) { c.request.DNSNames, c.request.IPAddresses = nil, nil }},
		{"to be a CA", "extension", func(c *trial) {
			c.request.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: []byte{0x30, 3, 1, 1, 0xff}}}
		}},
		{"a bad signature", "signed", func(c *trial) { c.forged = true }},
	} {
		c := trial{machine: machine("a",
			corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "10.0.0.1"}, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: "2001:db8::1"},
			corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: "a.internal"})}
		c.as("a")
		c.claim("10.0.0.1")
		c.request.Subject.Organization, c.request.DNSNames, c.spec.Groups = []string{nodesGroup}, []string{"a"}, []string{nodesGroup}
		c.spec.Usages = []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth, certificatesv1.UsageDigitalSignature}
		test.change(&c)
		der, err := x509.CreateCertificateRequest(nil, &c.request, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		if err != nil {
			t.Fatal(err)
		}
		if c.forged {
			der[len(der)-10]++
		}
		c.spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
		machines := []v1.Machine{c.machine, machine("b", corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "10.0.0.2"})}
		_, got := fleetOf(machines, v1.ServingCertificates{ExtraAddressRanges: []string{"10.0.0.0/24"}}).judge(c.spec)
		if (got == "") != (test.objection == "") || !strings.Contains(got, test.objection) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.objection)
		}
	}
}
