//go:build e2e

package cluster

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/kubeletcases"
	"drover.dev/drover/test/lab/nodes"
)

func TestTheRealKubeletRegistersAsTheTableSays(t *testing.T) {
	t.Parallel()
	kubeletcases.Run(t, plane, servers.NewRange(), func(t *testing.T, server simcore.Server) *corev1.Node {
		boot(t, nodes.Spec{Hostname: "image", InstanceID: server.ID, Addresses: lab.Addresses(server), UserData: server.UserData})
		await(t, "the Node", func() bool { return node(t, server.Name) != nil })
		registered := node(t, server.Name)
		t.Cleanup(func() { must(t, admin.Delete(context.Background(), registered)) })
		return registered
	})
}
