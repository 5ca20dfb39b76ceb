package account

import (
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

const (
	// blipGrace is how long status rides out failing listings. Actions stop at once.
	blipGrace = 90 * time.Second
	// quietPause is the longest Retry-After that goes unreported.
	quietPause = 15 * time.Second
	// stallAfter is how long a page of a listing may wait for its turn and its answer before status says so.
	stallAfter = 45 * time.Second
	// longestListing is the most that a slow listing adds to the time for which the next may be awaited.
	longestListing = 5 * time.Minute
)

// overdue reports whether the listing is too old to act on, whatever has held up the next.
func (s *session) overdue() bool {
	return s.now().Sub(s.listing.began) > 2*max(restingPace, s.affordablePace(), s.took)
}

// fail holds every action until a listing works again.
func (s *session) fail(failure *cloud.Error, transient bool) {
	a := s.account
	a.change(func() {
		s.setFailure(failure)
		s.blip = transient && s.listing != nil && s.now().Sub(s.listing.began) < blipGrace
	})
	a.registry.hooks.Listed(a.key)
}

// stall reports a page that has waited since then. Without a 429 in that time, the process itself was held up.
func (s *session) stall(since time.Time) {
	if !s.budget.resumes().After(since) {
		s.fail(&cloud.Error{Class: cloud.Unavailable, Message: "the listing is overdue"}, false)
		return
	}
	s.fail(&cloud.Error{Class: cloud.Throttled, Message: "the cloud has asked Drover to wait until " + model.Timestamp(s.budget.resumes())}, false)
}

func (s *session) setFailure(failure *cloud.Error) {
	if a := s.account; (failure == nil) != (s.failure == nil) && a.session == s {
		a.registry.log.Info("The account's listing changed state", "account", a.key, "working", failure == nil, "cause", messageOf(failure))
	}
	s.failure = failure
}

// lacksMost reports whether most of the instances that should exist, and at least two, are not listed.
func (s *session) lacksMost() bool {
	expected, missing := 0, 0
	for _, f := range s.account.followers {
		if f.instanceID != "" && f.pastLag && !f.leaving {
			if expected++; s.listing.byID[f.instanceID] == nil {
				missing++
			}
		}
	}
	return missing > 1 && 2*missing > expected
}
