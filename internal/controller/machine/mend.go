package machine

import (
	"context"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/runtime/account"
)

// remendAfter is how long listings get to show that an instance has been mended.
const remendAfter = 5 * time.Minute

// mend gives a running instance back what was prepared for it and has been taken away, such as its floating
// IP. The listing tells, so this costs no call until then.
func (p *pass) mend(ctx context.Context, instance *cloud.Instance) error {
	preparer, prepares := p.view.Driver.(cloud.Preparer)
	if !prepares || instance == nil || !p.instance.IsTrue() || p.cluster == nil || p.paused() || !p.view.Blind(p.status.Resources).None() {
		return nil
	}
	spec := p.instanceSpec(p.machine.Spec.Attempt)
	if record := p.status.Resources; preparer.Intact(spec, *instance) && (record == nil || len(record.Unsettled) == 0) {
		return nil
	}
	progress, err := p.pursue(ctx, account.Job{Goal: "mended", Recheck: remendAfter, Step: func(round *cloud.Round) { preparer.Reattach(round, spec) }})
	if progress.Round != nil && progress.Round.Failure.Permanent() {
		p.instance = progress.Cause("").False()
	}
	return err
}
