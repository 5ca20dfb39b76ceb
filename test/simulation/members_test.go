package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// servePlane brings a control plane up, and returns its Machines with the leader's first. No brake holds their repair.
func (w *world) servePlane(replicas int32) []*v1.Machine {
	w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.MaxUnhealthy = new(intstr.FromString("100%")) })
	w.applyPlane(replicas)
	w.converge()
	w.pass(serverLag)
	machines := w.memberMachines()
	i := slices.IndexFunc(machines, func(m *v1.Machine) bool { return w.plane.on(w.server(m)) == w.plane.leader })
	machines[0], machines[i] = machines[i], machines[0]
	return machines
}

// joiners are the runs of kubeadm on servers that exist, and that have yet to end.
func (w *world) joiners() (runs []*kubeadm) {
	for _, server := range w.cloud.Live() {
		if k := w.hosts[server.ID].kubeadm; k != nil && k.phase < voting && !k.ended {
			runs = append(runs, k)
		}
	}
	return runs
}

func (w *world) awaitJoiner(reached phase) *kubeadm {
	w.until("a join", func() bool { return len(w.joiners()) > 0 && w.joiners()[0].phase >= reached })
	return w.joiners()[0]
}

func (w *world) skipRepair(m *v1.Machine) {
	edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationSkipRepair, "true") })
}

func TestAControlPlaneGrowsAndShrinksOneMemberAtATime(t *testing.T) {
	for name, on := range map[string]provider{"at an endpoint": vultr, "behind a load balancer": openStackNetwork, "on Hetzner": hetznerNetwork, "on AWS": awsNetwork} {
		t.Run(name, func(t *testing.T) {
			planeScenario(t, on, func(w *world) {
				w.applyWeb(1)
				w.servePlane(1)
				w.scalePlane(5)
				w.throughout(4*time.Minute, func() { w.expect(len(w.joiners()) <= 1, "%d servers join at once", len(w.joiners())) })
				w.expectPlane(5, 1)
				w.scalePlane(3)
				w.expectPlane(3, 1)
				w.expectEver(6)
			})
		})
	}
}

func TestACrashAtAnyStepOfAReplacementCostsNothing(t *testing.T) {
	for effect := 1; effect < 90; effect += 6 {
		t.Run(fmt.Sprint("after effect ", effect), func(t *testing.T) {
			planeScenario(t, hetzner, func(w *world) {
				m := w.servePlane(1)[0]
				w.effects, w.ambush = effect, w.crash
				replaceMachine(w, m)
				w.until("the Machine to go", func() bool { return w.latest(m) == nil })
				w.awaitCalm()
				w.expectPlane(1, 1)
			})
		})
	}
}

func TestAnUpgradeTakesOneMinorVersionAndTheWorkersLast(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.servePlane(3)
		w.upgradeTo("v1.36.0")
		w.pass(3 * time.Minute)
		w.expectEver(4)
		w.upgradeTo(nextMinor)
		w.expectPlane(3, 1)
		w.expect(w.apiVersion() == nextMinor, "an API server has %s", w.apiVersion())
	})
}

func TestADeletedLeaderIsDrainedAndHandsOverBeforeItLeaves(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		m := w.servePlane(3)[0]
		w.tighten(time.Minute)
		w.store.delete(operator, w.latest(m))
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expectPlane(3, 1)
	})
}

func TestMembersThatAreAllDeletedWaitForTheirSuccessors(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.servePlane(3)
		w.deleteMembers()
		w.throughout(4*time.Minute, func() { w.expect(w.plane.voters() >= 2, "one voter is left") })
		w.expectPlane(3, 1)
	})
}

func TestALostMemberIsReplacedUnattended(t *testing.T) {
	for _, harm := range []string{"is deleted at the console", "hangs", "loses its etcd", "stops"} {
		t.Run(harm, func(t *testing.T) {
			planeScenario(t, vultr, func(w *world) {
				w.harm(w.server(w.servePlane(3)[0]), harm)
				w.pass(10 * time.Second)
				w.until("a whole control plane", func() bool { return w.plane.live() == 3 })
				w.expectPlane(3, 1)
			})
		})
	}
}

func TestAJoinThatDiesIsClearedAway(t *testing.T) {
	for _, dies := range []doom{{phase: added}, {phase: started}, {phase: started, hangs: true}, {phase: voting}} {
		t.Run(fmt.Sprint(dies), func(t *testing.T) {
			planeScenario(t, vultr, func(w *world) {
				w.servePlane(1)
				w.plane.doom = &dies
				w.scalePlane(3)
				w.until("three voters", func() bool { return w.plane.live() == 3 })
				w.expectPlane(3, 1)
			})
		})
	}
}

func TestASlowLearnerIsLeftToJoin(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.NodeStartupTimeout = "10m" })
		w.servePlane(1)
		w.scalePlane(3)
		w.awaitJoiner(added).next = time.Now().Add(4 * time.Minute)
		w.pass(5 * time.Minute)
		w.expectPlane(3, 1)
		w.expectEver(3)
	})
}

