// Package cloudaccount is the controller for CloudAccounts.
package cloudaccount

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
	"drover.dev/drover/internal/runtime/workload"
)

// Reconciler keeps each CloudAccount's session, status and finalizer.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *account.Registry
	Clusters *workload.ClusterCache
	Surveys  *etcd.Surveys
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "cloudaccount").
		For(&v1.CloudAccount{}).
		WatchesPools(r.poolChanged).
		Watches(kube.SecretMetadata(), kube.OnLatest(r.secretChanged)).
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(_ context.Context, before, after *v1.WorkloadCluster) {
			if after == nil && before.Spec.Infrastructure != nil {
				r.Loop.Wake(model.Sibling(before, before.Spec.Infrastructure.AccountName))
			}
		})).
		Watches(&v1.Machine{}, kube.OnChange(func(_ context.Context, before, after *v1.Machine) {
			if after == nil {
				r.Loop.WakeAfter(model.Sibling(before, before.Spec.AccountName), time.Second)
			}
		})),
		4, r.Reconcile)
}

// poolChanged wakes an account that is deleted, and may be waiting for the pool.
func (r *Reconciler) poolChanged(ctx context.Context, pool v1.Pool) {
	key := model.Sibling(pool, pool.PoolSpec().Template.Spec.AccountName)
	if account, _ := kube.Peek[v1.CloudAccount](ctx, r.Client, key); account != nil && model.Deleting(account) {
		r.Loop.WakeAfter(key, time.Second)
	}
}

func (r *Reconciler) secretChanged(ctx context.Context, secret *metav1.PartialObjectMetadata) {
	accounts, err := kube.AccountsUsing(ctx, r.Client, model.KeyOf(secret))
	kube.LogUnwoken(ctx, err)
	r.Loop.WakeAll(accounts)
}

// Reconcile makes one pass over a CloudAccount.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	live := r.Accounts.Account(key)
	object, err := kube.Find[v1.CloudAccount](ctx, r.Client, key)
	if err != nil {
		return time.Time{}, err
	}
	if object == nil {
		live.Disconnect(model.Cause{})
		metrics.InventoryTimestamp.DeleteLabelValues(key.Namespace, key.Name)
		metrics.Orphans.DeleteLabelValues(key.Namespace, key.Name)
		return time.Time{}, nil
	}
	if err := kube.Patch(ctx, r.Client, object, func() { model.AddFinalizer(object) }); err != nil {
		return time.Time{}, err
	}
	version, err := r.connect(ctx, object, live)
	if err != nil {
		return time.Time{}, err
	}
	machines, err := kube.Machines(ctx, r.Client, kube.ByAccount, key)
	if err != nil {
		return time.Time{}, err
	}
	var awaited model.Dependents
	if model.Deleting(object) {
		if awaited, err = r.Awaited(ctx, v1.KindCloudAccount, key); err != nil {
			return time.Time{}, err
		} else if awaited.None() {
			return time.Time{}, r.release(ctx, object)
		}
	}
	warning, err := r.SecretWarning(ctx, object, model.Either(object.Spec.SecretRef, &v1.SecretRef{}).Name)
	if err != nil {
		return time.Time{}, err
	}

	status := object.Status.DeepCopy()
	status.ObservedGeneration, status.CredentialsVersion = object.Generation, version
	status.RetainedInstances = inventory.Retained(object)
	status.Identity, status.FormerIdentities = live.Admit(machines, &object.Status)
	health := live.Health()
	var swept sweepResult
	if health.Problem.None() {
		if swept, err = r.sweep(ctx, object, live); err != nil {
			return time.Time{}, err
		}
		swept.writeTo(status)
		status.Instances += inventory.Unlisted(machines, live.Tagged())
	} else {
		withdrawDeletes(live)
	}
	if err := kube.Patch(ctx, r.Client, object, func() {
		if account.SetLetGo(object, v1.AnnotationRetainedInstances, status.RetainedInstances); health.Problem.None() {
			account.SetLetGo(object, v1.AnnotationAbandonedInstances, swept.abandoned)
		}
	}); err != nil {
		return time.Time{}, err
	}
	model.SetCondition(&status.Conditions, v1.ConditionReady, inventory.Ready(object, health, live.ListenProblem(), awaited), object.Generation, r.Clock.Now())
	model.Qualify(status.Conditions, warning)
	was := object.Status
	if err := kube.UpdateStatus(ctx, r.Client, object, func() { object.Status = *status }); err != nil {
		return time.Time{}, err
	}
	r.announceOrphans(object, &was)
	return swept.wake, nil
}

// connect gives the account its credentials, and returns a version that changes when they do.
func (r *Reconciler) connect(ctx context.Context, object *v1.CloudAccount, live *account.Account) (string, error) {
	version := fmt.Sprint(object.Generation)
	if object.Spec.SecretRef == nil {
		live.Connect(object.Spec, nil)
		return version, nil
	}
	name := object.Spec.SecretRef.Name
	secret, err := r.Secrets.Get(ctx, model.Sibling(object, name))
	if err != nil {
		return "", err
	}
	if secret == nil {
		live.Disconnect(model.Cause{Reason: v1.ReasonSecretNotFound, Message: fmt.Sprintf("spec.secretRef: Secret %s does not exist in namespace %s", name, object.Namespace)})
		return version, nil
	}
	live.Connect(object.Spec, secret.Data)
	return version + "/" + secret.ResourceVersion, nil
}

func (r *Reconciler) release(ctx context.Context, object *v1.CloudAccount) error {
	if abandoned := inventory.Abandoned(object); len(abandoned) > 0 {
		r.Warn(object, "Abandoned", "Deleted, while these abandoned servers may still run and be billed: "+strings.Join(abandoned, ", "))
	}
	for _, create := range object.Status.UnsettledCreates {
		log.FromContext(ctx).Info("No longer watching for the instance of an unsettled create, as the account is deleted",
			"machine", create.MachineName, "machineID", create.MachineID)
	}
	return kube.RemoveFinalizer(ctx, r.Client, object)
}
