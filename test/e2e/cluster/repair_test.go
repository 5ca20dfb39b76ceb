//go:build e2e

package cluster

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// withPod returns a pool of one Node, which runs a pod.
func withPod(t *testing.T) (*world, simcore.Server) {
	t.Helper()
	t.Parallel()
	w := newWorld(t, hetzner)
	server := w.up(1)[0]
	w.startPod(server)
	w.awaitPod(server)
	return w, server
}

func (w *world) awaitNode(server simcore.Server, ready corev1.ConditionStatus) {
	w.Helper()
	await(w, "the Node's Ready to be "+string(ready), func() bool {
		return w.kubectl("", "get", "node", server.Name, `--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}`) == string(ready)
	})
	await(w, "the Machine to say the same", func() bool {
		return model.Condition(w.machines()[0].Status.Conditions, v1.ConditionReady).IsTrue() == (ready == corev1.ConditionTrue)
	})
}

// rebootAtOnce has Drover reboot or start a silent server. It never replaces one, however slow the boot.
func (w *world) rebootAtOnce() {
	w.kubectl(`
apiVersion: drover.dev/v1
kind: MachineHealthCheck
metadata: {name: quick}
spec:
  clusterName: home
  maxUnhealthy: 100%
  actions: [Reboot]
  unhealthyConditions: [{type: Ready, status: Unknown, timeout: 1s}]
`, "apply", "--filename=-")
}

// awaitSecondBoot fails the test unless the same Node comes back, with its pod, and without joining again.
func (w *world) awaitSecondBoot(server simcore.Server, before *corev1.Node) {
	w.Helper()
	await(w, "the Node to report a new boot", func() bool {
		return node(w, server.Name).Status.NodeInfo.BootID != before.Status.NodeInfo.BootID
	})
	w.awaitNode(server, corev1.ConditionTrue)
	await(w, "the pod to run again", func() bool {
		status := w.pod(server).Status.ContainerStatuses[0]
		return status.RestartCount > 0 && status.State.Running != nil
	})
	await(w, "the second boot to end", func() bool { return strings.Count(w.cloud.Created()[0].Console, "Boot finished") == 2 })
	equal(w, "the Node's UID", node(w, server.Name).UID, before.UID)
	equal(w, "joins", strings.Count(w.cloud.Created()[0].Console, "drover: joined"), 1)
	equal(w, "servers created", len(w.cloud.Created()), 1)
}

func TestAStoppedServerIsStarted(t *testing.T) {
	w, server := withPod(t)
	before := node(t, server.Name)
	w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Stopped = true })
	w.awaitNode(server, corev1.ConditionUnknown)
	w.rebootAtOnce()
	w.awaitSecondBoot(server, before)
	after := w.cloud.Created()[0]
	equal(t, "starts and reboots", after.Starts+after.Reboots, 1)
}

func TestAHungServerIsRebooted(t *testing.T) {
	w, server := withPod(t)
	before := node(t, server.Name)
	must(t, w.fleet.Server(server.ID).SetHung(t.Context(), true))
	w.awaitNode(server, corev1.ConditionUnknown)
	w.rebootAtOnce()
	w.awaitSecondBoot(server, before)
	equal(t, "reboots", w.cloud.Created()[0].Reboots, 1)
}

func TestAServerThatIsCutOffKeepsItsPodAndComesBack(t *testing.T) {
	w, server := withPod(t)
	must(t, w.fleet.Server(server.ID).SetCutOff(t.Context(), true))
	w.awaitNode(server, corev1.ConditionUnknown)
	must(t, w.fleet.Server(server.ID).SetCutOff(t.Context(), false))
	w.awaitNode(server, corev1.ConditionTrue)
	equal(t, "the pod's restarts", w.pod(server).Status.ContainerStatuses[0].RestartCount, 0)
	equal(t, "the pod's log", w.kubectl("", "logs", server.Name), server.Name+"\n")
	equal(t, "reboots", w.cloud.Created()[0].Reboots, 0)
	equal(t, "servers created", len(w.cloud.Created()), 1)
}
