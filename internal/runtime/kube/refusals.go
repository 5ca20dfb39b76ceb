package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

const (
	// A refusal needs a change, while a timeout or a server's error may pass at once.
	firstAfterRefusal, firstAfterError, longestRetry = 5 * time.Second, time.Second, 30 * time.Second
	// tolerated is how many objects in a row may each be refused for a fault of their own, before the rest wait too.
	tolerated = 3
	// passingErrors is how many of the server's errors in a row, over half a minute, may be a restart or an overload.
	passingErrors = 5
	// lapse is how long a write stays in line once passes have stopped asking for it. Some passes end early.
	lapse = 2 * time.Second
)

// Refusals keeps the writes that the API server has refused or has timed out on. Writes of one sort wait in a line,
// which sends one probe at a time, and the first that works lets them all go. Until then they fail without a request.
type Refusals struct {
	env   *Env
	loops []*Loop

	mu    sync.Mutex
	lines map[sort]*line
}

// sort is what makes writes alike: one controller's, of one verb and kind, below one parent.
type sort struct {
	loop       *Loop
	verb, kind string
	parent     model.PoolRef
}

type line struct {
	last *refusal
	due  time.Time
	// failures counts all refusals, and streak those of names that were new, since a write last worked.
	failures, streak int
	refused          map[string]bool
	// waiting starts with the next probe.
	waiting []*waiter
}

// waiter is the write to one name, which the passes over one object ask for.
type waiter struct {
	name   string
	by     *pass
	lapses time.Time
}

// pass is what the context of a reconcile carries.
type pass struct {
	loop *Loop
	key  model.Key
}

type passKey struct{}

// NewRefusals routes the Env's writes through new Refusals.
func NewRefusals(env *Env) *Refusals {
	r := &Refusals{env: env, lines: map[sort]*line{}}
	env.Client, env.Refusals = pacedClient{env.Client, r}, r
	return r
}

// Loop returns a loop whose writes are paced. kind is that of the objects whose Ready it keeps, or "".
func (r *Refusals) Loop(kind string) *Loop {
	loop := newLoop(r.env.Clock)
	loop.refusals, loop.kind, r.loops = r, kind, append(r.loops, loop)
	return loop
}

// find returns the cause of a line that matches and has writes waiting. It is the same one each time.
func (r *Refusals) find(matches func(sort, *line) bool) (cause model.Cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s, l := range r.lines {
		if len(l.waiting) > 0 && matches(s, l) && (cause.None() || l.last.Message < cause.Message) {
			cause = l.last.Cause
		}
	}
	return cause
}

// Below returns why writes to an object's members are waiting, whichever controller makes them, or nothing.
func (r *Refusals) Below(kind string, key model.Key) model.Cause {
	return r.find(func(s sort, _ *line) bool { return s.parent == model.PoolRef{Kind: kind, Key: key} })
}

// Refusal returns why writes of the passes over an object are waiting, or nothing.
func (l *Loop) Refusal(key model.Key) model.Cause {
	return l.refusals.find(func(s sort, line *line) bool { return s.loop == l && line.holds(key) })
}

// Retry ends the backoffs of an object that has been edited, and wakes it.
func (l *Loop) Retry(key model.Key) {
	l.refusals.mu.Lock()
	for s, line := range l.refusals.lines {
		if s.loop == l && line.holds(key) {
			line.due, line.failures = time.Time{}, 0
		}
	}
	l.refusals.mu.Unlock()
	l.Wake(key)
}

func (l *line) holds(key model.Key) bool {
	return slices.ContainsFunc(l.waiting, func(w *waiter) bool { return w.by.key == key })
}

func (l *line) leave(name string) {
	l.waiting = slices.DeleteFunc(l.waiting, func(w *waiter) bool { return w.name == name })
}

