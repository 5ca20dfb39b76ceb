package workload

import (
	"context"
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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	silent                   atomic.Bool
	watches, outages, writes atomic.Int32
	writeTakes               atomic.Int64
}

const scriptedNode = `{"kind": "Node", "apiVersion": "v1", "metadata": {"name": %q, "resourceVersion": "2"},
"spec": {"providerID": "cloud://%[1]s"}, "status": {"images": [{"names": ["large"]}]}}`

func (s *scripted) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, status, body := request.Context(), http.StatusOK, ""
	switch path := request.URL.Path; {
	case request.Method == http.MethodPost && path == "/api/v1/nodes":
		s.writes.Add(1)
		time.Sleep(time.Duration(s.writeTakes.Load()))
		body = fmt.Sprintf(scriptedNode, "made")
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
			Cluster: func(model.Key) {}, Requests: func(model.Key) {}, Node: func(model.Key) {},
			Machine: func(model.Key) {},
		})
		go clusters.Start(t.Context()) //nolint:errcheck // It never fails.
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

func (s *scripted) ask(owner int, done func()) model.Reply {
	_, reply := Do(s.Cluster, Call[struct{}]{
		Owner: types.UID(fmt.Sprint(owner)), Name: "write", Done: done,
		Run: Errand(func(ctx context.Context, api kubernetes.Interface) error {
			_, err := api.CoreV1().Nodes().Create(ctx, &corev1.Node{}, metav1.CreateOptions{})
			return err
		}),
	})
	return reply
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

func TestSlowWritesTakeTurnsAndSaySo(t *testing.T) {
	connected(t, "first", func(t *testing.T, s *scripted) {
		s.writeTakes.Store(int64(30 * time.Second))
		var ended atomic.Int32
		askAll := func() (done, slow int) {
			for owner := range 2 * slots {
				reply := s.ask(owner, func() { ended.Add(1) })
				if reply.Done {
					done++
				} else if reply.Problem.Reason == v1.ReasonClusterSlow {
					slow++
				}
			}
			return done, slow
		}
		for _, step := range []struct {
			after              time.Duration
			done, slow, writes int
		}{{0, 0, 0, slots}, {slowAfter, 0, 2 * slots, slots}, {30 * time.Second, slots, slots, 2 * slots}, {time.Hour, 2 * slots, 0, 2 * slots}} {
			pass(step.after)
			done, slow := askAll()
			if pass(0); done != step.done || slow != step.slow || int(s.writes.Load()) != step.writes || int(ended.Load()) != done {
				t.Errorf("got %d done, %d slow, %d writes and %d wakes; want %+v", done, slow, s.writes.Load(), ended.Load(), step)
			}
		}
	})
}

func TestASlowCallIsATroubleOnlyWhileItIsRepeated(t *testing.T) {
	for recheck, want := range map[time.Duration]string{0: "", time.Minute: v1.ReasonClusterSlow} {
		connected(t, "first", func(t *testing.T, s *scripted) {
			call := Call[struct{}]{Name: "look", Recheck: recheck, Done: func() {}, Run: Errand(func(context.Context, kubernetes.Interface) error {
				time.Sleep(2 * slowAfter)
				return nil
			})}
			Do(s.Cluster, call)
			pass(2 * slowAfter)
			if _, reply := Do(s.Cluster, call); !reply.Done || reply.Problem.Reason != want {
				t.Errorf("with a recheck of %s, got %+v, want it done with the reason %q", recheck, reply, want)
			}
		})
	}
}

func TestAWriteThatTheAPIServerGivesUpOnIsSlowAndNotRefused(t *testing.T) {
	for takes, want := range map[time.Duration]string{34 * time.Second: v1.ReasonClusterSlow, time.Second: v1.ReasonClusterUnreachable} {
		connected(t, "first", func(t *testing.T, s *scripted) {
			call := Call[struct{}]{Name: "write", Done: func() {}, Run: Errand(func(context.Context, kubernetes.Interface) error {
				time.Sleep(takes)
				return fmt.Errorf("updating a Node: %w", apierrors.NewTimeoutError("request did not complete", 0))
			})}
			Do(s.Cluster, call)
			pass(takes)
			if _, reply := Do(s.Cluster, call); reply.Done || reply.Again.IsZero() || reply.Problem.Reason != want {
				t.Errorf("after %s, got %+v, want another try and the reason %q", takes, reply, want)
			}
		})
	}
}

func TestAResultDoesNotCountAgainWhenItsGoalComesBack(t *testing.T) {
	connected(t, "first", func(t *testing.T, s *scripted) {
		ask := func(goal string) bool {
			_, reply := Do(s.Cluster, Call[struct{}]{Name: "look", Goal: goal, Done: func() {}, Run: Errand(func(context.Context, kubernetes.Interface) error {
				time.Sleep(time.Second)
				return nil
			})})
			return reply.Done
		}
		for i, step := range []struct {
			after time.Duration
			goal  string
			done  bool
		}{{0, "a", false}, {time.Second, "a", true}, {0, "b", false}, {0, "a", false}, {time.Second, "a", false}, {time.Second, "a", true}} {
			if pass(step.after); ask(step.goal) != step.done {
				t.Errorf("step %d: want %+v", i, step)
			}
		}
	})
}

func TestAnOutageIsLoggedOnce(t *testing.T) {
	connected(t, "first", func(t *testing.T, s *scripted) {
		s.silent.Store(true)
		pass(time.Hour)
		if state := s.State(); state.Problem.Reason != v1.ReasonNoAnswer || s.outages.Load() != 1 {
			t.Errorf("got %+v, logged %d times", state, s.outages.Load())
		}
		s.silent.Store(false)
		pass(probeTimeout + longestWait)
		if state := s.State(); !state.Reachable() {
			t.Errorf("it has not recovered: %+v", state)
		}
	})
}

func TestOnlyThePinnedClusterIsUsed(t *testing.T) {
	for pinned, reason := range map[string]string{"": v1.ReasonConnecting, "other": v1.ReasonClusterChanged} {
		connected(t, pinned, func(t *testing.T, s *scripted) {
			s.ask(1, func() {})
			if pass(time.Minute); s.State().Problem.Reason != reason || s.writes.Load() > 0 {
				t.Errorf("got %+v and %d writes, want %s", s.State(), s.writes.Load(), reason)
			}
		})
	}
}
