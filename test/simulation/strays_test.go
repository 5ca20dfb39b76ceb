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
func (w *world) serveOrphan(replicas int32) *v1.Machine { return w.serveOrphans(replicas, 1)[0] }

func (w *world) serveOrphans(replicas int32, count int) []*v1.Machine {
	machines := w.serve(replicas)[:count]
	w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
	for _, m := range machines {
		w.abandon(m)
	}
	w.until("the orphans", func() bool { return len(w.orphans()) == count })
	w.pass(time.Minute)
	return machines
}

func TestAnOrphanGoesAlthoughTheClustersStatusIsRefused(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serveOrphan(1)
		w.refuse("status", v1.KindWorkloadCluster)
		w.requestOrphans()
		before := w.requests
		w.pass(2 * time.Minute)
		w.expect(len(w.orphans()) == 0 && w.requests-before < 30, "%d requests leave %+v", w.requests-before, w.orphans())
		w.expectAdviceToDelete(m, true)
	})
}

// The first delete meets a 429, and those behind it wait for their turns. The account makes no sweep meanwhile.
func TestAnOrphansDeleteThatWaitsForItsTurnIsWithdrawn(t *testing.T) {
	for name, forbid := range map[string]func(*world, []*v1.Machine){
		"no request": func(w *world, _ []*v1.Machine) { w.withdrawRequests() },
		"a pause": func(w *world, _ []*v1.Machine) {
			edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
		},
		"pods": func(w *world, machines []*v1.Machine) {
			w.tighten(10 * time.Minute)
			for _, m := range machines {
				w.uncordon(m)
			}
		},
	} {
		for _, seconds := range []int{20, 200} {
			t.Run(fmt.Sprintf("%s within %d s", name, seconds), func(t *testing.T) {
				scenario(t, vultr, func(w *world) {
					machines := w.serveOrphans(12, 12)
					w.throttled = simcore.OpDelete
					w.requestOrphans()
					// All drains end during a first wait, so that one pass asks for every delete.
					for _, wait := range []int{5, seconds} {
						w.throttleOnce(wait)
						w.until("the 429", func() bool { return w.retryAfter == 0 })
					}
					w.pass(5 * time.Second)
					sent := w.cloud.Calls(simcore.OpDelete)
					w.expect(sent > 0 && sent < len(machines), "%d deletes were sent", sent)
					forbid(w, slices.DeleteFunc(machines, func(m *v1.Machine) bool { return w.nodeOf(w.server(m)) == nil }))
					w.pass(4 * time.Minute)
					w.expect(w.cloud.Calls(simcore.OpDelete) == sent, "%d more were sent", w.cloud.Calls(simcore.OpDelete)-sent)
					edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = false })
					w.requestOrphans()
					w.until("all to go", func() bool { return len(w.orphans()) == 0 })
				})
			})
		}
	}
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
