package rollout

import (
	"encoding/json"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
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

// Reverts reports whether a pool has onFailure: Revert.
func Reverts(pool v1.Pool) bool {
	deployment, isDeployment := pool.(*v1.MachineDeployment)
	return isDeployment && model.Either(deployment.Spec.Strategy.RollingUpdate, &v1.RollingUpdate{}).OnFailure == v1.OnFailureRevert
}

func (s *Snapshot) revertInputs() string {
	template := &s.Pool.PoolSpec().Template
	return model.Digest([]string{revision.Of(template.Spec.Blueprint).Whole, revision.InPlaceOf(template).String(), s.Pool.GetAnnotations()[v1.AnnotationRetry]})
}

// reverted returns the record that is in force and the set that has it, or nil.
func (s *Snapshot) reverted() (*Reversion, *v1.MachineSet) {
	if !Reverts(s.Pool) {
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
	if i := slices.IndexFunc(s.Sets, func(set *v1.MachineSet) bool { return set.Name == name && !model.Deleting(set) }); i >= 0 {
		return s.Sets[i]
	}
	return nil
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

// giveUp returns the record for a rollout that its own Machines have stalled, or else when to look again. Going back
// would not end a blocked drain or an outage, and a Machine that began after one gets its full time.
func (s *Snapshot) giveUp(d Decision) (_ *Reversion, again time.Time) {
	status := s.Pool.PoolStatus()
	stalled := model.Condition(status.Conditions, v1.ConditionStalled)
	if !Reverts(s.Pool) || stalled.Reason != v1.ReasonProgressDeadlineExceeded || status.ObservedGeneration != s.Pool.GetGeneration() ||
		d.Current == nil || d.Current.Name != status.TargetSet || s.pinned() != nil || !d.Input.HealthUnknown.None() {
		return nil, again
	}
	good := s.lastGood(d)
	if good == nil || good == d.Current {
		return nil, again
	}
	limit := s.deadline(d)
	for i, machine := range s.Machines {
		m := &d.Members[i]
		if machine.Spec.SetName != d.Current.Name || !m.Counts() || m.Available || model.Trouble(machine).None() {
			continue
		}
		due := s.State.Since.Add(min(limit, time.Minute))
		if m.Condemned.None() && d.Plan.Backoff.Failures == 0 && (m.Launched || d.History.Backoff.Failures == 0) {
			due = model.Latest(due, m.Born.Add(limit))
		}
		if !s.Now.Before(due) {
			return &Reversion{Inputs: s.revertInputs(), To: good.Name, Cause: stalled.Message}, time.Time{}
		}
		again = model.Earliest(again, due)
	}
	return nil, again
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
