package launch

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

const (
	firstDelay      = 10 * time.Second
	growth          = 1.5
	longestDelay    = 10 * time.Minute
	longestCapacity = 2 * time.Minute
	// jitterShare is how much longer than the schedule a delay may be. Shorter would break the bounds on calls.
	jitterShare = 0.1
	// transientTolerance is how many creates in a row may fail for transient reasons before probing begins.
	transientTolerance = 3
)

// Delay is the wait after that many failures in a row. jitter is in [0, 1).
func Delay(failures int32, reason string, jitter float64) time.Duration {
	limit := longestDelay
	if reason == v1.ReasonInsufficientCapacity {
		limit = longestCapacity
	}
	if Transient(reason) {
		if failures < transientTolerance {
			return 0
		}
		failures -= transientTolerance - 1
	}
	delay := model.Backoff(firstDelay, time.Duration(float64(limit)/(1+jitterShare)), growth, int(failures-1))
	return time.Duration(float64(delay) * (1 + jitterShare*jitter))
}

// Transient reports whether a create that failed for this reason may well work if tried again at once.
func Transient(reason string) bool {
	return reason == v1.ReasonCloudUnavailable || reason == v1.ReasonThrottled || reason == v1.ReasonCreateUnsettled
}

// Try is a Machine's latest attempt.
type Try struct {
	Machine string
	*v1.Attempt
	// Ran is true once its instance has run.
	Ran bool
}

func (t Try) failed() bool {
	return t.Outcome == v1.OutcomeRefused || t.Outcome == v1.OutcomeUnknown || t.Outcome == v1.OutcomeDiscarding
}

// Reset ends a backoff, and sets aside all attempts made so far.
func Reset(now time.Time) v1.Backoff { return v1.Backoff{CountedThrough: model.MicroTime(now)} }

// History is what a pool remembers of its failed creates.
type History struct {
	Backoff v1.Backoff
	Refused []v1.RefusedPlacement
}

// Advance takes a pool's attempts into account, each at most once. It also returns the attempt that failed
// last, if that is news worth telling.
func Advance(history History, tries []Try, market Market, now time.Time, jitter float64) (History, *Try) {
	backoff := &history.Backoff
	if backoff.NextAttempt == nil && len(market.Knowing(history, tries, now).refused) == 0 {
		history.Refused = nil
	}
	if backoff.Failures == 0 && !slices.ContainsFunc(tries, Try.failed) {
		return history, nil
	}
	counted := ptr.Deref(backoff.CountedThrough, metav1.MicroTime{}).Time
	var news []Try
	for _, try := range tries {
		if backoff.Since != nil && try.Ran && !try.Time.Before(backoff.Since) {
			// Later failures still count: only what was counted is forgiven.
			history = History{Backoff: v1.Backoff{CountedThrough: backoff.CountedThrough}}
		}
		if try.Time.After(counted) && try.Outcome != v1.OutcomeSending {
			news = append(news, try)
		}
	}
	slices.SortFunc(news, func(a, b Try) int { return a.Time.Compare(b.Time.Time) })
	var last *Try
	for i, try := range news {
		if !try.failed() {
			// It ends a run of transient failures. Once probing has begun, only a running instance ends that.
			if try.Outcome == v1.OutcomeAccepted && backoff.NextAttempt == nil {
				*backoff = v1.Backoff{CountedThrough: backoff.CountedThrough}
			}
			continue
		}
		if try.refused() {
			history.Refused, last = remember(history.Refused, try), &news[i]
		}
		known := market.Knowing(history, tries, now)
		switch _, elsewhere := known.Choose(now); {
		case try.Reason == v1.ReasonInsufficientCapacity && elsewhere, try.refused() && backoff.NextAttempt == nil && known.worthTrying(now):
			backoff.CountedThrough = model.MicroTime(try.Time.Time)
		default:
			*backoff = fail(*backoff, try, len(known.refused), now, jitter)
			if backoff.NextAttempt != nil {
				last = &news[i]
			}
		}
	}
	return history, last
}

// fail counts a failure, which ends a sweep of that many placements if the backoff begins with it.
func fail(backoff v1.Backoff, try Try, swept int, now time.Time, jitter float64) v1.Backoff {
	// Creates that were already under way when the backoff began are the same failure, not new ones.
	sameBatch := backoff.NextAttempt != nil && try.Time.Before(backoff.NextAttempt)
	backoff.CountedThrough = model.MicroTime(try.Time.Time)
	if sameBatch && Transient(try.Reason) {
		return backoff
	}
	backoff.Machine, backoff.Reason, backoff.Message = try.Machine, try.Reason, try.Message
	if sameBatch {
		return backoff
	}
	if backoff.Failures == 0 {
		backoff.Since = model.MicroTime(try.Time.Time)
	}
	if backoff.NextAttempt == nil && try.refused() && swept > freeSweep {
		delay, failures := sweepDelay(swept, try.Reason, jitter)
		backoff.Failures, backoff.NextAttempt = backoff.Failures+failures, model.MicroTime(now.Add(delay))
		return backoff
	}
	backoff.Failures++
	failures := backoff.Failures
	if backoff.NextAttempt != nil && Transient(try.Reason) {
		failures = max(failures, transientTolerance)
	}
	if delay := Delay(failures, try.Reason, jitter); delay > 0 {
		backoff.NextAttempt = model.MicroTime(now.Add(delay))
	}
	return backoff
}
