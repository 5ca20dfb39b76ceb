package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// askEvery is how often an endpoint is asked while its cluster comes up.
const askEvery = time.Second

// found makes a pass over a cluster that has never answered, and has no roots.
func (r *Reconciler) found(ctx context.Context, s *observation) (done result, err error) {
	founder, progress := s.Founder()
	done.trouble = progress
	switch init, first := s.Cluster.Spec.Init, s.Initializer(); {
	case s.paused():
		done.trouble = model.OwnPause
	case founder != nil:
		var held model.Cause
		if held, done.again = r.initHeld(s, founder); held.None() {
			done.joining = founder.Spec.ID
		} else {
			done.trouble = held
		}
	case init == nil || init.State != v1.InitStarted:
	case first == nil || first.Launched():
		// A Machine that is missing may be on its way back from a backup.
		fetched := r.fetchRoots(s)
		switch done.again = fetched.Again; {
		case fetched.Worked && (first == nil || ended(first, v1.OutcomeAccepted)):
			// A create in doubt may yet be given up, and the cluster would be left on a server that is no Machine's.
			err = r.saveRoots(ctx, s, fetched.Value)
		case errors.Is(fetched.Err, workload.ErrTokenGone), !fetched.Worked && s.showsTokenGone():
			// A cluster that has been seen does not cease to exist by falling silent.
			done.trouble = s.tokenGone()
		case first != nil && model.Deleting(first) && (fetched.Err != nil || ended(first, v1.OutcomeAbandoned)):
			err = r.withdraw(ctx, s)
		}
	case model.Deleting(first):
		err = r.withdraw(ctx, s)
	}
	return done, err
}

func (s *observation) tokenGone() model.Cause {
	init := s.Cluster.Spec.Init
	return model.Cause{Reason: v1.ReasonInitHeld, Message: fmt.Sprintf("a cluster has answered at %s, but not with the token of its init; a new one may need a few minutes more. "+
		"If it is in use, restore the Secret %s-ca and those beside it, and to start again, delete Machine %s and set spec.init.state to Withdrawn", init.Endpoint, s.Cluster.Name, init.Machine)}
}

func (s *observation) showsTokenGone() bool {
	return model.Condition(s.Cluster.Status.Conditions, v1.ConditionControlPlaneReady).Cause == s.tokenGone()
}

func ended(m *v1.Machine, outcome v1.Outcome) bool {
	return m.Spec.Attempt != nil && m.Spec.Attempt.Outcome == outcome
}

// initHeld looks outside the management cluster for a cluster that its objects do not know of.
func (r *Reconciler) initHeld(s *observation, founder *v1.Machine) (model.Cause, time.Time) {
	if held := s.WouldOverwrite(s.secrets); !held.None() {
		return held, time.Time{}
	}
	live, again := r.Accounts.Account(model.Sibling(founder, founder.Spec.AccountName)), s.Now.Add(askEvery)
	if problem := live.Health().Problem; !problem.None() {
		return problem.Via(v1.KindCloudAccount, founder.Spec.AccountName), again
	}
	if held := s.Unaccounted(live.Tagged()); !held.None() {
		return held, again
	}
	endpoint := model.Endpoint(s.Cluster)
	probe := background.Do(r.Jobs, background.Job[bool]{
		Owner: s.Cluster.UID, Name: "probe", Goal: endpoint + string(founder.Spec.ID), Recheck: 10 * time.Second, Timeout: 3 * time.Second, Done: s.wake,
		Run: func(ctx context.Context) (bool, error) { return s.workload.Answers(ctx, endpoint), nil },
	})
	switch {
	case !probe.Worked:
		return model.Cause{Reason: v1.ReasonInitializing, Message: "checking that no cluster is at " + endpoint}, probe.Again
	case probe.Value:
		return model.Cause{Reason: v1.ReasonInitHeld, Message: fmt.Sprintf(
			"a cluster already answers at %s; if it is this one, restore the Secret %s-ca and those beside it, and otherwise choose another endpoint", endpoint, s.Cluster.Name)}, probe.Again
	default:
		return model.Cause{}, probe.Again
	}
}

