package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/eviction"
)

// Drain is how far a deleted Machine has come with all that precedes its instance's deletion: pre-drain hooks,
// the drain, the wait for volumes and pre-terminate hooks.
type Drain struct {
	// Waiting is empty once the instance may go.
	Waiting model.Cause
	Steps   *v1.Deletion
	// Drained is true if no pod is left to move, or the time for that is up. A server that is off needs no drain.
	Drained bool
	// Look is set while the cluster must be asked. Lookup is true while the cloud must confirm that the server is off.
	Look   *eviction.Look
	Lookup bool
	// Fence is true if the server is to be powered off, as its pods cannot leave a silent Node.
	Fence bool
	Wake  time.Time
}

// offVolumesFor limits the wait for the volumes of a server that is off, unless volumeDetachTimeout does. Nothing
// can write to them, and deleting the server frees them too.
const offVolumesFor = "2m"

// PlanDrain returns the drain as the stored status and the time leave it.
func PlanDrain(s *Snapshot, d Decision) Drain {
	steps := d.Facts.Deletion.DeepCopy()
	if needed := s.needed(); steps == nil && !needed.None() {
		return Drain{Waiting: needed}
	}
	if steps == nil || steps.DrainEnded == nil || limitFrom("", s.Machine.Spec.DrainTimeout, steps.DrainStarted).passedBy(steps.DrainEnded) {
		return s.drainFrom(d, steps)
	}
	// Someone has uncordoned the Node, or it is a new one. A hook's owner may have, just before it let go.
	unhooked, e := s.unhooked(steps), s.evidence(d.Node)
	if slices.ContainsFunc(e.ToDrain(), func(node *corev1.Node) bool { return !node.Spec.Unschedulable || (unhooked && model.NodeReady(node)) }) {
		steps.DrainEnded, steps.VolumesDetached = nil, nil
	}
	p, limit := s.drainFrom(d, steps), limitFrom("drainTimeout", s.Machine.Spec.DrainTimeout, steps.DrainStarted)
	if p.Waiting.None() && s.mayHaveNewPods(d, e) && !limit.passedBy(model.Time(s.Now)) {
		return Drain{Steps: steps, Waiting: limit.on(s.drainPending()), Wake: limit.deadline}
	}
	return p
}

// mayHaveNewPods reports whether pods may have come back unseen since the drain. A member does not wait to find out,
// as it has left etcd, and its server may be why the cluster does not answer.
func (s *Snapshot) mayHaveNewPods(d Decision, e destroy.Evidence) bool {
	return e.Unasked && s.running() && !e.Server.Delete.Worked && !s.isMember() && s.mayHavePods(d, e)
}

// unhooked reports whether the last pre-terminate hook has just gone, with time left to drain.
func (s *Snapshot) unhooked(steps *v1.Deletion) bool {
	return model.Trouble(s.Machine).Reason == v1.ReasonWaitingForHook && len(s.Machine.Spec.LifecycleHooks.PreTerminate) == 0 &&
		!limitFrom("", s.Machine.Spec.DrainTimeout, steps.DrainStarted).passedBy(model.Time(s.Now))
}

func (s *Snapshot) drainFrom(d Decision, steps *v1.Deletion) Drain {
	spec, e := &s.Machine.Spec, s.evidence(d.Node)
	if !s.everRan(d, e) || s.View.Bound.Delete.Worked {
		return Drain{Steps: steps, Drained: true}
	}
	if waiting := hooks("preDrain", spec.LifecycleHooks.PreDrain); !waiting.None() {
		return Drain{Steps: steps, Waiting: waiting}
	}
	p := Drain{Steps: steps, Drained: true}
	switch {
	case (d.Done || d.Gone) && (len(e.Nodes) == 0 || e.Silent() || !s.runsMember()), !s.mayHavePods(d, e):
	case e.SeemsOff() && (steps == nil || steps.DrainEnded == nil || steps.VolumesDetached == nil):
		p = s.drainOff(e, cmp.Or(steps, &v1.Deletion{DrainStarted: model.Time(s.Now)}))
	default:
		p = s.drainRunning(e, cmp.Or(steps, &v1.Deletion{DrainStarted: model.Time(s.Now)}))
	}
	p.Waiting = cmp.Or(p.Waiting, hooks("preTerminate", spec.LifecycleHooks.PreTerminate))
	return p
}

