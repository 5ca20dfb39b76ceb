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
)

// planeScenario is a scenario in a cluster that Drover makes.
func planeScenario(t *testing.T, on provider, story func(*world)) {
	t.Helper()
	tell(t, on, func(w *world) {
		w.makeCluster()
		w.plane.nodeFirst, w.plane.nodeLag = false, 6*time.Second
	}, story)
}

func (w *world) planeSays() model.Verdict {
	return model.Condition(w.home().Status.Conditions, v1.ConditionControlPlaneReady)
}

// expectPlane waits for the cluster to settle, and counts its members and its inits.
func (w *world) expectPlane(members, inits int) {
	w.converge()
	w.expect(!w.plane.givenUp && len(w.plane.members) == members && w.plane.births == inits,
		"%d members after %d inits; given up: %t", len(w.plane.members), w.plane.births, w.plane.givenUp)
}

func (w *world) rooted() bool { return w.store.objects[kindSecret][clusterName+"-ca"] != nil }

func TestACrashAtAnyStepOfTheInitCostsNothing(t *testing.T) {
	for effect := 1; effect < 48; effect += 2 {
		t.Run(fmt.Sprint("after effect ", effect), func(t *testing.T) {
			planeScenario(t, vultr, func(w *world) {
				w.effects, w.ambush = effect, w.crash
				w.applyPlane(1)
				w.converge()
				w.awaitCalm()
				w.expectPlane(1, 1)
			})
		})
	}
}

func TestTheFirstCreatesLostReplyCostsNoSecondInit(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.failFirstCreate(simcore.LoseReply, 40*time.Second)
		w.applyPlane(1)
		w.expectPlane(1, 1)
		w.expectEver(1)
	})
}

func TestAFirstServerThatFailsMakesWayForTheNext(t *testing.T) {
	for inits, fails := range []phase{booted, voting} {
		t.Run(fmt.Sprint("in phase ", fails), func(t *testing.T) {
			planeScenario(t, vultr, func(w *world) {
				w.plane.doom = &doom{phase: fails}
				w.refuseCalls(simcore.OpDelete, 5*time.Minute)
				w.applyPlane(3)
				w.expectPlane(3, inits+1)
			})
		})
	}
}

func TestAnAbandonedFirstServerHoldsTheNextInit(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime, d.ListLag = time.Hour, 50*time.Second })
		w.applyPlane(1)
		w.awaitFirstServer()
		w.pass(time.Second)
		w.abandon(w.machines()[0])
		w.pass(5 * time.Minute)
		w.expect(w.planeSays().Reason == v1.ReasonInitHeld, "the cluster shows %v", w.planeSays())
		w.destroy(w.cloud.Created()[0])
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime, d.ListLag = time.Second, 0 })
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Init.State = v1.InitGone })
		w.expectPlane(1, 1)
	})
}

// The server has yet to boot, so nothing answers at the endpoint.
func TestASnapshotFromBeforeTheInitFindsItsServer(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
		w.applyPlane(1)
		w.until("the pool's stamp", func() bool { return model.Stamped(poolsOf(w.store.objects)[0]) })
		applied := time.Now()
		w.awaitFirstServer()
		w.rewindBy(time.Since(applied))
		// As if the server's Machine had come after the snapshot.
		for _, m := range w.machines() {
			w.store.commit(restorer, m, nil)
		}
		w.pass(5 * time.Minute)
		w.expect(w.planeSays().Reason == v1.ReasonInitHeld && strings.Contains(w.planeSays().Message, "have no Machine"), "the cluster shows %v", w.planeSays())
	})
}

// Under a new id the tags of its servers show nothing, and only its endpoint does.
func TestManifestsInAnEmptyManagementClusterInitNothing(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyPlane(1)
		w.converge()
		w.loseStore(0)
		w.applyBase()
		w.applyPlane(1)
		w.start(0)
		w.pass(5 * time.Minute)
		w.expect(!model.Unidentified(w.home()).None() && len(w.cloud.Created()) == 1, "the cluster shows %v", w.home().Status.Cause)
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.ID = "another" })
		w.pass(5 * time.Minute)
		w.expect(w.planeSays().Reason == v1.ReasonInitHeld, "the cluster shows %v", w.planeSays())
		w.destroy(w.cloud.Created()[0])
		w.giveUp()
	})
}

