package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestMain(m *testing.M) {
	// One of these paces errors by the real clock. Under synctest an informer that meets an error would sleep for decades.
	utilruntime.ErrorHandlers = nil
	m.Run()
}

// scripted is an API server in memory, so that its tests run on synctest's clock. Its first watch is deaf.
type scripted struct {
	*Cluster
	silent                  atomic.Bool
	watches, outages, woken atomic.Int32
}

const scriptedNode = `{"kind": "Node", "apiVersion": "v1", "metadata": {"name": %q, "resourceVersion": "2"},
"spec": {"providerID": "cloud://%[1]s"}, "status": {"images": [{"names": ["large"]}]}}`

func (s *scripted) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, status, body := request.Context(), http.StatusOK, ""
	switch path := request.URL.Path; {
	case s.silent.Load():
		<-ctx.Done()
		return nil, ctx.Err()
	case path == "/api/v1/namespaces/kube-system":
		body = `{"kind": "Namespace", "apiVersion": "v1", "metadata": {"uid": "first"}}`
	case path != "/api/v1/nodes":
		status = http.StatusForbidden
	case request.URL.Query().Get("watch") == "":
		body = `{"kind": "NodeList", "apiVersion": "v1", "metadata": {"resourceVersion": "1"}, "items": [` + fmt.Sprintf(scriptedNode, "listed") + `]}`
	case s.watches.Add(1) > 1:
		body = `{"type": "ADDED", "object": ` + fmt.Sprintf(scriptedNode, "missed") + `}`
	}
	reader := io.Reader(strings.NewReader(body))
	if request.URL.Query().Get("watch") != "" && status == http.StatusOK {
		rest, writer := io.Pipe()
		context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
		reader = io.MultiReader(reader, rest)
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(reader)}, nil
}

func connected(t *testing.T, pinned string, test func(*testing.T, *scripted)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &scripted{}
		log := funcr.New(func(_, line string) { s.outages.Add(int32(strings.Count(line, "is unreachable"))) }, funcr.Options{})
		clusters := NewClusterCache(clock.RealClock{}, log, Hooks{
			Cluster: func(model.Key) {}, Requests: func(model.Key) {}, Node: func(model.Key, *corev1.Node) {},
			Machine: func(key model.Key) { s.woken.Add(int32(strings.Count(key.Name, "waiting"))) },
		})
		defer clusters.stop()
		s.Cluster = clusters.Cluster(model.Key{Name: "cluster"})
		config := &rest.Config{Host: "https://api.invalid", WrapTransport: func(http.RoundTripper) http.RoundTripper { return s }}
		s.Connect(Target{Config: config, PinnedUID: pinned, ServingRequests: true})
		pass(time.Second)
		test(t, s)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func getNode(ctx context.Context, api kubernetes.Interface) error {
	_, err := api.CoreV1().Nodes().Get(ctx, "any", metav1.GetOptions{})
	return err
}

func TestOnlyNodesAreEssential(t *testing.T) {
	connected(t, "first", func(t *testing.T, s *scripted) {
		state, nodes := s.Observe()
		if !state.Reachable() || state.Version != "" || state.Joinable.Reason != v1.ReasonPermissionDenied || s.Requests().Problem.Reason != v1.ReasonPermissionDenied {
			t.Fatalf("got %+v and %+v", state, s.Requests())
		}
		if found := nodes.WithProviderID("cloud://listed"); len(found) != 1 || len(found[0].Status.Images) > 0 {
			t.Errorf("got %v, want one trimmed Node", found)
		}
	})
}

func TestADeafWatchIsReplaced(t *testing.T) {
	connected(t, "first", func(t *testing.T, s *scripted) {
		pass(watchLife + watchGrace + 5*time.Second)
		if state, nodes := s.Observe(); !state.Reachable() || nodes.Named("missed") == nil || s.outages.Load() > 0 {
			t.Errorf("after %d watches and %d outages the Node is still missed: %+v", s.watches.Load(), s.outages.Load(), state)
		}
	})
}

func TestAHangingClusterHoldsFewWorkersAndLogsOnce(t *testing.T) {
	connected(t, "first", func(t *testing.T, s *scripted) {
		s.silent.Store(true)
		var turnedAway, timedOut atomic.Int32
		for i := range 100 {
			go func() {
				if err := s.Use(t.Context(), model.Key{Name: fmt.Sprint("waiting-", i)}, getNode); errors.Is(err, ErrLater) {
					turnedAway.Add(1)
				} else if errors.Is(err, context.DeadlineExceeded) {
					timedOut.Add(1)
				}
			}()
		}
		pass(0)
		if got := turnedAway.Load(); got != 100-lanesPerCluster {
			t.Errorf("%d were answered at once", got)
		}
		pass(callTimeout)
		if err := s.Use(t.Context(), model.Key{}, getNode); timedOut.Load() != lanesPerCluster || s.woken.Load() == 0 || !errors.Is(err, ErrLater) {
			t.Errorf("%d timed out, %d were woken, and the next call got %v", timedOut.Load(), s.woken.Load(), err)
		}
		pass(time.Hour)
		if state := s.State(); state.Problem.Reason != v1.ReasonNoAnswer || s.outages.Load() != 1 {
			t.Errorf("got %+v, logged %d times", state, s.outages.Load())
		}
		s.silent.Store(false)
		pass(callTimeout + longestWait)
		if state := s.State(); !state.Reachable() {
			t.Errorf("it has not recovered: %+v", state)
		}
	})
}

func TestOnlyThePinnedClusterIsUsed(t *testing.T) {
	for pinned, reason := range map[string]string{"": v1.ReasonConnecting, "other": v1.ReasonClusterChanged} {
		connected(t, pinned, func(t *testing.T, s *scripted) {
			if state, err := s.State(), s.Use(t.Context(), model.Key{}, getNode); state.Problem.Reason != reason || !errors.Is(err, ErrLater) {
				t.Errorf("got %+v and %v, want %s", state, err, reason)
			}
		})
	}
}
