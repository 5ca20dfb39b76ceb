package integration

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

var handMadeWorlds atomic.Uint32

// handMade plants servers that someone else made, with Ready Nodes. Every other Node has a provider id that no driver can read.
func (w *world) handMade(count int) (names []string) {
	w.Helper()
	// Another world would drain a Node without a provider id that had the address of one of its servers.
	w.cloud.AddressAfter(netip.AddrFrom4([4]byte{198, 19, byte(handMadeWorlds.Add(1) % 256), 0}))
	for i := range count {
		// The worlds share a cluster, where a provider id must lead to one Node.
		server := simcore.Server{
			ID: fmt.Sprintf("7%s%04d", strings.TrimPrefix(w.namespace, "world-"), i), Account: simcore.Token, Name: fmt.Sprint(w.namespace, "-old-", i), Metal: w.on.instance.BareMetal(),
			Type: "legacy", Zone: slices.Concat(w.on.instance.Zones, []string{""})[0], Image: "1",
		}
		switch w.on.provider {
		case v1.ProviderAWS:
			server.ID = "i-" + server.ID
			server.SetLabels(map[string]string{"team": "theirs", "Name": server.Name})
		case v1.ProviderHetzner:
			server.SetLabels(map[string]string{"team": "theirs"})
		default:
			server.Tags = []string{"team:theirs"}
		}
		w.plantNode(server.Name, []string{"", "kubermatic://cloud/" + server.Name}[i%2], w.cloud.Plant(server).Address)
		names = append(names, server.Name)
	}
	return names
}

func (w *world) plantNode(name, providerID, address string, labels ...string) {
	w.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Spec: corev1.NodeSpec{ProviderID: providerID}}
	for _, label := range labels {
		node.Labels[label] = ""
	}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	w.create(node)
}

func adopting(names ...string) func(*v1.MachineDeployment) {
	return func(pool *v1.MachineDeployment) { pool.Spec.Adopt = &v1.Adopt{NodeNames: names} }
}

// planted returns the hand-made servers that still exist and, of those, how many have Drover's tags.
func (w *world) planted() (exist, tagged int) {
	for _, server := range w.cloud.Ledger() {
		if server.Created.IsZero() && server.Gone.IsZero() {
			if exist++; server.Owner.Machine != "" {
				tagged++
			}
		}
	}
	return exist, tagged
}

func TestHandMadeServersAreAdoptedAndLaterRolled(t *testing.T) {
	onClouds(t, clouds, func(w *world) { adoptAndRoll(w, 5, 3) })
}

func adoptAndRoll(w *world, servers, named int) {
	names := w.handMade(servers)
	w.start()
	w.createBase()
	w.createPool(0, adopting(names[:named]...), func(pool *v1.MachineDeployment) { pool.Spec.Replicas, pool.Spec.MaxAge = nil, "24h" })
	w.awaitSkipping(5*time.Second, "the Machines and their tags", func() bool { _, tagged := w.planted(); return tagged == named && w.poolIsReady(model.Int32(named)) })
	sameNames(w, "Machines", w.machineNames(), names[:named])
	w.restart()
	w.advance(time.Hour, 20*time.Minute)
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 0)
	for i, server := range w.cloud.Ledger() {
		equal(w, "a restart, or a cordon", server.Reboots+server.PowerOffs > 0 || w.node(server.Name).Spec.Unschedulable, false)
		equal(w, "its own tag stays", w.libvirt != nil || strings.Contains(fmt.Sprint(server.Tags), "theirs"), true)
		equal(w, "its Node is annotated", w.node(server.Name).Annotations[v1.AnnotationMachine] != "", i < named)
	}
	equal(w, "up to date", w.pool().Status.UpToDateReplicas, model.Int32(named))
	equal(w, "the difference shows", w.libvirt != nil || says(model.Condition(w.pool().Status.Conditions, v1.ConditionAdopted), v1.ReasonReady, "its type is legacy"), true)

	w.editPool(func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Version, pool.Spec.Strategy.RollingUpdate = "v1.34.2", &v1.RollingUpdate{MaxSurge: new(intstr.FromString("30%"))}
	})
	w.awaitSkipping(5*time.Second, "the rollout", func() bool {
		exist, _ := w.planted()
		return exist == servers-named && w.poolIsReady(model.Int32(named))
	})
	equal(w, "servers made", len(w.cloud.Created()), named)
	equal(w, "the first Node is left", w.node(names[0]) != nil, false)
	equal(w, "Adopted", model.Condition(w.pool().Status.Conditions, v1.ConditionAdopted).IsTrue(), true)
}