func TestAFirstServerStaysOnceItsRootsAreSaved(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyPlane(1)
		w.until("the roots", w.rooted)
		// The next leader's cache lacks them.
		w.killAll()
		w.start(time.Second, kindSecret).stalled[kindSecret] = time.Now().Add(time.Minute)
		w.weather[partition] = time.Now().Add(2 * time.Minute)
		w.trouble(2 * time.Minute)
		w.deleteMembers()
		w.awaitCalm()
		w.expectPlane(1, 1)
	})
}

func TestALostClusterIsNotInitialisedAgain(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		m := w.servePlane(1)[0]
		w.destroy(w.server(m))
		w.store.delete(operator, named[*corev1.Secret](w.store.objects, clusterName+"-kubeconfig"))
		w.pass(20 * time.Minute)
		w.store.delete(operator, w.latest(m))
		w.pass(20 * time.Minute)
		w.expectEver(1)
	})
}

// Drover has revoked the token since, so to the older objects the init looks like one that failed.
func TestASnapshotFromDuringTheInitCostsNoCluster(t *testing.T) {
	for name, reached := range map[string]func(*world) bool{
		"before its record": func(w *world) bool { return len(w.machines()) == 1 },
		"after its create":  func(w *world) bool { return len(w.cloud.Created()) == 1 },
	} {
		t.Run(name, func(t *testing.T) {
			planeScenario(t, vultr, func(w *world) {
				w.applyPlane(1)
				w.until("the moment", func() bool { return reached(w) })
				moment := time.Now()
				w.converge()
				w.rewindBy(time.Since(moment))
				w.pass(5 * time.Minute)
				w.deleteMembers()
				// The hold outlasts a restart and a partition.
				w.weather[partition] = time.Now().Add(2 * time.Minute)
				w.crash(w.alive()[0])
				w.pass(5 * time.Minute)
				w.expectUntouched()
				w.expect(w.planeSays().Reason == v1.ReasonInitHeld, "the cluster shows %v", w.planeSays())
			})
		})
	}
}

func TestABackupFromDuringTheInitCostsNoClusterThatIsCutOff(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyPlane(1)
		w.until("the create", func() bool { return len(w.cloud.Created()) == 1 })
		moment := time.Now()
		w.converge()
		w.weather[partition] = time.Now().Add(time.Hour)
		w.restore(time.Since(moment), false)
		w.pass(45 * time.Minute)
		w.expectUntouched()
		w.expect(w.planeSays().Reason == v1.ReasonInitHeld, "the cluster shows %v", w.planeSays())
	})
}

func TestAWorkerFromABackupOfTheInitIsStillDrained(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.applyPlane(1)
		w.until("both creates", func() bool { return len(w.cloud.Created()) == 2 })
		w.expect(model.Unborn(w.home()), "the cluster has answered already")
		moment := time.Now()
		w.converge()
		w.partitionFor(12 * time.Minute)
		w.restore(time.Since(moment), false)
		w.pass(3 * time.Minute)
		worker := w.machines()[slices.IndexFunc(w.machines(), func(m *v1.Machine) bool { return !m.IsMember() })]
		w.store.delete(operator, worker)
		w.pass(5 * time.Minute)
		w.expectUntouched()
	})
}

func TestASnapshotFromDuringTheInitCostsNoClusterThatIsCutOff(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.applyPlane(1)
		w.until("both creates", func() bool { return len(w.cloud.Created()) == 2 })
		w.pass(time.Second)
		w.expect(model.Unborn(w.home()), "the cluster has answered already")
		moment := time.Now()
		w.converge()
		w.pass(time.Hour)
		w.partitionFor(time.Hour)
		w.rewindBy(time.Since(moment))
		w.pass(40 * time.Minute)
		w.expectUntouched()
		w.expect(w.planeSays().Reason == v1.ReasonInitHeld, "the cluster shows %v", w.planeSays())
		w.store.delete(operator, w.machines()[slices.IndexFunc(w.machines(), func(m *v1.Machine) bool { return !m.IsMember() })])
		w.pass(5 * time.Minute)
		w.expectUntouched()
	})
}

func TestAFailedInitThatDroverDidNotSeeWaitsToBeDeleted(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.plane.doom = &doom{phase: booted}
		w.applyPlane(1)
		w.awaitFirstServer()
		w.killAll()
		w.pass(10 * time.Minute)
		w.start(0)
		w.pass(40 * time.Minute)
		w.expectUntouched()
		w.deleteMembers()
		w.expectPlane(1, 1)
	})
}

