package simulation

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
)

// admission stands for the quotas, policies and webhooks of both clusters. It sees only Drover's writes.
type admission struct {
	// policy may change the object. Its verbs are create, edit, status and delete.
	policy func(verb string, object client.Object) error
	// requests counts those to the management cluster, and refusals the writes that either cluster refused.
	requests, refusals int
	// warnings are the notes of Warning Events.
	warnings []string
}

const policyWords = "the lab's policy says no"

func (a *admission) admit(verb string, object client.Object) (err error) {
	if a.policy != nil {
		if err = a.policy(verb, object); err != nil {
			a.refusals++
		}
	}
	return err
}

// refuse forbids the writes of a verb and a kind, if they meet the conditions.
func (w *world) refuse(verb, kind string, conditions ...func(client.Object) bool) {
	w.policy = func(asked string, object client.Object) error {
		if asked != verb || kindOf(object) != kind || slices.ContainsFunc(conditions, func(holds func(client.Object) bool) bool { return !holds(object) }) {
			return nil
		}
		return apierrors.NewForbidden(resourceOf(object), object.GetName(), errors.New(policyWords))
	}
}

func (w *world) web() *v1.MachineDeployment {
	return named[*v1.MachineDeployment](w.store.objects, "web")
}

func (w *world) home() *v1.WorkloadCluster {
	return named[*v1.WorkloadCluster](w.store.objects, clusterName)
}

func (w *world) scaleWeb(replicas int32) {
	edit(w, "web", func(pool *v1.MachineDeployment) { pool.Spec.Replicas = &replicas })
}

func (w *world) expectShown(conditions []metav1.Condition, kind, words string) {
	shown := model.Condition(conditions, kind)
	w.expect(strings.Contains(shown.Message, words), "%s shows %v, and not %q", kind, shown, words)
}

// expectProbes lets five minutes pass, in which one probe in 30 s and its status are all that may be sent.
func (w *world) expectProbes() {
	w.pass(2 * time.Minute)
	requests, refusals := w.requests, w.refusals
	w.pass(5 * time.Minute)
	w.expect(w.refusals-refusals <= 11 && w.requests-requests <= 40, "%d refusals and %d requests in five minutes", w.refusals-refusals, w.requests-requests)
}

func labelNodes(pool *v1.MachineDeployment) {
	pool.Spec.Template.Spec.NodeLabels = v1.Labels{"team": "a"}
}

func labelPool(pool *v1.MachineDeployment) { pool.Annotations = nil }

func upgradePool(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Version = "v1.34.1" }

func TestARefusalShowsAndCostsOneProbe(t *testing.T) {
	type pool = v1.MachineDeployment
	size := func(replicas int32) func(*pool) { return func(p *pool) { p.Spec.Replicas = &replicas } }
	for name, test := range map[string]struct {
		from       int32
		verb, kind string
		edit       func(*pool)
		// budget is the most requests in the first 30 s, where the edit itself costs few.
		budget int
	}{
		"a quota of 2 Machines for a pool of 5": {2, "create", v1.KindMachine, size(5), 15},
		"deletes of Machines":                   {20, "delete", v1.KindMachine, size(0), 20},
		"edits of Machines":                     {20, "edit", v1.KindMachine, labelNodes, 20},
		"the record of a create":                {1, "edit", v1.KindMachine, size(3), 25},
		"the finalizers of Machines":            {10, "edit", v1.KindMachine, size(0), 0},
		"the status of Machines":                {10, "status", v1.KindMachine, labelNodes, 0},
		"a quota on MachineSets":                {2, "create", v1.KindMachineSet, upgradePool, 20},
		"edits of MachineSets":                  {2, "edit", v1.KindMachineSet, labelNodes, 25},
		"edits of the pool":                     {2, "edit", v1.KindMachineDeployment, labelPool, 15},
		"the status of the pool":                {2, "status", v1.KindMachineDeployment, size(3), 15},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.applyWeb(test.from)
				w.converge()
				w.refuse(test.verb, test.kind)
				before := w.requests
				edit(w, "web", test.edit)
				w.pass(30 * time.Second)
				t.Logf("%d requests in 30 s", w.requests-before)
				w.expect(test.budget == 0 || w.requests-before <= test.budget, "%d requests in 30 s", w.requests-before)
				w.expectProbes()
				if w.expectShown(w.home().Status.Conditions, v1.ConditionMachinesReady, policyWords); test.kind != v1.KindMachineDeployment || test.verb != "status" {
					w.expectShown(w.web().Status.Conditions, v1.ConditionReady, policyWords)
				}
				w.policy = nil
				w.pass(35 * time.Second)
				w.expect(model.Condition(w.web().Status.Conditions, v1.ConditionReady).Reason != v1.ReasonWriteRefused, "the refusal outlasts its cause")
			})
		})
	}
}

