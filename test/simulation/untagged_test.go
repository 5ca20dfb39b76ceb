package simulation

import (
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// retainAll lets go of every server, and returns the time just before.
func (w *world) retainAll() (before time.Time) {
	w.pass(15 * time.Minute)
	before = time.Now().Add(-time.Second)
	w.editSpec(func(spec *v1.PoolSpec) {
		spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
	})
	w.until("no Machine", func() bool { return len(w.machines()) == 0 })
	return before
}

func (w *world) strip(m *v1.Machine) {
	w.cloud.Meddle(w.server(m).ID, func(s *simcore.Server) { s.Tags, s.Owner = nil, cloud.Owner{} })
}

func TestAMachineFromAnOldBackupLeavesItsRetainedServer(t *testing.T) {
	scenario(t, metal3, func(w *world) {
		m := w.serve(1)[0]
		w.restore(time.Since(w.retainAll()), false)
		w.pass(2 * time.Minute)
		w.expectShown(w.latest(m).Status.Conditions, v1.ConditionUpToDate, "retained after the backup")
		w.store.delete(operator, w.web())
		w.until("the Machine to go again", func() bool { return w.latest(m) == nil })
		w.expectUntouched()
	})
}

func TestAMachineFromAnEtcdSnapshotLeavesItsRetainedServer(t *testing.T) {
	for _, on := range []provider{vultr, digitalOcean, hetzner, openStack, aws, metal3} {
		t.Run(string(on.name), func(t *testing.T) {
			scenario(t, on, func(w *world) {
				m := w.serve(1)[0]
				w.rewindBy(time.Since(w.retainAll()))
				w.pass(5 * time.Minute)
				w.expectShown(w.latest(m).Status.Conditions, v1.ConditionUpToDate, v1.AnnotationRetag)
				version := w.latest(m).ResourceVersion
				w.crash(w.alive()[0])
				w.pass(2 * time.Minute)
				w.expect(w.latest(m).ResourceVersion == version, "a restart changed the Machine")
				w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(0)) })
				w.pass(10 * time.Minute)
				w.weather[cloudDown] = time.Now().Add(2 * time.Minute)
				w.crash(w.alive()[0])
				w.pass(10 * time.Minute)
				w.expectUntouched()
				w.expect(w.server(m).Owner == cloud.Owner{} && w.serves(w.server(m)), "it was tagged or drained")
				w.expectShown(w.web().Status.Conditions, v1.ConditionReady, v1.AnnotationRetag)
				w.abandon(m)
				w.until("the Machine to go again", func() bool { return w.latest(m) == nil })
				w.pass(2 * orphanGrace)
				w.expectUntouched()
			})
		})
	}
}

func TestARetainedServerIsNotRebootedAfterARestore(t *testing.T) {
	for name, restore := range map[string]func(*world, time.Duration){
		"a backup": func(w *world, age time.Duration) { w.restore(age, false) }, "a snapshot": (*world).rewindBy,
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				restore(w, time.Since(w.retainAll()))
				w.pass(5 * time.Minute)
				edit(w, m.Name, func(m *v1.Machine) { m.Annotations[v1.AnnotationReboot] = string(m.UID) + "/1" })
				w.pass(5 * time.Minute)
				w.expect(w.server(m).Reboots == 0 && w.serves(w.server(m)) && !w.nodeOf(w.server(m)).Spec.Unschedulable, "it was drained or rebooted")
				w.scaleWeb(model.Count(w.machines()))
				w.retainAll()
			})
		})
	}
}

func TestTagsThatSomeoneRemovesArePutBack(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.awaitListings()
		owner := w.server(m).Owner
		for range 2 {
			w.strip(m)
			w.pass(3 * time.Minute)
			w.expect(w.server(m).Owner == owner, "its tags are %v", w.server(m).Tags)
		}
		w.strip(m)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(0)) })
		w.until("its server to go", func() bool { return len(w.cloud.Live()) == 0 })
	})
}

func TestAServerThatLostItsTagsUnseenIsDeletedOnRequest(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.killAll()
		w.strip(m)
		w.start(0)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(0)) })
		w.pass(20 * time.Minute)
		w.expectUntouched()
		w.retag(m)
		w.until("its server to go", func() bool { return len(w.cloud.Live()) == 0 })
	})
}

// Its conditions show the edit, and not the missing tags.
func TestAnOutdatedUntaggedServerIsNotDrainedWhileItsCloudIsDown(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.killAll()
		w.strip(m)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.Instance.Image = simcore.MissingImage })
		w.start(0)
		w.pass(5 * time.Minute)
		w.expect(w.latest(m).Status.Instance.Untagged && w.shows(m, v1.ConditionUpToDate, v1.ReasonTemplateChanged), "its status is %+v", w.latest(m).Status)
		w.killAll()
		w.weather[cloudDown] = time.Now().Add(5 * time.Minute)
		w.trouble(6 * time.Minute)
		w.store.delete(operator, w.latest(m))
		w.start(0)
		w.pass(10 * time.Minute)
		w.expect(w.serves(w.server(m)) && !w.nodeOf(w.server(m)).Spec.Unschedulable, "it was drained")
	})
}

func TestTagsThatWentUnseenArePutBackOnRequest(t *testing.T) {
	scenario(t, hetzner, func(w *world) {
		m := w.serve(1)[0]
		w.killAll()
		w.strip(m)
		w.start(0)
		w.pass(5 * time.Minute)
		w.expect(w.server(m).Owner == cloud.Owner{}, "it was tagged unasked")
		w.retag(m)
		w.pass(2 * time.Minute)
		w.expect(w.server(m).Owner.Machine == string(m.Spec.ID) && !model.Flagged(w.latest(m), v1.AnnotationRetag) && w.unsettled() == "", "it is not back to normal")
	})
}

func TestRetainHoldsForAServerWithAnothersNameAndTags(t *testing.T) {
	scenario(t, aws, func(w *world) {
		machines := w.serve(2)
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.awaitListings()
		w.paste(w.server(machines[0]), w.server(machines[1]))
		w.pass(time.Minute)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.scaleWeb(0)
		w.pass(10 * orphanGrace)
		w.expectUntouched()
	})
}

func TestAServerWithoutAMachineIsNoDuplicateByAnothersNameAndTags(t *testing.T) {
	scenario(t, aws, func(w *world) {
		machines := w.serve(2)
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.killAll()
		undo := w.paste(w.server(machines[0]), w.server(machines[1]))
		edit(w, machines[1].Name, func(m *v1.Machine) { m.Finalizers = nil })
		w.store.delete(operator, w.latest(machines[1]))
		w.start(0)
		w.pass(10 * time.Minute)
		w.expect(w.serves(w.server(machines[1])), "it was drained")
		w.expectUntouched()
		undo()
	})
}
