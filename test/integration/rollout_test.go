package integration

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

const newImage = "2285"

func withBudget(surge, unavailable int32) func(*v1.MachineDeployment) {
	return func(pool *v1.MachineDeployment) {
		pool.Spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxSurge: new(intstr.FromInt32(surge)), MaxUnavailable: new(intstr.FromInt32(unavailable))}
	}
}

// fewestServing follows every change to the Machines from now on, and returns the fewest that ever served.
func (w *world) fewestServing() func() int {
	w.Helper()
	var list v1.MachineList
	w.must(admin.List(w.ctx, &list, client.InNamespace(w.namespace)))
	changes, err := admin.Watch(context.WithoutCancel(w.ctx), &v1.MachineList{}, client.InNamespace(w.namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	w.must(err)
	w.Cleanup(changes.Stop)
	serving := map[string]bool{}
	note := func(machine *v1.Machine, exists bool) {
		delete(serving, machine.Name)
		if exists && !model.Deleting(machine) && ready(machine.Status.Conditions).IsTrue() {
			serving[machine.Name] = true
		}
	}
	for i := range list.Items {
		note(&list.Items[i], true)
	}
	var fewest atomic.Int64
	fewest.Store(int64(len(serving)))
	go func() {
		for change := range changes.ResultChan() {
			if machine, ok := change.Object.(*v1.Machine); ok {
				note(machine, change.Type != watch.Deleted)
				fewest.Store(min(fewest.Load(), int64(len(serving))))
			}
		}
	}()
	return func() int { return int(fewest.Load()) }
}

func (w *world) sets() []v1.MachineSet {
	w.Helper()
	var list v1.MachineSetList
	w.must(admin.List(w.ctx, &list, client.InNamespace(w.namespace)))
	return list.Items
}

// settle waits until the controller has seen the pool's latest spec, and lets some time pass.
func (w *world) settle() {
	w.Helper()
	w.await("the edit to be seen", func() bool { pool := w.pool(); return pool.Status.ObservedGeneration == pool.Generation })
	w.advance(time.Minute, 15*time.Second)
}

func (w *world) awaitPoolCondition(kind, reason string, words ...string) {
	w.Helper()
	w.await(fmt.Sprintf("the pool's %s to show %s %q", kind, reason, words), func() bool {
		return says(model.Condition(w.pool().Status.Conditions, kind), reason, words...)
	})
}

// awaitRolled waits until the pool is Ready and that many servers have ever been created.
func (w *world) awaitRolled(replicas int32, created int) {
	w.Helper()
	w.awaitSkipping(2*time.Second, "the rollout to end", func() bool { return len(w.cloud.Created()) >= created && w.poolIsReady(replicas) })
	equal(w, "servers ever created", len(w.cloud.Created()), created)
	equal(w, "servers", len(w.cloud.Live()), int(replicas))
}

func TestRolloutKeepsItsBudget(t *testing.T) {
	w := newWorld(t)
	w.up(8, withBudget(2, 0))
	w.cloud.Set(func(d *simcore.Dials) { d.DeleteTime = 8 * time.Second })
	fewest := w.fewestServing()
	w.editPool(withImage(newImage))
	w.awaitRolled(8, 16)
	equal(w, "most servers at once", w.cloud.Peak(), 10)
	equal(w, "fewest serving", fewest(), 8)
	for _, server := range w.cloud.Live() {
		equal(w, "image", server.Image, newImage)
	}
}

func TestRolloutToABadImageStallsAndReverts(t *testing.T) {
	w := newWorld(t)
	w.up(3)
	old, firstSet := w.machineNames(), w.sets()[0].Name
	outdatedTaints := func() (count int) {
		for _, name := range old {
			if slices.ContainsFunc(w.node(name).Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintOutdated }) {
				count++
			}
		}
		return count
	}
	w.editPool(withImage(lab.BrokenImage))
	w.awaitPoolReason(v1.ReasonNodeNotJoined)
	w.await("the old Nodes to be avoided", func() bool { return outdatedTaints() == 3 })
	w.advance(time.Hour, 6*time.Minute)
	w.awaitPoolCondition(v1.ConditionStalled, v1.ReasonProgressDeadlineExceeded, "Machine pool-")

	w.editPool(withImage(w.on.instance.Image))
	w.awaitSkipping(2*time.Second, "the revert", func() bool { return w.poolIsReady(3) && outdatedTaints() == 0 })
	sameNames(w, "Machines", w.machineNames(), old)
	for _, server := range w.cloud.Created() {
		equal(w, server.Name+" is gone", !server.Gone.IsZero(), server.Image == lab.BrokenImage)
	}
	equal(w, "sets", len(w.sets()), 2)
	equal(w, "the first set's revision", get[v1.MachineSet](w, firstSet).Annotations[v1.AnnotationRevision], "3")
}

func TestInPlaceEditsReplaceNothing(t *testing.T) {
	w := newWorld(t)
	w.up(2, func(pool *v1.MachineDeployment) {
		pool.Labels = map[string]string{"only": "on-the-pool"}
		template := &pool.Spec.Template
		template.Metadata.Labels = v1.Labels{"tier": "web", "old": "x"}
		template.Spec.NodeLabels = v1.Labels{"node-role.kubernetes.io/worker": "", "old": "x"}
		template.Spec.Taints = []v1.Taint{{Key: "old", Effect: corev1.TaintEffectNoSchedule}}
	})
	name := w.machineNames()[0]
	equal(w, "the taint is in the user data", strings.Contains(string(w.server(name).UserData), "key: old"), true)
	w.kubectl("", "label", "node", name, "theirs=kept")
	w.kubectl("", "taint", "node", name, "theirs:NoExecute")
	w.kubectl("", "label", "dma", name, "theirs=kept")

	const awkward = "\"quoted\" $(id)\nsecond line é"
	w.editPool(func(pool *v1.MachineDeployment) {
		spec := &pool.Spec.Template.Spec
		pool.Spec.Template.Metadata.Labels = v1.Labels{"tier": "api"}
		spec.NodeLabels, spec.NodeAnnotations = v1.Labels{"node-role.kubernetes.io/worker": "", "new": "y"}, v1.Texts{"note": awkward}
		spec.Taints, spec.DrainTimeout = []v1.Taint{{Key: "new", Value: "y", Effect: corev1.TaintEffectNoSchedule}}, "3m"
		// Defaults, spelled out.
		spec.Version, spec.Bootstrap, spec.DeletionPolicy = "1.34.3", &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{}}, v1.DeletionDelete
		spec.Instance.CapacityTypes, spec.Instance.Vultr = []v1.CapacityType{v1.OnDemand}, &v1.VultrInstance{}
		withBudget(1, 0)(pool)
	})
	w.kubectl("", "patch", "dmd", poolName, "--type=merge", "--patch", `{"spec":{"template":{"spec":{"instance":{"vultr":{"bareMetal":false},"image":2284}}}}}`)
	edit(w, accountName, func(s *corev1.Secret) { s.StringData = map[string]string{"token": simcore.Token, "rotated": "yes"} })
	w.await("the Node to follow", func() bool { return w.node(name).Labels["new"] == "y" })
	w.settle()

	node, machine := w.node(name), get[v1.Machine](w, name)
	want := lab.Registration(w.server(name)).Labels
	delete(want, "old")
	delete(want, v1.LabelMachineID)
	want["new"], want["node-role.kubernetes.io/worker"], want["theirs"] = "y", "", "kept"
	equal(w, "the Node's labels", fmt.Sprint(node.Labels), fmt.Sprint(want))
	equal(w, "the Node's annotation", node.Annotations["note"], awkward)
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	sameNames(w, "the Node's taints", taints, []string{"theirs:NoExecute", "new=y:NoSchedule"})
	equal(w, "the Machine's labels", fmt.Sprint(machine.Labels["tier"], machine.Labels["theirs"], machine.Labels["old"], machine.Labels["only"]), "apikept")
	equal(w, "the Machine's timeout", machine.Spec.DrainTimeout, "3m")
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 2)
	equal(w, "sets", len(w.sets()), 1)
}

