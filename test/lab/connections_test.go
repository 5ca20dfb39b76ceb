package lab

import (
	"context"
	"net/http/httptrace"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestARejectedTokenLeavesTheSharedConnectionOpen(t *testing.T) {
	plane, err := Start(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(plane.Stop)
	proxy, err := plane.NewProxy()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	list := func(ctx context.Context, config *rest.Config) error {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
		return err
	}
	shared := func() (address string) {
		trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { address = got.Conn.LocalAddr().String() }}
		if err := list(httptrace.WithClientTrace(t.Context(), trace), plane.Admin); err != nil {
			t.Fatal(err)
		}
		return address
	}
	stranger := Stranger(plane.Admin)
	stranger.BearerToken = "abcdef.0123456789abcdef"

	for name, rejected := range map[string]func() bool{
		"a kubelet's":        func() bool { return !(&Kubelets{Plane: plane}).accepts(t.Context(), stranger.BearerToken) },
		"a stranger's":       func() bool { return apierrors.IsUnauthorized(list(t.Context(), stranger)) },
		"a proxied client's": func() bool { return apierrors.IsUnauthorized(list(t.Context(), proxy.Through(stranger))) },
	} {
		before := shared()
		if !rejected() {
			t.Errorf("%s token was not rejected", name)
		}
		if after := shared(); after != before {
			t.Errorf("%s token ended the connection from %s", name, before)
		}
	}
}
