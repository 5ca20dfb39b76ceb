package simulation

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

func (w *world) editWeb(change func(*v1.MachineDeployment)) { edit(w, "web", change) }

func (w *world) webSays(condition string) model.Verdict {
	return model.Condition(w.web().Status.Conditions, condition)
}

// startWeb brings a pool up.
func (w *world) startWeb(replicas int32, change func(*v1.MachineDeployment)) {
	pool := &v1.MachineDeployment{ObjectMeta: metadata("web"), Spec: v1.MachineDeploymentSpec{PoolSpec: w.poolSpec(replicas)}}
	change(pool)
	w.apply(pool)
	w.converge()
}

func asItIs(*v1.MachineDeployment) {}

func nextVersion(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Version = "v1.34.1" }

func brokenImage(pool *v1.MachineDeployment) {
	pool.Spec.Template.Spec.Instance.Image = lab.BrokenImage
}

func autoscaled(pool *v1.MachineDeployment) {
	pool.Annotations = map[string]string{v1.AnnotationAutoscalerMin: "0", v1.AnnotationAutoscalerMax: "9"}
}

func reverting(pool *v1.MachineDeployment) {
	pool.Spec.Strategy.RollingUpdate, pool.Spec.RevisionHistoryLimit = &v1.RollingUpdate{OnFailure: v1.OnFailureRevert}, new(int32(0))
}

// serving counts the Machines that can take pods, by zone and under "" in all.
func (w *world) serving() map[string]int {
	zones := map[string]int{}
	for _, m := range w.machines() {
		if model.Serves(m) {
			zones[m.Spec.Attempt.Placement.Zone]++
			zones[""]++
		}
	}
	return zones
}

// throughout lets time pass, and calls check after every step.
func (w *world) throughout(span time.Duration, check func()) {
	w.runUntil(time.Now().Add(span), func() bool {
		check()
		return w.failed()
	})
}

// changeNewNodes edits each Node that is not among the old ones, as it registers.
func (w *world) changeNewNodes(old []*corev1.Node, change func(*corev1.Node)) {
	for _, node := range all[*corev1.Node](w.cluster.objects) {
		if !slices.ContainsFunc(old, func(other *corev1.Node) bool { return other.Name == node.Name }) {
			wanted := node.DeepCopy()
			change(wanted)
			w.cluster.update("kubelet", w.cluster.update("kubelet", node, wanted.DeepCopy(), false), wanted, true)
		}
	}
}

func TestNodesThatTakeNoPodsRelieveNobody(t *testing.T) {
	for words, spoil := range map[string]func(*corev1.Node){
		"uninitialized": func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: lab.TaintUninitialized, Effect: corev1.TaintEffectNoSchedule}}
		},
		"KernelDeadlock": func(node *corev1.Node) {
			node.Status.Conditions = append(node.Status.Conditions[:1], corev1.NodeCondition{Type: "KernelDeadlock", Status: corev1.ConditionTrue})
		},
	} {
		t.Run(words, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				edit(w, "quick", func(check *v1.MachineHealthCheck) {
					check.Spec.UnhealthyConditions = append(check.Spec.UnhealthyConditions, v1.UnhealthyCondition{Type: "KernelDeadlock", Status: corev1.ConditionTrue, Timeout: "1h"})
				})
				w.startWeb(3, asItIs)
				old := all[*corev1.Node](w.cluster.objects)
				w.editWeb(nextVersion)
				w.until("a successor's Node", func() bool { return len(all[*corev1.Node](w.cluster.objects)) == 4 })
				w.changeNewNodes(old, spoil)
				w.pass(15 * time.Minute)
				w.expect(len(w.cloud.Created()) == 4 && len(w.cloud.Live()) == 4, "%d of %d servers are left", len(w.cloud.Live()), len(w.cloud.Created()))
				w.expect(strings.Contains(w.webSays(v1.ConditionReady).Message, words) && w.webSays(v1.ConditionStalled).IsTrue(), "the pool says %v", w.web().Status.Conditions)
				w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Version = "v1.34.3" })
				w.throughout(time.Minute, func() { w.expect(w.serving()[""] == 3, "%v serve", w.serving()) })
			})
		})
	}
}

