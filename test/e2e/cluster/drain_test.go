//go:build e2e

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/test/lab/nodes"
)

// deploy runs one pod of a Deployment on this world's Nodes, with further lines for the pod's spec.
func (w *world) deploy(spec string) {
	w.Helper()
	w.kubectl(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      nodeSelector: {world: %s}
      containers: [{name: app, image: %s, command: [sh, -c, "trap exit TERM; sleep inf & wait"]}]
      %s
`, w.namespace, nodes.Busybox, spec), "apply", "--filename=-")
	await(w, "the pod to run", func() bool { return len(w.nodesWithPods()) == 1 })
}

// nodesWithPods has an entry for each pod that runs.
func (w *world) nodesWithPods() (names []string) {
	w.Helper()
	var pods corev1.PodList
	must(w, admin.List(w.Context(), &pods, client.InNamespace(w.namespace)))
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning {
			names = append(names, pod.Spec.NodeName)
		}
	}
	return names
}

func newLabelledWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, hetzner)
	w.edit("\n      accountName:", "\n      nodeLabels: {world: "+w.namespace+"}\n      accountName:")
	return w
}

// It waits out the built-in timeouts, twice.
func TestASilentNodeIsFencedAndItsPodMoves(t *testing.T) {
	w := newLabelledWorld(t)
	server := w.up(1)[0]
	w.deploy("")
	w.kubectl(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app}, spec: {minAvailable: 1, selector: {matchLabels: {app: app}}}}`, "apply", "--filename=-")
	// Unlike a hang, this outlasts the reboot.
	must(t, w.fleet.Server(server.ID).SetCutOff(t.Context(), true))
	awaitWithin(w, 15*time.Minute, "the power-off", func() bool { return w.cloud.Created()[0].PowerOffs > 0 })
	await(w, "the pod to run on the successor alone", func() bool {
		running := w.nodesWithPods()
		return len(running) == 1 && running[0] != server.Name
	})
	w.awaitReady(1)
	first := w.cloud.Created()[0]
	equal(t, "reboots, power-offs and servers", [3]int{first.Reboots, first.PowerOffs, len(w.cloud.Created())}, [3]int{1, 1, 2})
	equal(t, "its Node is left", node(t, server.Name) != nil, false)
}

func TestAPodThatToleratesEveryTaintIsEvictedOnce(t *testing.T) {
	w := newLabelledWorld(t)
	server := w.up(1)[0]
	w.deploy("tolerations: [{operator: Exists}]")
	w.kubectl("", "scale", "dmd/pool", "--replicas=0")
	await(w, "the Machine to go", func() bool {
		return !slices.ContainsFunc(w.machines(), func(m v1.Machine) bool { return m.Name == server.Name })
	})
	scheduled := w.kubectl("", "get", "events", "--field-selector=reason=Scheduled", "--output=name")
	equal(t, "pods that came to the Node", strings.Count(scheduled, "\n"), 2)
}
