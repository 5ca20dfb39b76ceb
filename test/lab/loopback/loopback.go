// Package loopback hands out addresses that nothing else on the machine uses. A port on 127.0.0.1 is no such
// thing: once its listener has closed, the kernel may give it to the next test that asks for one.
package loopback

import (
	"net"

	"drover.dev/drover/internal/runtime/random"
)

// Host returns one of two million loopback addresses, and never 127.0.0.1.
func Host() net.IP {
	host := net.IP(append([]byte{127}, random.New().Bytes(3)...))
	host[1], host[3] = host[1]|1, host[3]&0x7f|1
	return host
}

// Address returns a host and port that refuse connections until the caller listens there.
func Address() string {
	// The port is below those that the kernel hands out, in case a program listens on every address.
	return net.JoinHostPort(Host().String(), "20000")
}
