package remediation

import (
	"cmp"
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// rebootPatience is the least that a blocked drain or a refused call may hold a reboot up before the Machine is
// replaced instead. Its successor may be the very room that the drain lacks.
const rebootPatience = 5 * time.Minute

// Remedy is the record to write on a Machine. The Machine's own controller and its pool act on it.
type Remedy struct {
	Machine *v1.Machine
	Record  *v1.Repair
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
	record := *model.Either(t.machine.Status.Repair, &v1.Repair{})
	record.NextAt = nil
	switch t.noteRequest(&record, now); {
	case !t.unknown.None() && record.Reason != "" && record.Reason != v1.ReasonNodeStartupTimeout:
		// What was wrong may still be, so it stays on show.
	case t.symptom.None():
		return t.healthy(record, now)
	default:
		if record.Reason == v1.ReasonRebootRequested && requested(&record) {
			// The time that its drain has waited is no time of sickness.
			withdraw(&record)
			record.Reason = ""
		}
		if record.Reason == "" || (record.HeldBy != "" && t.brake.None()) {
			// After a brake, too: a partition heals Node by Node, and the last ones must not pay for it.
			record.Since = model.Time(now)
		}
		record.Reason, record.Message = t.symptom.Reason, t.symptom.Message
	}
	if record.HeldBy = t.brake.Reason; !t.brake.None() {
		withdraw(&record)
		record.Next = "repair is held: " + t.brake.Message
		return Remedy{Record: &record}
	}
	switch {
	case model.Deleting(t.machine):
		return t.fence(record, now)
	case record.Asked != nil:
		return t.awaitReboot(record, now)
	default:
		return t.step(record, now)
	}
}

// withdraw takes back all that the record asks for. A reboot that the cloud refused is not spent.
func withdraw(record *v1.Repair) {
	if record.Refusal != "" {
		record.Rebooted = nil
	}
	record.Asked, record.Draining, record.Refusal, record.Fence, record.Replace = nil, nil, "", nil, nil
}

// fence lets the server of a deleted Machine be powered off, once its Node has been silent for long enough.
func (t *target) fence(record v1.Repair, now time.Time) Remedy {
	due := t.due(record)
	if record.Replace != nil {
		// The timer has run out already.
		due = time.Time{}
	}
	switch why := t.refusal(t.policy.allows(v1.ActionReboot) || t.policy.allows(v1.ActionReplace)); {
	case why != "":
		record.Fence, record.Next = nil, why
	case record.Fence == nil && now.Before(due):
		record.Next, record.NextAt = "unless it recovers, it will be powered off at "+model.Timestamp(due), model.Time(due)
		return Remedy{Record: &record, Wake: due}
	default:
		record.Fence, record.Next = cmp.Or(record.Fence, model.Time(now)), "it is powered off if it has pods"
	}
	return Remedy{Record: &record}
}

func (t *target) verb() string {
	if t.symptom.Reason == v1.ReasonInstanceStopped {
		return "started"
	}
	return "rebooted"
}

// awaitReboot follows a start or reboot that has been asked for.
func (t *target) awaitReboot(record v1.Repair, now time.Time) Remedy {
	var giveUp time.Time
	if t.refusal(false) == "" {
		giveUp = record.Asked.Add(max(t.symptom.timeout, rebootPatience))
	}
	allowed := requested(&record) || (t.policy.allows(v1.ActionReboot) && t.refusal(true) == "")
	if tired := !giveUp.IsZero() && !now.Before(giveUp); tired || t.symptom.final || !allowed {
		record.Requested = nil
		if withdraw(&record); tired {
			record.Replace = model.Time(now)
		}
		return t.step(record, now)
	}
	record.Next = "it is being " + t.verb()
	if t.node == nil || model.NodeSilent(t.node) || t.symptom.Reason == v1.ReasonInstanceStopped {
		record.Draining = nil
	} else {
		record.Draining, record.Next = cmp.Or(record.Draining, model.Time(now)), "it is being drained, and then rebooted"
	}
	if record.Refusal != "" {
		record.Next = fmt.Sprintf("it could not be %s, which will be tried again: %s", t.verb(), record.Refusal)
	}
	return Remedy{Record: &record, Wake: giveUp}
}

// step takes a symptom that no brake holds one step further.
func (t *target) step(record v1.Repair, now time.Time) Remedy {
	reboot, due, why := t.choose(record)
	early := record.Replace == nil && now.Before(due)
	if !early {
		// The Node has had its time to come back from the reboot.
		record.Draining, due = nil, time.Time{}
	}
	switch {
	case why != "":
		record.Replace, record.Next = nil, why
	case early && reboot:
		record.Next, record.NextAt = fmt.Sprintf("unless it recovers, it will be %s at %s", t.verb(), model.Timestamp(due)), model.Time(due)
	case early:
		record.Next, record.NextAt = "unless it recovers, it will be replaced at "+model.Timestamp(due), model.Time(due)
	case !reboot:
		record.Replace, record.Next = cmp.Or(record.Replace, model.Time(now)), "its pool will replace it"
	case t.takesTurn() && *t.reboots <= 0:
		if record.Next = "it will be drained and rebooted once fewer other Nodes are out of service"; t.member != nil {
			record.Next, due = "it will be "+t.verb()+" once no other member is", now.Add(UnsettledFor)
		}
	default:
		if record.Asked, record.Replace = model.Time(now), nil; t.takesTurn() {
			*t.reboots--
		}
		return t.awaitReboot(record, now)
	}
	return Remedy{Record: &record, Wake: due}
}

// choose says whether the next step is a reboot, when it is due, and why it may not be taken.
func (t *target) choose(record v1.Repair) (reboot bool, due time.Time, why string) {
	possible := !t.symptom.final && (t.member == nil || !t.member.vital) && (record.Replace == nil || t.refusal(false) != "")
	if possible && requested(&record) {
		return true, time.Time{}, ""
	}
	// A symptom that began within the cooldown of a reboot is the same sickness.
	spent := record.Rebooted != nil && !record.Since.After(record.Rebooted.Add(t.policy.RebootCooldown.Or(defaultCooldown)))
	reboot = possible && t.policy.allows(v1.ActionReboot) && !spent && !t.machine.Status.Instance.Untagged
	return reboot, t.due(record), t.refusal(reboot)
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
	return record.Since.Add(timeout + time.Second)
}

// refusal says why no step will be taken, or returns "".
func (t *target) refusal(reboot bool) string {
	switch {
	case model.Flagged(t.machine, v1.AnnotationSkipRepair):
		return "it is not repaired, as it has the annotation " + v1.AnnotationSkipRepair
	case t.machine.Status.Instance.Untagged && model.Deleting(t.machine):
		return "it is not repaired, as its server has lost Drover's tags"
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
