package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/revision"
)

const (
	keptFailures      = 5
	defaultDeadline   = 10 * time.Minute
	bareMetalDeadline = time.Hour
)

type counts struct {
	machines, replicas, ready, available, upToDate, deleting int32
	// behind and rolledOut go by the template, whichever revision the pool keeps to.
	behind, rolledOut int32
	// covered are in doubt, while enough others are available.
	covered int32
}

// tally counts the Machines of one set, or with "" of all, and finds the worst of their troubles.
func (s *Snapshot) tally(d Decision, set string) (counts, model.Cause) {
	var c counts
	var worst model.Worst
	count := func(total *int32, holds bool) {
		if holds {
			*total++
		}
	}
	full := d.full(s.Pool)
	for i := range d.Members {
		m, machine := &d.Members[i], s.Machines[i]
		if set != "" && machine.Spec.SetName != set {
			continue
		}
		c.machines++
		covered := full && m.InDoubt && m.Counts()
		if m.KeptUntil.IsZero() && !covered {
			worst.Consider(v1.KindMachine, machine.Name, model.Trouble(machine))
		}
		count(&c.deleting, m.Deleting)
		count(&c.replicas, m.Counts())
		count(&c.ready, m.Counts() && m.Ready)
		count(&c.available, m.Counts() && m.Available)
		count(&c.upToDate, m.Counts() && m.Outdated.None())
		behind := !m.Outdated.None()
		if d.Behind != nil {
			behind = d.Behind[i]
		}
		count(&c.behind, m.Counts() && behind)
		count(&c.rolledOut, m.Counts() && m.Available && !behind)
		count(&c.covered, covered)
	}
	return c, worst.Cause()
}

// full reports whether a pool has all its replicas available.
func (d Decision) full(pool v1.Pool) bool {
	return lists.Count(d.Members, func(m plan.Member) bool { return m.Counts() && m.Available }) >= int(ptr.Deref(pool.PoolSpec().Replicas, 0))
}

func (c counts) writeTo(status *v1.PoolStatus) {
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = c.replicas, c.ready, c.available
	status.UpToDateReplicas, status.DeletingReplicas = c.upToDate, c.deleting
	status.PendingReplicas, status.RolledOutReplicas = c.behind, c.rolledOut
}

// Status returns the pool's status, and when it may turn Stalled.
func Status(s *Snapshot, d Decision) (v1.PoolStatus, time.Time) {
	spec, status := s.Pool.PoolSpec(), *s.Pool.PoolStatus().DeepCopy()
	c, worst := s.tally(d, "")
	c.writeTo(&status)
	status.ObservedGeneration, status.DesiredReplicas, status.Selector = s.Pool.GetGeneration(), new(*spec.Replicas), metav1.FormatLabelSelector(spec.Selector)
	status.NameCounter, status.NextWindow, status.LastFailures = s.nameCounter(), d.NextWindow, s.failures(d)
	status.InheritedReplicas = new(s.census().inherited)
	status.SurgeReplicas, status.ReplaceBackoff = model.Int32(d.Plan.Surging), d.Plan.Backoff
	status.CreateBackoff, status.RefusedPlacements, status.BackoffInputs = d.History.Backoff, d.History.Refused, d.BackoffInputs
	status.Zones, status.Successors, status.GuardedUntil = d.Plan.Zones, d.Plan.Successors, s.guardedUntil(d)
	if status.TargetSet = ""; d.Current != nil && d.Current.Spec.DeploymentName != "" {
		status.TargetSet = d.Current.Name
	}
	if d.Acts() {
		status.Decisions++
	}
	work := s.work(d, c)
	if work.None() && s.updating(d).None() && status.TargetSet != "" && slices.ContainsFunc(d.Members, func(m plan.Member) bool { return m.Available && m.Outdated.None() }) {
		status.LastGoodSet = status.TargetSet
	}
	unready, upToDate := s.unready(d, worst, work), s.unlessRefused(s.upToDate(d, c))
	status.LastProgress, status.CausedBy = s.lastProgress(d, c, work, worst), cmp.Or(unready, upToDate.Cause).By
	stalled, deadline := s.stalled(d, status.LastProgress, unready)
	if !stalled.None() {
		// kstatus reads a pool that is both as still making progress.
		work = model.Cause{}
	}
	conditions := model.Conditions{List: &status.Conditions, Generation: s.Pool.GetGeneration(), Now: s.Now}
	conditions.Set(v1.ConditionReady, model.ReadyUnless(unready))
	if d.Reverted != nil {
		model.Qualify(status.Conditions, s.behind(d))
	}
	conditions.Set(v1.ConditionUpToDate, upToDate)
	revision.NoteDrift(conditions, s.drifted())
	s.noteAdoptions(d.Adoptions, &status, conditions)
	conditions.Set(v1.ConditionStalled, abnormal(stalled))
	conditions.Set(v1.ConditionReconciling, abnormal(work))
	return status, deadline
}

