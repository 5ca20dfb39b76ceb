package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model/bootstrap"
)

// asideTimeout limits a look at a cloud or a workload cluster, which a command can do without.
const asideTimeout = 10 * time.Second

// searchedLines is how far back to look for the bootstrap's own lines. cloud-init prints host keys after them.
const searchedLines = 500

type whyOptions struct {
	clusterFlags
	output       format
	consoleLines uint16
	exitCode     bool
}

func whyCommand() *cobra.Command {
	var o whyOptions
	command := &cobra.Command{
		Use: "why [KIND/NAME]", Short: "Lead from an object to the root cause and the next step", Args: cobra.MaximumNArgs(2),
		Long: `Lead from an object to the root cause, and say what Drover will do next and what
you can do. Without an argument, it starts from the namespace's only cluster.

KIND is a kind, its short name, or cluster, pool, account or node. A name without a
kind is looked for among clusters, pools, Machines and the rest, in that order.
Of a Machine that is gone, it says when and why it went.

If a Node on OpenStack, AWS or libvirt is in trouble, it also shows the end
of its console log. For that it reads the account's Secret, and calls the cloud
from where you run it.`,
		Example:           "  drover why cluster/home -n drover-system\n  drover why dma/pool-4xq2b --console-lines 100",
		ValidArgsFunction: o.completeTargets(allKinds...),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return o.explainAny(command, args)
			}
			return o.use(func(c *cluster) error {
				only, err := c.onlyCluster(command.Context())
				if err != nil {
					return err
				}
				return o.explain(command, c, only)
			})
		},
	}
	o.addTo(command)
	o.output.addTo(command)
	command.Flags().Uint16Var(&o.consoleLines, "console-lines", 15, "how many lines of a console log to show, or 0 not to call the cloud")
	command.Flags().BoolVar(&o.exitCode, "exit-code", false, "exit with 3 unless the object, and for a cluster its Machines, are Ready")
	return command
}

func (c *cluster) onlyCluster(ctx context.Context) (client.Object, error) {
	fleet, err := c.fleet(ctx, v1.KindWorkloadCluster)
	if err != nil {
		return nil, err
	}
	clusters := explain.All[*v1.WorkloadCluster](fleet)
	if len(clusters) == 1 {
		return clusters[0], nil
	}
	hint := "name an object, as in: drover why dwc/NAME"
	if len(clusters) == 0 {
		hint = cmp.Or(c.elsewhere(ctx, []string{v1.KindWorkloadCluster}), hint)
	}
	return nil, usageErrorf("namespace %s has %s; %s", c.namespace, explain.Plural(len(clusters), v1.KindWorkloadCluster), hint)
}

func (o *whyOptions) explain(command *cobra.Command, c *cluster, object client.Object) error {
	ctx, ref, view := command.Context(), explain.RefOf(object), o.view(command)
	fleet, err := c.fleet(ctx, allKinds...)
	if err != nil {
		return err
	}
	if fleet.Get(ref) == nil {
		return fmt.Errorf("%s has just been deleted", ref)
	}
	explanation := fleet.Why(ref, view.Shell)

	witnesses := fleet.Witnesses(explanation)
	var events []corev1.Event
	for _, witness := range witnesses {
		// Without the right to read Events, the timeline still has the objects' own records.
		var list corev1.EventList
		if c.List(ctx, &list, client.InNamespace(ref.Namespace), client.MatchingFields{"involvedObject.uid": string(witness.GetUID())}) == nil {
			events = append(events, list.Items...)
		}
	}
	explanation.Timeline = explain.Timeline(ref, witnesses, events)
	if machine := fleet.Booting(explanation); machine != nil && o.consoleLines > 0 {
		explanation.Console = c.console(ctx, fleet, machine, int(o.consoleLines))
	}
	return unsettledIf(o.exitCode && !explanation.Ready, o.output.show(command, explanation, view))
}

// console returns nil where the cloud offers no console log.
func (c *cluster) console(ctx context.Context, fleet *explain.Fleet, machine *v1.Machine, lines int) *explain.Console {
	account, _ := fleet.Get(explain.Ref{Kind: v1.KindCloudAccount, Namespace: machine.Namespace, Name: machine.Spec.AccountName}).(*v1.CloudAccount)
	if account == nil || !driverCan[cloud.ConsoleReader](account) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, asideTimeout)
	defer cancel()
	console := &explain.Console{Machine: machine.Name}
	log, err := c.readConsole(ctx, account, machine.Spec.Attempt.InstanceID, max(lines, searchedLines))
	console.Failure = bootstrap.Failure(log)
	if console.Lines = cloud.ConsoleTail(log, lines); err != nil {
		console.Error = "It cannot be read from here: " + sanitize.Message(err.Error())
	} else if strings.TrimSpace(log) == "" {
		console.Error = "It is empty so far."
	}
	return console
}

func (c *cluster) readConsole(ctx context.Context, account *v1.CloudAccount, instanceID string, lines int) (string, error) {
	driver, err := c.driverOf(ctx, account)
	if err != nil {
		return "", err
	}
	return driver.(cloud.ConsoleReader).Console(ctx, instanceID, lines)
}
