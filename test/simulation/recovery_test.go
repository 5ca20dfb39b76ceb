package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// loseAll loses every object and starts another Drover. The result fails the run if a server has been created or deleted since.
func (w *world) loseAll() (expectUntouched func()) {
	w.awaitListings()
	id, names, servers := w.home().Spec.ID, w.machineNames(), len(w.cloud.Live())
	calls := w.cloud.Calls(simcore.OpCreate, simcore.OpDelete, simcore.OpPower)
	w.loseStore(0)
	w.start(0)
	return func() {
		w.expect(w.cloud.Calls(simcore.OpCreate, simcore.OpDelete, simcore.OpPower) == calls && len(w.cloud.Live()) == servers, "a server was created, deleted or rebooted")
		w.expect(w.home().Spec.ID == id && slices.Equal(w.machineNames(), names), "the id is %s and the Machines are %v, want %s and %v", w.home().Spec.ID, w.machineNames(), id, names)
	}
}

func (w *world) machineNames() (names []string) {
	for _, m := range w.machines() {
		names = append(names, m.Name)
	}
	return names
}

func (w *world) applyAutoscaled() {
	pool := &v1.MachineDeployment{ObjectMeta: metadata("web"), Spec: v1.MachineDeploymentSpec{PoolSpec: w.poolSpec(0)}}
	pool.Spec.Replicas, pool.Annotations = nil, map[string]string{v1.AnnotationAutoscalerMin: "1", v1.AnnotationAutoscalerMax: "9"}
	w.apply(pool)
}

// serveUnderRandomID gives the cluster an id at random, as it has if it did not answer at first, or is from an earlier version.
func (w *world) serveUnderRandomID(replicas int32) {
	w.loseStore(0)
	w.applyBase()
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.ID, c.Finalizers = "picked-at-random", []string{v1.Finalizer} })
	w.start(0)
	w.serve(replicas)
}

func TestGitAloneBringsTheFleetBack(t *testing.T) {
	for _, on := range []provider{vultr, vultrMetal, digitalOcean, hetzner, openStack, openStackNetwork, aws, metal3} {
		t.Run(string(on.name), func(t *testing.T) {
			scenario(t, on, func(w *world) {
				w.serve(3)
				expectUntouched := w.loseAll()
				w.applyBase()
				w.applyAutoscaled()
				w.pass(time.Minute)
				w.expect(w.unsettled() == "", "after a minute, %s", w.unsettled())
				w.pass(5 * time.Minute)
				expectUntouched()
			})
		})
	}
}

func TestManifestsThatComeBackInAnyOrderMakeNoSecondFleet(t *testing.T) {
	for _, late := range []string{kindSecret, v1.KindCloudAccount, v1.KindWorkloadCluster, v1.KindMachineDeployment} {
		t.Run(late, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.serveUnderRandomID(3)
				expectUntouched := w.loseAll()
				w.applyBase()
				w.applyWeb(3)
				edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
				missing := w.store.ofKind(late)[0]
				w.store.delete(operator, missing)
				w.pass(3 * time.Minute)
				w.apply(clone(missing))
				w.pass(2 * time.Minute)
				w.expect(w.unsettled() == "", "after two minutes, %s", w.unsettled())
				expectUntouched()
			})
		})
	}
}

func TestARecoveredClusterSweepsNoServerOfAPoolThatIsLate(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serve(2)
		expectUntouched := w.loseAll()
		w.applyBase()
		edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanDelete })
		w.pass(10 * orphanGrace)
		w.applyWeb(2)
		w.converge()
		expectUntouched()
	})
}

func TestABackupThatLandsAfterGitCostsNoServer(t *testing.T) {
	for _, after := range []time.Duration{0, 20 * time.Second, time.Hour} {
		t.Run(fmt.Sprint(after), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.serveUnderRandomID(3)
				backup := w.asOf(0).everything()
				expectUntouched := w.loseAll()
				w.applyBase()
				w.applyAutoscaled()
				w.pass(after)
				for _, object := range backup {
					object = clone(object)
					object.SetOwnerReferences(nil)
					_, _ = w.store.create(restorer, object) // Most are there.
				}
				w.pass(5 * time.Minute)
				w.expect(w.unsettled() == "", "after five minutes, %s", w.unsettled())
				expectUntouched()
			})
		})
	}
}

func TestServersNewerThanABackupAreTakenBack(t *testing.T) {
	scenario(t, hetzner, func(w *world) {
		w.applyAutoscaled()
		w.pass(time.Second)
		w.converge()
		w.pass(time.Minute)
		began := time.Now()
		w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(3)) })
		w.converge()
		w.awaitListings()
		names := w.machineNames()
		w.restore(time.Since(began)+time.Second, false)
		w.pass(5 * time.Minute)
		w.expect(w.unsettled() == "" && slices.Equal(w.machineNames(), names) && len(w.cloud.Created()) == 3, "the Machines are %v, want %v; %s", w.machineNames(), names, w.unsettled())
	})
}