func TestNamesThatCannotBeAdoptedAreReportedAndTheRestGoAhead(t *testing.T) {
	w := newWorld(t)
	names := w.handMade(3)
	named := func(name string) string { return w.namespace + "-" + name }
	elsewhere := w.cloud.Plant(simcore.Server{ID: "elsewhere", Account: simcore.OtherToken, Name: named("elsewhere")})
	w.plantNode(elsewhere.Name, "vultr://elsewhere", elsewhere.Address)
	w.plantNode(named("api"), "", w.cloud.Plant(simcore.Server{ID: "api", Account: simcore.Token, Name: named("api")}).Address, "node-role.kubernetes.io/control-plane")
	w.cloud.Plant(simcore.Server{ID: "namesake", Account: simcore.Token, Name: named("namesake")})
	w.plantNode(named("namesake"), "", "192.0.2.1")
	w.plantNode(named("dotted.example.com"), "vultr://dotted", w.cloud.Plant(simcore.Server{ID: "dotted", Account: simcore.Token, Name: "any"}).Address)
	w.createBase()
	w.createPool(1, adopting(names[2]), func(pool *v1.MachineDeployment) { pool.Name = "rival" })
	w.createPool(8, adopting(slices.Concat(names, []string{named("typo"), elsewhere.Name, named("api"), named("namesake"), named("dotted.example.com")})...))
	w.start()
	w.awaitPoolReason(v1.ReasonAdoptionRefused)
	w.advance(time.Minute, 10*time.Second)
	refused := map[string]string{}
	for _, node := range w.pool().Status.RefusedNodes {
		refused[node.Name] = node.Message
	}
	for name, why := range map[string]string{
		names[2]: "rival names it too", named("typo"): "no Node", elsewhere.Name: "another account", named("api"): "control-plane Node", named("namesake"): "0 servers",
	} {
		equal(w, name+": "+refused[name], strings.Contains(refused[name], why), true)
	}
	_, tagged := w.planted()
	equal(w, "tagged, Ready and created", [3]int{tagged, int(w.pool().Status.ReadyReplicas), w.cloud.Calls(simcore.OpCreate)}, [3]int{3, 3, 0})
}

