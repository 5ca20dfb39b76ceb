package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"net"
	"slices"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/aws/awssim"
)

// requestCertificate asks for a serving certificate as a Node, and returns the request's name. The address
// may be a DNS name.
func (w *remoteWorld) requestCertificate(name, node, organization, address string, extra ...certificatesv1.KeyUsage) string {
	w.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.must(err)
	names, addresses := []string{node}, []net.IP{net.ParseIP(address)}
	if addresses[0] == nil {
		names, addresses = append(names, address), nil
	}
	request, err := certutil.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{organization}}, names, addresses)
	w.must(err)
	config := rest.CopyConfig(w.remote.Admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + node, Groups: []string{"system:nodes"}}
	kubelet, err := kubernetes.NewForConfig(config)
	w.must(err)
	created, err := kubelet.CertificatesV1().CertificateSigningRequests().Create(w.ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace + "-" + name},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: certificatesv1.KubeletServingSignerName, Request: request,
			Usages: append(extra, certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth),
		},
	}, metav1.CreateOptions{})
	w.must(err)
	return created.Name
}

// decided returns the names of the world's requests that have any condition, all of which must be approvals.
func (w *remoteWorld) decided() []string {
	w.Helper()
	list, err := w.remote.Client.CertificatesV1().CertificateSigningRequests().List(w.ctx, metav1.ListOptions{})
	w.must(err)
	var names []string
	for _, request := range list.Items {
		if conditions := request.Status.Conditions; len(conditions) > 0 && strings.HasPrefix(request.Name, w.namespace+"-") {
			equal(w.world, "the decision", conditions[0].Type, certificatesv1.CertificateApproved)
			names = append(names, request.Name)
		}
	}
	return names
}

func (w *remoteWorld) awaitPending(request, words string) {
	w.Helper()
	w.await(request+" to be pending for "+words, func() bool {
		return slices.ContainsFunc(get[v1.WorkloadCluster](w.world, clusterName).Status.PendingCertificates, func(pending v1.PendingCertificate) bool {
			return pending.Name == request && strings.Contains(pending.Reason, words)
		})
	})
}

func TestOnlyHonestServingRequestsAreApproved(t *testing.T) {
	w := newRemoteWorld(t)
	const nodes = "system:nodes"
	w.up(2)
	a, b := w.server(w.machineNames()[0]), w.server(w.machineNames()[1])
	// What the Node says of itself must count for nothing.
	_, err := w.remote.Client.CoreV1().Nodes().PatchStatus(w.ctx, a.Name,
		[]byte(`{"status": {"addresses": [{"type": "ExternalIP", "address": "`+b.Address+`"}, {"type": "InternalDNS", "address": "10.8.0.1"}]}}`))
	w.must(err)
	stolen, vpn := w.requestCertificate("stolen", a.Name, nodes, b.Address), w.requestCertificate("vpn", a.Name, nodes, "10.8.0.1")
	w.awaitPending(stolen, "that of Machine "+b.Name)
	w.awaitPending(vpn, "extraAddressRanges")
	w.awaitPending(w.requestCertificate("subject", a.Name, "system:masters", a.Address), "subject")
	w.awaitPending(w.requestCertificate("usages", a.Name, nodes, a.Address, certificatesv1.UsageClientAuth), "usages")
	w.awaitPending(w.requestCertificate("stranger", "stranger", nodes, a.Address), "not that of a Machine")
	w.awaitCluster(0, v1.ConditionCertificatesApproved, v1.ReasonCertificatePending, a.Name)
	honest := w.requestCertificate("honest", a.Name, nodes, a.Address)
	w.await("an approval", func() bool { return len(w.decided()) > 0 })
	sameNames(w.world, "approved", w.decided(), []string{honest})

	w.editCluster(func(spec *v1.WorkloadClusterSpec) {
		spec.ServingCertificates.ExtraAddressRanges = []string{"0.0.0.0/0"}
	})
	w.await("another approval", func() bool { return len(w.decided()) > 1 })
	sameNames(w.world, "approved", w.decided(), []string{honest, vpn})

	w.editCluster(func(spec *v1.WorkloadClusterSpec) { spec.ServingCertificates.Approval = v1.ApprovalNone })
	w.awaitCluster(0, v1.ConditionCertificatesApproved, v1.ReasonNotRequired)
	late := w.requestCertificate("late", b.Name, nodes, b.Address)
	w.nextListing()
	w.editCluster(func(spec *v1.WorkloadClusterSpec) { spec.ServingCertificates.Approval, spec.Paused = "", true })
	w.awaitPending(late, "paused")
	w.editCluster(func(spec *v1.WorkloadClusterSpec) { spec.Paused = false })
	w.await("the last approval", func() bool { return len(w.decided()) > 2 })
	sameNames(w.world, "approved", w.decided(), []string{honest, vpn, late})
}

func TestServingRequestMayHaveItsOwnEC2Name(t *testing.T) {
	w := remoteOf(newAWSWorld(t))
	w.up(2)
	a, b := w.server(w.machineNames()[0]), w.server(w.machineNames()[1])
	w.awaitPending(w.requestCertificate("stolen", a.Name, "system:nodes", awssim.PrivateDNSName(b)), awssim.PrivateDNSName(b))
	own := w.requestCertificate("own", a.Name, "system:nodes", awssim.PrivateDNSName(a))
	w.await("an approval", func() bool { return len(w.decided()) > 0 })
	sameNames(w.world, "approved", w.decided(), []string{own})
}
