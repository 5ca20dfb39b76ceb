package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

var (
	notReady = lab.Ailment{Ready: corev1.ConditionFalse}
	silence  = lab.Ailment{Ready: corev1.ConditionUnknown}
)

func (w *world) afflict(ailment lab.Ailment, names ...string) {
	w.Helper()
	for _, name := range names {
		w.kubelets.Afflict(w.server(name).ID, ailment)
	}
}

func (w *world) createCheck(name string, edits ...func(*v1.MachineHealthCheckSpec)) {
	w.Helper()
	check := &v1.MachineHealthCheck{ObjectMeta: w.meta(name), Spec: v1.MachineHealthCheckSpec{ClusterName: clusterName}}
	for _, edit := range edits {
		edit(&check.Spec)
	}
	w.create(check)
	w.await("the check to be seen", func() bool { return get[v1.MachineHealthCheck](w, name).Status.ObservedGeneration > 0 })
}

func impatient(spec *v1.MachineHealthCheckSpec) {
	spec.NodeStartupTimeout = "1m"
	spec.UnhealthyConditions = []v1.UnhealthyCondition{
		{Type: "Ready", Status: corev1.ConditionFalse, Timeout: "5s"}, {Type: "Ready", Status: corev1.ConditionUnknown, Timeout: "5s"},
	}
}

// awaitHealth waits until each Machine's Healthy condition holds the words.
func (w *world) awaitHealth(words string, names ...string) {
	w.Helper()
	for _, name := range names {
		w.await(name+" to say "+words, func() bool {
			return strings.Contains(model.Condition(get[v1.Machine](w, name).Status.Conditions, v1.ConditionHealthy).Message, words)
		})
	}
}

// awaitRepair skips a minute at a time, except while a Machine joins. That takes real time, and on a busy
// machine the jumps would use up its nodeStartupTimeout.
func (w *world) awaitRepair(what string, holds func() bool) {
	w.Helper()
	w.await(what, func() bool {
		if holds() {
			return true
		}
		if w.machinesWith(v1.ReasonNodeNotJoined) == 0 {
			w.advance(time.Minute, time.Minute)
		}
		return false
	})
}

func (w *world) awaitReplaced(name string, replicas int32) {
	w.Helper()
	w.awaitRepair(name+" to be replaced", func() bool { return find[v1.Machine](w, name) == nil && w.poolIsReady(replicas) })
}

func TestInvalidTemplateIsNeverRemediated(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	w.createCheck("workers", impatient)
	w.createPool(50, withImage(simcore.MissingImage))
	w.await("every Machine to give the cause", func() bool { return w.machinesWith(v1.ReasonInvalidConfiguration) == 50 })
	names := w.machineNames()
	for range 6 {
		w.advance(10*time.Minute, time.Minute)
		equal(w, "the error is readable", says(ready(w.pool().Status.Conditions), v1.ReasonInvalidConfiguration, w.on.noImage), true)
	}
	sameNames(w, "Machines", w.machineNames(), names)
	atMost(w, "creates in an hour", w.cloud.Calls(simcore.OpCreate), 19)
	w.editPool(func(pool *v1.MachineDeployment) {
		withImage(w.on.instance.Image)(pool)
		pool.Spec.Replicas = new(int32(2))
	})
	w.awaitReady(2)
}

func TestImageThatNeverJoinsForADay(t *testing.T) {
	w := newWorld(t)
	const size = 4
	w.start()
	w.createBase()
	w.createPool(size, withImage(lab.BrokenImage))
	w.await("the servers to boot", func() bool { return w.machinesWith(v1.ReasonNodeNotJoined) == size })
	for range 3 {
		// A restart can leave a create in doubt, which the hours after it settle.
		w.restart()
		w.advance(8*time.Hour, 30*time.Minute)
	}
	replacements := len(w.cloud.Created()) - size
	atMost(w, "replacements", replacements, 39)
	if replacements < 12 {
		t.Errorf("only %d replacements in a day", replacements)
	}
	atMost(w, "servers at once", w.cloud.Peak(), size+1)
	w.awaitPoolReason(v1.ReasonNodeStartupTimeout, "no Node has registered", "next replacement at")
	equal(w, "the last failure", w.pool().Status.LastFailures[0].Reason, v1.ReasonNodeStartupTimeout)

	w.editPool(withImage(w.on.instance.Image))
	w.awaitSkipping(time.Second, "the fix to take", func() bool { return w.poolIsReady(size) })
	equal(w, "the backoff", w.pool().Status.ReplaceBackoff.Failures, 0)
}

func TestNoCapacityForADay(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = func(string, string) bool { return true } })
	w.start()
	w.createBase()
	w.createCheck("workers", impatient)
	w.createPool(4)
	w.await("the Machines to wait", func() bool { return w.machinesWith(v1.ReasonInsufficientCapacity) == 4 })
	names := w.machineNames()
	w.advance(24*time.Hour, time.Hour)
	for _, machine := range w.machines() {
		equal(w, "phase", machine.Status.Phase, v1.PhasePending)
	}
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = nil })
	w.clock.Jump(2 * time.Minute)
	w.awaitReady(4)
	sameNames(w, "Machines", w.machineNames(), names)
}

