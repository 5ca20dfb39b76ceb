// Package plan decides, for a whole pool, which Machines to create and delete, and why. It is pure.
// Rollouts, scale-down, ageing and repair all spend one budget here, so none can undercut another.
package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

const defaultKeepFor = 24 * time.Hour

// Pool is all that a plan is made from.
type Pool struct {
	Replicas, MaxSurge, MaxUnavailable int
	// OnDelete leaves Machines of an older template to whoever deletes them.
	OnDelete bool
	// NewestFirst is the scale-down policy.
	NewestFirst bool
	KeepFailed  int
	KeepFor     time.Duration

	// Hold is why rollouts and ageing must wait: a pause or a closed window.
	Hold model.Cause
	// HealthUnknown is why the Machines' health is not known, which stops every replacement.
	HealthUnknown model.Cause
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
		Surging: int(status.SurgeReplicas), Backoff: status.ReplaceBackoff,
	}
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
	// Available is true once it has been Ready for minReadySeconds. AvailableAt is when that will be.
	Ready, Available bool
	AvailableAt      time.Time
	// FirstReady is when it first served. NeverServed is true only if it is known never to have.
	FirstReady  time.Time
	NeverServed bool

	Marked, Protected, ReplaceAsked bool
	Outdated                        model.Cause
	// Condemned is why it must be replaced for its health, as of CondemnedAt.
	Condemned   model.Cause
	CondemnedAt time.Time
	Failed      bool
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
		Outdated:     outdated, Failed: status.FailureReason != "",
	}
	if attempt := machine.Spec.Attempt; attempt != nil && m.Launched {
		m.Born, m.Zone = attempt.Time.Time, attempt.Placement.Zone
	}
	if m.Ready {
		// The condition's time is cut to the second, so a second more keeps the promise.
		m.AvailableAt = model.Since(status.Conditions, v1.ConditionReady).Add(minReady + time.Second)
		m.Available = minReady == 0 || !now.Before(m.AvailableAt)
	}
	if status.FirstReady != nil {
		m.FirstReady = status.FirstReady.Time
	} else {
		// A restore loses the status, and with it the knowledge that the Machine has served.
		m.NeverServed = !m.Launched || (status.RestoredAt == nil && (!model.Restored(machine) || machine.Spec.ProviderID == ""))
	}
	switch repair := status.Repair; {
	case status.Interruption != nil:
		m.Condemned = model.Cause{Reason: v1.ReasonInstanceInterrupted, Message: status.Interruption.Message}
		m.CondemnedAt = status.Interruption.Time.Time
	case status.FailureReason == v1.ReasonCreateUnconfirmed:
		m.Condemned = model.Cause{Reason: status.FailureReason, Message: status.FailureMessage}
		m.CondemnedAt = model.Since(status.Conditions, v1.ConditionHealthy)
	case repair != nil && repair.Replace != nil && !model.Flagged(machine, v1.AnnotationSkipRepair):
		m.Condemned, m.CondemnedAt = model.Cause{Reason: repair.Reason, Message: repair.Message}, repair.Replace.Time
	}
	if until, kept := machine.Annotations[v1.AnnotationKeptUntil]; kept {
		m.KeptUntil, _ = time.Parse(time.RFC3339, until)
	}
	return m
}

// Counts reports whether the member is one of the pool's replicas.
func (m *Member) Counts() bool { return !m.Deleting && m.KeptUntil.IsZero() }
