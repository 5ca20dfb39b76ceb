package account

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// FinishCreates lets no more creates go, and waits up to limit for the outcomes of those under way to be recorded.
// The next process could only wait out the settle timeout for them.
func (r *Registry) FinishCreates(ctx context.Context, limit time.Duration) {
	r.stopping.Store(true)
	// A ticket that went unused shows only in the next pass.
	r.hooks.Machines(r.creating())
	for deadline := r.clock.Now().Add(limit); len(r.creating()) > 0 && r.clock.Now().Before(deadline); {
		if !kube.Wait(ctx, r.clock, deadline.Sub(r.clock.Now()), r.recorded) {
			return
		}
	}
}

func (r *Registry) creating() (machines []model.Key) {
	r.mu.Lock()
	accounts := slices.Collect(maps.Values(r.accounts))
	r.mu.Unlock()
	for _, a := range accounts {
		a.mu.Lock()
		for _, f := range a.followers {
			if f.creating {
				machines = append(machines, f.machine)
			}
		}
		a.mu.Unlock()
	}
	return machines
}

// recorded reports whether a Machine's attempt, which may be nil, has the outcome of the last create that was sent.
func (f *follower) recorded(attempt *v1.Attempt) bool {
	return f.sent.AttemptID == "" || (f.sent.Done && attempt != nil && string(attempt.ID) == f.sent.AttemptID && attempt.Outcome != v1.OutcomeSending)
}
