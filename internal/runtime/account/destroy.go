package account

import (
	"context"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/inventory"
)

// Destroy takes an act on a server through the destroy protocol's gate, and starts its call if that allows. A
// reconciler can ask on every pass. confirm must show, past the cache, that the act is still wanted; it runs only
// when all else is in order. Destroy says what is missing, and when to ask again.
func (v *View) Destroy(c destroy.Case, confirm func() (bool, error), done func()) (missing model.Cause, again time.Time, err error) {
	switch call := c.Server.Call(c.Act); {
	case call.Underway():
		return missing, again, nil
	case c.Now.Before(call.Due):
		return missing, call.Due, nil
	}
	c.Health, c.Identity = v.Health, v.Identity
	if _, missing = destroy.Check(c); missing == destroy.NotSeenOff {
		return missing, v.Ask(Request{Operation: inventory.Lookup, InstanceID: c.Server.ID, Done: done}), nil
	} else if missing != destroy.Unconfirmed {
		return missing, again, nil
	}
	if c.Current, err = confirm(); err != nil {
		return missing, again, err
	}
	permit, missing := destroy.Check(c)
	if !missing.None() {
		return model.Cause{}, c.Now.Add(time.Second), nil
	}
	return missing, v.Ask(Request{Operation: c.Act, InstanceID: c.Server.ID, Done: done, permit: permit}), nil
}

// Withdraw takes back an instance's delete, if that still waits for its turn. A long line or a Retry-After can hold
// it for an hour, and whatever forbids it meanwhile must count.
func (v *View) Withdraw(instanceID string) {
	s := v.session
	if s == nil {
		return
	}
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	if r := s.records[instanceID]; r != nil && r.queued != nil {
		call := r.calls[inventory.Delete]
		call.Busy, r.queued.withdrawn = false, true
		r.queued.Done()
		r.calls[inventory.Delete], r.queued = call, nil
	}
}

// dequeue ends the time in which a request can be withdrawn, and reports whether it was.
func (s *session) dequeue(request *Request, r *record) (withdrawn bool) {
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	if r.queued == request {
		r.queued = nil
	}
	return request.withdrawn
}

// destroy is the only place that makes these calls.
//
//nolint:forbidigo // See above.
func (s *session) destroy(ctx context.Context, request *Request) error {
	switch id := request.InstanceID; {
	case !request.permit.Allows(request.Operation, id, s.identity, s.now()):
		return cloud.Refusal(cloud.Unavailable, "the call waited too long for its turn, and was not sent")
	case request.Operation == inventory.Delete:
		return s.driver.Delete(ctx, id)
	case request.Operation == inventory.PowerOff:
		return s.driver.PowerOff(ctx, id)
	default:
		return s.driver.Reboot(ctx, id)
	}
}
