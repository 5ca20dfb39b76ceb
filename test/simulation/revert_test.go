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

// useBuiltInPolicy leaves repair at its defaults.
func (w *world) useBuiltInPolicy() {
	w.store.delete(operator, named[*v1.MachineHealthCheck](w.store.objects, "quick"))
}

func (w *world) upgraded() []*v1.Machine {
	return slices.DeleteFunc(w.machines(), func(m *v1.Machine) bool { return m.Spec.Version != "v1.34.1" || !model.Serves(m) })
}

func (w *world) isReverted() bool { return w.webSays(v1.ConditionUpToDate).Reason == v1.ReasonReverted }

func (w *world) sellOutEverything(span time.Duration) {
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = func(string, string) bool { return true } })
	w.pass(span)
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = nil })
}

// taintNewNodes lets time pass, and gives each new Node the taints that its Machine's user data would.
func (w *world) taintNewNodes(span time.Duration, others ...corev1.Taint) {
	seen := all[*corev1.Node](w.cluster.objects)
	w.throughout(span, func() {
		w.changeNewNodes(seen, func(node *corev1.Node) {
			node.Spec.Taints = slices.Clone(others)
			for _, taint := range named[*v1.Machine](w.store.objects, node.Name).Spec.StartupTaints {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Effect: taint.Effect})
			}
		})
		seen = all[*corev1.Node](w.cluster.objects)
	})
}

func TestAGoodRolloutOutlastsWhatARevertWouldNotCure(t *testing.T) {
	const span = 20 * time.Minute
	for name, mishap := range map[string]func(*world){
		"the cloud is down": func(w *world) {
			w.weather[cloudDown] = time.Now().Add(span)
			w.trouble(span)
			w.pass(span)
		},
		"the key has expired": func(w *world) {
			w.setToken("expired")
			w.trouble(span)
			w.pass(span)
			w.setToken(simcore.Token)
		},
		"creates fail": func(w *world) {
			w.refuseCalls(simcore.OpCreate, span)
			w.pass(span)
		},
		"all is sold out": func(w *world) { w.sellOutEverything(span) },
		"a drain is blocked, and a new Node blinks": func(w *world) {
			w.tighten(2 * span)
			w.pass(span)
			h := w.hosts[w.server(w.upgraded()[0]).ID]
			h.ailment, h.harmed = corev1.ConditionFalse, true
			w.pass(10 * time.Second)
			h.ailment = ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.useBuiltInPolicy()
				w.startWeb(6, reverting)
				w.pass(time.Minute)
				w.editWeb(nextVersion)
				w.until("most of the rollout", func() bool { return len(w.upgraded()) == 4 })
				mishap(w)
				w.throughout(2*span, func() { w.expect(!w.isReverted(), "the pool says %v", w.webSays(v1.ConditionStalled)) })
				w.expect(len(w.upgraded()) == 6, "%d Machines are upgraded", len(w.upgraded()))
			})
		})
	}
}

func TestScalingDoesNotPutARevertOff(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.useBuiltInPolicy()
		w.startWeb(3, reverting)
		w.editWeb(brokenImage)
		for _, replicas := range []int32{5, 4, 5} {
			w.pass(4 * time.Minute)
			w.scaleWeb(replicas)
		}
		w.pass(4 * time.Minute)
		w.expect(w.webSays(v1.ConditionReady).Reason == v1.ReasonReverted && w.serving()[""] == 5, "%v serve, and the pool says %v", w.serving(), w.web().Status.Conditions)
	})
}

func TestARefusedEditInPlaceIsNotTheLastGoodRevision(t *testing.T) {
	scenario(t, hetzner, func(w *world) {
		w.startWeb(3, func(pool *v1.MachineDeployment) {
			reverting(pool)
			pool.Spec.InstanceUpdates = v1.UpdateInPlace
		})
		w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Tags = v1.Tags{"cost centre": "42"} })
		w.pass(time.Minute)
		w.scaleWeb(4)
		w.pass(15 * time.Minute)
		w.expect(w.isReverted() && w.serving()[""] == 4, "%v serve, and the pool says %v", w.serving(), w.web().Status.Conditions)
	})
}

