package cloud

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// AddAddress adds an IP address, once. Clouds report an empty or all-zero one until it is assigned.
func (i *Instance) AddAddress(kind corev1.NodeAddressType, text string) {
	address, err := netip.ParseAddr(text)
	if entry := (corev1.NodeAddress{Type: kind, Address: address.String()}); err == nil && !address.IsUnspecified() && !slices.Contains(i.Addresses, entry) {
		i.Addresses = append(i.Addresses, entry)
	}
}

// AddName adds a DNS name, which a kubelet may then have in its serving certificate. An empty one is none.
func (i *Instance) AddName(kind corev1.NodeAddressType, name string) {
	if len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0 {
		i.Addresses = append(i.Addresses, corev1.NodeAddress{Type: kind, Address: name})
	}
}
