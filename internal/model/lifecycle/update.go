package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/revision"
)

// groupsLag is how long after its groups were set a listing may still show an instance's earlier ones.
const groupsLag = 30 * time.Second

// Updates are the changes to make to an instance in place, and how far they have come.
type Updates struct {
	// InstanceUpdate has the parts to send. Groups of generation 0 only mend drift.
	v1.InstanceUpdate
	Retag, Regroup inventory.Call
	// Owner is set while the instance is to be given Drover's tags.
	Owner *cloud.Owner
	Tag   inventory.Call
	Wake  time.Time
}

// PlanUpdates returns the edits that the cloud has yet to take, and the groups to set back.
func PlanUpdates(s *Snapshot, d Decision) (u Updates) {
	m, status := s.Machine, &s.Machine.Status.Instance
	if u.Owner = s.ownerToSet(d); !s.comparable(d) {
		return u
	}
	if s.groupsLag() && !s.hasGroups(d) {
		// A listing that shows no change wakes nobody.
		u.Wake = s.Now.Add(groupsLag)
	}
	if s.Paused() {
		return u
	}
	u.InstanceUpdate = revision.Pending(m.Spec.InstanceUpdate, status)
	if u.Groups == nil && s.Pool != nil && s.Pool.PoolSpec().OnDrift == v1.DriftRepair && !s.groupsLag() && !s.hasGroups(d) && slices.ContainsFunc(status.Drift, ofGroups) {
		u.Groups = &v1.GroupUpdate{Wanted: m.Spec.WantedGroups()}
	}
	// A part that the cloud does not have is done once it is empty again.
	if _, retags := s.View.Driver.(cloud.Retagger); u.Tags != nil {
		spec := s.InstanceSpec(s.attempt())
		spec.Instance.Tags = u.Tags.Wanted
		u.Retag = settled(s.View.Driver.Validate(spec), retags, len(u.Tags.Wanted), "tags")
	}
	if _, regroups := s.View.Driver.(cloud.Regrouper); u.Groups != nil {
		u.Regroup = settled(nil, regroups, len(u.Groups.Wanted), "firewalls or security groups")
	}
	return u
}

// settled is the outcome of a change that needs no call, or else zero.
func settled(invalid error, supported bool, wanted int, what string) inventory.Call {
	if invalid == nil && !supported && wanted > 0 {
		invalid = cloud.Refusal(cloud.Invalid, "instance: this cloud has no "+what+"; remove them")
	}
	return inventory.Call{Failure: cloud.Classify(invalid), Worked: invalid == nil && !supported}
}

// comparable reports whether the Machine's own instance is in sight, and at rest.
func (s *Snapshot) comparable(d Decision) bool {
	return !model.Deleting(s.Machine) && s.editable(d)
}

func (s *Snapshot) editable(d Decision) bool {
	return d.Instance != nil && s.Machine.Spec.ProviderID != "" && s.View.Problem.None() && s.ownership() == owned &&
		(d.Instance.State == cloud.Running || d.Instance.State == cloud.Stopped)
}

// ownerToSet returns the tags that an adopted instance lacks, or that someone has just taken off any other, or nil.
// An adopted one gets them even on its way out, as it is not deleted without them.
func (s *Snapshot) ownerToSet(d Decision) *cloud.Owner {
	if s.clusterID() == "" || s.Paused() || !s.editable(d) {
		return nil
	}
	stripped := (s.View.SawTags || model.Flagged(s.Machine, v1.AnnotationRetag)) && d.Instance.Owner == cloud.Owner{} && d.Instance.Keeper == "" && !model.Deleting(s.Machine)
	if s.Machine.Spec.Adoption == nil && !stripped {
		return nil
	}
	owner := s.InstanceSpec(s.attempt()).Owner
	if d.Instance.Owner == owner || (model.Deleting(s.Machine) && (s.Retains() || s.View.Bound.Delete.Worked)) {
		return nil
	}
	return &owner
}

// Unclaimed says why an adopted instance may not be drained or deleted yet, or nothing.
func (u Updates) Unclaimed() model.Cause {
	switch {
	case u.Owner == nil || u.Tag.Worked:
		return model.Cause{}
	case u.Tag.Failure != nil:
		return model.Cause{Reason: v1.ReasonUpdateFailed, Message: "cannot put Drover's tags on the adopted instance, and deletes none without them: " + u.Tag.Failure.Message}
	default:
		return model.Cause{Reason: v1.ReasonDeleting, Message: "putting Drover's tags on the adopted instance first"}
	}
}

func (s *Snapshot) groupsLag() bool {
	set := s.Machine.Status.Instance.GroupsSet
	return set != nil && s.View.Listed.Before(set.Add(groupsLag))
}

