package revision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// changedField goes by the tags and groups that the Machine is to have by now, not by those that it began with.
// So those that it took in place stay valid when its pool no longer allows that.
func (t Target) changedField(machine *v1.Machine, has Fingerprint) string {
	spec := &machine.Spec
	if t.inPlace || spec.InstanceUpdate != (v1.InstanceUpdate{}) {
		has.updatable = t.Fingerprint.updatable
		if !t.inPlace && (!maps.Equal(spec.WantedTags(), t.Blueprint.Instance.Tags) || !slices.Equal(spec.WantedGroups(), t.groups)) {
			has.updatable += " and others"
		}
	}
	return t.Fingerprint.ChangedField(has)
}

// Update returns the edits that a Machine's instance is to be given in place. It is the one that the Machine
// has, pointers and all, unless there is a new edit.
func (t Target) Update(machine *v1.Machine) v1.InstanceUpdate {
	spec, update := &machine.Spec, machine.Spec.InstanceUpdate
	// One without an instance is replaced at no cost, and another account may be another cloud.
	if !t.inPlace || !machine.Launched() || spec.Attempt == nil || model.Deleting(machine) || spec.AccountName != t.Blueprint.AccountName {
		return update
	}
	if has, wanted := spec.WantedTags(), t.Blueprint.Instance.Tags; !maps.Equal(has, wanted) {
		last := ptr.Deref(update.Tags, v1.TagUpdate{})
		update.Tags = &v1.TagUpdate{Generation: last.Generation + 1, Wanted: wanted.DeepCopy(), Former: former(listed(has), last.Former, listed(wanted))}
	}
	// The groups of a template that replaces the Machine may belong to another network, or suit only another image.
	if has := spec.WantedGroups(); !slices.Equal(has, t.groups) && t.changedField(machine, Of(spec.Blueprint)) == "" && t.misplaced(machine, spec.Attempt.Placement).None() {
		last := ptr.Deref(update.Groups, v1.GroupUpdate{})
		update.Groups = &v1.GroupUpdate{Generation: last.Generation + 1, Wanted: slices.Clone(t.groups), Former: former(has, last.Former, t.groups)}
	}
	return update
}

func listed(tags v1.Tags) []v1.Tag {
	return lists.Map(slices.Sorted(maps.Keys(tags)), func(key string) v1.Tag { return v1.Tag{Key: key, Value: tags[key]} })
}

// former keeps the earlier ones too, as an edit may be overtaken before the cloud has taken it.
func former[T comparable](last, earlier, wanted []T) []T {
	all := slices.DeleteFunc(slices.Concat(last, earlier), func(item T) bool { return slices.Contains(wanted, item) })
	return all[:min(len(all), v1.MaxFormer)]
}

// Pending returns the parts of a Machine's update that the cloud has yet to take.
func Pending(update v1.InstanceUpdate, status *v1.InstanceStatus) v1.InstanceUpdate {
	if update.Tags != nil && update.Tags.Generation == status.TagsGeneration {
		update.Tags = nil
	}
	if update.Groups != nil && update.Groups.Generation == status.GroupsGeneration {
		update.Groups = nil
	}
	return update
}

// Updating is the cause while an edit is on its way to an instance.
var Updating = model.Cause{Reason: v1.ReasonUpdating, Message: "the template's tags or groups are on their way to the instance"}

// Lasting returns the drift that only another server mends.
func Lasting(drift []v1.Drift) []v1.Drift {
	return slices.DeleteFunc(slices.Clone(drift), func(d v1.Drift) bool { return d.Field == v1.DriftGroups })
}

// Drifted spells out an instance's drift.
func Drifted(drift []v1.Drift) model.Cause {
	if len(drift) == 0 {
		return model.Cause{}
	}
	changes := make([]string, len(drift))
	for i, d := range drift {
		changes[i] = fmt.Sprintf("its %s from %s to %s", strings.ToLower(string(d.Field)), d.Expected, d.Actual)
	}
	return model.Cause{Reason: v1.ReasonDrifted, Message: "someone has changed the instance in the cloud: " + strings.Join(changes, ", and ")}
}

// NoteDrift sets the condition Drifted, which is there only while there is a cause.
func NoteDrift(conditions model.Conditions, cause model.Cause) {
	if cause.None() {
		meta.RemoveStatusCondition(conditions.List, v1.ConditionDrifted)
	} else {
		conditions.Set(v1.ConditionDrifted, model.True(cause.Reason, cause.Message))
	}
}
