package model

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// Restored reports whether the object carries the stamp of another.
func Restored(object metav1.Object) bool {
	return object.GetAnnotations()[v1.AnnotationUID] != "" && !Stamped(object)
}

// MachineRestored is Restored for a Machine, which until its first create carries its pool's UID, having
// had none of its own when the pool made it. pool may be nil.
func MachineRestored(machine *v1.Machine, pool v1.Pool) bool {
	return Restored(machine) && (pool == nil || machine.Annotations[v1.AnnotationUID] != string(pool.GetUID()))
}

// Collectable reports whether a Machine was restored with a stale reference to its set. The garbage collector
// deletes such a one, and it then leaves its instance running. pool and set may be nil.
func Collectable(machine *v1.Machine, pool v1.Pool, set *v1.MachineSet) bool {
	stale := Owner(machine, v1.KindMachineSet) != nil && (set == nil || !OwnedBy(machine, v1.KindMachineSet, set))
	return stale && MachineRestored(machine, pool)
}