func TestARolloutKeepsItsZones(t *testing.T) {
	for name, test := range map[string]struct{ replicas, surge, unavailable int32 }{
		"surge 3": {3, 3, 0}, "two in three zones": {2, 1, 0}, "five, with one unavailable": {5, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.startWeb(test.replicas, func(pool *v1.MachineDeployment) {
					pool.Spec.Template.Spec.Instance.Zones = []string{"ewr", "ord", "lax"}[max(3-test.replicas, 0):]
				})
				began := w.serving()
				// The simulation's own check allows for a surge of one.
				w.largest[model.RefOf(w.web())] += test.surge
				w.editWeb(func(pool *v1.MachineDeployment) {
					nextVersion(pool)
					pool.Spec.Template.Spec.Instance.Zones = []string{"ewr", "ord", "lax"}
					pool.Spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxSurge: new(intstr.FromInt32(test.surge)), MaxUnavailable: new(intstr.FromInt32(test.unavailable))}
				})
				w.throughout(8*time.Minute, func() {
					for _, server := range w.cloud.Created()[test.replicas:] {
						if h := w.hosts[server.ID]; h != nil && server.Zone == "ord" {
							// It joins a minute late.
							if h.token = ""; time.Since(server.Created) > time.Minute {
								h.token = lab.JoinToken(server.UserData)
							}
						}
					}
					for zone := range began {
						w.expect(w.serving()[zone] > 0, "zone %s is empty", zone)
					}
				})
				w.expect(maps.Equal(w.serving(), began) && len(w.cloud.Created()) == 2*int(test.replicas), "%v became %v, with %d servers", began, w.serving(), len(w.cloud.Created()))
			})
		})
	}
}

func TestABadImageIsReverted(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.startWeb(2, reverting)
		w.editWeb(brokenImage)
		spec := w.web().Generation
		w.pass(12 * time.Minute)
		broken := func() int {
			return len(slices.DeleteFunc(w.cloud.Created(), func(s simcore.Server) bool { return s.Image != lab.BrokenImage }))
		}
		tried := broken()
		reverted := func(replicas int) {
			w.pass(5 * time.Minute)
			stalled := w.webSays(v1.ConditionStalled)
			w.expect(stalled.IsTrue() && strings.Contains(stalled.Message, "Machine web-") && w.webSays(v1.ConditionUpToDate).Reason == v1.ReasonReverted, "the pool says %v", w.web().Status.Conditions)
			w.expect(w.serving()[""] == replicas && len(w.cloud.Live()) == replicas && broken() == tried, "%v serve, of %d servers", w.serving(), len(w.cloud.Live()))
			for _, node := range all[*corev1.Node](w.cluster.objects) {
				w.expect(len(node.Spec.Taints) == 0, "Node %s has %v", node.Name, node.Spec.Taints)
			}
		}
		reverted(2)
		w.expect(w.web().Generation == spec, "the spec was edited")

		w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Replicas = new(int32(3)) })
		reverted(3)
		sick := w.cloud.Live()[0]
		w.hosts[sick.ID].ailment, w.hosts[sick.ID].harmed = corev1.ConditionFalse, true
		reverted(3)
		w.expect(w.machineOf(sick) == nil, "the failed Machine is still there")
		w.restore(0, false)
		w.pass(time.Until(w.calm))
		reverted(3)

		w.editWeb(func(pool *v1.MachineDeployment) { model.Annotate(pool, v1.AnnotationRetry, "again") })
		w.pass(time.Minute)
		w.expect(broken() == tried+1 && w.webSays(v1.ConditionStalled).IsFalse(), "a retry made %d servers, and the pool says %v", broken()-tried, w.web().Status.Conditions)
		w.pass(11 * time.Minute)
		tried = broken()
		reverted(3)
		w.editWeb(func(pool *v1.MachineDeployment) {
			nextVersion(pool)
			pool.Spec.Template.Spec.Instance.Image = w.provider.image
		})
		w.converge()
		w.expect(w.webSays(v1.ConditionStalled).IsFalse() && w.machines()[0].Spec.Version == "v1.34.1", "a new edit was not rolled out")
	})
}