func TestGitThatLandsAfterAnOlderBackupReplacesNoServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serve(2)
		w.pass(time.Minute)
		began := time.Now()
		upgrade := func(version string) {
			w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.Version = version })
			w.pass(time.Second)
			w.converge()
		}
		upgrade("v1.34.7")
		w.awaitListings()
		w.restore(time.Since(began)+time.Second, false)
		w.pass(10 * time.Minute)
		w.expect(w.unsettled() == "" && w.web().Spec.Template.Spec.Version == firstVersion, "after the restore, %s", w.unsettled())
		upgrade("v1.34.7")
		w.expectServers(2, 4)
		upgrade("v1.34.8")
		w.expectServers(2, 6)
	})
}

func TestAServerThatWasStillBootingIsTakenBack(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serve(1)
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 30 * time.Second })
		w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(2)) })
		w.until("a token", func() bool { return len(w.cluster.objects[kindSecret]) == 1 && len(w.cloud.Live()) == 2 })
		expectUntouched := w.loseAll()
		w.applyBase()
		w.applyWeb(2)
		w.converge()
		expectUntouched()
	})
}

func TestAMachineWithoutAPoolFindsItsServerAgain(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		lone := func() client.Object {
			return &v1.Machine{ObjectMeta: metadata("lone"), Spec: v1.MachineSpec{ClusterName: clusterName, MachineTemplateSpec: w.poolSpec(0).Template.Spec}}
		}
		w.apply(lone())
		w.until("its Node", func() bool { return w.unsettled() == "" })
		expectUntouched := w.loseAll()
		w.apply(lone())
		w.pass(time.Minute)
		w.applyBase()
		w.pass(time.Minute)
		w.expect(w.unsettled() == "", "after a minute, %s", w.unsettled())
		expectUntouched()
		w.store.delete(operator, w.machines()[0])
	})
}

func TestAClusterThatCannotBeAskedTakesNoIDBesideServersThatMayBeItsOwn(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serveUnderRandomID(2)
		expectUntouched := w.loseAll()
		w.weather[partition] = time.Now().Add(10 * time.Minute)
		w.trouble(10 * time.Minute)
		w.applyBase()
		w.applyWeb(2)
		w.pass(9 * time.Minute)
		shown := model.Condition(w.home().Status.Conditions, v1.ConditionReady)
		w.expect(shown.Reason == v1.ReasonRecovering && strings.Contains(shown.Message, "picked-at-random"), "the cluster shows %v", shown)
		w.pass(3 * time.Minute)
		expectUntouched()
	})
}

func TestAServerThatRetainHasLetGoOfIsNotTakenBack(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		released := w.serve(2)[0].Name
		w.loseAll()
		stored := named[*corev1.Node](w.cluster.objects, released)
		node := stored.DeepCopy()
		node.Annotations = nil
		w.cluster.update(operator, stored, node, false)
		w.applyBase()
		edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.applyWeb(2)
		w.pass(5 * time.Minute)
		shown := model.Condition(named[*v1.MachineDeployment](w.store.objects, "web").Status.Conditions, v1.ConditionReady)
		w.expect(len(w.machines()) == 1 && len(w.cloud.Created()) == 2 && shown.Reason == v1.ReasonRecovering && strings.Contains(shown.Message, released), "the pool shows %v", shown)
	})
}

// applyMadeWithRoots applies a made cluster's manifests to an empty management cluster, and then the Secrets of its roots.
func (w *world) applyMadeWithRoots(from objects) {
	w.applyBase()
	w.applyPlane(3)
	w.applyWeb(1)
	w.pass(time.Minute)
	for _, secret := range all[*corev1.Secret](from) {
		if secret.Type != "" && !strings.HasSuffix(secret.Name, "kubeconfig") {
			w.apply(clone(secret))
		}
	}
}

func TestAMadeClusterComesBackWithItsRoots(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyPlane(3)
		w.serve(1)
		before := w.asOf(0)
		expectUntouched := w.loseAll()
		w.applyMadeWithRoots(before)
		w.pass(2 * time.Minute)
		w.expect(w.unsettled() == "", "after three minutes, %s", w.unsettled())
		expectUntouched()
		w.rollPlane()
		w.pass(time.Minute)
		w.expectPlane(3, 1)
	})
}

func TestARecoveryTakesNoMemberOutOfTheLoadBalancer(t *testing.T) {
	scenario(t, openStackNetwork, func(w *world) {
		members := func() (count int) {
			for _, balancer := range w.cloud.Balancers() {
				count += len(balancer.Members)
			}
			return count
		}
		w.serve(2)
		expectUntouched := w.loseAll()
		w.applyBase()
		w.runUntil(time.Now().Add(5*time.Minute), func() bool { return members() != 2 })
		w.applyWeb(2)
		w.runUntil(time.Now().Add(2*time.Minute), func() bool { return members() != 2 })
		w.expect(members() == 2, "the load balancer has %d members", members())
		expectUntouched()
	})
}

