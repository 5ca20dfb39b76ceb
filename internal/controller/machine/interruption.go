package machine

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// noteInterruption records that the cloud is taking the instance away. It is never taken back: the pool
// has already acted on it.
func (p *pass) noteInterruption(next step) {
	m := p.machine
	if p.status.Interruption != nil || m.Spec.ProviderID == "" || m.Spec.Attempt == nil {
		return
	}
	notice := p.view.Bound.Notice
	if notice == "" && next.lost && m.Spec.Attempt.Placement.CapacityType == v1.Spot {
		// Warnings are best effort, and a reclaim says nothing against the template.
		notice = "the Spot instance is gone, without a warning"
	}
	if notice != "" {
		p.status.Interruption = &v1.Interruption{Time: *model.Time(p.now), Message: notice}
		p.Warn(m, v1.ReasonInstanceInterrupted, notice)
	}
}
