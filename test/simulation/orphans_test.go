package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

func TestPastedTagsCostNoServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(2)
		// The name is no help if it was copied too.
		victim := w.server(machines[1])
		undo := w.paste(w.server(machines[0]), victim)
		w.cloud.Meddle(victim.ID, func(s *simcore.Server) { s.Name, w.hosts[s.ID].node = machines[0].Name, victim.Name })
		w.pass(5 * time.Minute)
		w.expectSame(machines)
		w.expect(w.serves(victim) && len(w.latest(machines[0]).Status.Duplicates) == 1 && w.shows(machines[1], v1.ConditionReady, v1.ReasonInstanceNotOwned), "it is not reported")
		w.cloud.Meddle(victim.ID, func(s *simcore.Server) { s.Name = victim.Name })
		undo()
	})
}

func TestAStrangerWithPastedTagsOutlivesTheMachine(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		from := w.server(m)
		w.cloud.Meddle("1000", func(s *simcore.Server) { s.Tags, s.Owner = slices.Clone(from.Tags), from.Owner })
		w.pass(2 * time.Minute)
		w.store.delete(operator, w.latest(m))
		w.pass(10 * time.Minute)
		w.expect(w.latest(m) == nil && w.cloud.Ledger()[0].Owner.Machine == "", "the stranger still has the tags")
	})
}

func (w *world) abandon(m *v1.Machine) {
	w.abandoned[string(m.Spec.ID)] = true
	edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationAbandon, "true") })
	w.store.delete(operator, w.latest(m))
}

func TestAnOrphanIsDrainedAndItsNodeRemoved(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.abandon(m)
		w.until("the orphan", func() bool { return len(w.orphans()) == 1 })
		orphan := w.orphans()[0]
		w.expect(orphan.Node == m.Name, "its Ready Node is not named: %+v", orphan)
		request := func(word string) {
			w.editAccount(func(a *v1.CloudAccount) { model.Annotate(a, v1.AnnotationDeleteOrphans, word) })
			w.pass(time.Minute)
		}
		w.tighten(4 * time.Minute)
		request(inventory.DeletionRequest(orphan))
		w.expect(strings.Contains(w.orphans()[0].Waiting, "disruption budget"), "the drain is not on show: %+v", w.orphans())
		request("")
		w.expect(!w.nodeOf(w.server(m)).Spec.Unschedulable, "the Node stays cordoned")
		request(inventory.DeletionRequest(orphan))
		w.expectUntouched()
		w.until("the Node to go", func() bool { return w.nodeOf(w.server(m)) == nil })
		w.expect(!w.server(m).Gone.IsZero(), "the Node went before its server")
	})
}

func TestAnAbandonedServerHoldsItsDeletedAccount(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.cloud.Set(func(d *simcore.Dials) { d.Locked = true })
		w.store.delete(operator, named[*v1.MachineDeployment](w.store.objects, "web"))
		w.store.delete(operator, w.account())
		w.store.delete(operator, named[*corev1.Secret](w.store.objects, accountName))
		w.pass(time.Minute)
		w.abandon(m)
		w.pass(10 * time.Minute)
		if w.expect(w.account() != nil, "the account went, with its record"); w.failed() {
			return
		}
		ready := model.Condition(w.account().Status.Conditions, v1.ConditionReady)
		w.expect(strings.Contains(ready.Message, m.Spec.Attempt.InstanceID) && len(w.orphans()) == 1, "the server is not on record: %+v", ready)
		w.hosts[w.server(m).ID].deleted = true
		w.cloud.Meddle(w.server(m).ID, func(s *simcore.Server) { s.Gone = time.Now() })
		w.until("the account and its Secret to go", func() bool { return w.account() == nil && len(w.store.objects[kindSecret]) == 1 })
		w.applyBase()
		w.pass(time.Minute)
	})
}

// orphans leaves out the other Drover's server.
func (w *world) orphans() []v1.Orphan {
	return slices.DeleteFunc(slices.Clone(w.account().Status.Orphans), func(o v1.Orphan) bool { return o.Name == "stranger" })
}

func TestAMachineWithoutItsRecordBindsTheServerOfItsName(t *testing.T) {
	for own := range 2 {
		t.Run(fmt.Sprint(own), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				machines := w.serve(2)
				w.reportOnly()
				w.killAll()
				w.restores++
				m, other := machines[own], machines[1-own]
				undo := w.paste(w.server(m), w.server(other))
				w.store.commit(restorer, w.latest(other), nil)
				blank := w.latest(m).DeepCopy()
				blank.Spec.Attempt, blank.Spec.ProviderID, blank.Status = nil, "", v1.MachineStatus{}
				w.store.commit(restorer, w.latest(m), blank)
				w.start(0)
				w.pass(5 * time.Minute)
				w.expect(isBound(w.latest(m), w.server(m)), "it has bound %v", w.latest(m).Spec.Attempt)
				w.expectUntouched()
				undo()
			})
		})
	}
}

func TestAnOrphanWhoseNodeTheCacheLacksIsDrained(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Minute })
		w.applyWeb(1)
		w.pass(10 * time.Second)
		w.abandon(w.machines()[0])
		w.until("the orphan", func() bool { return len(w.orphans()) == 1 })
		w.pass(2 * time.Minute)
		server := w.cloud.Created()[0]
		w.partitionFor(3 * time.Minute)
		w.joinLate(server)
		w.requestOrphans()
		w.pass(2 * time.Minute)
		w.expectUntouched()
	})
}

func TestAnOrphanThatIsListedAsStartingIsDrained(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloudManager = false
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 4 * time.Minute })
		w.applyWeb(1)
		w.pass(10 * time.Second)
		w.scaleWeb(0)
		w.abandon(w.machines()[0])
		w.until("the orphan", func() bool { return len(w.orphans()) == 1 })
		w.tighten(2 * time.Minute)
		w.joinLate(w.cloud.Created()[0])
		w.requestOrphans()
		w.pass(time.Minute)
		w.expectUntouched()
		w.until("the orphan to go", func() bool { return len(w.orphans()) == 0 })
	})
}
