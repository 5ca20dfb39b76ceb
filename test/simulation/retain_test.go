package simulation

import (
	"fmt"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/inventory"
)

func TestRetainInTheSameEditCounts(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(4)
		w.editSpec(func(spec *v1.PoolSpec) {
			spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
		})
		w.until("no Machine", func() bool { return len(w.machines()) == 0 })
		w.expectUntouched()
		for _, m := range machines {
			w.expect(w.serves(w.server(m)) && !w.nodeOf(w.server(m)).Spec.Unschedulable, "Node %s was drained", m.Name)
		}
	})
}

func TestRetainDuringADrainLeavesTheNodeAsItWas(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(2)
		mine := w.nodeOf(w.server(machines[1])).DeepCopy()
		mine.Spec.Unschedulable = true
		w.cluster.update(operator, w.nodeOf(w.server(machines[1])), mine, false)
		w.tighten(time.Minute)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(0)) })
		w.pass(30 * time.Second)
		// The budget gives way before the cache shows the edit.
		w.alive()[0].stalled[v1.KindMachineDeployment] = time.Now().Add(2 * time.Minute)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.until("no Machine", func() bool { return len(w.machines()) == 0 })
		w.expectUntouched()
		for i, m := range machines {
			node := w.nodeOf(w.server(m))
			w.expect(node != nil && node.Spec.Unschedulable == (i == 1) && !eviction.Marked(node), "Node %d is left as %+v", i, node)
		}
	})
}

func TestARetainedServerThatKeepsItsTagsSurvivesARestore(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.refuseCalls(simcore.OpOther, 20*time.Minute)
		w.editSpec(func(spec *v1.PoolSpec) {
			spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
		})
		w.until("no Machine", func() bool { return len(w.machines()) == 0 })
		w.restore(0, false)
		w.pass(10 * time.Minute)
		w.expectUntouched()
		w.expect(w.server(m).Owner.Machine != "" && len(w.orphans()) == 0, "it has lost its tags, or is an orphan")
		w.until("the record to go with the tags", func() bool { return len(inventory.Retained(w.account())) == 0 })
		w.expect(w.server(m).Owner.Machine == "", "it was forgotten with its tags on")
	})
}

func TestAServerThatIsRetainedBeforeItsTagsShowIsNoOrphan(t *testing.T) {
	scenario(t, digitalOcean, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.cloud.Set(func(d *simcore.Dials) { d.TagLag = time.Minute })
		w.applyWeb(1)
		w.until("it to serve", func() bool { return w.serving()[""] == 1 })
		w.editSpec(func(spec *v1.PoolSpec) {
			spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
		})
		w.pass(15 * time.Minute)
		w.expectUntouched()
		w.expect(w.cloud.Live()[0].Owner.Machine == "", "it still has its tags")
	})
}

func TestACopyThatOutlivesARetainedMachineLeavesItsServer(t *testing.T) {
	for _, age := range []time.Duration{0, time.Hour} {
		t.Run(fmt.Sprint("after ", age), func(t *testing.T) {
			scenario(t, hetzner, func(w *world) {
				m := w.serve(1)[0]
				copied := w.applyCopy(m)
				w.editSpec(func(spec *v1.PoolSpec) {
					spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
				})
				w.until("the Machine to go", func() bool { return w.latest(m) == nil })
				w.pass(age + 90*time.Second)
				w.store.delete(operator, w.latest(copied))
				w.until("the copy to go", func() bool { return w.latest(copied) == nil })
				w.expectUntouched()
			})
		})
	}
}

// DigitalOcean takes a call for each tag. Without its cluster's, the server is reported and never swept.
func TestAServerWithSomeOfItsTagsOffOutlivesASnapshot(t *testing.T) {
	scenario(t, digitalOcean, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		before := time.Now()
		w.pass(time.Second)
		m := w.serve(1)[0]
		w.editSpec(func(spec *v1.PoolSpec) {
			spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
		})
		w.until("a tag to come off", func() bool { return w.server(m).Owner.Cluster == "" })
		w.rewindBy(time.Since(before))
		w.pass(10 * time.Minute)
		w.expectUntouched()
		w.expect(len(w.orphans()) == 1, "it is not reported")
	})
}

func TestARetainedServerThatWasTakenForLostIsNoOrphan(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.pass(2 * w.settle)
		w.forgot = true
		w.forgetFor(5 * time.Minute)
		w.setStopped(w.server(m), true)
		w.until("its loss", func() bool { return w.latest(m).Status.FailureReason == v1.ReasonInstanceLost })
		w.scaleWeb(0)
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.pass(15 * time.Minute)
		w.expect(w.server(m).Gone.IsZero() && w.server(m).Owner.Machine == "", "the server is %+v", w.server(m))
	})
}

func TestAnOrphanOfAPoolThatRetainsIsOnlyReported(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.killAll()
		w.store.commit(restorer, w.latest(m), nil)
		w.abandoned[string(m.Spec.ID)], w.released[string(m.Spec.ID)] = true, true
		w.start(0)
		w.pass(10 * orphanGrace)
		w.expectUntouched()
		w.expect(w.ownOrphans() == 1, "the orphans are %v", w.orphans())
	})
}

func TestARetainedNodeIsUncordonedOnceTheClusterAllows(t *testing.T) {
	for name, hinder := range map[string]func(*world){
		"after a partition": func(w *world) { w.partitionFor(5 * time.Minute) },
		"after a refusal":   func(w *world) { w.refuse("edit", "Node") },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				w.tighten(10 * time.Minute)
				w.scaleWeb(0)
				w.pass(time.Minute)
				hinder(w)
				w.pass(time.Minute)
				w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
				w.pass(2 * time.Minute)
				w.expect(w.latest(m) == nil && w.nodeOf(w.server(m)).Spec.Unschedulable, "the Machine waits, or nothing was in the way")
				w.policy = nil
				w.pass(4 * time.Minute)
				w.expect(!w.nodeOf(w.server(m)).Spec.Unschedulable && len(w.home().Status.Leftovers) == 0, "the Node stays cordoned")
			})
		})
	}
}
