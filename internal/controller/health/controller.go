package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
	"drover.dev/drover/internal/runtime/workload"
)

const (
	// debounce is how long changes are gathered into one pass, which reads every Machine of the cluster.
	debounce = 250 * time.Millisecond
	// batch is the most Machines that one pass writes.
	batch = 100
	// unsettledFor is when to look again at an account whose listing is pending or has just failed.
	unsettledFor = 2 * time.Second
)

// Reconciler judges the Machines of one cluster at a time, as the brakes look across its pools.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *account.Registry
	Clusters *workload.ClusterCache
	// Machines is the loop that keeps the status that Machines are judged by.
	Machines *kube.Loop

	mu sync.Mutex
	// unpaused is when each cluster's pause ended. It is zero during the pause.
	unpaused map[model.Key]time.Time
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "health").
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(_ context.Context, before, after *v1.WorkloadCluster) {
			if before == nil || after == nil || before.Generation != after.Generation {
				r.Loop.Wake(model.KeyOf(model.Either(after, before)))
			}
		})).
		Watches(&v1.Machine{}, kube.OnChange(func(_ context.Context, before, after *v1.Machine) {
			machine := model.Either(after, before)
			r.Changed(model.Sibling(machine, machine.Spec.ClusterName))
		})).
		Watches(&v1.MachineHealthCheck{}, kube.OnChange(func(_ context.Context, before, after *v1.MachineHealthCheck) {
			for _, check := range []*v1.MachineHealthCheck{before, after} {
				if check != nil {
					r.Changed(model.Sibling(check, check.Spec.ClusterName))
				}
			}
		})),
		16, r.Reconcile)
}

// Changed says that a Machine or a Node of the cluster has changed.
func (r *Reconciler) Changed(cluster model.Key) { r.Loop.Debounce(cluster, debounce) }

// Reconcile makes one pass over the Machines of a cluster.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	now := r.Clock.Now()
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Client, key)
	if err != nil {
		return time.Time{}, err
	}
	machines, err := kube.Machines(ctx, r.Client, kube.ByCluster, key)
	if err != nil {
		return time.Time{}, err
	}
	r.Loop.SetSize(key, len(machines))
	var objects v1.MachineHealthCheckList
	if err := r.Client.List(ctx, &objects, client.InNamespace(key.Namespace)); err != nil {
		return time.Time{}, fmt.Errorf("listing MachineHealthChecks: %w", err)
	}
	ward := r.observe(key, cluster, now)
	if ward.state.Pending {
		// A restart is no outage, and must not restart the timers. The connection wakes us.
		return time.Time{}, nil
	}
	checks := checksFor(key.Name, objects.Items)
	patients := ward.admit(machines, checks)
	treatments, room := decide(patients, now)
	wake, err := r.apply(ctx, ward, patients, treatments)
	errs := []error{err}
	for _, c := range checks {
		if !ward.pending {
			errs = append(errs, kube.UpdateStatus(ctx, r.Client, c.object, func() { c.report(patients, room, ward.missing, now) }))
		}
	}
	if ward.unsettled {
		wake = model.Earliest(wake, now.Add(unsettledFor))
	}
	return wake, errors.Join(errs...)
}

// ward is what is known of a cluster and its accounts during one pass.
type ward struct {
	key      model.Key
	accounts *account.Registry
	state    workload.State
	nodes    workload.Nodes
	// missing and paused are set if the cluster is.
	missing, paused model.Cause
	unpaused        time.Time

	accountHealth map[string]account.Health
	// unsettled is true if some account's health may change without any object's changing, and pending
	// if that is because it has not been listed yet.
	unsettled, pending bool
}

