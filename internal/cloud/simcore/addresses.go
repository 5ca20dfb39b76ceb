package simcore

import "net/netip"

// AddressAfter gives the next servers the addresses that follow this one, so that clouds can share a network.
func (c *Cloud) AddressAfter(address netip.Addr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.address = address
}
