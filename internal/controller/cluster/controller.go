// Package cluster is the controller for WorkloadClusters.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/clusters"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/model/recovery"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// debounce is how long changes to a cluster's Machines are gathered into one status write.
const debounce = time.Second

// Reconciler keeps each WorkloadCluster's identity, connection, token key, status and finalizer.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Clusters *workload.ClusterCache
	Accounts *account.Registry
	Jobs     *background.Runner
	// Host is where this process runs, for another Drover to name.
	Host string
	// Namespace is Drover's own, the only one in which local clusters are honoured.
	Namespace string
	// Local reaches the management cluster.
	Local *rest.Config

	ownUID atomic.Pointer[string]
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	memberChanged := func(member client.Object, clusterName string) {
		r.Loop.Debounce(model.Sibling(member, clusterName), debounce)
	}
	return r.Loop.Run(kube.Controller(host, "workloadcluster").
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(_ context.Context, before, after *v1.WorkloadCluster) {
			if key := model.KeyOf(model.Either(after, before)); before != nil && after != nil && recounted(before, after) {
				r.Loop.Debounce(key, debounce)
			} else {
				r.Loop.Wake(key)
			}
		})).
		Watches(kube.SecretMetadata(), kube.OnLatest(r.secretChanged)).
		Watches(&v1.CloudAccount{}, kube.OnLatest(r.accountChanged)).
		Watches(&v1.Machine{}, kube.OnLatest(func(_ context.Context, machine *v1.Machine) {
			memberChanged(machine, machine.Spec.ClusterName)
		})).
		WatchesPools(func(_ context.Context, pool v1.Pool) { memberChanged(pool, pool.PoolSpec().ClusterName) }),
		16, r.Reconcile)
}

// recounted reports whether a change is a pass's own count. While a fleet grows, a pass at once would find
// another count to write, and so on.
func recounted(before, after *v1.WorkloadCluster) bool {
	was, is := &before.Status, &after.Status
	return before.Generation == after.Generation && (was.Machines != is.Machines || was.ReadyMachines != is.ReadyMachines)
}

func (r *Reconciler) secretChanged(ctx context.Context, secret client.Object) {
	r.Loop.WakeAll(kube.ClustersNeeding(ctx, r.Client, model.KeyOf(secret)))
}

// Reconcile makes one pass over a WorkloadCluster.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	live := r.Clusters.Cluster(key)
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Client, key)
	if err != nil {
		return time.Time{}, err
	}
	if cluster == nil {
		live.Forget()
		r.Loop.SetSize(key, 0)
		return time.Time{}, nil
	}
	found, err := r.connect(ctx, cluster, live)
	if err != nil {
		return time.Time{}, err
	}
	s, nodes, err := r.observe(ctx, cluster, live)
	if err != nil {
		return time.Time{}, err
	}
	s.Unidentified = found.Held
	leftovers, again := r.clearLeftovers(s, live, nodes)
	if s.Finished(leftovers) {
		return r.release(ctx, cluster)
	}
	written := cluster.DeepCopy()
	if err := kube.UpdateStatus(ctx, r.Client, written, func() { written.Status = clusters.Status(s, leftovers) }); err != nil {
		return time.Time{}, err
	}
	r.recordEdit(ctx, cluster)
	if is := model.Condition(written.Status.Conditions, v1.ConditionJoinable); is.IsFalse() && is != model.Condition(cluster.Status.Conditions, v1.ConditionJoinable) {
		r.Warn(cluster, is.Reason, is.Message)
	}
	return model.Earliest(found.again, again), nil
}

