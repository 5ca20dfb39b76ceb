package lifecycle

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// ownership says whether a Machine's instance is still Drover's. A backup or an etcd snapshot can bring back a Machine
// whose instance was retained since, and the missing tags are the only sign of that.
type ownership int

const (
	owned ownership = iota
	// doubted and released instances are never tagged, drained, rebooted or deleted. A released one is let go again
	// with its Machine, and a doubted one holds the deletion.
	doubted
	released
)

func (s *Snapshot) ownership() ownership {
	m, seen := s.Machine, s.View.Bound
	switch {
	case !s.is(v1.OutcomeAccepted) || seen.Instance == nil:
		return owned
	case s.everRestored() && slices.Contains(inventory.Retained(s.Account), seen.ID):
		// The account remembers until the missing tags can show it.
		return released
	case seen.Instance.Owner != cloud.Owner{}, seen.Delete.Worked, model.Flagged(m, v1.AnnotationRetag):
		return owned
	case s.everRestored() && !s.Now.Before(seen.TagsDue()):
		return released
	case s.everRestored():
		return doubted
	case s.View.SawTags, s.View.Sent.AttemptID == string(s.attempt().ID):
		// This process has followed the Machine since before the tags were missing, so it is no earlier copy.
		return owned
	case m.Spec.Adoption != nil && !m.Spec.Adoption.TakenBack && !m.Status.Instance.Tagged, seen.Instance.State == cloud.Deleting:
		return owned
	default:
		return doubted
	}
}

func (s *Objects) everRestored() bool { return s.restored() || s.Machine.Status.RestoredAt != nil }

// tagsDue is until when a doubted instance's tags may only be late, or zero.
func (s *Snapshot) tagsDue() time.Time {
	late := s.everRestored() || (s.View.Driver != nil && s.View.Driver.Traits().LateTags)
	if s.ownership() != doubted || !s.Now.Before(s.View.Bound.TagsDue()) || !late {
		return time.Time{}
	}
	return s.View.Bound.TagsDue()
}

// disowned is the value of status.instance.untagged. It keeps the stored one while the cloud cannot be read.
func (s *Snapshot) disowned() bool {
	if s.unseen() {
		return s.Machine.Status.Instance.Untagged
	}
	return s.ownership() != owned && (s.tagsDue().IsZero() || model.Deleting(s.Machine))
}

func (s *Snapshot) unseen() bool { return s.View.Bound.Instance == nil && !s.View.Problem.None() }

// untagged says why the instance is left alone, and what ends that. It returns "" for one that is owned.
func (s *Snapshot) untagged() string {
	switch until := s.tagsDue(); {
	case s.ownership() == owned:
		return ""
	case s.ownership() == released:
		return "its server seems to have been retained after the backup, so Drover leaves it alone; delete this Machine, and the server stays"
	case !until.IsZero():
		return "its server is new and has none of Drover's tags; waiting for them until " + model.Timestamp(until)
	default:
		return "its server has lost Drover's tags, so Drover does not drain, reboot or delete it; if it was not retained on purpose, " +
			"annotate the Machine with " + v1.AnnotationRetag + "=true"
	}
}

// Retagged reports whether a request to put the tags back is done. Left on, it would outlast a later Retain in a backup.
func Retagged(s *Snapshot) bool {
	return model.Flagged(s.Machine, v1.AnnotationRetag) && s.View.Bound.Instance != nil && s.View.Bound.Instance.Owner.Machine == string(s.Machine.Spec.ID)
}

// clockSkew is how far a cloud's clock may be behind ours.
const clockSkew = time.Minute

// untaggedByName returns the untagged instances that may be the attempt's, on a cloud whose tags arrive late:
// those that have the Machine's name and are not older than the attempt.
func (s *Snapshot) untaggedByName() []*cloud.Instance {
	return slices.DeleteFunc(slices.Clone(s.View.UntaggedByName), func(instance *cloud.Instance) bool {
		return !instance.Created.IsZero() && instance.Created.Before(s.attempt().Time.Add(-clockSkew))
	})
}

// runsNamedNode reports whether the Node of the Machine's name is that instance's. A name alone proves
// nothing, but a stranger's server would not have joined our cluster.
func (s *Snapshot) runsNamedNode(instance *cloud.Instance) bool {
	node := s.Named
	switch {
	case node == nil:
		return false
	case node.Spec.ProviderID != "":
		return s.View.Driver.InstanceID(node.Spec.ProviderID, s.Machine.Spec.Instance) == instance.ID
	default:
		return !node.CreationTimestamp.Time.Before(s.attempt().Time.Truncate(time.Second)) && model.HasAddress(node, instance.Addresses)
	}
}
