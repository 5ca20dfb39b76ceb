package model

import (
	"fmt"
	"math"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
)

const maxMessage = 2000

// Cause is why something is not as it should be. The zero value means that nothing is wrong.
type Cause struct {
	Reason  string
	Message string
	// By is the object whose trouble the message repeats, if there is one.
	By v1.ObjectRef
}

// None reports whether nothing is wrong.
func (c Cause) None() bool { return c.Reason == "" }

// Line spells the cause for a column.
func (c Cause) Line() string { return sanitize.Shorten(c.Reason+": "+c.Message, 1000) }

// Via returns the cause as seen from the next object up, which names this one.
func (c Cause) Via(kind, name string) Cause {
	if c.None() {
		return c
	}
	by := v1.ObjectRef{Kind: kind, Name: name}
	return Cause{Reason: c.Reason, Message: Naming(by) + c.Message, By: by}
}

// Naming is what stands before the words that a message repeats from an object.
func Naming(by v1.ObjectRef) string { return by.Kind + " " + by.Name + ": " }

// False returns the cause as a False verdict.
func (c Cause) False() Verdict { return Verdict{Status: metav1.ConditionFalse, Cause: c} }

// Unknown returns the cause as an Unknown verdict.
func (c Cause) Unknown() Verdict { return Verdict{Status: metav1.ConditionUnknown, Cause: c} }

// Verdict is the value of a condition. The zero value leaves the condition as it is.
type Verdict struct {
	Status metav1.ConditionStatus
	Cause
}

// ReadyUnless is the verdict on readiness, given the cause that stands in its way, if any.
func ReadyUnless(cause Cause) Verdict {
	if cause.None() {
		return True(v1.ReasonReady, "")
	}
	return cause.False()
}

// True returns a True verdict.
func True(reason, message string) Verdict {
	return Verdict{Status: metav1.ConditionTrue, Cause: Cause{Reason: reason, Message: message}}
}

// False returns a False verdict.
func False(reason, message string) Verdict { return Cause{Reason: reason, Message: message}.False() }

// Unknown returns an Unknown verdict.
func Unknown(reason, message string) Verdict {
	return Cause{Reason: reason, Message: message}.Unknown()
}

// IsTrue reports whether the verdict is True.
func (v Verdict) IsTrue() bool { return v.Status == metav1.ConditionTrue }

// IsFalse reports whether the verdict is False.
func (v Verdict) IsFalse() bool { return v.Status == metav1.ConditionFalse }

// Conditions records verdicts on one generation of an object, at one time.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
	Now        time.Time
}

// Set records a verdict, and returns the one that now stands. The transition time moves only when the status does.
func (c Conditions) Set(kind string, verdict Verdict) Verdict {
	if verdict.Status == "" {
		if kept := meta.FindStatusCondition(*c.List, kind); kept != nil {
			kept.ObservedGeneration = c.Generation
		}
		return Condition(*c.List, kind)
	}
	verdict.Message = sanitize.Shorten(verdict.Message, maxMessage)
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: kind, Status: verdict.Status, Reason: verdict.Reason, Message: verdict.Message,
		ObservedGeneration: c.Generation, LastTransitionTime: *Time(c.Now),
	})
	return verdict
}

// SetCondition is Conditions.Set for a single verdict.
func SetCondition(conditions *[]metav1.Condition, kind string, verdict Verdict, generation int64, now time.Time) {
	Conditions{List: conditions, Generation: generation, Now: now}.Set(kind, verdict)
}

// CausedBy returns the object that a verdict points at. One that was carried over from the last status
// no longer knows it, and points where that did.
func (v Verdict) CausedBy(was Verdict, last v1.ObjectRef) v1.ObjectRef {
	if v == was {
		return last
	}
	return v.By
}

// Condition returns a condition's verdict, which is zero if it is not set.
func Condition(conditions []metav1.Condition, kind string) Verdict {
	condition := meta.FindStatusCondition(conditions, kind)
	if condition == nil {
		return Verdict{}
	}
	return Verdict{Status: condition.Status, Cause: Cause{Reason: condition.Reason, Message: condition.Message}}
}

