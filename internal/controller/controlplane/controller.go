// Package controlplane is the controller for the control planes that Drover makes. It keeps their roots, reads etcd,
// and is alone in admitting and removing members. Their servers are the business of the pool and its Machines.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// debounce is how long changes to a cluster's workers and pools are gathered into one pass.
const debounce = time.Second

// Reconciler keeps a made cluster's Secrets, status.controlPlane and ControlPlaneReady.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Accounts *account.Registry
	Clusters *workload.ClusterCache
	Jobs     *background.Runner
	Etcd     etcd.Client
	Surveys  *etcd.Surveys
	// Surveyed wakes the other controllers that decide on a cluster's survey.
	Surveyed func(*quorum.Plane)

	credentials credentialCache
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "controlplane").
		Watches(&v1.WorkloadCluster{}, kube.OnChange(func(_ context.Context, before, after *v1.WorkloadCluster) {
			if model.Made(after) {
				r.Loop.Wake(model.KeyOf(after))
			} else if model.Made(before) {
				r.Jobs.Forget(before.UID)
				r.credentials.forget(before.UID)
				r.Surveys.Set(before.UID, quorum.Survey{})
			}
		})).
		WatchesPools(func(ctx context.Context, pool v1.Pool) {
			r.changed(ctx, model.Sibling(pool, pool.PoolSpec().ClusterName), model.IsControlPlane(pool))
		}).
		Watches(&v1.Machine{}, kube.OnLatest(func(ctx context.Context, m *v1.Machine) {
			r.changed(ctx, model.Sibling(m, m.Spec.ClusterName), m.IsMember())
		})).
		Watches(kube.SecretMetadata(), kube.OnLatest(func(ctx context.Context, secret *metav1.PartialObjectMetadata) {
			for _, cluster := range kube.ClustersNeeding(ctx, r.Client, model.KeyOf(secret)) {
				r.changed(ctx, cluster, true)
			}
		})),
		4, r.Reconcile)
}

func (r *Reconciler) changed(ctx context.Context, key model.Key, urgent bool) {
	switch cluster, _ := kube.Peek[v1.WorkloadCluster](ctx, r.Client, key); {
	case !model.Made(cluster):
	case urgent:
		r.Loop.Wake(key)
	default:
		r.Loop.Debounce(key, debounce)
	}
}

// observation is a snapshot, and the ways to act on it.
type observation struct {
	*quorum.Plane
	// secrets has those of the cluster's own that exist, by name.
	secrets  map[string]*corev1.Secret
	tokenKey []byte
	state    model.ClusterState
	workload *workload.Cluster
	wake     func()
}

func (s *observation) paused() bool { return !model.Paused(s.Cluster).None() }

func (s *observation) keys(machineID v1.ID) (bootstrap.MemberKeys, bool) {
	return bootstrap.DeriveMemberKeys(s.tokenKey, string(machineID)), len(s.tokenKey) >= bootstrap.KeySize
}

// result is what a pass has found.
type result struct {
	joining v1.ID
	leaving string
	// trouble keeps the control plane from being ready. If unknown is true, the condition stays as it is.
	trouble model.Cause
	unknown bool
	again   time.Time
}

// Reconcile makes one pass over a WorkloadCluster.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	cluster, err := kube.Peek[v1.WorkloadCluster](ctx, r.Client, key)
	// A copy of another cluster is never stamped.
	if err != nil || !model.Made(cluster) || !model.HasFinalizer(cluster) || !model.Stamped(cluster) {
		r.Loop.SetSize(key, 0)
		return time.Time{}, err
	}
	s, err := r.observe(ctx, cluster)
	if err != nil {
		return time.Time{}, err
	}
	var done result
	switch {
	case cluster.Spec.Gone || (s.Dismantling() && !model.Fencing(cluster)):
		done.trouble = model.Cause{Reason: v1.ReasonDeleting, Message: "the control plane is given up"}
	case model.Unborn(cluster) && s.secrets[cluster.Name+pki.CASuffix] == nil:
		done, err = r.found(ctx, s)
	default:
		done, err = r.keep(ctx, s)
	}
	switch {
	case errors.Is(err, errRecorded):
		return time.Time{}, nil
	case kube.IsRefusal(err):
		done.trouble, done.unknown = r.Loop.Refusal(key), false
	case err != nil:
		return time.Time{}, err
	}
	return done.again, r.report(ctx, s, done)
}

