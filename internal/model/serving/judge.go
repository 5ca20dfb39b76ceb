package serving

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

const (
	nodePrefix = "system:node:"
	nodesGroup = "system:nodes"
)

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// fleet is what a cluster's requests are judged against. Nothing in it comes from a Node's own status.
type fleet struct {
	byNode      map[string]*v1.Machine
	byAddress   map[netip.Addr]*v1.Machine
	extraRanges []netip.Prefix
}

func fleetOf(machines []v1.Machine, policy v1.ServingCertificates) fleet {
	f := fleet{byNode: map[string]*v1.Machine{}, byAddress: map[netip.Addr]*v1.Machine{}}
	for i := range machines {
		machine := &machines[i]
		// A Node can claim any provider id, so being linked is not enough: its name must be the server's too.
		if node := machine.Status.NodeRef; node != nil && hasName(machine, node.Name) && (f.byNode[node.Name] == nil || Running(machine)) {
			f.byNode[node.Name] = machine
		}
		for _, address := range addresses(machine) {
			f.byAddress[address] = machine
		}
	}
	for _, text := range policy.ExtraAddressRanges {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			f.extraRanges = append(f.extraRanges, prefix)
		}
	}
	return f
}

// judge returns the Machine whose Node made the request, if any, and what speaks against approving it, or "".
func (f fleet) judge(spec certificatesv1.CertificateSigningRequestSpec) (*v1.Machine, string) {
	node, isNode := strings.CutPrefix(spec.Username, nodePrefix)
	if !isNode || !slices.Contains(spec.Groups, nodesGroup) {
		return nil, fmt.Sprintf("its requester, %q, is not a Node", spec.Username)
	}
	machine := f.byNode[node]
	if machine == nil {
		return nil, fmt.Sprintf("its requester, Node %q, is not that of a Machine with this name", node)
	}
	if !Running(machine) {
		return machine, "the cloud does not show the Machine's instance as running"
	}
	request, objection := parse(spec)
	if objection != "" {
		return machine, objection
	}
	for _, name := range request.DNSNames {
		if !hasName(machine, name) {
			return machine, fmt.Sprintf("the name %q is neither the Machine's nor one that the cloud reports for it", name)
		}
	}
	for _, ip := range request.IPAddresses {
		address, _ := netip.AddrFromSlice(ip)
		switch address = address.Unmap(); {
		case slices.Contains(addresses(machine), address):
		case f.byAddress[address] != nil:
			return machine, fmt.Sprintf("the address %s is that of Machine %s", address, f.byAddress[address].Name)
		case !slices.ContainsFunc(f.extraRanges, func(extra netip.Prefix) bool { return extra.Contains(address) }):
			return machine, fmt.Sprintf("the cloud does not report the address %s for the Machine; if it is right, add its range to spec.servingCertificates.extraAddressRanges", address)
		}
	}
	return machine, ""
}

// parse returns the request if it has the form of a kubelet's, and otherwise what is wrong with it.
func parse(spec certificatesv1.CertificateSigningRequestSpec) (*x509.CertificateRequest, string) {
	usages := slices.DeleteFunc(slices.Sorted(slices.Values(spec.Usages)), func(usage certificatesv1.KeyUsage) bool {
		return usage == certificatesv1.UsageKeyEncipherment
	})
	if !slices.Equal(usages, []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth}) {
		return nil, fmt.Sprintf("its usages are %q, not digital signature, server auth and at most key encipherment", spec.Usages)
	}
	block, _ := pem.Decode(spec.Request)
	if block == nil {
		return nil, "it holds no certificate request"
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || request.CheckSignature() != nil {
		return nil, "it holds no validly signed certificate request"
	}
	if subject := request.Subject; subject.CommonName != spec.Username || !slices.Equal(subject.Organization, []string{nodesGroup}) || len(subject.Names) != 2 {
		return nil, fmt.Sprintf("its subject is %q, not CN=%s,O=%s", subject, spec.Username, nodesGroup)
	}
	for _, extension := range request.Extensions {
		if !extension.Id.Equal(subjectAltName) {
			return nil, fmt.Sprintf("it asks for the extension %s", extension.Id)
		}
	}
	if len(request.EmailAddresses)+len(request.URIs) > 0 || len(request.DNSNames)+len(request.IPAddresses) == 0 {
		return nil, "it must ask for host names or addresses, and nothing else"
	}
	return request, ""
}

// Running is false whenever the Machine's addresses may be out of date, or already another's.
func Running(machine *v1.Machine) bool {
	return machine.Status.FailureReason == "" && model.Condition(machine.Status.Conditions, v1.ConditionInstanceReady).IsTrue()
}

func hasName(machine *v1.Machine, name string) bool {
	return name == machine.Name || slices.ContainsFunc(machine.Status.Addresses, func(reported corev1.NodeAddress) bool {
		return reported.Type != corev1.NodeInternalIP && reported.Type != corev1.NodeExternalIP && strings.EqualFold(reported.Address, name)
	})
}

func addresses(machine *v1.Machine) []netip.Addr {
	var all []netip.Addr
	for _, reported := range machine.Status.Addresses {
		if address, err := netip.ParseAddr(reported.Address); err == nil {
			all = append(all, address.Unmap())
		}
	}
	return all
}