func TestAHeldDeletionRevertsNothing(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.startWeb(2, reverting)
		w.editWeb(func(pool *v1.MachineDeployment) {
			nextVersion(pool)
			pool.Spec.Template.Spec.LifecycleHooks.PreDrain = []v1.Hook{{Name: "slow"}}
		})
		w.pass(15 * time.Minute)
		w.expect(w.webSays(v1.ConditionStalled).IsTrue(), "the pool has not stalled")
		w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.LifecycleHooks.PreDrain = nil })
		w.converge()
		w.expect(len(w.cloud.Created()) == 4 && w.machines()[0].Spec.Version == "v1.34.1", "%d servers were made", len(w.cloud.Created()))
	})
}

func TestACreateInDoubtLeavesThePoolFull(t *testing.T) {
	for name, fault := range map[string]simcore.Fault{"it made nothing": simcore.FailBefore, "its server shows late": simcore.FailAfter} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				// A provider id on the Node would settle the doubt at once.
				w.settle, w.cloudManager = 10*time.Minute, false
				edit(w, accountName, func(account *v1.CloudAccount) { account.Spec.CreateSettleTimeout = "" })
				w.startWeb(2, asItIs)
				w.cloud.Set(func(d *simcore.Dials) {
					once := []simcore.Fault{fault}
					d.ListLag, d.Intercept = 3*time.Minute, func(call simcore.Call) (fault simcore.Fault) {
						if call.Op == simcore.OpCreate && len(once) > 0 {
							fault, once = once[0], nil
						}
						return fault
					}
				})
				w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Replicas = new(int32(3)) })
				w.pass(55 * time.Second)
				w.expect(len(w.machines()) == 3, "%d Machines within a minute", len(w.machines()))
				w.pass(time.Minute)
				w.expect(w.serving()[""] == 3 && len(w.machines()) == 4 && w.webSays(v1.ConditionReady).IsTrue(), "%v of %d Machines serve", w.serving(), len(w.machines()))
				w.throughout(12*time.Minute, func() { w.expect(w.serving()[""] >= 3 && len(w.machines()) <= 4, "%v serve", w.serving()) })
				w.expect(len(w.machines()) == 3 && len(w.cloud.Live()) == 3, "the surplus is still there")
			})
		})
	}
}

func TestPoolsTakeTurnsUnderMaxDisrupted(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 100 * time.Second })
		edit(w, clusterName, func(cluster *v1.WorkloadCluster) { cluster.Spec.MaxDisrupted = new(intstr.FromInt32(1)) })
		budgets := map[string]*v1.RollingUpdate{
			"a": {OnFailure: v1.OnFailureRevert}, "b": {MaxUnavailable: new(intstr.FromInt32(2))},
			"c": {MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(2))},
		}
		for _, name := range []string{"a", "b", "c"} {
			w.apply(&v1.MachineDeployment{ObjectMeta: metadata(name), Spec: v1.MachineDeploymentSpec{PoolSpec: w.poolSpec(3), Strategy: v1.Strategy{RollingUpdate: budgets[name]}}})
		}
		w.converge()
		for _, name := range []string{"a", "b", "c"} {
			edit(w, name, nextVersion)
		}
		w.weather[laggingCaches] = time.Now().Add(20 * time.Minute)
		w.throughout(25*time.Minute, func() {
			leaving := slices.DeleteFunc(w.machines(), func(m *v1.Machine) bool { return !model.Deleting(m) })
			w.expect(len(leaving) <= 1 && w.serving()[""] >= 8, "%d Machines are being deleted, and %d serve", len(leaving), w.serving()[""])
			for _, pool := range poolsOf(w.store.objects) {
				w.expect(!model.Condition(pool.PoolStatus().Conditions, v1.ConditionStalled).IsTrue(), "pool %s stalls while it waits", pool.GetName())
			}
		})
		w.expect(w.unsettled() == "" && len(w.cloud.Created()) == 18, "after %d servers: %s", len(w.cloud.Created()), w.unsettled())
	})
}

// removeAsTheAutoscaler makes the autoscaler's two writes for each such Machine that is not being deleted.
func (w *world) removeAsTheAutoscaler(unwanted func(*v1.Machine) bool) {
	replicas := *w.web().Spec.Replicas
	for _, m := range w.machines() {
		if unwanted(m) && !model.Deleting(m) && replicas > 0 {
			edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationDeleteMachine, time.Now().String()) })
			w.pass(time.Second)
			replicas--
			w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Replicas = new(replicas) })
		}
	}
}

