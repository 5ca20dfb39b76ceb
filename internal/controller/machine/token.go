package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// tokenCall names both calls, so that a revocation never overtakes the publishing.
const tokenCall = "write a join token"

func (r *Reconciler) keepToken(s *observation, d lifecycle.Decision) (result lifecycle.Token) {
	plan := lifecycle.PlanToken(&s.Snapshot, d)
	switch {
	case plan.Owed:
		result.Revoking = true
	case plan.Revoke:
		result = r.revokeToken(s)
	case plan.Publish:
		token, _ := s.Token()
		expires := s.Now.Add(bootstrap.TokenLife)
		secret := token.Secret(s.Machine, expires)
		var confirmed time.Time
		r.traces.edit(s.Machine, func(t *trace) { confirmed = t.confirmed })
		result.Published, result.Reply = workload.Do(s.workload, workload.Call[time.Time]{
			Owner: s.Machine.UID, Name: tokenCall, Goal: fmt.Sprint("renewed after ", s.Machine.Status.TokenExpires), Done: s.wake,
			Run: func(ctx context.Context, api kubernetes.Interface) (time.Time, error) {
				if err := r.publishToken(ctx, api, s.Machine, secret, confirmed); err != nil {
					return time.Time{}, err
				}
				return expires, nil
			},
		})
	}
	result.Again = model.Earliest(result.Again, plan.Wake)
	return result
}

// publishToken looks at the latest Machine before and after, unless it has just been seen. A leader that thaws
// would otherwise publish a token that the next has revoked, and that nothing will revoke again.
func (r *Reconciler) publishToken(ctx context.Context, api kubernetes.Interface, m *v1.Machine, secret *corev1.Secret, confirmed time.Time) error {
	const trustFor = 5 * time.Second
	confirm := func() error {
		began := r.Clock.Now()
		if began.Sub(confirmed) < trustFor {
			return nil
		}
		latest, err := kube.Find[v1.Machine](ctx, r.Live, model.KeyOf(m))
		if err != nil {
			return fmt.Errorf("checking the Machine for its join token: %w", err)
		}
		if confirmed = began; latest == nil || latest.UID != m.UID || model.Deleting(latest) || latest.Status.NodeRef != nil || latest.Status.FailureReason != "" {
			return errNotWanted
		}
		return nil
	}
	err := confirm()
	if err == nil {
		err = workload.PublishToken(ctx, api, secret)
	}
	if err == nil && errors.Is(confirm(), errNotWanted) {
		return errors.Join(errNotWanted, workload.RevokeToken(ctx, api, string(m.Spec.ID)))
	}
	return err
}

var errNotWanted = errors.New("the join token is no longer wanted")

func (r *Reconciler) revokeToken(s *observation) lifecycle.Token {
	id := string(s.Machine.Spec.ID)
	_, reply := workload.Do(s.workload, workload.Call[struct{}]{
		Owner: s.Machine.UID, Name: tokenCall, Goal: "revoked", Done: s.wake,
		Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error { return workload.RevokeToken(ctx, api, id) }),
	})
	return lifecycle.Token{Reply: reply, Revoking: true}
}
