package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/test/lab/loopback"
)

// deadWebhook has the cluster wait 10 s, for nothing, over each write of those resources that is Drover's and matches the condition.
func (w *world) deadWebhook(condition string, resources ...string) {
	w.Helper()
	// It takes connections and never answers.
	listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", loopback.Address())
	w.must(err)
	hooks := plane.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err = hooks.Create(w.ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "dead.example.com", ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String())},
			FailurePolicy: new(admissionv1.Ignore), SideEffects: new(admissionv1.SideEffectClassNone), TimeoutSeconds: new(int32(10)), AdmissionReviewVersions: []string{"v1"},
			MatchConditions: []admissionv1.MatchCondition{{Name: "ours", Expression: `request.userInfo.username.endsWith(":drover") && ` + condition}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: resources},
			}},
		}},
	}, metav1.CreateOptions{})
	w.must(err)
	w.Cleanup(func() {
		w.must(errors.Join(hooks.Delete(context.Background(), w.namespace, metav1.DeleteOptions{}), listener.Close()))
	})
}

func TestADeadWebhookMakesJoinsAndDrainsSlowAndSaysSo(t *testing.T) {
	w := newWorld(t)
	const id = "behind-a-dead-webhook"
	w.deadWebhook(fmt.Sprintf(`(request.name == %q || (request.name == "web" && request.namespace == %q))`, bootstrap.TokenSecretName(id), w.namespace), "secrets", "pods/eviction")
	w.start()
	w.createBase()
	w.await("the cluster", func() bool { return w.clusterCondition(clusterName, v1.ConditionReady).IsTrue() })
	name := w.createLoneMachine("slow", func(m *v1.Machine) { m.Spec.ID = id })
	w.awaitMachineReason(name, v1.ReasonClusterSlow, "join token", "admission webhook")
	w.awaitMachineReason(name, v1.ReasonReady)

	w.create(&corev1.Pod{ObjectMeta: w.meta("web"), Spec: corev1.PodSpec{
		NodeName: name, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "web", Image: "web"}},
	}})
	w.delete(get[v1.Machine](w, name))
	w.awaitMachineReason(name, v1.ReasonClusterSlow, "drain a Node", "admission webhook")
	w.await("the Machine to be gone", func() bool { return find[v1.Machine](w, name) == nil })
	equal(w, "the pod is gone", find[corev1.Pod](w, "web") == nil, true)
	w.wantNothingLeft()
}
