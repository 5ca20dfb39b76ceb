package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	// slots is how many calls one cluster is sent at once.
	slots = 16
	// callDeadline outlasts the 30 s that an API server may wait for an admission webhook.
	callDeadline = 35 * time.Second
	// slowAfter is when a call counts as slow.
	slowAfter = 5 * time.Second

	firstRetry, firstAfterRefusal, longestRetry = time.Second, 5 * time.Second, 30 * time.Second
)

// Call is work in a cluster, which yields a T. It must be safe to repeat.
type Call[T any] struct {
	// Owner and Name tell it from all others. Calls that share both run one after the other.
	Owner types.UID
	Name  string
	// Goal changes whenever what is wanted does.
	Goal string
	// A call is made again when Version changes or Recheck, if set, has passed. A refused one waits for its backoff.
	Version string
	Recheck time.Duration

	Run func(context.Context, kubernetes.Interface) (T, error)
	// Resume takes the place of Run for work that needs what its last run yielded, whatever the goal was.
	Resume func(ctx context.Context, api kubernetes.Interface, last T) (T, error)
	// Done is called after each run.
	Done func()
}

// Errand makes a Run of work that yields nothing.
func Errand(run func(context.Context, kubernetes.Interface) error) func(context.Context, kubernetes.Interface) (struct{}, error) {
	return func(ctx context.Context, api kubernetes.Interface) (struct{}, error) {
		return struct{}{}, run(ctx, api)
	}
}

// call is what a link knows of a Call.
type call struct {
	// asked is set from when a run is asked for until it ends, and run until it gets a slot.
	asked time.Time
	run   func()

	// The rest is of the last run that ended.
	goal, version string
	value         any
	refusal       model.Cause
	failures      int
	slow          bool
	ended         time.Time
}

// calls are those of one link. The cluster's lock guards them.
type calls struct {
	byOwner map[types.UID]map[string]*call
	waiting []*call
	running map[*call]time.Time
	// slow is true if the last run was.
	slow bool
}

// Do starts a call in the background unless it is under way or not due, so a reconciler can ask on every pass.
// It returns the result of the last run for the same goal. While the cluster is unreachable it does nothing.
func Do[T any](c *Cluster, wanted Call[T]) (value T, reply model.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.state().Reachable() {
		return value, reply
	}
	conn, current, now := c.connection, c.connection.link, c.clusters.clock.Now()
	last, due := current.calls.of(wanted.Owner, wanted.Name), now
	answered := !last.ended.IsZero() && last.goal == wanted.Goal
	if answered {
		value, _ = last.value.(T)
		reply.Done, reply.Problem, due = last.failures == 0, last.refusal, last.due(wanted.Version, wanted.Recheck)
	} else {
		// The result is out of date, even if its goal comes back before the next run ends.
		last.ended = time.Time{}
	}
	idle := last.asked.IsZero()
	switch {
	case idle && (due.IsZero() || now.Before(due)):
		reply.Again = due
	case idle || last.run != nil:
		// One that still waits for its slot gives way to what is wanted now.
		if previous, _ := last.value.(T); wanted.Resume != nil {
			wanted.Run = func(ctx context.Context, api kubernetes.Interface) (T, error) {
				return wanted.Resume(ctx, api, previous)
			}
		}
		last.run = func() { perform(conn, current, last, wanted) }
		if idle {
			last.asked, current.calls.waiting = now, append(current.calls.waiting, last)
			current.calls.dispatch(now)
		}
	}
	// Nothing would take back what is said of a call that is not made again.
	slow := answered && last.slow && !due.IsZero()
	if !last.asked.IsZero() && !reply.Done && reply.Problem.None() {
		reply.Since = last.asked
		if overdue := last.asked.Add(slowAfter); now.Before(overdue) {
			reply.Again = overdue
		} else {
			slow = slow || current.calls.stalling(now)
		}
	}
	if slow && reply.Problem.None() {
		reply.Problem = model.Cause{Reason: v1.ReasonClusterSlow, Message: fmt.Sprintf(
			"the cluster takes over %s to %s; look for an admission webhook that does not answer", slowAfter, wanted.Name)}
	}
	return value, reply
}

// due is when to run again, or zero for never.
func (c *call) due(version string, recheck time.Duration) time.Time {
	switch {
	case !c.refusal.None():
		return c.ended.Add(model.Backoff(firstAfterRefusal, longestRetry, 2, c.failures-1))
	case version != c.version:
		return c.ended
	case c.failures > 0:
		return c.ended.Add(model.Backoff(firstRetry, longestRetry, 2, c.failures-1))
	case recheck > 0:
		return c.ended.Add(recheck)
	default:
		return time.Time{}
	}
}

func perform[T any](conn *connection, current *link, record *call, wanted Call[T]) {
	c := conn.cluster
	value, err := wanted.Run(current.ctx, current.bounded)
	var status apierrors.APIStatus
	if err != nil && (!errors.As(err, &status) || apierrors.IsUnauthorized(err)) {
		kube.Signal(conn.suspicion)
	}
	c.mu.Lock()
	now := c.clusters.clock.Now()
	ended := call{goal: wanted.Goal, version: wanted.Version, value: value, refusal: CauseOf(err), ended: now}
	if ended.slow = now.Sub(current.calls.running[record]) > slowAfter; err != nil {
		ended.failures = record.failures + 1
	}
	if ended.slow && apierrors.IsTimeout(err) {
		// The API server's own deadline can end a write that a webhook holds. That is no refusal.
		ended.refusal = model.Cause{}
	}
	*record, current.calls.slow = ended, ended.slow
	delete(current.calls.running, record)
	current.calls.dispatch(now)
	c.mu.Unlock()
	wanted.Done()
}

func (c *calls) of(owner types.UID, name string) *call {
	if c.byOwner[owner] == nil {
		c.byOwner[owner] = map[string]*call{}
	}
	if c.byOwner[owner][name] == nil {
		c.byOwner[owner][name] = &call{}
	}
	return c.byOwner[owner][name]
}

// dispatch gives the free slots to those that have waited longest.
func (c *calls) dispatch(now time.Time) {
	for len(c.waiting) > 0 && len(c.running) < slots {
		next := c.waiting[0]
		go next.run()
		c.waiting, c.running[next], next.run = c.waiting[1:], now, nil
	}
}

// stalling tells a slow cluster from a long line.
func (c *calls) stalling(now time.Time) bool {
	for _, began := range c.running {
		if now.Sub(began) >= slowAfter {
			return true
		}
	}
	return c.slow
}

// ForgetCalls drops what is known of an owner's calls. Those that were asked for are still made.
func (c *Cluster) ForgetCalls(owner types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connection != nil && c.connection.link != nil {
		delete(c.connection.link.calls.byOwner, owner)
	}
}