// withdraw lets a deleted first server go, unless its roots were saved a moment ago.
func (r *Reconciler) withdraw(ctx context.Context, s *observation) error {
	saved, err := kube.Find[corev1.Secret](ctx, r.Live, model.Sibling(s.Cluster, s.Cluster.Name+pki.CASuffix))
	if err != nil || saved != nil {
		return err
	}
	cluster := s.Cluster.DeepCopy()
	if err := kube.Patch(ctx, r.Client, cluster, func() { cluster.Spec.Init.State = v1.InitWithdrawn }); err != nil {
		return err
	}
	r.Warn(cluster, "InitWithdrawn", "Machine "+cluster.Spec.Init.Machine+" is deleted, and the cluster never answered; another may run init once its server is gone")
	return errRecorded
}

// fetchRoots asks the first server for what it has made.
func (r *Reconciler) fetchRoots(s *observation) background.Result[pki.Roots] {
	init := *s.Cluster.Spec.Init
	keys, derived := s.keys(init.MachineID)
	if !derived {
		return background.Result[pki.Roots]{}
	}
	fetched := background.Do(r.Jobs, background.Job[pki.Roots]{
		Owner: s.Cluster.UID, Name: "roots", Goal: string(init.MachineID), Retry: askEvery, LongestRetry: askEvery, Timeout: 5 * time.Second, Done: s.wake,
		Run: func(ctx context.Context) (pki.Roots, error) { return s.workload.FetchRoots(ctx, init.Endpoint, keys) },
	})
	if fetched.Err != nil {
		r.Log.V(1).Info("The cluster has yet to answer", "cluster", model.KeyOf(s.Cluster).String(), "cause", sanitize.Message(fetched.Err.Error()))
	}
	return fetched
}

// saveRoots is repeated whole after a crash halfway, as the last Secret is the sign of it.
func (r *Reconciler) saveRoots(ctx context.Context, s *observation, roots pki.Roots) error {
	init := *s.Cluster.Spec.Init
	// The cache may lack this controller's own withdrawal.
	latest, err := kube.Find[v1.WorkloadCluster](ctx, r.Live, model.KeyOf(s.Cluster))
	if err != nil || latest == nil || latest.UID != s.Cluster.UID || *latest.Spec.Init != init {
		return err
	}
	for _, secret := range roots.Secrets(s.Cluster) {
		if err := r.save(ctx, s, secret); err != nil {
			return err
		}
	}
	r.Announce(s.Cluster, "Initialized", "Machine "+init.Machine+" has made the cluster; its roots are in Secret "+s.Cluster.Name+"-ca and those beside it")
	return errRecorded
}

// save creates one of the cluster's Secrets, or gives it that data.
func (r *Reconciler) save(ctx context.Context, s *observation, wanted *corev1.Secret) (err error) {
	if existing := s.secrets[wanted.Name].DeepCopy(); existing == nil {
		err = r.Client.Create(ctx, wanted)
	} else {
		err = kube.Patch(ctx, r.Client, existing, func() { existing.Data = wanted.Data })
	}
	return kube.Wrap(err, "saving Secret %s", wanted.Name)
}

// keepKubeconfig renews Drover's own, and returns when that is next due.
func (r *Reconciler) keepKubeconfig(ctx context.Context, s *observation, roots pki.Roots, due time.Time) (time.Time, error) {
	name, endpoint := s.Cluster.KubeconfigSecret().Name, model.Endpoint(s.Cluster)
	if s.Now.Before(due) {
		return due, nil
	}
	if endpoint == "" || (model.Deleting(s.Cluster) && len(s.Machines) == 0) {
		return time.Time{}, nil
	}
	kubeconfig, err := roots.Cluster.Kubeconfig(s.Cluster.Name, endpoint, pki.Drover, s.Now)
	if err == nil {
		err = r.save(ctx, s, pki.NewSecret(s.Cluster, name, map[string][]byte{workload.KubeconfigKey: kubeconfig}))
	}
	return time.Time{}, cmp.Or(err, errRecorded)
}