// errRecorded ends a pass that has written the cluster or one of its Secrets. That write's event brings the next.
var errRecorded = errors.New("the record has changed")

func (r *Reconciler) observe(ctx context.Context, cluster *v1.WorkloadCluster) (_ *observation, err error) {
	s := &observation{workload: r.Clusters.Cluster(model.KeyOf(cluster)), wake: r.Loop.Waker(cluster)}
	s.state = s.workload.State()
	if s.Plane, err = r.Surveys.Plane(ctx, r.Env, cluster); err != nil {
		return nil, err
	}
	r.Loop.SetSize(model.KeyOf(cluster), len(s.Workers))
	if _, s.tokenKey, err = kube.ReadBootstrap(ctx, r.Secrets.Get, cluster, nil); err == nil {
		s.secrets, err = kube.RootSecrets(ctx, r.Secrets.Get, cluster)
	}
	return s, err
}

// keep makes a pass over a control plane that has roots, or should have.
func (r *Reconciler) keep(ctx context.Context, s *observation) (done result, _ error) {
	stored := s.Cluster.Status.ControlPlane
	held := r.credentials.of(s)
	roots, missing := held.roots, held.missing
	if missing != nil {
		done.trouble = model.Cause{Reason: v1.ReasonSecretNotFound, Message: missing.Error() + "; restore it from a backup, or from /etc/kubernetes/pki on a member"}
		if model.Unborn(s.Cluster) {
			done.trouble.Message += "; if the cluster is new, and the Secret " + s.Cluster.Name + pki.CASuffix + " is something else's, give the cluster another name"
		}
		return done, nil
	}
	renew, err := r.keepKubeconfig(ctx, s, roots, held.renewAt)
	if err != nil {
		return done, err
	}
	if model.Unborn(s.Cluster) {
		done.trouble = model.Cause{Reason: v1.ReasonInitializing, Message: "its roots are in Secret " + s.Cluster.Name + "-ca, so no init is run; " + s.state.Problem.Message}
		return done, nil
	}
	access := etcd.Access{CA: roots.Etcd, API: held.api, Seeds: s.Seeds()}
	done = result{joining: stored.Joining, leaving: stored.Leaving, trouble: s.Trouble(), unknown: s.Survey.Pending(), again: model.Earliest(renew, r.survey(s, access))}
	if restoring := model.Restoring(s.Cluster); !restoring.None() {
		return result{trouble: restoring, again: done.again}, nil
	}
	if s.paused() || !s.Unknown().None() {
		return done, nil
	}
	admitted, left := r.admit(s, roots), r.remove(s, access)
	done.joining, done.leaving = admitted.joining, left.leaving
	done.trouble, done.again = cmp.Or(left.trouble, admitted.trouble, done.trouble), model.Earliest(done.again, admitted.again, left.again)
	return done, nil
}

func (r *Reconciler) report(ctx context.Context, s *observation, done result) error {
	written, verdict := s.Cluster.DeepCopy(), model.ReadyUnless(done.trouble)
	if done.unknown {
		verdict = model.Verdict{}
	}
	return kube.PatchStatus(ctx, r.Client, written, func() {
		status, was := s.Status(), model.Condition(written.Status.Conditions, v1.ConditionControlPlaneReady)
		is := model.Conditions{List: &written.Status.Conditions, Generation: written.Generation, Now: s.Now}.Set(v1.ConditionControlPlaneReady, verdict)
		status.Joining, status.Leaving, status.CausedBy = done.joining, done.leaving, is.CausedBy(was, status.CausedBy)
		written.Status.ControlPlane = status
	})
}
