package remediation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/validation"
)

// check is a MachineHealthCheck, ready to match Machines.
type check struct {
	object   *v1.MachineHealthCheck
	policy   *policy
	selector labels.Selector
	invalid  error
	// overlaps are the other checks that select some of the same Machines.
	overlaps []string
}

// checksFor returns a cluster's checks in order of precedence, which is that of their names.
func checksFor(cluster string, objects []v1.MachineHealthCheck) []*check {
	var checks []*check
	for i := range objects {
		if object := &objects[i]; object.Spec.ClusterName == cluster && !model.Deleting(object) {
			c := &check{object: object, policy: &policy{check: object.Name, MachineHealthCheckSpec: object.Spec}}
			if c.selector, c.invalid = validation.Selector("spec.selector", &object.Spec.Selector); c.invalid != nil {
				c.selector = labels.Nothing()
			}
			checks = append(checks, c)
		}
	}
	slices.SortFunc(checks, func(a, b *check) int { return cmp.Compare(a.object.Name, b.object.Name) })
	return checks
}

// policyFor returns the policy of the first check that selects the Machine, or nil, and notes any overlap.
func policyFor(machine *v1.Machine, checks []*check) *policy {
	var first *check
	for _, c := range checks {
		switch {
		case !c.selector.Matches(labels.Set(machine.Labels)):
		case first == nil:
			first = c
		case !slices.Contains(c.overlaps, first.object.Name):
			c.overlaps, first.overlaps = append(c.overlaps, first.object.Name), append(first.overlaps, c.object.Name)
		}
	}
	if first == nil {
		return nil
	}
	return first.policy
}

// status returns a check's status. missing is set if its cluster does not exist.
func (c *check) status(targets []*target, room map[group]int, missing model.Cause, now time.Time) *v1.MachineHealthCheckStatus {
	status := c.object.Status.DeepCopy()
	set := model.Conditions{List: &status.Conditions, Generation: c.object.Generation, Now: now}.Set
	status.ObservedGeneration, status.CausedBy = c.object.Generation, missing.By
	status.ExpectedMachines, status.CurrentHealthy, status.RemediationsAllowed = 0, 0, 0
	var held model.Worst
	for _, t := range targets {
		if t.policy != c.policy || model.Deleting(t.machine) {
			continue
		}
		status.ExpectedMachines++
		if t.joined() && t.unknown.None() && t.symptom.None() {
			status.CurrentHealthy++
		}
		if !t.unknown.None() || !t.symptom.None() {
			held.Consider(v1.KindMachine, t.machine.Name, t.brake)
		}
	}
	for g, left := range room {
		if g.policy == c.policy {
			status.RemediationsAllowed += model.Int32(left)
		}
	}

	switch {
	case c.policy.off():
		set(v1.ConditionRepairAllowed, model.False(v1.ReasonPaused, "maxUnhealthy: 0 turns repair off"))
	case !held.Cause().None():
		set(v1.ConditionRepairAllowed, held.Cause().False())
	default:
		set(v1.ConditionRepairAllowed, model.True(v1.ReasonAsExpected, ""))
	}
	overlap := model.False(v1.ReasonAsExpected, "")
	if slices.Sort(c.overlaps); len(c.overlaps) > 0 {
		overlap = model.True(v1.ReasonOverlapping, fmt.Sprintf("it selects some of the same Machines as %s; for those, the check whose name sorts first applies", model.Some(c.overlaps)))
	}
	set(v1.ConditionOverlapping, overlap)
	switch {
	case c.invalid != nil:
		set(v1.ConditionReady, model.False(v1.ReasonInvalidConfiguration, c.invalid.Error()))
	case !missing.None():
		set(v1.ConditionReady, missing.False())
	default:
		// The message is a column of kubectl get.
		set(v1.ConditionReady, model.True(v1.ReasonReady, cmp.Or(held.Cause().Message, overlap.Message)))
	}
	return status
}

// Listed returns the Node conditions that a Machine's check lists. The built-in policy adds nothing to Ready.
func Listed(machine *v1.Machine, checks []v1.MachineHealthCheck) []v1.UnhealthyCondition {
	if p := policyFor(machine, checksFor(machine.Spec.ClusterName, checks)); p != nil {
		return p.UnhealthyConditions
	}
	return nil
}
