package account

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
)

// priority is a call's place in line.
type priority int

const (
	forListing priority = iota
	forDelete
	forOther
	forCreate
	priorities
)

const (
	slowestShare  = 8
	recoveryStep  = 1.25
	recoveryEvery = 5 * time.Second
)

// budget paces the calls of one account.
type budget struct {
	clock clock.Clock
	full  rate.Limit
	joins chan struct{}

	mu sync.Mutex
	// limiter gives out turns, and spacer paces the calls as they leave.
	limiter, spacer *rate.Limiter
	pausedUntil     time.Time
	adjusted        time.Time
	lines           [priorities][]chan struct{}
}

func newBudget(clock clock.Clock, traits cloud.Traits) *budget {
	full := rate.Limit(traits.Rate)
	return &budget{
		clock: clock, full: full, joins: make(chan struct{}, 1),
		limiter: rate.NewLimiter(full, traits.Burst), spacer: rate.NewLimiter(full, traits.Burst),
	}
}

// join returns a channel that is closed when the caller may make one call.
func (b *budget) join(p priority) <-chan struct{} {
	turn := make(chan struct{})
	b.mu.Lock()
	b.lines[p] = append(b.lines[p], turn)
	b.mu.Unlock()
	if _, waiting := b.admit(); waiting {
		kube.Signal(b.joins)
	}
	return turn
}

func (b *budget) run(ctx context.Context) {
	for {
		delay, waiting := b.admit()
		if !waiting {
			delay = time.Hour
		}
		if !kube.Wait(ctx, b.clock, delay, b.joins) {
			return
		}
	}
}

// admit lets through all the callers it can, and says how long the rest must wait.
func (b *budget) admit() (delay time.Duration, waiting bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.clock.Now()
	// Listings take a small, fixed share, so they normally go first. Under a 429, stopping the bill does.
	order := [priorities]priority{forListing, forDelete, forOther, forCreate}
	if b.slowed() {
		order[0], order[1] = forDelete, forListing
	}
	for _, p := range order {
		for len(b.lines[p]) > 0 {
			if now.Before(b.pausedUntil) {
				return b.pausedUntil.Sub(now), true
			}
			// No turns while a bunch is being spaced out, or recorded attempts would go on queueing.
			if b.spacer.TokensAt(now) < -1 {
				return until(b.spacer, -1, now), true
			}
			if !b.limiter.AllowN(now, 1) {
				return until(b.limiter, 1, now), true
			}
			close(b.lines[p][0])
			b.lines[p] = b.lines[p][1:]
		}
	}
	return 0, false
}

// until is how long the limiter needs to have that many tokens.
func until(limiter *rate.Limiter, tokens float64, now time.Time) time.Duration {
	seconds := (tokens - limiter.TokensAt(now)) / float64(limiter.Limit())
	return max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
}

// depart returns how long a call whose turn has come must still wait. An attempt is recorded between its turn
// and its create, so a stall of the API server ends in a bunch of creates, which would draw a 429.
func (b *budget) depart() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.clock.Now()
	return b.spacer.ReserveN(now, 1).DelayFrom(now)
}

// observe halves the pace on a 429, since others may share the limit, and wins it back slowly.
func (b *budget) observe(failure *cloud.Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, limit := b.clock.Now(), b.limiter.Limit()
	switch {
	case failure != nil && failure.Class == cloud.Throttled:
		if !now.Before(b.pausedUntil) {
			b.limiter.SetLimitAt(now, max(limit/2, b.full/slowestShare))
			// The burst that we had saved up was evidently spent by others.
			b.limiter.AllowN(now, max(int(b.limiter.TokensAt(now)), 0))
		}
		b.pausedUntil = model.Latest(b.pausedUntil, now.Add(max(failure.RetryAfter, time.Second)))
		b.adjusted = b.pausedUntil
	case limit < b.full && now.Sub(b.adjusted) >= recoveryEvery:
		b.limiter.SetLimitAt(now, min(limit*recoveryStep, b.full))
		b.adjusted = now
	}
}

func (b *budget) perSecond() float64 { return float64(b.limiter.Limit()) }

// slowed reports whether the pace has yet to recover from a 429.
func (b *budget) slowed() bool { return b.limiter.Limit() < b.full }

// resumes is when the pause after the last 429 ends.
func (b *budget) resumes() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pausedUntil
}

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
