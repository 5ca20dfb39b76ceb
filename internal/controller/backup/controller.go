// Package backup backs up the etcd of the clusters that Drover makes.
package backup

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/runtime/archive"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/backups"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/kube"
)

// Reconciler keeps each cluster's backups, their key, status.backup and BackedUp.
type Reconciler struct {
	*kube.Env
	Loop    *kube.Loop
	Jobs    *background.Runner
	Etcd    etcd.Client
	Surveys *etcd.Surveys
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "backup").
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(_ context.Context, before, after *v1.WorkloadCluster) {
			if after == nil {
				r.Jobs.Forget(before.UID)
			}
			if cluster := model.Either(after, before); cluster.Spec.ControlPlane != nil {
				r.Loop.Wake(model.KeyOf(cluster))
			}
		})).
		Watches(kube.SecretMetadata(), kube.OnLatest(r.secretChanged)).
		Watches(&v1.Machine{}, kube.OnLatest(func(_ context.Context, machine *v1.Machine) {
			if machine.IsMember() {
				r.Loop.Wake(model.Sibling(machine, machine.Spec.ClusterName))
			}
		})),
		4, r.Reconcile)
}

func (r *Reconciler) secretChanged(ctx context.Context, secret client.Object) {
	clusters, _ := kube.List[v1.WorkloadClusterList](ctx, r.Client, secret.GetNamespace()) // The cache fails only while it stops.
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; backup.Uses(cluster, secret.GetName()) {
			r.Loop.Wake(model.KeyOf(cluster))
		}
	}
}

// observation is a snapshot, and the way to act on it. The repository is nil while the snapshot is Unusable.
type observation struct {
	backup.Snapshot
	repository *backups.Repository
	source     source
}

// Reconcile makes one pass over a WorkloadCluster.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Client, key)
	if err != nil || cluster == nil {
		return time.Time{}, err
	}
	if backup.SettingsOf(cluster) == nil {
		return time.Time{}, kube.PatchStatus(ctx, r.Client, cluster, func() {
			cluster.Status.Backup = v1.BackupStatus{}
			meta.RemoveStatusCondition(&cluster.Status.Conditions, v1.ConditionBackedUp)
		})
	}
	secrets, err := r.secrets(ctx, cluster)
	if err != nil {
		return time.Time{}, err
	}
	s, err := r.observe(ctx, cluster, secrets)
	if err != nil {
		return time.Time{}, err
	}
	round, next := backup.Plan(&s.Snapshot)
	outcome := r.run(s, round)
	written := cluster.DeepCopy()
	if err := kube.PatchStatus(ctx, r.Client, written, func() {
		var verdict model.Verdict
		written.Status.Backup, verdict = backup.Report(&s.Snapshot, outcome)
		model.SetCondition(&written.Status.Conditions, v1.ConditionBackedUp, verdict, cluster.Generation, s.Now)
	}); err != nil {
		return time.Time{}, err
	}
	r.announce(cluster, written, outcome)
	return next, nil
}

func (r *Reconciler) observe(ctx context.Context, cluster *v1.WorkloadCluster, secrets backups.Secrets) (*observation, error) {
	plane, err := r.Surveys.Plane(ctx, r.Env, cluster)
	if err != nil {
		return nil, err
	}
	s := &observation{Snapshot: backup.Snapshot{Now: plane.Now, Cluster: cluster, Machines: plane.Machines}}
	s.Inputs = model.Digest(backup.SettingsOf(cluster)) + "/" + secrets.Version()
	var rootless model.Cause
	s.source, rootless, err = r.sourceOf(ctx, plane)
	s.repository, s.Unusable = secrets.Open(cluster)
	s.Unusable = cmp.Or(s.Unusable, rootless)
	return s, err
}

// secrets reads the Secrets, and makes the key if none is named. That has no owner, and nothing deletes it: the
// backups outlive the cluster.
func (r *Reconciler) secrets(ctx context.Context, cluster *v1.WorkloadCluster) (backups.Secrets, error) {
	secrets, err := backups.ReadSecrets(ctx, r.Secrets.Get, cluster)
	if err != nil || secrets.Key != nil || !backup.MakesKey(cluster) {
		return secrets, err
	}
	text, err := archive.NewKey()
	if err != nil {
		return secrets, err
	}
	key := backup.KeySecret(cluster)
	made := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{v1.LabelCluster: cluster.Name}},
		Data:       map[string][]byte{archive.KeyField: text},
	}
	if err := r.Client.Create(ctx, made); err == nil {
		r.Announce(cluster, "BackupKeyMade", fmt.Sprintf("Made the backups' key, Secret %s; keep a copy elsewhere, as no backup can be restored without it", key.Name))
	} else if client.IgnoreAlreadyExists(err) != nil {
		return secrets, kube.IgnoreRefusal(err)
	}
	secrets.Key, err = kube.Find[corev1.Secret](ctx, r.Live, key)
	return secrets, err
}

// run starts the round, if there is one, and returns its outcome once it has ended.
func (r *Reconciler) run(s *observation, round *backup.Round) *backup.Outcome {
	if round == nil {
		return nil
	}
	// Every outcome changes the status, so no two rounds have one goal.
	goal := model.Digest(s.Cluster.Status.Backup) + model.Digest(round)
	round.Entry = backup.NewEntry(s.Now, s.source.header.Version, r.Random.ID())
	return background.Do(r.Jobs, background.Job[*backup.Outcome]{
		Owner: s.Cluster.UID, Name: backups.Job, Goal: goal, Timeout: backup.Deadline, Done: r.Loop.Waker(s.Cluster),
		Run: func(ctx context.Context) (*backup.Outcome, error) {
			defer s.repository.Store.Close()
			return new(s.repository.Run(ctx, *round, s.source.opener(r.Etcd, round.Requested))), nil
		},
	}).Value
}

func (r *Reconciler) announce(before, after *v1.WorkloadCluster, outcome *backup.Outcome) {
	if outcome != nil && outcome.Made {
		r.Announce(after, "BackedUp", "Wrote and verified backup "+outcome.Entry.Name)
	}
	was, is := model.Condition(before.Status.Conditions, v1.ConditionBackedUp), model.Condition(after.Status.Conditions, v1.ConditionBackedUp)
	if is.IsFalse() && is.Reason != was.Reason {
		r.Warn(after, is.Reason, is.Message)
	}
}
