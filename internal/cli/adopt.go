package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/takeover"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

type adoptOptions struct {
	clusterFlags
	files manifest.Source
	// source is where the old owner's objects are.
	source                          clusterFlags
	from, pki                       string
	workersOnly, ownerStopped, undo bool
	limit                           time.Duration
	yes                             consent
}

func adoptCommand() *cobra.Command {
	var o adoptOptions
	command := &cobra.Command{
		Use: "adopt CLUSTER", Short: "Take over a cluster's servers from another controller, or from nobody", Args: cobra.ExactArgs(1),
		Long: `Take over the servers of a cluster from Cluster API, from machine-controller, or
from nobody. No server is created, deleted or rebooted.

It shows the plan and asks. Then it pauses the old owner, translates its pools,
and has Drover adopt their Nodes. It asks once more, and makes the old owner let
go. Until then, --undo puts everything back. If it is cut short, run it again.

Objects in the files take the place of translated ones of the same name. Without
--from, the files have the pools, with spec.adopt.`,
		Example: `  drover adopt shop --from cluster-api -n shop
  drover adopt home --from machine-controller -n drover-system -f credentials.yaml
  drover adopt prod -f prod.yaml --pki ./pki`,
		RunE: func(command *cobra.Command, args []string) error {
			if _, err := parseTarget(args, v1.KindWorkloadCluster); err != nil {
				return err
			}
			if !slices.Contains([]takeover.Owner{"", takeover.ClusterAPI, takeover.MachineController}, takeover.Owner(o.from)) {
				return usageErrorf("--from %q is no controller that Drover knows; use %s or %s, or for other servers leave it out and pass -f", o.from, takeover.ClusterAPI, takeover.MachineController)
			}
			o.files.Stdin = command.InOrStdin()
			return o.use(func(c *cluster) error {
				a := &adopter{adoptOptions: &o, command: command, here: c, key: model.Key{Namespace: c.namespace, Name: args[0]}, refusals: takeover.Refusals{}}
				return a.run(command.Context())
			})
		},
	}
	o.addTo(command)
	o.yes.addTo(command)
	flags := command.Flags()
	flags.StringSliceVarP(&o.files.Paths, "filename", "f", nil, "file or folder with Drover's objects and their Secrets; may be repeated")
	flags.StringVar(&o.from, "from", "", "the old owner: cluster-api or machine-controller")
	flags.StringVar(&o.source.kubeconfig, "source-kubeconfig", "", "kubeconfig of the cluster that has the old owner's objects (default: the management cluster's)")
	flags.StringVar(&o.source.context, "source-context", "", "context of that kubeconfig")
	flags.StringVar(&o.source.namespace, "source-namespace", "", "namespace of those objects (default: --namespace, or kube-system for machine-controller)")
	flags.StringVar(&o.pki, "pki", "", "copy of a member's /etc/kubernetes/pki, for a control plane that was made by hand")
	flags.BoolVar(&o.workersOnly, "workers-only", false, "leave the control plane with Cluster API")
	flags.BoolVar(&o.ownerStopped, "owner-stopped", false, "go on although another tool has marked the objects or Nodes, as you have stopped it")
	flags.BoolVar(&o.undo, "undo", false, "give the servers back, if the old owner has not let go yet")
	flags.DurationVar(&o.limit, "timeout", 30*time.Minute, "how long to wait for each step")
	return command
}

// adopter is one run of the command.
type adopter struct {
	*adoptOptions
	command *cobra.Command
	// here is the management cluster, and there the one with the old owner's objects.
	here, there *cluster
	key         model.Key
	peer        *takeover.Peer
	documents   []manifest.Document
	journal     *takeover.Journal
	refusals    takeover.Refusals
	// stored is the journal's ConfigMap. It has no version until it exists.
	stored *corev1.ConfigMap
}

