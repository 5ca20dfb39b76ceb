package machine

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/workload"
)

// tokenCall names both calls, so that a revocation never overtakes the publishing.
const tokenCall = "write a join token"

func (r *Reconciler) keepToken(s *observation, d lifecycle.Decision) (result lifecycle.Token) {
	plan := lifecycle.PlanToken(&s.Snapshot, d)
	switch {
	case plan.Revoke:
		result = r.revokeToken(s)
	case plan.Publish:
		token, _ := s.Token()
		expires := s.Now.Add(bootstrap.TokenLife)
		secret := token.Secret(s.Machine, expires)
		result.Published, result.Reply = workload.Do(s.workload, workload.Call[time.Time]{
			Owner: s.Machine.UID, Name: tokenCall, Goal: fmt.Sprint("renewed after ", s.Machine.Status.TokenExpires), Done: s.wake,
			Run: func(ctx context.Context, api kubernetes.Interface) (time.Time, error) {
				if err := workload.PublishToken(ctx, api, secret); err != nil {
					return time.Time{}, err
				}
				return expires, nil
			},
		})
	}
	result.Again = model.Earliest(result.Again, plan.Wake)
	return result
}

func (r *Reconciler) revokeToken(s *observation) lifecycle.Token {
	id := string(s.Machine.Spec.ID)
	_, reply := workload.Do(s.workload, workload.Call[struct{}]{
		Owner: s.Machine.UID, Name: tokenCall, Goal: "revoked", Done: s.wake,
		Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error { return workload.RevokeToken(ctx, api, id) }),
	})
	return lifecycle.Token{Reply: reply, Revoking: true}
}
