//go:build e2e

package cluster

import (
	"fmt"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func TestTheManifestFromInitGivesWorkingNodes(t *testing.T) {
	t.Parallel()
	for _, on := range clouds {
		for _, mode := range []v1.CloudProviderMode{v1.CloudProviderNone} {
			t.Run(fmt.Sprint(on.provider, "/", mode), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, on)
				created := w.up(3)
				for _, server := range created {
					w.startPod(server)
				}
				for _, server := range created {
					w.awaitPod(server)
					equal(t, "the provider id", node(t, server.Name).Spec.ProviderID, server.ProviderID)
					equal(t, "exec", w.kubectl("", "exec", server.Name, "--", "sh", "-c", "echo $((6 * 7))"), "42\n")
					await(t, "the pod's log", func() bool { return strings.TrimSpace(w.kubectl("", "logs", server.Name)) == server.Name })
				}
				w.scaleToZero()
				equal(t, "servers created", len(w.cloud.Created()), 3)
			})
		}
	}
}