func (r *Reconciler) observe(key model.Key, cluster *v1.WorkloadCluster, now time.Time) *ward {
	w := &ward{key: key, accounts: r.Accounts, accountHealth: map[string]account.Health{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	if cluster == nil {
		delete(r.unpaused, key)
		metrics.ForgetRepairs(key)
		w.missing = model.Cause{Reason: v1.ReasonClusterNotFound, Message: "it does not exist"}.Via(v1.KindWorkloadCluster, key.Name)
		return w
	}
	metrics.TrackRepairs(key)
	w.state, w.nodes = r.Clusters.Cluster(key).Observe()
	if r.unpaused == nil {
		r.unpaused = map[model.Key]time.Time{}
	}
	if cluster.Spec.Paused {
		r.unpaused[key] = time.Time{}
		w.paused = model.Cause{Reason: v1.ReasonPaused, Message: "spec.paused stops every action"}.Via(v1.KindWorkloadCluster, key.Name)
	} else if ended, wasPaused := r.unpaused[key]; wasPaused && ended.IsZero() {
		r.unpaused[key] = now
	}
	w.unpaused = r.unpaused[key]
	return w
}

func (w *ward) health(machine *v1.Machine) account.Health {
	name := machine.Spec.AccountName
	health, known := w.accountHealth[name]
	if !known {
		health = w.accounts.Account(model.Sibling(machine, name)).Health()
		w.accountHealth[name] = health
		w.unsettled = w.unsettled || health.Pending || health.Recent
		w.pending = w.pending || health.Pending
	}
	return health
}

// admit returns the Machines that are the policies' business.
func (w *ward) admit(machines []v1.Machine, checks []*check) []*patient {
	builtIn := &policy{}
	patients := make([]*patient, 0, len(machines))
	for i := range machines {
		m := &machines[i]
		if model.Deleting(m) || metav1.HasAnnotation(m.ObjectMeta, v1.AnnotationKeptUntil) {
			continue
		}
		p := &patient{machine: m, policy: model.Either(policyFor(m, checks), builtIn), watchedSince: model.Latest(w.state.Since, w.unpaused)}
		if ref := m.Status.NodeRef; ref != nil && w.missing.None() && w.state.Reachable() {
			if node := w.nodes.Named(ref.Name); node != nil && node.UID == ref.UID {
				p.node = node
			}
		}
		p.blind = w.blindness(p)
		patients = append(patients, p)
	}
	return patients
}

func (w *ward) blindness(p *patient) model.Cause {
	m := p.machine
	switch instance := p.instance(); {
	case !w.missing.None():
		return w.missing
	case !w.paused.None():
		return w.paused
	case !w.state.Reachable() && (m.Spec.Bootstrap.ExpectsNode() || w.state.Changed()):
		return w.state.Unreachable(w.key.Name)
	case !m.Launched():
		return model.Cause{}
	case instance.Status == metav1.ConditionUnknown && m.Spec.ProviderID != "",
		instance.Reason == v1.ReasonDuplicateIdentity, instance.Reason == v1.ReasonInstanceNotOwned:
		return instance.Cause
	}
	if health := w.health(m); !health.Pending && !health.Recent && !health.Problem.None() {
		return health.Problem.Via(v1.KindCloudAccount, m.Spec.AccountName)
	}
	return model.Cause{}
}

// apply writes each changed record, and only then makes its call: a crash in between skips a reboot, and
// never repeats one.
func (r *Reconciler) apply(ctx context.Context, w *ward, patients []*patient, treatments []treatment) (time.Time, error) {
	var wake time.Time
	var errs []error
	for i, t := range treatments {
		wake = model.Earliest(wake, t.wake)
		p := patients[i]
		if equality.Semantic.DeepEqual(p.machine.Status.Repair, t.record) {
			continue
		}
		// One failed listing postpones the step, and leaves the timers running.
		if health := w.health(p.machine); p.blind.None() && (health.Pending || health.Recent) {
			continue
		}
		// After an outage of the management cluster, the status may lack a Node that has long since joined.
		if r.Machines.Failing(model.KeyOf(p.machine)) {
			w.unsettled = true
			continue
		}
		if len(errs) == batch {
			r.Changed(w.key)
			break
		}
		errs = append(errs, r.carryOut(ctx, p.machine.DeepCopy(), t))
	}
	return wake, errors.Join(errs...)
}

func (r *Reconciler) carryOut(ctx context.Context, machine *v1.Machine, t treatment) error {
	last, next := *model.Either(machine.Status.Repair, &v1.Repair{}), *model.Either(t.record, &v1.Repair{})
	if err := kube.PatchStatus(ctx, r.Client, machine, func() { machine.Status.Repair = t.record }); err != nil {
		return fmt.Errorf("recording the repair of Machine %s: %w", machine.Name, err)
	}
	switch {
	case t.call != "":
		metrics.Repairs.WithLabelValues(machine.Namespace, machine.Spec.ClusterName, string(t.call)).Inc()
		r.Warn(machine, "Rebooting", fmt.Sprintf("Asking the cloud to %s the instance: %s", t.call, next.Message))
		attempt := machine.Spec.Attempt
		if view := r.Accounts.Account(model.Sibling(machine, machine.Spec.AccountName)).Peek(attempt.InstanceID); view.Problem.None() && view.Is(attempt.Account) {
			view.Ask(account.Request{Operation: t.call, InstanceID: attempt.InstanceID, Done: func() {}})
		}
	case next.Replace != nil && last.Replace == nil:
		metrics.Repairs.WithLabelValues(machine.Namespace, machine.Spec.ClusterName, "replace").Inc()
		r.Warn(machine, next.Reason, "Handed to its pool for replacement: "+next.Message)
	case next.HeldBy != "" && last.HeldBy == "":
		r.Warn(machine, next.HeldBy, next.Message+"; "+next.Next)
	}
	return nil
}