// hasGroups is true for a Machine that lists none, whose groups are anyone's to set.
func (s *Snapshot) hasGroups(d Decision) bool {
	regrouper, regroups := s.View.Driver.(cloud.Regrouper)
	wanted := s.Machine.Spec.WantedGroups()
	return !regroups || len(wanted) == 0 || regrouper.HasGroups(s.InstanceSpec(s.attempt()), wanted, *d.Instance)
}

func ofGroups(drift v1.Drift) bool { return drift.Field == v1.DriftGroups }

// noteUpdates records what the cloud has taken, and how the instance differs from what it is meant to be.
func noteUpdates(s *Snapshot, d Decision, u Updates, status *v1.MachineStatus, conditions model.Conditions) {
	is := &status.Instance
	if status.FirstReady != nil && s.comparable(d) {
		s.compare(d, is)
	}
	if u.Retag.Worked {
		is.TagsGeneration = u.Tags.Generation
	}
	if u.Regroup.Worked {
		is.GroupsGeneration, is.GroupsSet = cmp.Or(u.Groups.Generation, is.GroupsGeneration), model.Time(s.Now)
	}
	drifted := revision.Drifted(is.Drift)
	if failure := u.Regroup.Failure; failure != nil && u.Groups.Generation == 0 {
		drifted.Message += "; setting its groups back fails: " + failure.Message
	}
	revision.NoteDrift(conditions, drifted)
}

// compare holds the type and the image to what the cloud first showed. A template names them in its own way, such as
// by a name that now means a newer image.
func (s *Snapshot) compare(d Decision, is *v1.InstanceStatus) {
	var drift []v1.Drift
	track := func(field v1.DriftField, first *string, shown string) {
		shown = sanitize.Message(shown)
		if *first = cmp.Or(*first, shown); shown != "" && shown != *first {
			drift = append(drift, v1.Drift{Field: field, Expected: *first, Actual: shown})
		}
	}
	track(v1.DriftType, &is.Type, d.Instance.Type)
	track(v1.DriftImage, &is.Image, d.Instance.Image)
	// While Drover's own change is under way, a difference is no news.
	changing := s.groupsLag() || revision.Pending(s.Machine.Spec.InstanceUpdate, is).Groups != nil
	if (!changing || slices.ContainsFunc(is.Drift, ofGroups)) && !s.hasGroups(d) {
		spell := func(groups []string) string {
			return sanitize.Message(fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(groups)))))
		}
		drift = append(drift, v1.Drift{Field: v1.DriftGroups, Expected: spell(s.Machine.Spec.WantedGroups()), Actual: spell(d.Instance.Groups)})
	}
	is.Drift = drift
}

// updating says why an edit has yet to reach the instance, or nothing.
func updating(s *Snapshot, u Updates) model.Cause {
	pending := revision.Pending(s.Machine.Spec.InstanceUpdate, &s.Machine.Status.Instance)
	switch {
	case !s.Machine.Launched() || model.Deleting(s.Machine):
		return model.Cause{}
	case s.ownership() != owned && s.tagsDue().IsZero():
		return model.Cause{Reason: v1.ReasonInstanceUntagged, Message: s.untagged()}
	case u.Tag.Failure != nil:
		return model.Cause{Reason: v1.ReasonUpdateFailed, Message: "cannot put Drover's tags on the instance: " + u.Tag.Failure.Message}
	case pending.Tags != nil && u.Retag.Failure != nil:
		return model.Cause{Reason: v1.ReasonUpdateFailed, Message: "cannot change the instance's tags: " + u.Retag.Failure.Message}
	case pending.Groups != nil && u.Regroup.Failure != nil:
		return model.Cause{Reason: v1.ReasonUpdateFailed, Message: "cannot change the instance's groups: " + u.Regroup.Failure.Message}
	case pending.Tags != nil && !u.Retag.Worked, pending.Groups != nil && !u.Regroup.Worked:
		return revision.Updating
	default:
		return model.Cause{}
	}
}

func (s *Snapshot) nameTags() v1.Tags {
	return cloud.NameTags(s.Machine.Spec.ClusterName, model.PoolOf(s.Machine).Name)
}

// CreateSpec is InstanceSpec with the tags that name the cluster and the pool. They are no part of a blueprint.
func (s *Snapshot) CreateSpec(attempt *v1.Attempt) cloud.InstanceSpec {
	spec := s.InstanceSpec(attempt)
	if _, tags := s.View.Driver.(cloud.Retagger); tags {
		named := s.nameTags()
		maps.Copy(named, spec.Instance.Tags)
		spec.Instance.Tags = named
	}
	return spec
}

// MissingNames returns those tags if the Machine's own instance lacks them, as an older or an adopted one does.
func MissingNames(s *Snapshot, d Decision) v1.Tags {
	_, tags := s.View.Driver.(cloud.Retagger)
	if !tags || !s.comparable(d) || d.Instance.Named || s.Paused() || d.Instance.Owner.Machine != string(s.Machine.Spec.ID) {
		return nil
	}
	return s.nameTags()
}
