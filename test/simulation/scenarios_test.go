package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// scenario tells one story on a prompt cloud. The promises are checked as in every run.
func scenario(t *testing.T, on provider, story func(*world)) {
	t.Helper()
	tell(t, on, func(*world) {}, story)
}

func tell(t *testing.T, on provider, prepare, story func(*world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, true, on)
		prepare(w)
		w.cloud.Set(func(d *simcore.Dials) {
			d.BootTime, d.DeleteTime, d.ListLag, d.GetLag, d.TagLag = 3*time.Second, 0, 0, 0, 0
		})
		if result := w.play(func() { story(w) }); result.violation != "" {
			t.Errorf("%s\n%s", result.violation, strings.Join(result.trace[max(len(result.trace)-60, 0):], "\n"))
		}
	})
}

func (w *world) applyWeb(replicas int32) {
	w.apply(&v1.MachineDeployment{ObjectMeta: metadata("web"), Spec: v1.MachineDeploymentSpec{PoolSpec: w.poolSpec(replicas)}})
}

func (w *world) expect(holds bool, format string, arguments ...any) {
	if !holds {
		w.violate("the scenario", format, arguments...)
	}
}

// until runs steps until the condition holds, and no further.
func (w *world) until(what string, holds func() bool) {
	w.runUntil(time.Now().Add(30*time.Minute), func() bool { return w.failed() || holds() })
	w.expect(holds(), "never saw %s", what)
}

func (w *world) machines() []*v1.Machine { return all[*v1.Machine](w.store.objects) }

// By the time it thaws, the next leader may have used the plan's names and freed them again.
func TestAFrozenLeaderDropsTheRestOfItsPlan(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		first := w.alive()[0]
		w.applyWeb(4)
		w.until("the first Machine", func() bool { return len(w.machines()) == 1 })
		first.thaw = time.Now().Add(3 * time.Minute)
		w.depose(first, 3*time.Minute)
		w.succeed(15 * time.Second)
		w.pass(time.Minute)
		edit(w, "web", func(pool *v1.MachineDeployment) { pool.Spec.Replicas = new(int32(0)) })
		w.pass(3 * time.Minute)
		made := slices.DeleteFunc(slices.Clone(w.store.history), func(c change) bool { return c.kind != v1.KindMachine || c.before != nil || c.by != first.name })
		w.expect(len(made) <= 2, "the frozen leader made %d Machines, and had sent for 2", len(made))
	})
}

// The lookups of its first seconds say nothing about a server that then drops out of one listing.
func TestEarlyMissesNeverCountTowardALoss(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.ListLag, d.GetLag = w.settle+15*time.Second, w.settle-time.Second })
		w.applyWeb(1)
		w.pass(2 * w.settle)
		w.expect(len(w.cloud.Created()) == 1 && w.machines()[0].Spec.ProviderID != "", "the first server was given up on")
	})
}

func TestCredentialsChangeWhileADeletedMachinesTokenIsRevoked(t *testing.T) {
	for after := range 12 {
		t.Run(fmt.Sprint("after effect ", after), func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
				w.applyWeb(1)
				w.until("a token", func() bool { return len(w.machines()) == 1 && w.machines()[0].Status.TokenExpires != nil })
				w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 0 })
				w.store.delete(operator, named[*v1.MachineDeployment](w.store.objects, "web"))
				w.until("the deletion", func() bool { return model.Deleting(w.machines()[0]) })
				w.pass(time.Duration(after) * 10 * time.Millisecond)
				foreign := 0
				w.cloud.Set(func(d *simcore.Dials) {
					d.Intercept = func(call simcore.Call) simcore.Fault {
						if call.Op == simcore.OpDelete && call.Account != simcore.Token {
							foreign++
						}
						return simcore.NoFault
					}
				})
				w.setToken(simcore.OtherToken)
				w.pass(time.Minute)
				w.expect(foreign == 0, "%d deletes went out under the other credentials", foreign)
			})
		})
	}
}