func TestASecondDroverHoldsUntilTheFirstFallsSilent(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyPlane(3)
		w.serve(1)
		before, alive := w.asOf(0), true
		expectUntouched := w.loseAll()
		var renew func()
		renew = func() {
			if alive {
				w.lease.ResourceVersion += "0"
				w.after(20*time.Second, nil, "the first renews", renew)
			}
		}
		renew()
		writes := w.cluster.version
		w.applyMadeWithRoots(before)
		w.pass(3 * time.Minute)
		for _, conditions := range []model.Verdict{
			model.Condition(w.home().Status.Conditions, v1.ConditionReady), model.Condition(poolsOf(w.store.objects)[0].PoolStatus().Conditions, v1.ConditionReady),
		} {
			w.expect(conditions.Reason == v1.ReasonManagedElsewhere, "it shows %v", conditions)
		}
		w.expect(w.cluster.version == writes && !slices.ContainsFunc(w.machines(), (*v1.Machine).Launched), "the second has acted")
		alive = false
		w.pass(2 * time.Minute)
		w.expect(w.unsettled() == "", "after two minutes, %s", w.unsettled())
		expectUntouched()
	})
}

func TestObjectsThatAreDeletedBesideAnotherDroverLeaveTheirServers(t *testing.T) {
	planeScenario(t, vultr, func(w *world) {
		w.applyPlane(1)
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		worker := w.serve(1)[1]
		w.restore(0, false)
		w.until("the hold", func() bool { return !model.Displaced(w.home()).None() && len(w.machines()) == 2 })
		w.abandoned[string(worker.Spec.ID)] = true
		w.store.delete(operator, named[*v1.Machine](w.store.objects, worker.Name))
		w.pass(5 * time.Minute)
		w.expect(named[*v1.Machine](w.store.objects, worker.Name) == nil && w.cloud.Calls(simcore.OpDelete) == 0, "its Machine stays, or a server was deleted")
	})
}

func TestAClusterThatIsDeletedBeforeItsPoolsAreBackKeepsItsLoadBalancer(t *testing.T) {
	scenario(t, openStackNetwork, func(w *world) {
		w.serve(1)
		w.loseAll()
		w.applyBase()
		w.pass(time.Minute)
		w.store.delete(operator, w.home())
		w.pass(3 * time.Minute)
		w.expect(len(w.cloud.Balancers()) == 1 && w.home() != nil, "the load balancer is gone")
		w.loseStore(0)
		w.start(0)
		w.applyBase()
		w.applyWeb(1)
		w.pass(time.Minute)
		w.expect(len(w.cloud.Created()) == 1, "a server was created")
	})
}

func TestAPoolThatFollowsAnEmptyOneWhileTheClusterIsSilentMakesNoSecondFleet(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serveUnderRandomID(2)
		w.loseAll()
		w.weather[partition] = time.Now().Add(2 * time.Minute)
		w.trouble(2 * time.Minute)
		w.applyBase()
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.apply(&v1.MachineSet{ObjectMeta: metadata("batch"), Spec: v1.MachineSetSpec{PoolSpec: w.poolSpec(0)}})
		w.until("an id", func() bool { return w.home().Spec.ID != "" })
		w.applyWeb(2)
		w.pass(4 * time.Minute)
		w.expect(len(w.cloud.Created()) == 2, "%d servers were made", len(w.cloud.Created()))
	})
}

func TestAClusterThatComesWithAnIDIsHeldForItsNetworkOnlyIfItHadNodes(t *testing.T) {
	for name, hadNodes := range map[string]bool{"a new one": false, "one from Git": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, openStackNetwork, func(w *world) {
				id, first := v1.ID("never-used"), w.home().Spec.ID
				if hadNodes {
					w.serve(1)
					id = first
				}
				w.loseStore(0)
				w.applyBase()
				w.setToken("expired")
				edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.ID = id })
				w.start(0)
				w.pass(time.Minute)
				w.store.delete(operator, w.home())
				w.pass(5 * time.Minute)
				w.expect((w.home() != nil) == hadNodes, "the cluster is %v", w.home())
				w.loseStore(0)
				w.applyBase()
				edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.ID = first })
				w.start(0)
				w.applyWeb(1)
				w.converge()
			})
		})
	}
}

func TestARestoredMachineLinksTheNodeOfAHostWithoutABirthday(t *testing.T) {
	tell(t, metal3, func(w *world) { w.cloudManager = false }, func(w *world) {
		w.applyWeb(1)
		w.converge()
		w.pass(time.Minute)
		w.restore(time.Since(w.firstMachine()), false)
		w.pass(10 * time.Minute)
		w.expect(w.unsettled() == "", "%s", w.unsettled())
		w.expectServers(1, 1)
	})
}

func TestABackupOfAMachineJustTakenBackCostsNoServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serve(1)
		w.loseAll()
		w.applyBase()
		w.applyWeb(1)
		w.converge()
		w.restore(time.Since(w.firstMachine()), true)
		w.pass(10 * time.Minute)
		w.expectServers(1, 1)
	})
}
