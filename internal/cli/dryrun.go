package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/model"
)

// dryRun returns an object as the API server would store it. stored is nil for a new one.
//
// What a manifest leaves out is removed only if it was applied before, so the dry run must go the way of the
// real one: as the field manager of a server-side apply if the object has one, or else as kubectl apply does.
func (c *cluster) dryRun(ctx context.Context, object manifest.Object, stored metav1.Object) (client.Object, error) {
	wanted, err := object.JSON()
	if err != nil {
		return nil, err
	}
	result := c.newObject(object.Kind)
	result.SetNamespace(object.Typed.GetNamespace())
	result.SetName(object.Name)
	if stored == nil {
		err := c.Patch(ctx, result, client.RawPatch(types.ApplyPatchType, wanted), client.DryRunAll)
		if status, refused := errors.AsType[*apierrors.StatusError](err); refused && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces" {
			// The same files may make the namespace.
			return object.Typed, nil
		}
		return result, err
	}
	result = stored.(client.Object).DeepCopyObject().(client.Object)
	return result, c.reapply(ctx, result, wanted, stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation], client.DryRunAll)
}

// reapply turns a stored object into the wanted one. record is what a client-side apply then says was last applied.
func (c *cluster) reapply(ctx context.Context, object client.Object, wanted []byte, record string, options ...client.PatchOption) error {
	if manager := applier(object); manager != "" {
		return c.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, wanted), append(options, client.FieldOwner(manager), client.ForceOwnership)...)
	}
	patch, err := clientSidePatch(wanted, object, record)
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), options...)
}

// clientSidePatch returns the patch that kubectl apply would send.
func clientSidePatch(wanted []byte, stored metav1.Object, record string) ([]byte, error) {
	// A typed object would add the zero values that the file leaves out.
	var modified unstructured.Unstructured
	if err := modified.UnmarshalJSON(wanted); err != nil {
		return nil, err
	}
	// kubectl always sends its record, so a file without annotations does not remove those of others.
	last := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	model.Annotate(&modified, corev1.LastAppliedConfigAnnotation, record)
	modified.SetNamespace(stored.GetNamespace())
	wanted, err := modified.MarshalJSON()
	if err != nil {
		return nil, err
	}
	current, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(last), wanted, current)
}

// applier returns the field manager that has applied most of an object on the server's side, or "".
func applier(object metav1.Object) (manager string) {
	most := 0
	for _, entry := range object.GetManagedFields() {
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.FieldsV1 != nil && entry.FieldsV1.Size() > most {
			manager, most = entry.Manager, entry.FieldsV1.Size()
		}
	}
	return manager
}

// refusals places the API server's objections to an object in its file.
func refusals(object manifest.Object, err error) (problems manifest.Problems) {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if apierrors.IsConflict(err) && object.Typed.GetResourceVersion() != "" {
		return manifest.Problems{object.Problem("metadata.resourceVersion", "is out of date, so kubectl apply would refuse this too; remove it, or get the object again")}
	}
	if !answered || !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
		return nil
	}
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			// Beside others, a cause without a field only says that the remaining rules were not run. One
			// that starts with a dot is the scale subresource's, and repeats the schema's.
			if cause.Field != "<nil>" && !strings.HasPrefix(cause.Field, ".") {
				problems = append(problems, object.Problem(cause.Field, "%s", cause.Message))
			}
		}
	}
	if len(problems) == 0 {
		return manifest.Problems{object.Problem("", "%s", status.Error())}
	}
	return problems
}
