package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud/sanitize"
)

func rolloutStatusCommand(where *clusterFlags) *cobra.Command {
	var watch bool
	var timeout time.Duration
	var output format
	command := &cobra.Command{
		Use: "status POOL", Short: "Wait for a rollout, and show its progress",
		Long: `Wait until a pool has all its Machines, up to date and available.

It exits with 3 if the pool stalls, if a pause, a window or an annotation holds
the rollout, or when the timeout passes.`,
		Example: "  kubectl apply -f pool.yaml && drover rollout status pool --timeout 30m",
	}
	command.Flags().BoolVarP(&watch, "watch", "w", true, "wait; with --watch=false, show the progress once")
	command.Flags().DurationVar(&timeout, "timeout", 0, "how long to wait, or 0 for no limit")
	output.addTo(command)
	return poolCommand(where, poolKinds, command, func(command *cobra.Command, c *cluster, pool v1.Pool) error {
		ctx, cancel := withTimeout(command.Context(), timeout)
		defer cancel()
		ref, meter := explain.RefOf(pool), &meter{out: command.OutOrStdout(), output: output}
		err := meter.show(explain.ProgressOf(pool))
		if err == nil && watch && meter.last.State == explain.Progressing {
			err = followOne(ctx, c, pool, func(latest v1.Pool) (bool, error) {
				err := meter.show(explain.ProgressOf(latest))
				return meter.last.State != explain.Progressing, err
			})
		}
		meter.end()
		why := where.shell(command).Command("drover why "+ref.Arg(), ref.Namespace)
		switch last := meter.last; {
		case last.State == explain.Complete:
			return err
		case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return &exitError{ExitUnsettled, fmt.Errorf("the rollout is not complete after %s; see: %s", timeout, why)}
		case err != nil:
			return err
		case last.State == explain.Progressing:
			return exitQuietly(ExitUnsettled)
		default:
			return &exitError{ExitUnsettled, fmt.Errorf("the rollout is %s: %s; see: %s", last.State, sanitize.Line(last.Message), why)}
		}
	})
}

// meter shows progress on one line of a terminal, and elsewhere as a line for each change.
type meter struct {
	out    io.Writer
	output format
	last   explain.Progress
}

func (m *meter) show(progress explain.Progress) error {
	// The text leaves some fields out.
	if screen := terminal.Of(m.out); progress == m.last || (m.output == formatText && m.last.State != "" && progress.Text(screen) == m.last.Text(screen)) {
		m.last = progress
		return nil
	}
	if m.output == formatYAML && m.last.State != "" {
		fmt.Fprintln(m.out, "---")
	}
	m.last = progress
	return m.output.print(m.out, progress, func(screen terminal.Screen) string {
		if screen.Interactive {
			return "\r" + progress.Text(screen) + "\x1b[K"
		}
		return progress.Text(screen) + "\n"
	})
}

func (m *meter) end() {
	if m.output == formatText && terminal.Of(m.out).Interactive {
		fmt.Fprintln(m.out)
	}
}
