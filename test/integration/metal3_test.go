package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/metal3"
	"drover.dev/drover/internal/cloud/metal3/metal3sim"
	"drover.dev/drover/internal/cloud/simcore"
)

var metal3Hosts = testCloud{
	name: "metal3", provider: v1.ProviderMetal3, secret: tokenSecret, replays: true,
	instance: v1.Instance{Types: []string{v1.AnyHostType}, Image: "https://images.invalid/node.qcow2", Metal3: &v1.Metal3Instance{ImageChecksum: "abc"}},
}

// newRack enrols ten hosts, of which the first five are "small", and returns the way to them under Drover's RBAC.
func newRack(t testing.TB, core *simcore.Cloud, namespace string) (*metal3sim.Operator, http.Handler) {
	t.Helper()
	operator := &metal3sim.Operator{Cloud: core, Client: plane.Client, Namespace: namespace}
	for i := range 10 {
		if err := operator.Add(t.Context(), fmt.Sprint("host-", i), map[string]string{corev1.LabelTopologyZone: "rack-1", "small": fmt.Sprint(i < 5)}); err != nil {
			t.Fatal(err)
		}
	}
	front, err := operator.Front(shipped)
	if err != nil {
		t.Fatal(err)
	}
	return operator, front
}

func (w *world) rack() (front http.Handler) {
	w.hosts, front = newRack(w, w.cloud, w.namespace)
	go w.hosts.Run(w.ctx)
	w.Cleanup(func() { sameNames(w, "hosts released before they were wiped", w.hosts.ReleasedEarly(), nil) })
	return front
}

// consumers returns who holds each claimed host.
func (w *world) consumers() (names []string) {
	w.Helper()
	hosts, err := w.hosts.Hosts(w.ctx)
	w.must(err)
	for _, host := range hosts {
		if ref := host.Spec.ConsumerRef; ref != nil {
			names = append(names, ref.Name)
		}
	}
	return names
}

func onHosts(key, value string) func(*v1.MachineDeployment) {
	return func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Instance.Metal3.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	}
}

// newLocalMetal3World has an account without a Secret, whose hosts are in its own namespace.
func newLocalMetal3World(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := newWorldOn(t, metal3Hosts)
	w.start()
	w.create(&v1.CloudAccount{ObjectMeta: w.meta(accountName), Spec: v1.CloudAccountSpec{Provider: v1.ProviderMetal3}})
	w.createLocalCluster()
	return w
}

func metal3Subject(t *testing.T) conformance.Subject {
	instance := metal3Hosts.instance
	instance.Zones = []string{"rack-1"}
	return conformance.Subject{
		New: metal3.New, Instance: instance, ProviderID: `metal3://home/host-0/attempt1`, Capacity: cloud.Capacity{CPUs: 32, MemoryMiB: 65536},
		BadAccounts: map[string]v1.CloudAccountSpec{
			"set both": {Endpoint: "https://hosts.invalid"}, "or neither": {SecretRef: &v1.SecretRef{Name: "hosts"}},
		},
		OptionalKeys: []string{"ca.crt", "namespace"},
		Skip:         []string{"refusals", "paging", "empty last page", "lag", "identity", "tags", "retag", "drift"},
		API: func(core *simcore.Cloud) http.Handler {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "rack-"}}
			if err := admin.Create(t.Context(), namespace); err != nil {
				t.Error(err)
			}
			_, front := newRack(t, core, namespace.Name)
			return front
		},
		Config: func(endpoint, token string) cloud.Config {
			return cloud.Config{Account: v1.CloudAccountSpec{Endpoint: endpoint}, Secret: map[string][]byte{"token": []byte(token)}, Namespace: "home"}
		},
		Prepare: func(ctx context.Context, driver cloud.Driver, spec *cloud.InstanceSpec) error {
			page, err := driver.List(ctx, "")
			if err == nil {
				spec.FreeHost = page.FreeHosts[0].ID
			}
			return err
		},
	}
}

func TestMetal3Conformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, metal3Subject(t))
}

func TestMetal3RefusesTheImagesThatItsWebhookDoes(t *testing.T) {
	t.Parallel()
	b := conformance.NewBench(t, metal3Subject(t))
	for image, field := range map[v1.Image]string{"file:///images/node.qcow2": "image", "oci://images.invalid/node:1": "metal3.imageChecksum"} {
		spec := b.Spec()
		spec.Instance.Image = image
		b.WantRefusal(b.Driver.Validate(spec), cloud.Invalid, "^instance."+field+": ")
		_, err := b.Driver.Create(t.Context(), spec)
		b.WantRefusal(err, cloud.Invalid, "denied the request")
	}
	spec := b.Spec()
	spec.Instance.Image, spec.Instance.Metal3 = "oci://images.invalid/node:1", nil
	b.Create(spec)
}

func TestTenMachinesRaceForFiveHosts(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, metal3Hosts)
	// The stranger takes a host after it was chosen, and overtakes the claim. Two controllers add stale views.
	steal := sync.OnceValue(func() error {
		return w.hosts.Patch(w.ctx, `{"spec": {"consumerRef": {"apiVersion": "example.com/v1", "name": "stranger"}}}`, "host-0")
	})
	w.cloud.Set(func(d *simcore.Dials) {
		d.Intercept = func(call simcore.Call) simcore.Fault {
			if call.Op == simcore.OpCreate && steal() != nil {
				t.Error(steal())
			}
			return simcore.NoFault
		}
	})
	t.Cleanup(w.launch(w.config))
	w.start()
	w.createBase()
	w.createPool(10, onHosts("small", "true"))
	w.awaitSkipping(2*time.Second, "four to run and six to wait", func() bool {
		return w.machinesWith(v1.ReasonReady) == 4 && w.machinesWith(v1.ReasonInsufficientCapacity) == 6
	})
	w.scale(4)
	w.awaitReady(4)
	sameNames(w, "consumers", w.consumers(), append(w.machineNames(), "stranger"))
	equal(w, "hosts ever provisioned", len(w.cloud.Created()), 4)

	w.deletePool()
	sameNames(w, "consumers", w.consumers(), []string{"stranger"})
	equal(w, "user data that is left", strings.Contains(w.kubectl("", "get", "secrets", "--output", "jsonpath={.items[*].data}"), "userData"), false)
}

