package workload

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

func TestAKubeconfigsEndpointThatStreams600MiBIsRefusedAtTheLimit(t *testing.T) {
	for _, flood := range []*simcore.Flood{{Piece: " "}, {Piece: " ", Gzip: true}, {Piece: " ", Status: http.StatusBadGateway}} {
		server := httptest.NewTLSServer(flood)
		defer server.Close()
		config, err := ParseKubeconfig(map[string][]byte{"value": fmt.Appendf(nil, `{"contexts": [{"name": "a", "context": {"cluster": "a"}}],
			"clusters": [{"name": "a", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}]}`, server.URL)})
		if err != nil {
			t.Fatal(err)
		}
		current, closeSockets, err := newLink(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		_, err = current.bounded.CoreV1().Namespaces().Get(t.Context(), metav1.NamespaceSystem, metav1.GetOptions{})
		if closeSockets(); err == nil {
			t.Fatal("the flood was taken for a Namespace")
		}
		if cause := diagnose(err, "there"); cause.Reason != v1.ReasonNoAnswer || !strings.Contains(cause.Message, "limit of 32 MiB") || !flood.Gzip && flood.Finished.Load() > 0 {
			t.Errorf("got %+v, with %d replies read to the end", cause, flood.Finished.Load())
		}
	}
}

// endless has Nodes without end, in its listing or else in its watch.
type endless struct {
	perPage, size, made int
	watched             bool
}

func (e *endless) node() *corev1.Node {
	e.made++
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(e.made), ResourceVersion: "2", GenerateName: strings.Repeat("n", e.size)}}
}

func (e *endless) List(context.Context, metav1.ListOptions) (*corev1.NodeList, error) {
	list := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
	if !e.watched {
		list.Continue = "more"
	}
	for range e.perPage {
		list.Items = append(list.Items, *e.node())
	}
	return list, nil
}

func (e *endless) Watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	events := make(chan watch.Event)
	go func() {
		for ctx.Err() == nil {
			select {
			case events <- watch.Event{Type: watch.Added, Object: e.node()}:
				time.Sleep(time.Microsecond)
			case <-ctx.Done():
			}
		}
	}()
	return watch.NewProxyWatcher(events), nil
}

func TestACacheEndsAtItsLimits(t *testing.T) {
	for name, test := range map[string]struct {
		api  endless
		made int
	}{
		"empty pages":        {endless{}, 0},
		"listed Nodes":       {endless{perPage: pageSize}, maxObjects + pageSize},
		"large Nodes":        {endless{perPage: 1, size: 30 << 20}, 3},
		"Nodes from a watch": {endless{watched: true}, maxObjects + 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, fail := context.WithCancelCause(t.Context())
			_, _ = follow(ctx, &test.api, "", fail, cache.InformerOptions{ObjectType: &corev1.Node{}, Transform: trim, Handler: cache.ResourceEventHandlerFuncs{}})
			<-ctx.Done()
			if synctest.Wait(); !strings.Contains(context.Cause(ctx).Error(), "over the limit") || test.api.made != test.made {
				t.Errorf("%s: got %v after %d Nodes, want %d", name, context.Cause(ctx), test.api.made, test.made)
			}
			pass(time.Second)
		})
	}
}