func TestDroppingReplicasKeepsThem(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]string{
		"client-side": {"apply"}, "server-side": {"apply", "--server-side"}, "replace": {"replace"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			// Machines that wait for capacity are as good for this, and cheaper.
			w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = func(string, string) bool { return true } })
			w.start()
			w.createBase()
			manifest := func(replicas string) string {
				return fmt.Sprintf(`{apiVersion: drover.dev/v1, kind: MachineDeployment, metadata: {name: pool}, spec: {%s paused: true, clusterName: home,
template: {spec: {accountName: cloud, version: v1.34.3, instance: {types: [vc2-2c-4gb], zones: [ewr], image: 2284}}}}}`, replicas)
			}
			first := command
			if name == "replace" {
				first = []string{"create"}
			}
			w.kubectl("---\n"+manifest("replicas: 20,"), append(first, "-f", "-")...)
			w.await("20 Machines", func() bool { return w.machinesWith(v1.ReasonInsufficientCapacity) == 20 })
			w.settle()
			names := w.machineNames()
			w.kubectl("---\n"+manifest(""), append(command, "-f", "-")...)
			w.await("replicas to be refilled", func() bool { return w.pool().Spec.Replicas != nil })
			w.settle()
			equal(w, "replicas", *w.pool().Spec.Replicas, 20)
			sameNames(w, "Machines", w.machineNames(), names)
		})
	}
}

