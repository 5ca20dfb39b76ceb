package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// serve brings a pool up, and returns its Machines once each Node has its pod.
func (w *world) serve(replicas int32) []*v1.Machine {
	w.applyWeb(replicas)
	w.converge()
	w.pass(2 * w.settle)
	return w.machines()
}

func (w *world) editSpec(change func(*v1.PoolSpec)) {
	edit(w, "web", func(pool *v1.MachineDeployment) { change(&pool.Spec.PoolSpec) })
}

func (w *world) editCheck(change func(*v1.MachineHealthCheckSpec)) {
	edit(w, "quick", func(check *v1.MachineHealthCheck) { change(&check.Spec) })
}

func (w *world) editAccount(change func(*v1.CloudAccount)) { edit(w, accountName, change) }

func (w *world) account() *v1.CloudAccount {
	return named[*v1.CloudAccount](w.store.objects, accountName)
}

func (w *world) latest(m *v1.Machine) *v1.Machine { return named[*v1.Machine](w.store.objects, m.Name) }

func (w *world) shows(m *v1.Machine, kind, reason string) bool {
	return w.latest(m) != nil && model.Condition(w.latest(m).Status.Conditions, kind).Reason == reason
}

// server returns the ledger's entry for a Machine's server, even if that is gone.
func (w *world) server(m *v1.Machine) simcore.Server {
	servers := w.cloud.Created()
	return servers[slices.IndexFunc(servers, func(s simcore.Server) bool { return isBound(m, s) })]
}

func (w *world) tighten(length time.Duration) { w.weather[tightBudgets] = time.Now().Add(length) }

func (w *world) afflict(m *v1.Machine, ailment corev1.ConditionStatus) {
	h := w.hosts[w.server(m).ID]
	h.ailment, h.hung, h.harmed = ailment, true, true
}

func (w *world) uncordon(m *v1.Machine) {
	node := w.nodeOf(w.server(m)).DeepCopy()
	node.Spec.Unschedulable = false
	w.cluster.update(operator, w.nodeOf(w.server(m)), node, false)
	w.playPods()
}

// joinLate gives a server a Node with a pod, as if its kubelet had used the token before that was revoked.
func (w *world) joinLate(server simcore.Server) {
	w.join(server, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}})
	w.schedule(w.nodeOf(server))
}

func (w *world) expectUntouched() {
	w.expect(w.cloud.Calls(simcore.OpDelete, simcore.OpPower) == 0, "%d deletes and %d power calls", w.cloud.Calls(simcore.OpDelete), w.cloud.Calls(simcore.OpPower))
}

func (w *world) expectSame(machines []*v1.Machine) {
	w.expectUntouched()
	w.expect(slices.EqualFunc(machines, w.machines(), func(a, b *v1.Machine) bool { return a.UID == b.UID && b.Status.Phase == v1.PhaseJoined }), "the Machines have changed")
}

func TestProtectionInTheSameEditCounts(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(2)
		w.editSpec(func(spec *v1.PoolSpec) {
			spec.Template.Metadata.Annotations, spec.Replicas = v1.Texts{v1.AnnotationDoNotDisrupt: "true"}, new(int32(0))
		})
		w.pass(time.Minute)
		w.expectSame(machines)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Metadata.Annotations = nil })
	})
}

func TestSafeguardsCountPastAStaleCache(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(2)
		w.alive()[0].stalled[v1.KindMachineDeployment] = time.Now().Add(5 * time.Minute)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.LifecycleHooks.PreDrain = []v1.Hook{{Name: "backup"}} })
		w.store.delete(operator, w.latest(machines[0]))
		w.pass(2 * time.Minute)
		w.expect(w.shows(machines[0], v1.ConditionReady, v1.ReasonWaitingForHook) && w.serves(w.server(machines[0])), "the hook did not hold the drain")
	})
}

func TestADeleteThatWaitsForItsTurnIsWithdrawn(t *testing.T) {
	for name, forbid := range map[string]func(*world){
		"Retain": func(w *world) {
			w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		},
		"a hook": func(w *world) {
			w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.LifecycleHooks.PreTerminate = []v1.Hook{{Name: "backup"}} })
		},
		"a pause": func(w *world) { edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true }) },
		"a pod": func(w *world) {
			w.tighten(11 * time.Minute)
			w.uncordon(w.machines()[0])
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				w.awaitListings()
				w.throttleOnce(200)
				w.until("the 429", func() bool { return w.retryAfter == 0 })
				w.editSpec(func(spec *v1.PoolSpec) { spec.Replicas = new(int32(0)) })
				w.pass(time.Minute)
				w.expect(!w.serves(w.server(m)), "it is not drained")
				forbid(w)
				w.pass(10 * time.Minute)
				w.expectUntouched()
			})
		})
	}
}

