package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// The names of the objects that createBase and createPool make. The Secret has the account's name.
const (
	accountName = "cloud"
	clusterName = "home"
	poolName    = "pool"
)

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		w.must(admin.Create(w.ctx, object))
	}
}

func (w *world) delete(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		w.must(client.IgnoreNotFound(admin.Delete(w.ctx, object)))
	}
}

// find returns nil if the object does not exist.
func find[T any, O kube.Object[T]](w *world, name string) O {
	w.Helper()
	object, err := kube.Find[T, O](w.ctx, admin, model.Key{Namespace: w.namespace, Name: name})
	w.must(err)
	return object
}

func get[T any, O kube.Object[T]](w *world, name string) O {
	w.Helper()
	object := find[T, O](w, name)
	if object == nil {
		w.Fatalf("%T %s does not exist", object, name)
	}
	return object
}

// edit changes the latest version of an object.
func edit[T any, O kube.Object[T]](w *world, name string, change func(O)) {
	w.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	w.must(retry.RetryOnConflict(backoff, func() error {
		object := get[T, O](w, name)
		return kube.Patch(w.ctx, admin, object, func() { change(object) })
	}))
}

// editStatus changes an object's status, whoever has written to the object since it was read.
func editStatus[T any, O kube.Object[T]](w *world, object O, change func(O)) {
	w.Helper()
	patch := client.MergeFrom(O(object.DeepCopy()))
	change(object)
	w.must(admin.Status().Patch(w.ctx, object, patch))
}

func (w *world) kubectl(input string, arguments ...string) string {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	output, err := plane.Kubectl(ctx, []byte(input), append([]string{"--namespace", w.namespace}, arguments...)...)
	w.must(err)
	return output
}

func (w *world) createAccount(token string) {
	w.Helper()
	spec := v1.CloudAccountSpec{Provider: w.on.provider, SecretRef: &v1.SecretRef{Name: accountName}, Endpoint: w.endpoint}
	if w.on.provider == v1.ProviderLibvirt {
		spec.Endpoint, spec.Libvirt = "", libvirtsim.Account(w.endpoint)
	}
	w.create(&corev1.Secret{ObjectMeta: w.meta(accountName), StringData: w.on.secret(token)}, &v1.CloudAccount{ObjectMeta: w.meta(accountName), Spec: spec})
}

func (w *world) createLocalCluster() {
	w.Helper()
	w.create(&v1.WorkloadCluster{ObjectMeta: w.meta(clusterName), Spec: v1.WorkloadClusterSpec{Local: true}})
}

func (w *world) createBase() {
	w.Helper()
	w.createAccount(simcore.Token)
	w.createLocalCluster()
}

func (w *world) setToken(token string) {
	w.Helper()
	edit(w, accountName, func(s *corev1.Secret) { s.StringData = w.on.secret(token) })
}

func (w *world) setSettleTimeout(timeout v1.Duration) {
	w.Helper()
	edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.CreateSettleTimeout = timeout })
}

func (w *world) templateSpec() v1.MachineTemplateSpec {
	return v1.MachineTemplateSpec{Blueprint: v1.Blueprint{AccountName: accountName, Version: "v1.34.3", Instance: *w.on.instance.DeepCopy()}}
}

func (w *world) createPool(replicas int32, edits ...func(*v1.MachineDeployment)) {
	w.Helper()
	pool := &v1.MachineDeployment{ObjectMeta: w.meta(poolName)}
	pool.Spec.PoolSpec = v1.PoolSpec{ClusterName: clusterName, Replicas: &replicas, Template: v1.MachineTemplate{Spec: w.templateSpec()}}
	for _, edit := range edits {
		edit(pool)
	}
	w.create(pool)
}

func withImage(image v1.Image) func(*v1.MachineDeployment) {
	return func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Image = image }
}

// withoutSurge leaves no room for a stand-in while a create is in doubt, so that creates can be counted.
func withoutSurge(pool *v1.MachineDeployment) {
	pool.Spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
}

func (w *world) pool() *v1.MachineDeployment {
	w.Helper()
	return get[v1.MachineDeployment](w, poolName)
}

func (w *world) editPool(change func(*v1.MachineDeployment)) {
	w.Helper()
	edit(w, poolName, change)
}

func (w *world) scale(replicas int32) {
	w.Helper()
	w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.Replicas = &replicas })
}

func (w *world) annotate(machine, key string) {
	w.Helper()
	edit(w, machine, func(m *v1.Machine) { model.Annotate(m, key, "true") })
}

