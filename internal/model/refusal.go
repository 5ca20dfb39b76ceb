package model

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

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
