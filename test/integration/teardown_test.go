package integration

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

// runPod puts a Ready pod on a Node. With no kubelet to wait for, it goes as soon as it is evicted.
func (w *world) runPod(name, node string, edits ...func(*corev1.Pod)) {
	w.Helper()
	pod := &corev1.Pod{ObjectMeta: w.meta(name), Spec: corev1.PodSpec{
		NodeName: node, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "main", Image: "lab.invalid/pause"}},
	}}
	pod.Labels = map[string]string{"app": name}
	for _, edit := range edits {
		edit(pod)
	}
	w.create(pod)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	w.must(admin.Status().Update(w.ctx, pod))
}

func (w *world) podNames() []string {
	w.Helper()
	var list corev1.PodList
	w.must(admin.List(w.ctx, &list, client.InNamespace(w.namespace)))
	var names []string
	for _, pod := range list.Items {
		names = append(names, pod.Name)
	}
	return names
}

// protectPod gives a pod a budget that allows no eviction.
func (w *world) protectPod(name string) {
	w.Helper()
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: w.meta(name + "-budget"), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
	}}
	w.create(budget)
}

func TestBudgetBlocksADrainUntilATimeoutIsAdded(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	name := w.machineNames()[0]
	w.runPod("db", name)
	w.protectPod("db")
	w.delete(w.pool())
	w.awaitPoolReason(v1.ReasonDrainBlocked, name, "PodDisruptionBudget "+w.namespace+"/db-budget", w.namespace+"/db", "no drainTimeout")
	node := w.node(name)
	equal(w, "cordoned", node.Spec.Unschedulable, true)
	equal(w, "out of load balancers", node.Labels[corev1.LabelNodeExcludeBalancers] != "", true)

	w.advance(time.Hour, 20*time.Minute)
	w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DrainTimeout = "2h" })
	w.awaitMachineReason(name, v1.ReasonDrainBlocked, "drainTimeout ends the wait at")
	equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
	w.clock.Jump(time.Hour)
	w.await("the pool to go", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
	w.wantNothingLeft()
}

func TestStoppedServerIsNotDrained(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	name := w.machineNames()[0]
	w.runPod("db", name)
	w.protectPod("db")
	w.scale(0)
	w.awaitMachineReason(name, v1.ReasonDrainBlocked)
	w.cloud.Meddle(w.server(name).ID, func(s *simcore.Server) { s.Stopped = true })
	w.clock.Jump(31 * time.Second)
	w.awaitReady(0)
	w.wantNothingLeft()
}

func TestDeletionStepsComeInOrder(t *testing.T) {
	w := newWorld(t)
	w.up(1, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.LifecycleHooks = v1.LifecycleHooks{PreDrain: []v1.Hook{{Name: "backup", Owner: "ops"}}, PreTerminate: []v1.Hook{{Name: "wipe"}}}
	})
	name := w.machineNames()[0]
	w.await("the system priority classes", func() bool {
		return admin.Get(w.ctx, model.Key{Name: "system-node-critical"}, &schedulingv1.PriorityClass{}) == nil
	})
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.lab", VolumeHandle: "agents"}},
	}}
	w.create(volume, &corev1.PersistentVolumeClaim{ObjectMeta: w.meta("agents"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: volume.Spec.AccessModes, VolumeName: volume.Name, Resources: corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
	}})
	daemons := &appsv1.DaemonSet{ObjectMeta: w.meta("agent"), Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "agent"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "lab.invalid/pause"}}},
		},
	}}
	w.create(daemons)
	w.runPod("web", name)
	w.runPod("dns", name, func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-node-critical" })
	w.runPod("job", name, func(p *corev1.Pod) { p.Labels[v1.LabelDrain] = v1.DrainWait })
	w.runPod("skipped", name, func(p *corev1.Pod) { p.Labels[v1.LabelDrain] = v1.DrainSkip })
	w.runPod("static", name, func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"} })
	w.runPod("agent", name, func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(daemons, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		p.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "agents"}}}}
	})
	attach := func(handles ...string) {
		var attached []string
		for _, handle := range handles {
			attached = append(attached, fmt.Sprintf(`{"name":"kubernetes.io/csi/disk.lab^%s","devicePath":""}`, handle))
		}
		w.kubectl("", "patch", "node", name, "--subresource=status", "--type=merge", "--patch", `{"status":{"volumesAttached":[`+strings.Join(attached, ",")+`]}}`)
	}
	attach("agents", "webs")
	attachment := func(volume, node string) *storagev1.VolumeAttachment {
		return &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: volume}, Spec: storagev1.VolumeAttachmentSpec{
			Attacher: "disk.lab", NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume},
		}}
	}
	detaching := attachment(w.namespace+"-webs", name)
	w.create(attachment(volume.Name, name), detaching, attachment(w.namespace+"-elsewhere", "another-node"))

	w.scale(0)
	w.awaitMachineReason(name, v1.ReasonWaitingForHook, "preDrain", "backup", "ops")
	equal(w, "cordoned before the hook", w.node(name).Spec.Unschedulable, false)
	edit(w, name, func(m *v1.Machine) { m.Spec.LifecycleHooks.PreDrain = nil })

	w.await("the ordinary pod to go", func() bool { return !slices.Contains(w.podNames(), "web") })
	w.awaitMachineReason(name, v1.ReasonDraining, "to finish", "/job")
	w.advance(time.Minute, 20*time.Second)
	sameNames(w, "pods while one is waited for", w.podNames(), []string{"dns", "job", "skipped", "static", "agent"})
	w.kubectl("", "patch", "pod", "job", "--subresource=status", "--type=merge", "--patch", `{"status":{"phase":"Succeeded"}}`)

	w.awaitSkipping(5*time.Second, "the wait for volumes", func() bool { return w.machinesWith(v1.ReasonWaitingForVolumes) == 1 })
	w.awaitMachineReason(name, v1.ReasonWaitingForVolumes, "detach: kubernetes.io/csi/disk.lab^webs (")
	sameNames(w, "pods after the drain", w.podNames(), []string{"job", "skipped", "static", "agent"})
	// The Node stops listing a volume when its detach starts.
	attach("agents")
	w.awaitMachineReason(name, v1.ReasonWaitingForVolumes, "detach: "+detaching.Name+" (")
	w.delete(detaching)

	w.awaitMachineReason(name, v1.ReasonWaitingForHook, "preTerminate", "wipe")
	equal(w, "deletes before the last hook", w.cloud.Calls(simcore.OpDelete), 0)
	w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 10 * time.Minute })
	edit(w, name, func(m *v1.Machine) { m.Spec.LifecycleHooks.PreTerminate = nil })
	w.await("the delete", func() bool { return w.cloud.Calls(simcore.OpDelete) > 0 })
	w.advance(time.Minute, 30*time.Second)
	equal(w, "the Node outlasts its server", w.node(name) != nil, true)
	w.clock.Jump(10 * time.Minute)
	w.awaitAbsence("the Machine to go", func() bool { return w.poolIsReady(0) })
	w.wantNothingLeft()
}

