// Package openstack holds cases that run the controllers against an OpenStack. test/integration runs them on
// the simulator, and the build tag e2e on the real one in lab/, so the simulator cannot drift. No guest boots
// on either.
package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
)

// home is the name of the Secret, the account and the cluster.
const home = "home"

var worlds atomic.Uint64

// Management is the cluster that the controllers run in.
type Management struct {
	Plane *lab.ControlPlane
	// Admin may do anything, and Shipped has only the permissions that drover install gives.
	Admin   client.Client
	Shipped *rest.Config
}

// world is one case's namespace and controller. Its cluster id marks all that it makes in the project.
type world struct {
	*testing.T
	*project
	Management
	namespace, id string
	clock         *lab.Clock
	stop          func()

	mu sync.Mutex
	// calls counts the controller's requests to the cloud, and creates its POSTs by collection.
	calls   int
	creates map[string]int
	// lose says whether the reply to a collection's first create is lost.
	lose func(collection string) bool
}

func (m Management) newWorld(t *testing.T, in *project) *world {
	t.Helper()
	w := &world{T: t, project: in, Management: m, namespace: fmt.Sprint("openstack-", worlds.Add(1)), clock: lab.NewClock(), creates: map[string]int{}}
	w.id = fmt.Sprintf("test%d%s", time.Now().Unix(), strings.ReplaceAll(w.namespace, "-", "")+"x")
	w.create(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}},
		&corev1.Secret{ObjectMeta: w.meta(home), StringData: in.secret},
		&v1.CloudAccount{ObjectMeta: w.meta(home), Spec: v1.CloudAccountSpec{Provider: v1.ProviderOpenStack, SecretRef: &v1.SecretRef{Name: home}, Endpoint: in.keystone}},
	)
	w.start()
	t.Cleanup(func() {
		w.stop()
		if t.Failed() {
			table, _ := w.Plane.Kubectl(context.Background(), nil, "--namespace", w.namespace, "get", "drover")
			status, _ := w.Plane.Kubectl(context.Background(), nil, "--namespace", w.namespace, "get", "dwc", "--output", "jsonpath={..status}")
			t.Log(table, status)
		}
	})
	return w
}

func (w *world) start() {
	ctx, cancel := context.WithCancel(w.Context())
	options := controller.Options{
		Namespace: w.namespace, WatchNamespaces: []string{w.namespace}, MetricsAddress: "0", ProbeAddress: "0", Log: logr.Discard(),
		Clock: w.clock, Random: random.Seeded(uint64(time.Now().UnixNano())), Drivers: drivers.All(), Transport: w,
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := controller.Run(ctx, w.Shipped, options); err != nil && ctx.Err() == nil {
			w.Errorf("the controller ended: %v", err)
		}
	}()
	w.stop = func() {
		cancel()
		<-ended
	}
}

var transport = cloud.NewTransport()

// RoundTrip is the proxy between the controller and the cloud.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := transport.RoundTrip(request)
	collection := path.Base(request.URL.Path)
	creating := request.Method == http.MethodPost && collection != "tokens" && err == nil && response.StatusCode < 300
	w.mu.Lock()
	if w.calls++; creating {
		w.creates[collection]++
	}
	first, lose := creating && w.creates[collection] == 1, w.lose
	w.mu.Unlock()
	if first && lose != nil && lose(collection) {
		_ = response.Body.Close()
		return nil, errors.New("the reply was lost")
	}
	return response, err
}

// made counts the creates that the cloud accepted.
func (w *world) made(collection string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.creates[collection]
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) await(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(w.patience); ; {
		began := time.Now()
		if holds() {
			return
		}
		if began.After(deadline) {
			w.Fatalf("timed out waiting for %s", what)
		}
		// On a busy machine, looking less often leaves more for what is awaited.
		time.Sleep(min(w.poll+4*time.Since(began), 8*w.poll))
	}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		w.must(w.Admin.Create(w.Context(), object))
	}
}

func find[T any, O kube.Object[T]](w *world, name string) O {
	w.Helper()
	object, err := kube.Find[T, O](w.Context(), w.Admin, model.Key{Namespace: w.namespace, Name: name})
	w.must(err)
	return object
}

