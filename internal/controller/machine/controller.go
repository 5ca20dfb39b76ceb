// Package machine is the controller for Machines. It creates, follows and deletes one instance and its Node.
package machine

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/gate"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// workers is far more than the lanes of a few hanging clusters can hold.
const workers = 128

// Reconciler reconciles Machines.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *account.Registry
	Clusters *workload.ClusterCache
	Gate     *gate.Gate

	mu   sync.Mutex
	last map[model.Key]trace
}

// trace is what the last pass over a Machine left behind in this process.
type trace struct {
	uid, version             string
	id, providerID           string
	accountName, clusterName string
	queuedSince              time.Time
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "machine").
		For(&v1.Machine{}).
		Watches(&v1.CloudAccount{}, kube.OnChange(func(ctx context.Context, before, after *v1.CloudAccount) {
			if before == nil || after == nil || before.Generation != after.Generation || model.HasFinalizer(before) != model.HasFinalizer(after) ||
				before.Status.CredentialsVersion != after.Status.CredentialsVersion {
				r.wake(ctx, kube.ByAccount, model.KeyOf(model.Either(after, before)))
			}
		})).
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(ctx context.Context, before, after *v1.WorkloadCluster) {
			if before == nil || after == nil || before.Generation != after.Generation || model.Stamped(before) != model.Stamped(after) || model.HasFinalizer(before) != model.HasFinalizer(after) {
				r.wake(ctx, kube.ByCluster, model.KeyOf(model.Either(after, before)))
			}
		})).
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(ctx context.Context, before, after *v1.WorkloadCluster) {
			if before != nil && after != nil && networkChanged(before, after) {
				r.wake(ctx, kube.ByCluster, model.KeyOf(after))
			}
		})).
		Watches(&v1.MachineDeployment{}, kube.OnChange(func(ctx context.Context, before, after *v1.MachineDeployment) {
			if before == nil || after == nil || concernsMachines(before, after) {
				r.wake(ctx, kube.ByDeployment, model.KeyOf(model.Either(after, before)))
			}
		})).
		Watches(&v1.MachineSet{}, kube.OnChange(func(ctx context.Context, before, after *v1.MachineSet) {
			if before == nil || after == nil || concernsMachines(before, after) {
				r.wake(ctx, kube.BySet, model.KeyOf(model.Either(after, before)))
			}
		})).
		Watches(kube.SecretMetadata(), kube.OnChange(func(ctx context.Context, before, after *metav1.PartialObjectMetadata) {
			secret := model.Either(after, before)
			r.wake(ctx, kube.ByBootstrapSecret, model.KeyOf(secret))
			if cluster := secret.Labels[v1.LabelCluster]; cluster != "" {
				r.wake(ctx, kube.ByCluster, model.Sibling(secret, cluster))
			}
		})),
		workers, r.Reconcile)
}

func (r *Reconciler) wake(ctx context.Context, field string, key model.Key) {
	kube.WakeMachines(ctx, r.Client, r.Loop, field, key)
}

// concernsMachines reports whether a pool changed in a way that its Machines' status or owner shows.
func concernsMachines(before, after v1.Pool) bool {
	a, b := before.PoolSpec(), after.PoolSpec()
	was, is := before.PoolStatus().CreateBackoff, after.PoolStatus().CreateBackoff
	return !equality.Semantic.DeepEqual(a.Template.Spec.Blueprint, b.Template.Spec.Blueprint) || a.MaxAge != b.MaxAge ||
		!a.RestartAfter.Equal(b.RestartAfter) || was.Reason != is.Reason || was.Message != is.Message ||
		before.GetAnnotations()[v1.AnnotationUID] != after.GetAnnotations()[v1.AnnotationUID] ||
		!equality.Semantic.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences())
}

// Reconcile makes one pass over a Machine.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	machine, err := kube.Find[v1.Machine](ctx, r.Client, key)
	if err != nil {
		return time.Time{}, err
	}
	last, traced := r.recall(key)
	if traced && (machine == nil || string(machine.UID) != last.uid) {
		r.forget(key, last)
	} else if traced && kube.Older(machine.ResourceVersion, last.version) {
		// The cache has not caught up with our own write, whose event is on its way.
		return time.Time{}, nil
	}
	if machine == nil {
		return time.Time{}, nil
	}
	p, err := r.observe(ctx, machine)
	if err != nil {
		return time.Time{}, err
	}
	defer r.remember(p)
	if err := p.run(ctx); err != nil {
		return time.Time{}, err
	}
	return p.wake, nil
}

func (r *Reconciler) recall(key model.Key) (trace, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, found := r.last[key]
	return last, found
}

func (r *Reconciler) remember(p *pass) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil {
		r.last = map[model.Key]trace{}
	}
	m := p.machine
	r.last[p.key] = trace{
		uid: string(m.UID), version: m.ResourceVersion, id: string(m.Spec.ID), providerID: p.providerID(),
		accountName: m.Spec.AccountName, clusterName: m.Spec.ClusterName, queuedSince: p.queuedSince,
	}
}

func (r *Reconciler) forget(key model.Key, last trace) {
	r.Accounts.Account(model.Key{Namespace: key.Namespace, Name: last.accountName}).Unfollow(key, last.id)
	r.Clusters.Cluster(model.Key{Namespace: key.Namespace, Name: last.clusterName}).Unwatch(key, last.providerID)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.last, key)
}