func (r *Reconciler) observe(ctx context.Context, cluster *v1.WorkloadCluster, live *workload.Cluster) (*clusters.Snapshot, workload.Nodes, error) {
	machines, machinesErr := kube.Machines(ctx, r.Client, kube.ByCluster, model.KeyOf(cluster))
	pools, poolsErr := kube.Pools(ctx, r.Client, cluster.Namespace)
	r.Loop.SetSize(model.KeyOf(cluster), len(machines))
	pools = slices.DeleteFunc(pools, func(pool v1.Pool) bool { return pool.PoolSpec().ClusterName != cluster.Name })
	state, nodes := live.Observe()
	s := &clusters.Snapshot{Now: r.Clock.Now(), Cluster: cluster, State: state, Pools: pools, Machines: machines}
	s.Refusal, s.Below = r.Loop.Refusal(model.KeyOf(cluster)), r.Refusals.Below(v1.KindWorkloadCluster, model.KeyOf(cluster))
	var err error
	s.Warning, err = r.SecretWarning(ctx, cluster, kube.ClusterSecrets(cluster)...)
	return s, nodes, errors.Join(machinesErr, poolsErr, err)
}

// connect settles the cluster's identity, and gives its connection the current credentials.
func (r *Reconciler) connect(ctx context.Context, cluster *v1.WorkloadCluster, live *workload.Cluster) (found finding, _ error) {
	var same v1.WorkloadClusterList
	if err := r.Client.List(ctx, &same, client.MatchingFields{kube.ByID: string(cluster.Spec.ID)}); err != nil {
		return found, fmt.Errorf("listing WorkloadClusters: %w", err)
	}
	if slices.ContainsFunc(same.Items, func(other v1.WorkloadCluster) bool {
		return other.UID != cluster.UID && model.Outranks(&other, cluster)
	}) {
		live.Disconnect(model.Cause{Reason: v1.ReasonDuplicateIdentity, Message: "spec.id is that of another WorkloadCluster; delete this one and apply it again without spec.id and spec.clusterUID"})
		return finding{again: r.Clock.Now().Add(time.Minute)}, nil
	}
	target, problem, err := r.target(ctx, cluster)
	if err != nil {
		return found, err
	}
	if problem.None() {
		// Before anything is read from it: the connection may still be that of an earlier object of this name.
		live.Connect(target)
	} else {
		live.Disconnect(problem)
	}
	if found, err = r.identify(ctx, cluster, live); err != nil {
		return found, err
	}
	unidentified := cluster.Spec.ID == ""
	err = kube.Patch(ctx, r.Client, cluster, func() {
		r.record(cluster, found, live.State().UID)
		model.AddFinalizer(cluster)
		// A restore loses the status, and the stamp erases the sign of it.
		if built := model.Built(cluster); built != nil {
			model.Annotate(cluster, v1.AnnotationBuiltIn, string(cluster.Spec.ID)+"/"+built.Account)
		} else if _, nodes, _ := live.Answer(); model.Recovered(cluster) && cluster.Spec.Infrastructure != nil && recovery.MadeNodes(cluster, nodes.All()) {
			// An earlier object with this id may have built it. The id alone is no sign of that, as a new cluster may come with one.
			model.Annotate(cluster, v1.AnnotationBuiltIn, string(cluster.Spec.ID)+"/")
		}
		if model.Restored(cluster) {
			model.Annotate(cluster, v1.AnnotationCopyOf, cluster.Annotations[v1.AnnotationUID])
		}
		model.Stamp(cluster)
	})
	if err == nil && unidentified && found.Recovered {
		r.Announce(cluster, "Recovered", "Took the id "+found.ID+", which the cluster's servers have")
	}
	if err == nil && found.header != nil {
		err = r.saveRoots(ctx, cluster, found.roots)
	}
	if kube.IgnoreRefusal(err) != nil {
		return found, err
	}
	return found, kube.IgnoreRefusal(r.ensureTokenKey(ctx, cluster))
}

