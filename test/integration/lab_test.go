package integration

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/kubeletcases"
)

func TestTheSimulatedKubeletRegistersAsTheTableSays(t *testing.T) {
	t.Parallel()
	kubeletcases.Run(t, plane, netip.MustParseAddr("198.18.0.0"), func(t *testing.T, server simcore.Server) *corev1.Node {
		w := newWorldOn(t, vultrCloud)
		w.cloud.AddressAfter(netip.MustParseAddr(server.Address).Prev())
		_, err := w.cloud.Create(server)
		w.must(err)
		w.await("the Node", func() bool { return len(w.kubelets.Registered()) == 1 })
		node, err := plane.Client.CoreV1().Nodes().Get(w.ctx, server.Name, metav1.GetOptions{})
		w.must(err)
		return node
	})
}

// external says that the cluster has a cloud controller manager, and runs a stand-in for it.
func (w *world) external() {
	w.Helper()
	w.editCluster(func(spec *v1.WorkloadClusterSpec) { spec.CloudProvider = v1.CloudProviderExternal })
	go (&lab.CloudController{Provider: w.on.provider, Cloud: w.cloud, Client: w.kubelets.Plane.Client}).Run(w.ctx)
}