// admit returns an error if the write must wait. Otherwise it reports whether the write is a probe.
func (r *Refusals) admit(p *pass, s sort, name string) (probe bool, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lines[s]
	if l == nil || (!l.refused[name] && l.streak < tolerated) {
		return false, nil
	}
	i := slices.IndexFunc(l.waiting, func(w *waiter) bool { return w.name == name })
	switch {
	case i >= 0:
		l.waiting[i].by, l.waiting[i].lapses = p, time.Time{}
	case l.refused[name]:
		i, l.waiting = len(l.waiting), append(l.waiting, &waiter{name: name, by: p})
	default:
		// It has had no try yet.
		i, l.waiting = 0, slices.Insert(l.waiting, 0, &waiter{name: name, by: p})
	}
	if i == 0 && !r.env.Clock.Now().Before(l.due) {
		return true, nil
	}
	return false, &refusal{Cause: l.last.Cause, lasting: l.last.lasting}
}

// refused puts a write at the end of its line, and reports whether that is news.
func (r *Refusals) refused(p *pass, s sort, name string, why *refusal) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := cmp.Or(r.lines[s], &line{refused: map[string]bool{}})
	news, first := len(l.waiting) == 0, firstAfterRefusal
	if why.unsure {
		first = firstAfterError
	}
	if !l.refused[name] {
		l.refused[name] = true
		l.streak++
	}
	// The first tries of several names are one failure.
	if now := r.env.Clock.Now(); !now.Before(l.due) {
		l.due = now.Add(model.Backoff(first, longestRetry, 2, l.failures))
		l.failures++
	}
	why.lasting = !why.unsure || l.failures > passingErrors
	l.leave(name)
	r.lines[s], l.last, l.waiting = l, why, append(l.waiting, &waiter{name: name, by: p})
	return news
}

// worked lets those go on whom a write's success speaks for, and reports whether it has ended a line.
func (r *Refusals) worked(s sort, name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lines[s]
	if l == nil {
		return false
	}
	l.streak = 0
	l.waiting = slices.DeleteFunc(l.waiting, func(w *waiter) bool {
		free := l.refused[name] || !l.refused[w.name]
		if free {
			s.loop.Wake(w.by.key)
		}
		return free
	})
	if len(l.waiting) == 0 && l.refused[name] {
		delete(r.lines, s)
	}
	return len(l.waiting) == 0
}

// settle ends a pass. It drops the writes that are no longer wanted, and returns when the next is needed for the rest.
func (r *Refusals) settle(ctx context.Context, p *pass) (next time.Time) {
	var ended []sort
	r.mu.Lock()
	for s, l := range r.lines {
		now, had := r.env.Clock.Now(), len(l.waiting)
		l.waiting = slices.DeleteFunc(l.waiting, func(w *waiter) bool {
			switch {
			case *w.by != *p:
			case w.by == p && now.Before(l.due):
				next = model.Earliest(next, l.due)
			case w.by == p:
				// It is another's turn.
				next = model.Earliest(next, now.Add(firstAfterRefusal))
			default:
				if w.lapses = cmp.Or(w.lapses, now.Add(lapse)); !now.Before(w.lapses) {
					return true
				}
				next = model.Earliest(next, w.lapses)
			}
			return false
		})
		if len(l.waiting) == 0 && had > 0 {
			ended = append(ended, s)
		} else if len(l.waiting) == 0 && now.After(l.due.Add(longestRetry)) {
			delete(r.lines, s)
		}
	}
	r.mu.Unlock()
	for _, s := range ended {
		r.wake(ctx, p, s)
	}
	return next
}

// wake brings a pass over each object that shows a line.
func (r *Refusals) wake(ctx context.Context, p *pass, s sort) {
	p.loop.Wake(p.key)
	shown := map[string][]model.Key{s.parent.Kind: {s.parent.Key}}
	if s.kind == KindSecret {
		// The cache fails only while it stops.
		shown[v1.KindCloudAccount], _ = AccountsUsing(ctx, r.env.Client, s.parent.Key)
		shown[v1.KindWorkloadCluster], _ = ClustersUsing(ctx, r.env.Client, s.parent.Key)
	}
	for _, loop := range r.loops {
		loop.WakeAll(shown[loop.kind])
	}
}