func TestALeaderWithAnOldViewUncordonsNoDrainedNode(t *testing.T) {
	for name, age := range map[string]time.Duration{"before the delete": time.Minute, "before the Machine": 6 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.serve(1)
				w.pass(time.Minute)
				first := w.machines()[0]
				w.scaleWeb(2)
				w.converge()
				m := slices.DeleteFunc(w.machines(), func(m *v1.Machine) bool { return m.Name == first.Name })[0]
				w.pass(5 * time.Minute)
				w.refuseCalls(simcore.OpDelete, 3*time.Minute)
				w.store.delete(operator, w.latest(m))
				w.pass(30 * time.Second)
				w.killAll()
				w.start(age, v1.KindMachine).stalled[v1.KindMachine] = time.Now().Add(2 * time.Minute)
				w.trouble(2 * time.Minute)
				w.pass(time.Minute)
				w.expect(w.nodeOf(w.server(m)).Spec.Unschedulable, "its Node takes pods again")
			})
		})
	}
}

func TestACloudThatForgetsItsServersChangesNothing(t *testing.T) {
	for name, lasting := range map[string]time.Duration{"briefly": 40 * time.Second, "for an hour": time.Hour} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				machines := w.serve(3)
				w.forgetFor(lasting)
				w.pass(lasting + time.Minute)
				w.expectSame(machines)
			})
		})
	}
}

func TestAReadyNodeOutweighsTheCloud(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.forgetFor(20 * time.Minute)
		w.pass(5 * time.Minute)
		w.expect(w.shows(m, v1.ConditionInstanceReady, v1.ReasonInstanceUnknown), "the status hides what the cloud says")
		w.store.delete(operator, w.latest(m))
		w.pass(10 * time.Minute)
		w.expect(w.latest(m) != nil, "the Machine went, and left its server")
	})
}

func TestANodeThatIsNotReadyOutweighsTheCloud(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.tighten(10 * time.Minute)
		w.afflict(m, corev1.ConditionFalse)
		w.scaleWeb(0)
		w.pass(time.Minute)
		w.forgetFor(3 * time.Minute)
		w.pass(5 * time.Minute)
		w.expect(w.latest(m) != nil && w.serves(w.server(m)), "the Machine or its pod has gone")
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
	})
}

func TestWithoutANodeGoneMustLast(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.Actions = []v1.RepairAction{v1.ActionReport} })
		w.cluster.delete(operator, w.nodeOf(w.server(m)))
		w.forgetFor(110 * time.Second)
		w.pass(3 * time.Minute)
		w.expectSame([]*v1.Machine{m})
	})
}

func TestAVanishedAccountIsTheCloudsFault(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(3)
		for _, m := range machines {
			w.afflict(m, corev1.ConditionUnknown)
		}
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.Actions = []v1.RepairAction{v1.ActionReport} })
		w.forgetFor(110 * time.Second)
		w.pass(3 * time.Minute)
		w.expectSame(machines)
	})
}

func TestAServerThatWasSeenStoppedIsStillDrained(t *testing.T) {
	for _, reports := range []bool{true, false} {
		t.Run(fmt.Sprint("its Node reports: ", reports), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.UnhealthyConditions = nil })
				w.setStopped(w.server(m), true)
				w.until("the stop", func() bool { return w.shows(m, v1.ConditionInstanceReady, v1.ReasonInstanceStopped) })
				w.pass(8 * time.Second)
				if w.setStopped(w.server(m), false); !reports {
					w.afflict(m, corev1.ConditionUnknown)
				}
				// The listings go on saying what the last one did.
				w.listsHang = time.Now().Add(25 * time.Second)
				w.pass(5 * time.Second)
				w.tighten(2 * time.Minute)
				w.store.delete(operator, w.latest(m))
				w.pass(time.Minute)
				w.expectUntouched()
				w.expect(w.shows(m, v1.ConditionReady, v1.ReasonDrainBlocked), "the drain is not on show")
			})
		})
	}
}

