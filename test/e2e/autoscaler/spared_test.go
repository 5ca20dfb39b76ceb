//go:build e2e

package autoscaler

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

func isKept(machine *v1.Machine) bool {
	return machine.Annotations[v1.AnnotationKeptUntil] != "" && !model.Deleting(machine)
}

func TestAKeptMachineCostsNoServingOne(t *testing.T) {
	w := newWorld(t)
	pool := newPool("web", 3, "ewr", small)
	pool.Spec.KeepFailed = &v1.KeepFailed{Count: 2}
	w.up(pool)
	w.fillEveryNode()
	first := w.awaitRunning("filler", 3)
	w.create(&v1.MachineHealthCheck{ObjectMeta: named("quick"), Spec: v1.MachineHealthCheckSpec{
		ClusterName: clusterName, NodeStartupTimeout: "20s", Actions: []v1.RepairAction{v1.ActionReplace},
		UnhealthyConditions: []v1.UnhealthyCondition{{Type: string(corev1.NodeReady), Status: corev1.ConditionFalse, Timeout: "2s"}},
	}})
	w.keepServing(first...)
	w.startAutoscaler(hurried...)

	// The autoscaler takes one that has no Node for a failed scale-up, which no annotation prevents.
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
	w.kubectl("", "scale", "dmd/web", "--replicas=4")
	w.await("a server that never boots", func() bool { return len(w.cloud.Created()) == 4 })
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = bootTime })
	unborn := w.cloud.Created()[3].Name
	w.await("it to be kept", func() bool { return slices.Contains(w.machines(isKept), unborn) })
	serving := w.awaitRunning("filler", 4)
	w.await("its successor to serve", func() bool { return len(w.machines(model.Serves)) == 4 })
	w.keepServing(serving...)
	w.await("the autoscaler to remove it", func() bool { return !w.server(unborn).Gone.IsZero() && w.events("ReplicasRestored", "web") > 0 })

	// One that has a Node stays.
	sick := serving[0]
	w.keepServing(serving[1:]...)
	w.kubelets.Afflict(w.server(sick).ID, lab.Ailment{Ready: corev1.ConditionFalse})
	w.await("the sick one to be kept and replaced", func() bool { return slices.Contains(w.machines(isKept), sick) && len(w.machines(model.Serves)) == 4 })
	w.keepServing(w.machines(model.Serves)...)
	w.pass(30 * time.Second)
	equal(w, "it is still kept", slices.Equal(w.machines(isKept), []string{sick}), true)
	equal(w, "replicas", w.replicas("web"), 4)
	equal(w, "servers bought", len(w.cloud.Created()), 6)
}

func TestAnIdleProtectedMachineStays(t *testing.T) {
	w := newWorld(t)
	w.up(newPool("web", 4, "ewr", small))
	w.deploy("app", 2, "1Gi", nil)
	busy := w.awaitRunning("app", 2)
	protected := w.machines(func(m *v1.Machine) bool { return !slices.Contains(busy, m.Name) })[0]
	w.kubectl("", "annotate", "machines.drover.dev", protected, v1.AnnotationDoNotDisrupt+"=true")
	w.keepServing(busy[0], busy[1], protected)
	w.startAutoscaler(hurried...)

	// The other idle one shows that the autoscaler would have removed it.
	w.awaitSettled("web", 3)
	w.pass(30 * time.Second)
	equal(w, "replicas", w.replicas("web"), 3)

	w.keepServing(busy...)
	w.kubectl("", "annotate", "machines.drover.dev", protected, v1.AnnotationDoNotDisrupt+"-")
	w.awaitSettled("web", 2)
	equal(w, "servers bought", len(w.cloud.Created()), 4)
}
