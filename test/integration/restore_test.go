package integration

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// backup returns the namespace's objects, children first.
func (w *world) backup() []client.Object {
	w.Helper()
	var objects []client.Object
	for _, list := range []client.ObjectList{
		&v1.MachineList{}, &v1.MachineSetList{}, &v1.MachineDeploymentList{}, &v1.WorkloadClusterList{}, &v1.CloudAccountList{}, &corev1.SecretList{},
	} {
		w.must(admin.List(w.ctx, list, client.InNamespace(w.namespace)))
		w.must(meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok {
				objects = append(objects, object)
			}
			return nil
		}))
	}
	return objects
}

// loseEverything stops the controller and removes every object, as the loss of a management cluster would.
func (w *world) loseEverything() {
	w.Helper()
	w.stop()
	for _, object := range w.backup() {
		// The garbage collector may be at work on it too, and so may a last write of the stopped controller.
		w.must(client.IgnoreNotFound(admin.Patch(w.ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
		w.delete(object)
	}
}

// restore creates objects as a backup tool does: with new UIDs, no status and no owner references.
func (w *world) restore(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		object.SetUID("")
		object.SetResourceVersion("")
		object.SetOwnerReferences(nil)
		w.must(client.IgnoreAlreadyExists(admin.Create(w.ctx, object)))
	}
}

func TestRestoreInRandomOrderChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.up(3)
	edit(w, accountName, func(a *v1.CloudAccount) {
		a.Spec.Orphans = v1.OrphanPolicy{Policy: v1.OrphanDelete, GracePeriod: "10m"}
	})
	names, objects := w.machineNames(), w.backup()
	w.loseEverything()
	w.start()
	// One Machine arrives long after the rest, and after the orphans' grace period.
	straggler, rest := objects[0], objects[1:]
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	for _, object := range rest {
		w.restore(object)
		w.advance(time.Second, time.Second)
	}
	w.awaitPoolReason(v1.ReasonRestored, straggler.GetName())
	w.advance(time.Minute, 20*time.Second)
	equal(w, "Machines while it may still come", len(w.machines()), 2)
	w.advance(time.Hour, 15*time.Minute)
	w.restore(straggler)
	w.awaitReady(3)
	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 3)
	w.await("owner references to be rebuilt", func() bool {
		set := w.sets()[0]
		return !slices.ContainsFunc(w.machines(), func(m v1.Machine) bool { return !model.OwnedBy(&m, v1.KindMachineSet, &set) || !model.Stamped(&m) })
	})
	w.deletePool()
}

func TestAReleasedPoolLeavesServersNewerThanTheBackupAsOrphans(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.Quota = 1 })
	w.start()
	w.createBase()
	w.createPool(2)
	w.await("one to run and one to wait", func() bool { return w.machinesWith(v1.ReasonReady) == 1 && w.machinesWith(v1.ReasonQuotaExceeded) == 1 })
	names, objects := w.machineNames(), w.backup()
	w.cloud.Set(func(d *simcore.Dials) { d.Quota = 0 })
	w.scale(3)
	w.awaitSkipping(5*time.Second, "the scale-up", func() bool { return w.poolIsReady(3) })

	w.loseEverything()
	w.restore(objects...)
	w.start()
	w.awaitPoolReason(v1.ReasonRestored, v1.AnnotationReleaseRestore)
	w.editPool(func(pool *v1.MachineDeployment) { model.Annotate(pool, v1.AnnotationReleaseRestore, "true") })
	w.awaitReady(2)
	w.advance(3*time.Hour, time.Hour)
	sameNames(w, "Machines, of which one bound the server that it made after the backup", w.machineNames(), names)
	equal(w, "servers", len(w.cloud.Live()), 3)
	equal(w, "servers ever created", len(w.cloud.Created()), 3)
	equal(w, "orphans", get[v1.CloudAccount](w, accountName).Status.OrphanCount, 1)
}

func TestStaleOwnerReferenceDeletesNoServer(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	objects := w.backup()
	w.loseEverything()
	machine := objects[0]
	machine.SetUID("")
	machine.SetResourceVersion("")
	// Another finalizer keeps it in sight until the pool has looked, which must not take it for the server's Machine.
	machine.SetFinalizers(append(machine.GetFinalizers(), "example.com/slow"))
	w.create(machine)
	w.await("the garbage collector", func() bool { return model.Deleting(get[v1.Machine](w, machine.GetName())) })
	w.restore(objects[1:]...)
	w.start()
	w.awaitPoolReason(v1.ReasonRestored, machine.GetName())
	edit(w, machine.GetName(), func(m *v1.Machine) { controllerutil.RemoveFinalizer(m, "example.com/slow") })
	w.await("the Machine to go", func() bool { return len(w.machines()) == 0 })
	w.awaitPoolReason(v1.ReasonRestored, machine.GetName())
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 1)
	equal(w, "the Node survives", w.node(machine.GetName()) != nil, true)
}

func TestOrphansAreDeletedOnlyByPolicy(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	w.await("the cluster's id", func() bool { return get[v1.WorkloadCluster](w, clusterName).Spec.ID != "" })
	ours := string(get[v1.WorkloadCluster](w, clusterName).Spec.ID)
	for _, cluster := range []string{ours, ours, "another-drovers"} {
		owner := cloud.Owner{Cluster: cluster, Machine: w.random.ID(), Attempt: w.random.ID()}
		w.cloud.Plant(simcore.Server{ID: w.cloud.NewUUID(), Account: simcore.Token, Name: cluster, Owner: owner, Tags: owner.FlatTags(nil)})
	}
	w.awaitSkipping(30*time.Second, "the report", func() bool { return get[v1.CloudAccount](w, accountName).Status.OrphanCount == 3 })
	for _, policy := range []v1.OrphanPolicy{{}, {Policy: v1.OrphanDelete, GracePeriod: "24h"}, {Policy: v1.OrphanDelete, MaxDeletes: 1}} {
		edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans = policy })
		w.advance(2*time.Hour, time.Hour)
		equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
	}
	edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans.MaxDeletes = 2 })
	w.awaitSkipping(30*time.Second, "ours to go", func() bool { return w.cloud.Calls(simcore.OpDelete) == 2 })
	for _, server := range w.cloud.Ledger() {
		equal(w, server.Name+" is deleted", !server.Gone.IsZero(), server.Name == ours)
	}
}