func (a *adopter) run(ctx context.Context) error {
	if err := a.open(ctx); err != nil {
		return err
	}
	switch stage := a.journal.Stage; {
	case a.undo && a.stored.ResourceVersion == "":
		return fmt.Errorf("no takeover of %s is under way; once one has ended, deletionPolicy: Retain gives servers back", a.key.Name)
	case a.undo && stage == takeover.Releasing:
		return errors.New("the old owner has begun to let go, which cannot be undone; run this again without --undo")
	case a.undo:
		return a.giveBack(ctx)
	case stage == takeover.Undoing:
		return errors.New("an undo is under way; run this with --undo to its end first")
	case stage == takeover.Adopting:
		if err := a.adopt(ctx); errors.Is(err, errTakenOver) {
			sayf(a.command, "Drover has taken over %s already. Nothing was changed.", a.key.Name)
			return nil
		} else if err != nil && a.stored.ResourceVersion != "" {
			return fmt.Errorf("%w\nThe takeover has stopped halfway, and any old owner stays paused. Run this again to go on, or with --undo to go back. "+
				"Going on takes up corrected names of Nodes; correct anything else with kubectl", a.here.explain(err))
		} else if err != nil {
			return err
		}
	}
	if err := a.release(ctx); err != nil {
		return fmt.Errorf("%w\nThe old owner has yet to let go of everything, and must stay paused. Run this again", a.here.explain(err))
	}
	return nil
}

// open reads the journal or begins one, and connects to the old owner.
func (a *adopter) open(ctx context.Context) (err error) {
	a.there, a.stored = a.here, takeover.JournalOf(a.key)
	if a.source.kubeconfig+a.source.context != "" {
		a.source.timeout, a.source.kubeconfig = a.timeout, cmp.Or(a.source.kubeconfig, a.kubeconfig)
		if a.there, err = a.source.connect(); err != nil {
			return err
		}
	}
	a.journal = &takeover.Journal{Stage: takeover.Adopting, Owner: takeover.Owner(a.from), WorkersOnly: a.workersOnly, Server: a.there.config.Host}
	if a.journal.Namespace = cmp.Or(a.source.namespace, a.key.Namespace); a.source.namespace == "" && a.journal.Owner == takeover.MachineController {
		a.journal.Namespace = "kube-system"
	}
	if err := a.here.Get(ctx, model.KeyOf(a.stored), a.stored); client.IgnoreNotFound(err) != nil {
		return err
	} else if err == nil {
		if a.journal, err = takeover.ReadJournal(a.stored); err != nil {
			return err
		}
	}
	switch j := a.journal; {
	case j.Owner != "" && j.Server != a.there.config.Host:
		return fmt.Errorf("the takeover began with %s at %s; pass the same --source-kubeconfig", j.Owner, j.Server)
	case (a.from != "" && j.Owner != takeover.Owner(a.from)) || (a.workersOnly && !j.WorkersOnly):
		return errors.New("the takeover began with other flags; pass those, or --undo")
	case j.Owner != "":
		a.peer, err = takeover.NewPeer(a.there.config, j.Owner, j.Namespace)
	}
	return err
}

// record writes the journal, unless another run has since.
func (a *adopter) record(ctx context.Context, stage takeover.Stage) error {
	a.journal.Stage = stage
	err := a.journal.WriteTo(a.stored)
	if err == nil && a.stored.ResourceVersion == "" {
		err = a.here.Create(ctx, a.stored)
	} else if err == nil {
		err = a.here.Update(ctx, a.stored)
	}
	return kube.Wrap(err, "recording the takeover in ConfigMap %s", a.stored.Name)
}

// holding returns what the old owner has now. It is empty if there is none.
func (a *adopter) holding(ctx context.Context) (takeover.Holding, error) {
	if a.peer == nil {
		return takeover.Holding{}, nil
	}
	all, err := a.peer.List(ctx)
	return takeover.Hold(a.journal.Owner, a.key.Name, all, a.journal.WorkersOnly), err
}

// editOwner makes the edits that follow from what the old owner has now.
func (a *adopter) editOwner(ctx context.Context, edits func(takeover.Holding) []takeover.Edit) error {
	held, err := a.holding(ctx)
	if err != nil || a.peer == nil {
		return err
	}
	return a.peer.Apply(ctx, edits(held))
}

