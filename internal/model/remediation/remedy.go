package remediation

import (
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// Remedy is the record to write on a Machine, and the call to make once it is written.
type Remedy struct {
	Machine *v1.Machine
	Record  *v1.Repair
	Call    inventory.Operation
	Wake    time.Time
}

// decide examines every target, applies the brakes and picks each one's remedy.
func decide(targets []*target, now time.Time) ([]Remedy, map[group]int) {
	remedies := make([]Remedy, len(targets))
	for i, t := range targets {
		if t.unknown.None() {
			t.symptom, remedies[i].Wake = t.examine(now)
		}
	}
	room := applyBrakes(targets)
	for i, t := range targets {
		next := t.remedy(now)
		next.Wake = model.Earliest(next.Wake, remedies[i].Wake)
		next.Machine = t.machine
		remedies[i] = next
	}
	return remedies, room
}

func (t *target) remedy(now time.Time) Remedy {
	var record v1.Repair
	if last := t.machine.Status.Repair; last != nil {
		record = *last
		record.NextAt = nil
	}
	switch {
	case !t.unknown.None() && record.Reason != "" && record.Reason != v1.ReasonNodeStartupTimeout:
		// What was wrong may still be, so it stays on show.
	case t.symptom.None():
		if record.Rebooted == nil {
			return Remedy{}
		}
		return Remedy{Record: &v1.Repair{Rebooted: record.Rebooted}}
	default:
		if record.Reason == "" || (record.HeldBy != "" && t.brake.None()) {
			// After a brake, too: a partition heals Node by Node, and the last ones must not pay for it.
			record.Since = model.Time(now)
		}
		record.Reason, record.Message = t.symptom.Reason, t.symptom.Message
	}
	if record.HeldBy = t.brake.Reason; !t.brake.None() {
		record.Replace, record.Next = nil, "repair is held: "+t.brake.Message
		return Remedy{Record: &record}
	}
	return t.step(record, now)
}

// step takes a symptom that no brake holds one step further.
func (t *target) step(record v1.Repair, now time.Time) Remedy {
	// A symptom that began within the cooldown of a reboot is the same sickness.
	rebootSpent := record.Rebooted != nil && !record.Since.After(record.Rebooted.Add(t.policy.RebootCooldown.Or(defaultCooldown)))
	reboot := t.policy.allows(v1.ActionReboot) && !t.symptom.final && !rebootSpent
	if why := t.refusal(reboot); why != "" {
		record.Replace, record.Next = nil, why
		return Remedy{Record: &record}
	}
	call, verb := inventory.Reboot, "rebooted"
	if t.symptom.Reason == v1.ReasonInstanceStopped {
		call, verb = inventory.Start, "started"
	}
	if !reboot {
		verb = "replaced"
	}
	if due := t.due(record); record.Replace == nil && now.Before(due) {
		record.Next = fmt.Sprintf("unless it recovers, it will be %s at %s", verb, model.Timestamp(due))
		record.NextAt = model.Time(due)
		return Remedy{Record: &record, Wake: due}
	}
	if reboot {
		record.Rebooted, record.Since, record.Replace = model.Time(now), model.Time(now), nil
		next := t.step(record, now)
		next.Call = call
		return next
	}
	if record.Replace == nil {
		record.Replace = model.Time(now)
	}
	record.Next = "its pool will replace it"
	return Remedy{Record: &record}
}

// due is when a symptom has lasted long enough to act on.
func (t *target) due(record v1.Repair) time.Time {
	if t.symptom.final {
		return time.Time{}
	}
	timeout := t.symptom.timeout
	if record.Since.Equal(record.Rebooted) && t.machine.Spec.Instance.BareMetal() && len(t.policy.UnhealthyConditions) == 0 {
		timeout = bareMetalReboot
	}
	// Stored times are cut to the second, so a second more keeps the promise.
	return model.Latest(record.Since.Time, t.symptom.onset).Add(timeout + time.Second)
}

// refusal says why no step will be taken, or returns "".
func (t *target) refusal(reboot bool) string {
	switch {
	case model.Flagged(t.machine, v1.AnnotationSkipRepair):
		return "it is not repaired, as it has the annotation " + v1.AnnotationSkipRepair
	case t.policy.off():
		return "repair is off, as " + t.policy.name() + " has maxUnhealthy: 0"
	case reboot:
		return ""
	case !t.policy.allows(v1.ActionReplace):
		return t.policy.name() + " allows no further action"
	case model.PoolOf(t.machine).Kind == "":
		return "it has no pool to replace it, and is never deleted"
	default:
		return ""
	}
}
