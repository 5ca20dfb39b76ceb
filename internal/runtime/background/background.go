// Package background runs slow work for reconcilers, where that work needs neither a cloud's budget nor a working
// connection to a cluster's API server.
package background

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// Job is work that yields a T. It must be safe to repeat.
type Job[T any] struct {
	// Owner and Name tell it from all others. Jobs that share both run one after the other.
	Owner types.UID
	Name  string
	// Goal changes whenever what is wanted does.
	Goal string
	// Recheck, if set, is how long after a success it runs again.
	Recheck time.Duration
	// After a failure it waits for Retry, and twice as long each time, up to LongestRetry.
	Retry, LongestRetry time.Duration
	// Timeout is real time: it bounds I/O, and decides nothing.
	Timeout time.Duration

	Run func(context.Context) (T, error)
	// Done is called after each run.
	Done func()
}

// Result is that of the last run for a goal.
type Result[T any] struct {
	Value T
	// Worked is true if that run did, and Err is set if it failed. Before its end, neither holds.
	Worked bool
	Err    error
	// Again is when to ask again, or zero if the end of a run will tell.
	Again time.Time
}

type record struct {
	running  bool
	goal     string
	value    any
	err      error
	failures int
	ended    time.Time
}

// Runner runs jobs until it is stopped.
type Runner struct {
	clock clock.Clock
	kube.Lifetime

	mu      sync.Mutex
	byOwner map[types.UID]map[string]*record
}

// NewRunner returns a runner with no jobs.
func NewRunner(clock clock.Clock) *Runner {
	return &Runner{clock: clock, Lifetime: kube.NewLifetime(), byOwner: map[types.UID]map[string]*record{}}
}

// Forget drops what is known of an owner's jobs.
func (r *Runner) Forget(owner types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byOwner, owner)
}

// Do starts a job unless it is under way or not due, so a reconciler can ask on every pass.
func Do[T any](r *Runner, job Job[T]) (result Result[T]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byOwner[job.Owner] == nil {
		r.byOwner[job.Owner] = map[string]*record{}
	}
	if r.byOwner[job.Owner][job.Name] == nil {
		r.byOwner[job.Owner][job.Name] = &record{}
	}
	last, now := r.byOwner[job.Owner][job.Name], r.clock.Now()
	due := now
	if !last.ended.IsZero() && last.goal == job.Goal {
		result.Value, _ = last.value.(T)
		switch result.Worked, result.Err = last.err == nil, last.err; {
		case last.err != nil:
			due = last.ended.Add(model.Backoff(job.Retry, job.LongestRetry, 2, last.failures-1))
		case job.Recheck > 0:
			due = last.ended.Add(job.Recheck)
		default:
			return result
		}
	}
	if now.Before(due) {
		result.Again = due
	} else if !last.running {
		last.running = true
		go perform(r, last, job)
	}
	return result
}

func perform[T any](r *Runner, last *record, job Job[T]) {
	ctx, cancel := context.WithTimeout(r.Context, job.Timeout)
	defer cancel()
	value, err := job.Run(ctx)

	r.mu.Lock()
	ended := record{goal: job.Goal, value: value, err: err, ended: r.clock.Now()}
	if err != nil {
		if ended.failures = 1; last.goal == job.Goal {
			ended.failures += last.failures
		}
	}
	*last = ended
	r.mu.Unlock()
	job.Done()
}