func (s *Snapshot) drainRunning(e destroy.Evidence, steps *v1.Deletion) Drain {
	if steps.DrainEnded == nil {
		// The server was off, and has been started again.
		steps.OutOfService, steps.VolumesDetached = nil, nil
	}
	for _, done := range []**metav1.Time{&steps.DrainEnded, &steps.VolumesDetached} {
		if *done != nil {
			continue
		}
		if limit := limitOf(&s.Machine.Spec, steps); limit.deadline.IsZero() || s.Now.Before(limit.deadline) {
			return s.waitFor(limit, steps, eviction.Look{Nodes: e.ToDrain(), Pods: steps.DrainEnded == nil})
		}
		*done = model.Time(s.Now)
	}
	return Drain{Steps: steps, Drained: true}
}

// drainOff marks the Nodes of a server that is off out of service, and gives their volumes time to move. A Node
// that is deleted first keeps them for minutes.
func (s *Snapshot) drainOff(e destroy.Evidence, steps *v1.Deletion) Drain {
	switch {
	case e.Unasked || steps.VolumesDetached != nil:
		return Drain{Steps: steps}
	case steps.OutOfService == nil && !e.Off():
		return Drain{Steps: steps, Waiting: destroy.NotSeenOff, Lookup: true}
	case steps.OutOfService == nil:
		steps.OutOfService = model.Time(s.Now)
	}
	if limit := limitOf(&s.Machine.Spec, steps); s.Now.Before(limit.deadline) {
		return s.waitFor(limit, steps, eviction.Look{Nodes: e.Nodes, OutOfService: true})
	}
	steps.VolumesDetached = model.Time(s.Now)
	return Drain{Steps: steps}
}

func (s *Snapshot) waitFor(limit limit, steps *v1.Deletion, look eviction.Look) Drain {
	p := Drain{Steps: steps, Waiting: limit.on(s.drainPending()), Wake: limit.deadline}
	if look.Purpose, look.Volumes, look.Recheck = "deletion", true, eviction.RecheckAfter(s.Now.Sub(limit.started)); s.State.Reachable() {
		p.Look = &look
	}
	return p
}

// After returns the drain as the last look at the cluster leaves it.
func (p Drain) After(s *Snapshot, d Decision, seen eviction.Progress, reply model.Reply) Drain {
	if reply.Done {
		steps := p.Steps.DeepCopy()
		if p.Look.Pods && seen.Pods.None() {
			steps.DrainEnded = model.Time(s.Now)
		}
		if seen.Pods.None() && seen.Volumes.None() {
			steps.VolumesDetached = model.Time(s.Now)
		}
		if p = s.drainFrom(d, steps); p.Look == nil {
			return p
		}
	}
	waiting, repair := cmp.Or(seen.Pods, seen.Volumes), model.Either(d.Facts.Repair, &v1.Repair{})
	if e := s.evidence(d.Node); e.Silent() && !e.SeemsOff() && !waiting.None() {
		if repair.Fence != nil && e.CannotPowerOff() {
			return Drain{Steps: p.Steps, Waiting: hooks("preTerminate", s.Machine.Spec.LifecycleHooks.PreTerminate)}
		}
		if p.Fence = repair.Fence != nil; p.Fence {
			p.Waiting, p.Wake = s.fencing(), model.Earliest(p.Wake, reply.Again)
			return p
		}
		waiting.Message = strings.TrimSuffix(waiting.Message+"; the Node is silent; "+repair.Next, "; ")
	}
	switch stored := &s.Machine.Status; {
	case reply.Problem.Reason == v1.ReasonClusterSlow && !waiting.None():
		waiting.Message += "; " + reply.Problem.Message
	case reply.Problem.Reason == v1.ReasonClusterSlow:
		waiting = s.viaCluster(reply.Problem)
	case !reply.Problem.None():
		waiting = model.Cause{Reason: v1.ReasonDrainBlocked, Message: s.viaCluster(reply.Problem).Message, By: s.viaCluster(reply.Problem).By}
	case !reply.Done && stored.Phase == v1.PhaseDeleting && stored.Deletion != nil:
		// Keep the last word rather than flicker.
		p.Waiting, p.Wake = model.Trouble(s.Machine), model.Earliest(p.Wake, reply.Again)
		return p
	case !reply.Done:
		waiting = s.drainPending()
	}
	p.Waiting, p.Wake = limitOf(&s.Machine.Spec, p.Steps).on(waiting), model.Earliest(p.Wake, reply.Again)
	return p
}

