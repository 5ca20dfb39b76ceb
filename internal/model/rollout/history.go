package rollout

import (
	"fmt"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/revision"
)

// Edit describes the edit that the pool's status has yet to observe, and names the fields of the spec whose managers made it.
// The message is empty if there is none.
func (s *Snapshot) Edit(d Decision) (fields []string, message string) {
	status, replicas := s.Pool.PoolStatus(), *s.Pool.PoolSpec().Replicas
	switch {
	case status.ObservedGeneration == s.Pool.GetGeneration():
		return nil, ""
	case status.ObservedGeneration == 0:
		return []string{"template"}, fmt.Sprintf("applied, with replicas %d", replicas)
	}
	var changes []string
	if was := status.DesiredReplicas; was != nil && *was != replicas {
		fields, changes = append(fields, "replicas"), append(changes, fmt.Sprintf("replicas from %d to %d", *was, replicas))
	}
	if before := s.liveSet(status.TargetSet); before != nil && d.Current != nil && before.Name != d.Current.Name {
		changed := revision.Difference(before.Spec.Template.Spec.Blueprint, d.Target.Blueprint)
		fields, changes = append(fields, "template"), append(changes, fmt.Sprintf("%s, toward MachineSet %s", changed, d.Current.Name))
	}
	if len(changes) == 0 {
		return []string{"spec"}, s.editInPlace(d)
	}
	return fields, strings.Join(changes, "; ")
}

// editInPlace tells an edit by its effects, as the spec before it is not kept.
func (s *Snapshot) editInPlace(d Decision) string {
	template, was := &s.Pool.PoolSpec().Template.Spec, model.Condition(s.Pool.PoolStatus().Conditions, v1.ConditionUpToDate)
	if d.Current != nil && d.Current != s.Pool {
		if field := revision.SettingsDifference(d.Current.Spec.Template.Spec.Settings, template.Settings); field != "" {
			return field + ", in place"
		}
	}
	switch {
	case model.RolloutPaused(s.Pool):
		return "its spec, which has paused: true"
	case was.IsTrue() && slices.ContainsFunc(d.Members, func(m plan.Member) bool { return m.Outdated.Reason == v1.ReasonRestartRequested }):
		return "restartAfter, which replaces its Machines"
	default:
		return "its spec, with no new revision"
	}
}

// WhyCreate is the cause of the plan's creates.
func (d Decision) WhyCreate() model.Cause {
	switch counted := plan.Present(d.Members); {
	case counted < d.Input.Replicas:
		return model.Cause{Reason: v1.ReasonScalingUp, Message: fmt.Sprintf("the pool has %d of its %d Machines", counted, d.Input.Replicas)}
	case d.Plan.Leaving+len(d.Plan.Remove) > 0:
		cause := model.Cause{Reason: "Replacing", Message: "it takes the place of a Machine that is to go"}
		if slices.ContainsFunc(d.Members, func(m plan.Member) bool { return !m.Outdated.None() && !m.Deleting }) {
			cause.Reason = v1.ReasonRollingOut
		}
		return cause
	default:
		return model.Cause{Reason: v1.ReasonCreateUnsettled, Message: "it stands in for a Machine whose create is in doubt"}
	}
}

// ActionOf tells a removal that gets a successor from one that does not.
func ActionOf(removal plan.Removal) history.Action {
	switch reason := removal.Cause.Reason; {
	case !removal.KeepUntil.IsZero():
		return history.Kept
	case reason == v1.ReasonScalingDown, reason == plan.InspectionOver:
		return history.Removed
	default:
		return history.Replaced
	}
}
