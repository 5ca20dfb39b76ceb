package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

func TestAHungNodeIsFencedAndReplaced(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.store.delete(operator, named[*v1.MachineHealthCheck](w.store.objects, "quick"))
		m := w.serve(3)[0]
		w.tighten(15 * time.Minute)
		w.afflict(m, corev1.ConditionUnknown)
		began := time.Now()
		w.until("the taint", func() bool {
			node := w.nodeOf(w.server(m))
			return node == nil || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
		})
		server := w.server(m)
		w.expect(server.Reboots == 1 && server.PowerOffs == 1 && server.Gone.IsZero(), "at the taint, the server is %+v", server)
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expect(time.Since(began) < 11*time.Minute, "it took %s", time.Since(began))
	})
}

func TestADeletedMachineIsFencedOnlyAfterItsTimeout(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.UnhealthyConditions = nil })
		m := w.serve(3)[0]
		w.afflict(m, corev1.ConditionUnknown)
		w.pass(5 * time.Second)
		w.store.delete(operator, w.latest(m))
		w.pass(4*time.Minute + 50*time.Second)
		w.expectUntouched()
		w.expect(strings.Contains(model.Trouble(w.latest(m)).Message, "it will be powered off at"), "it does not say what is next: %+v", model.Trouble(w.latest(m)))
		w.refuseCalls(simcore.OpPower, 30*time.Second)
		w.pass(25 * time.Second)
		w.expect(strings.Contains(model.Trouble(w.latest(m)).Message, "refused to power"), "the refusal does not show: %+v", model.Trouble(w.latest(m)))
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expect(w.server(m).PowerOffs == 1, "%d power-offs", w.server(m).PowerOffs)
	})
}

func TestASilentClusterIsNotFenced(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.MaxUnhealthy = new(intstr.FromString("100%")) })
		machines := w.serve(4)
		for _, m := range machines {
			w.afflict(m, corev1.ConditionUnknown)
		}
		w.pass(5 * time.Second)
		w.store.delete(operator, w.latest(machines[0]))
		w.pass(time.Hour)
		w.expectUntouched()
		w.expect(w.latest(machines[0]).Status.Repair.HeldBy == v1.ReasonZoneSilent, "the brake does not show")
	})
}

// pressure gives a Ready Node a condition that the policy lists, or takes it away.
func (w *world) pressure(m *v1.Machine, on bool) {
	w.editCheck(func(spec *v1.MachineHealthCheckSpec) {
		spec.MaxUnhealthy, spec.UnhealthyConditions = new(intstr.FromString("100%")), []v1.UnhealthyCondition{{Type: "Deadlock", Status: corev1.ConditionTrue, Timeout: "15s"}}
	})
	w.hosts[w.server(m).ID].harmed = true
	node := w.nodeOf(w.server(m)).DeepCopy()
	if node.Status.Conditions = node.Status.Conditions[:1]; on {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: "Deadlock", Status: corev1.ConditionTrue, LastTransitionTime: *model.Time(time.Now())})
	}
	w.cluster.update("detector", w.nodeOf(w.server(m)), node, true)
}

func TestRebootsAreDrainedOneAtATimeAndUncordoned(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(2)
		cordoned := func() []*v1.Machine {
			return slices.DeleteFunc(slices.Clone(machines), func(m *v1.Machine) bool { return !w.nodeOf(w.server(m)).Spec.Unschedulable })
		}
		w.tighten(2 * time.Minute)
		for range 15 {
			// Restamping puts nothing off.
			w.pressure(machines[0], true)
			w.pressure(machines[1], true)
			w.pass(6 * time.Second)
		}
		w.expectUntouched()
		for range machines {
			if w.expect(len(cordoned()) == 1, "%d Nodes are cordoned", len(cordoned())); w.failed() {
				return
			}
			m := cordoned()[0]
			w.until("the reboot", func() bool { return w.server(m).Reboots == 1 })
			w.expect(!w.serves(w.server(m)) && len(cordoned()) == 1, "it was not drained, or not alone")
			w.pressure(m, false)
			w.pass(3 * time.Second)
		}
		w.pass(time.Minute)
		w.expect(len(cordoned()) == 0 && len(w.cloud.Created()) == 2 && w.cloud.Calls(simcore.OpPower) == 2, "a Node stays cordoned, or more was done")
	})
}

