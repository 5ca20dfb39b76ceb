//go:build e2e

package autoscaler

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

const (
	// The example looks for pools in this namespace and of this cluster.
	namespace, clusterName = deploy.DefaultNamespace, "home"
	accountName            = "cloud"

	small, large = "vc2-2c-4gb", "vc2-4c-8gb"
	bootTime     = 5 * time.Second
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		w.must(w.admin.Create(w.Context(), object))
	}
}

func (w *world) kubectl(input string, arguments ...string) string {
	w.Helper()
	output, err := w.plane.Kubectl(w.Context(), []byte(input), arguments...)
	w.must(err)
	return output
}

// newPool returns a pool that the autoscaler may take down to zero.
func newPool(name string, replicas int32, zone string, types ...string) *v1.MachineDeployment {
	pool := &v1.MachineDeployment{ObjectMeta: named(name)}
	pool.Annotations = map[string]string{v1.AnnotationAutoscalerMin: "0", v1.AnnotationAutoscalerMax: "8"}
	pool.Spec.ClusterName, pool.Spec.Replicas = clusterName, &replicas
	pool.Spec.Template.Spec.Blueprint = v1.Blueprint{
		AccountName: accountName, Version: "v" + lab.KubernetesVersion, Instance: v1.Instance{Types: types, Zones: []string{zone}, Image: "2284"},
	}
	return pool
}

// up creates pools, and waits until they are Ready and have their hints.
func (w *world) up(pools ...*v1.MachineDeployment) {
	w.Helper()
	for _, pool := range pools {
		w.create(pool)
	}
	for _, pool := range pools {
		w.awaitSettled(pool.Name, *pool.Spec.Replicas)
	}
}

func (w *world) awaitSettled(name string, replicas int32) {
	w.Helper()
	w.await(fmt.Sprintf("pool %s to settle at %d", name, replicas), func() bool {
		pool := w.pool(name)
		return pool.Status.ObservedGeneration == pool.Generation && *pool.Spec.Replicas == replicas && pool.Status.Replicas == replicas &&
			model.Condition(pool.Status.Conditions, v1.ConditionReady).IsTrue() && model.Condition(pool.Status.Conditions, v1.ConditionUpToDate).IsTrue() &&
			pool.Annotations["capacity.cluster-autoscaler.kubernetes.io/memory"] != ""
	})
}

func (w *world) pool(name string) *v1.MachineDeployment {
	w.Helper()
	pool := &v1.MachineDeployment{ObjectMeta: named(name)}
	w.must(w.admin.Get(w.Context(), model.KeyOf(pool), pool))
	return pool
}

func (w *world) replicas(pool string) int32 {
	w.Helper()
	return *w.pool(pool).Spec.Replicas
}

// editInstance merges JSON into a pool's template.
func (w *world) editInstance(pool, instance string) {
	w.Helper()
	w.kubectl("", "patch", "dmd", pool, "--type=merge", `--patch={"spec":{"template":{"spec":{"instance":`+instance+`}}}}`)
}

// machines returns the names of the Machines that pass the test.
func (w *world) machines(passes func(*v1.Machine) bool) (names []string) {
	w.Helper()
	var list v1.MachineList
	w.must(w.admin.List(w.Context(), &list))
	for _, machine := range list.Items {
		if passes(&machine) {
			names = append(names, machine.Name)
		}
	}
	return names
}

// keepServing fails the test as soon as one of the Machines no longer serves.
func (w *world) keepServing(names ...string) {
	w.always = func() {
		serving := w.machines(model.Serves)
		if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(serving, name) }) {
			w.Fatalf("%v must serve, but %v do", names, serving)
		}
	}
}

func (w *world) server(name string) simcore.Server {
	w.Helper()
	servers := w.cloud.Created()
	i := slices.IndexFunc(servers, func(server simcore.Server) bool { return server.Name == name })
	if i < 0 {
		w.Fatalf("no server is named %s", name)
	}
	return servers[i]
}

// podOf returns a pod that fills a small Node's processors.
func podOf(name, memory string, nodeSelector map[string]string) (corev1.PodTemplateSpec, *metav1.LabelSelector) {
	labels := map[string]string{"app": name}
	// Drover's namespace admits no others.
	restricted := &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), RunAsNonRoot: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m"), corev1.ResourceMemory: resource.MustParse(memory)}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		NodeSelector: nodeSelector,
		Containers:   []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests}, SecurityContext: restricted}},
	}}, &metav1.LabelSelector{MatchLabels: labels}
}

func (w *world) deploy(name string, replicas int32, memory string, nodeSelector map[string]string) {
	w.Helper()
	pod, selector := podOf(name, memory, nodeSelector)
	w.create(&appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: pod}})
}

// fillEveryNode keeps each Node from looking idle, without a pod that asks for another when one fails.
func (w *world) fillEveryNode() {
	w.Helper()
	pod, selector := podOf("filler", "1Gi", nil)
	w.create(&appsv1.DaemonSet{ObjectMeta: named("filler"), Spec: appsv1.DaemonSetSpec{Selector: selector, Template: pod}})
}

// awaitRunning returns the Nodes that an application's pods run on.
func (w *world) awaitRunning(name string, count int) (nodes []string) {
	w.Helper()
	w.await(fmt.Sprintf("%d pods of %s to run", count, name), func() bool {
		var pods corev1.PodList
		w.must(w.admin.List(w.Context(), &pods, client.MatchingLabels{"app": name}, client.MatchingFields{"status.phase": string(corev1.PodRunning)}))
		nodes = nil
		for _, pod := range pods.Items {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		return len(nodes) == count
	})
	return nodes
}