func TestAClosedWindowKeepsNoSuccessorThatNeverTookPods(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.startWeb(3, reverting)
		w.editWeb(func(pool *v1.MachineDeployment) {
			nextVersion(pool)
			pool.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1))
			pool.Spec.MaintenanceWindows = []v1.Window{{Start: time.Now().UTC().Format("15:04"), Duration: "6m"}}
		})
		w.taintNewNodes(8*time.Minute, corev1.Taint{Key: lab.TaintUninitialized, Effect: corev1.TaintEffectNoSchedule})
		w.pass(10 * time.Minute)
		w.expect(w.isReverted() && w.serving()[""] == 3 && len(w.machines()) == 3, "%v of %d serve", w.serving(), len(w.machines()))
	})
}

func TestAMistakenStartupTaint(t *testing.T) {
	mistake := func(w *world) {
		w.startWeb(3, reverting)
		w.editWeb(func(pool *v1.MachineDeployment) {
			nextVersion(pool)
			pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: "typo", Effect: corev1.TaintEffectNoSchedule}}
		})
		w.taintNewNodes(3 * time.Minute)
		w.expect(w.webSays(v1.ConditionReady).Reason == v1.ReasonNodeInitializing, "the pool says %v", w.webSays(v1.ConditionReady))
	}
	t.Run("is reverted", func(t *testing.T) {
		scenario(t, vultr, func(w *world) {
			mistake(w)
			w.pass(10 * time.Minute)
			w.scaleWeb(4)
			w.taintNewNodes(2 * time.Minute)
			w.expect(w.isReverted() && w.serving()[""] == 4, "%v serve", w.serving())
		})
	})
	t.Run("is corrected", func(t *testing.T) {
		scenario(t, vultr, func(w *world) {
			mistake(w)
			w.editWeb(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.StartupTaints = nil })
			w.taintNewNodes(5 * time.Minute)
			w.expect(len(w.upgraded()) == 3 && len(w.cloud.Created()) == 6, "%d are upgraded, of %d servers", len(w.upgraded()), len(w.cloud.Created()))
		})
	})
}

func TestTheSecretOfAWorkingRevisionStays(t *testing.T) {
	for name, pin := range map[string]func(*v1.MachineDeployment){
		"under a pause": func(pool *v1.MachineDeployment) { pool.Spec.Paused = true }, "for a revert": brokenImage,
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				secret := func() *corev1.Secret { return named[*corev1.Secret](w.store.objects, "files") }
				w.apply(&corev1.Secret{ObjectMeta: metadata("files"), Data: map[string][]byte{"motd": []byte("hello")}})
				w.startWeb(1, func(pool *v1.MachineDeployment) {
					reverting(pool)
					pool.Spec.Template.Spec.Bootstrap = &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{Files: []v1.File{
						{Path: "/etc/motd", ContentFrom: &v1.SecretKeyRef{SecretRef: v1.SecretRef{Name: "files"}, Key: "motd"}},
					}}}
				})
				w.editWeb(func(pool *v1.MachineDeployment) {
					pin(pool)
					pool.Spec.Template.Spec.Bootstrap = nil
				})
				w.pass(time.Minute)
				w.store.delete(operator, secret())
				w.pass(12 * time.Minute)
				w.scaleWeb(2)
				w.pass(time.Minute)
				w.expect(w.serving()[""] == 2, "%v serve", w.serving())
				w.editWeb(func(pool *v1.MachineDeployment) {
					pool.Spec.Paused, pool.Spec.Template.Spec.Instance.Image = false, w.provider.image
				})
				w.until("the Secret to go", func() bool { return secret() == nil })
			})
		})
	}
}

func TestRetainLeavesFewServersOfABadImage(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.useBuiltInPolicy()
		w.startWeb(2, asItIs)
		w.editWeb(func(pool *v1.MachineDeployment) {
			brokenImage(pool)
			pool.Spec.Template.Spec.DeletionPolicy = v1.DeletionRetain
		})
		w.pass(6 * time.Hour)
		w.expect(len(w.cloud.Created()) == 2+3 && strings.Contains(w.webSays(v1.ConditionReady).Message, "deletionPolicy Retain"),
			"after %d servers, the pool says %v", len(w.cloud.Created()), w.webSays(v1.ConditionReady))
	})
}

func TestAMomentWithoutCapacityEmptiesNoZone(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.startWeb(2, asItIs)
		began := w.serving()
		w.editWeb(nextVersion)
		w.sellOutEverything(5 * time.Second)
		w.pass(5 * time.Minute)
		w.expect(len(w.upgraded()) == 2 && maps.Equal(w.serving(), began), "%v became %v", began, w.serving())
	})
}