func TestRebootCuresOnceAndThenReplaces(t *testing.T) {
	w := newWorld(t)
	w.up(3)
	name := w.machineNames()[0]
	w.afflict(lab.Ailment{Ready: corev1.ConditionFalse, CuredByReboot: true}, name)
	w.awaitHealth("will be rebooted", name)
	w.advance(3*time.Minute, time.Minute)
	equal(w, "reboots before the timeout", w.server(name).Reboots, 0)
	w.clock.Jump(2*time.Minute + time.Second)
	w.await("the cure", func() bool { return w.server(name).Reboots == 1 && w.poolIsReady(3) })
	w.restart()
	w.advance(20*time.Minute, 5*time.Minute)
	equal(w, "servers", len(w.cloud.Created()), 3)

	w.afflict(lab.Ailment{Ready: corev1.ConditionFalse, CuredByReboot: true}, name)
	w.awaitHealth("will be replaced", name)
	w.awaitReplaced(name, 3)
	equal(w, "reboots", w.cloud.Calls(simcore.OpPower), 1)
	equal(w, "servers", len(w.cloud.Created()), 4)
	equal(w, "the pool remembers", w.pool().Status.LastFailures[0].Machine, name)
}

func TestStoppedServerIsStarted(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	name := w.machineNames()[0]
	w.cloud.Meddle(w.server(name).ID, func(s *simcore.Server) { s.Stopped = true })
	// The Node's silence has the cloud asked at once, which shows that a start is the cure.
	w.awaitHealth("will be started", name)
	w.clock.Jump(5*time.Minute + time.Second)
	w.await("the start", func() bool { return w.server(name).Starts == 1 })
	w.awaitReady(1)
	equal(w, "calls that start or reboot", w.cloud.Calls(simcore.OpPower), 1)
	sameNames(w, "Machines", w.machineNames(), []string{name})
}

func TestLostInstanceFailsAndIsReplaced(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.up(2)
		name, lookups := w.machineNames()[0], w.cloud.Calls(simcore.OpGet)
		w.destroy(name)
		w.clock.Jump(31 * time.Second)
		w.awaitMachineReason(name, v1.ReasonInstanceLost)
		failed := get[v1.Machine](w, name)
		equal(w, "phase", failed.Status.Phase, v1.PhaseFailed)
		equal(w, "has a failure message", failed.Status.FailureMessage != "", true)
		equal(w, "it was confirmed twice", w.cloud.Calls(simcore.OpGet)-lookups >= 2, true)
		w.awaitReplaced(name, 2)
		equal(w, "its Node is left", w.node(name) != nil, false)
		equal(w, "servers", len(w.cloud.Created()), 3)
	})
}

func TestDeletedNodeAndAnyConditionLeadToRepair(t *testing.T) {
	w := newWorld(t)
	w.up(5)
	w.createCheck("workers", func(spec *v1.MachineHealthCheckSpec) {
		spec.Actions = []v1.RepairAction{v1.ActionReplace}
		spec.UnhealthyConditions = []v1.UnhealthyCondition{{Type: "KernelDeadlock", Status: corev1.ConditionTrue, Timeout: "1m"}}
	})
	w.clock.Jump(time.Hour)
	names := w.machineNames()
	w.delete(w.node(names[0]))
	w.afflict(lab.Ailment{Condition: "KernelDeadlock"}, names[1])
	w.awaitHealth("will be replaced", names[0], names[1])
	w.await("the check to count", func() bool {
		status := get[v1.MachineHealthCheck](w, "workers").Status
		return status.ExpectedMachines == 5 && status.CurrentHealthy == 3 && status.RemediationsAllowed == 0
	})
	w.awaitReplaced(names[0], 5)
	w.awaitReplaced(names[1], 5)
	equal(w, "reboots", w.cloud.Calls(simcore.OpPower), 0)
	equal(w, "servers", len(w.cloud.Created()), 7)
	atMost(w, "servers at once", w.cloud.Peak(), 6)
}

func TestPartitionTriggersNothing(t *testing.T) {
	w := newWorld(t)
	w.up(4)
	names := w.machineNames()
	w.afflict(silence, names...)
	w.awaitHealth("repair is held", names...)
	w.advance(30*time.Minute, 3*time.Minute)
	// It heals Node by Node, over longer than the timeout.
	for i, pause := range []time.Duration{10 * time.Minute, time.Minute, time.Minute, 10 * time.Minute} {
		w.afflict(lab.Ailment{}, names[i])
		w.awaitMachineReason(names[i], v1.ReasonReady)
		w.advance(pause, pause/2)
	}
	equal(w, "reboots and deletes", w.cloud.Calls(simcore.OpPower, simcore.OpDelete), 0)
	for _, name := range names {
		equal(w, "cordoned", w.node(name).Spec.Unschedulable, false)
	}
	w.afflict(silence, names[0])
	w.awaitReplaced(names[0], 4)
	equal(w, "reboots", w.cloud.Calls(simcore.OpPower), 1)
}

