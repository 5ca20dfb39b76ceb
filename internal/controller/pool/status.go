package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
)

const (
	keptFailures      = 5
	defaultDeadline   = 10 * time.Minute
	bareMetalDeadline = time.Hour
)

type counts struct {
	machines, replicas, ready, available, upToDate, deleting int32
}

// tally counts the Machines that pass the filter, and finds the worst of their troubles.
func (p *pass) tally(filter func(*v1.Machine) bool) (counts, model.Cause) {
	var c counts
	var worst model.Worst
	count := func(total *int32, holds bool) {
		if holds {
			*total++
		}
	}
	for i, machine := range p.machines {
		m := &p.members[i]
		if !filter(machine) {
			continue
		}
		c.machines++
		if m.KeptUntil.IsZero() {
			worst.Consider(v1.KindMachine, machine.Name, model.Trouble(machine))
		}
		count(&c.deleting, m.Deleting)
		count(&c.replicas, m.Counts())
		count(&c.ready, m.Counts() && m.Ready)
		count(&c.available, m.Counts() && m.Available)
		count(&c.upToDate, m.Counts() && m.Outdated.None())
	}
	return c, worst.Cause()
}

func (c counts) writeTo(status *v1.PoolStatus) {
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = c.replicas, c.ready, c.available
	status.UpToDateReplicas, status.DeletingReplicas = c.upToDate, c.deleting
}

func (p *pass) noteFailure(machine string, cause model.Cause) {
	failure := v1.Failure{Time: *model.Time(p.now), Machine: machine, Reason: cause.Reason, Message: model.Shorten(cause.Message, 600)}
	// A failure that repeats takes one place, so that it does not push out the others.
	failures := slices.DeleteFunc(p.status.LastFailures, func(f v1.Failure) bool { return f.Reason == failure.Reason && f.Message == failure.Message })
	p.status.LastFailures = append([]v1.Failure{failure}, failures[:min(len(failures), keptFailures-1)]...)
}

// summarize computes the pool's status.
func (p *pass) summarize() {
	spec, status, before := p.pool.PoolSpec(), &p.status, p.pool.PoolStatus()
	set := func(kind string, verdict model.Verdict) {
		model.SetCondition(&status.Conditions, kind, verdict, p.pool.GetGeneration(), p.now)
	}
	c, worst := p.tally(func(*v1.Machine) bool { return true })
	c.writeTo(status)
	p.advanceNames()
	status.ObservedGeneration, status.DesiredReplicas = p.pool.GetGeneration(), new(*spec.Replicas)
	status.Selector = metav1.FormatLabelSelector(spec.Selector)
	status.SurgeReplicas, status.ReplaceBackoff = model.Int32(p.plan.Surging), p.plan.Backoff
	for _, removal := range p.removals() {
		if removal.Failure {
			p.noteFailure(removal.Name, removal.Cause)
		}
	}

	work := p.work(c)
	ready := cmp.Or(p.invalid, p.refusal(), p.withSchedule(worst), work)
	if !p.frozen.None() && (p.frozen.Reason == v1.ReasonRestored || (worst.None() && !work.None())) {
		ready = p.frozen
	}
	if ready.None() {
		set(v1.ConditionReady, model.True(v1.ReasonReady, ""))
	} else {
		set(v1.ConditionReady, ready.False())
	}
	set(v1.ConditionUpToDate, p.upToDate(c))

	closer := c.available > before.AvailableReplicas || c.replicas-c.upToDate < before.Replicas-before.UpToDateReplicas
	switch {
	case work.None() || !p.frozen.None():
		status.LastProgress = nil
	case status.LastProgress == nil || closer || before.ObservedGeneration != status.ObservedGeneration:
		status.LastProgress = model.Time(p.now)
	}
	stalled := cmp.Or(p.invalid, p.overdue(ready))
	set(v1.ConditionStalled, abnormal(stalled))
	if !stalled.None() {
		// kstatus reads a pool that is both as still making progress.
		work = model.Cause{}
	}
	set(v1.ConditionReconciling, abnormal(work))
}

