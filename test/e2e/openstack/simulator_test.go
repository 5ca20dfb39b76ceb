//go:build !e2e

package openstack

import "testing"

// longBuild is how many seconds a slow server stays in BUILD.
const longBuild = "3600"

// connect returns a roomy project, and one with a quota of two servers.
func connect(t *testing.T) (roomy, tight *project) {
	t.Helper()
	return simulated(t, 0), simulated(t, 2)
}
