package account

import (
	"context"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model/inventory"
)

// Ticket is the right to send one create now. It is taken before the attempt is recorded, so that
// recorded attempts never queue for the budget, where a crash would leave them all Unknown.
type Ticket struct {
	session  *session
	follower *follower
	turn     <-chan struct{}
}

// Reserve returns a ticket if the Machine's turn has come. Otherwise the Machine is woken when it has.
func (v *View) Reserve(machineID string) *Ticket {
	s := v.session
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.followers[machineID]
	if f == nil || a.session != s || a.registry.stopping.Load() {
		return nil
	}
	inLine := f.ticket != nil && f.ticket.session == s
	if !inLine {
		f.ticket = &Ticket{session: s, follower: f, turn: s.budget.join(forCreate)}
	}
	ticket := f.ticket
	select {
	case <-ticket.turn:
		f.ticket, f.creating = nil, true
		return ticket
	default:
	}
	if !inLine {
		machine := f.machine
		go func() {
			select {
			case <-ticket.turn:
			case <-s.ctx.Done():
			}
			a.registry.hooks.Machine(machine)
		}()
	}
	return nil
}

// Send sends the create, once, in the background, and wakes the Machine with the outcome.
func (t *Ticket) Send(spec cloud.InstanceSpec) {
	s := t.session
	a := s.account
	t.note(inventory.Sent{AttemptID: spec.Owner.Attempt})
	go func() {
		var id string
		// New credentials must not cut the call short, which would leave its outcome unknown.
		failure := s.send(a.registry.Context, "create", func(ctx context.Context) (err error) {
			id, err = s.driver.Create(ctx, spec)
			return err
		})
		if failure != nil && spec.Replay && !failure.Final {
			// That this create had no effect says nothing of the first.
			failure.Refused = false
		}
		if failure != nil && failure.Class == cloud.NoCapacity {
			a.MarkSoldOut(spec.Placement, s.now())
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		if failure == nil {
			delete(a.soldOut, spec.Placement)
		}
		if spec.FreeHost != "" {
			s.reservations[spec.FreeHost] = hostReservation{sent: s.now()}
			s.outdate()
		}
		if t.follower.sent.AttemptID == spec.Owner.Attempt {
			t.follower.sent = inventory.Sent{AttemptID: spec.Owner.Attempt, Done: true, Ended: s.now(), InstanceID: id, Failure: failure}
			if failure != nil && !failure.Refused {
				t.follower.sent.Spec = &spec
			}
		}
		a.registry.hooks.Machine(t.follower.machine)
	}()
}

// Void notes that the create will never be sent. If the write that seemed to fail did record the
// attempt, its outcome is then known.
func (t *Ticket) Void(attemptID string) {
	t.note(inventory.Sent{AttemptID: attemptID, Done: true, Failure: cloud.Refusal(cloud.Unavailable, "the create was not sent, as recording it seemed to fail")})
}

func (t *Ticket) note(sent inventory.Sent) {
	a := t.session.account
	a.mu.Lock()
	defer a.mu.Unlock()
	t.follower.sent = sent
}