func TestMarkedMachineGoesMidRollout(t *testing.T) {
	w := newWorld(t)
	w.up(4)
	old := w.machineNames()
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 15 * time.Minute })
	w.editPool(withImage(newImage))
	w.awaitPoolReason(v1.ReasonInstanceStarting)
	// As the autoscaler does it: an update of the Machine, then a patch of the scale.
	marked := w.cloud.Created()[2].Name
	w.annotate(marked, v1.AnnotationDeleteMachine)
	w.settle()
	equal(w, "deletes for the mark alone", w.cloud.Calls(simcore.OpDelete), 0)
	w.kubectl("", "scale", "dmd", poolName, "--replicas=3")
	w.await("the marked Machine to go", func() bool { return find[v1.Machine](w, marked) == nil })
	w.settle()
	for _, name := range old {
		equal(w, name+" is gone", !w.server(name).Gone.IsZero(), name == marked)
	}
}

func TestPlacementFallsBackAndSpreads(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) {
		d.SoldOut = func(plan, region string) bool { return plan != "vc2-4c-8gb" || region != "ord" }
	})
	w.up(10, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Instance.Types, pool.Spec.Template.Spec.Instance.Zones = []string{"vc2-2c-4gb", "vc2-4c-8gb"}, []string{"ewr", "ord"}
	})
	atMost(w, "refusals", w.cloud.Refusals(), 10)
	w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = nil })
	w.advance(10*time.Minute, 5*time.Minute)
	equal(w, "servers after capacity came back", len(w.cloud.Created()), 10)

	w.scale(12)
	w.awaitReady(12)
	for _, server := range w.cloud.Created()[10:] {
		equal(w, "a new server's placement", server.Type+" "+server.Zone, "vc2-2c-4gb ewr")
	}
	w.scale(4)
	w.awaitSkipping(time.Second, "the scale-down", func() bool { return w.poolIsReady(4) })
	equal(w, "servers left in the emptier zone", len(slices.DeleteFunc(w.cloud.Live(), func(s simcore.Server) bool { return s.Zone != "ewr" })), 2)

	// Only those whose placement is no longer listed are replaced.
	w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Zones = []string{"lax", "ewr"} })
	w.awaitRolled(4, 14)
	w.await("the autoscaler to see no rollout", func() bool {
		sets := w.sets()
		const revision = "machinedeployment.clusters.x-k8s.io/revision"
		return len(sets) == 2 && sets[0].Annotations[revision] == sets[1].Annotations[revision]
	})
}

