package account

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
)

// DefaultSettleTimeout is the default of spec.createSettleTimeout.
const DefaultSettleTimeout = 10 * time.Minute

// Reconciler keeps each CloudAccount's session, status and finalizer.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *Registry
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "cloudaccount").
		For(&v1.CloudAccount{}).
		Watches(kube.SecretMetadata(), kube.OnChange(r.secretChanged)).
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

func (r *Reconciler) secretChanged(ctx context.Context, before, after *metav1.PartialObjectMetadata) {
	accounts, err := kube.AccountsUsing(ctx, r.Client, model.KeyOf(model.Either(after, before)))
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot find a Secret's accounts")
	}
	for _, account := range accounts {
		r.Loop.Wake(account)
	}
}

// Reconcile makes one pass over a CloudAccount.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	live := r.Accounts.Account(key)
	object, err := kube.Find[v1.CloudAccount](ctx, r.Client, key)
	if err != nil {
		return time.Time{}, err
	}
	if object == nil {
		live.disconnect(model.Cause{})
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
	var built []string
	if model.Deleting(object) && len(machines) == 0 {
		if built, err = kube.BuiltIn(ctx, r.Live, key); err != nil {
			return time.Time{}, err
		} else if len(built) == 0 {
			return time.Time{}, r.release(ctx, object)
		}
	}

	status := object.Status.DeepCopy()
	status.ObservedGeneration, status.CredentialsVersion = object.Generation, version
	live.admit(machines, status)
	health := live.Health()
	var next time.Time
	if health.Problem.None() {
		if next, err = r.sweep(ctx, object, live, status); err != nil {
			return time.Time{}, err
		}
	}
	ready := readiness(object, health, machines, built)
	if ready.IsTrue() {
		ready.Message = live.ListenProblem()
	}
	model.SetCondition(&status.Conditions, v1.ConditionReady, ready, object.Generation, r.Clock.Now())
	return next, kube.UpdateStatus(ctx, r.Client, object, func() { object.Status = *status })
}

// connect gives the account its credentials, and returns a version that changes when they do.
func (r *Reconciler) connect(ctx context.Context, object *v1.CloudAccount, live *Account) (string, error) {
	version := fmt.Sprint(object.Generation)
	if object.Spec.SecretRef == nil {
		live.connect(object.Spec, nil)
		return version, nil
	}
	name := object.Spec.SecretRef.Name
	secret, err := r.Secrets.Get(ctx, model.Sibling(object, name))
	if err != nil {
		return "", err
	}
	if secret == nil {
		live.disconnect(model.Cause{Reason: v1.ReasonSecretNotFound, Message: fmt.Sprintf("spec.secretRef: Secret %s does not exist in namespace %s", name, object.Namespace)})
		return version, nil
	}
	live.connect(object.Spec, secret.Data)
	return version + "/" + secret.ResourceVersion, nil
}

func (r *Reconciler) release(ctx context.Context, object *v1.CloudAccount) error {
	machines, err := kube.Machines(ctx, r.Live, kube.ByAccount, model.KeyOf(object))
	if err != nil || len(machines) > 0 {
		return err
	}
	for _, create := range object.Status.UnsettledCreates {
		log.FromContext(ctx).Info("No longer watching for the instance of an unsettled create, as the account is deleted",
			"machine", create.MachineName, "machineID", create.MachineID)
	}
	return kube.RemoveFinalizer(ctx, r.Client, object)
}

func readiness(object *v1.CloudAccount, health Health, machines []v1.Machine, built []string) model.Verdict {
	switch {
	case health.Pending && len(object.Status.Conditions) > 0 && object.Status.ObservedGeneration == object.Generation:
		// A restart is no news.
		return model.Verdict{}
	case health.Pending:
		return health.Problem.Unknown()
	case !health.Problem.None():
		return health.Problem.False()
	case model.Deleting(object):
		return model.InUse(machines, built...).False()
	default:
		return model.True(v1.ReasonReady, "")
	}
}

// admit lets the session act only if it is in the cloud account that the Machines' instances are in.
func (a *Account) admit(machines []v1.Machine, status *v1.CloudAccountStatus) {
	a.change(func() {
		s := a.session
		if s == nil || s.inventory == nil {
			return
		}
		known := slices.Clone(status.FormerIdentities)
		if status.Identity != s.identity && !slices.Contains(known, s.identity) {
			known = nil
		} else if status.Identity != s.identity {
			known = append(known, status.Identity)
		}
		former, strangers := reconcileIdentities(s.identity, known, machines, s.inventory)
		if len(strangers) > 0 {
			s.admitted, s.rejected = false, model.Cause{Reason: v1.ReasonAccountChanged, Message: fmt.Sprintf(
				"the credentials are for another cloud account than the one that holds the instances of %s; restore the earlier credentials, and use a new CloudAccount for another account",
				model.Some(strangers))}
			return
		}
		s.admitted, s.rejected, s.former = true, model.Cause{}, former
		status.Identity, status.FormerIdentities = s.identity, former
	})
}

// reconcileIdentities returns the other identities that Machines were made under and that are this same
// account, and the Machines that were made in a different one. An account's name can change, as Vultr's
// does with its email address; listing the very instance that was made under the old name proves it.
func reconcileIdentities(current string, known []string, machines []v1.Machine, listed *inventory) (former, strangers []string) {
	var others []*v1.Machine
	for i := range machines {
		m := &machines[i]
		if attempt := m.Spec.Attempt; attempt != nil && m.Launched() && attempt.Account != current {
			others = append(others, m)
			instance := listed.byID[attempt.InstanceID]
			proven := instance != nil && instance.Owner.Attempt == string(attempt.ID)
			if (proven || slices.Contains(known, attempt.Account)) && !slices.Contains(former, attempt.Account) {
				former = append(former, attempt.Account)
			}
		}
	}
	// Credentials swapped in the middle of a create can leave instances in two accounts. Refusing both would
	// leave no way out, so each then serves its own Machines, and the others say AccountChanged themselves.
	mixed := slices.ContainsFunc(machines, func(m v1.Machine) bool {
		return m.Spec.Attempt != nil && m.Launched() && m.Spec.Attempt.Account == current
	})
	for _, m := range others {
		if !mixed && !slices.Contains(former, m.Spec.Attempt.Account) {
			strangers = append(strangers, m.Name)
		}
	}
	slices.Sort(former)
	slices.Sort(strangers)
	return former, strangers
}