func (r *Reconciler) target(ctx context.Context, cluster *v1.WorkloadCluster) (workload.Target, model.Cause, error) {
	target := workload.Target{Fingerprint: string(cluster.UID), PinnedUID: cluster.Spec.ClusterUID}
	if cluster.Spec.ID == "" {
		target.PinnedUID = ""
	}
	target.ServingRequests = cluster.Spec.ServingCertificates.Approval != v1.ApprovalNone
	ref := cluster.KubeconfigSecret()
	switch {
	case cluster.Spec.Gone:
		return target, model.Cause{Reason: v1.ReasonClusterGone, Message: "spec.gone declares the cluster gone for good"}, nil
	case ref == nil && cluster.Namespace != r.Namespace:
		return target, model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: fmt.Sprintf(
			"spec.local is honoured only in Drover's own namespace, %s; move the cluster there, or use kubeconfigSecretRef", r.Namespace)}, nil
	case ref == nil:
		target.Config, target.Local = r.Local, true
		return target, model.Cause{}, nil
	}
	secret, err := r.Secrets.Get(ctx, model.Sibling(cluster, ref.Name))
	switch {
	case err != nil:
		return target, model.Cause{}, err
	case secret == nil && model.Unborn(cluster):
		return target, model.Initializing, nil
	case secret == nil && model.Made(cluster):
		return target, model.Cause{Reason: v1.ReasonSecretNotFound, Message: "Secret " + ref.Name + " does not exist; see ControlPlaneReady"}, nil
	case secret == nil:
		return target, model.Cause{Reason: v1.ReasonSecretNotFound, Message: fmt.Sprintf("spec.kubeconfigSecretRef: Secret %s does not exist in namespace %s", ref.Name, cluster.Namespace)}, nil
	}
	place, err := r.place(ctx)
	if err != nil {
		return target, model.Cause{}, err
	}
	target.Fingerprint, target.Claim = target.Fingerprint+model.Digest(secret.Data), recovery.ClaimOf(cluster, place, r.Host)
	var problem model.Cause
	if target.Config, err = workload.ParseKubeconfig(secret.Data); err != nil {
		problem = model.Cause{Reason: v1.ReasonInvalidKubeconfig, Message: err.Error()}.Via("Secret", ref.Name)
	}
	return target, problem, nil
}

// ensureTokenKey makes the key that join tokens are derived from. It has no owner reference, which a
// restore would leave stale.
func (r *Reconciler) ensureTokenKey(ctx context.Context, cluster *v1.WorkloadCluster) error {
	key := bootstrap.KeySecret(cluster)
	existing, err := r.Secrets.Get(ctx, key)
	if err != nil || existing != nil {
		return err
	}
	if pools, err := kube.Pools(ctx, r.Client, cluster.Namespace); err != nil || (model.Deleting(cluster) && len(model.PoolsNaming(pools, v1.KindWorkloadCluster, cluster.Name)) == 0) {
		return err
	}
	err = r.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{v1.LabelCluster: cluster.Name}},
		Data:       map[string][]byte{bootstrap.KeyField: r.Random.Bytes(bootstrap.KeySize)},
	})
	if kube.NamespaceClosed(err) {
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}

func (r *Reconciler) release(ctx context.Context, cluster *v1.WorkloadCluster) (time.Time, error) {
	awaited, err := r.Awaited(ctx, v1.KindWorkloadCluster, model.KeyOf(cluster))
	if err != nil || !awaited.None() || !model.HasFinalizer(cluster) {
		return r.Clock.Now().Add(time.Second), err
	}
	for _, name := range append(pki.SecretNames(cluster), bootstrap.KeySecret(cluster).Name) {
		secret, err := kube.Find[corev1.Secret](ctx, r.Live, model.Sibling(cluster, name))
		if err == nil && secret != nil && secret.Labels[v1.LabelCluster] == cluster.Name {
			err = kube.DeleteUnchanged(ctx, r.Client, secret)
		}
		if err != nil {
			return time.Time{}, fmt.Errorf("deleting Secret %s: %w", name, err)
		}
	}
	if model.Built(cluster) != nil && model.Flagged(cluster, v1.AnnotationAbandon) {
		r.Warn(cluster, "Abandoned", fmt.Sprintf("Let go without removing what is marked with id %s in CloudAccount %s", cluster.Spec.ID, model.Either(cluster.Spec.Infrastructure, &v1.Infrastructure{}).AccountName))
	}
	return time.Time{}, kube.RemoveFinalizer(ctx, r.Client, cluster)
}
