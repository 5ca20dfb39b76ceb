package bootstrap

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"

	v1 "drover.dev/drover/api/v1"
)

func TestTokensDependOnTheKeyAndTheMachine(t *testing.T) {
	token := DeriveToken([]byte("key"), "a")
	if !bootstraputil.IsValidBootstrapToken(token.Reveal()) || token != DeriveToken([]byte("key"), "a") {
		t.Errorf("%s is not a token, or not always the same", token.Reveal())
	}
	if token.secret == DeriveToken([]byte("other"), "a").secret || token.secret == DeriveToken([]byte("key"), "b").secret {
		t.Error("another key or Machine has the same secret")
	}
	if strings.Contains(fmt.Sprintf("%v %+v", token, token), token.secret) {
		t.Error("printing a token reveals it")
	}
}

func TestOnlyOurOwnTokenIsTouched(t *testing.T) {
	ctx, client, token, machine := t.Context(), fake.NewClientset(), DeriveToken([]byte("key"), "a"), &v1.Machine{}
	secrets := client.CoreV1().Secrets(metav1.NamespaceSystem)
	machine.Spec.Bootstrap = &v1.Bootstrap{UserData: &v1.UserDataBootstrap{Substitute: true}}
	if err := Publish(ctx, client, token, machine, time.Unix(0, 0)); err != nil {
		t.Fatal(err)
	}
	secret, err := secrets.Get(ctx, "bootstrap-token-"+tokenID("a"), metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantParts(t, string(secret.Data["auth-extra-groups"]), NodeGroup, ":k3s:", "system:bootstrappers:nodes")

	secret.Labels = nil
	if _, err := secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	if Publish(ctx, client, token, machine, time.Unix(0, 0)) == nil {
		t.Error("another's token with the same id was overwritten")
	}
	if err := Revoke(ctx, client, "a"); err != nil {
		t.Fatal(err)
	}
	if _, err := secrets.Get(ctx, secret.Name, metav1.GetOptions{}); err != nil {
		t.Errorf("another's token with the same id was revoked: %v", err)
	}
}
