// Package pool is the controller for MachineDeployments and MachineSets. It carries out what package
// rollout decides, and paces the creates of a pool's Machines.
package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/model/rollout"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/gate"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

const workers = 16

// Reconciler reconciles both kinds of pool.
type Reconciler struct {
	*kube.Env
	Deployments, Sets *kube.Loop
	Accounts          *account.Registry
	Clusters          *workload.ClusterCache
	Gate              *gate.Gate
	Surveys           *etcd.Surveys

	expectations expectationsByPool
	// turns has the clusters whose maxDisrupted a pass is spending.
	turns sync.Map
}

// Register adds the two controllers to the host.
func (r *Reconciler) Register(host kube.Host) error {
	own := func(_ context.Context, before, after client.Object) {
		r.poolChanged(model.RefOf(cmp.Or(after, before).(v1.Pool)), before != nil && after != nil && onlyStatus(before, after))
	}
	deployments := kube.Controller(host, "machinedeployment").
		Watches(&v1.MachineDeployment{}, own).
		Watches(&v1.MachineSet{}, kube.OnLatest(func(_ context.Context, set *v1.MachineSet) {
			if model.IsRevision(set) {
				r.poolChanged(model.ParentOf(set), true)
			}
		}))
	sets := kube.Controller(host, "machineset").Watches(&v1.MachineSet{}, own)
	return errors.Join(r.run(deployments, v1.KindMachineDeployment), r.run(sets, v1.KindMachineSet))
}

// run adds the watches that both kinds of pool have, and hands the controller to its host.
func (r *Reconciler) run(d *kube.Description, kind string) error {
	d.Watches(&v1.Machine{}, kube.OnChange(func(ctx context.Context, before, after *v1.Machine) {
		r.wakeQueued(ctx, kind, before, after)
		machine := model.Either(after, before)
		r.expectations.sawMachine(machine)
		ref := model.PoolOf(machine)
		if ref.Kind == kind {
			r.poolChanged(ref, true)
		} else if kind == v1.KindMachineSet && ref.Kind != "" && (before == nil || after == nil) {
			// A deployment's set that is being deleted waits for its Machines, and deletes one that the cache was late to show.
			r.poolChanged(model.PoolRef{Kind: kind, Key: model.Sibling(machine, machine.Spec.SetName)}, true)
		}
	})).
		Watches(&v1.CloudAccount{}, kube.OnChange(func(ctx context.Context, before, after *v1.CloudAccount) {
			if before == nil || after == nil || before.Status.CredentialsVersion != after.Status.CredentialsVersion ||
				model.Condition(before.Status.Conditions, v1.ConditionReady) != model.Condition(after.Status.Conditions, v1.ConditionReady) {
				r.wakeWhere(ctx, kind, model.Either(after, before).Namespace, func(v1.Pool) bool { return true })
			}
		})).
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(ctx context.Context, before, after *v1.WorkloadCluster) {
			if cluster := model.Either(after, before); model.Redirected(before, after) || before.Status.ControlPlane.Version != after.Status.ControlPlane.Version {
				r.wakePoolsOf(ctx, kind, model.KeyOf(cluster))
			}
		})).
		Watches(kube.SecretMetadata(), kube.OnLatest(func(ctx context.Context, secret *metav1.PartialObjectMetadata) {
			r.wakeWhere(ctx, kind, secret.Namespace, func(pool v1.Pool) bool {
				// The cache fails only while it stops.
				names, _ := kube.BootstrapSecrets(ctx, r.Client, pool)
				return slices.Contains(names, secret.Name)
			})
		}))
	return r.loop(kind).Run(d, workers, func(ctx context.Context, key model.Key) (time.Time, error) {
		return r.reconcile(ctx, model.PoolRef{Kind: kind, Key: key})
	})
}

func onlyStatus(before, after client.Object) bool {
	return before.GetGeneration() == after.GetGeneration() && equality.Semantic.DeepEqual(before.GetAnnotations(), after.GetAnnotations())
}

func (r *Reconciler) loop(kind string) *kube.Loop {
	if kind == v1.KindMachineDeployment {
		return r.Deployments
	}
	return r.Sets
}

// poolChanged wakes a pool. A pass reads every Machine, so routine changes are gathered, and for longer
// in a larger pool. They wait less than with Loop.Debounce, as each pass lets the next creates go.
func (r *Reconciler) poolChanged(ref model.PoolRef, routine bool) {
	loop := r.loop(ref.Kind)
	if !routine {
		loop.Retry(ref.Key)
		return
	}
	loop.WakeAfter(ref.Key, 50*time.Millisecond+time.Duration(loop.Size(ref.Key))*150*time.Microsecond)
}