func TestPauseWindowsAndProtectionHoldARollout(t *testing.T) {
	w := newWorld(t)
	w.up(2)
	protected := w.machineNames()[0]
	w.annotate(protected, v1.AnnotationDoNotDisrupt)
	w.editPool(func(pool *v1.MachineDeployment) {
		withImage(newImage)(pool)
		pool.Spec.Paused, pool.Spec.Replicas = true, new(int32(3))
	})
	w.awaitReady(3)
	w.awaitPoolCondition(v1.ConditionUpToDate, v1.ReasonPaused)
	equal(w, "the image of a Machine added while paused", w.cloud.Created()[2].Image, "2284")

	opens := w.clock.Now().UTC().Add(3 * time.Hour).Truncate(time.Minute)
	w.editPool(func(pool *v1.MachineDeployment) {
		pool.Spec.Paused = false
		pool.Spec.MaintenanceWindows = []v1.Window{{Start: opens.Format("15:04"), Duration: "2h", TimeZone: "Mars/Olympus"}}
	})
	w.awaitPoolReason(v1.ReasonInvalidConfiguration, "spec.maintenanceWindows[0].timeZone")
	w.settle()
	w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.MaintenanceWindows[0].TimeZone = "" })
	w.awaitPoolCondition(v1.ConditionUpToDate, v1.ReasonOutsideWindow)
	equal(w, "the next window", w.pool().Status.NextWindow.UTC(), opens)
	w.advance(2*time.Hour, time.Hour)
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 3)

	w.clock.Jump(time.Hour)
	w.awaitRolled(3, 5)
	w.awaitPoolCondition(v1.ConditionUpToDate, v1.ReasonProtected, protected)
}

func TestReplacementOnDemandAndByAge(t *testing.T) {
	w := newWorld(t)
	w.up(2, withBudget(1, 1))
	fewest := w.fewestServing()
	chosen := w.machineNames()[0]
	w.annotate(chosen, v1.AnnotationReplaceMachine)
	w.awaitRolled(2, 3)
	equal(w, "the chosen one is gone", find[v1.Machine](w, chosen) == nil, true)
	equal(w, "fewest serving, with the successor up first", fewest(), 2)

	w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.RestartAfter = model.Time(w.clock.Now().Add(time.Second)) })
	w.awaitRolled(2, 5)
	w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.MaxAge = "24h" })
	w.advance(23*time.Hour, 12*time.Hour)
	equal(w, "servers before their time", len(w.cloud.Created()), 5)
	w.clock.Jump(time.Hour)
	w.awaitRolled(2, 7)
}

func TestMinReadySecondsPacesARolloutAndHistoryIsPruned(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	w.clock.Jump(time.Hour)
	w.editPool(func(pool *v1.MachineDeployment) {
		withImage(newImage)(pool)
		pool.Spec.MinReadySeconds, pool.Spec.RevisionHistoryLimit = 600, new(int32(0))
	})
	w.await("the successor", func() bool { return w.machinesWith(v1.ReasonReady) == 2 })
	w.advance(5*time.Minute, time.Minute)
	equal(w, "deletes before it is available", w.cloud.Calls(simcore.OpDelete), 0)
	w.clock.Jump(5 * time.Minute)
	w.awaitRolled(1, 2)
	w.await("the old set to be pruned", func() bool { return len(w.sets()) == 1 })
}

