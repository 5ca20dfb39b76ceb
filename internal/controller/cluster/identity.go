package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/model/recovery"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/backups"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// searchEvery is when a search looks again at listings and Nodes, whose changes wake no cluster. That costs no call.
const searchEvery = 5 * time.Second

// finding is what a pass has learnt of a cluster's identity.
type finding struct {
	recovery.Identity
	// header and roots are those of a backup that proves it.
	header *backup.Header
	roots  pki.Roots
	again  time.Time
}

// identify looks for the id of a cluster that has none, and for the roots of one that has lost them.
func (r *Reconciler) identify(ctx context.Context, cluster *v1.WorkloadCluster, live *workload.Cluster) (found finding, err error) {
	rootless := false
	if recovery.NeedsRoots(cluster) && (cluster.Spec.ID == "" || model.Recovered(cluster)) {
		ca, err := r.Secrets.Get(ctx, model.Sibling(cluster, cluster.Name+pki.CASuffix))
		if rootless = ca == nil; err != nil {
			return found, err
		}
	}
	if cluster.Spec.ID != "" && !rootless {
		return found, nil
	}
	search, err := r.search(ctx, cluster, live)
	if err != nil {
		return found, err
	}
	found.again = search.Now.Add(searchEvery)
	if id := string(cluster.Spec.ID); id == "" {
		found.Identity = search.Identify()
	} else if cluster.Spec.Init != nil || slices.ContainsFunc(search.Accounts, func(account recovery.Account) bool {
		return slices.ContainsFunc(account.Tagged, func(instance *cloud.Instance) bool { return model.Predates(instance, cluster) })
	}) {
		found.Suspected = []string{id}
	}
	if rootless && len(found.Suspected) > 0 {
		return r.consultBackups(ctx, cluster, found)
	}
	return found, nil
}

func (r *Reconciler) search(ctx context.Context, cluster *v1.WorkloadCluster, live *workload.Cluster) (*recovery.Search, error) {
	s := &recovery.Search{Now: r.Clock.Now(), Cluster: cluster, Taken: sets.New[string]()}
	var nodes workload.Nodes
	s.UID, nodes, s.Asking = live.Answer()
	s.Nodes = nodes.All()
	pools, poolsErr := kube.Pools(ctx, r.Client, cluster.Namespace)
	clusters, clustersErr := kube.List[v1.WorkloadClusterList](ctx, r.Client, "")
	accounts, accountsErr := kube.List[v1.CloudAccountList](ctx, r.Client, cluster.Namespace)
	machines, machinesErr := kube.List[v1.MachineList](ctx, r.Client, cluster.Namespace)
	s.Pools, s.Machines = pools, machines.Items
	for i := range clusters.Items {
		if other := &clusters.Items[i]; other.UID != cluster.UID {
			s.Taken.Insert(string(other.Spec.ID))
		}
	}
	for i := range accounts.Items {
		account := r.Accounts.Account(model.KeyOf(&accounts.Items[i]))
		// The view first: an empty list must not pass for the listing that came just after it.
		s.Accounts = append(s.Accounts, recovery.Account{Name: accounts.Items[i].Name, View: account.Peek("").View, Tagged: account.Tagged()})
	}
	slices.SortFunc(s.Accounts, func(a, b recovery.Account) int { return strings.Compare(a.Name, b.Name) })
	return s, errors.Join(poolsErr, clustersErr, accountsErr, machinesErr)
}

// consultBackups reads the start of the newest backup under each suspected id. One that the cluster's key opens is proof.
func (r *Reconciler) consultBackups(ctx context.Context, cluster *v1.WorkloadCluster, found finding) (finding, error) {
	secrets, err := backups.ReadSecrets(ctx, r.Secrets.Get, cluster)
	if err != nil {
		return found, err
	}
	suspect, ids := cluster.DeepCopy(), found.Suspected
	read := background.Do(r.Jobs, background.Job[finding]{
		Owner: cluster.UID, Name: "find the roots", Goal: model.Digest(ids) + model.Digest(backup.SettingsOf(cluster)) + secrets.Version(),
		Retry: 15 * time.Second, LongestRetry: 5 * time.Minute, Timeout: time.Minute, Done: r.Loop.Waker(cluster),
		Run: func(ctx context.Context) (proof finding, failures error) {
			for _, id := range ids {
				suspect.Spec.ID = v1.ID(id)
				header, err := secrets.Newest(ctx, suspect)
				if err == nil {
					proof.roots, err = recovery.Roots(suspect, id, header)
				}
				if failures = errors.Join(failures, err); err == nil {
					proof.ID, proof.Recovered, proof.header = id, true, &header
					return proof, nil
				}
			}
			return finding{}, failures
		},
	})
	switch {
	case read.Worked:
		return read.Value, nil
	case read.Err != nil && found.Held.None():
		found.Held = model.Cause{Reason: v1.ReasonRecovering, Message: "it has servers, and the Secret " + cluster.Name + pki.CASuffix + " is missing"}
		fallthrough
	case read.Err != nil:
		found.Held.Message += ". No backup gives its roots: " + sanitize.Message(read.Err.Error())
	}
	return found, nil
}

// record writes what was found on the cluster. uid is that of the cluster that has answered, or "".
func (r *Reconciler) record(cluster *v1.WorkloadCluster, found finding, uid string) {
	spec := &cluster.Spec
	// The id came with a new object, or was set to end a doubt.
	given := spec.ID != "" && ((cluster.Annotations[v1.AnnotationUID] == "" && !model.HasFinalizer(cluster)) || !model.Unidentified(cluster).None())
	if (found.Recovered || given) && !model.Recovered(cluster) {
		model.Annotate(cluster, v1.AnnotationRecovered, model.Timestamp(r.Clock.Now()))
	}
	switch {
	case found.header != nil:
		recovery.Record(cluster, *found.header)
	case found.Random:
		spec.ID = v1.ID(r.Random.ID())
	case found.ID != "":
		spec.ID = v1.ID(found.ID)
	}
	// Without it the cluster is not used, and so nothing is done before its Lease can be read.
	if spec.ClusterUID == "" && spec.ID != "" {
		spec.ClusterUID = uid
	}
}

// saveRoots follows the record, so that a crash in between leads back to the same backup.
func (r *Reconciler) saveRoots(ctx context.Context, cluster *v1.WorkloadCluster, roots pki.Roots) error {
	for _, secret := range roots.Secrets(cluster) {
		if err := r.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("saving Secret %s: %w", secret.Name, err)
		}
	}
	return nil
}

// place returns the UID of the management cluster's kube-system, or "" if it may not be read.
func (r *Reconciler) place(ctx context.Context) (string, error) {
	if known := r.ownUID.Load(); known != nil {
		return *known, nil
	}
	var system corev1.Namespace
	if err := r.Live.Get(ctx, model.Key{Name: metav1.NamespaceSystem}, &system); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("reading the management cluster's identity: %w", err)
	}
	r.ownUID.Store(new(string(system.UID)))
	return string(system.UID), nil
}

func (r *Reconciler) accountChanged(ctx context.Context, account *v1.CloudAccount) {
	clusters, _ := kube.List[v1.WorkloadClusterList](ctx, r.Client, account.Namespace) // The cache fails only while it stops.
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Spec.ID == "" {
			r.Loop.Wake(model.KeyOf(cluster))
		}
	}
}