func TestARefusedStartIsShownAndTriedAgain(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.refuseCalls(simcore.OpPower, 3*time.Minute)
		w.setStopped(w.server(m), true)
		w.pass(150 * time.Second)
		w.expect(strings.Contains(model.Trouble(w.latest(m)).Message, "could not be started"), "the refusal does not show: %+v", model.Trouble(w.latest(m)))
		w.crash(w.alive()[0])
		w.pass(3 * time.Minute)
		w.expect(w.server(m).Starts == 1 && len(w.cloud.Created()) == 1 && w.cloud.Calls(simcore.OpPower) < 20, "%d starts in %d calls", w.server(m).Starts, w.cloud.Calls(simcore.OpPower))
	})
}

func TestARebootThatIsAlwaysRefusedEndsInReplacement(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.refuseCalls(simcore.OpPower, 10*time.Minute)
		w.afflict(m, corev1.ConditionFalse)
		w.pass(9 * time.Minute)
		w.expect(w.latest(m) == nil, "the Machine is still there")
	})
}

func TestASilentSpotInstanceIsFencedByItsDeletion(t *testing.T) {
	scenario(t, aws, func(w *world) {
		w.startWeb(3, func(pool *v1.MachineDeployment) {
			pool.Spec.Template.Spec.Instance.CapacityTypes = []v1.CapacityType{v1.Spot}
		})
		w.pass(5 * time.Second)
		m := w.machines()[0]
		w.tighten(15 * time.Minute)
		w.afflict(m, corev1.ConditionUnknown)
		began := time.Now()
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expect(w.server(m).PowerOffs == 0 && time.Since(began) < 10*time.Minute, "after %s, the server is %+v", time.Since(began), w.server(m))
		// The budget would hold the pool's own deletion.
		w.pass(15 * time.Minute)
	})
}

// The Machines' own status has yet to show the edit when their pool acts on it.
func TestAFixedImageEndsTheWaitBetweenReplacements(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		spec := w.poolSpec(4)
		spec.Template.Spec.Instance.Image = lab.BrokenImage
		w.apply(&v1.MachineSet{ObjectMeta: metadata("batch"), Spec: v1.MachineSetSpec{PoolSpec: spec}})
		w.until("a replacement", func() bool { return len(w.cloud.Created()) == 5 })
		w.pass(5 * time.Second)
		edit(w, "batch", func(set *v1.MachineSet) { set.Spec.Template.Spec.Instance.Image = w.provider.image })
		w.pass(40 * time.Second)
		w.expect(len(w.cloud.Created()) >= 8, "only %d servers were made", len(w.cloud.Created()))
	})
}

func TestARebootWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	for _, on := range []provider{vultr, digitalOcean, hetzner, openStack, aws} {
		t.Run(string(on.name), func(t *testing.T) {
			scenario(t, on, func(w *world) {
				m := w.serve(1)[0]
				w.hosts[w.server(m).ID].harmed = true
				w.cloud.Set(func(d *simcore.Dials) { d.Intercept = simcore.Every(1, simcore.OpPower, simcore.LoseReply) })
				edit(w, m.Name, func(m *v1.Machine) { m.Annotations[v1.AnnotationReboot] = string(m.UID) + "/1" })
				w.pass(15 * time.Minute)
				w.expect(w.server(m).Reboots == 1 && w.unsettled() == "", "%d reboots; %s", w.server(m).Reboots, w.unsettled())
			})
		})
	}
}

func TestAServerThatVanishesWhileItIsFencedLetsItsMachineGo(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(3)[0]
		w.refuseCalls(simcore.OpPower, time.Hour)
		w.afflict(m, corev1.ConditionUnknown)
		w.pass(5 * time.Second)
		w.store.delete(operator, w.latest(m))
		w.until("the fence", func() bool { return strings.Contains(model.Trouble(w.latest(m)).Message, "refused to power") })
		w.destroy(w.server(m))
		w.pass(3 * time.Minute)
		w.expect(w.latest(m) == nil, "the Machine stays")
	})
}
