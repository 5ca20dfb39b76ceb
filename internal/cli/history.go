package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
)

var recordedKinds = []string{v1.KindWorkloadCluster, v1.KindMachineDeployment, v1.KindMachineSet, v1.KindMachine, v1.KindCloudAccount}

func pastCommand() *cobra.Command {
	var where clusterFlags
	var output format
	var since string
	command := &cobra.Command{
		Use: "history [KIND/NAME]", Short: "List what has happened, and why", Args: cobra.MaximumNArgs(2),
		Long: `List every create, reboot, fence, replacement, deletion and edit, oldest first,
with its cause. Name a cluster, a pool or a Machine to see only that, also after
the pool or the Machine is gone. Each cluster keeps its last 10,000 entries.`,
		Example:           "  drover history --since 12h\n  drover history pool/workers",
		ValidArgsFunction: where.completeTargets(recordedKinds...),
		RunE: func(command *cobra.Command, args []string) error {
			from, err := parseSince(since, time.Now())
			var about target
			if err == nil && len(args) > 0 {
				about, err = parseTarget(args, recordedKinds...)
			}
			if err != nil {
				return err
			}
			return where.use(func(c *cluster) error {
				past, err := c.past(command.Context(), where.allNamespaces)
				if err != nil {
					return err
				}
				// A Node that still exists may have another name than its Machine.
				if about.node {
					if machine, err := c.machineOf(command.Context(), about.name); err == nil {
						about.name = machine.GetName()
					}
				}
				if len(past.Entries) == 0 {
					past.Warnings = append(past.Warnings, "no cluster here has a history; pass -n or -A to look elsewhere")
				}
				all := len(past.Entries)
				past.Entries = slices.DeleteFunc(past.Entries, func(e explain.Happening) bool { return about.name != "" && !e.About(about.kinds, about.name) })
				if all > 0 && len(past.Entries) == 0 {
					past.Warnings = append(past.Warnings, "no entry of any age is about "+about.name+"; check the name")
				}
				past.Entries = slices.DeleteFunc(past.Entries, func(e explain.Happening) bool { return e.Time.Before(from) })
				return output.show(command, past, where.view(command))
			})
		},
	}
	where.addTo(command)
	where.addAllNamespacesTo(command)
	output.addTo(command)
	command.Flags().StringVar(&since, "since", "", "only what is newer than a duration, such as 12h or 7d, or than a date in UTC or a time, such as 2030-01-31 or 2030-01-31T22:00:00Z")
	return command
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if days, found := strings.CutSuffix(text, "d"); found {
		if count, err := strconv.ParseUint(days, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(count)), nil
		}
	}
	if length, err := time.ParseDuration(text); err == nil && length >= 0 {
		return now.Add(-length), nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, usageErrorf("--since: %q is not understood; give a duration such as 12h or 7d, or a date or time such as 2030-01-31 or 2030-01-31T22:00:00Z", sanitize.Shorten(text, 80))
	}
	return at, nil
}

// past reads the histories of the namespace's clusters, or of all.
func (c *cluster) past(ctx context.Context, everywhere bool) (explain.History, error) {
	past, options := explain.History{Entries: []explain.Happening{}}, []client.ListOption{client.HasLabels{history.Label}}
	if !everywhere {
		options = append(options, client.InNamespace(c.namespace))
	}
	var stored corev1.ConfigMapList
	if err := c.List(ctx, &stored, options...); err != nil {
		return past, fmt.Errorf("listing the ConfigMaps that hold the history: %w", err)
	}
	for _, book := range stored.Items {
		entries, err := history.Decode(book.BinaryData[history.Key])
		if err != nil {
			past.Warnings = append(past.Warnings, fmt.Sprintf("ConfigMap %s: %v; Drover begins it anew with the next entry", book.Name, err))
		}
		for _, entry := range entries {
			past.Entries = append(past.Entries, explain.Happening{Namespace: book.Namespace, Cluster: book.Labels[history.Label], Entry: entry})
		}
	}
	slices.SortStableFunc(past.Entries, func(a, b explain.Happening) int { return history.ByTime(a.Entry, b.Entry) })
	past.DropStaleCauses()
	return past, nil
}

// explainAny explains the object that the arguments name, or else the Machine that had that name.
func (o *whyOptions) explainAny(command *cobra.Command, args []string) error {
	t, err := parseTarget(args, allKinds...)
	if err != nil {
		return err
	}
	return o.use(func(c *cluster) error {
		ctx := command.Context()
		object, absence := c.find(ctx, t)
		if absence == nil {
			return o.explain(command, c, object)
		}
		for _, kind := range t.kinds {
			if !apierrors.IsNotFound(c.Get(ctx, model.Key{Namespace: c.namespace, Name: t.name}, c.newObject(kind))) {
				return absence
			}
		}
		past, _ := c.past(ctx, false) // Without the right to read it, the object is just not there.
		gone := past.Gone(t.name)
		if gone == nil || !slices.Contains(t.kinds, v1.KindMachine) {
			if slices.ContainsFunc(past.Entries, func(e explain.Happening) bool { return e.About(t.kinds, t.name) }) {
				return fmt.Errorf("%s is gone; to see what happened to it: %s", t.name, o.shell(command).Command("drover history "+t.name, c.namespace))
			}
			return absence
		}
		return unsettledIf(o.exitCode, o.output.show(command, gone, o.view(command)))
	})
}
