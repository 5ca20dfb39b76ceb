package quorum

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/version"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Versions returns the oldest and the newest of the Machines that run an API server, or nil if none does. One that
// is still joining does not count, so that an upgrade can be taken back until its first member votes.
func (p *Plane) Versions() (oldest, newest *v1.Machine) {
	for _, m := range p.Machines {
		runs := votes(p.MemberOf(m))
		if !p.Unknown().None() {
			runs = m.Spec.ProviderID != ""
		}
		if !runs || model.Unborn(p.Cluster) {
			continue
		}
		if oldest == nil || older(m.Spec.Version, oldest.Spec.Version) {
			oldest = m
		}
		if newest == nil || older(newest.Spec.Version, m.Spec.Version) {
			newest = m
		}
	}
	return oldest, newest
}

func older(a, b string) bool {
	if a == b {
		return false
	}
	first, err := version.ParseGeneric(a)
	second, otherErr := version.ParseGeneric(b)
	return err == nil && otherErr == nil && first.LessThan(second)
}

// Refuses says why the control plane cannot go to a version from where it is, or nothing.
func (p *Plane) Refuses(wanted string) model.Cause {
	oldest, newest := p.Versions()
	switch {
	case oldest == nil, oldest.Spec.Version == wanted && newest.Spec.Version == wanted:
		return model.Cause{}
	case model.MinorsBehind(wanted, newest.Spec.Version) > 0:
		return model.Causef(v1.ReasonVersionSkew, "version: %s is an older minor version than the %s of member %s, and a control plane cannot go back; set it to that again", wanted, newest.Spec.Version, newest.Name)
	case model.MinorsBehind(oldest.Spec.Version, wanted) > 1:
		return model.Causef(v1.ReasonVersionSkew, "version: %s is more than one minor version after the %s of member %s; upgrade one minor version at a time", wanted, oldest.Spec.Version, oldest.Name)
	case model.MinorsBehind(newest.Spec.Version, wanted) == 0:
		// That step has begun, and is safer finished.
		return model.Cause{}
	}
	var worst model.Worst
	for _, worker := range p.Workers {
		if kubelet := cmp.Or(worker.Status.KubeletVersion, worker.Spec.Version); !model.Deleting(worker) && !model.KubeletBehind(kubelet, wanted).None() {
			worst.Consider(v1.KindMachine, worker.Name, model.Causef(v1.ReasonVersionSkew, "version: its kubelet, %s, would be more than 3 minor versions behind %s; upgrade the workers first", kubelet, wanted))
		}
	}
	return model.Cause{Reason: worst.Cause().Reason, Message: worst.Cause().Message}
}