func TestNoRepairRestsOnAnOldListing(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		w.editCheck(func(spec *v1.MachineHealthCheckSpec) { spec.Actions = []v1.RepairAction{v1.ActionReplace} })
		w.setStopped(w.server(m), true)
		w.until("the stop", func() bool { return w.shows(m, v1.ConditionHealthy, v1.ReasonInstanceStopped) })
		w.throttleOnce(60)
		w.pass(10 * time.Second)
		w.setStopped(w.server(m), false)
		w.pass(3 * time.Minute)
		w.expectSame([]*v1.Machine{m})
	})
}

func TestALongRetryAfterShowsAndHoldsRepair(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		machines := w.serve(2)
		w.throttleOnce(3600)
		w.until("the 429", func() bool { return w.retryAfter == 0 })
		w.setStopped(w.server(machines[0]), true)
		w.pass(90 * time.Second)
		w.expect(model.Condition(w.account().Status.Conditions, v1.ConditionReady).Reason == v1.ReasonThrottled, "the account does not say so")
		w.expect(w.shows(machines[0], v1.ConditionReady, v1.ReasonThrottled) && w.shows(machines[1], v1.ConditionReady, v1.ReasonThrottled), "its Machines do not say so")
		w.pass(50 * time.Minute)
		w.expectSame(machines)
	})
}

func TestAKubeletThatRegistersAgainIsDrainedUnderItsNewName(t *testing.T) {
	for _, manager := range []bool{true, false} {
		t.Run(fmt.Sprint("with a cloud controller: ", manager), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.cloudManager = manager
				m := w.serve(1)[0]
				w.rename(w.server(m))
				w.pass(10 * time.Second)
				w.expect(w.latest(m).Status.NodeRef.Name == "renamed-"+m.Name && w.serves(w.server(m)), "the dead Node is still linked")
				w.store.delete(operator, w.latest(m))
				w.until("both Nodes to go", func() bool { return w.latest(m) == nil })
				w.expect(w.nodeOf(w.server(m)) == nil && named[*corev1.Node](w.cluster.objects, m.Name) == nil && w.server(m).PowerOffs == 0, "a Node is left, or it was fenced")
			})
		})
	}
}

func TestANodeThatIsUncordonedIsDrainedAgain(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		edit(w, m.Name, func(m *v1.Machine) { m.Spec.LifecycleHooks.PreTerminate = []v1.Hook{{Name: "wipe"}} })
		w.store.delete(operator, w.latest(m))
		w.until("the hook", func() bool { return w.shows(m, v1.ConditionReady, v1.ReasonWaitingForHook) })
		w.pass(time.Minute)
		w.tighten(3 * time.Minute)
		w.uncordon(m)
		edit(w, m.Name, func(m *v1.Machine) { m.Spec.LifecycleHooks.PreTerminate = nil })
		w.pass(time.Minute)
		w.expectUntouched()
	})
}

func TestADrainThatEndedBeforeAPartitionDoesNotCountDuringIt(t *testing.T) {
	for name, timeout := range map[string]v1.Duration{"by default": "", "until its timeout": "4m"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DrainTimeout = timeout })
				w.refuseCalls(simcore.OpDelete, 90*time.Second)
				w.scaleWeb(0)
				w.pass(30 * time.Second)
				w.partitionFor(10 * time.Minute)
				if w.pass(time.Minute); timeout == "" {
					w.uncordon(m)
				}
				w.pass(2 * time.Minute)
				w.expect(w.shows(m, v1.ConditionReady, v1.ReasonClusterUnreachable), "it does not wait for the cluster")
				w.pass(5 * time.Minute)
				w.expect((w.latest(m) == nil) == (timeout != ""), "the timeout does not decide")
				w.pass(5 * time.Minute)
				w.expect(w.latest(m) == nil, "it stays")
			})
		})
	}
}

func TestAThawedLeaderLeavesNoToken(t *testing.T) {
	for after := range 8 {
		t.Run(fmt.Sprint("frozen after effect ", after), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				first := w.alive()[0]
				w.applyWeb(1)
				w.until("an attempt", func() bool { return len(w.machines()) == 1 && w.machines()[0].Spec.Attempt != nil })
				w.pass(time.Duration(after) * 30 * time.Millisecond)
				first.thaw = time.Now().Add(20 * time.Minute)
				w.depose(first, 20*time.Minute)
				w.succeed(15 * time.Second)
				w.pass(21 * time.Minute)
				w.expect(len(w.cluster.objects[kindSecret]) == 0, "a token is left")
			})
		})
	}
}

