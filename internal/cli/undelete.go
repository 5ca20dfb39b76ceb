package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// savedKey is where a Secret holds an object while that is made again.
const savedKey = "object"

func undeleteCommand() *cobra.Command {
	var where clusterFlags
	kinds := []string{v1.KindWorkloadCluster, v1.KindCloudAccount, v1.KindMachineDeployment, v1.KindMachineSet}
	command := &cobra.Command{
		Use: "undelete KIND/NAME", Short: "Cancel the deletion of a cluster, an account or their Secrets",
		Long: `Cancel the deletion of a cluster or an account that is still there, and of the
clusters, accounts and Secrets that it and its pools need. Given a pool, it does
so for what the pool needs. A deleted pool cannot be brought back.

Kubernetes cannot take a deletion back, so each object is let go and made again,
with its spec, metadata and status. A Secret holds a copy meanwhile: if the
command is cut short, run it again.`,
		Example: "  drover undelete cluster/home", Args: oneTarget("a cluster, an account or a pool"), ValidArgsFunction: where.completeTargets(kinds...),
		RunE: func(command *cobra.Command, args []string) error {
			t, err := parseTarget(args, kinds...)
			if err != nil {
				return err
			}
			return where.use(func(c *cluster) error { return c.undelete(command, t) })
		},
	}
	where.addTo(command)
	return command
}

func (c *cluster) undelete(command *cobra.Command, t target) error {
	ctx := command.Context()
	var unfinished corev1.SecretList
	if err := c.List(ctx, &unfinished, client.InNamespace(c.namespace), client.HasLabels{v1.LabelUndelete}); err != nil {
		return err
	}
	for i := range unfinished.Items {
		if err := c.revive(command, &unfinished.Items[i]); err != nil {
			return err
		}
	}
	object, err := c.find(ctx, t)
	if err != nil {
		return err
	}
	if pool, isPool := object.(v1.Pool); isPool && model.Deleting(object) {
		if model.Condition(pool.PoolStatus().Conditions, v1.ConditionReady).Reason == v1.ReasonWorkersRemain {
			return fmt.Errorf("%s is a control plane that stays for its workers; to keep it, run kubectl delete dmd/%s --cascade=orphan -n %s, and apply it again",
				explain.RefOf(object), pool.GetName(), pool.GetNamespace())
		}
		return fmt.Errorf("%s is a pool, and its Machines are being deleted; to keep the servers that are left, set deletionPolicy: Retain in its template now", explain.RefOf(object))
	}
	fleet, err := c.fleet(ctx, v1.KindWorkloadCluster, v1.KindCloudAccount, v1.KindMachineDeployment, v1.KindMachineSet)
	if err != nil {
		return err
	}
	revived := len(unfinished.Items)
	for _, ref := range fleet.Needs(explain.RefOf(object)) {
		saved, err := c.save(ctx, ref)
		if err == nil && saved != nil {
			revived++
			err = c.revive(command, saved)
		}
		if err != nil {
			return fmt.Errorf("cannot undelete %s: %w", ref, err)
		}
	}
	if revived == 0 {
		sayf(command, "Neither %s nor anything that it needs is deleted", explain.RefOf(object))
	}
	return nil
}

// save copies a deleted object to a Secret, and returns nil for any other. Objects are untyped here, so that fields of
// a later version are kept too.
func (c *cluster) save(ctx context.Context, ref explain.Ref) (*corev1.Secret, error) {
	object := &unstructured.Unstructured{}
	if object.SetGroupVersionKind(v1.GroupVersion.WithKind(ref.Kind)); ref.Kind == kube.KindSecret {
		object.SetAPIVersion("v1")
	}
	if err := c.Get(ctx, model.Key{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil || !model.Deleting(object) {
		return nil, client.IgnoreNotFound(err)
	}
	saved := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: "drover-undelete-" + string(object.GetUID()), Labels: map[string]string{v1.LabelUndelete: "true"}}}
	return saved, c.store(ctx, saved, object)
}

func (c *cluster) store(ctx context.Context, saved *corev1.Secret, object *unstructured.Unstructured) error {
	data, err := object.MarshalJSON()
	if saved.Data = map[string][]byte{savedKey: data}; err != nil {
		return err
	} else if saved.UID == "" {
		return c.Create(ctx, saved)
	}
	return c.Update(ctx, saved)
}

// revive takes a saved object the rest of the way, from wherever an earlier run stopped.
func (c *cluster) revive(command *cobra.Command, saved *corev1.Secret) error {
	// Ctrl-C must not leave the pools without the object.
	ctx, object := context.WithoutCancel(command.Context()), &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(saved.Data[savedKey]); err != nil || object.GetNamespace() != saved.Namespace ||
		(object.GroupVersionKind().Group != v1.GroupVersion.Group && object.GetKind() != kube.KindSecret) {
		return fmt.Errorf("the Secret %s holds no object of Drover's; take its label %s off", saved.Name, v1.LabelUndelete)
	}
	if err := c.checkAdmission(ctx, saved, object); err != nil {
		return err
	}
	err := onConflict(func() error {
		current := object.DeepCopy()
		err := c.Get(ctx, model.KeyOf(object), current)
		if err == nil && current.GetUID() == object.GetUID() {
			// The copy is of the very version that goes.
			object = current.DeepCopy()
			current.SetFinalizers(nil)
			if err = c.store(ctx, saved, object); err == nil {
				err = c.Patch(ctx, current, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
			}
			if err != nil {
				return err
			}
		}
		if current.GetUID() == object.GetUID() {
			current = anew(object)
			err = c.Create(ctx, current)
		}
		if id := idOf(current); err == nil && id != idOf(object) {
			return fmt.Errorf("another object has taken its name, with spec.id %q; remove that one", id)
		}
		status, has := object.Object["status"].(map[string]any)
		if err != nil || !has {
			return err
		}
		delete(status, "observedGeneration")
		current.Object["status"] = status
		return c.Status().Update(ctx, current)
	})
	if err != nil {
		// Wrapped, an error of the cluster would be replaced with general advice.
		return fmt.Errorf("%s; the Secret %s holds a copy of %s %s, so run this command again", err.Error(), saved.Name, object.GetKind(), object.GetName())
	}
	sayf(command, "%s %s is no longer deleted", object.GetKind(), object.GetName())
	return client.IgnoreNotFound(c.Delete(ctx, saved))
}

// checkAdmission drops the copy of an object that is still there, unless the object could be made again. It runs once
// the copy exists, as that counts against a quota on Secrets.
func (c *cluster) checkAdmission(ctx context.Context, saved *corev1.Secret, object *unstructured.Unstructured) error {
	current := object.DeepCopy()
	if err := c.Get(ctx, model.KeyOf(object), current); err != nil || current.GetUID() != object.GetUID() {
		return client.IgnoreNotFound(err)
	}
	// Admission comes before the check of the name, so this tells whether it would let the object back in.
	if err := c.Create(ctx, anew(current), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return errors.Join(fmt.Errorf("%s %s could not be made again, so it is left as it is: %s", object.GetKind(), object.GetName(), err.Error()), c.Delete(ctx, saved))
	}
	return nil
}

func idOf(object *unstructured.Unstructured) string {
	id, _, _ := unstructured.NestedString(object.Object, "spec", "id") // Only a cluster has one.
	return id
}

// anew returns a deleted object as it is to be made again.
func anew(deleted *unstructured.Unstructured) *unstructured.Unstructured {
	object := deleted.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", v1.AnnotationWaitingFor)
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool {
		return name == metav1.FinalizerDeleteDependents || name == metav1.FinalizerOrphanDependents
	}))
	return object
}