func TestTheAutoscalerCostsAStuckRolloutNothing(t *testing.T) {
	for name, test := range map[string]struct {
		unavailable, keep int32
		down              bool
	}{"a successor": {}, "an emptied place": {unavailable: 1}, "a kept Machine": {keep: 2}, "while Drover is down": {down: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.startWeb(4, func(pool *v1.MachineDeployment) {
					autoscaled(pool)
					pool.Spec.KeepFailed = &v1.KeepFailed{Count: test.keep}
					pool.Spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxUnavailable: new(intstr.FromInt32(test.unavailable))}
				})
				w.largest[model.RefOf(w.web())] += test.keep
				w.editWeb(brokenImage)
				for round := range 60 {
					if test.down && round == 18 {
						w.killAll()
						w.succeed(time.Minute)
						w.trouble(time.Minute)
					}
					w.removeAsTheAutoscaler(func(m *v1.Machine) bool { return m.Status.NodeRef == nil && round >= 18 })
					w.throughout(10*time.Second, func() { w.expect(w.serving()[""] >= 4-int(test.unavailable), "%v serve", w.serving()) })
				}
				w.expect(*w.web().Spec.Replicas == 4, "replicas is %d", *w.web().Spec.Replicas)

				w.pass(time.Minute)
				w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Replicas, pool.Spec.KeepFailed = new(int32(1)), nil })
				w.pass(time.Minute)
				w.expect(*w.web().Spec.Replicas == 1, "an operator's scale-down was undone")
			})
		})
	}
}

func TestTheAutoscalerIsToldWhatToLeaveAlone(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.startWeb(3, autoscaled)
		guarded := func() (names []string) {
			w.pass(time.Minute)
			for _, node := range all[*corev1.Node](w.cluster.objects) {
				if node.Annotations[scaleDownDisabled] == "true" {
					names = append(names, node.Name)
				}
			}
			return names
		}
		w.expect(len(guarded()) == 0, "Nodes are guarded at rest")
		protected := w.machines()[0].Name
		edit(w, protected, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationDoNotDisrupt, "true") })
		w.expect(slices.Equal(guarded(), []string{protected}), "the protected Machine's Node is not guarded")
		edit(w, protected, func(m *v1.Machine) { delete(m.Annotations, v1.AnnotationDoNotDisrupt) })
		w.editWeb(func(pool *v1.MachineDeployment) {
			nextVersion(pool)
			pool.Spec.MinReadySeconds, pool.Spec.Template.Spec.LifecycleHooks.PreDrain = 90, []v1.Hook{{Name: "slow"}}
		})
		for _, when := range []string{"it is not available", "its predecessor drains", "that drags on"} {
			names := guarded()
			w.expect(len(names) == 1 && names[0] == w.cloud.Created()[3].Name, "while %s, %v are guarded instead of the successor", when, names)
		}
		w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.LifecycleHooks.PreDrain = nil })
		w.converge()
		w.expect(len(guarded()) == 0, "Nodes are guarded after the rollout")
	})
}

func TestOnlyAnAutoscaledPoolFailsWhenItIsSoldOut(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*v1.MachineDeployment)
		failed  int
		removes bool
	}{"by hand": {asItIs, 0, false}, "autoscaled": {autoscaled, 2, true}, "the autoscaler is down": {autoscaled, 2, false}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.startWeb(1, test.change)
				w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = func(string, string) bool { return true } })
				w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Replicas = new(int32(3)) })
				failed := func(m *v1.Machine) bool { return m.Status.Phase == v1.PhaseFailed && m.Status.FailureMessage != "" }
				count := func() int { return len(w.machines()) - len(slices.DeleteFunc(w.machines(), failed)) }
				w.pass(45 * time.Second)
				w.expect(count() == test.failed, "%d Machines read Failed", count())
				if test.removes {
					w.removeAsTheAutoscaler(failed)
				}
				w.throughout(20*time.Minute, func() { w.expect(count() <= test.failed && w.serving()[""] == 1, "%d Machines read Failed", count()) })
				w.expect((*w.web().Spec.Replicas == 1) == test.removes && w.cloud.Refusals() < 35, "replicas is %d, after %d refusals", *w.web().Spec.Replicas, w.cloud.Refusals())
				w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = nil })
			})
		})
	}
}
