package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"drover.dev/drover/internal/cloud/sanitize"
)

// The exit codes, which exitCodesHelp describes.
const (
	ExitOK          = 0
	ExitFailed      = 1
	ExitUsage       = 2
	ExitUnsettled   = 3
	ExitNoCluster   = 4
	ExitInterrupted = 130
)

const exitCodesHelp = `Exit codes:
    0  Done
    1  Failed: the input is invalid, the object does not exist, or the answer was no
    2  The command line is wrong
    3  A rollout is not complete or, with --exit-code, something is not Ready or would change
    4  The cluster cannot be used: no kubeconfig, no answer, no CRDs or no permission
  130  Interrupted`

// exitError is an error with an exit code other than the default.
type exitError struct {
	code int
	// err is nil when the command's output has said it all.
	err error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// exitQuietly ends a command with a code and no further message.
func exitQuietly(code int) error { return &exitError{code: code} }

// unsettledIf ends a command that has printed its result, unless that failed.
func unsettledIf(unsettled bool, printing error) error {
	if printing == nil && unsettled {
		return exitQuietly(ExitUnsettled)
	}
	return printing
}

func usageErrorf(format string, args ...any) error {
	return &exitError{ExitUsage, fmt.Errorf(format, args...)}
}

func clusterErrorf(format string, args ...any) error {
	return &exitError{ExitNoCluster, errors.New(sanitize.Line(fmt.Sprintf(format, args...)))}
}

// report prints a command's error, if any, and returns its exit code.
func report(ctx context.Context, errOut io.Writer, err error) int {
	if err == nil {
		return ExitOK
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return ExitInterrupted
	}
	exit := &exitError{ExitFailed, err}
	if errors.As(err, &exit) && exit.err == nil {
		return exit.code
	}
	fmt.Fprintln(errOut, "drover:", sanitize.Lines(err.Error()))
	return exit.code
}
