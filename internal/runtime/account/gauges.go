package account

import (
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/metrics"
)

// Budget returns the state of an account's request budget, and false if it is not connected.
func (r *Registry) Budget(key model.Key) (metrics.Budget, bool) {
	a := r.Account(key)
	a.mu.Lock()
	s := a.session
	a.mu.Unlock()
	if s == nil {
		return metrics.Budget{}, false
	}
	return s.budget.state(), true
}

func (b *budget) state() metrics.Budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	state := metrics.Budget{Pace: float64(b.limiter.Limit() / b.full)}
	if now := b.clock.Now(); !now.Before(b.pausedUntil) {
		state.Left = max(b.limiter.TokensAt(now), 0)
	}
	for _, line := range b.lines {
		state.Waiting += len(line)
	}
	return state
}
