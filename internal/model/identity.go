package model

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
)

// Stamp writes the object's own UID on it. A backup keeps the stamp and a restore changes the UID.
func Stamp(object metav1.Object) { Annotate(object, v1.AnnotationUID, string(object.GetUID())) }

// Stamped reports whether the object carries its own UID.
func Stamped(object metav1.Object) bool {
	return object.GetAnnotations()[v1.AnnotationUID] == string(object.GetUID())
}

// Outranks reports whether a has the better claim to an id that both carry: the one that was stamped
// with it, or else the older.
func Outranks(a, b metav1.Object) bool {
	if Stamped(a) != Stamped(b) {
		return Stamped(a)
	}
	if order := a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time); order != 0 {
		return order < 0
	}
	return a.GetNamespace()+"/"+a.GetName() < b.GetNamespace()+"/"+b.GetName()
}

// Owner returns the object's reference to an owner of one of Drover's kinds, or nil.
func Owner(object metav1.Object, kind string) *metav1.OwnerReference {
	return lists.Find(object.GetOwnerReferences(), isKind(kind))
}

// OwnedBy reports whether the object's reference points at this very owner.
func OwnedBy(object metav1.Object, kind string, owner metav1.Object) bool {
	reference := Owner(object, kind)
	return reference != nil && reference.UID == owner.GetUID()
}

// SetOwner makes owner the object's only owner of that kind.
func SetOwner(object metav1.Object, kind string, owner metav1.Object) {
	if OwnedBy(object, kind, owner) {
		return
	}
	DropOwner(object, kind)
	object.SetOwnerReferences(append(object.GetOwnerReferences(), *metav1.NewControllerRef(owner, v1.GroupVersion.WithKind(kind))))
}

// DropOwner removes the object's references to owners of that kind.
func DropOwner(object metav1.Object, kind string) {
	object.SetOwnerReferences(slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), isKind(kind)))
}

func isKind(kind string) func(metav1.OwnerReference) bool {
	return func(reference metav1.OwnerReference) bool {
		return reference.Kind == kind && reference.APIVersion == v1.GroupVersion.String()
	}
}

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
