package lifecycle

import (
	"slices"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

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
