//go:build e2e

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
)

func TestTheManifestFromInitGivesWorkingNodes(t *testing.T) {
	t.Parallel()
	for _, on := range clouds {
		for _, mode := range []v1.CloudProviderMode{v1.CloudProviderNone, v1.CloudProviderExternal} {
			t.Run(fmt.Sprint(on.provider, "/", mode), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, on)
				if mode == v1.CloudProviderExternal {
					w.external()
				}
				created := w.up(3)
				for _, server := range created {
					w.startPod(server)
				}
				for _, server := range created {
					w.awaitPod(server)
					w.checkLink(server)
					equal(t, "exec", w.kubectl("", "exec", server.Name, "--", "sh", "-c", "echo $((6 * 7))"), "42\n")
					await(t, "the pod's log", func() bool { return w.kubectl("", "logs", server.Name) == server.Name+"\n" })
				}
				w.scaleToZero()
				equal(t, "servers created", len(w.cloud.Created()), 3)
			})
		}
	}
}

func (w *world) checkLink(server simcore.Server) {
	w.Helper()
	await(w, "the Node to be marked as its Machine's", func() bool { return node(w, server.Name).Annotations[v1.AnnotationMachine] == server.Name })
	linked := node(w, server.Name)
	equal(w, "the provider id", linked.Spec.ProviderID, server.ProviderID)
	equal(w, "the pool's label", linked.Labels[v1.LabelPool], "pool")
	equal(w, "the label that is only for linking", linked.Labels[v1.LabelMachineID], "")
	equal(w, "the cloud controller's taint", hasTaint(linked, lab.TaintUninitialized), false)
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// patchPool changes the pool's template, as a merge patch of its spec.
func (w *world) patchPool(spec string) {
	w.Helper()
	w.kubectl("", "patch", "dmd/pool", "--type=merge", "--patch=spec: {template: {spec: "+spec+"}}")
}

// upWith is up for one Machine, whose template is patched first.
func (w *world) upWith(spec string) simcore.Server {
	w.Helper()
	w.edit("replicas: 3", "replicas: 0")
	w.apply()
	w.patchPool(spec)
	w.kubectl("", "scale", "dmd/pool", "--replicas=1")
	await(w, "a Machine to be linked to a Node", func() bool {
		machines := w.machines()
		return len(machines) == 1 && machines[0].Status.NodeRef != nil
	})
	return w.cloud.Live()[0]
}

func TestVultrsFirewallBlocksLogsAndExecUnlessItIsOpened(t *testing.T) {
	t.Parallel()
	w := newWorld(t, vultr)
	server := w.upWith("{bootstrap: {kubeadm: {hostFirewall: null}}}")
	w.awaitReady(1)
	w.startPod(server)
	w.awaitPod(server)
	commands := [][]string{{"logs", server.Name}, {"exec", server.Name, "--", "sh", "-c", "hostname"}}
	for _, command := range commands {
		output, err := plane.Kubectl(t.Context(), nil, append([]string{"--namespace", w.namespace}, command...)...)
		if err == nil || !strings.Contains(output, server.Address+":10250: i/o timeout") {
			t.Errorf("kubectl %s: got %q, want a timeout on the kubelet's port", command[0], output)
		}
	}
	shell(t, w.fleet.Server(server.ID), "ufw allow 10250/tcp")
	for _, command := range commands {
		equal(t, command[0]+" once the port is open", w.kubectl("", command...), server.Name+"\n")
	}
}

func TestAStartupTaintStaysOffOnceRemoved(t *testing.T) {
	t.Parallel()
	const key = "node.cilium.io/agent-not-ready"
	w := newWorld(t, hetzner)
	server := w.upWith("{startupTaints: [{key: " + key + ", effect: NoExecute}]}")
	w.checkLink(server)
	equal(t, "the Node starts with the taint", hasTaint(node(t, server.Name), key), true)
	w.kubectl("", "taint", "node", server.Name, key+":NoExecute-")
	w.awaitReady(1)
	w.startPod(server)
	w.awaitPod(server)

	// Neither a kubelet that starts again nor Drover's next write to the Node brings it back.
	before := node(t, server.Name)
	w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Reboots++ })
	w.awaitSecondBoot(server, before)
	w.patchPool("{nodeLabels: {edited: later}}")
	await(t, "the new label", func() bool { return node(t, server.Name).Labels["edited"] == "later" })
	equal(t, "the taint is back", hasTaint(node(t, server.Name), key), false)
	equal(t, "the pod is being evicted", w.pod(server).DeletionTimestamp != nil, false)
}
