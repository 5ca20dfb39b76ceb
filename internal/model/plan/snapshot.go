// Package plan decides, for a whole pool, which Machines to create and delete, and why. It is pure.
// Rollouts, scale-down, ageing and repair all spend one budget here, so none can undercut another.
package plan

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

const (
	defaultKeepFor = 24 * time.Hour
	// doubtFor is how long a create may be in doubt before another Machine stands in.
	doubtFor = time.Minute
)

// Pool is all that a plan is made from.
type Pool struct {
	Replicas, MaxSurge, MaxUnavailable int
	// OnDelete leaves Machines of an older template to whoever deletes them.
	OnDelete bool
	// NewestFirst is the scale-down policy.
	NewestFirst bool
	KeepFailed  int
	KeepFor     time.Duration

	// Addresses counts the template's fixed addresses. With any, each new Machine needs one that no other has.
	Addresses int

	// Hold is why rollouts and ageing must wait: a pause or a closed window.
	Hold model.Cause
	// HealthUnknown is why the Machines' health is not known, which stops every replacement.
	HealthUnknown model.Cause
	// Disruption is that of the whole cluster.
	Disruption Disruption
	// Autoscaled is true under cluster-autoscaler, which keeps MinSize replicas.
	Autoscaled bool
	MinSize    int
	// Zones is the last plan's Zones.
	Zones map[string]int32
	// Surging is the last plan's Surging.
	Surging int
	Backoff v1.Backoff
	Members []Member
}

// PoolOf returns a pool's own settings, without holds or members.
func PoolOf(pool v1.Pool) Pool {
	spec, status := pool.PoolSpec(), pool.PoolStatus()
	p := Pool{
		Replicas: int(*spec.Replicas), MaxSurge: 1, OnDelete: true, NewestFirst: spec.ScaleDownPolicy == v1.ScaleDownNewest,
		Surging: int(status.SurgeReplicas), Backoff: status.ReplaceBackoff, Zones: status.Zones, Autoscaled: model.Autoscaled(pool),
	}
	p.MinSize, _ = strconv.Atoi(pool.GetAnnotations()[v1.AnnotationAutoscalerMin])
	if keep := spec.KeepFailed; keep != nil {
		p.KeepFailed, p.KeepFor = int(keep.Count), keep.For.Or(defaultKeepFor)
	}
	deployment, isDeployment := pool.(*v1.MachineDeployment)
	if !isDeployment {
		return p
	}
	p.OnDelete = deployment.Spec.Strategy.Type == v1.StrategyOnDelete
	if budget := deployment.Spec.Strategy.RollingUpdate; budget != nil {
		p.MaxSurge = Scale(budget.MaxSurge, p.Replicas, true, 1)
		p.MaxUnavailable = Scale(budget.MaxUnavailable, p.Replicas, false, 0)
	}
	if p.MaxSurge == 0 && p.MaxUnavailable == 0 {
		// A percentage was rounded down to nothing.
		p.MaxUnavailable = 1
	}
	return p
}

// Scale resolves a number or a percentage of total.
func Scale(value *intstr.IntOrString, total int, roundUp bool, unset int) int {
	scaled, err := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	if err != nil {
		return unset
	}
	return scaled
}

// Member is one Machine, as the planner sees it.
type Member struct {
	Name string
	Zone string
	// Born is when its create was sent or, without one, when the Machine was made.
	Born time.Time
	// Launched is true if it has an instance, or may have one.
	Launched bool
	Deleting bool
	// Available is true once it has been able to take pods for minReadySeconds. AvailableAt is when that will be.
	Ready, Available bool
	AvailableAt      time.Time
	// FirstReady is when it first served. NeverServed is true only if it is known never to have.
	FirstReady  time.Time
	NeverServed bool
	// Untried is true if it has been Ready, but never able to take pods. Some may run on it all the same.
	Untried bool
	// InDoubt is true once its create has been unsettled for too long. DoubtAt is when that will be.
	InDoubt bool
	DoubtAt time.Time
	// Starved is why the cloud has no server for it anywhere.
	Starved model.Cause

	Marked, Protected, ReplaceAsked bool
	Outdated                        model.Cause
	// Condemned is why it must be replaced for its health, as of CondemnedAt.
	Condemned   model.Cause
	CondemnedAt time.Time
	Failed      bool
	// Addressed is true if it has one of the template's fixed addresses.
	Addressed bool
	// Retained is true if its server would stay when it is removed.
	Retained bool
	// KeptUntil is set on a failed Machine that is kept for inspection.
	KeptUntil time.Time
}

