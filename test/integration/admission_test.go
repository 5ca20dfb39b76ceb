package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/simcore"
)

// forbid has an admission policy refuse Drover's writes in the world's namespace, until lift is called.
func (w *world) forbid(operation admissionv1.OperationType, resource, words string) (lift func()) {
	w.Helper()
	name := metav1.ObjectMeta{Name: w.namespace}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	w.create(binding, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: []string{v1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{resource}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "false", Message: words}},
	}})
	return func() { w.delete(binding) }
}

// The server's words have "is forbidden", which only a test with this name's last word may log.
func TestAQuotaAPolicyAndASizeLimitShowLikeAMissingPermission(t *testing.T) {
	w := newWorld(t)
	w.up(2)
	// The lab has no quota controller to fill in the status.
	two := corev1.ResourceList{"count/machines.drover.dev": resource.MustParse("2")}
	quota := &corev1.ResourceQuota{ObjectMeta: w.meta("machines"), Spec: corev1.ResourceQuotaSpec{Hard: two}}
	w.create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: two, Used: two}
	w.must(admin.Status().Update(w.ctx, quota))
	lift := w.forbid(admissionv1.Delete, "machines", "frozen for the audit")
	w.await("the policy", func() bool { return admin.Delete(w.ctx, &w.machines()[0], client.DryRunAll) != nil })

	for _, step := range []struct {
		replicas int32
		words    string
	}{{5, "exceeded quota: machines"}, {0, "frozen for the audit"}} {
		writes := w.traffic.writes.Load()
		w.scale(step.replicas)
		w.awaitPoolReason(v1.ReasonWriteRefused, step.words)
		w.advance(30*time.Second, 5*time.Second)
		atMost(w, "writes in 30 s of "+step.words, int(w.traffic.writes.Load()-writes), 29)
		w.operate("", "why", cli.ExitOK, v1.ReasonWriteRefused, "kubectl describe resourcequotas")
	}
	w.scale(2)
	w.awaitReady(2)
	lift()

	w.editPool(func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Metadata.Annotations = v1.Texts{}
		for i := range 32 {
			pool.Spec.Template.Metadata.Annotations[fmt.Sprint("note-", i)] = strings.Repeat("x", 4096)
		}
	})
	w.awaitPoolReason(v1.ReasonWriteRefused, "metadata.annotations", "Too long")
	w.deletePool()
}

func TestAPoolOutlivesTheMachinesOfAnOrphanedSet(t *testing.T) {
	w := newWorld(t)
	w.up(2)
	w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 10 * time.Minute })
	w.must(admin.Delete(w.ctx, &w.sets()[0], client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	w.await("the garbage collector", func() bool { return len(w.machines()[0].OwnerReferences)+len(w.machines()[1].OwnerReferences) == 0 })
	w.must(admin.Delete(w.ctx, w.pool(), client.PropagationPolicy(metav1.DeletePropagationForeground)))
	w.await("the deletes", func() bool { return w.cloud.Calls(simcore.OpDelete) >= 2 })
	w.advance(time.Minute, 30*time.Second)
	equal(w, "Machines that its status waits for", w.pool().Status.DeletingReplicas, 2)
	w.awaitSkipping(2*time.Minute, "the pool to go", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
	w.wantNothingLeft()
}