// TeardownStatus returns the status of a deleted pool.
func TeardownStatus(s *Snapshot) v1.PoolStatus {
	status := *s.Pool.PoolStatus().DeepCopy()
	c, worst := s.tally(s.members(), "")
	c.writeTo(&status)
	cause := cmp.Or(s.Refusal, worst, model.Cause{Reason: v1.ReasonDeleting, Message: "waiting for its Machines to be gone"})
	status.ObservedGeneration, status.CausedBy = s.Pool.GetGeneration(), cause.By
	model.SetCondition(&status.Conditions, v1.ConditionReady, cause.False(), s.Pool.GetGeneration(), s.Now)
	return status
}

func (s *Snapshot) unready(d Decision, worst, work model.Cause) model.Cause {
	switch {
	case slices.Contains([]string{v1.ReasonRestored, v1.ReasonRecovering, v1.ReasonManagedElsewhere, v1.ReasonUncountedMachines}, d.Blocked.Reason),
		!d.Blocked.None() && worst.None() && !work.None():
		return d.Blocked
	default:
		return cmp.Or(d.Invalid, s.Refusal, d.withSchedule(worst), d.outOfAddresses(), work)
	}
}

func (s *Snapshot) lastProgress(d Decision, c counts, work, worst model.Cause) *metav1.Time {
	before := s.Pool.PoolStatus()
	closer := c.available > before.AvailableReplicas || c.replicas-c.upToDate < before.Replicas-before.UpToDateReplicas
	// An autoscaler keeps changing replicas just while a rollout fails.
	scaled := c.upToDate < c.replicas && ptr.Deref(before.DesiredReplicas, 0) != *s.Pool.PoolSpec().Replicas
	edited := (before.ObservedGeneration != s.Pool.GetGeneration() && !scaled) || before.BackoffInputs != d.BackoffInputs
	recovered := isOutage(model.Condition(before.Conditions, v1.ConditionReady).Reason) && !isOutage(worst.Reason)
	switch {
	case work.None() || !d.Blocked.None(), d.Plan.Queued && worst.None():
		return nil
	case before.LastProgress == nil || closer || edited || recovered, d.Current != nil && before.TargetSet != "" && before.TargetSet != d.Current.Name:
		return model.Time(s.Now)
	default:
		return before.LastProgress
	}
}

// stalled says why the pool is, or else when it will be.
func (s *Snapshot) stalled(d Decision, lastProgress *metav1.Time, why model.Cause) (model.Cause, time.Time) {
	switch limit := s.deadline(d); {
	case d.Invalid.None() && d.Reverted != nil:
		return model.Cause{Reason: v1.ReasonProgressDeadlineExceeded, Message: "reverted to MachineSet " + d.Reverted.To + " after " + d.Reverted.Cause}, time.Time{}
	case !d.Invalid.None() || lastProgress == nil:
		return d.Invalid, time.Time{}
	case s.Now.Before(lastProgress.Add(limit)):
		return model.Cause{}, lastProgress.Add(limit)
	default:
		return model.Cause{Reason: v1.ReasonProgressDeadlineExceeded, Message: fmt.Sprintf("no progress for %s: %s: %s", limit, why.Reason, why.Message)}, time.Time{}
	}
}

// deadline is how long the pool may go without progress.
func (s *Snapshot) deadline(d Decision) time.Duration {
	limit := defaultDeadline
	if d.Target.Blueprint.Instance.BareMetal() {
		limit = bareMetalDeadline
	}
	return cmp.Or(time.Duration(s.Pool.PoolSpec().ProgressDeadlineSeconds)*time.Second, limit)
}

// otherKubelet names a Machine whose Node runs another version than it asks for, or returns "".
func (s *Snapshot) otherKubelet() string {
	for _, machine := range s.Machines {
		if other := model.OtherKubelet(machine.Spec.Version, machine.Status.KubeletVersion); other != "" && !model.Deleting(machine) {
			return "Machine " + machine.Name + ": " + other
		}
	}
	return ""
}