func TestARestoredWorkerGoesOnceAnotherInitHasBegun(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 100 * time.Hour })
		w.applyWeb(1)
		w.applyPlane(1)
		w.until("both creates", func() bool { return len(w.cloud.Created()) == 2 })
		w.pass(10 * time.Second)
		w.restore(0, false)
		w.pass(90 * time.Second)
		w.store.delete(operator, w.web())
		w.until("the pool to go", func() bool { return w.web() == nil })
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 3 * time.Second })
	})
}

func TestNoRequestDeletesTheOrphansOfAClusterThatHasYetToAnswer(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.applyPlane(1)
		w.until("the create", func() bool { return len(w.cloud.Created()) == 1 })
		moment := time.Now()
		w.converge()
		w.applyWeb(1)
		w.converge()
		w.partitionFor(100 * time.Second)
		w.rewindBy(time.Since(moment))
		w.pass(time.Minute)
		w.requestOrphans()
		w.pass(30 * time.Second)
		w.expect(len(w.orphans()) == 1, "the orphans are %+v", w.orphans())
		w.expectUntouched()
		w.withdrawRequests()
	})
}

func TestAClusterThatItsObjectsPredateLosesNoServerToTheSweep(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.applyWeb(1)
		w.applyPlane(1)
		w.converge()
		w.rewindBy(time.Since(w.firstMachine()) + time.Millisecond)
		w.pass(10 * time.Minute)
		w.expectUntouched()
	})
}

func TestAFirstServerThatShowsTooLateIsNotTakenForTheCluster(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.cloudManager = false
		w.failFirstCreate(simcore.LoseReply, w.settle+time.Minute)
		w.applyPlane(1)
		w.until("its delete", func() bool { return len(w.cloud.Created()) > 0 && !w.cloud.Created()[0].Gone.IsZero() })
		w.expect(!w.plane.answered, "the cluster had been taken up")
		w.expectPlane(1, 2)
	})
}

func TestAFirstServerThatOutlivesItsPoolSaysHowItGoes(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.cloudManager = false
		w.failFirstCreate(simcore.LoseReply, w.settle+time.Minute)
		w.applyPlane(1)
		w.until("the init", func() bool { return w.plane.births == 1 })
		w.pass(5 * time.Second)
		// A leader that cannot see the Machine takes up the cluster that answers.
		w.killAll()
		w.start(time.Hour, v1.KindMachine).stalled[v1.KindMachine] = time.Now().Add(time.Hour)
		w.store.delete(operator, w.machines()[0])
		w.pass(20 * time.Second)
		w.killAll()
		w.start(0)
		w.pass(5 * time.Second)
		w.expect(!model.Unborn(w.home()), "the cluster was not taken up")
		w.deletePlane()
		w.until("the way out", w.orphanAwaitsGone)
	})
}

func TestAnInitOverwritesNoSecretOfAnothers(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.apply(&corev1.Secret{ObjectMeta: metadata(clusterName + "-sa"), Data: map[string][]byte{"key.json": []byte("another's")}})
		w.applyPlane(1)
		w.pass(3 * time.Minute)
		w.expectEver(0)
		w.expect(w.planeSays().Reason == v1.ReasonInitHeld, "the cluster shows %v", w.planeSays())
		edit(w, clusterName+"-sa", func(s *corev1.Secret) { s.Labels = map[string]string{v1.LabelCluster: clusterName} })
		w.expectPlane(1, 1)
	})
}

func TestAPoolThatIsAppliedAgainSaysWhyItMakesNothing(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.servePlane(1)
		w.deletePools()
		w.pass(3 * time.Minute)
		w.applyPlane(1)
		w.pass(3 * time.Minute)
		w.expectEver(1)
		w.expect(strings.Contains(w.planeSays().Message, "no second init"), "the cluster shows %v", w.planeSays())
		w.giveUp()
	})
}

func TestAClusterThatIsGoneRepairsNoFirstServer(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.plane.doom = &doom{phase: booted}
		w.applyPlane(1)
		w.awaitFirstServer()
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Gone = true })
		w.pass(10 * time.Minute)
		w.expectUntouched()
		w.giveUp()
	})
}
