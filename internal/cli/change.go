package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
)

// onConflict runs a conditional write until it meets no conflict.
func onConflict(write func() error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 20 // The controller writes a busy pool's status often.
	return retry.RetryOnConflict(backoff, write)
}

// change edits the latest version of an object, unless another has taken its name since it was read.
func (c *cluster) change(ctx context.Context, object client.Object, edit func(client.Object) error) error {
	ref := explain.RefOf(object)
	return onConflict(func() error {
		before := c.newObject(ref.Kind)
		if err := c.Get(ctx, model.KeyOf(object), before); err != nil {
			return err
		}
		if before.GetUID() != object.GetUID() {
			return fmt.Errorf("%s was deleted and made again meanwhile, so nothing was changed", ref)
		}
		after := before.DeepCopyObject().(client.Object)
		if err := edit(after); err != nil {
			return err
		}
		return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

func (c *cluster) annotate(ctx context.Context, object client.Object, key, value string) error {
	return edit(ctx, c, object, func(latest client.Object) { model.Annotate(latest, key, value) })
}

// edit is change for an edit that cannot fail.
func edit[T client.Object](ctx context.Context, c *cluster, object T, change func(latest T)) error {
	return c.change(ctx, object, func(latest client.Object) error {
		change(latest.(T))
		return nil
	})
}

// sayf prints one line of a command's outcome.
func sayf(command *cobra.Command, format string, args ...any) {
	fmt.Fprintln(command.OutOrStdout(), sanitize.Line(fmt.Sprintf(format, args...)))
}

// sayEach prints a line for each text, after the prefix.
func sayEach(command *cobra.Command, prefix string, texts []string) {
	for _, text := range texts {
		sayf(command, "%s%s", prefix, text)
	}
}

// complain prints each text as one line of the standard error.
func complain(command *cobra.Command, texts ...string) {
	for _, text := range texts {
		command.PrintErrln(sanitize.Line(text))
	}
}

// consent is the value of --yes.
type consent bool

func (yes *consent) addTo(command *cobra.Command) {
	command.Flags().BoolVarP((*bool)(yes), "yes", "y", false, "do not ask first")
}

// ask returns nil only if the answer is yes.
func (yes *consent) ask(command *cobra.Command, question string) error {
	if *yes {
		return nil
	}
	command.PrintErr(sanitize.Line(question) + " [y/N] ")
	// A read cannot be cancelled, and Ctrl-C must still end the command.
	answers := make(chan string, 1)
	go func() {
		lines := bufio.NewScanner(command.InOrStdin())
		if lines.Scan() {
			answers <- strings.ToLower(strings.TrimSpace(lines.Text()))
		}
		close(answers)
	}()
	select {
	case <-command.Context().Done():
		command.PrintErrln()
		return command.Context().Err()
	case answer, answered := <-answers:
		if !answered {
			command.PrintErrln()
			return errors.New("no answer, so nothing was done; in a script, pass --yes")
		} else if answer != "y" && answer != "yes" {
			return errors.New("nothing was done")
		}
		return nil
	}
}
