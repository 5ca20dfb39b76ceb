package simulation

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// requestOrphans does what drover orphans --delete does.
func (w *world) requestOrphans() {
	var words []string
	for _, orphan := range w.orphans() {
		words = append(words, inventory.DeletionRequest(orphan))
	}
	w.editAccount(func(a *v1.CloudAccount) { model.Annotate(a, v1.AnnotationDeleteOrphans, strings.Join(words, " ")) })
}

func (w *world) withdrawRequests() {
	w.editAccount(func(a *v1.CloudAccount) { delete(a.Annotations, v1.AnnotationDeleteOrphans) })
}

// serveOrphan leaves one of a pool's servers an orphan, and returns the Machine that it had.
func (w *world) serveOrphan(replicas int32) *v1.Machine {
	m := w.serve(replicas)[0]
	w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
	w.abandon(m)
	w.until("the orphan", func() bool { return len(w.orphans()) == 1 })
	w.pass(time.Minute)
	return m
}

func TestAnOrphanGoesAlthoughTheClustersStatusIsRefused(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serveOrphan(1)
		w.refuse("status", v1.KindWorkloadCluster)
		w.requestOrphans()
		before := w.requests
		w.pass(2 * time.Minute)
		w.expect(len(w.orphans()) == 0 && w.requests-before < 30, "%d requests leave %+v", w.requests-before, w.orphans())
		w.policy = nil
		w.cluster.delete(operator, w.nodeOf(w.server(m)))
	})
}

func TestAnOrphanWhoseRequestIsWithdrawnKeepsItsNode(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serveOrphan(3)
		w.cloud.Set(func(d *simcore.Dials) { d.Locked = true })
		w.requestOrphans()
		w.pass(2 * time.Minute)
		w.withdrawRequests()
		w.afflict(m, corev1.ConditionUnknown)
		w.pass(4 * time.Minute)
		w.expect(w.nodeOf(w.server(m)) != nil, "its Node has gone")
		w.cloud.Set(func(d *simcore.Dials) { d.Locked = false })
		w.requestOrphans()
		w.until("its Node to go", func() bool { return w.nodeOf(w.server(m)) == nil })
	})
}

func TestAStoppedOrphanThatGoesDuringAPartitionLeavesNoNode(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serveOrphan(1)
		w.setStopped(w.server(m), true)
		w.partitionFor(5 * time.Minute)
		w.pass(2 * time.Minute)
		w.requestOrphans()
		w.until("its Node to go", func() bool { return w.nodeOf(w.server(m)) == nil })
	})
}

func TestSilentOrphansSayWhyTheyAreNotFenced(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(3)[:2]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.abandon(machines[0])
		w.abandon(machines[1])
		w.scaleWeb(1)
		w.pass(3 * time.Minute)
		w.afflict(machines[0], corev1.ConditionUnknown)
		w.afflict(machines[1], corev1.ConditionUnknown)
		w.pass(time.Minute)
		w.requestOrphans()
		w.pass(10 * time.Minute)
		w.expect(strings.Contains(w.orphans()[0].Waiting, "stop it at the cloud's console"), "it waits for %q", w.orphans()[0].Waiting)
		w.setStopped(w.server(machines[0]), true)
		w.setStopped(w.server(machines[1]), true)
		w.until("both to go", func() bool { return len(w.orphans()) == 0 })
	})
}
