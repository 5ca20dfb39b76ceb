package lab

import (
	"net/netip"

	"drover.dev/drover/internal/cloud/simcore"
)

// Addresses returns the address of each of a server's interfaces. The default route leaves from the first.
func Addresses(server simcore.Server) []netip.Addr {
	addresses := []netip.Addr{netip.MustParseAddr(server.Address)}
	if server.Private {
		addresses = append(addresses, netip.MustParseAddr(server.PrivateAddress()))
	}
	return addresses
}
