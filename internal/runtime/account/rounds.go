package account

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

const (
	// longestDoubt is how long a create of unknown outcome holds back the next. It is shorter than for an
	// instance, as a late twin joins no cluster, and carries the mark that gets it deleted with its owner.
	longestDoubt = 2 * time.Minute
	slowestPoll  = 8 * time.Second
	slowestRetry = 4 * time.Minute
	jobLife      = time.Hour
)

// Job is a goal for an object's resources, which is reached in rounds.
type Job struct {
	// Key tells the object from all others, and Goal changes whenever what is wanted does.
	Key, Goal string
	// Removing puts the calls in line with deletes.
	Removing bool
	// Unsettled is the object's record, and Record replaces it, on condition that the object is unchanged.
	Unsettled []v1.Intent
	Record    func([]v1.Intent) error
	// Settle is the account's createSettleTimeout.
	Settle time.Duration
	// Recheck is how long a reached goal is trusted. Zero means for good.
	Recheck time.Duration
	// Step makes one round, in the background, and Done is called after it.
	Step func(*cloud.Round)
	Done func()
}

// Progress is how far a Job has come.
type Progress struct {
	// Round is the last that ended for this goal, or nil. It must not be changed.
	Round *cloud.Round
	// Reached is true if that round finished, and no create is in doubt.
	Reached bool
	// Waiting says what for, if the round did not fail.
	Waiting string
	// Again is when to ask again, or zero if Done will tell.
	Again time.Time
}

// job is what this process knows of a Job's last round.
type job struct {
	busy         bool
	goal         string
	round        *cloud.Round
	permits      []v1.Intent
	began, ended time.Time
	// fruitless counts the rounds in a row that got no further.
	fruitless int
}

// Pursue takes a job one step on, so a reconciler can call it on every pass. A resource is created only
// by the process that recorded the intent, once, and not again until the outcome is known.
func (v *View) Pursue(wanted Job) (Progress, error) {
	s := v.session
	s.account.mu.Lock()
	last, current := s.jobs[wanted.Key], s.account.session == s
	s.account.mu.Unlock()
	now := s.now()
	if !current {
		return Progress{Again: now.Add(time.Second)}, nil
	}
	next := last.decide(wanted, now)
	if !slices.EqualFunc(next.unsettled, wanted.Unsettled, sameIntent) {
		if err := wanted.Record(next.unsettled); err != nil {
			return Progress{}, err
		}
	}
	if next.start {
		s.startRound(wanted, last, next.permits)
	}
	return next.Progress, nil
}

type jobStep struct {
	Progress
	unsettled, permits []v1.Intent
	start              bool
}

func sameIntent(a, b v1.Intent) bool { return a.Name == b.Name && a.Time.Equal(&b.Time) }

func (j job) decide(wanted Job, now time.Time) jobStep {
	next := jobStep{unsettled: wanted.Unsettled}
	doubt := min(wanted.Settle, longestDoubt)
	if j.round != nil && !j.busy {
		next.unsettled = slices.DeleteFunc(slices.Clone(wanted.Unsettled), func(i v1.Intent) bool { return j.settles(i, doubt) })
	}
	if j.round == nil || j.goal != wanted.Goal {
		next.start = !j.busy
		return next
	}
	next.Round, next.Waiting = j.round, j.round.Waiting
	next.Reached = j.round.Finished() && len(next.unsettled) == 0
	if j.busy {
		return next
	}
	if len(next.unsettled) > 0 {
		first := next.unsettled[0]
		next.Waiting = "the create of " + first.Name + " may have worked; sending no other, and watching for it until " + model.Timestamp(first.Time.Add(doubt))
	}
	for _, name := range j.round.Missing {
		if !slices.ContainsFunc(next.unsettled, func(i v1.Intent) bool { return i.Name == name }) {
			next.permits = append(next.permits, v1.Intent{Name: name, Time: *model.MicroTime(now)})
		}
	}
	pause := min(time.Second<<min(j.fruitless, 8), slowestPoll)
	switch {
	case next.Reached && wanted.Recheck == 0:
		return next
	case next.Reached:
		pause = wanted.Recheck
	case j.round.Failure != nil:
		pause = min(time.Second<<min(j.fruitless, 8), slowestRetry)
	case len(next.permits) > 0:
		pause = 0
	}
	if due := j.ended.Add(pause); now.Before(due) {
		next.Again, next.permits = due, nil
		return next
	}
	next.unsettled, next.start = append(next.unsettled, next.permits...), true
	return next
}

// settles reports whether the last round ended the doubt about a create.
func (j job) settles(intent v1.Intent, doubt time.Duration) bool {
	if slices.ContainsFunc(j.permits, func(permit v1.Intent) bool { return sameIntent(permit, intent) }) {
		return !slices.Contains(j.round.Unsure, intent.Name)
	}
	// Only a look that worked can tell that nothing came of it.
	looked := j.round.Failure == nil || slices.Contains(j.round.Missing, intent.Name)
	return j.began.After(intent.Time.Time) && (slices.Contains(j.round.Seen, intent.Name) || (looked && j.began.After(intent.Time.Add(doubt))))
}

func (s *session) startRound(wanted Job, last job, permits []v1.Intent) {
	line := forOther
	if wanted.Removing {
		line = forDelete
	}
	round := &cloud.Round{Known: map[string]string{}, Call: func(request func(context.Context) error) error {
		if failure := s.call(line, "resource", request); failure != nil {
			return failure
		}
		return nil
	}}
	for _, permit := range permits {
		round.Permitted = append(round.Permitted, permit.Name)
	}
	resumed := last.round != nil && last.goal == wanted.Goal
	// A failure may come from a name that now means something else, and so may what a recheck finds.
	if resumed && last.round.Failure == nil && !last.round.Finished() {
		maps.Copy(round.Known, last.round.Known)
	}
	began := s.now()
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	if s.jobs == nil {
		s.jobs = map[string]job{}
	}
	maps.DeleteFunc(s.jobs, func(_ string, j job) bool { return !j.busy && began.Sub(j.ended) > jobLife })
	last.busy = true
	s.jobs[wanted.Key] = last
	go func() {
		wanted.Step(round)
		ended := job{goal: wanted.Goal, round: round, permits: permits, began: began, ended: s.now()}
		if resumed && len(round.Seen) == len(last.round.Seen) && !last.round.Finished() {
			ended.fruitless = last.fruitless + 1
		}
		s.account.mu.Lock()
		s.jobs[wanted.Key] = ended
		s.account.mu.Unlock()
		wanted.Done()
	}()
}

// Cause says why the goal is not reached. reason is for when nothing has failed.
func (p Progress) Cause(reason string) model.Cause {
	switch {
	case p.Round != nil && p.Round.Failure != nil:
		return model.Cause{Reason: p.Round.Failure.Class.Reason(), Message: p.Round.Failure.Message}
	case p.Waiting != "":
		return model.Cause{Reason: reason, Message: p.Waiting}
	default:
		return model.Cause{Reason: reason, Message: "looking at the cloud"}
	}
}

// Blind says why resources with that record cannot be acted on now. The record may be nil.
func (v *View) Blind(record *v1.Resources) model.Cause {
	if v.Problem.None() && record != nil && !v.Is(record.Account) {
		return model.Cause{Reason: v1.ReasonAccountChanged, Message: "the credentials are for another cloud account than the one that holds the resources; restore the earlier credentials"}
	}
	return v.Problem
}