func (s *Snapshot) fencing() model.Cause {
	if failure := s.View.Bound.PowerOff.Failure; failure != nil {
		return model.Cause{Reason: failure.Class.Reason(), Message: "the Node is silent, and the cloud refused to power its server off, which will be tried again: " + failure.Message}
	}
	return model.Cause{Reason: v1.ReasonFencing, Message: "the Node is silent and cannot be drained; powering its server off"}
}

func (s *Snapshot) drainPending() model.Cause {
	if s.State.Reachable() {
		return model.Cause{Reason: v1.ReasonDraining, Message: "draining the Node"}
	}
	cause := s.State.Unreachable(s.Machine.Spec.ClusterName)
	cause.Message = "cannot drain the Node: " + cause.Message + "; if the cluster is gone for good, set its spec.gone"
	return cause
}

// limit bounds the drain, or the wait for volumes. Its deadline is zero if nothing does.
type limit struct {
	field             string
	timeout           v1.Duration
	started, deadline time.Time
}

// limitOf returns the limit of the wait that is under way.
func limitOf(spec *v1.MachineSpec, steps *v1.Deletion) limit {
	if steps.OutOfService != nil {
		return limitFrom("volumeDetachTimeout", cmp.Or(spec.VolumeDetachTimeout, offVolumesFor), steps.OutOfService)
	}
	drain := limitFrom("drainTimeout", spec.DrainTimeout, steps.DrainStarted)
	if steps.DrainEnded == nil {
		return drain
	}
	timeout := spec.VolumeDetachTimeout
	if timeout == "" && drain.passedBy(steps.DrainEnded) {
		// The pods that the drain left will never let go of their volumes.
		timeout = "0s"
	}
	return limitFrom("volumeDetachTimeout", timeout, steps.DrainEnded)
}

func limitFrom(field string, timeout v1.Duration, started *metav1.Time) limit {
	l := limit{field: field, timeout: timeout, started: started.Time}
	if length := timeout.Or(-1); length >= 0 {
		l.deadline = started.Add(length)
	}
	return l
}

// passedBy takes a stored time, which is cut to the second.
func (l limit) passedBy(t *metav1.Time) bool {
	return t != nil && !l.deadline.IsZero() && !t.Time.Before(l.deadline.Truncate(time.Second))
}

func (l limit) on(cause model.Cause) model.Cause {
	if l.deadline.IsZero() {
		cause.Message += " (no " + l.field + " is set)"
	} else {
		cause.Message += " (" + l.field + " ends the wait at " + model.Timestamp(l.deadline) + ")"
	}
	return cause
}

// timeouts tells of the waits that ran out between two statuses.
func timeouts(spec *v1.MachineSpec, was, is *v1.Deletion) (news []model.Cause) {
	was = cmp.Or(was, &v1.Deletion{})
	tell := func(l limit, before, after *metav1.Time) {
		if before == nil && l.passedBy(after) && l.timeout.Or(0) > 0 {
			news = append(news, model.Cause{Reason: "TimedOut", Message: fmt.Sprintf("Going on with the deletion, as %s (%s) has passed", l.field, l.timeout)})
		}
	}
	if is != nil && is.DrainEnded != nil {
		tell(limitFrom("drainTimeout", spec.DrainTimeout, is.DrainStarted), was.DrainEnded, is.DrainEnded)
		tell(limitOf(spec, is), was.VolumesDetached, is.VolumesDetached)
	}
	return news
}

func hooks(field string, hooks []v1.Hook) model.Cause {
	if len(hooks) == 0 {
		return model.Cause{}
	}
	names := make([]string, len(hooks))
	for i, hook := range hooks {
		if names[i] = fmt.Sprintf("%q", hook.Name); hook.Owner != "" {
			names[i] += fmt.Sprintf(" (owned by %q)", hook.Owner)
		}
	}
	return model.Cause{Reason: v1.ReasonWaitingForHook, Message: fmt.Sprintf("waiting for these to be removed from spec.lifecycleHooks.%s: %s", field, model.Some(names))}
}
