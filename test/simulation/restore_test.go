package simulation

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// restoreTakes is less than the orphans' grace, as the manual asks.
const restoreTakes = 20 * time.Second

// asOf returns the objects as they were that long ago, but for copied manifests.
func (w *world) asOf(age time.Duration) objects {
	then, moment := objects{}, model.Latest(time.Now().Add(-age), w.wholeSince)
	// Only the account knows of a retained server that has yet to lose its tags.
	for _, server := range w.cloud.Live() {
		if id := w.hosts[server.ID].owner.Machine; w.retained[id] && age > 0 && server.Owner != (cloud.Owner{}) {
			w.retained[id] = false
		}
	}
	for _, c := range w.store.history {
		if m, isMachine := c.after.(*v1.Machine); !c.at.After(moment) && (!isMachine || !isCopy(m)) {
			then.apply(c)
		}
	}
	return then
}

// firstMachine returns when the store got its first Machine.
func (w *world) firstMachine() time.Time {
	return w.store.history[slices.IndexFunc(w.store.history, func(c change) bool { return c.kind == v1.KindMachine })].at
}

// loseStore replaces the management cluster with an empty one.
func (w *world) loseStore(wholeAfter time.Duration) {
	w.killAll()
	w.store, w.ambush = w.newStore(w.store.version+1000), nil
	w.wholeSince = time.Now().Add(wholeAfter)
	w.trouble(wholeAfter)
	w.restores, w.restoredAt, w.memberDeleted = w.restores+1, time.Now(), false
	clear(w.safeguarded)
}

func (w *world) restoreOldBackup() {
	if time.Now().After(w.wholeSince) {
		w.restore(oneOf(w, 0, w.between(0, 10*time.Second), w.between(0, 2*time.Minute)), w.odds(0.3))
	}
}

// restore applies a backup in random order, with new UIDs and without status, and starts Drover meanwhile.
func (w *world) restore(age time.Duration, withOwners bool) {
	backup := w.asOf(age)
	w.note(restorer, "of a backup from %s ago; with owner references: %t", age, withOwners)
	w.loseStore(restoreTakes)
	w.rewound = false
	for _, object := range slices.DeleteFunc(backup.everything(), func(object client.Object) bool { return leaving(backup, object) }) {
		if object = clone(object); !withOwners {
			object.SetOwnerReferences(nil)
		}
		w.after(w.between(0, restoreTakes), nil, "restore "+object.GetName(), func() {
			_, _ = w.store.create(restorer, object) // Drover may have made it again.
		})
	}
	w.succeed(w.between(0, 2*restoreTakes))
}

// leaving reports whether an object or its pool is being deleted. Backup tools skip those.
func leaving(o objects, object client.Object) bool {
	var parent client.Object
	switch child := object.(type) {
	case *v1.Machine:
		parent = o[v1.KindMachineSet][child.Spec.SetName]
	case *v1.MachineSet:
		if child.Spec.DeploymentName == "" {
			return model.Deleting(child)
		}
		parent = o[v1.KindMachineDeployment][child.Spec.DeploymentName]
	default:
		return model.Deleting(object)
	}
	return model.Deleting(object) || parent == nil || leaving(o, parent)
}

// rewind restores an etcd snapshot, which keeps UIDs and status. As the manual asks, Drover stays down until
// the cloud lists all that it made.
func (w *world) rewind() {
	if time.Now().After(w.wholeSince) {
		w.rewindBy(w.between(0, oneOf(w, 10*time.Second, time.Minute)))
	}
}

func (w *world) rewindBy(age time.Duration) {
	snapshot, dials := w.asOf(age), w.cloud.Dials()
	w.note(restorer, "of an etcd snapshot from %s ago", age)
	for _, p := range w.processes {
		p.fenced = true
	}
	downtime := max(dials.ListLag, dials.TagLag) + 5*time.Second
	w.loseStore(downtime)
	w.rewound = true
	for _, object := range snapshot.everything() {
		w.store.commit(restorer, nil, clone(object))
	}
	w.succeed(downtime)
}
