package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

// Who makes a change, other than a process.
const (
	operator  = "operator"
	collector = "collector"
	restorer  = "restore"
)

const copyPrefix = "copy-of-"

func metadata(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (w *world) apply(object client.Object) {
	_, _ = w.store.create(operator, object) // It may exist already.
}

// edit changes an object, if it exists.
func edit[O client.Object](w *world, name string, change func(O)) {
	if stored := w.store.objects[kindOf(*new(O))][name]; stored != nil {
		wanted := clone(stored)
		change(wanted.(O))
		w.store.update(operator, stored, wanted, false)
	}
}

func (w *world) applyBase() {
	w.apply(&corev1.Secret{ObjectMeta: metadata(accountName), Data: w.provider.secret(simcore.Token)})
	w.apply(&v1.CloudAccount{ObjectMeta: metadata(accountName), Spec: v1.CloudAccountSpec{
		Provider: w.provider.name, SecretRef: &v1.SecretRef{Name: accountName}, Endpoint: cloudURL, CreateSettleTimeout: v1.Duration(w.settle.String()),
		Orphans: v1.OrphanPolicy{Policy: oneOf(w, v1.OrphanReport, v1.OrphanDelete), GracePeriod: v1.Duration(orphanGrace.String()), MaxDeletes: 100},
	}})
	cluster := &v1.WorkloadCluster{ObjectMeta: metadata(clusterName), Spec: v1.WorkloadClusterSpec{Local: true, Infrastructure: w.provider.infrastructure}}
	if w.plane != nil {
		cluster.Spec.Local, cluster.Spec.ControlPlane = false, &v1.ControlPlane{Endpoint: strings.TrimPrefix(clusterURL, "https://")}
	}
	cluster.Spec.ServingCertificates.Approval = v1.ApprovalNone
	w.apply(cluster)
	w.apply(&v1.MachineHealthCheck{ObjectMeta: metadata("quick"), Spec: v1.MachineHealthCheckSpec{
		ClusterName: clusterName, NodeStartupTimeout: "2m", MaxUnhealthy: new(intstr.FromString(oneOf(w, "40%", "100%"))),
		UnhealthyConditions: []v1.UnhealthyCondition{
			{Type: "Ready", Status: corev1.ConditionFalse, Timeout: "30s"}, {Type: "Ready", Status: corev1.ConditionUnknown, Timeout: "30s"},
		},
	}})
}

func (w *world) setToken(token string) {
	edit(w, accountName, func(s *corev1.Secret) { s.Data = w.provider.secret(token) })
}

func (w *world) poolSpec(replicas int32) v1.PoolSpec {
	spec := v1.PoolSpec{ClusterName: clusterName, Replicas: &replicas}
	spec.Template.Spec.Blueprint = v1.Blueprint{AccountName: accountName, Version: firstVersion, Instance: v1.Instance{
		Types: w.provider.types, Zones: w.provider.zones, Image: w.provider.image, Vultr: w.provider.vultr, Metal3: w.provider.metal3,
	}}
	return spec
}

// addPool applies a deployment or a set of its own.
func (w *world) addPool() {
	spec := w.poolSpec(1 + w.chance.Int32N(3))
	switch {
	case time.Now().Before(w.wholeSince):
	case w.odds(0.75):
		w.apply(&v1.MachineDeployment{ObjectMeta: metadata("web"), Spec: v1.MachineDeploymentSpec{PoolSpec: spec}})
	default:
		w.apply(&v1.MachineSet{ObjectMeta: metadata("batch"), Spec: v1.MachineSetSpec{PoolSpec: spec}})
	}
}

func poolsOf(o objects) []v1.Pool {
	var pools []v1.Pool
	for _, deployment := range all[*v1.MachineDeployment](o) {
		pools = append(pools, deployment)
	}
	for _, set := range all[*v1.MachineSet](o) {
		if set.Spec.DeploymentName == "" {
			pools = append(pools, set)
		}
	}
	return pools
}

func poolOf(o objects, machine *v1.Machine) v1.Pool {
	ref := model.PoolOf(machine)
	pool, _ := o[ref.Kind][ref.Name].(v1.Pool)
	return pool
}

func (w *world) editPool(stored v1.Pool, change func(v1.Pool)) {
	wanted := clone(stored).(v1.Pool)
	change(wanted)
	w.store.update(operator, stored, wanted, false)
}

// somePool edits one of the pools.
func somePool(change func(*world, *v1.PoolSpec)) func(*world) {
	return func(w *world) {
		if pools := poolsOf(w.store.objects); len(pools) > 0 {
			w.editPool(oneOf(w, pools...), func(pool v1.Pool) { change(w, pool.PoolSpec()) })
		}
	}
}

func scale(w *world, spec *v1.PoolSpec) { spec.Replicas = new(w.chance.Int32N(5)) }

func roll(w *world, spec *v1.PoolSpec) {
	template := &spec.Template.Spec
	switch what := oneOf(w, "version", "version", "types", "labels"); what {
	case "version":
		template.Version, template.Instance.Image = fmt.Sprint("v1.34.", w.chance.IntN(3)), w.provider.image
	case "types":
		template.Instance.Types = []string{oneOf(w, w.provider.types...)}
	default:
		template.NodeLabels = map[string]string{"edit": fmt.Sprint(w.chance.IntN(100))}
	}
	w.note(operator, "edits a template: version %s, types %v, labels %v", template.Version, template.Instance.Types, template.NodeLabels)
}

func misconfigure(w *world, spec *v1.PoolSpec) {
	spec.Template.Spec.Instance.Image = oneOf[v1.Image](w, simcore.MissingImage, lab.BrokenImage)
}

func (w *world) deletePool() {
	if pools := poolsOf(w.store.objects); len(pools) > 0 && !time.Now().Before(w.wholeSince) {
		w.store.delete(operator, oneOf(w, pools...))
	}
}

// someMachine acts on a Machine, and more often on one that is on its way in.
func someMachine(act func(*world, *v1.Machine)) func(*world) {
	return func(w *world) {
		machines := slices.DeleteFunc(all[*v1.Machine](w.store.objects), isCopy)
		if young := slices.DeleteFunc(slices.Clone(machines), func(m *v1.Machine) bool { return m.Spec.ProviderID != "" }); len(young) > 0 && w.odds(0.6) {
			machines = young
		}
		if len(machines) > 0 {
			act(w, oneOf(w, machines...))
		}
	}
}

func deleteMachine(w *world, m *v1.Machine) { w.store.delete(operator, m) }

func replaceMachine(w *world, m *v1.Machine) {
	w.note(operator, "asks for %s to be replaced", m.Name)
	edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationReplaceMachine, "true") })
}

