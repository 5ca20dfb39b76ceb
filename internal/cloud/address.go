package cloud

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// AddAddress adds an IP address. Clouds report an empty or all-zero one until it is assigned.
func (i *Instance) AddAddress(kind corev1.NodeAddressType, text string) {
	if address, err := netip.ParseAddr(text); err == nil && !address.IsUnspecified() {
		i.Addresses = append(i.Addresses, corev1.NodeAddress{Type: kind, Address: address.String()})
	}
}
