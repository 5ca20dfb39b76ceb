package lab

import (
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// Clock runs at the speed of the real one, and can also jump ahead. So a test need not drive it through
// the seconds that real I/O takes, and can still skip the hours.
type Clock struct {
	mu     sync.Mutex
	ahead  time.Duration
	timers map[*timer]bool
}

var _ clock.WithDelayedExecution = &Clock{}

// NewClock returns a clock that shows the real time.
func NewClock() *Clock { return &Clock{timers: map[*timer]bool{}} }

// Jump moves the clock forward, and fires the timers that this makes due before it returns.
func (c *Clock) Jump(d time.Duration) {
	c.mu.Lock()
	c.ahead += d
	var due []*timer
	for t := range c.timers {
		if left := t.due.Sub(c.now()); left > 0 {
			t.real.Reset(left)
		} else {
			due = append(due, t)
		}
	}
	c.mu.Unlock()
	for _, t := range due {
		t.fire()
	}
}

// Sleepers counts the goroutines that wait for a timer. When it is back to what it was before a jump, each
// loop that the jump woke has done its round.
func (c *Clock) Sleepers() (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for t := range c.timers {
		if t.action == nil {
			count++
		}
	}
	return count
}

func (c *Clock) now() time.Time { return time.Now().Add(c.ahead) }

// Now implements clock.Clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

// Since implements clock.Clock.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// After implements clock.Clock.
func (c *Clock) After(d time.Duration) <-chan time.Time { return c.NewTimer(d).C() }

// Sleep implements clock.Clock.
func (c *Clock) Sleep(d time.Duration) { <-c.After(d) }

// Tick implements clock.Clock.
func (c *Clock) Tick(d time.Duration) <-chan time.Time {
	t := &timer{clock: c, channel: make(chan time.Time, 1)}
	t.action = func() { t.Reset(d) }
	t.Reset(d)
	return t.channel
}

// NewTimer implements clock.Clock.
func (c *Clock) NewTimer(d time.Duration) clock.Timer { return c.AfterFunc(d, nil) }

// AfterFunc implements clock.WithDelayedExecution.
func (c *Clock) AfterFunc(d time.Duration, action func()) clock.Timer {
	t := &timer{clock: c, action: action, channel: make(chan time.Time, 1)}
	t.Reset(d)
	return t
}

type timer struct {
	clock   *Clock
	action  func()
	channel chan time.Time
	due     time.Time
	real    *time.Timer
}

func (t *timer) C() <-chan time.Time { return t.channel }

func (t *timer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	return t.stop()
}

func (t *timer) stop() bool {
	pending := t.clock.timers[t]
	if pending {
		t.real.Stop()
		delete(t.clock.timers, t)
	}
	return pending
}

func (t *timer) Reset(d time.Duration) bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	pending := t.stop()
	t.due, t.real = t.clock.now().Add(d), time.AfterFunc(d, t.fire)
	t.clock.timers[t] = true
	return pending
}

func (t *timer) fire() {
	if !t.Stop() {
		return
	}
	select {
	case t.channel <- t.clock.Now():
	default:
	}
	if t.action != nil {
		t.action()
	}
}
