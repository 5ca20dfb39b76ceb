package lifecycle

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/model/revision"
)

// Decision is what follows from a snapshot.
type Decision struct {
	Step
	// Facts is the stored status, with all that is known before any action. Its conditions are the stored ones.
	Facts v1.MachineStatus
	// Node is nil if there is none, or if the cluster cannot be asked.
	Node *corev1.Node
	// Outdated is why the pool wants another Machine in this one's place.
	Outdated model.Cause
	// Configure is true while the instance lacks settings that the cloud takes only once it runs.
	Configure bool
}

// Writes reports whether the step is only a write to the spec.
func (s Step) Writes() bool { return s.Record != nil || s.ProviderID != "" }

// Decide returns the next step for a Machine, and what is known of it.
func Decide(s *Snapshot) Decision {
	d := Decision{Step: s.step(), Facts: s.Machine.Status}
	if d.Writes() || s.Original != nil {
		return d
	}
	if d.Facts = s.facts(d.Step); s.Machine.Spec.ID == "" {
		// No listing wakes a Machine without an id.
		d.Wake = model.Earliest(d.Wake, s.Now.Add(2*time.Second))
	}
	d.Wake = model.Earliest(d.Wake, s.tagsDue())
	if d.Node = s.link(&d.Facts); d.Node != nil {
		d.Facts.NodeRef = &v1.NodeRef{Name: d.Node.Name, UID: d.Node.UID}
	}
	if !model.Deleting(s.Machine) && d.Verdict.IsTrue() && !d.Facts.Configured && s.Machine.Spec.Adoption == nil {
		configurer, configures := s.View.Driver.(cloud.Configurer)
		needed := configures && configurer.NeedsConfiguring(s.InstanceSpec(s.attempt()))
		d.Facts.Configured, d.Configure = needed && s.View.Bound.Configure.Worked, needed && !s.View.Bound.Configure.Worked
	}
	if s.Pool != nil {
		var next time.Time
		d.Outdated, next = revision.Compare(s.Pool.PoolSpec(), s.target(), s.Machine, s.Now)
		byCluster, renew := quorum.Outdated(s.Cluster, s.Machine, s.Now)
		d.Outdated, d.Wake = cmp.Or(d.Outdated, byCluster), model.Earliest(d.Wake, next, renew)
	}
	return d
}

func (s *Snapshot) step() Step {
	decide := decideLive
	switch {
	case s.Original != nil:
		return Step{Verdict: s.duplicate().False(), Wake: s.Now.Add(time.Minute)}
	case model.Deleting(s.Machine):
		decide = decideTeardown
	}
	if next := decide(s); !s.Paused() || next.Record == nil || next.Record.Outcome != v1.OutcomeAbandoned {
		return next
	}
	// Giving up is an action too.
	return Step{}
}

// target returns the blueprint that the pool is working toward.
func (s *Objects) target() v1.Blueprint {
	switch {
	case s.TargetSet != nil:
		return s.TargetSet.Spec.Template.Spec.Blueprint
	case model.RolloutPaused(s.Pool):
		// The pool has yet to say which revision it rests at.
		return s.Machine.Spec.Blueprint
	default:
		return s.Pool.PoolSpec().Template.Spec.Blueprint
	}
}

func (s *Snapshot) facts(next Step) v1.MachineStatus {
	facts := s.Machine.Status
	if s.restored() {
		facts.RestoredAt = model.Time(s.restoredAt())
	}
	if instance := next.Instance; instance != nil {
		facts.SeenInstanceID, facts.Duplicates = instance.ID, s.kept()
		if s.Machine.Spec.Adoption != nil && instance.Owner.Machine == string(s.Machine.Spec.ID) {
			facts.Instance.Tagged = true
		}
		if len(instance.Addresses) > 0 {
			facts.Addresses = instance.Addresses
		}
	}
	if s.is(v1.OutcomeAbandoned) {
		facts.FailureReason, facts.FailureMessage = v1.ReasonCreateUnconfirmed, s.attempt().Message
	} else if next.Lost {
		facts.FailureReason, facts.FailureMessage = v1.ReasonInstanceLost, next.Verdict.Message
	}
	// It is never taken back: the pool has already acted on it.
	if notice := s.notice(next); facts.Interruption == nil && notice != "" {
		facts.Interruption = &v1.Interruption{Time: *model.Time(s.Now), Message: notice}
	}
	return facts
}

// notice is the cloud's word that it is taking the instance away, or "".
func (s *Snapshot) notice(next Step) string {
	switch {
	case s.Machine.Spec.ProviderID == "" || s.attempt() == nil || model.Deleting(s.Machine):
		return ""
	case s.View.Bound.Notice == "" && next.Lost && s.attempt().Placement.CapacityType == v1.Spot:
		// Warnings are best effort, and a reclaim says nothing against the template.
		return "the Spot instance is gone, without a warning"
	default:
		return s.View.Bound.Notice
	}
}

// Detached reports whether a running instance has lost something that was prepared for it, such as its
// floating IP. The listing tells, so this costs no call until then.
func Detached(s *Snapshot, d Decision) bool {
	preparer, prepares := cloud.PreparerFor(s.View.Driver, s.Machine.Spec.Instance)
	record := d.Facts.Resources
	if !prepares || s.Machine.Spec.Adoption != nil || !d.Verdict.IsTrue() || d.Configure || s.Cluster == nil || s.Paused() || !s.View.ResourcesBlocked(record).None() {
		return false
	}
	return !preparer.Intact(s.InstanceSpec(s.attempt()), *d.Instance) || (record != nil && len(record.Unsettled) > 0)
}
