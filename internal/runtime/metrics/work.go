package metrics

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"drover.dev/drover/internal/runtime/kube"
)

var reconcileWork = factory.NewHistogramVec(prometheus.HistogramOpts{
	Name: "drover_reconcile_work_seconds", Help: "Duration of a reconcile, less its calls to the management cluster.",
	Buckets: []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5},
}, []string{"controller"})

type waitedKey struct{}

// Timed is a Host that measures each reconcile's own work. The calls to leave out go through TimeCalls.
type Timed struct{ kube.Host }

// Run implements kube.Host.
func (t Timed) Run(d *kube.Description) error {
	pass, histogram := d.Reconcile, reconcileWork.WithLabelValues(d.Name)
	d.Reconcile = func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var waited atomic.Int64
		began := time.Now()
		defer func() { histogram.Observe((time.Since(began) - time.Duration(waited.Load())).Seconds()) }()
		return pass(context.WithValue(ctx, waitedKey{}, &waited), request)
	}
	return t.Host.Run(d)
}

// TimeCalls wraps a transport, so that a Timed reconcile does not count the calls it makes through it.
func TimeCalls(next http.RoundTripper) http.RoundTripper { return timedTransport{next} }

type timedTransport struct{ next http.RoundTripper }

func (t timedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	waited, timed := request.Context().Value(waitedKey{}).(*atomic.Int64)
	if !timed {
		return t.next.RoundTrip(request)
	}
	began := time.Now()
	response, err := t.next.RoundTrip(request)
	waited.Add(int64(time.Since(began)))
	if err == nil {
		response.Body = timedBody{response.Body, waited}
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the transport below, to close its idle connections.
func (t timedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

type timedBody struct {
	io.ReadCloser
	waited *atomic.Int64
}

func (b timedBody) Read(buffer []byte) (int, error) {
	defer b.waitedSince(time.Now())
	return b.ReadCloser.Read(buffer)
}

// Close is part of the call: under HTTP/2 it waits for the stream to end.
func (b timedBody) Close() error {
	defer b.waitedSince(time.Now())
	return b.ReadCloser.Close()
}

func (b timedBody) waitedSince(began time.Time) { b.waited.Add(int64(time.Since(began))) }
