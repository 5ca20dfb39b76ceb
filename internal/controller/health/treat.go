package health

import (
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/account"
)

// treatment is the record to write on a Machine, and the call to make once it is written.
type treatment struct {
	record *v1.Repair
	call   account.Operation
	wake   time.Time
}

// decide examines every patient, applies the brakes and picks each one's treatment.
func decide(patients []*patient, now time.Time) ([]treatment, map[group]int) {
	treatments := make([]treatment, len(patients))
	for i, p := range patients {
		if p.blind.None() {
			p.symptom, treatments[i].wake = p.examine(now)
		}
	}
	room := applyBrakes(patients)
	for i, p := range patients {
		next := p.treat(now)
		next.wake = model.Earliest(next.wake, treatments[i].wake)
		treatments[i] = next
	}
	return treatments, room
}

func (p *patient) treat(now time.Time) treatment {
	var record v1.Repair
	if last := p.machine.Status.Repair; last != nil {
		record = *last
	}
	switch {
	case !p.blind.None() && record.Reason != "" && record.Reason != v1.ReasonNodeStartupTimeout:
		// What was wrong may still be, so it stays on show.
	case p.symptom.None():
		if record.Rebooted == nil {
			return treatment{}
		}
		return treatment{record: &v1.Repair{Rebooted: record.Rebooted}}
	default:
		if record.Reason == "" || (record.HeldBy != "" && p.brake.None()) {
			// After a brake, too: a partition heals Node by Node, and the last ones must not pay for it.
			record.Since = model.Time(now)
		}
		record.Reason, record.Message = p.symptom.Reason, p.symptom.Message
	}
	if record.HeldBy = p.brake.Reason; !p.brake.None() {
		record.Replace, record.Next = nil, "repair is held: "+p.brake.Message
		return treatment{record: &record}
	}
	return p.step(record, now)
}

// step takes a symptom that no brake holds one step further.
func (p *patient) step(record v1.Repair, now time.Time) treatment {
	// A symptom that began within the cooldown of a reboot is the same sickness.
	rebootSpent := record.Rebooted != nil && !record.Since.After(record.Rebooted.Add(p.policy.RebootCooldown.Or(defaultCooldown)))
	reboot := p.policy.allows(v1.ActionReboot) && !p.symptom.final && !rebootSpent
	if why := p.refusal(reboot); why != "" {
		record.Replace, record.Next = nil, why
		return treatment{record: &record}
	}
	call, verb := account.Reboot, "rebooted"
	if p.symptom.Reason == v1.ReasonInstanceStopped {
		call, verb = account.Start, "started"
	}
	if !reboot {
		verb = "replaced"
	}
	if due := p.due(record); record.Replace == nil && now.Before(due) {
		record.Next = fmt.Sprintf("unless it recovers, it will be %s at %s", verb, model.Timestamp(due))
		return treatment{record: &record, wake: due}
	}
	if reboot {
		record.Rebooted, record.Since, record.Replace = model.Time(now), model.Time(now), nil
		next := p.step(record, now)
		next.call = call
		return next
	}
	if record.Replace == nil {
		record.Replace = model.Time(now)
	}
	record.Next = "its pool will replace it"
	return treatment{record: &record}
}

// due is when a symptom has lasted long enough to act on.
func (p *patient) due(record v1.Repair) time.Time {
	if p.symptom.final {
		return time.Time{}
	}
	timeout := p.symptom.timeout
	if record.Since.Equal(record.Rebooted) && p.machine.Spec.Instance.BareMetal() && len(p.policy.UnhealthyConditions) == 0 {
		timeout = bareMetalReboot
	}
	// Stored times are cut to the second, so a second more keeps the promise.
	return model.Latest(record.Since.Time, p.symptom.onset).Add(timeout + time.Second)
}

// refusal says why no step will be taken, or returns "".
func (p *patient) refusal(reboot bool) string {
	switch {
	case model.Flagged(p.machine, v1.AnnotationSkipRepair):
		return "it is not repaired, as it has the annotation " + v1.AnnotationSkipRepair
	case p.policy.off():
		return "repair is off, as " + p.policy.name() + " has maxUnhealthy: 0"
	case reboot:
		return ""
	case !p.policy.allows(v1.ActionReplace):
		return p.policy.name() + " allows no further action"
	case model.PoolOf(p.machine).Kind == "":
		return "it has no pool to replace it, and is never deleted"
	default:
		return ""
	}
}
