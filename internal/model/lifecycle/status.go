package lifecycle

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/revision"
)

// Results are what the steps of one pass found. That of a step that did not run is zero.
type Results struct {
	Launch Launch
	// Attachments is the work to give a running instance back what it has lost.
	Attachments inventory.Progress
	Updates     Updates
	Token       Token
	// Node is the reply to the call that applies the Machine's settings to its Node.
	Node     model.Reply
	Deletion Deletion
	Reboot   Reboot
	// Duplicates are those whose deletion waits for something.
	Duplicates []v1.Duplicate
	// Cloud is when to ask for the step's calls again.
	Cloud time.Time
}

// Wake is when the passing of time alone calls for another pass.
func (r Results) Wake(d Decision) time.Time {
	return model.Earliest(d.Wake, r.Launch.Wake, r.Attachments.Again, r.Updates.Wake, r.Token.Again, r.Node.Again,
		r.Deletion.Wake, r.Deletion.Drain.Wake, r.Reboot.Wake, r.Cloud)
}

// FastPoll reports whether the Machine needs frequent listings. A drain can take days, and needs none.
func (r Results) FastPoll(d Decision) bool {
	if !r.Deletion.Drain.Waiting.None() {
		return len(d.Lookup) > 0 || r.Deletion.Drain.Fence
	}
	return d.FastPoll
}

// Status returns the Machine's status.
func Status(s *Snapshot, d Decision, r Results) v1.MachineStatus {
	m, status := s.Machine, *d.Facts.DeepCopy()
	status.ObservedGeneration, status.TokenExpires = m.Generation, r.Token.expires(s)
	status.Deletion = cmp.Or(r.Deletion.Drain.Steps, status.Deletion)
	if status.Repair = cmp.Or(r.Reboot.Record, status.Repair); d.Instance != nil {
		status.Duplicates = append(status.Duplicates, r.Duplicates...)
	}
	conditions := model.Conditions{List: &status.Conditions, Generation: m.Generation, Now: s.Now}
	set := func(kind string, verdict model.Verdict) model.Verdict {
		if verdict.None() && model.Condition(status.Conditions, kind).None() {
			verdict = model.Unknown(v1.ReasonConnecting, "not known yet")
		}
		return conditions.Set(kind, verdict)
	}
	bootstrap := set(v1.ConditionBootstrapReady, bootstrapReady(s, d, r))
	instance := set(v1.ConditionInstanceReady, instanceReady(s, d, r))
	node := set(v1.ConditionNodeReady, nodeReady(s, d, status.TokenExpires != nil))
	ready := set(v1.ConditionReady, ready(s, r, bootstrap, instance, node))
	status.CausedBy = ready.CausedBy(model.Condition(m.Status.Conditions, v1.ConditionReady), m.Status.CausedBy)
	if ready.IsTrue() && status.FirstReady == nil {
		status.FirstReady = model.Time(s.Now)
	}
	status.Instance.Untagged = s.disowned()
	noteUpdates(s, d, r.Updates, &status, conditions)
	set(v1.ConditionHealthy, healthy(&status, ready, r.Reboot))
	set(v1.ConditionUpToDate, upToDate(s, d, r))
	noteAvailability(s, d.Node, &status)
	status.Phase = phases[max(slices.Index(phases, status.Phase), slices.Index(phases, phase(s, d)))]
	if status.Phase != v1.PhaseFailed {
		status.FailureMessage = ""
	}
	return status
}

// News returns the warnings that a new status is worth.
func News(machine *v1.Machine, is *v1.MachineStatus) []model.Cause {
	was := &machine.Status
	news := timeouts(&machine.Spec, was.Deletion, is.Deletion)
	if was.FailureReason == "" && is.FailureReason == v1.ReasonInstanceLost {
		news = append(news, model.Cause{Reason: is.FailureReason, Message: is.FailureMessage})
	}
	for _, duplicate := range is.Duplicates {
		if !slices.ContainsFunc(was.Duplicates, func(d v1.Duplicate) bool { return d.InstanceID == duplicate.InstanceID }) {
			news = append(news, model.Duplicated(duplicate))
		}
	}
	if was.Interruption == nil && is.Interruption != nil {
		news = append(news, model.Cause{Reason: v1.ReasonInstanceInterrupted, Message: is.Interruption.Message})
	}
	if len(is.Instance.Drift) > len(was.Instance.Drift) {
		news = append(news, revision.Drifted(is.Instance.Drift))
	}
	return news
}

var phases = []v1.Phase{v1.PhasePending, v1.PhaseProvisioning, v1.PhaseProvisioned, v1.PhaseJoined, v1.PhaseFailed, v1.PhaseDeleting}

func phase(s *Snapshot, d Decision) v1.Phase {
	switch m := s.Machine; {
	case model.Deleting(m):
		return v1.PhaseDeleting
	case s.Original != nil:
		return v1.PhasePending
	case d.Facts.FailureReason != "":
		return v1.PhaseFailed
	case d.Facts.NodeRef != nil:
		return v1.PhaseJoined
	case m.Spec.ProviderID != "":
		return v1.PhaseProvisioned
	case m.Spec.Attempt != nil && m.Spec.Attempt.InstanceID != "":
		return v1.PhaseProvisioning
	default:
		return v1.PhasePending
	}
}