func TestASecondRetryAfterCountsFromTheCallThatMeetsIt(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.throttleOnce(200)
		w.until("the 429", func() bool { return w.retryAfter == 0 })
		w.throttleOnce(200)
		w.awaitCalm()
		w.expect(model.Condition(w.account().Status.Conditions, v1.ConditionReady).IsTrue(), "the account still waits")
	})
}

// A deleted Machine gets no provider id, so its link alone shows that the server ran.
func TestANodeThatJoinedDuringTheDeletionIsDrainedAfterAPartition(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloudManager = true
		w.applyWeb(1)
		w.until("a token", func() bool { return len(w.cluster.objects[kindSecret]) == 1 })
		m := w.machines()[0]
		w.killAll()
		w.pass(10 * time.Second)
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.LifecycleHooks.PreDrain = []v1.Hook{{Name: "backup"}} })
		w.store.delete(operator, w.latest(m))
		w.start(0)
		w.pass(time.Minute)
		w.expect(w.latest(m).Spec.ProviderID == "" && w.serves(w.server(m)), "the Node does not serve, or the Machine has a provider id")
		w.weather[partition] = time.Now().Add(3 * time.Minute)
		w.trouble(3 * time.Minute)
		w.pass(4 * time.Minute)
		w.expectUntouched()
	})
}

func TestAServerThatIsLostBeforeItsNodeIsLinkedTakesNoNodeAlong(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloudManager = false
		w.applyWeb(1)
		w.until("a token", func() bool { return len(w.cluster.objects[kindSecret]) == 1 })
		w.weather[partition] = time.Now().Add(4 * time.Minute)
		w.trouble(4 * time.Minute)
		w.pass(30 * time.Second)
		m := w.machines()[0]
		w.destroy(w.server(m))
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expect(w.nodeOf(w.server(m)) != nil, "a Node was deleted on the word of an address that may be another's")
	})
}

func TestANodeThatJoinedBeforeItsServerShowedIsDrainedAfterAPartition(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloudManager = false
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag = 40*time.Second, 40*time.Second })
		w.applyWeb(1)
		w.until("its Node", func() bool { return len(w.cloud.Created()) == 1 && w.nodeOf(w.cloud.Created()[0]) != nil })
		w.partitionFor(5 * time.Minute)
		w.scaleWeb(0)
		w.pass(4 * time.Minute)
		w.expectUntouched()
	})
}

func TestANodeThatJoinsBeforeItsAddressIsKnownIsDrained(t *testing.T) {
	for name, deleteFirst := range map[string]bool{"before the delete": false, "while the delete waits for its turn": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.cloudManager = false
				w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Minute })
				w.applyWeb(1)
				w.pass(20 * time.Second)
				w.tighten(10 * time.Minute)
				w.throttleOnce(200)
				if w.pass(20 * time.Second); !deleteFirst {
					w.until("a pod", func() bool { return w.serves(w.cloud.Created()[0]) })
				}
				if w.scaleWeb(0); deleteFirst {
					w.pass(30 * time.Second)
					w.joinLate(w.cloud.Created()[0])
				}
				w.pass(6 * time.Minute)
				w.expectUntouched()
			})
		})
	}
}

func TestANodeThatTheCacheLacksIsDrained(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 8 * time.Second })
		w.applyWeb(1)
		w.pass(6 * time.Second)
		w.partitionFor(3 * time.Minute)
		w.until("a pod", func() bool { return w.serves(w.cloud.Created()[0]) })
		w.scaleWeb(0)
		w.pass(2 * time.Minute)
		w.expectUntouched()
	})
}

func TestATokenThatTheStatusLacksIsRevokedWhileADeletionWaits(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
		w.applyWeb(1)
		w.until("a token", func() bool { return len(w.cluster.ofKind(kindSecret)) == 1 })
		w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 0 })
		w.killAll()
		w.expect(w.machines()[0].Status.TokenExpires == nil, "the status has it")
		w.refuseCalls(simcore.OpDelete, 5*time.Minute)
		w.store.delete(operator, w.machines()[0])
		w.scaleWeb(0)
		w.start(0)
		w.pass(time.Minute)
		w.expect(len(w.machines()) == 1 && len(w.cluster.ofKind(kindSecret)) == 0, "the token is left, or the Machine is not")
	})
}