func TestRolloutWithoutASpareHostSaysWhatItNeeds(t *testing.T) {
	w := newLocalMetal3World(t)
	w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 2 * time.Second })
	w.createPool(1, onHosts("mine", "yes"))
	w.awaitPoolReason(v1.ReasonInsufficientCapacity, "no free host")
	w.nextListing()
	freed := w.clock.Now()
	w.must(w.hosts.Patch(w.ctx, `{"metadata": {"labels": {"mine": "yes"}}}`, "host-7"))
	w.awaitReady(1)
	equal(w, "claimed before the next listing at rest", w.machines()[0].Spec.Attempt.Time.Sub(freed) < 25*time.Second, true)

	const next = "https://images.invalid/next.qcow2"
	w.editPool(withImage(next))
	w.awaitPoolReason(v1.ReasonInsufficientCapacity, "maxUnavailable")
	w.editPool(func(pool *v1.MachineDeployment) {
		pool.Spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxUnavailable: new(intstr.FromInt32(1))}
	})
	w.await("the same host to get the next image", func() bool {
		return slices.ContainsFunc(w.cloud.Live(), func(s simcore.Server) bool { return s.Image == next && strings.HasPrefix(s.ID, "host-7/") })
	})
	w.awaitReady(1)
}

func TestImageThatCannotBeFetchedIsRetried(t *testing.T) {
	w := newLocalMetal3World(t)
	w.must(w.hosts.Patch(w.ctx, `{"metadata": {"labels": {"mine": "yes"}}}`, "host-7"))
	w.hosts.SetImageDown(true)
	w.createPool(1, onHosts("mine", "yes"))
	w.awaitPoolReason(v1.ReasonInstanceStarting, "will try again", "HTTP 503")
	names := w.machineNames()
	w.awaitSkipping(10*time.Second, "the failure to show once the operator has cleared it", func() bool {
		return says(ready(w.pool().Status.Conditions), v1.ReasonInstanceStarting, "will try again", "failed provisionings")
	})
	w.awaitSkipping(30*time.Second, "the operator to give up, and the only host to be claimed again", func() bool {
		return get[v1.Machine](w, names[0]).Spec.Attempt.Number == 2
	})
	equal(w, "the failure was told", strings.Contains(w.logged(), "retry limit (5) reached"), true)
	w.hosts.SetImageDown(false)
	w.awaitSkipping(10*time.Second, "the image", func() bool { return w.poolIsReady(1) })
	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "hosts ever provisioned", len(w.cloud.Created()), 1)
}

func TestHostThatTakesNoImageIsPassedOver(t *testing.T) {
	w := newLocalMetal3World(t)
	w.hosts.SetBadHosts("host-0")
	w.createPool(1)
	w.awaitPoolReason(v1.ReasonInstanceStarting, "host-0", "no suitable device")
	names := w.machineNames()
	w.awaitSkipping(30*time.Second, "another host", func() bool { return len(w.cloud.Created()) == 1 })
	w.awaitReady(1)
	sameNames(w, "consumers", w.consumers(), names)
	equal(w, "the next host", strings.HasPrefix(w.cloud.Created()[0].ID, "host-1/"), true)
}

func TestHostIsLinkedWhateverItsInspectionSaw(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		inspection metal3sim.Inspection
		addresses  int
	}{"other addresses": {metal3sim.OtherAddresses, 1}, "none": {metal3sim.NoAddresses, 0}} {
		t.Run(name, func(t *testing.T) {
			w := newLocalMetal3World(t)
			w.hosts.SetInspection(test.inspection)
			w.createPool(1)
			w.awaitReady(1)
			machine, server := w.machines()[0], w.cloud.Created()[0]
			equal(w, "the Node's provider id", w.node(machine.Name).Spec.ProviderID, machine.Spec.ProviderID)
			equal(w, "addresses", len(machine.Status.Addresses), test.addresses)
			equal(w, "one is the Node's", slices.ContainsFunc(machine.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == server.Address }), false)
		})
	}
}

func TestHostsThatAreRestoredLateAreNotWiped(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, metal3Hosts)
	w.up(2)
	names, objects := w.machineNames(), w.backup()
	w.loseEverything()
	w.clock.Jump(time.Hour)
	w.cloud.Set(func(d *simcore.Dials) { d.Amnesia = true })
	w.restore(objects...)
	w.start()
	w.awaitSkipping(time.Second, "the hosts to be missed", func() bool { return w.machinesWith(v1.ReasonInstanceUnknown) == 2 })
	w.advance(5*time.Minute, 15*time.Second)
	w.cloud.Set(func(d *simcore.Dials) { d.Amnesia = false })
	w.awaitSkipping(5*time.Second, "the hosts to be found", func() bool { return w.poolIsReady(2) })
	w.advance(5*time.Minute, time.Minute)
	sameNames(w, "Machines", w.machineNames(), names)
	sameNames(w, "consumers", w.consumers(), names)
	equal(w, "hosts provisioned, and those still running", [2]int{len(w.cloud.Created()), len(w.cloud.Live())}, [2]int{2, 2})
}
