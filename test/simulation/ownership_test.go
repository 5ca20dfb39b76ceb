package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// orphan deletes an object as --cascade=orphan does, with a garbage collector that is quicker than Drover.
func (w *world) orphan(owner client.Object) {
	for _, child := range w.store.everything() {
		if model.OwnedBy(child, kindOf(owner), owner) {
			freed := clone(child)
			freed.SetOwnerReferences(nil)
			w.store.update(operator, child, freed, false)
		}
	}
	w.store.delete(operator, owner)
}

func (w *world) expectServers(live, ever int) {
	w.expect(len(w.cloud.Live()) == live && len(w.cloud.Created()) == ever, "%d servers run, of %d; want %d of %d", len(w.cloud.Live()), len(w.cloud.Created()), live, ever)
}

func TestAPoolForAnotherClusterLeavesTheOrphansAlone(t *testing.T) {
	for kind, pool := range map[string]func(v1.PoolSpec) client.Object{
		v1.KindMachineDeployment: func(spec v1.PoolSpec) client.Object {
			return &v1.MachineDeployment{ObjectMeta: metadata("web"), Spec: v1.MachineDeploymentSpec{PoolSpec: spec}}
		},
		v1.KindMachineSet: func(spec v1.PoolSpec) client.Object {
			return &v1.MachineSet{ObjectMeta: metadata("web"), Spec: v1.MachineSetSpec{PoolSpec: spec}}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.apply(pool(w.poolSpec(2)))
				w.converge()
				w.orphan(w.store.objects[kind]["web"])
				w.pass(time.Minute)
				other := w.poolSpec(0)
				other.ClusterName, other.Template.Spec.NodeLabels = "elsewhere", v1.Labels{"of": "elsewhere"}
				w.apply(pool(other))
				w.pass(time.Minute)
				w.expect(w.store.objects[kind]["web"].(v1.Pool).PoolStatus().Replicas == 0, "it counts them")
				w.store.delete(operator, w.store.objects[kind]["web"])
				w.pass(time.Minute)
				w.expectServers(2, 2)
				w.expect(w.store.objects[kind]["web"] == nil && len(w.machines()[0].Spec.NodeLabels) == 0, "it stays, or has edited them")
				w.apply(pool(w.poolSpec(2)))
			})
		})
	}
}

func TestAPoolDeletesTheMachinesOfAnOrphanedSet(t *testing.T) {
	for _, pause := range []time.Duration{0, 20 * time.Millisecond, 60 * time.Millisecond, 100 * time.Millisecond, time.Minute} {
		t.Run(fmt.Sprint("after ", pause), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.applyWeb(3)
				w.converge()
				w.orphan(all[*v1.MachineSet](w.store.objects)[0])
				w.pass(pause)
				w.store.delete(operator, w.web())
				w.until("the pool to go", func() bool { return w.web() == nil })
				w.expect(len(w.machines()) == 0, "%d Machines outlive their pool", len(w.machines()))
				w.expectServers(0, 3)
			})
		})
	}
}

func TestAnOrphaningDeleteKeepsTheMachinesOfAnOrphanedSet(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(2)
		w.converge()
		w.orphan(all[*v1.MachineSet](w.store.objects)[0])
		w.pass(time.Minute)
		w.orphan(w.web())
		w.pass(time.Minute)
		w.expect(w.web() == nil, "the pool stays")
		w.expectServers(2, 2)
		w.applyWeb(2)
	})
}

func TestMachinesThatAPoolDidNotMakeHoldIt(t *testing.T) {
	for decision, decide := range map[string]func(*world){
		"more replicas": func(w *world) { w.scaleWeb(3) },
		"a delete":      func(w *world) { deleteMachine(w, w.machines()[1]) },
		"the annotation": func(w *world) {
			edit(w, "web", func(pool *v1.MachineDeployment) { model.Annotate(pool, v1.AnnotationAllowScaleDown, "true") })
		},
	} {
		t.Run(decision, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.applyWeb(3)
				w.converge()
				w.orphan(w.web())
				w.pass(time.Minute)
				w.applyWeb(2)
				w.pass(time.Minute)
				w.crash(w.alive()[0])
				w.pass(5 * time.Minute)
				w.expectServers(3, 3)
				w.expectShown(w.web().Status.Conditions, v1.ConditionReady, v1.AnnotationAllowScaleDown)
				decide(w)
				w.converge()
				w.expect(!model.Flagged(w.web(), v1.AnnotationAllowScaleDown), "the annotation would cover the next restore too")
				// It has counted them now.
				w.scaleWeb(1)
				w.converge()
				w.expectServers(1, 3)
			})
		})
	}
}

func TestWhatIsDeletedGoesOnServingItsPools(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(0)
		w.converge()
		deleted := func() []client.Object {
			return slices.DeleteFunc(w.store.everything(), func(o client.Object) bool { return !model.Deleting(o) })
		}
		for _, object := range []client.Object{w.home(), named[*v1.CloudAccount](w.store.objects, accountName), named[*corev1.Secret](w.store.objects, accountName)} {
			w.store.delete(operator, object)
		}
		w.pass(time.Minute)
		w.scaleWeb(2)
		w.converge()
		w.expect(len(deleted()) == 3, "%d of them are left", len(deleted()))
		w.expectShown(w.home().Status.Conditions, v1.ConditionReady, "serving these pools, which name it: web")
		w.scaleWeb(0)
		w.converge()
		w.store.delete(operator, w.web())
		w.pass(10 * time.Second)
		w.expect(len(deleted()) == 0, "%d of them outlast the pool", len(deleted()))
		w.applyBase()
		w.pass(time.Minute)
	})
}

func TestAMachineWhosePoolTheCacheLacksIsNotTakenForRestored(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.until("the Machine", func() bool { return len(w.machines()) == 1 })
		w.killAll()
		w.start(time.Second, v1.KindMachineDeployment).stalled[v1.KindMachineDeployment] = time.Now().Add(time.Minute)
		w.pass(30 * time.Second)
		w.expect(w.machines()[0].Status.RestoredAt == nil, "it reads as restored")
		w.scaleWeb(0)
		w.until("the Machine to go", func() bool { return len(w.machines()) == 0 })
	})
}
