package workload

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/test/lab/loopback"
)

func TestTheFailingStepIsNamed(t *testing.T) {
	serve := func(status int, settings *tls.Config) *httptest.Server {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		server.Config.ErrorLog, server.TLS = log.New(io.Discard, "", 0), settings
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	trusting := func(server *httptest.Server) *rest.Config {
		return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	}
	closed := "https://" + loopback.Address()
	for _, test := range []struct {
		reason string
		config *rest.Config
	}{
		{v1.ReasonTLSFailed, &rest.Config{Host: serve(http.StatusOK, nil).URL}},
		{v1.ReasonCredentialsRejected, trusting(serve(http.StatusUnauthorized, nil))},
		{v1.ReasonPermissionDenied, trusting(serve(http.StatusForbidden, nil))},
		{v1.ReasonNoAnswer, trusting(serve(http.StatusBadGateway, nil))},
		{v1.ReasonInvalidKubeconfig, &rest.Config{Host: closed, TLSClientConfig: rest.TLSClientConfig{CAData: []byte("garbage")}}},
		{v1.ReasonConnectFailed, &rest.Config{Host: closed}},
	} {
		_, err := (&connection{target: Target{Config: test.config}}).serve(t.Context())
		if got := diagnose(err, test.config.Host); got.Reason != test.reason {
			t.Errorf("got %v, want %s", got, test.reason)
		}
	}
	for reason, err := range map[string]error{
		v1.ReasonDNSFailed:     &net.OpError{Op: "dial", Err: &net.DNSError{Name: "api.invalid", IsNotFound: true}},
		v1.ReasonConnectFailed: &net.OpError{Op: "dial", Err: context.DeadlineExceeded},
		v1.ReasonNoAnswer:      context.DeadlineExceeded,
	} {
		if got := diagnose(&url.Error{Err: err}, "https://api.invalid"); got.Reason != reason {
			t.Errorf("got %v, want %s", got, reason)
		}
	}
}