// MemberOf reads a Machine.
func MemberOf(machine *v1.Machine, outdated model.Cause, minReady time.Duration, now time.Time) Member {
	status := &machine.Status
	m := Member{
		Name: machine.Name, Born: machine.CreationTimestamp.Time, Launched: machine.Launched(), Deleting: model.Deleting(machine),
		Ready:        model.Condition(status.Conditions, v1.ConditionReady).IsTrue(),
		Marked:       metav1.HasAnnotation(machine.ObjectMeta, v1.AnnotationDeleteMachine),
		Protected:    model.Flagged(machine, v1.AnnotationDoNotDisrupt),
		ReplaceAsked: model.Flagged(machine, v1.AnnotationReplaceMachine),
		Outdated:     outdated, Failed: status.FailureReason != "", Retained: machine.Spec.DeletionPolicy == v1.DeletionRetain,
	}
	if attempt := machine.Spec.Attempt; attempt != nil && m.Launched {
		m.Born, m.Zone = attempt.Time.Time, attempt.Placement.Zone
		if attempt.Outcome == v1.OutcomeUnknown || attempt.Outcome == v1.OutcomeAbandoned {
			m.DoubtAt = m.Born.Add(doubtFor)
			m.InDoubt = !now.Before(m.DoubtAt)
		}
	}
	if m.Ready && model.Unavailable(machine).None() {
		// The condition's time is cut to the second, so a second more keeps the promise.
		since := model.Latest(model.Since(status.Conditions, v1.ConditionReady), model.Since(status.Conditions, v1.ConditionAvailable))
		m.AvailableAt = since.Add(minReady + time.Second)
		m.Available = minReady == 0 || !now.Before(m.AvailableAt)
	}
	if status.FirstReady != nil {
		m.FirstReady, m.Untried = status.FirstReady.Time, !model.HasServed(machine)
	} else {
		// A restore loses the status, and with it the knowledge that the Machine has served.
		m.NeverServed = !m.Launched || (status.RestoredAt == nil && machine.Spec.Adoption == nil && (!model.Restored(machine) || machine.Spec.ProviderID == ""))
	}
	m.Condemned, m.CondemnedAt = condemnation(machine, now)
	if until, kept := machine.Annotations[v1.AnnotationKeptUntil]; kept {
		m.KeptUntil, _ = time.Parse(time.RFC3339, until)
	}
	return m
}

// condemnation says why a Machine must be replaced for its health, and since when.
func condemnation(machine *v1.Machine, now time.Time) (model.Cause, time.Time) {
	status := &machine.Status
	failure := model.Cause{Reason: status.FailureReason, Message: status.FailureMessage}
	switch repair := status.Repair; {
	case status.Interruption != nil:
		return model.Cause{Reason: v1.ReasonInstanceInterrupted, Message: status.Interruption.Message}, status.Interruption.Time.Time
	case Scarce(failure.Reason) && !model.Condition(status.Conditions, v1.ConditionHealthy).IsFalse():
		// The pool has only just failed it.
		return failure, now
	case Scarce(failure.Reason), failure.Reason == v1.ReasonCreateUnconfirmed:
		return failure, model.Since(status.Conditions, v1.ConditionHealthy)
	case repair != nil && repair.Replace != nil && !model.Flagged(machine, v1.AnnotationSkipRepair):
		return model.Cause{Reason: repair.Reason, Message: repair.Message}, repair.Replace.Time
	default:
		return model.Cause{}, time.Time{}
	}
}

// Scarce reports whether a reason means that the cloud has no server to give.
func Scarce(reason string) bool {
	return reason == v1.ReasonInsufficientCapacity || reason == v1.ReasonQuotaExceeded
}

// Counts reports whether the member is one of the pool's replicas.
func (m *Member) Counts() bool { return !m.Deleting && m.KeptUntil.IsZero() }

// Present counts the members that are replicas.
func Present(members []Member) int {
	return lists.Count(members, func(m Member) bool { return m.Counts() })
}

// serves reports whether it can take pods, be it for less than minReadySeconds.
func (m *Member) serves() bool { return m.Available || !m.AvailableAt.IsZero() }

// hasServed reports whether it holds a place among the replicas, if only until its successor takes that.
func (m *Member) hasServed() bool { return !m.NeverServed && (!m.Untried || !m.Outdated.None()) }

// Replaceable reports whether it is to be replaced, now or when a hold ends.
func (m *Member) Replaceable() bool {
	return !m.Outdated.None() || m.ReplaceAsked || !m.Condemned.None()
}