func tryEdit[T any, O kube.Object[T]](w *world, name string, change func(O)) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	return retry.RetryOnConflict(backoff, func() error {
		object := find[T, O](w, name)
		return kube.Patch(w.Context(), w.Admin, object, func() { change(object) })
	})
}

func (w *world) editInfrastructure(change func(*v1.Infrastructure)) error {
	return tryEdit(w, home, func(c *v1.WorkloadCluster) { change(c.Spec.Infrastructure) })
}

func (w *world) createCluster(infrastructure *v1.Infrastructure) {
	w.Helper()
	w.create(&v1.WorkloadCluster{ObjectMeta: w.meta(home), Spec: v1.WorkloadClusterSpec{ID: v1.ID(w.id), Local: true, Infrastructure: infrastructure}})
}

func (w *world) built() v1.InfrastructureStatus {
	return find[v1.WorkloadCluster](w, home).Status.Infrastructure
}

func (w *world) awaitCluster(condition, reason, words string) {
	w.Helper()
	w.await(fmt.Sprintf("%s to show %s %q", condition, reason, words), func() bool {
		verdict := model.Condition(find[v1.WorkloadCluster](w, home).Status.Conditions, condition)
		return verdict.Reason == reason && strings.Contains(verdict.Message, words)
	})
}

func small(block *v1.OpenStackInstance) v1.Instance {
	return v1.Instance{Types: []string{"lab.small"}, Image: "lab-image", OpenStack: block}
}

// onPrivate is an instance on the project's own network, with those settings.
func onPrivate(block v1.OpenStackInstance) v1.Instance {
	block.Ports = append(block.Ports, v1.OpenStackPort{Network: "private"})
	return small(&block)
}

func template(instance v1.Instance) v1.MachineTemplateSpec {
	return v1.MachineTemplateSpec{Blueprint: v1.Blueprint{AccountName: home, Instance: instance, Bootstrap: &v1.Bootstrap{None: &v1.NoBootstrap{}}}}
}

func (w *world) createMachine(name string, instance v1.Instance) {
	w.Helper()
	w.create(&v1.Machine{ObjectMeta: w.meta(name), Spec: v1.MachineSpec{ClusterName: home, MachineTemplateSpec: template(instance)}})
}

func (w *world) createPool(name string, replicas int32, instance v1.Instance) {
	w.Helper()
	pool := &v1.MachineDeployment{ObjectMeta: w.meta(name)}
	pool.Spec.PoolSpec = v1.PoolSpec{ClusterName: home, Replicas: &replicas, Template: v1.MachineTemplate{Spec: template(instance)}}
	pool.Spec.Template.Metadata.Labels = v1.Labels{"pool": name}
	w.create(pool)
}

func (w *world) machines() []v1.Machine {
	w.Helper()
	var list v1.MachineList
	w.must(w.Admin.List(w.Context(), &list, client.InNamespace(w.namespace)))
	return list.Items
}

// with counts the Machines whose Ready has the reason.
func (w *world) with(reason string) (count int) {
	for _, machine := range w.machines() {
		if model.Condition(machine.Status.Conditions, v1.ConditionReady).Reason == reason {
			count++
		}
	}
	return count
}

func (w *world) awaitMachines(count int, reason string) {
	w.Helper()
	w.await(fmt.Sprintf("%d Machines to show %s", count, reason), func() bool { return w.with(reason) == count })
}

// deleteAll deletes every object at once, credentials first, and checks that the cloud has nothing left.
func (w *world) deleteAll() {
	w.Helper()
	w.must(w.Admin.Delete(w.Context(), &corev1.Secret{ObjectMeta: w.meta(home)}))
	for _, kind := range []client.Object{&v1.CloudAccount{}, &v1.WorkloadCluster{}, &v1.MachineDeployment{}} {
		w.must(w.Admin.DeleteAllOf(w.Context(), kind, client.InNamespace(w.namespace)))
	}
	for _, machine := range w.machines() {
		if machine.Spec.SetName == "" && !model.Flagged(&machine, v1.AnnotationBastion) {
			w.must(client.IgnoreNotFound(w.Admin.Delete(w.Context(), &machine)))
		}
	}
	w.await("everything to be gone", func() bool {
		return find[v1.WorkloadCluster](w, home) == nil && find[v1.CloudAccount](w, home) == nil
	})
	equal(w, "what is left in the cloud", w.census(w.T, w.id), "")
}