func TestRefusedNodeEditsShowOnThePool(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(5)
		w.converge()
		w.refuse("edit", "Node")
		edit(w, "web", labelNodes)
		w.pass(30 * time.Second)
		t.Logf("%d refused edits in 30 s", w.refusals)
		w.expect(w.refusals <= 15, "%d refused edits in 30 s", w.refusals)
		w.expectShown(w.web().Status.Conditions, v1.ConditionUpToDate, policyWords)
		w.policy = nil
		w.pass(35 * time.Second)
		w.expect(model.Condition(w.web().Status.Conditions, v1.ConditionUpToDate).IsTrue(), "the refusal outlasts its cause")
	})
}

func TestMachinesThatAreAlwaysRefusedHoldUpNoOthers(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(10)
		w.converge()
		// They are the first in the plan.
		pinned := w.machines()[:4]
		for _, m := range pinned {
			edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationDeleteMachine, "true") })
		}
		w.refuse("delete", v1.KindMachine, func(m client.Object) bool { return model.Flagged(m, v1.AnnotationDeleteMachine) })
		w.scaleWeb(0)
		w.pass(time.Minute)
		w.expect(len(w.machines()) == len(pinned), "%d Machines are left", len(w.machines()))
		w.expectProbes()
		w.policy = nil
	})
}

func TestARefusalEndsWithTheNeedForItsWrite(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(1)
		w.converge()
		w.refuse("create", v1.KindMachine)
		w.scaleWeb(2)
		w.pass(2 * time.Minute)
		w.scaleWeb(1)
		w.pass(3 * time.Second)
		w.expect(model.Condition(w.web().Status.Conditions, v1.ConditionReady).IsTrue(), "the pool still shows the refusal")
	})
}

func TestATimeoutShowsAndBacksOff(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.policy = func(verb string, object client.Object) error {
			if verb == "create" && kindOf(object) == v1.KindMachine {
				return apierrors.NewInternalError(errors.New("failed calling webhook: context deadline exceeded"))
			}
			return nil
		}
		w.applyWeb(5)
		w.expectProbes()
		w.expectShown(w.web().Status.Conditions, v1.ConditionReady, "failed calling webhook")
		w.policy = nil
	})
}

func TestARolloutWithoutItsSetRemovesNothingAndStillScalesDown(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(3)
		w.converge()
		w.refuse("create", v1.KindMachineSet)
		edit(w, "web", func(pool *v1.MachineDeployment) {
			upgradePool(pool)
			pool.Spec.Replicas, pool.Spec.Strategy.RollingUpdate = new(int32(2)), &v1.RollingUpdate{MaxUnavailable: new(intstr.FromInt32(1))}
		})
		w.pass(5 * time.Minute)
		w.expect(len(w.cloud.Live()) == 2 && w.web().Status.Replicas == 2, "%d servers are left", len(w.cloud.Live()))
		w.close()
	})
}

func TestNoRefusedEditKeepsAPoolFromGoing(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(5)
		w.converge()
		w.refuse("edit", v1.KindMachine, func(m client.Object) bool { return len(m.(*v1.Machine).Spec.NodeLabels) > 0 })
		edit(w, "web", labelNodes)
		w.pass(time.Minute)
		w.close()
	})
}

func TestAWebhookThatChangesABlueprintHoldsThePool(t *testing.T) {
	tags := v1.Tags{"cost-centre": "7"}
	for _, kind := range []string{v1.KindMachine, v1.KindMachineSet} {
		t.Run(kind, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				made := 0
				w.policy = func(verb string, object client.Object) error {
					if m, is := object.(*v1.Machine); is && verb == "create" && kind == v1.KindMachine {
						m.Spec.Instance.Tags = tags
					} else if set, is := object.(*v1.MachineSet); is && verb == "create" && kind == v1.KindMachineSet {
						set.Spec.Template.Spec.Instance.Tags = tags
					}
					return nil
				}
				w.applyWeb(5)
				w.expectProbes()
				for _, c := range w.store.history {
					if c.before == nil && c.kind == kind {
						made++
					}
				}
				w.expect(made == 1 && len(w.cloud.Created()) == 0, "%d objects and %d servers were made", made, len(w.cloud.Created()))
				w.expectShown(w.web().Status.Conditions, v1.ConditionReady, "instance.tags")
				edit(w, "web", func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Tags = tags })
			})
		})
	}
}

