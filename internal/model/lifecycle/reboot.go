package lifecycle

import (
	"cmp"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/inventory"
)

// Reboot is the next step of the start or reboot that the health policy has asked for.
type Reboot struct {
	// Look is set while the Node must be drained.
	Look *eviction.Look
	// Call is to be made. First is the record to write before it, unless an earlier try has done that: a crash
	// in between skips a reboot, and never repeats one.
	Call    inventory.Operation
	First   *v1.Repair
	Drained bool
	// Record takes the place of the stored one once a call has ended.
	Record  *v1.Repair
	Waiting model.Cause
	Wake    time.Time
}

// PlanReboot returns that step, which is zero if none is asked for or possible.
func PlanReboot(s *Snapshot, d Decision) (p Reboot) {
	if d.Facts.Repair == nil || d.Facts.Repair.Asked == nil || d.Instance == nil || s.Paused() || !s.View.Problem.None() {
		return p
	}
	repair, operation := *d.Facts.Repair, inventory.Reboot
	if repair.Reason == v1.ReasonInstanceStopped {
		operation = inventory.Start
	}
	call := s.powerCall(operation)
	sent, ended := repair.Rebooted != nil && !repair.Rebooted.Before(repair.Asked), !call.Ended.Before(repair.Asked.Time)
	switch {
	case call.Busy:
		return p
	case s.ownership() != owned:
		return refuse(repair, s.untagged())
	case sent && ended && call.Failure != nil && repair.Refusal != call.Failure.Message:
		repair.Refusal = call.Failure.Message
		return Reboot{Record: &repair, Wake: call.Due}
	case sent && ((ended && call.Failure == nil) || repair.Refusal == ""):
		repair.Asked, repair.Refusal, repair.Rebooted, repair.Since = nil, "", model.Time(s.Now), model.Time(s.Now)
		return Reboot{Record: &repair}
	case s.Now.Before(call.Due):
		return Reboot{Wake: call.Due}
	case !sent:
		repair.Rebooted = model.Time(model.Latest(s.Now, repair.Asked.Time))
		p.First = &repair
	}
	return s.drainFirst(d, repair, Reboot{Call: operation, First: p.First})
}

// powerCall takes a reboot whose reply was lost for done. It may have worked, and another would cut into the boot.
func (s *Snapshot) powerCall(operation inventory.Operation) inventory.Call {
	call := s.View.Bound.Call(operation)
	if operation == inventory.Reboot && call.Failure != nil && call.Failure.Unanswered {
		call.Failure = nil
	}
	return call
}

func refuse(repair v1.Repair, why string) Reboot {
	if repair.Refusal == why {
		return Reboot{}
	}
	repair.Refusal = why
	return Reboot{Record: &repair}
}

// drainFirst adds the drain that must come before a step's call.
func (s *Snapshot) drainFirst(d Decision, repair v1.Repair, p Reboot) Reboot {
	e := s.evidence(d.Node)
	p.Drained = len(e.Nodes) == 0 && !e.Unasked
	if p.Call == inventory.Reboot && repair.Draining != nil && len(e.Nodes) > 0 {
		limit := limitFrom("drainTimeout", s.Machine.Spec.DrainTimeout, repair.Draining)
		if p.Drained = !limit.deadline.IsZero() && !s.Now.Before(limit.deadline); !p.Drained {
			p.Wake, p.Look = limit.deadline, &eviction.Look{
				Nodes: e.ToDrain(), Purpose: model.Timestamp(limit.started), Pods: true, Recheck: eviction.RecheckAfter(s.Now.Sub(limit.started)),
			}
		}
	}
	return p
}

// After returns the step as the last look at the cluster leaves it.
func (p Reboot) After(seen eviction.Progress, reply model.Reply) Reboot {
	if p.Drained = reply.Done && seen.Pods.None(); !p.Drained {
		p.Call, p.Waiting, p.Wake = "", cmp.Or(reply.Problem, seen.Pods), model.Earliest(p.Wake, reply.Again)
	}
	return p
}
