package simulation

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

// The scenarios here each lean on one rule of the create protocol.

// failFirstCreate has the first create work without Drover's hearing of it, and new servers show only after a while.
func (w *world) failFirstCreate(fault simcore.Fault, lag time.Duration) {
	w.cloud.Set(func(d *simcore.Dials) {
		d.ListLag, d.Intercept = lag, func(call simcore.Call) simcore.Fault {
			if call.Op == simcore.OpCreate && call.Number == 1 {
				return fault
			}
			return w.fault(call)
		}
	})
}

func (w *world) awaitFirstServer() {
	w.until("the first server", func() bool { return len(w.cloud.Created()) > 0 })
}

func (w *world) reportOnly() {
	w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.Actions = []v1.RepairAction{v1.ActionReport} })
}

func TestASnapshotFromBeforeTheCreateFindsItsServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.until("a Machine", func() bool { return len(w.machines()) == 1 })
		before := time.Now()
		w.converge()
		w.rewindBy(time.Since(before))
		w.pass(2 * time.Minute)
		w.expectEver(1)
	})
}

func TestAnAttemptThatCannotBeRecordedIsNotSent(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag = 45 * time.Second })
		w.refuse("edit", v1.KindMachine, func(m client.Object) bool { return m.(*v1.Machine).Spec.Attempt != nil })
		w.applyWeb(1)
		w.pass(time.Minute)
		w.expectEver(0)
		w.policy = nil
	})
}

func TestACreateWithoutAnAnswerIsNotRepeated(t *testing.T) {
	for name, fault := range map[string]simcore.Fault{"a lost reply": simcore.LoseReply, "a 502": simcore.FailAfter, "a web page": simcore.Garble} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.failFirstCreate(fault, 40*time.Second)
				w.serve(1)
				w.expectEver(1)
			})
		})
	}
}

// A Machine without a pool needs no permit, so nothing but the write keeps the second leader back.
func TestTwoLeadersRecordOneAttempt(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag = 25 * time.Second })
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
		alone := &v1.Machine{ObjectMeta: metadata("alone"), Spec: v1.MachineSpec{ClusterName: clusterName, MachineTemplateSpec: w.poolSpec(1).Template.Spec}}
		w.apply(alone)
		first, second := w.alive()[0], w.start(0)
		w.pass(10 * time.Second)
		second.stalled[v1.KindMachine] = time.Now().Add(time.Minute)
		first.stalled[v1.KindMachine] = second.stalled[v1.KindMachine]
		w.unpause()
		w.pass(30 * time.Second)
		w.end(second)
		w.converge()
		w.expectEver(1)
		w.store.delete(operator, w.latest(alone))
	})
}

func TestAnotherAttemptsServerIsNotBound(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.failFirstCreate(simcore.LoseReply, 25*time.Second)
		w.applyWeb(1)
		w.awaitFirstServer()
		w.cloneServer()
		w.converge()
		w.expect(isBound(w.machines()[0], w.cloud.Created()[0]), "the Machine has lost its own server")
	})
}

func TestAnotherAccountsKeyLosesNoServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.reportOnly()
		w.afflict(m, corev1.ConditionUnknown)
		w.setToken(simcore.OtherToken)
		w.pass(15 * time.Minute)
		w.expectSame([]*v1.Machine{m})
	})
}

// Nova accepts a create that it has no host for, and the server then fails.
func TestAServerThatFailsToStartIsDiscardedFirst(t *testing.T) {
	scenario(t, openStack, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) {
			d.SoldOut = func(serverType, _ string) bool { return serverType == w.provider.types[0] }
		})
		w.applyWeb(1)
		w.until("a delete", func() bool { return w.cloud.Calls(simcore.OpDelete) > 0 })
		w.expect(w.machines()[0].Spec.Attempt.Outcome == v1.OutcomeDiscarding, "at the delete, the attempt is %s", w.machines()[0].Spec.Attempt.Outcome)
		w.converge()
		w.expectServers(1, 2)
	})
}

func TestAServerThatShowsAfterItsMachineWentIsDeleted(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.failFirstCreate(simcore.LoseReply, 5*time.Minute)
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
		w.applyWeb(1)
		w.awaitFirstServer()
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 3 * time.Second })
		first := w.machines()[0]
		w.until("the Machine to go", func() bool { return w.latest(first) == nil })
		w.expect(w.cloud.Created()[0].Gone.IsZero(), "the server was found in time")
		w.until("its server to go", func() bool { return !w.cloud.Created()[0].Gone.IsZero() })
	})
}

// The cloud refuses the first deletes, so the drain is over and the cache shows all of it.
func TestAHookThatTheCacheLacksHoldsTheDelete(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.refuseCalls(simcore.OpDelete, time.Minute)
		w.store.delete(operator, w.latest(m))
		w.pass(45 * time.Second)
		w.alive()[0].stalled[v1.KindMachine] = time.Now().Add(3 * time.Minute)
		edit(w, m.Name, func(m *v1.Machine) { m.Spec.LifecycleHooks.PreTerminate = []v1.Hook{{Name: "backup"}} })
		w.safeguarded[string(m.Spec.ID)] = safeguards{preTerminate: true}
		w.pass(5 * time.Minute)
		w.expect(w.shows(m, v1.ConditionReady, v1.ReasonWaitingForHook), "the hook is not on show")
	})
}

func TestAMachineThatTheCacheLacksKeepsItsServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		before := time.Now()
		machines := w.serve(1)
		w.killAll()
		w.start(time.Since(before)+time.Second, v1.KindMachine).stalled[v1.KindMachine] = time.Now().Add(5 * time.Minute)
		w.pass(6 * time.Minute)
		w.expectSame(machines)
	})
}

// Its Node is silent, so only the cloud can speak for the server.
func TestOneMissIsNoLoss(t *testing.T) {
	for _, op := range []simcore.Op{simcore.OpList, simcore.OpGet} {
		t.Run(fmt.Sprint("until the first ", op), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				w.reportOnly()
				w.afflict(m, corev1.ConditionUnknown)
				w.pass(time.Minute)
				calls := w.cloud.Calls(op)
				w.cloud.Set(func(d *simcore.Dials) { d.Amnesia = true })
				w.until("the call", func() bool { return w.cloud.Calls(op) > calls })
				w.cloud.Set(func(d *simcore.Dials) { d.Amnesia = false })
				w.pass(3 * time.Minute)
				w.expectSame([]*v1.Machine{m})
			})
		})
	}
}

func TestDeletingACopiedMachineSparesTheServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(1)
		copyMachine(w, machines[0])
		w.pass(3 * time.Minute)
		w.expectSame(machines)
	})
}

func TestAHostFromBeforeASnapshotIsLinkedToItsNode(t *testing.T) {
	scenario(t, metal3, func(w *world) {
		w.cloudManager = false
		w.applyWeb(1)
		w.until("the Machine", func() bool { return len(w.machines()) == 1 })
		made := time.Now()
		w.until("its token", func() bool { return len(w.cluster.ofKind(kindSecret)) == 1 })
		w.killAll()
		w.pass(time.Minute)
		w.rewindBy(time.Since(made) - time.Millisecond)
		w.partitionFor(3 * time.Minute)
		w.pass(10 * time.Minute)
		w.expect(len(w.cloud.Created()) == 1 && w.unsettled() == "", "%d hosts; %s", len(w.cloud.Created()), w.unsettled())
	})
}