func TestRefusedWritesOfClustersAccountsAndSecretsShow(t *testing.T) {
	account := func(w *world) []metav1.Condition {
		return named[*v1.CloudAccount](w.store.objects, accountName).Status.Conditions
	}
	cluster := func(w *world) []metav1.Condition { return w.home().Status.Conditions }
	for name, test := range map[string]struct {
		verb, kind string
		undo       func(*world)
		shown      func(*world) []metav1.Condition
	}{
		"the token key": {"create", kindSecret, func(w *world) {
			w.store.delete(operator, named[*corev1.Secret](w.store.objects, bootstrap.KeySecret(w.home()).Name))
		}, cluster},
		"the cluster's finalizer": {"edit", v1.KindWorkloadCluster, func(w *world) { edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Finalizers = nil }) }, cluster},
		"the account's finalizer": {"edit", v1.KindCloudAccount, func(w *world) { edit(w, accountName, func(a *v1.CloudAccount) { a.Finalizers = nil }) }, account},
		"the Secret's finalizer":  {"edit", kindSecret, func(w *world) { edit(w, accountName, func(s *corev1.Secret) { s.Finalizers = nil }) }, account},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				w.refuse(test.verb, test.kind)
				test.undo(w)
				w.expectProbes()
				w.expectShown(test.shown(w), v1.ConditionReady, policyWords)
				w.policy = nil
				w.pass(35 * time.Second)
				w.expect(model.Condition(test.shown(w), v1.ConditionReady).Reason == v1.ReasonReady, "the refusal outlasts its cause")
			})
		})
	}
}

func TestRefusedLeftoversShowAndCostOneProbe(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyWeb(6)
		w.converge()
		edit(w, "web", func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DrainTimeout = "0s" })
		w.weather[partition] = time.Now().Add(5 * time.Minute)
		w.trouble(5 * time.Minute)
		w.pass(time.Minute)
		w.scaleWeb(0)
		w.refuse("delete", "Node")
		w.pass(5 * time.Minute)
		w.expectProbes()
		w.expect(len(w.home().Status.Leftovers) == 6, "%d leftovers", len(w.home().Status.Leftovers))
		w.expectShown(w.home().Status.Conditions, v1.ConditionMachinesReady, policyWords)
		w.policy = nil
		w.pass(35 * time.Second)
		w.expect(len(w.home().Status.Leftovers) == 0, "%d leftovers stay", len(w.home().Status.Leftovers))
	})
}

func TestNoFailureToRecordALeftoverKeepsAMachineFromGoing(t *testing.T) {
	for name, test := range map[string]struct {
		refusal   error
		lasting   time.Duration
		leftovers int
	}{
		"a policy":           {apierrors.NewBadRequest(policyWords), time.Hour, 0},
		"a dead webhook":     {apierrors.NewInternalError(errors.New(policyWords)), time.Hour, 0},
		"an error that ends": {apierrors.NewInternalError(errors.New(policyWords)), 10 * time.Second, 1},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, vultr, func(w *world) {
				m := w.serve(1)[0]
				w.editSpec(func(spec *v1.PoolSpec) { spec.Template.Spec.DrainTimeout = "0s" })
				w.pass(time.Minute)
				w.partitionFor(5 * time.Minute)
				w.pass(time.Minute)
				var first time.Time
				w.policy = func(verb string, object client.Object) error {
					if cluster, is := object.(*v1.WorkloadCluster); !is || verb != "status" || len(cluster.Status.Leftovers) == 0 {
						return nil
					}
					if first = cmp.Or(first, time.Now()); time.Since(first) < test.lasting {
						return test.refusal
					}
					return nil
				}
				w.scaleWeb(0)
				w.pass(3 * time.Minute)
				w.expect(w.refusals > 0 && w.latest(m) == nil, "the Machine stays, after %d refusals", w.refusals)
				w.expect(len(w.home().Status.Leftovers) == test.leftovers, "the leftovers are %+v", w.home().Status.Leftovers)
				w.expectAdviceToDelete(m, test.leftovers == 0)
				w.pass(3 * time.Minute)
			})
		})
	}
}

// expectAdviceToDelete checks whether an Event has asked for a Node to be deleted by hand, and follows it.
func (w *world) expectAdviceToDelete(m *v1.Machine, expected bool) {
	advised := slices.ContainsFunc(w.warnings, func(note string) bool { return strings.Contains(note, "delete it by hand") })
	w.expect(advised == expected, "the warnings are %q", w.warnings)
	if w.policy = nil; advised {
		w.cluster.delete(operator, w.nodeOf(w.server(m)))
	}
}