func (s *Snapshot) failures(d Decision) []v1.Failure {
	failures := s.Pool.PoolStatus().LastFailures
	note := func(machine, reason, message string) {
		failure := v1.Failure{Time: *model.Time(s.Now), Machine: machine, Reason: reason, Message: sanitize.Shorten(message, 600)}
		// A failure that repeats takes one place, so that it does not push out the others.
		failures = slices.DeleteFunc(slices.Clone(failures), func(f v1.Failure) bool { return f.Reason == failure.Reason && f.Message == failure.Message })
		failures = append([]v1.Failure{failure}, failures[:min(len(failures), keptFailures-1)]...)
	}
	if try := d.LastFailed; try != nil {
		note(try.Machine, try.Reason, try.Message)
	}
	for _, removal := range d.Removals() {
		if removal.Failure {
			note(removal.Name, removal.Cause.Reason, removal.Cause.Message)
		}
	}
	return failures
}

func abnormal(cause model.Cause) model.Verdict {
	if cause.None() {
		return model.False(v1.ReasonAsExpected, "")
	}
	return model.True(cause.Reason, cause.Message)
}

// work says what the pool is still doing, or nothing.
func (s *Snapshot) work(d Decision, c counts) model.Cause {
	wanted := *s.Pool.PoolSpec().Replicas
	progress := fmt.Sprintf("%d of %d Machines are available", c.available, wanted)
	removing := len(d.Plan.Remove) > 0 || c.deleting > 0
	switch {
	case !d.Plan.Waiting.None():
		return d.Plan.Waiting
	case c.replicas < wanted && !d.Adoptions.cause().None():
		return d.Adoptions.cause()
	case d.Plan.Queued && len(d.Plan.Remove) == 0 && c.deleting == 0:
		return d.Input.Disruption.Cause(s.Pool.PoolSpec().ClusterName)
	case d.Plan.Leaving > 0 || (len(d.Plan.Remove) > 0 && c.upToDate < c.replicas && c.replicas <= wanted+model.Int32(d.Plan.Surging)):
		return model.Cause{Reason: v1.ReasonRollingOut, Message: fmt.Sprintf("%d Machines are still to be replaced; %s", max(d.Plan.Leaving, 1), progress)}
	case c.available < wanted || c.available < c.replicas-c.covered:
		return model.Cause{Reason: v1.ReasonScalingUp, Message: progress}
	case removing:
		return model.Cause{Reason: v1.ReasonScalingDown, Message: "Machines are being deleted"}
	default:
		return model.Cause{}
	}
}

// withSchedule adds to a Machine's trouble when the pool will next do something about it.
func (d Decision) withSchedule(worst model.Cause) model.Cause {
	create, replace := d.History.Backoff, d.Plan.Backoff
	switch {
	case worst.None():
	case d.Plan.Retaining:
		worst.Message += "; no more are replaced, as deletionPolicy Retain would leave each server running; correct the template, or run drover retry"
	case worst.Reason == v1.ReasonInsufficientCapacity && d.Plan.Leaving > 0 && create.NextAttempt == nil && d.Input.MaxUnavailable == 0:
		worst.Message += "; with no room to spare, the rollout needs strategy.rollingUpdate.maxUnavailable of at least 1"
	case create.NextAttempt != nil && create.Reason == worst.Reason:
		worst.Message += "; next attempt at " + model.Timestamp(create.NextAttempt.Time)
	case replace.NextAttempt != nil && replace.Reason == worst.Reason:
		worst.Message += "; next replacement at " + model.Timestamp(replace.NextAttempt.Time) + " at the earliest"
	case replace.NextAttempt != nil && model.Severity(worst.Reason) < model.Severity(replace.Reason):
		worst.Message += fmt.Sprintf("; it replaces %s, which failed with %s", replace.Machine, replace.Reason)
	}
	return worst
}

func (s *Snapshot) upToDate(d Decision, c counts) model.Verdict {
	behind := s.behind(d)
	switch {
	case !behind.None():
		return behind.False()
	case c.upToDate == c.replicas && d.Plan.Blocked.Reason == v1.ReasonProtected:
		return d.Plan.Blocked.False()
	case c.upToDate == c.replicas && !s.updating(d).None():
		return s.updating(d).False()
	case c.upToDate == c.replicas:
		return model.True(v1.ReasonUpToDate, s.otherKubelet())
	case d.Plan.Leaving == 0 && !d.Plan.Blocked.None(), !d.outOfAddresses().None():
		return d.Plan.Blocked.False()
	default:
		return model.False(v1.ReasonRollingOut, fmt.Sprintf("%d of %d Machines are outdated", c.replicas-c.upToDate, c.replicas))
	}
}