// progressDue is when the status is next worth writing, if it differs only in counts and causes. Those change
// with every Machine, and nothing is decided on them.
func (p *pass) progressDue() time.Time {
	was, is := p.pool.PoolStatus(), &p.status
	decisive := func(status *v1.PoolStatus) v1.PoolStatus {
		kept := *status
		counts{}.writeTo(&kept)
		kept.NameCounter, kept.LastProgress, kept.Conditions = 0, nil, nil
		for _, condition := range status.Conditions {
			kept.Conditions = append(kept.Conditions, metav1.Condition{Type: condition.Type, Status: condition.Status})
		}
		return kept
	}
	if model.Condition(is.Conditions, v1.ConditionReady).IsTrue() || !equality.Semantic.DeepEqual(decisive(was), decisive(is)) {
		return time.Time{}
	}
	return p.memory.reported.Add(model.DebounceFor(time.Second, len(p.machines)))
}

func abnormal(cause model.Cause) model.Verdict {
	if cause.None() {
		return model.False(v1.ReasonAsExpected, "")
	}
	return model.True(cause.Reason, cause.Message)
}

func (p *pass) refusal() model.Cause {
	if p.plan.Create == 0 {
		return model.Cause{}
	}
	return p.memory.refusal
}

// work says what the pool is still doing, or nothing.
func (p *pass) work(c counts) model.Cause {
	wanted := *p.pool.PoolSpec().Replicas
	progress := fmt.Sprintf("%d of %d Machines are available", c.available, wanted)
	removing := len(p.plan.Remove) > 0 || c.deleting > 0
	switch {
	case p.plan.Leaving > 0 || (len(p.plan.Remove) > 0 && c.upToDate < c.replicas && c.replicas <= wanted+p.status.SurgeReplicas):
		return model.Cause{Reason: v1.ReasonRollingOut, Message: fmt.Sprintf("%d Machines are still to be replaced; %s", max(p.plan.Leaving, 1), progress)}
	case c.available < wanted || c.available < c.replicas:
		return model.Cause{Reason: v1.ReasonScalingUp, Message: progress}
	case removing:
		return model.Cause{Reason: v1.ReasonScalingDown, Message: "Machines are being deleted"}
	default:
		return model.Cause{}
	}
}

// withSchedule adds to a Machine's trouble when the pool will next do something about it.
func (p *pass) withSchedule(worst model.Cause) model.Cause {
	create, replace := p.status.CreateBackoff, p.status.ReplaceBackoff
	switch {
	case worst.None():
	case worst.Reason == v1.ReasonInsufficientCapacity && p.plan.Leaving > 0 && create.NextAttempt == nil && plan.PoolOf(p.pool).MaxUnavailable == 0:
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

func (p *pass) upToDate(c counts) model.Verdict {
	behind := p.pausedBehind()
	switch {
	case !behind.None():
		return behind.False()
	case c.upToDate == c.replicas && p.plan.Blocked.Reason == v1.ReasonProtected:
		return p.plan.Blocked.False()
	case c.upToDate == c.replicas:
		return model.True(v1.ReasonUpToDate, "")
	case p.plan.Leaving == 0 && !p.plan.Blocked.None():
		return p.plan.Blocked.False()
	default:
		return model.False(v1.ReasonRollingOut, fmt.Sprintf("%d of %d Machines are outdated", c.replicas-c.upToDate, c.replicas))
	}
}

func (p *pass) overdue(why model.Cause) model.Cause {
	if p.status.LastProgress == nil {
		return model.Cause{}
	}
	limit := defaultDeadline
	if p.target.Blueprint.Instance.BareMetal() {
		limit = bareMetalDeadline
	}
	limit = cmp.Or(time.Duration(p.pool.PoolSpec().ProgressDeadlineSeconds)*time.Second, limit)
	if deadline := p.status.LastProgress.Add(limit); p.now.Before(deadline) {
		p.wakeAt(deadline)
		return model.Cause{}
	}
	return model.Cause{Reason: v1.ReasonProgressDeadlineExceeded, Message: fmt.Sprintf("no progress for %s: %s: %s", limit, why.Reason, why.Message)}
}

// reportRevision computes the status of a deployment's set.
func reportRevision(set *v1.MachineSet, c counts, worst model.Cause, now time.Time) {
	c.writeTo(&set.Status)
	set.Status.ObservedGeneration, set.Status.Selector = set.Generation, metav1.FormatLabelSelector(set.Spec.Selector)
	ready := model.True(v1.ReasonReady, "")
	if !worst.None() {
		ready = worst.False()
	}
	model.SetCondition(&set.Status.Conditions, v1.ConditionReady, ready, set.Generation, now)
}
