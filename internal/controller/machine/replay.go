package machine

import (
	"context"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

const (
	replayEvery = 15 * time.Second
	// replayOthersAfter outlasts any call, so that another process's create has ended and cannot yet be refused.
	replayOthersAfter = 35 * time.Second
)

// replayAt is when to send the create of an Unknown attempt again, or zero for never. That takes a cloud
// that makes one instance however often it is asked. Replays end early enough for the last to settle.
func (f facts) replayAt() time.Time {
	if !f.is(v1.OutcomeUnknown) || !f.view.Driver.Traits().Idempotent || f.restored() || model.Deleting(f.machine) {
		return time.Time{}
	}
	attempt, sent := f.attempt(), f.view.Sent
	at := attempt.Time.Add(replayOthersAfter)
	if sent.AttemptID == string(attempt.ID) {
		at = sent.Ended.Add(replayEvery)
	}
	if f.underWay() || model.Latest(at, f.now).After(attempt.Time.Add(f.settle/2)) {
		return time.Time{}
	}
	return at
}

// replay sends the recorded attempt's create again.
func (p *pass) replay(ctx context.Context) error {
	if !p.closed().None() {
		return nil
	}
	userData, err := p.userData(ctx, p.machine.Spec.Attempt.Placement)
	if err != nil || !p.bootstrap.IsTrue() {
		return err
	}
	if ticket := p.view.Reserve(string(p.machine.Spec.ID)); ticket != nil {
		spec := p.instanceSpec(p.machine.Spec.Attempt)
		spec.UserData, spec.Replay = userData, true
		ticket.Send(spec)
	}
	return nil
}