func TestNodeThatRegistersLateIsRemoved(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 10 * time.Minute })
	w.start()
	w.createBase()
	w.createPool(1, withImage(lab.BrokenImage))
	w.awaitPoolReason(v1.ReasonNodeNotJoined)
	w.scale(0)
	w.await("the delete", func() bool { return w.cloud.Calls(simcore.OpDelete) > 0 })
	server := w.cloud.Created()[0]
	w.create(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: server.Name},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: server.Address}}},
	})
	w.clock.Jump(10 * time.Minute)
	w.awaitSkipping(30*time.Second, "the Machine to go", func() bool { return len(w.machines()) == 0 })
	w.wantNothingLeft()
}

func TestEverythingDeletedAtOnce(t *testing.T) {
	t.Parallel()
	for name, deleteAll := range map[string]func(*world){
		"objects": func(w *world) {
			w.delete(&corev1.Secret{ObjectMeta: w.meta(accountName)}, &v1.CloudAccount{ObjectMeta: w.meta(accountName)},
				&v1.WorkloadCluster{ObjectMeta: w.meta(clusterName)}, w.pool())
		},
		"namespace": func(w *world) { w.delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.up(3)
			w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 10 * time.Minute })
			deleteAll(w)
			w.await("each to say what it waits for", func() bool {
				return ready(get[v1.CloudAccount](w, accountName).Status.Conditions).Reason == v1.ReasonInUse &&
					ready(get[v1.WorkloadCluster](w, clusterName).Status.Conditions).Reason == v1.ReasonInUse &&
					strings.Contains(get[corev1.Secret](w, accountName).Annotations[v1.AnnotationWaitingFor], poolName+"-")
			})
			w.restart()
			w.awaitSkipping(2*time.Minute, "the servers to go", func() bool { return len(w.cloud.Live()) == 0 })
			w.await("everything else to go", func() bool {
				return len(w.machines()) == 0 && w.kubectl("", "get", "drover,secrets", "--output", "name") == ""
			})
			w.wantNothingLeft()
			equal(w, "servers ever created", len(w.cloud.Created()), 3)
		})
	}
}

func TestNothingCascadesFromClusterOrAccount(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	w.delete(&v1.CloudAccount{ObjectMeta: w.meta(accountName)}, &v1.WorkloadCluster{ObjectMeta: w.meta(clusterName)})
	w.advance(time.Hour, 20*time.Minute)
	equal(w, "the pool is Ready", w.poolIsReady(1), true)
	equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
}

func TestRetainLetsGo(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.up(1)
		name := w.machineNames()[0]
		edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans = v1.OrphanPolicy{Policy: v1.OrphanDelete, GracePeriod: "0s"} })
		w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DeletionPolicy = v1.DeletionRetain })
		w.delete(w.pool())
		w.await("the pool to go", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
		w.advance(2*time.Hour, 30*time.Minute)
		equal(w, "servers", len(w.cloud.Live()), 1)
		equal(w, "the server's owner", w.server(name).Owner, cloud.Owner{})
		equal(w, "cordoned", w.node(name).Spec.Unschedulable, false)
		equal(w, "orphans", get[v1.CloudAccount](w, accountName).Status.OrphanCount, 0)
	})
}

