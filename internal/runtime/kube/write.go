package kube

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "drover.dev/drover/api/v1"
)

// Object is a pointer to an API type.
type Object[T any] interface {
	client.Object
	*T
	DeepCopy() *T
}

// Patch applies change to object and saves the difference, if there is one, on condition that nobody
// wrote the object since it was read. A patch, unlike an update, leaves the user's spelling of other
// fields alone. On an error the object is as it was.
func Patch[T any, O Object[T]](ctx context.Context, c client.Client, object O, change func()) error {
	return save(object, change, func(patch client.Patch) error { return c.Patch(ctx, object, patch) })
}

// PatchStatus is Patch for the status subresource.
func PatchStatus[T any, O Object[T]](ctx context.Context, c client.Client, object O, change func()) error {
	return save(object, change, func(patch client.Patch) error { return c.Status().Patch(ctx, object, patch) })
}

// UpdateStatus is PatchStatus for a status that the caller owns whole, so that zero counts are written too.
func UpdateStatus[T any, O Object[T]](ctx context.Context, c client.Client, object O, change func()) error {
	return save(object, change, func(client.Patch) error { return c.Status().Update(ctx, object) })
}

func save[T any, O Object[T]](object O, change func(), write func(client.Patch) error) error {
	before := O(object.DeepCopy())
	change()
	// Most passes change nothing, and the plain comparison tells that several times faster.
	if reflect.DeepEqual(before, object) || equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	err := write(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if err != nil {
		*object = *before
	}
	return err
}

// Untrack has the API server stop recording who set each field, until someone applies the object. That record
// is as large as the rest of a Machine, and is decoded and encoded again at each write.
func Untrack(object metav1.Object) { object.SetManagedFields([]metav1.ManagedFieldsEntry{{}}) }

// Release removes Drover's finalizer.
func Release[T any, O Object[T]](ctx context.Context, c client.Client, object O) error {
	return client.IgnoreNotFound(Patch(ctx, c, object, func() { controllerutil.RemoveFinalizer(object, v1.Finalizer) }))
}

// Held reports whether the object has Drover's finalizer.
func Held(object client.Object) bool { return controllerutil.ContainsFinalizer(object, v1.Finalizer) }

// Hold adds Drover's finalizer, unless it is too late for that.
func Hold(object client.Object) {
	if !Deleting(object) {
		controllerutil.AddFinalizer(object, v1.Finalizer)
	}
}

// Deleting reports whether the object has been deleted and waits for its finalizers.
func Deleting(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }

// Annotate sets one annotation.
func Annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	object.SetAnnotations(annotations)
}

// Flagged reports whether the object has the annotation, with any value but "false".
func Flagged(object metav1.Object, key string) bool {
	value, present := object.GetAnnotations()[key]
	return present && value != "false"
}

// Find reads an object, and returns nil if it does not exist.
func Find[T any, O Object[T]](ctx context.Context, reader client.Reader, key Key) (O, error) {
	object := O(new(T))
	if err := reader.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// DeleteUnchanged deletes the object on condition that it is still as it was read.
func DeleteUnchanged(ctx context.Context, c client.Client, object client.Object) error {
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{
		UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion()),
	}))
}

// NamespaceClosed reports whether a create failed because its namespace is being deleted.
func NamespaceClosed(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