func TestAnAdoptionRemovesNothingAndRetainUndoesIt(t *testing.T) {
	w := newWorld(t)
	names := w.handMade(3)
	w.start()
	w.createBase()
	w.createPool(1, adopting(names...), func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
	w.awaitPoolReason(v1.ReasonUncountedMachines, "it has 3 Machines")
	w.scale(3)
	w.awaitReady(3)
	w.await("the tags", func() bool { _, tagged := w.planted(); return tagged == 3 })

	w.annotate(names[0], v1.AnnotationDeleteMachine)
	w.scale(2)
	w.awaitReady(2)
	w.advance(time.Hour, 10*time.Minute)
	exist, tagged := w.planted()
	equal(w, "exist, tagged and created", [3]int{exist, tagged, w.cloud.Calls(simcore.OpCreate)}, [3]int{3, 2, 0})
	sameNames(w, "Machines", w.machineNames(), names[1:])
}

func TestAHostIsAdoptedFromAPausedClusterAPI(t *testing.T) {
	w := newLocalMetal3World(t)
	name := w.namespace + "-old"
	w.create(&corev1.Secret{ObjectMeta: w.meta("theirs")})
	w.must(w.hosts.Patch(w.ctx, `{"spec":{"online":true,"image":{"url":"https://images.invalid/old","checksum":"a"},"userData":{"name":"theirs"},
		"consumerRef":{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"Metal3Machine","name":"m3m","namespace":"capi"}}}`, "host-3"))
	w.await("the host to be provisioned", func() bool { return len(w.cloud.Live()) == 1 })
	w.plantNode(name, "metal3://"+w.namespace+"/host-3/m3m", w.cloud.Live()[0].Address)
	w.createPool(1, adopting(name))
	w.awaitSkipping(5*time.Second, "the refusal", func() bool {
		return says(ready(w.pool().Status.Conditions), v1.ReasonAdoptionRefused, "pause its cluster")
	})

	w.must(w.hosts.Patch(w.ctx, `{"metadata":{"annotations":{"baremetalhost.metal3.io/paused":"metal3.io/capm3"}}}`, "host-3"))
	host := func(field string) string {
		return w.kubectl("", "get", "baremetalhost", "host-3", "--output", "jsonpath={"+field+"}")
	}
	w.awaitSkipping(5*time.Second, "the claim", func() bool { return w.poolIsReady(1) && host(".spec.consumerRef.kind") == v1.KindMachine })
	equal(w, "its image, and whether it is paused", fmt.Sprint(host(".spec.image.url"), strings.Contains(host(".metadata.annotations"), "paused")), "https://images.invalid/oldfalse")
	equal(w, "provisionings", len(w.cloud.Created()), 1)

	// As if the Machine were deleted before its claim had landed.
	w.stop()
	w.must(w.hosts.Patch(w.ctx, `{"spec":{"consumerRef":{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"Metal3Machine","name":"m3m","namespace":"capi"}}}`, "host-3"))
	w.kubectl("", "patch", "machines.drover.dev", name, "--subresource", "status", "--type", "merge", "--patch", `{"status":{"instance":{"tagged":null}}}`)
	w.delete(&w.machines()[0])
	w.scale(0)
	w.start()
	w.awaitSkipping(5*time.Second, "the host to be released", func() bool { return len(w.consumers()) == 0 && len(w.machines()) == 0 })
}

// refuseTags has the cloud refuse to change a server's tags, until the result is called.
func (w *world) refuseTags() (allow func()) {
	var allowed atomic.Bool
	if w.libvirt != nil {
		w.libvirt.Intercept(func(request libvirtsim.Request) error {
			if request.Procedure == "DomainSetMetadata" && !allowed.Load() {
				return libvirtsim.Error{Code: 38, Message: "Read-only file system"}
			}
			return nil
		})
	}
	w.cloud.Set(func(d *simcore.Dials) {
		d.Intercept = func(call simcore.Call) simcore.Fault {
			if call.Op == simcore.OpOther && bytes.Contains(call.Body, []byte("theirs")) && !allowed.Load() {
				return simcore.FailBefore
			}
			return simcore.NoFault
		}
	})
	return func() { allowed.Store(true) }
}

func TestAPoolThatIsDeletedBeforeItsTagsLandKeepsToItsPolicy(t *testing.T) {
	for policy, left := range map[v1.DeletionPolicy]int{v1.DeletionDelete: 0, v1.DeletionRetain: 1} {
		t.Run(string(policy), func(t *testing.T) {
			onClouds(t, []testCloud{hetznerCloud, libvirtHost}, func(w *world) {
				names := w.handMade(1)
				allow := w.refuseTags()
				w.start()
				w.createBase()
				w.createPool(1, adopting(names...), func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DeletionPolicy = policy })
				w.awaitSkipping(5*time.Second, "the refusal", func() bool {
					return says(model.Condition(w.pool().Status.Conditions, v1.ConditionUpToDate), v1.ReasonUpdateFailed, "Drover's tags")
				})
				w.delete(w.pool())
				w.await("the deletion", func() bool { m := find[v1.Machine](w, names[0]); return m == nil || m.Status.Phase == v1.PhaseDeleting })
				w.advance(time.Minute, 20*time.Second)
				equal(w, "deletes before the tags", w.cloud.Calls(simcore.OpDelete), 0)
				allow()
				w.awaitSkipping(10*time.Second, "the pool to go", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
				w.advance(5*time.Minute, time.Minute)
				exist, tagged := w.planted()
				equal(w, "servers, and those with tags", [2]int{exist, tagged}, [2]int{left, 0})
			})
		})
	}
}

func TestAnAdoptedNodeThatIsNotReadyGetsItsWholeTimeout(t *testing.T) {
	w := newWorld(t)
	names := w.handMade(3)
	editStatus(w, w.node(names[0]), func(sick *corev1.Node) {
		sick.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(time.Unix(1e9, 0))}}
	})
	w.start()
	w.createBase()
	w.createPool(3, adopting(names...))
	w.awaitSkipping(5*time.Second, "the tags", func() bool { _, tagged := w.planted(); return tagged == 3 })
	w.advance(2*time.Minute, 20*time.Second)
	equal(w, "creates, deletes and reboots", w.cloud.Calls(simcore.OpCreate)+w.cloud.Calls(simcore.OpDelete)+w.cloud.Calls(simcore.OpPower), 0)
	w.awaitSkipping(time.Minute, "its replacement", func() bool { exist, _ := w.planted(); return exist == 2 && w.poolIsReady(3) })
	equal(w, "reboots before that", w.cloud.Calls(simcore.OpPower), 1)
}

func TestOneEditRollsAPoolAndAdoptsIntoIt(t *testing.T) {
	w := newWorld(t)
	names := w.handMade(3)
	w.start()
	w.createBase()
	w.createPool(1, adopting(names[0]))
	w.awaitReady(1)
	w.editPool(func(pool *v1.MachineDeployment) {
		adopting(names...)(pool)
		pool.Spec.Replicas, pool.Spec.Template.Spec.Version = new(int32(3)), "v1.34.2"
	})
	w.awaitSkipping(5*time.Second, "the rollout", func() bool { exist, tagged := w.planted(); return exist == 2 && tagged == 2 && w.poolIsReady(3) })
	equal(w, "servers made", len(w.cloud.Created()), 1)
	equal(w, "the first is left", slices.Contains(w.machineNames(), names[0]), false)
}
