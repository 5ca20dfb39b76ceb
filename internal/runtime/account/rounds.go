package account

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model/inventory"
)

const jobLife = time.Hour

// Job is the work toward a goal.
type Job struct {
	inventory.Goal
	// Key tells the object from all others.
	Key string
	// Removing puts the calls in line with deletes.
	Removing bool
	// Record replaces the object's record, on condition that the object is unchanged.
	Record func([]v1.Intent) error
	// Step makes one round, in the background, and Done is called after it.
	Step func(*cloud.Round)
	Done func()
}

// Pursue takes a job one step on, so a reconciler can call it on every pass. A resource is created only
// by the process that recorded the intent, once, and not again until the outcome is known.
func (v *View) Pursue(wanted Job) (inventory.Progress, error) {
	s := v.session
	s.account.mu.Lock()
	last, current := s.jobs[wanted.Key], s.account.session == s
	s.account.mu.Unlock()
	now := s.now()
	if !current {
		return inventory.Progress{Again: now.Add(time.Second)}, nil
	}
	next := last.Decide(wanted.Goal, now)
	if !slices.EqualFunc(next.Unsettled, wanted.Unsettled, inventory.SameIntent) {
		if err := wanted.Record(next.Unsettled); err != nil {
			return inventory.Progress{}, err
		}
	}
	if next.Start {
		s.startRound(wanted, last, next.Permits)
	}
	return next.Progress, nil
}

func (s *session) startRound(wanted Job, last inventory.LastRound, permits []v1.Intent) {
	line := forOther
	if wanted.Removing {
		line = forDelete
	}
	round := &cloud.Round{Resolved: map[cloud.Name]string{}, Call: func(request func(context.Context) error) error {
		return s.call(line, "resource", request).OrNil()
	}}
	round.Permitted = lists.Map(permits, func(permit v1.Intent) string { return permit.Name })
	resumed := last.Round != nil && last.Goal == wanted.Name
	// A failure may come from a name that now means something else, and so may what a recheck finds.
	if resumed && last.Round.Failure == nil && !last.Round.Finished() {
		maps.Copy(round.Resolved, last.Round.Resolved)
	}
	began := s.now()
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	maps.DeleteFunc(s.jobs, func(_ string, j inventory.LastRound) bool { return !j.Busy && began.Sub(j.Ended) > jobLife })
	last.Busy = true
	s.jobs[wanted.Key] = last
	go func() {
		wanted.Step(round)
		ended := inventory.LastRound{Goal: wanted.Name, Round: round, Permits: permits, Began: began, Ended: s.now()}
		if resumed && len(round.Seen) == len(last.Round.Seen) && !last.Round.Finished() {
			ended.Fruitless = last.Fruitless + 1
		}
		s.account.mu.Lock()
		s.jobs[wanted.Key] = ended
		s.account.mu.Unlock()
		wanted.Done()
	}()
}

// Pursued reports whether this session has lately worked on any object's resources.
func (v *View) Pursued() bool {
	s := v.session
	if s == nil {
		return false
	}
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	_, surveyed := s.jobs["survey"]
	return len(s.jobs) > 1 || (len(s.jobs) == 1 && !surveyed)
}