var errTakenOver = errors.New("nothing is left to take over")

// adopt takes the steps that can be undone.
func (a *adopter) adopt(ctx context.Context) error {
	plan, err := a.plan(ctx)
	if err != nil {
		return err
	}
	if a.stored.ResourceVersion == "" && !plan.finished() {
		plan.say(a)
		if err := a.yes.ask(a.command, "Begin?"); err != nil {
			return err
		}
		// Whatever has been made while the question stood is not the takeover's.
		if plan, err = a.plan(ctx); err != nil {
			return err
		}
	}
	if plan.finished() {
		return errTakenOver
	}
	if err := a.note(ctx, plan); err != nil {
		return err
	}
	if err := a.editOwner(ctx, takeover.Holding.Pause); err != nil {
		return err
	}
	// The owner may have moved on before the pause.
	if plan, err = a.plan(ctx); err != nil {
		return err
	}
	if err := a.note(ctx, plan); err != nil {
		return err
	}
	if err := a.create(ctx, plan); err != nil {
		return err
	}
	if err := a.await(ctx, func() (string, error) { return a.unadopted(ctx, plan) }); err != nil {
		return err
	}
	if a.peer != nil {
		if err := a.yes.ask(a.command, fmt.Sprintf("Drover has every server. Make %s let go, which cannot be undone?", a.journal.Owner)); err != nil {
			return errors.New("the old owner has not let go")
		}
	}
	return a.mark(ctx)
}

// mark ends the time for an undo, if the old owner still has only what Drover has adopted.
func (a *adopter) mark(ctx context.Context) error {
	plan, err := a.plan(ctx)
	if err != nil {
		return err
	}
	if waiting, err := a.unadopted(ctx, plan); err != nil || waiting != "" {
		return cmp.Or(err, errors.New("something has changed meanwhile: "+waiting))
	}
	if a.peer != nil {
		if len(plan.held.Pause()) > 0 {
			return fmt.Errorf("something has lifted the pause of %s; stop that", a.journal.Owner)
		}
		if err := a.peer.Apply(ctx, plan.held.Mark()); err != nil {
			return err
		}
	}
	return a.record(ctx, takeover.Releasing)
}

// release takes the last step.
func (a *adopter) release(ctx context.Context) error {
	err := a.await(ctx, func() (string, error) {
		if err := a.checkPools(ctx); err != nil {
			return "", err
		}
		held, err := a.holding(ctx)
		next, edits := held.Next()
		if err != nil || len(next) == 0 {
			return "", err
		}
		if err := a.peer.Apply(ctx, edits); err != nil {
			return "", err
		}
		for _, object := range next {
			if err := a.peer.Release(ctx, object); err != nil {
				return "", err
			}
		}
		return fmt.Sprintf("%s lets go of each %s", a.journal.Owner, next[0].Kind), nil
	})
	if err != nil {
		return err
	}
	if err := a.editOwner(ctx, func(held takeover.Holding) []takeover.Edit { return held.Resume(a.journal.WasPaused) }); err != nil {
		return err
	}
	for name, policy := range a.journal.Policies {
		if err := editStored(ctx, a.here, a.sibling(name), func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DeletionPolicy = policy }); err != nil {
			return err
		}
	}
	if err := editStored(ctx, a.here, a.key, func(cluster *v1.WorkloadCluster) {
		cluster.Spec.Infrastructure = cmp.Or(cluster.Spec.Infrastructure, a.journal.Infrastructure)
	}); err != nil {
		return err
	}
	return a.end(ctx, fmt.Sprintf("Drover has taken over %s. To see it: %s", a.key.Name, a.shell(a.command).Command("drover status", a.key.Namespace)))
}

// checkPools fails if the old owner would let go of servers that Drover no longer has.
func (a *adopter) checkPools(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(a.journal.Policies)) {
		if pool, err := kube.Find[v1.MachineDeployment](ctx, a.here, a.sibling(name)); err != nil {
			return err
		} else if pool == nil || model.Deleting(pool) {
			return fmt.Errorf("MachineDeployment %s has been deleted, so nothing would manage its servers; apply it again, with its Nodes in adopt.nodeNames", name)
		}
	}
	return nil
}

