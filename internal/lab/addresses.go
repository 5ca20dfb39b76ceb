package lab

import (
	"net/netip"

	"drover.dev/drover/internal/cloud/simcore"
)

// Addresses returns what a server has on its interfaces. The default route leaves from the first.
func Addresses(server simcore.Server) []netip.Addr {
	return []netip.Addr{netip.MustParseAddr(server.Address)}
}
