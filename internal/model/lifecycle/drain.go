package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
)

// Drain is how far a deleted Machine has come with all that precedes its instance's deletion: pre-drain hooks,
// the drain, the wait for volumes and pre-terminate hooks.
type Drain struct {
	// Waiting is empty once the instance may go.
	Waiting model.Cause
	Steps   *v1.Deletion
	// Look is true while the cluster must be asked, again after Recheck.
	Look    bool
	Recheck time.Duration
	Wake    time.Time
}

// PlanDrain returns the drain as the stored status and the time leave it.
func PlanDrain(s *Snapshot, d Decision) Drain { return s.drainFrom(d, d.Facts.Deletion.DeepCopy()) }

func (s *Snapshot) drainFrom(d Decision, steps *v1.Deletion) Drain {
	spec := &s.Machine.Spec
	if (spec.ProviderID == "" && d.Node == nil) || s.View.Bound.Delete.Worked {
		return Drain{Steps: steps}
	}
	if waiting := hooks("preDrain", spec.LifecycleHooks.PreDrain); !waiting.None() {
		return Drain{Steps: steps, Waiting: waiting}
	}
	if !poweredOff(s, d.Step) && s.mayHavePods(d) {
		steps = cmp.Or(steps, &v1.Deletion{DrainStarted: model.Time(s.Now)})
		for _, done := range []**metav1.Time{&steps.DrainEnded, &steps.VolumesDetached} {
			if *done != nil {
				continue
			}
			if limit := limitOf(spec, steps); limit.deadline.IsZero() || s.Now.Before(limit.deadline) {
				// Pods are not watched. Look again soon at first, and less often as the wait drags on.
				recheck := min(max(s.Now.Sub(limit.started)/4, time.Second), 10*time.Second)
				return Drain{Steps: steps, Waiting: limit.on(s.drainPending()), Look: s.State.Reachable(), Recheck: recheck, Wake: limit.deadline}
			}
			*done = model.Time(s.Now)
		}
	}
	return Drain{Steps: steps, Waiting: hooks("preTerminate", spec.LifecycleHooks.PreTerminate)}
}

// After returns the drain as the last look at the cluster leaves it.
func (p Drain) After(s *Snapshot, d Decision, seen eviction.Progress, reply model.Reply) Drain {
	if reply.Done {
		steps := p.Steps.DeepCopy()
		if steps.DrainEnded == nil && seen.Pods.None() {
			steps.DrainEnded = model.Time(s.Now)
		}
		if seen.Pods.None() && seen.Volumes.None() {
			steps.VolumesDetached = model.Time(s.Now)
		}
		if p = s.drainFrom(d, steps); !p.Look {
			return p
		}
	}
	waiting := cmp.Or(seen.Pods, seen.Volumes)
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

func (s *Snapshot) drainPending() model.Cause {
	if s.State.Reachable() {
		return model.Cause{Reason: v1.ReasonDraining, Message: "draining the Node"}
	}
	cause := s.State.Unreachable(s.Machine.Spec.ClusterName)
	cause.Message = "cannot drain the Node: " + cause.Message + "; if the cluster is gone for good, set its spec.gone"
	return cause
}

// mayHavePods reports whether the Machine has a Node, or may have one in a cluster that cannot be asked.
func (s *Snapshot) mayHavePods(d Decision) bool {
	bootstrap := s.Machine.Spec.Bootstrap
	switch {
	case !bootstrap.ExpectsNode(), s.Cluster != nil && s.Cluster.Spec.Gone:
		return false
	case s.State.Reachable():
		return d.Node != nil
	default:
		// A token that was never published let nothing join.
		return d.Facts.NodeRef != nil || s.mayHaveHadToken(d) || !bootstrap.UsesKubeadm()
	}
}

// limit bounds the drain, or the wait for volumes. Its deadline is zero if nothing does.
type limit struct {
	field             string
	timeout           v1.Duration
	started, deadline time.Time
}

// limitOf returns the limit of the wait that is under way.
func limitOf(spec *v1.MachineSpec, steps *v1.Deletion) limit {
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