func TestAPausedPoolAgreesWithItsMachinesAndNodes(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(2)
		w.converge()
		agree := func(outdated int) {
			w.pass(time.Minute)
			machines := slices.DeleteFunc(w.machines(), func(m *v1.Machine) bool { return !model.Condition(m.Status.Conditions, v1.ConditionUpToDate).IsFalse() })
			nodes := slices.DeleteFunc(all[*corev1.Node](w.cluster.objects), func(node *corev1.Node) bool { return len(node.Spec.Taints) == 0 })
			status := named[*v1.MachineDeployment](w.store.objects, "web").Status
			w.expect(len(machines) == outdated && len(nodes) == outdated && int(status.Replicas-status.UpToDateReplicas) == outdated,
				"%d Machines and %d Nodes are outdated, and the pool counts %d; want %d", len(machines), len(nodes), status.Replicas-status.UpToDateReplicas, outdated)
		}
		edit(w, "web", func(pool *v1.MachineDeployment) { pool.Spec.Paused, pool.Spec.Template.Spec.Version = true, "v1.34.1" })
		agree(0)
		edit(w, "web", func(pool *v1.MachineDeployment) {
			pool.Spec.Paused, pool.Spec.Strategy.Type = false, v1.StrategyOnDelete
		})
		agree(2)
		edit(w, "web", func(pool *v1.MachineDeployment) { pool.Spec.Strategy.Type = v1.StrategyRollingUpdate })
	})
}

// The status had yet to note the token, and the pause kept it from being revoked at the join.
func TestAJoinUnderAPauseLeavesNoToken(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.until("a token", func() bool { return len(w.cluster.objects[kindSecret]) == 1 })
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
		w.pass(time.Minute)
	})
}

func TestAJoinUnderAPauseAndADeletionLeavesNoToken(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.until("a token", func() bool { return len(w.cluster.objects[kindSecret]) == 1 })
		edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
		w.store.delete(operator, w.machines()[0])
		w.pass(time.Minute)
	})
}

func TestRetainLeavesNoNodeOfALostServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(3)[0]
		w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.hosts[w.server(m).ID].deleted, w.hosts[w.server(m).ID].harmed = true, true
		w.cloud.Meddle(w.server(m).ID, func(s *simcore.Server) { s.Gone = time.Now() })
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expect(named[*corev1.Node](w.cluster.objects, m.Name) == nil, "its Node is left")
	})
}

func TestADuplicateDoesNotHoldTheDeletionOfALostServer(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		m := w.serve(1)[0]
		lost := w.server(m)
		w.cloneServer()
		w.destroy(lost)
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.converge()
		w.expect(len(w.cloud.Live()) == 1, "%d servers run", len(w.cloud.Live()))
	})
}

func TestAnOrphanedHostIsFreedOnOneRequest(t *testing.T) {
	scenario(t, metal3, func(w *world) {
		m := w.serve(1)[0]
		w.editAccount(func(a *v1.CloudAccount) { a.Spec.Orphans.Policy = v1.OrphanReport })
		w.abandon(m)
		w.until("the orphan", func() bool { return len(w.orphans()) == 1 })
		request := inventory.DeletionRequest(w.orphans()[0])
		w.editAccount(func(a *v1.CloudAccount) { model.Annotate(a, v1.AnnotationDeleteOrphans, request) })
		w.pass(10 * time.Minute)
		w.expect(len(w.orphans()) == 0 && w.account().Status.Instances == 1, "the host is still claimed: %+v", w.orphans())
	})
}

func TestADeletedPoolDeletesAMachineThatItsCacheShowsLate(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.serve(1)
		w.pass(2 * time.Minute)
		began := time.Now()
		w.scaleWeb(2)
		w.converge()
		w.tighten(10 * time.Minute)
		w.killAll()
		w.start(time.Since(began), v1.KindMachine).stalled[v1.KindMachine] = time.Now().Add(time.Minute)
		w.trouble(time.Minute)
		w.store.delete(operator, w.web())
		w.pass(3 * time.Minute)
		w.expect(!slices.ContainsFunc(w.machines(), func(m *v1.Machine) bool { return !model.Deleting(m) }), "a Machine is not deleted")
	})
}
