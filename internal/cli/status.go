package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/model"
)

type statusOptions struct {
	clusterFlags
	output               wideFormat
	only                 explain.Ref
	watch, all, exitCode bool
}

func statusCommand() *cobra.Command {
	var o statusOptions
	kinds := []string{v1.KindMachineDeployment, v1.KindMachineSet, v1.KindWorkloadCluster}
	command := &cobra.Command{
		Use: "status [POOL]", Short: "Show the tree of clusters, pools and Machines", Args: cobra.MaximumNArgs(2),
		Long: `Show the tree of clusters, pools and Machines, and the cloud accounts.
Given a pool or a cluster, it shows only that.

Machines that are Ready are folded into one line, and so are all but the first
few of a pool's Machines with one reason. With -o or --all, nothing is folded.`,
		Example:           "  drover status -n drover-system\n  drover status -A --watch",
		ValidArgsFunction: o.completeTargets(kinds...),
		RunE: func(command *cobra.Command, args []string) error {
			show := func(c *cluster) error {
				if o.watch {
					return o.keepShowing(command, c)
				}
				return o.show(command, c)
			}
			if len(args) == 0 {
				return o.use(show)
			} else if o.allNamespaces {
				return usageErrorf("name an object or pass --all-namespaces, not both")
			}
			return o.withTarget(command.Context(), args, kinds, func(c *cluster, object client.Object) error {
				if o.only = explain.RefOf(object); model.IsRevision(object) {
					o.only.Kind, o.only.Name = v1.KindMachineDeployment, model.ParentOf(object).Name
				}
				return show(c)
			})
		},
	}
	o.addTo(command)
	o.addAllNamespacesTo(command)
	o.output.addTo(command)
	flags := command.Flags()
	flags.BoolVarP(&o.watch, "watch", "w", false, "show it again on every change, until interrupted")
	flags.BoolVar(&o.all, "all", false, "give every Machine a line")
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 3 unless all is Ready")
	command.MarkFlagsMutuallyExclusive("watch", "exit-code")
	return command
}

func (o *statusOptions) text(command *cobra.Command, status explain.Status) string {
	view := o.view(command)
	view.Unfolded, view.Wide = o.all || o.output.wide, o.output.wide
	return status.Text(view)
}

func (o *statusOptions) show(command *cobra.Command, c *cluster) error {
	fleet, err := c.fleet(command.Context(), allKinds...)
	if err != nil {
		return err
	}
	status := fleet.Status().Only(o.only)
	if len(fleet.Refs()) == 0 && o.output.format == formatText {
		command.PrintErrln(c.nothingHere(command.Context()))
	} else {
		err = o.output.print(command.OutOrStdout(), status, func(terminal.Screen) string { return o.text(command, status) })
	}
	// A probe that looks in the wrong namespace must not pass.
	return unsettledIf(o.exitCode && (!status.Ready || len(fleet.Refs()) == 0), err)
}

func (c *cluster) nothingHere(ctx context.Context) string {
	const start = "drover init prints a manifest to start from"
	if c.namespace == "" {
		return "No namespace has any of Drover's objects; " + start
	}
	return fmt.Sprintf("Namespace %s has none of Drover's objects; %s", c.namespace, cmp.Or(c.elsewhere(ctx, allKinds), start))
}

func (o *statusOptions) keepShowing(command *cobra.Command, c *cluster) error {
	out := command.OutOrStdout()
	var last *explain.Status
	err := c.follow(command.Context(), allKinds, func(fleet *explain.Fleet) (bool, error) {
		status := fleet.Status().Only(o.only)
		if reflect.DeepEqual(last, &status) {
			return false, nil
		}
		if last != nil && o.output.format != formatJSON && (o.output.format == formatYAML || !terminal.Of(out).Interactive) {
			_, _ = io.WriteString(out, map[format]string{formatText: "\n", formatYAML: "---\n"}[o.output.format]) // The next write fails too.
		}
		last = &status
		return false, o.output.print(out, status, func(screen terminal.Screen) string { return redrawn(screen, o.text(command, status)) })
	})
	if errors.Is(err, context.Canceled) {
		// That is how a watch is meant to end.
		return nil
	}
	return err
}

// redrawn makes text take the place of all that a terminal shows.
func redrawn(screen terminal.Screen, text string) string {
	if !screen.Interactive {
		return text
	}
	if lines := strings.SplitAfter(text, "\n"); screen.Height > 2 && len(lines) > screen.Height {
		shown := screen.Height - 2
		text = strings.Join(lines[:shown], "") + fmt.Sprintf("… and %d more lines\n", len(lines)-1-shown)
	}
	return "\x1b[H\x1b[J" + text
}
