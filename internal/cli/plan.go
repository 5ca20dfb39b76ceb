package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/cost"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/preview"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/drain"
	"drover.dev/drover/internal/runtime/workload"
)

type planOptions struct {
	clusterFlags
	source        manifest.Source
	output        format
	all, exitCode bool
}

func planCommand() *cobra.Command {
	var o planOptions
	command := &cobra.Command{
		Use: "plan -f FILE", Short: "Show what applying a file would create, replace, change and delete", Args: cobra.NoArgs,
		Long: `Show which Machines applying a file would create, replace, change in place and
delete, because of which field, in what order, and what would block that.

It changes nothing. The API server tries the edit as a dry run, which needs the
right to patch, and the controller's own planner plays the result out. It assumes
that every new Machine becomes Ready. Kinds other than Drover's are passed over.

It ends with the monthly difference, at the prices that drover cost uses.`,
		Example: "  drover plan -f pool.yaml\n  kubectl kustomize . | drover plan -f - --exit-code",
		RunE: func(command *cobra.Command, _ []string) error {
			o.source.Stdin = command.InOrStdin()
			objects, err := o.source.Objects()
			if err != nil {
				return err
			} else if len(objects) == 0 {
				return errors.New("the input has no object of Drover's kinds, whose apiVersion is " + v1.GroupVersion.String())
			}
			return o.use(func(c *cluster) error { return o.show(command, c, objects) })
		},
	}
	o.addTo(command)
	o.output.addTo(command)
	addSourceTo(command, &o.source)
	flags := command.Flags()
	flags.BoolVar(&o.all, "all", false, "list every step and every Machine")
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 3 if an object would change")
	return command
}

func (o *planOptions) show(command *cobra.Command, c *cluster, objects []manifest.Object) error {
	ctx := command.Context()
	if err := o.place(objects, c.namespace); err != nil {
		return err
	}
	plan, err := c.plan(ctx, objects, c.priceBooks)
	if err != nil {
		return err
	}
	view := o.view(command)
	view.Unfolded = o.all
	return unsettledIf(o.exitCode && plan.Changes(), o.output.show(command, plan, view))
}

// plan tries objects that have their namespaces.
func (c *cluster) plan(ctx context.Context, objects []manifest.Object, priceBooks func(context.Context, []*v1.CloudAccount) (cost.Books, []string)) (*preview.Plan, error) {
	var stored, applied []metav1.Object
	for _, namespace := range lists.Unique(lists.Map(objects, func(object manifest.Object) string { return object.Typed.GetNamespace() })) {
		found, _, err := c.list(ctx, allKinds, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		stored = append(stored, found...)
	}
	fleet := explain.NewFleet(stored)
	var problems manifest.Problems
	for _, object := range objects {
		result, err := c.dryRun(ctx, object, fleet.Get(explain.RefOf(object.Typed)))
		if refused := refusals(object, err); len(refused) > 0 {
			problems = append(problems, refused...)
		} else if err != nil {
			return nil, fmt.Errorf("trying %s: %w", object, err)
		}
		applied = append(applied, result)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	plan := preview.Make(stored, applied, time.Now())
	for _, object := range plan.Objects {
		object.Warnings = append(object.Warnings, c.drainWarnings(ctx, fleet, object)...)
	}
	if len(plan.Purchases) > 0 {
		var books cost.Books
		books, plan.PriceWarnings = priceBooks(ctx, accountsOf(plan.Purchases, fleet, explain.NewFleet(applied)))
		plan.Price(books)
	}
	return plan, nil
}

// accountsOf returns the accounts that are charged, with the price tables that the files give them. Only a stored
// account's endpoint is ever sent its credentials.
func accountsOf(purchases []preview.Purchase, stored, applied *explain.Fleet) (accounts []*v1.CloudAccount) {
	for _, key := range lists.Unique(lists.Map(purchases, func(purchase preview.Purchase) model.Key { return purchase.Account })) {
		ref := explain.Ref{Kind: v1.KindCloudAccount, Namespace: key.Namespace, Name: key.Name}
		account := &v1.CloudAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
		if found, exists := stored.Get(ref).(*v1.CloudAccount); exists {
			account = found.DeepCopy()
		}
		if edited, exists := applied.Get(ref).(*v1.CloudAccount); exists {
			account.Spec.Prices = edited.Spec.Prices
		}
		accounts = append(accounts, account)
	}
	return accounts
}

// place gives each object its namespace, as kubectl would.
func (o *planOptions) place(objects []manifest.Object, fallback string) error {
	var problems manifest.Problems
	first := map[explain.Ref]manifest.Object{}
	for _, object := range objects {
		object.Typed.SetNamespace(cmp.Or(object.Namespace, fallback))
		ref := explain.RefOf(object.Typed)
		switch earlier, repeated := first[ref]; {
		case ref.Name == "":
			problems = append(problems, object.Problem("metadata.name", "is missing; add it"))
		case checkNamespace("", ref.Namespace) != nil:
			problems = append(problems, object.Problem("metadata.namespace", "is not a namespace's name; use up to 63 lower-case letters, digits and hyphens"))
		case o.namespace != "" && ref.Namespace != o.namespace:
			problems = append(problems, object.Problem("metadata.namespace", "is %s, but -n says %s; leave one of them out", ref.Namespace, o.namespace))
		case repeated:
			problems = append(problems, object.Problem("metadata.name", "is also defined at %s:%d; remove one of them", earlier.File, earlier.Root.Line))
		}
		first[ref] = object
	}
	return problems.OrNil()
}

// drainWarnings names the PodDisruptionBudgets that would hold the plan's drains if they began now.
func (c *cluster) drainWarnings(ctx context.Context, fleet *explain.Fleet, object *preview.Object) []string {
	pool, exists := fleet.Get(object.Ref).(v1.Pool)
	if !exists || object.Machines == nil || len(object.Machines.Drains) == 0 {
		return nil
	}
	target, _ := fleet.Get(explain.Ref{Kind: v1.KindWorkloadCluster, Namespace: object.Namespace, Name: pool.PoolSpec().ClusterName}).(*v1.WorkloadCluster)
	if target == nil || target.Spec.Gone {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, asideTimeout)
	defer cancel()
	api, err := c.workloadClient(ctx, target)
	var warnings []string
	if err == nil {
		warnings, err = drain.Obstacles(ctx, api, object.Machines.Drains)
	}
	if err != nil {
		return []string{"PodDisruptionBudgets were not checked: " + sanitize.Message(err.Error())}
	}
	return warnings
}

func (c *cluster) workloadClient(ctx context.Context, target *v1.WorkloadCluster) (kubernetes.Interface, error) {
	config := c.config
	if ref := target.KubeconfigSecret(); ref != nil {
		var secret corev1.Secret
		err := c.Get(ctx, model.Sibling(target, ref.Name), &secret)
		if err == nil {
			config, err = workload.ParseKubeconfig(secret.Data)
		}
		if err != nil {
			return nil, err
		}
		config.WarningHandler = c.config.WarningHandler
	}
	return kubernetes.NewForConfig(config)
}