func TestOrphaningDeleteKeepsMachinesForTheNextPool(t *testing.T) {
	w := newWorld(t)
	w.up(2)
	names := w.machineNames()
	w.kubectl("", "delete", "dmd", poolName, "--cascade=orphan")
	w.advance(time.Minute, 30*time.Second)
	w.createPool(2)
	w.awaitReady(2)
	sameNames(w, "Machines", w.machineNames(), names)
	w.await("the set to be adopted", func() bool { return model.OwnedBy(&w.sets()[0], v1.KindMachineDeployment, w.pool()) })
	w.deletePool()
}

func TestPausedClusterStopsEveryAction(t *testing.T) {
	w := newWorld(t)
	w.up(2)
	names := w.machineNames()
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
	w.await("the pause to be seen", func() bool {
		c := get[v1.WorkloadCluster](w, clusterName)
		return c.Status.ObservedGeneration == c.Generation
	})
	w.scale(3)
	w.delete(get[v1.Machine](w, names[0]))
	w.afflict(notReady, names[1])
	w.awaitMachineReason(names[0], v1.ReasonPaused)
	w.awaitMachineReason(names[1], v1.ReasonNodeNotReady)
	w.advance(time.Hour, 15*time.Minute)
	equal(w, "creates, reboots and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpPower, simcore.OpDelete), 2)
	w.afflict(lab.Ailment{}, names[1])
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = false })
	w.awaitReady(3)
}

func TestSlowWatchesFailoverAndAWebhookThatStripsLabels(t *testing.T) {
	w := newWorld(t)
	var machineCreates, labelWrites atomic.Int32
	labels := regexp.MustCompile(`"labels":\{[^{}]*\}`)
	w.proxy().Set(lab.Tap{
		Stream: func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/machines") || strings.HasSuffix(r.URL.Path, "/machinesets") {
				time.Sleep(150 * time.Millisecond)
			}
		},
		Rewrite: func(r *http.Request, body []byte) []byte {
			if !strings.Contains(r.URL.Path, "/machines") {
				return body
			}
			if r.Method == http.MethodPatch && labels.Match(body) {
				labelWrites.Add(1)
			}
			return labels.ReplaceAll(body, []byte(`"labels":{}`))
		},
		After: func(r *http.Request, _ []byte, status int) bool {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/machines") && status == http.StatusCreated {
				machineCreates.Add(1)
			}
			return true
		},
	})
	w.start()
	w.createBase()
	w.createPool(6)
	w.await("the scale-up to begin", func() bool { return machineCreates.Load() > 0 })
	// The next leader starts before the last has stopped.
	next := w.launch(w.config)
	w.scale(9)
	w.await("the second scale-up to begin", func() bool { return machineCreates.Load() > 6 })
	w.stop()
	w.stopController = next
	w.await("the pool to be Ready", func() bool {
		// The old leader may have stopped between recording a create and sending it.
		return w.machinesWith(v1.ReasonReady)+w.machinesWith(v1.ReasonCreateUnsettled) == 9
	})
	w.advance(10*time.Second, 2*time.Second)
	equal(w, "sets", len(w.sets()), 1)
	equal(w, "Machines", len(w.machines()), 9)
	// A create that was under way when its sender stopped is not counted.
	atMost(w, "Machines ever created", int(machineCreates.Load()), 9)
	equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
	atMost(w, "tries to put labels back", int(labelWrites.Load()), 9*40)
}

func TestOrphaningDeleteSurvivesAStaleView(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.up(1)
	caughtUp := make(chan struct{})
	proxy.Set(lab.Tap{Stream: func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/machinedeployments") {
			<-caughtUp
		}
	}})
	w.kubectl("", "delete", "dmd", poolName, "--cascade=orphan", "--wait=false")
	w.await("the garbage collector", func() bool { return !slices.Contains(w.pool().Finalizers, metav1.FinalizerOrphanDependents) })
	w.advance(time.Minute, 20*time.Second)
	close(caughtUp)
	w.await("the pool to go", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
	w.advance(time.Minute, 20*time.Second)
	equal(w, "Ready Machines", w.machinesWith(v1.ReasonReady), 1)
	equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
}

func TestInvalidKeyStopsAPoolButNotItsDeletion(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	w.editPool(func(pool *v1.MachineDeployment) {
		withImage(newImage)(pool)
		pool.Spec.Template.Metadata.Labels = v1.Labels{"not a key": "x"}
	})
	w.awaitPoolReason(v1.ReasonInvalidConfiguration, "metadata.labels", "not a key")
	w.deletePool()
	equal(w, "servers ever created", len(w.cloud.Created()), 1)
}