func isCopy(m *v1.Machine) bool { return strings.HasPrefix(m.Name, copyPrefix) }

// copyMachine applies a Machine's manifest under another name and without a pool, and soon deletes that.
func copyMachine(w *world, m *v1.Machine) {
	if m.Spec.ProviderID == "" || !model.Stamped(m) {
		return
	}
	duplicate := w.applyCopy(m)
	w.after(w.between(time.Second, 20*time.Second), nil, "delete "+duplicate.Name, func() {
		if stored := named[*v1.Machine](w.store.objects, duplicate.Name); stored != nil {
			w.store.delete(operator, stored)
		}
	})
}

func (w *world) applyCopy(m *v1.Machine) *v1.Machine {
	duplicate := m.DeepCopy()
	duplicate.Name, duplicate.OwnerReferences, duplicate.Spec.SetName, duplicate.Spec.DeploymentName = copyPrefix+m.Name, nil, "", ""
	w.apply(duplicate)
	return duplicate
}

func (w *world) pause() {
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = true })
	w.lasting("the cluster is paused", w.unpause)
}

func (w *world) unpause() {
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Paused = false })
}

// mend does what the manual leaves to an operator once the faults have stopped.
func (w *world) mend() {
	w.setToken(simcore.Token)
	w.unpause()
	w.dropSafeguards()
	for _, pool := range poolsOf(w.store.objects) {
		w.editPool(pool, func(pool v1.Pool) {
			pool.PoolSpec().Template.Spec.Instance.Image = w.provider.image
			switch reason := model.Condition(pool.PoolStatus().Conditions, v1.ConditionReady).Reason; {
			case reason == v1.ReasonRestored, reason == v1.ReasonRecovering && w.restores > 0:
				model.Annotate(pool, v1.AnnotationReleaseRestore, "true")
			case reason == v1.ReasonUncountedMachines && w.restores > 0:
				model.Annotate(pool, v1.AnnotationAllowScaleDown, "true")
			}
		})
	}
	// A restored pool that is deleted before it owns its children again leaves them.
	for _, set := range all[*v1.MachineSet](w.store.objects) {
		if name := set.Spec.DeploymentName; w.restores > 0 && name != "" && w.store.objects[v1.KindMachineDeployment][name] == nil {
			w.store.delete(operator, set)
		}
	}
	for _, m := range all[*v1.Machine](w.store.objects) {
		pool := poolOf(w.store.objects, m)
		switch {
		case w.restores > 0 && (pool == nil || nameTaken(m)):
			w.store.delete(operator, m)
		case m.Spec.Adoption != nil && model.Condition(m.Status.Conditions, v1.ConditionReady).Reason == v1.ReasonInstanceNotOwned:
			// It was taken back by tags that had been pasted onto its server.
			w.store.delete(operator, m)
		case w.inOtherAccount(m):
			w.abandoned[string(m.Spec.ID)] = true
			edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationAbandon, "true") })
			if m = named[*v1.Machine](w.store.objects, m.Name); m != nil {
				w.store.delete(operator, m)
			}
		case pool != nil && pool.PoolKind() == v1.KindMachineSet && model.Condition(m.Status.Conditions, v1.ConditionUpToDate).IsFalse():
			w.store.delete(operator, m)
		}
	}
}

// nameTaken reports whether Hetzner refused the Machine's name. After a snapshot, a pool repeats its names.
func nameTaken(m *v1.Machine) bool {
	return !m.Launched() && m.Spec.Attempt != nil && strings.Contains(m.Spec.Attempt.Message, "is named "+m.Name)
}

// inOtherAccount reports whether a Machine may have something in the account that the Secret led to for a while.
func (w *world) inOtherAccount(m *v1.Machine) bool {
	return (m.Launched() && m.Spec.Attempt.Account != w.identity) || (m.Status.Resources != nil && m.Status.Resources.Account != w.identity)
}

// cure ends what ails the servers, since a brake may be holding their repair.
func (w *world) cure() {
	for _, server := range w.cloud.Live() {
		h := w.hosts[server.ID]
		if h.ailment, h.etcdCrashed = "", false; server.Stopped {
			h.down, h.lastDown = time.Time{}, time.Now()
		}
		w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Stopped = false })
		if !h.joined.IsZero() && w.apiIsUp() && !w.blind(server) && server.Running(time.Now()) && w.nodeOf(server) == nil {
			w.join(server, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}})
		}
	}
}
