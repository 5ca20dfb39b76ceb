package bootstrap

import (
	"fmt"
	"strings"
	"testing"

	bootstraputil "k8s.io/cluster-bootstrap/token/util"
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