func TestSilentZoneIsHeldAndOthersAreRepaired(t *testing.T) {
	w := newWorld(t)
	w.up(6, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Instance.Zones = []string{"ewr", "ord", "lax"}
	})
	byZone := map[string][]string{}
	for _, server := range w.cloud.Created() {
		byZone[server.Zone] = append(byZone[server.Zone], server.Name)
	}
	equal(w, "servers in one zone", len(byZone["ord"]), 2)
	w.afflict(silence, byZone["ord"]...)
	w.awaitHealth("most Nodes in zone ord are silent", byZone["ord"]...)
	w.awaitPoolReason(v1.ReasonNodeNotReady, "zone ord")

	lone := byZone["ewr"][0]
	w.afflict(notReady, lone)
	w.awaitRepair("the lone failure to be replaced", func() bool {
		return find[v1.Machine](w, lone) == nil && w.machinesWith(v1.ReasonReady) == 4
	})
	equal(w, "reboots", w.cloud.Calls(simcore.OpPower), 1)
	equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 1)
}

func TestAnotherAccountsKeyReplacesNothing(t *testing.T) {
	w := newWorld(t)
	w.up(3)
	w.createCheck("workers", impatient)
	names := w.machineNames()
	w.setToken(simcore.OtherToken)
	w.awaitPoolReason(v1.ReasonAccountChanged)
	w.afflict(notReady, names[0])
	w.advance(20*time.Minute, 2*time.Minute)
	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "creates, reboots and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpPower, simcore.OpDelete), 3)
	equal(w, "the check's reason", model.Condition(get[v1.MachineHealthCheck](w, "workers").Status.Conditions, v1.ConditionRepairAllowed).Reason, v1.ReasonAccountChanged)
}

func TestSomeMachinesAreOnlyReported(t *testing.T) {
	w := newWorld(t)
	w.up(3)
	names := w.machineNames()
	w.create(&v1.Machine{ObjectMeta: w.meta("lone-" + w.namespace), Spec: v1.MachineSpec{ClusterName: clusterName, MachineTemplateSpec: w.templateSpec()}})
	lone := "lone-" + w.namespace
	w.awaitMachineReason(lone, v1.ReasonReady)
	w.annotate(names[0], v1.AnnotationSkipRepair)
	for i, policy := range []string{"report", "off"} {
		edit(w, names[i+1], func(m *v1.Machine) { m.Labels["policy"] = policy })
	}
	selecting := func(policy string) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{"policy": policy}}
	}
	w.createCheck("a-report", func(s *v1.MachineHealthCheckSpec) {
		s.Selector, s.Actions = selecting("report"), []v1.RepairAction{v1.ActionReport}
	})
	w.createCheck("b-shadowed", func(s *v1.MachineHealthCheckSpec) { s.Selector = selecting("report") })
	w.createCheck("c-off", func(s *v1.MachineHealthCheckSpec) {
		s.Selector, s.MaxUnhealthy = selecting("off"), new(intstr.FromInt32(0))
	})
	w.afflict(notReady, append(names, lone)...)
	w.awaitHealth(v1.AnnotationSkipRepair, names[0])
	w.awaitHealth("MachineHealthCheck a-report allows no further action", names[1])
	w.awaitHealth("maxUnhealthy: 0", names[2])
	w.awaitHealth("will be rebooted", lone)
	w.advance(3*time.Hour, 15*time.Minute)

	w.awaitHealth("no pool", lone)
	equal(w, "reboots of the lone Machine", w.server(lone).Reboots, 1)
	equal(w, "reboots and deletes", w.cloud.Calls(simcore.OpPower, simcore.OpDelete), 1)
	for check, other := range map[string]string{"a-report": "b-shadowed", "b-shadowed": "a-report"} {
		overlap := model.Condition(get[v1.MachineHealthCheck](w, check).Status.Conditions, v1.ConditionOverlapping)
		equal(w, check+" names the other", says(overlap, v1.ReasonOverlapping, other), true)
	}
}

func TestFailedMachineIsKeptForInspection(t *testing.T) {
	w := newWorld(t)
	w.up(1, func(pool *v1.MachineDeployment) { pool.Spec.KeepFailed = &v1.KeepFailed{Count: 1, For: "6h"} })
	name := w.machineNames()[0]
	w.afflict(notReady, name)
	w.awaitRepair("a successor", func() bool { return len(w.cloud.Created()) == 2 && w.poolIsReady(1) })
	w.advance(2*time.Hour, time.Hour)
	equal(w, "it is kept", slices.Contains(w.machineNames(), name), true)
	equal(w, "servers", len(w.cloud.Live()), 2)
	w.clock.Jump(4 * time.Hour)
	w.await("it to go", func() bool { return find[v1.Machine](w, name) == nil })
	equal(w, "servers", len(w.cloud.Live()), 1)
}