// WakeCluster wakes the pools of a cluster whose connection has changed.
func (r *Reconciler) WakeCluster(ctx context.Context, cluster model.Key) {
	for _, kind := range []string{v1.KindMachineDeployment, v1.KindMachineSet} {
		r.wakePoolsOf(ctx, kind, cluster)
	}
}

func (r *Reconciler) wakePoolsOf(ctx context.Context, kind string, cluster model.Key) {
	r.wakeWhere(ctx, kind, cluster.Namespace, func(pool v1.Pool) bool { return pool.PoolSpec().ClusterName == cluster.Name })
}

func (r *Reconciler) wakeWhere(ctx context.Context, kind, namespace string, concerned func(v1.Pool) bool) {
	pools, err := kube.Pools(ctx, r.Client, namespace)
	kube.LogUnwoken(ctx, err)
	for _, pool := range pools {
		if pool.PoolKind() == kind && concerned(pool) {
			r.loop(kind).Wake(model.KeyOf(pool))
		}
	}
}

func (r *Reconciler) reconcile(ctx context.Context, ref model.PoolRef) (time.Time, error) {
	pool, err := kube.FindPool(ctx, r.Client, ref, client.UnsafeDisableDeepCopy)
	if err != nil {
		return time.Time{}, err
	}
	if pool == nil || model.Deleting(pool) {
		r.Gate.Revise(ref, func(map[types.UID]launch.Permit) map[types.UID]launch.Permit { return nil })
	}
	if pool == nil {
		r.expectations.forget(ref)
		r.loop(ref.Kind).SetSize(ref.Key, 0)
		return time.Time{}, nil
	}
	expected, keep := r.expectations.of(ref, pool.GetUID()), r.keep
	switch set, isSet := pool.(*v1.MachineSet); {
	case kube.Older(pool.GetResourceVersion(), expected.poolVersion):
		// The cache has not caught up with our own write, whose event is on its way.
		return time.Time{}, nil
	case model.Deleting(pool):
		keep = r.tearDown
	case isSet && set.Spec.DeploymentName != "":
		return time.Time{}, r.shieldRevision(ctx, set)
	}
	s, err := r.observe(ctx, pool, expected)
	var wake time.Time
	if err == nil {
		wake, err = keep(ctx, s)
	}
	switch {
	case errors.Is(err, errCacheBehind):
		return expected.askedAt.Add(patience), nil
	case kube.NamespaceClosed(err):
		return time.Time{}, nil
	}
	return wake, err
}

// keep makes one pass over a pool that is not being deleted.
func (r *Reconciler) keep(ctx context.Context, s observation) (_ time.Time, err error) {
	var lookUp time.Time
	if s.Pool, lookUp, err = r.claim(ctx, s); err != nil {
		return time.Time{}, err
	}
	if s.Sets, err = r.ensureCurrentSet(ctx, s); kube.IsRefusal(err) {
		s.Refusal = r.refusal(s.ref)
	} else if err != nil {
		return time.Time{}, err
	}
	d, done, err := r.decide(ctx, &s)
	defer done()
	if err != nil {
		return time.Time{}, err
	}
	acts := r.canAct(ctx, s, d)
	if acts {
		if err := r.trustCache(ctx, s); err != nil {
			return time.Time{}, err
		}
	}
	status, deadline := rollout.Status(&s.Snapshot, d)
	model.Qualify(status.Conditions, s.warning)
	if was := s.Pool.PoolStatus(); d.Acts() && !acts {
		// A decision that only waits is not counted, or the event of each count would bring the next.
		status.Decisions, status.LastFailures = was.Decisions, was.LastFailures
	}
	wake := model.Earliest(lookUp, d.Wake, deadline)
	if s.Plane != nil && !d.Invalid.None() {
		// That may rest on other pools, whose changes do not wake this one.
		wake = model.Earliest(wake, s.Now.Add(5*time.Second))
	}
	if due := s.expected.reported.Add(rollout.Debounce(s.Pool.PoolStatus(), &status, len(s.Machines))); s.Now.Before(due) {
		return model.Earliest(wake, due, r.issuePermits(s, d)), r.applyInPlace(ctx, s, d.Blocked)
	}
	// The status goes first. It holds the backoffs, and its conditional write stops a stale controller here.
	fields, edit := s.Edit(d)
	if s.Pool, err = r.report(ctx, s, status); err != nil {
		return time.Time{}, err
	}
	if edit != "" {
		r.RecordEdit(ctx, s.Pool.PoolSpec().ClusterName, s.ref.Kind, s.Pool, fields, edit)
	}
	if wake = model.Earliest(wake, r.issuePermits(s, d)); acts {
		err = r.carryOut(ctx, s, d)
	}
	return wake, errors.Join(err, r.applyInPlace(ctx, s, d.Blocked), r.keepRevisions(ctx, s, d))
}
