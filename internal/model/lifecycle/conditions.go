package lifecycle

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
)

// Each function here returns one condition. A zero verdict leaves it as it was.

func bootstrapReady(s *Snapshot, d Decision, r Results) model.Verdict {
	stored := model.Condition(d.Facts.Conditions, v1.ConditionBootstrapReady)
	switch {
	case s.Original != nil:
		return s.duplicate().Unknown()
	case !s.Machine.Launched():
		return r.Launch.Bootstrap
	case !r.Token.Revoking && !r.Token.Done && !r.Token.Problem.None():
		return s.viaCluster(r.Token.Problem).False()
	case stored.Reason == v1.ReasonPermissionDenied && d.Facts.NodeRef == nil && r.Token.Published.IsZero():
		return model.Verdict{}
	default:
		return model.True(v1.ReasonReady, "")
	}
}

func instanceReady(s *Snapshot, d Decision, r Results) model.Verdict {
	switch failure := s.View.Bound.Configure.Failure; {
	case model.Deleting(s.Machine):
		return d.Verdict
	case !s.Machine.Launched():
		return cmp.Or(r.Launch.Instance, d.Verdict, s.waiting())
	case d.Verdict.Reason == v1.ReasonCreating && s.probing():
		return s.waiting()
	case d.Configure && failure != nil:
		return model.False(failure.Class.Reason(), "the instance runs, but configuring it failed: "+failure.Message)
	case d.Configure:
		return model.False(v1.ReasonInstanceStarting, "the instance runs, and is being configured")
	case r.Attachments.Round != nil && r.Attachments.Round.Failure.Permanent():
		return r.Attachments.Cause("").False()
	default:
		return d.Verdict
	}
}

func nodeReady(s *Snapshot, d Decision, tokenPublished bool) model.Verdict {
	switch m := s.Machine; {
	case !m.Spec.Bootstrap.ExpectsNode():
		return model.True(v1.ReasonNotRequired, "no Node is expected")
	case s.State.Pending:
		return model.Verdict{}
	case model.Unborn(s.Cluster) && m.IsMember():
		return model.False(v1.ReasonNodeNotJoined, "the cluster has yet to answer at "+model.Endpoint(s.Cluster)+"; look at kubeadm init on its console, and check that the endpoint leads to it")
	case model.Unborn(s.Cluster):
		return s.viaCluster(model.Initializing).False()
	case !s.State.Reachable():
		return s.State.Unreachable(m.Spec.ClusterName).Unknown()
	case d.Node == nil && d.Facts.NodeRef != nil:
		return model.False(v1.ReasonNodeDeleted, fmt.Sprintf("Node %s has been deleted from the cluster", d.Facts.NodeRef.Name))
	case d.Node == nil:
		return model.False(v1.ReasonNodeNotJoined, s.notJoined(tokenPublished))
	}
	switch condition := model.NodeCondition(d.Node, corev1.NodeReady); {
	case condition == nil:
		return model.False(v1.ReasonNodeNotReady, fmt.Sprintf("Node %s has registered, and its kubelet has not reported yet", d.Node.Name))
	case condition.Status == corev1.ConditionTrue:
		return model.True(v1.ReasonReady, "")
	default:
		return model.False(v1.ReasonNodeNotReady, sanitize.Message(fmt.Sprintf("Node %s has Ready=%s (%s): %s", d.Node.Name, condition.Status, condition.Reason, condition.Message)))
	}
}

// notJoined says how far a Machine without a Node has come.
func (s *Snapshot) notJoined(tokenPublished bool) string {
	switch {
	case s.Machine.Spec.ProviderID == "":
		return "the instance has not run yet"
	case s.Named != nil:
		return "the instance has booted and a Node of its name exists, but that Node's provider id, Machine id, addresses or age are not this instance's; if it is an old one, delete it"
	case !s.Machine.Spec.Bootstrap.UsesToken():
		return "the instance has booted, and no Node has registered; look at its console log"
	case !tokenPublished:
		return "the instance has booted, but its join token is not published"
	default:
		return "the instance has booted and its join token is published, but no Node has registered; look at cloud-init's output on its console"
	}
}

// ready repeats the first cause.
func ready(s *Snapshot, r Results, bootstrap, instance, node model.Verdict) model.Verdict {
	switch blocked := r.Launch.Blocked; {
	case model.Deleting(s.Machine):
		return cmp.Or(r.Deletion.Waiting, model.Cause{Reason: v1.ReasonDeleting, Message: "being deleted"}).False()
	case !blocked.None() && (blocked != model.WaitingToCreate || instance.Reason == v1.ReasonWaitingToCreate):
		return blocked.False()
	case bootstrap.IsFalse():
		// One that is merely unknown waits for the cause that the instance gives.
		return bootstrap
	case !instance.IsTrue():
		return instance
	case !node.IsTrue():
		return node
	default:
		return model.True(v1.ReasonReady, "")
	}
}

func upToDate(s *Snapshot, d Decision, r Results) model.Verdict {
	switch stored := model.Condition(d.Facts.Conditions, v1.ConditionUpToDate); {
	case model.Deleting(s.Machine) && r.Deletion.Drain.Waiting.None():
		return model.Verdict{}
	case !d.Outdated.None():
		return d.Outdated.False()
	case s.unseen() && s.disowned():
		return model.Verdict{}
	case !updating(s, r.Updates).None():
		return updating(s, r.Updates).False()
	case !r.Node.Done && !r.Node.Problem.None():
		return s.viaCluster(r.Node.Problem).False()
	case model.Deleting(s.Machine), !r.Node.Since.IsZero() && !stored.None():
		return model.Verdict{}
	case s.Pool == nil && s.Machine.Spec.SetName != "":
		return model.Unknown(v1.ReasonPoolNotFound, "its pool does not exist")
	default:
		return model.True(v1.ReasonUpToDate, adoption.Differences(s.Machine, &d.Facts))
	}
}

// healthy reports what the health controller found.
func healthy(status *v1.MachineStatus, ready model.Verdict, reboot Reboot) model.Verdict {
	switch repair := status.Repair; {
	case status.Interruption != nil:
		return model.False(v1.ReasonInstanceInterrupted, status.Interruption.Message)
	case repair != nil && repair.Reason != "":
		return model.False(repair.Reason, strings.TrimSuffix(repair.Message+"; "+repair.Next+"; "+reboot.Waiting.Message, "; "))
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
