package account

import (
	"context"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/inventory"
)

const (
	longestRetry = time.Minute
	// repeatDelete is how long an instance must be seen to outlive an accepted delete before it is sent again.
	repeatDelete = time.Minute
	recordLife   = 10 * time.Minute
)

// record is what calls by id have shown about an instance.
type record struct {
	calls   map[inventory.Operation]inventory.Call
	touched time.Time
	// queued is the delete that waits for its turn, and may yet be withdrawn.
	queued *Request
	// found is the instance as a lookup returned it, while listings lack it.
	found *cloud.Instance
	// missedAt is when a lookup last said "not found". That counts toward misses only when a later
	// listing works and lacks the instance too, since a broken endpoint says "not found" to everything.
	missedAt, missingSince time.Time
	misses                 int
	// looked is when the last lookup that found it was sent, and state and detail are what that said.
	looked time.Time
	state  cloud.State
	detail string
}

// settleRecords weighs the records against a new listing, and returns the ids that it has news for: a
// confirmed miss, or a delete that is due again.
func (s *session) settleRecords() map[string]bool {
	news := map[string]bool{}
	for id, r := range s.records {
		switch {
		case s.listing.byID[id] != nil:
			r.found, r.missedAt, r.misses = nil, time.Time{}, 0
			if !r.calls[inventory.Lookup].Busy {
				delete(r.calls, inventory.Lookup)
			}
			if r.outlived(s.listing.byID[id], s.listing.began) {
				news[id] = true
			}
		case !r.missedAt.IsZero() && !s.listing.began.Before(r.missedAt):
			r.missedAt = time.Time{}
			r.misses++
			news[id] = true
		}
		if s.now().Sub(r.touched) > recordLife && !r.busy() && r.misses == 0 {
			delete(s.records, id)
		}
	}
	return news
}

// outlived allows another delete if a look that began at that time shows the last not to have sufficed. Time
// alone shows nothing, as listings may have stalled.
func (r *record) outlived(instance *cloud.Instance, looked time.Time) bool {
	call := r.calls[inventory.Delete]
	if call.Accepted.IsZero() || looked.Before(call.Accepted) || (!instance.Remains && looked.Sub(call.Accepted) < repeatDelete) {
		return false
	}
	call.Accepted = time.Time{}
	r.calls[inventory.Delete] = call
	return true
}

func (r *record) forgetMisses() {
	r.missedAt, r.misses = time.Time{}, 0
	r.calls[inventory.Lookup] = inventory.Call{Busy: r.calls[inventory.Lookup].Busy}
}

func (r *record) busy() bool {
	for _, call := range r.calls {
		if call.Busy {
			return true
		}
	}
	return false
}

// Request asks for an operation on an instance.
type Request struct {
	Operation  inventory.Operation
	InstanceID string
	// Spec is for Configure.
	Spec cloud.InstanceSpec
	// Done is called when a try ends.
	Done func()

	// permit is for the operations that destroy, which only Destroy can ask for.
	permit    destroy.Permit
	withdrawn bool
}

// Ask starts an operation in the background, unless it is under way or was tried too recently, so a
// reconciler can ask on every pass. It returns when to ask again, or zero if Done or a listing will tell.
// The call is made only with the credentials that the view was taken with.
func (v *View) Ask(request Request) time.Time {
	s := v.session
	if s == nil {
		// A new session wakes everyone.
		return time.Time{}
	}
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session != s {
		return s.now().Add(time.Second)
	}
	r := s.records[request.InstanceID]
	if r == nil {
		r = &record{calls: map[inventory.Operation]inventory.Call{}}
		s.records[request.InstanceID] = r
	}
	r.touched = s.now()
	call := r.calls[request.Operation]
	switch {
	case call.Underway():
		return time.Time{}
	case s.now().Before(call.Due):
		return call.Due
	}
	call.Busy = true
	r.calls[request.Operation] = call
	line := forOther
	if request.Operation == inventory.Delete {
		line, r.queued = forDelete, &request
	}
	// Joining here rather than in the goroutine keeps calls in the order they were asked for.
	go s.perform(&request, r, s.budget.join(line))
	return time.Time{}
}

func (s *session) perform(request *Request, r *record, turn <-chan struct{}) {
	var found cloud.Instance
	var began time.Time
	failure := s.callAt(turn, string(request.Operation), func(ctx context.Context) (err error) {
		if began = s.now(); s.dequeue(request, r) {
			return notSent()
		}
		switch id := request.InstanceID; request.Operation {
		case inventory.Lookup:
			found, err = s.driver.Get(ctx, id)
		case inventory.Delete, inventory.PowerOff, inventory.Reboot:
			err = s.destroy(ctx, request)
		case inventory.Start:
			err = s.driver.Start(ctx, id)
		case inventory.Disown:
			err = s.driver.Disown(ctx, id)
		case inventory.Configure:
			if configurer, ok := s.driver.(cloud.Configurer); ok {
				err = configurer.Configure(ctx, id, request.Spec)
			}
		}
		return err
	})
	if s.dequeue(request, r) {
		return
	}
	s.account.mu.Lock()
	r.finish(request.Operation, found, failure, s.now())
	if request.Operation == inventory.Lookup && failure == nil {
		r.looked, r.state, r.detail = began, found.State, found.Detail
		r.outlived(&found, began)
	}
	s.account.mu.Unlock()
	request.Done()
}

func (r *record) finish(operation inventory.Operation, found cloud.Instance, failure *cloud.Error, now time.Time) {
	call := r.calls[operation]
	call.Busy, call.Failure, call.Worked = false, failure, call.Worked || failure == nil
	call.Ended, call.Due = now, now.Add(model.Backoff(time.Second, longestRetry, 2, call.Tries))
	call.Tries++
	switch {
	case operation == inventory.Lookup && failure == nil:
		r.found, r.missedAt, r.misses = &found, time.Time{}, 0
		call.Due = now.Add(min(call.Due.Sub(now), restingPace))
	case operation == inventory.Lookup && failure.Class == cloud.NotFound:
		if r.misses == 0 && r.missedAt.IsZero() {
			r.missingSince = now
		}
		r.found, r.missedAt = nil, now
	case operation == inventory.Delete && failure == nil:
		call.Accepted, call.Due = now, now
		// Lookups before the delete say nothing about its effect.
		r.forgetMisses()
	case operation == inventory.PowerOff && failure == nil:
		call.Due = now.Add(repeatDelete)
	case (operation == inventory.Start || operation == inventory.Reboot) && failure == nil:
		// The health policy paces these.
		call.Due, call.Tries = now, 0
	}
	r.calls[operation], r.touched = call, now
}