func TestSetOfItsOwnWaitsForDeletes(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	set := &v1.MachineSet{ObjectMeta: w.meta("solo")}
	set.Spec.PoolSpec = v1.PoolSpec{ClusterName: clusterName, Template: v1.MachineTemplate{Spec: w.templateSpec()}}
	w.create(set)
	w.await("its one Machine", func() bool { return w.machinesWith(v1.ReasonReady) == 1 })
	edit(w, "solo", func(s *v1.MachineSet) { s.Spec.Template.Spec.Instance.Image = newImage })
	w.await("it to say why it waits", func() bool {
		return model.Condition(get[v1.MachineSet](w, "solo").Status.Conditions, v1.ConditionUpToDate).Reason == v1.ReasonWaitingForDelete
	})
	w.advance(time.Hour, 30*time.Minute)
	equal(w, "servers", len(w.cloud.Created()), 1)
	w.delete(&w.machines()[0])
	w.await("a new one", func() bool { live := w.cloud.Live(); return len(live) == 1 && live[0].Image == newImage })
	w.delete(set)
	w.await("the set to go", func() bool { return find[v1.MachineSet](w, "solo") == nil })
	w.wantNothingLeft()
}

func TestWhatTheAutoscalerReads(t *testing.T) {
	w := newWorld(t)
	const capacity = "capacity.cluster-autoscaler.kubernetes.io/"
	w.up(2, func(pool *v1.MachineDeployment) {
		pool.Spec.Replicas = nil
		pool.Annotations = map[string]string{v1.AnnotationAutoscalerMin: "2", v1.AnnotationAutoscalerMax: "9", capacity + "ephemeral-disk": "10Gi"}
		pool.Spec.Template.Metadata.Labels = v1.Labels{"discovered": "by-this"}
		pool.Spec.Template.Spec.NodeLabels = v1.Labels{"b": "2", "a": "1"}
		pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "k", Value: "v", Effect: corev1.TaintEffectNoSchedule}}
	})
	w.await("the capacity", func() bool { return w.pool().Annotations[capacity+"cpu"] != "" })
	pool, set := w.pool(), w.sets()[0]
	for key, want := range map[string]string{"cpu": "2", "memory": "3688Mi", "ephemeral-disk": "10Gi",
		"labels": "a=1,b=2,drover.dev/capacity-type=OnDemand,drover.dev/pool=pool,node.kubernetes.io/instance-type=vc2-2c-4gb,topology.kubernetes.io/zone=ewr", "taints": "k=v:NoSchedule"} {
		equal(w, key, pool.Annotations[capacity+key], want)
	}
	equal(w, "the set's owner", model.OwnedBy(&set, v1.KindMachineDeployment, pool), true)
	equal(w, "the set's labels", set.Labels["discovered"]+" "+set.Labels["cluster.x-k8s.io/deployment-name"], "by-this "+poolName)
	for _, selector := range []*metav1.LabelSelector{pool.Spec.Selector, set.Spec.Selector} {
		selected := w.kubectl("", "get", "dma", "--selector", metav1.FormatLabelSelector(selector), "--output", "jsonpath={.items[*].metadata.name}")
		sameNames(w, "selected Machines", strings.Fields(selected), w.machineNames())
	}
	for _, machine := range w.machines() {
		equal(w, "the Machine's owner", model.OwnedBy(&machine, v1.KindMachineSet, &set), true)
		w.await("the Node to name its Machine", func() bool {
			annotations := w.node(machine.Name).Annotations
			return annotations["drover.dev/machine"] == machine.Name && annotations["drover.dev/cluster-namespace"] == w.namespace
		})
	}
	scale := w.kubectl("", "get", "dmd", poolName, "--subresource=scale", "--output", "jsonpath={.spec.replicas} {.status.replicas} {.status.selector}")
	equal(w, "the scale", scale, "2 2 drover.dev/deployment-name=pool")
	equal(w, "failureMessage is absent", regexp.MustCompile(`failureMessage`).MatchString(w.kubectl("", "get", "dma", "--output", "json")), false)

	w.editPool(func(pool *v1.MachineDeployment) {
		pool.Spec.Replicas, pool.Spec.Template.Spec.Instance.Types = new(int32(0)), []string{"vc2-4c-8gb"}
	})
	w.await("the capacity to follow the type", func() bool { return w.pool().Annotations[capacity+"cpu"] == "4" })
}