// A delete that was sent at once would land on the second voter of two.
func TestAJoinerThatIsDeletedMayStillComeToVote(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		old := w.servePlane(1)[0]
		w.deleteLag = 25 * time.Second
		w.scalePlane(3)
		w.awaitJoiner(checked).next = time.Now().Add(6 * time.Second)
		w.store.delete(operator, slices.DeleteFunc(w.memberMachines(), func(m *v1.Machine) bool { return m.UID == old.UID })[0])
		// Drover then cannot see the learner in time to remove it.
		w.pass(3 * time.Second)
		w.weather[partition] = time.Now().Add(time.Minute)
		w.pass(time.Minute)
		w.deleteLag = 0
		w.expectPlane(3, 1)
	})
}

func TestAHealthyMemberStaysWhileAnotherIsDown(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		machines := w.servePlane(3)
		w.skipRepair(machines[1])
		w.harm(w.server(machines[1]), "hangs")
		w.pass(time.Minute)
		w.store.delete(operator, w.latest(machines[2]))
		w.pass(5 * time.Minute)
		w.expectUntouched()
		w.expect(w.shows(machines[2], v1.ConditionReady, v1.ReasonQuorumAtRisk), "it shows %v", model.Trouble(w.latest(machines[2])))
	})
}

func TestAMemberThatCarriesTheQuorumIsNotRebooted(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		machines := w.servePlane(3)
		w.skipRepair(machines[1])
		w.harm(w.server(machines[1]), "hangs")
		w.pass(serverLag)
		w.harm(w.server(machines[2]), "turns NotReady")
		w.pass(5 * time.Minute)
		w.expectUntouched()
	})
}

func TestMembersAreRebootedOneAtATime(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.Actions = []v1.RepairAction{v1.ActionReboot} })
		for _, m := range w.servePlane(5)[:2] {
			w.harm(w.server(m), "turns NotReady")
		}
		w.throughout(5*time.Minute, func() { w.expect(w.plane.live() >= 4, "%d members are up", w.plane.live()) })
		w.expect(w.cloud.Calls(simcore.OpPower) == 2, "%d reboots", w.cloud.Calls(simcore.OpPower))
	})
}

func TestNothingGoesWhileTheMembersCannotBeRead(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		m := w.servePlane(3)[1]
		w.editPlane(func(spec *v1.MachineDeploymentSpec) { spec.Template.Spec.DrainTimeout = "0s" })
		w.weather[partition] = time.Now().Add(5 * time.Minute)
		w.trouble(5 * time.Minute)
		w.pass(time.Minute)
		w.store.delete(operator, w.latest(m))
		w.pass(3 * time.Minute)
		w.expectUntouched()
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
	})
}

func TestWithTwoOfThreeLostNothingIsDeleted(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		machines := w.servePlane(3)
		w.destroy(w.server(machines[0]))
		w.destroy(w.server(machines[1]))
		w.pass(30 * time.Minute)
		w.expectUntouched()
		w.expectEver(4)
		w.expect(strings.Contains(w.planeSays().Message, "drover etcd restore"), "the cluster shows %v", w.planeSays())
	})
}

func TestASnapshotFromBeforeTheyJoinedCostsNoMember(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.servePlane(1)
		before := time.Now()
		w.pass(time.Second)
		w.scalePlane(3)
		w.converge()
		w.pass(serverLag)
		w.rewindBy(time.Since(before))
		w.pass(10 * time.Minute)
		w.expectUntouched()
		w.expect(w.plane.live() == 3 && w.planeSays().Reason == v1.ReasonMemberWithoutMachine, "the cluster shows %v", w.planeSays())
	})
}

func TestARestoreOrADayAwayChangesNoMember(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		machines := w.servePlane(3)
		w.resting = true
		w.restore(0, false)
		w.pass(5 * time.Minute)
		w.killAll()
		w.pass(24 * time.Hour)
		w.start(0)
		w.pass(5 * time.Minute)
		w.resting = false
		w.expectUntouched()
		w.expectEver(len(machines))
	})
}

func TestAControlPlaneOutlastsItsWorkers(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.servePlane(3)
		w.deletePlane()
		w.pass(5 * time.Minute)
		w.expectUntouched()
		w.tighten(time.Hour)
		w.deletePools()
		w.pass(2 * time.Minute)
		w.expect(len(w.cloud.Live()) == 0 && w.cloud.Calls(simcore.OpDelete) == 4, "%d servers are left", len(w.cloud.Live()))
	})
}

// Each would wait for the other: the old member for the join to end, and the pool for the old member to leave.
func TestAVoterWithoutANodeIsNoSuccessor(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		old := w.servePlane(1)[0]
		w.plane.doom = &doom{phase: voting}
		w.deleteMembers()
		w.until("the old member to leave", func() bool { return w.plane.on(w.server(old)) == nil })
		w.expect(len(w.cloud.Created()) == 3, "it left the cluster to a server without a Node")
		w.expectPlane(1, 1)
	})
}

func TestARestartWritesNothingWhileItReadsEtcd(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.servePlane(1)
		version := w.store.version
		w.weather[flakyEtcd] = time.Now().Add(time.Second)
		w.killAll()
		w.start(0)
		w.pass(time.Minute)
		w.expect(w.store.version == version, "the restart made %d writes", w.store.version-version)
	})
}

