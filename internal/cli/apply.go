package cli

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/addons"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/runtime/kube"
)

// applyManifests is kubectl apply --server-side, for what deploy writes.
func (c *cluster) applyManifests(ctx context.Context, text []byte) error {
	objects, err := addons.Parse(map[string][]byte{"manifests": text})
	if err != nil {
		return err
	}
	anyKind, err := client.New(c.config, client.Options{FieldOwner: "drover-cli"})
	if err != nil {
		return err
	}
	for _, object := range objects {
		named := &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta, ObjectMeta: metav1.ObjectMeta{Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}}
		if err := anyKind.Patch(ctx, named, client.RawPatch(types.ApplyPatchType, object.JSON), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s: %w", object, err)
		}
	}
	return nil
}

func (c *cluster) ensureNamespace(ctx context.Context, name string) error {
	if found, err := kube.Find[corev1.Namespace](ctx, c, model.Key{Name: name}); found != nil || err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// apply writes an object as dryRun tries it. stored is nil for a new one, which gets the id if it is a cluster.
//
// A new object is applied on the client's side, as that record is an annotation, and so outlasts a move.
func (c *cluster) apply(ctx context.Context, object manifest.Object, stored metav1.Object, id v1.ID) error {
	wanted, err := object.JSON()
	if err != nil {
		return err
	}
	if stored != nil {
		return c.reapply(ctx, stored.(client.Object).DeepCopyObject().(client.Object), wanted, string(wanted))
	}
	// A typed object would add the zero values that the file leaves out.
	var created unstructured.Unstructured
	if err = created.UnmarshalJSON(wanted); err == nil && object.Kind == v1.KindWorkloadCluster {
		err = unstructured.SetNestedField(created.Object, string(id), "spec", "id")
	}
	if err != nil {
		return err
	}
	created.SetNamespace(object.Typed.GetNamespace())
	model.Annotate(&created, corev1.LastAppliedConfigAnnotation, string(wanted))
	return c.Create(ctx, &created)
}

// storeContent creates a Secret or a ConfigMap, or gives it the wanted one's content.
func (c *cluster) storeContent(ctx context.Context, wanted client.Object) error {
	return onConflict(func() error {
		latest := c.newObject(bundle.KindOf(wanted))
		if err := c.Get(ctx, model.KeyOf(wanted), latest); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil {
			return c.Create(ctx, wanted.DeepCopyObject().(client.Object))
		}
		switch w := wanted.(type) {
		case *corev1.Secret:
			latest.(*corev1.Secret).Data = w.Data
		case *corev1.ConfigMap:
			latest.(*corev1.ConfigMap).Data, latest.(*corev1.ConfigMap).BinaryData = w.Data, w.BinaryData
		}
		return c.Update(ctx, latest)
	})
}

// forget removes an object without letting Drover clean up after it. It is deleted first, as Drover would put
// its finalizer back on any other.
func (c *cluster) forget(ctx context.Context, object client.Object) (err error) {
	uid := object.GetUID()
	if !model.Deleting(object) {
		err = c.Delete(ctx, object, client.Preconditions{UID: &uid})
	}
	if err == nil {
		err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, uid)))
	}
	return client.IgnoreNotFound(err)
}
