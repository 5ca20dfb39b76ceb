package kube

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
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
	if Equal(before, object) {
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

// RemoveFinalizer removes Drover's finalizer.
func RemoveFinalizer[T any, O Object[T]](ctx context.Context, c client.Client, object O) error {
	return client.IgnoreNotFound(Patch(ctx, c, object, func() { controllerutil.RemoveFinalizer(object, v1.Finalizer) }))
}

// Find reads an object, and returns nil if it does not exist.
func Find[T any, O Object[T]](ctx context.Context, reader client.Reader, key model.Key, options ...client.GetOption) (O, error) {
	object := O(new(T))
	if err := reader.Get(ctx, key, object, options...); err != nil {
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

// CanAdopt asks the API server whether an owner from the cache is still there and not being deleted.
// An orphaning delete takes references off; putting one back from a stale view would have the garbage
// collector delete the child, and its servers with it.
func CanAdopt[T any, O Object[T]](ctx context.Context, live client.Reader, owner O) (bool, error) {
	current, err := Find[T, O](ctx, live, model.KeyOf(owner))
	return current != nil && current.GetUID() == owner.GetUID() && !model.Deleting(current), err
}

// Older reports whether resource version a is known to come before b.
func Older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// Peek is Find from the cache, whose memory the object shares: copy it before changing it.
func Peek[T any, O Object[T]](ctx context.Context, cache client.Reader, key model.Key) (O, error) {
	return Find[T, O](ctx, cache, key, client.UnsafeDisableDeepCopy)
}

// Equal reports whether two values are stored alike. Most are identical, which the plain comparison tells several times faster.
func Equal[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// Wrap says what failed, if anything did.
func Wrap(err error, doing string, arguments ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(doing, arguments...), err)
}

// RecordLeftovers saves what a deletion leaves for its WorkloadCluster to remove. A full list or a refusal that lasts
// must not hold up the deletion, so then it only returns why, for the caller to report.
func (e *Env) RecordLeftovers(ctx context.Context, cluster *v1.WorkloadCluster, all []v1.Leftover) (unrecorded string, _ error) {
	if len(all) > v1.MaxRemembered {
		return fmt.Sprintf("WorkloadCluster %s has %d leftovers already", cluster.Name, len(cluster.Status.Leftovers)), nil
	}
	cluster = cluster.DeepCopy()
	err := PatchStatus(ctx, e.Client, cluster, func() { cluster.Status.Leftovers = all })
	if refusalLasts(err) {
		return err.Error(), nil
	}
	return "", err
}
