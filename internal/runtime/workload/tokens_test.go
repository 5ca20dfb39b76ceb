package workload

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/bootstrap"
)

func TestOnlyOurOwnTokenIsTouched(t *testing.T) {
	ctx, client, token, machine := t.Context(), fake.NewClientset(), bootstrap.DeriveToken([]byte("key"), "a"), &v1.Machine{}
	secrets := client.CoreV1().Secrets(metav1.NamespaceSystem)
	machine.Spec.Bootstrap = &v1.Bootstrap{UserData: &v1.UserDataBootstrap{Substitute: true}}
	if err := PublishToken(ctx, client, token.Secret(machine, time.Unix(0, 0))); err != nil {
		t.Fatal(err)
	}
	secret, err := secrets.Get(ctx, "bootstrap-token-"+token.Reveal()[:6], metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range []string{bootstrap.NodeGroup, ":k3s:", "system:bootstrappers:nodes"} {
		if !strings.Contains(string(secret.Data["auth-extra-groups"]), group) {
			t.Errorf("the token is not in group %s", group)
		}
	}

	secret.Labels = nil
	if _, err := secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	if PublishToken(ctx, client, token.Secret(machine, time.Unix(0, 0))) == nil {
		t.Error("another's token with the same id was overwritten")
	}
	if err := RevokeToken(ctx, client, "a"); err != nil {
		t.Fatal(err)
	}
	if _, err := secrets.Get(ctx, secret.Name, metav1.GetOptions{}); err != nil {
		t.Errorf("another's token with the same id was revoked: %v", err)
	}
}
