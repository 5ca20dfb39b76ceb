package rollout

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/revision"
)

// Reversion is the record of a rollout that was given up. It is kept on that revision's set, which a restore brings back.
type Reversion struct {
	// Inputs changes with what calls for another try.
	Inputs string `json:"inputs"`
	// To is the set that the pool keeps to.
	To    string `json:"to"`
	Cause string `json:"cause"`
}

func (s *Snapshot) revertInputs() string {
	template := &s.Pool.PoolSpec().Template
	return model.Digest([]string{revision.Of(template.Spec.Blueprint).Whole, revision.InPlaceOf(template).String(), s.Pool.GetAnnotations()[v1.AnnotationRetry]})
}

// reverted returns the record that is in force and the set that has it, or nil.
func (s *Snapshot) reverted() (*Reversion, *v1.MachineSet) {
	if !model.Reverts(s.Pool) {
		return nil, nil
	}
	for _, set := range s.Sets {
		var record Reversion
		if text := set.Annotations[v1.AnnotationReverted]; text != "" && json.Unmarshal([]byte(text), &record) == nil &&
			record.Inputs == s.revertInputs() && s.liveSet(record.To) != nil {
			return &record, set
		}
	}
	return nil, nil
}

func (s *Snapshot) liveSet(name string) *v1.MachineSet {
	return lists.First(s.Sets, func(set *v1.MachineSet) bool { return set.Name == name && !model.Deleting(set) })
}

// lastGood returns the set to go back to, or nil. A status from before an upgrade or a restore names none, and
// the oldest revision that still serves is then the one that the rollout began from.
func (s *Snapshot) lastGood(d Decision) *v1.MachineSet {
	if set := s.liveSet(s.Pool.PoolStatus().LastGoodSet); set != nil {
		return set
	}
	for _, set := range slices.Backward(s.Sets) {
		if c, _ := s.tally(d, set.Name); c.available > 0 && !model.Deleting(set) {
			return set
		}
	}
	return nil
}

// giveUp returns the record for a rollout that its own Machines have stalled, or else when to look again.
func (s *Snapshot) giveUp(d Decision) (_ *Reversion, again time.Time) {
	status := s.Pool.PoolStatus()
	stalled := model.Condition(status.Conditions, v1.ConditionStalled).Reason == v1.ReasonProgressDeadlineExceeded
	if !model.Reverts(s.Pool) || !stalled || status.ObservedGeneration != s.Pool.GetGeneration() || status.BackoffInputs != d.BackoffInputs ||
		d.Current == nil || d.Current.Name != status.TargetSet || s.pinned() != nil || !d.Input.HealthUnknown.None() {
		return nil, again
	}
	good := s.lastGood(d)
	if good == nil || good == d.Current {
		return nil, again
	}
	c, _ := s.tally(d, d.Current.Name)
	mostServe := 2*c.available > c.replicas
	for i, machine := range s.Machines {
		m := &d.Members[i]
		if machine.Spec.SetName != d.Current.Name || !m.Counts() || m.Available {
			continue
		}
		cause := model.Trouble(machine)
		if backoff := d.History.Backoff; !m.Launched && backoff.Failures > 0 {
			cause = model.Cause{Reason: backoff.Reason, Message: backoff.Message}
		}
		due, blamed := s.blameAt(d, m, machine, mostServe)
		if !blamed || !mayCure(good.Spec.Template.Spec.Blueprint, d.Target.Blueprint, cause.Reason) {
			continue
		}
		if !s.Now.Before(due) {
			why := fmt.Sprintf("no progress for %s: %s: %s", s.deadline(d), cause.Reason, cause.Via(v1.KindMachine, m.Name).Message)
			return &Reversion{Inputs: s.revertInputs(), To: good.Name, Cause: why}, time.Time{}
		}
		again = model.Earliest(again, due)
	}
	return nil, again
}

// blameAt returns from when an unavailable Machine speaks against its revision. It gets its full time, unless others
// have failed before it. One that has served counts only while the revision has no more that serve than that do not.
func (s *Snapshot) blameAt(d Decision, m *plan.Member, machine *v1.Machine, mostServe bool) (_ time.Time, blamed bool) {
	limit := s.deadline(d)
	settled := s.State.Since.Add(min(limit, time.Minute))
	switch {
	case m.NeverServed || m.Untried:
		if !m.Condemned.None() || d.Plan.Backoff.Failures > 0 || (!m.Launched && d.History.Backoff.Failures > 0) {
			return settled, true
		}
		return model.Latest(settled, m.Born.Add(limit)), true
	case mostServe:
		return time.Time{}, false
	case d.Plan.Backoff.Failures > 1:
		return settled, true
	default:
		return model.Latest(settled, model.Since(machine.Status.Conditions, v1.ConditionAvailable).Add(limit)), true
	}
}

// mayCure reports whether the good revision's Machines may be spared a trouble that the failing one's have.
func mayCure(good, failing v1.Blueprint, reason string) bool {
	switch a, b := good.Instance, failing.Instance; {
	case reason == "", reason == v1.ReasonWaitingToCreate, reason == v1.ReasonAdopting, reason == v1.ReasonWriteRefused, reason == v1.ReasonPaused:
		return false
	case good.AccountName != failing.AccountName:
		return true
	case plan.Scarce(reason):
		return !slices.Equal(a.Types, b.Types) || !slices.Equal(a.Zones, b.Zones) || !slices.Equal(a.CapacityTypes, b.CapacityTypes)
	default:
		return !isOutage(reason) && !slices.Contains([]string{v1.ReasonCreating, v1.ReasonCreateUnsettled, v1.ReasonCreateUnconfirmed}, reason)
	}
}

// isOutage reports whether a reason is a fault of the cloud's API, of the account or of the cluster.
func isOutage(reason string) bool {
	return slices.Contains([]string{
		v1.ReasonCloudUnavailable, v1.ReasonThrottled, v1.ReasonUnauthorized, v1.ReasonAccountChanged, v1.ReasonAccountNotFound, v1.ReasonConnecting,
		v1.ReasonInstanceUnknown, v1.ReasonClusterUnreachable, v1.ReasonClusterSlow, v1.ReasonClusterNotFound, v1.ReasonClusterChanged,
	}, reason)
}

// recordReversion puts the record on the set that fails, and takes off one that no longer counts, lest a return to
// that template find it.
func (s *Snapshot) recordReversion(d Decision, set *v1.MachineSet) {
	switch _, failed := s.reverted(); {
	case d.GiveUp != nil && set.Name == d.Current.Name:
		record, _ := json.Marshal(d.GiveUp) //nolint:errchkjson // Strings always encode.
		model.Annotate(set, v1.AnnotationReverted, string(record))
	case d.Blocked.None() && (failed == nil || failed.Name != set.Name):
		delete(set.Annotations, v1.AnnotationReverted)
	}
}