// giveBack deletes what the takeover has made. Retain takes Drover's tags off the servers, and leaves them running.
func (a *adopter) giveBack(ctx context.Context) error {
	machines, err := kube.Machines(ctx, a.here, kube.ByCluster, a.key)
	if err != nil {
		return err
	}
	if a.journal.Stage == takeover.Adopting {
		if outlasts(machines, a.journal.Policies) {
			return errors.New("a control plane cannot be given back while Drover has other workers in its cluster; run this again without --undo")
		}
		if err := a.yes.ask(a.command, "Give the servers of "+a.key.Name+" back?"); err != nil {
			return err
		}
		if err := a.record(ctx, takeover.Undoing); err != nil {
			return err
		}
	}
	for i := range machines {
		if _, ours := a.journal.Policies[machines[i].Spec.DeploymentName]; ours && machines[i].Spec.Adoption == nil && machines[i].Launched() {
			sayf(a.command, "Drover has made the server %s meanwhile. It stays, and is yours to delete.", machines[i].Name)
		}
	}
	// Pools go first, and then what they need.
	for _, ref := range slices.Backward(a.journal.Created) {
		if err := a.remove(ctx, ref); err != nil {
			return err
		}
	}
	if err := a.editOwner(ctx, func(held takeover.Holding) []takeover.Edit { return held.Resume(a.journal.WasPaused) }); err != nil {
		return err
	}
	return a.end(ctx, "The takeover of "+a.key.Name+" is undone.")
}

// end removes the journal.
func (a *adopter) end(ctx context.Context, outcome string) error {
	if err := a.here.Delete(ctx, a.stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	sayf(a.command, "%s", outcome)
	return nil
}

// outlasts reports whether workers that are not the takeover's would hold its control plane's pool.
func outlasts(machines []v1.Machine, pools map[string]v1.DeletionPolicy) bool {
	some := func(members, taken bool) bool {
		return slices.ContainsFunc(machines, func(m v1.Machine) bool {
			_, ours := pools[m.Spec.DeploymentName]
			return m.IsMember() == members && ours == taken
		})
	}
	return some(true, true) && some(false, false)
}

func (a *adopter) remove(ctx context.Context, ref v1.ObjectRef) error {
	if ref.Kind == v1.KindMachineDeployment {
		// Someone may have edited it since.
		if err := editStored(ctx, a.here, a.sibling(ref.Name), func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.DeletionPolicy = v1.DeletionRetain }); err != nil {
			return err
		}
	}
	object := a.here.newObject(ref.Kind)
	return a.await(ctx, func() (string, error) {
		err := a.here.Get(ctx, a.sibling(ref.Name), object)
		if err == nil && !model.Deleting(object) {
			err = a.here.Delete(ctx, object)
		}
		if err != nil {
			return "", client.IgnoreNotFound(err)
		}
		return "deleting " + ref.Kind + " " + ref.Name, nil
	})
}

func (a *adopter) sibling(name string) model.Key {
	return model.Key{Namespace: a.key.Namespace, Name: name}
}

// await says what it waits for, whenever that changes, until there is nothing.
func (a *adopter) await(ctx context.Context, waiting func() (string, error)) error {
	last, deadline := "", time.Now().Add(a.limit)
	return poll(ctx, func() (bool, error) {
		switch what, err := waiting(); {
		case err != nil || what == "":
			return true, err
		case time.Now().After(deadline):
			return false, fmt.Errorf("after %s, still waiting: %s; if Drover is not running, start it", a.limit, what)
		case what != last:
			last = what
			sayf(a.command, "  %s", what)
		}
		return false, nil
	})
}

// editStored edits an object, if it exists.
func editStored[T any, P kube.Object[T]](ctx context.Context, c *cluster, key model.Key, change func(P)) error {
	object, err := kube.Find[T, P](ctx, c, key)
	if err != nil || object == nil {
		return err
	}
	return client.IgnoreNotFound(edit(ctx, c, object, change))
}
