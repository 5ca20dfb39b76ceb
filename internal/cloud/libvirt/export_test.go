package libvirt

import (
	"time"

	"drover.dev/drover/internal/cloud"
)

// SetClock gives a driver another clock than the system's.
func SetClock(d cloud.Driver, now func() time.Time) { d.(*driver).now = now }

// SetIdleTimeout changes how long a driver keeps the connections that it does not use.
func SetIdleTimeout(d cloud.Driver, timeout time.Duration) {
	for _, h := range d.(*driver).hosts {
		h.idleTimeout = timeout
	}
}
