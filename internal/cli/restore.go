package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/runtime/archive"
)

func restoreCommand() *cobra.Command {
	var o bundleFlags
	var yes consent
	command := &cobra.Command{
		Use: "restore -f FILE", Short: "Put back what drover backup saved", Args: cobra.NoArgs,
		Long: `Put back what drover backup saved, each object in its own namespace, or with -n
only that namespace's. It checks the whole file, says what it will do, and asks.

Objects that are there keep their settings, so it does not matter whether Git
was applied first. No server is created or deleted. If it is cut short, run it again.

While the Drover that made the backup is alive, the objects show ManagedElsewhere.`,
		Example: "  drover restore -f drover.backup --key-file key.txt",
		RunE: func(command *cobra.Command, _ []string) error {
			saved, err := o.read()
			if err != nil {
				return err
			}
			return o.use(func(c *cluster) error {
				plan, err := c.planRestore(command.Context(), saved, o.namespace)
				if err != nil {
					return err
				}
				sayRestore(command, saved, plan)
				if len(plan.Steps) == 0 {
					return nil
				} else if err := yes.ask(command, "Is the former Drover gone, and shall this be restored?"); err != nil {
					return err
				}
				// The answer may have been long in coming.
				if plan, err = c.planRestore(command.Context(), saved, o.namespace); err != nil {
					return err
				}
				for _, step := range plan.Steps {
					if err := c.take(command.Context(), step); err != nil {
						object := subject(step)
						return fmt.Errorf("cannot %s %s %s: %s; correct that and run this again", step.Verb, bundle.KindOf(object), model.KeyOf(object), c.explain(err).Error())
					}
				}
				sayf(command, "Restored. To follow it: %s", o.shell(command).Command("drover status --watch", subject(plan.Steps[0]).GetNamespace()))
				return nil
			})
		},
	}
	o.addTo(command)
	yes.addTo(command)
	return command
}

func (f *bundleFlags) read() (*bundle.Bundle, error) {
	key, err := f.key()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(f.file)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	saved, err := archive.ReadBundle(file, key)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; nothing was changed", f.file, err)
	}
	return saved, nil
}

// planRestore plans for one namespace, or for all if only is empty.
func (c *cluster) planRestore(ctx context.Context, saved *bundle.Bundle, only string) (all bundle.Plan, _ error) {
	namespaces := sets.New(lists.Map(saved.Objects(), metav1.Object.GetNamespace)...)
	if only != "" && !namespaces.Has(only) {
		return all, fmt.Errorf("the backup has nothing of namespace %s; it has %s", only, model.Some(sets.List(namespaces)))
	} else if only != "" {
		namespaces = sets.New(only)
	}
	for _, namespace := range sets.List(namespaces) {
		part := saved.In(namespace)
		present, err := c.gather(ctx, namespace)
		if err == nil {
			err = c.gatherNeeds(ctx, present, part)
		}
		if err != nil {
			return all, err
		}
		plan, err := bundle.Restore(part, present)
		if err != nil {
			return all, fmt.Errorf("%w; nothing was changed", err)
		}
		all.Steps, all.Notes = append(all.Steps, plan.Steps...), append(all.Notes, plan.Notes...)
	}
	return all, nil
}

func subject(step bundle.Step) metav1.Object {
	if step.Saved != nil {
		return step.Saved
	}
	return step.Present
}

func sayRestore(command *cobra.Command, saved *bundle.Bundle, plan bundle.Plan) {
	sayf(command, "The backup is from %s, %s ago.", model.Timestamp(saved.Time.Time), explain.Age(saved.Time.Time, time.Now()))
	why := map[bundle.Verb]string{bundle.Complete: ", with what Drover had recorded", bundle.Remake: ", with its former id", bundle.Discard: ", without servers"}
	for steps := plan.Steps; len(steps) > 0; {
		first := steps[0]
		length := slices.IndexFunc(append(slices.Clone(steps), bundle.Step{}), func(step bundle.Step) bool {
			return step.Verb != first.Verb || bundle.KindOf(subject(step)) != bundle.KindOf(subject(first)) || subject(step).GetNamespace() != subject(first).GetNamespace()
		})
		sayf(command, "  %s: %s %s%s", subject(first).GetNamespace(), first.Verb, explain.Plural(length, bundle.KindOf(subject(first))), why[first.Verb])
		steps = steps[length:]
	}
	sayEach(command, "", plan.Notes)
	if len(plan.Steps) == 0 {
		sayf(command, "Nothing is missing.")
	}
}

func (c *cluster) take(ctx context.Context, step bundle.Step) error {
	present, _ := step.Present.(client.Object)
	switch step.Verb {
	case bundle.Complete:
		return edit(ctx, c, present, func(latest client.Object) { bundle.Fill(latest, step.Saved) })
	case bundle.Discard:
		return c.discard(ctx, present.(*v1.Machine))
	case bundle.Remake:
		return c.remake(context.WithoutCancel(ctx), present.(*v1.WorkloadCluster), step.Saved)
	default:
		object := step.Saved.(client.Object).DeepCopyObject().(client.Object)
		bundle.Renew(object)
		// A running Drover makes a pool's sets and a cluster's keys by itself.
		return client.IgnoreAlreadyExists(c.Create(ctx, object))
	}
}

// discard deletes only the version that has no server. A create is recorded before it is sent.
func (c *cluster) discard(ctx context.Context, machine *v1.Machine) error {
	return client.IgnoreNotFound(onConflict(func() error {
		if err := c.Get(ctx, model.KeyOf(machine), machine); err != nil || machine.Launched() {
			return err
		}
		return c.Delete(ctx, machine, client.Preconditions{ResourceVersion: &machine.ResourceVersion})
	}))
}

func (c *cluster) remake(ctx context.Context, present *v1.WorkloadCluster, saved metav1.Object) error {
	next := &v1.WorkloadCluster{ObjectMeta: *present.ObjectMeta.DeepCopy(), Spec: present.Spec}
	bundle.Renew(next)
	next.Spec.ID, next.Spec.ClusterUID = "", ""
	delete(next.Annotations, v1.AnnotationUID)
	bundle.Fill(next, saved)
	// Admission comes before the check of the name, so this tells whether it would let the object back in.
	if err := c.Create(ctx, next.DeepCopy(), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	if err := c.forget(ctx, present); err != nil {
		return err
	}
	return c.Create(ctx, next)
}