func TestALearnerWithAReadyNodeIsReplacedInTheEnd(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.servePlane(1)
		w.plane.nodeFirst, w.plane.doom = true, &doom{phase: started}
		w.scalePlane(3)
		w.until("three voters", func() bool { return w.plane.live() == 3 })
		w.expectEver(4)
	})
}

func TestAPauseThatTheCacheLacksHoldsARemoval(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		m := w.servePlane(3)[1]
		w.tighten(time.Minute)
		w.store.delete(operator, w.latest(m))
		w.pass(30 * time.Second)
		w.alive()[0].stalled[v1.KindWorkloadCluster] = time.Now().Add(3 * time.Minute)
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
		w.pass(4 * time.Minute)
		w.expect(w.plane.on(w.server(m)) != nil, "the member was removed")
	})
}

// The reboot falls due while Drover is frozen, and its last survey has every member healthy.
func TestNoRebootRestsOnAnOldSurvey(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		machines := w.servePlane(3)
		w.skipRepair(machines[1])
		w.harm(w.server(machines[2]), "falls silent")
		w.pass(20 * time.Second)
		w.alive()[0].thaw = time.Now().Add(4 * time.Minute)
		w.trouble(4 * time.Minute)
		w.harm(w.server(machines[1]), "loses its etcd")
		w.pass(5 * time.Minute)
		w.expectUntouched()
	})
}

func TestTheOnlyMemberIsRetainedOnceItHasASuccessor(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		m := w.servePlane(1)[0]
		w.editPlane(func(spec *v1.MachineDeploymentSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.deleteMembers()
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.pass(time.Minute)
		w.expect(w.plane.live() == 2 && strings.Contains(w.planeSays().Message, "etcdctl member remove"), "%d members are up, and the cluster shows %v", w.plane.live(), w.planeSays())
		w.giveUp()
	})
}

func TestAnUpgradeBearsASecondEditInTheMiddleOfAJoin(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*world)
		members int
	}{
		"fewer replicas":   {func(w *world) { w.scalePlane(1) }, 1},
		"it is taken back": {func(w *world) { w.upgradeTo(firstVersion) }, 3},
		"all are deleted":  {(*world).deleteMembers, 3},
	} {
		t.Run(name, func(t *testing.T) {
			planeScenario(t, vultr, func(w *world) {
				w.servePlane(3)
				w.upgradeTo(nextMinor)
				w.awaitJoiner(added)
				test.edit(w)
				w.pass(time.Minute)
				w.expectPlane(test.members, 1)
			})
		})
	}
}

func TestAMemberWhoseNodeRegistersAsItLeavesIsDrained(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.servePlane(3)
		w.plane.nodeFirst, w.plane.nodeLag = false, time.Hour
		w.scalePlane(5)
		k := w.awaitJoiner(started)
		w.until("its vote", func() bool { return k.phase == voting })
		server := w.cloud.Created()[3]
		m := w.machineOf(server)
		w.tighten(6 * time.Minute)
		w.store.delete(operator, m)
		w.until("its leave", func() bool { return model.Either(w.latest(m).Status.Deletion, &v1.Deletion{}).Leaving })
		// The next process acts on the stored status, as its cache has no later one.
		w.killAll()
		w.register(server, k)
		w.plane.nodeLag = 0
		w.pass(time.Minute)
		w.start(0, v1.KindMachine).stalled[v1.KindMachine] = time.Now().Add(time.Minute)
		w.pass(3 * time.Minute)
		w.expect(w.plane.on(server) != nil, "its member was removed")
	})
}

func TestAMemberWhoseServerNeverShowsIsDrained(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.cloudManager = false
		w.servePlane(3)
		w.pass(4 * w.settle)
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag = 4*w.settle, 4*w.settle })
		w.tighten(3 * w.settle)
		w.trouble(5 * w.settle)
		w.scalePlane(5)
		w.until("its server", func() bool { return len(w.cloud.Created()) == 4 })
		server := w.cloud.Created()[3]
		w.until("its pod", func() bool { return w.serves(server) })
		m := w.machineOf(server)
		w.until("its deletion", func() bool { return model.Deleting(w.latest(m)) })
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag = 0, 0 })
		w.until("its member to leave", func() bool { return w.plane.on(server) == nil })
	})
}

func TestAMachineThatIsGivenAnOrphansNameLeavesItsMemberAlone(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.servePlane(1)
		w.scalePlane(3)
		moment := time.Now()
		w.awaitJoiner(checked).next = time.Now().Add(40 * time.Second)
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Minute })
		orphan := w.cloud.Created()[1]
		w.rewindBy(time.Since(moment))
		w.until("its vote", func() bool { return w.plane.on(orphan) != nil && w.plane.on(orphan).votes() })
		w.expect(w.cloud.Created()[2].Name == orphan.Name, "the name was not used again")
		w.pass(6 * time.Minute)
		w.expect(w.serves(orphan) && w.plane.on(orphan) != nil, "the orphan was drained, or its member removed")
	})
}
