package metal3

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

const claimID = "host-0/attempt1"

// serveHost returns a driver for an API server with one claimed host, and counts the writes that it gets.
func serveHost(t *testing.T, annotation, spec, status string) (cloud.Driver, *atomic.Int32) {
	t.Helper()
	writes := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		if status == "missing" {
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"message": "not found", "details": {"name": "host-0"}}`)
			return
		}
		fmt.Fprintf(w, `{"metadata": {"name": "host-0", "annotations": {"drover.dev/claim": "attempt1", %q: ""}},
			"spec": {"consumerRef": {"apiVersion": "drover.dev/v1"}, "image": {"url": "https://images.invalid"}%s}, "status": {%s}}`, cmp.Or(annotation, "other"), spec, status)
	}))
	t.Cleanup(server.Close)
	driver, err := New(cloud.Config{Account: v1.CloudAccountSpec{Endpoint: server.URL}, Secret: map[string][]byte{"token": []byte("token")}, Transport: cloud.NewTransport()})
	if err != nil {
		t.Fatal(err)
	}
	return driver, writes
}

func TestHostIsOffOnlyOnItsOperatorsWord(t *testing.T) {
	t.Parallel()
	const provisioned = `"provisioning": {"state": "provisioned"}`
	for _, test := range []struct {
		annotation, status string
		want               cloud.State
	}{
		{"", "", cloud.Indeterminate},
		{"", `"provisioning": {"state": "registering"}, "errorMessage": "the BMC's Secret does not exist"`, cloud.Indeterminate},
		{"", `"provisioning": {"state": "inspecting"}`, cloud.Indeterminate},
		{"baremetalhost.metal3.io/paused", provisioned, cloud.Indeterminate},
		{"baremetalhost.metal3.io/detached", provisioned + `, "poweredOn": true`, cloud.Running},
		{"", provisioned, cloud.Stopped},
	} {
		driver, _ := serveHost(t, test.annotation, "", test.status)
		if got, err := driver.Get(t.Context(), claimID); err != nil || got.State != test.want || got.Fault != "" || got.Remains {
			t.Errorf("%+v: got %+v (%v)", test, got, err)
		}
	}
}

func TestHostInDoubtIsNotWritten(t *testing.T) {
	t.Parallel()
	for status, class := range map[string]cloud.Class{"missing": cloud.NotFound, "": cloud.Busy} {
		driver, writes := serveHost(t, "", "", status)
		if err := driver.Delete(t.Context(), claimID); !cloud.Is(err, class) || writes.Load() > 0 {
			t.Errorf("status %q: a delete gave %v after %d writes", status, err, writes.Load())
		}
	}
	driver, writes := serveHost(t, "", "", "missing")
	_, err := driver.Create(t.Context(), cloud.InstanceSpec{FreeHost: "host-0/uid/1", Replay: true})
	if err == nil || cloud.Classify(err).Final || writes.Load() > 0 {
		t.Errorf("a replay on a missing host gave %#v after %d writes", err, writes.Load())
	}
	driver, writes = serveHost(t, "", `, "disablePowerOff": true`, "")
	if err := driver.PowerOff(t.Context(), claimID); !cloud.Classify(err).Permanent() || writes.Load() > 0 {
		t.Errorf("a power-off that the host forbids gave %#v after %d writes", err, writes.Load())
	}
}