// machines returns the namespace's Machines, by name.
func (w *world) machines() []v1.Machine {
	w.Helper()
	var list v1.MachineList
	w.must(admin.List(w.ctx, &list, client.InNamespace(w.namespace)))
	return list.Items
}

func (w *world) machineNames() []string {
	w.Helper()
	var names []string
	for _, machine := range w.machines() {
		names = append(names, machine.Name)
	}
	return names
}

// machinesWith counts the Machines whose Ready condition has the reason.
func (w *world) machinesWith(reason string) int {
	w.Helper()
	return len(slices.DeleteFunc(w.machines(), func(m v1.Machine) bool { return ready(m.Status.Conditions).Reason != reason }))
}

// server returns the latest server of that name.
func (w *world) server(name string) simcore.Server {
	w.Helper()
	for _, server := range slices.Backward(w.cloud.Created()) {
		if server.Name == name {
			return server
		}
	}
	w.Fatalf("no server is named %s", name)
	return simcore.Server{}
}

// node returns nil if the Node does not exist.
func (w *world) node(name string) *corev1.Node {
	w.Helper()
	node, err := kube.Find[corev1.Node](w.ctx, admin, model.Key{Name: name})
	w.must(err)
	return node
}

// tokens counts the published join tokens of the Machines that servers were created for.
func (w *world) tokens() int {
	w.Helper()
	var list corev1.SecretList
	w.must(admin.List(w.ctx, &list, client.InNamespace(metav1.NamespaceSystem), client.HasLabels{v1.LabelMachineID}))
	servers := w.cloud.Created()
	return len(slices.DeleteFunc(list.Items, func(token corev1.Secret) bool {
		return !slices.ContainsFunc(servers, func(s simcore.Server) bool { return s.Owner.Machine == token.Labels[v1.LabelMachineID] })
	}))
}

func ready(conditions []metav1.Condition) model.Verdict {
	return model.Condition(conditions, v1.ConditionReady)
}

func (w *world) poolIsReady(replicas int32) bool {
	w.Helper()
	pool := w.pool()
	return pool.Status.ObservedGeneration == pool.Generation && ready(pool.Status.Conditions).IsTrue() && pool.Status.ReadyReplicas == replicas
}

func (w *world) awaitReady(replicas int32) {
	w.Helper()
	w.await(fmt.Sprintf("the pool to be Ready with %d Machines", replicas), func() bool { return w.poolIsReady(replicas) })
}

// awaitPoolReason waits until the pool's Ready has the reason, and its message all the words.
func (w *world) awaitPoolReason(reason string, words ...string) {
	w.Helper()
	w.await(fmt.Sprintf("the pool to show %s %q", reason, words), func() bool { return says(ready(w.pool().Status.Conditions), reason, words...) })
}

func (w *world) awaitMachineReason(name, reason string, words ...string) {
	w.Helper()
	w.await(fmt.Sprintf("%s to show %s %q", name, reason, words), func() bool {
		return says(ready(get[v1.Machine](w, name).Status.Conditions), reason, words...)
	})
}

func says(verdict model.Verdict, reason string, words ...string) bool {
	return verdict.Reason == reason && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(verdict.Message, word) })
}

// deletePool deletes the pool, waits until it is gone, and checks that it left nothing.
func (w *world) deletePool() {
	w.Helper()
	w.delete(w.pool())
	w.await("the pool to be gone", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
	w.wantNothingLeft()
}

func (w *world) wantNothingLeft() {
	w.Helper()
	equal(w, "Machines", len(w.machines()), 0)
	equal(w, "servers", len(w.cloud.Live()), 0)
	equal(w, "join tokens", w.tokens(), 0)
	for _, server := range w.cloud.Created() {
		if w.node(server.Name) != nil {
			w.Errorf("Node %s is left", server.Name)
		}
	}
}

// destroy deletes a server behind Drover's back.
func (w *world) destroy(name string) {
	w.Helper()
	now := w.clock.Now()
	w.cloud.Meddle(w.server(name).ID, func(s *simcore.Server) { s.Gone = now })
}

// nextListing lets enough time pass for an account at rest to list again.
func (w *world) nextListing() { w.advance(31*time.Second, 31*time.Second) }

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func atMost(w *world, what string, got, limit int) {
	w.Helper()
	if got > limit {
		w.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

func sameNames(w *world, what string, got, want []string) {
	w.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}
