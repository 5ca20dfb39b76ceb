package machine

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
	"drover.dev/drover/internal/runtime/workload"
)

var phases = []v1.Phase{v1.PhasePending, v1.PhaseProvisioning, v1.PhaseProvisioned, v1.PhaseJoined, v1.PhaseFailed, v1.PhaseDeleting}

// judgeRevision finds out whether the pool wants another Machine in this one's place.
func (p *pass) judgeRevision() {
	if p.pool == nil {
		return
	}
	spec := p.pool.PoolSpec()
	cause, next := revision.TargetOf(spec, spec.Template.Spec.Blueprint).Outdated(p.machine, revision.Of(p.machine.Spec.Blueprint), p.now)
	p.outdated = cause
	p.wakeAt(next)
}

// report writes the status, if it has changed.
func (p *pass) report(ctx context.Context) error {
	m, status := p.machine, &p.status
	set := func(kind string, verdict model.Verdict) model.Verdict {
		if verdict.None() && model.Condition(status.Conditions, kind).None() {
			verdict = model.Unknown(v1.ReasonConnecting, "not known yet")
		}
		model.SetCondition(&status.Conditions, kind, verdict, m.Generation, p.now)
		return model.Condition(status.Conditions, kind)
	}
	if p.bootstrap.None() && m.Launched() && (status.NodeRef != nil || model.Condition(status.Conditions, v1.ConditionBootstrapReady).Reason != v1.ReasonPermissionDenied) {
		p.bootstrap = model.True(v1.ReasonReady, "")
	}
	parts := []model.Verdict{
		set(v1.ConditionBootstrapReady, p.bootstrap),
		set(v1.ConditionInstanceReady, p.instance),
		set(v1.ConditionNodeReady, p.nodeReady()),
	}
	ready := set(v1.ConditionReady, p.ready(parts))
	if ready.IsTrue() && status.FirstReady == nil {
		status.FirstReady = model.Time(p.now)
		if status.RestoredAt == nil && m.Spec.Attempt != nil {
			metrics.TimeToReady.Observe(p.now.Sub(m.Spec.Attempt.Time.Time).Seconds())
		}
	}
	set(v1.ConditionHealthy, healthy(status, ready))
	set(v1.ConditionUpToDate, p.upToDate())
	status.ObservedGeneration = m.Generation
	status.Phase = phases[max(slices.Index(phases, status.Phase), slices.Index(phases, p.phase()))]
	if status.Phase != v1.PhaseFailed {
		status.FailureMessage = ""
	}
	if p.deferUntil(p.newsDue(ready)) {
		return nil
	}
	return kube.UpdateStatus(ctx, p.Client, m, func() { m.Status = *status })
}

func (p *pass) phase() v1.Phase {
	m := p.machine
	switch {
	case model.Deleting(m):
		return v1.PhaseDeleting
	case p.obstacle.Reason == v1.ReasonDuplicateIdentity:
		return v1.PhasePending
	case p.status.FailureReason != "":
		return v1.PhaseFailed
	case p.status.NodeRef != nil:
		return v1.PhaseJoined
	case m.Spec.ProviderID != "":
		return v1.PhaseProvisioned
	case m.Spec.Attempt != nil && m.Spec.Attempt.InstanceID != "":
		return v1.PhaseProvisioning
	default:
		return v1.PhasePending
	}
}

// ready repeats the first cause.
func (p *pass) ready(parts []model.Verdict) model.Verdict {
	if !p.obstacle.None() && (p.obstacle.Reason != v1.ReasonWaitingToCreate || parts[1].Reason == v1.ReasonWaitingToCreate) {
		return p.obstacle.False()
	}
	if model.Deleting(p.machine) {
		return model.False(v1.ReasonDeleting, "being deleted")
	}
	if !parts[0].IsFalse() {
		// A bootstrap that is merely unknown waits for the cause that the instance gives.
		parts = parts[1:]
	}
	for _, part := range parts {
		if !part.IsTrue() {
			return part
		}
	}
	return model.True(v1.ReasonReady, "")
}

func (p *pass) nodeReady() model.Verdict {
	m := p.machine
	switch {
	case !m.Spec.Bootstrap.ExpectsNode():
		return model.True(v1.ReasonNotRequired, "no Node is expected")
	case p.state.Pending:
		return model.Verdict{}
	case !p.state.Reachable():
		return p.state.Unreachable(m.Spec.ClusterName).Unknown()
	case p.node == nil && p.status.NodeRef != nil:
		return model.False(v1.ReasonNodeDeleted, fmt.Sprintf("Node %s has been deleted from the cluster", p.status.NodeRef.Name))
	case p.node == nil:
		return model.False(v1.ReasonNodeNotJoined, p.progress())
	}
	switch condition := workload.NodeCondition(p.node, corev1.NodeReady); {
	case condition == nil:
		return model.False(v1.ReasonNodeNotReady, fmt.Sprintf("Node %s has registered, and its kubelet has not reported yet", p.node.Name))
	case condition.Status == corev1.ConditionTrue:
		return model.True(v1.ReasonReady, "")
	default:
		return model.False(v1.ReasonNodeNotReady, cloud.Clean(fmt.Sprintf("Node %s has Ready=%s (%s): %s", p.node.Name, condition.Status, condition.Reason, condition.Message)))
	}
}

// progress says how far a Machine without a Node has come.
func (p *pass) progress() string {
	m := p.machine
	switch {
	case m.Spec.ProviderID == "":
		return "the instance has not run yet"
	case p.nodes.Named(m.Name) != nil:
		return "the instance has booted and a Node of its name exists, but that Node's provider id, Machine id, addresses or age are not this instance's; if it is an old one, delete it"
	case !m.Spec.Bootstrap.UsesToken():
		return "the instance has booted, and no Node has registered; look at its console log"
	case p.status.TokenExpires == nil:
		return "the instance has booted, but its join token is not published"
	default:
		return "the instance has booted and its join token is published, but no Node has registered; look at cloud-init's output on its console"
	}
}

// healthy reports what the health controller found.
func healthy(status *v1.MachineStatus, ready model.Verdict) model.Verdict {
	switch repair := status.Repair; {
	case status.Interruption != nil:
		return model.False(v1.ReasonInstanceInterrupted, status.Interruption.Message)
	case repair != nil && repair.Reason != "":
		return model.False(repair.Reason, repair.Message+"; "+repair.Next)
	case status.FailureReason != "":
		return model.False(status.FailureReason, "the Machine can never work")
	case ready.IsTrue():
		return model.True(v1.ReasonHealthy, "")
	case status.FirstReady == nil:
		return model.Unknown(v1.ReasonNodeNotJoined, "not judged until it has started")
	default:
		return ready.Unknown()
	}
}

func (p *pass) upToDate() model.Verdict {
	switch {
	case !p.outdated.None():
		return p.outdated.False()
	case !p.unapplied.None():
		return p.unapplied.False()
	case model.Deleting(p.machine):
		return model.Verdict{}
	case p.pool == nil && p.machine.Spec.SetName != "":
		return model.Unknown(v1.ReasonPoolNotFound, "its pool does not exist")
	default:
		return model.True(v1.ReasonUpToDate, "")
	}
}