// Since returns when a condition last changed its status, or the zero time.
func Since(conditions []metav1.Condition, kind string) time.Time {
	if condition := meta.FindStatusCondition(conditions, kind); condition != nil {
		return condition.LastTransitionTime.Time
	}
	return time.Time{}
}

// Some spells out the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Count returns a list's length as the API stores counts.
func Count[T any](list []T) int32 { return Int32(len(list)) }

// Int32 converts a count, which is never near the limit.
func Int32(n int) int32 { return int32(min(max(n, 0), math.MaxInt32)) }

// Causef returns a cause with a formatted message.
func Causef(reason, format string, arguments ...any) Cause {
	return Cause{Reason: reason, Message: fmt.Sprintf(format, arguments...)}
}

// Unavailable says why a Ready Machine cannot take pods, or nothing. One whose status predates the condition can.
func Unavailable(machine *v1.Machine) Cause {
	if available := Condition(machine.Status.Conditions, v1.ConditionAvailable); available.IsFalse() {
		return available.Cause
	}
	return Cause{}
}

// Serves reports whether a Machine can take pods, and is not on its way out.
func Serves(machine *v1.Machine) bool {
	return !Deleting(machine) && Condition(machine.Status.Conditions, v1.ConditionReady).IsTrue() && Unavailable(machine).None()
}

// HasServed reports whether a Machine has ever been able to take pods.
func HasServed(machine *v1.Machine) bool {
	status := &machine.Status
	// Available is False from the Machine's first status, so its time stays before FirstReady until it has been True.
	return status.FirstReady != nil &&
		(Unavailable(machine).None() || status.RestoredAt != nil || machine.Spec.Adoption != nil || Since(status.Conditions, v1.ConditionAvailable).After(status.FirstReady.Time))
}

// ShowRefusal puts a refused write in the status of an object whose pass it has cut short, and reports whether that
// is news. A Machine that serves stays Ready, or its pool would take it for unavailable.
func ShowRefusal(object metav1.Object, cause Cause, now time.Time) bool {
	var conditions *[]metav1.Condition
	kind, generation := v1.ConditionReady, object.GetGeneration()
	switch o := object.(type) {
	case *v1.Machine:
		if conditions = &o.Status.Conditions; !Deleting(o) && Condition(*conditions, kind).IsTrue() {
			kind = v1.ConditionUpToDate
		}
		o.Status.ObservedGeneration, o.Status.CausedBy = generation, v1.ObjectRef{}
	case v1.Pool:
		status := o.PoolStatus()
		conditions, status.ObservedGeneration, status.CausedBy = &status.Conditions, generation, v1.ObjectRef{}
	case *v1.WorkloadCluster:
		conditions, o.Status.ObservedGeneration, o.Status.CausedBy, o.Status.Cause = &o.Status.Conditions, generation, v1.ObjectRef{}, cause.Line()
	case *v1.CloudAccount:
		conditions, o.Status.ObservedGeneration = &o.Status.Conditions, generation
	default:
		return false
	}
	// The words are not compared: they change with each probe, and would cost a write for every object in the line.
	if shown := meta.FindStatusCondition(*conditions, kind); shown != nil && shown.Status == metav1.ConditionFalse && shown.Reason == cause.Reason && shown.ObservedGeneration == generation {
		return false
	}
	SetCondition(conditions, kind, cause.False(), generation, now)
	return true
}

// Qualify gives a Ready that is True the reason and the words of a warning, if there is one.
func Qualify(conditions []metav1.Condition, warning Cause) {
	if ready := meta.FindStatusCondition(conditions, v1.ConditionReady); ready != nil && ready.Status == metav1.ConditionTrue && !warning.None() {
		ready.Reason, ready.Message = warning.Reason, warning.Message
	}
}
