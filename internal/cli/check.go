package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

// checkResult is what check prints.
type checkResult struct {
	// Objects counts those of Drover's kinds that could be decoded, and OtherKinds the rest.
	Objects    int               `json:"objects"`
	OtherKinds int               `json:"otherKinds"`
	Problems   manifest.Problems `json:"problems"`
	Warnings   manifest.Problems `json:"warnings,omitempty"`
	Untried    manifest.Problems `json:"untried,omitempty"`
}

func checkCommand() *cobra.Command {
	var source manifest.Source
	var target clusterFlags
	var output format
	var online bool
	command := &cobra.Command{
		Use: "check -f FILE", Short: "Find the mistakes in manifests, without a cluster", Args: cobra.NoArgs,
		Long: fmt.Sprintf(`Find the mistakes in manifests, without a cluster.

It applies the CRDs' own schema and rules, as for a create, and then the controller's own validation.
It warns of what is allowed but likely to fail, which does not change the exit code.
With --online it also tries each account's credentials, each type in each zone, the image against each type, and
the SSH keys, and lists what a cloud cannot tell. That creates nothing.
Accounts and Secrets that the files lack are read from the cluster.

Input is YAML or JSON, in UTF-8 or UTF-16: at most %d MiB in all. A file has at most %d lines,
commas and brackets, is nested at most %d deep, and its aliases stand for at most %d values.`,
			manifest.MaxBytes>>20, manifest.MaxMarks, manifest.MaxDepth, manifest.MaxAliased),
		Example: "  drover check -f pool.yaml\n  drover check --online -R -f clusters/",
		RunE: func(command *cobra.Command, _ []string) error {
			source.Stdin = command.InOrStdin()
			documents, unread, err := source.Documents()
			if err != nil {
				return err
			}
			// Compiling the rules makes much garbage on a small heap, and collecting it takes a fifth of the time.
			defer debug.SetGCPercent(debug.SetGCPercent(300))
			files := check.Files{Documents: documents, Namespace: target.namespace}
			result, err := checkOffline(command, &files, unread)
			switch {
			case err != nil || len(result.Problems) > 0:
			case result.Objects == 0:
				err = errors.New("the input has no object of Drover's kinds; drover init prints some, and drover import translates another controller's")
			case online:
				err = checkOnline(command, files, &target, &result)
			}
			if err != nil {
				return err
			}
			if err := output.print(command.OutOrStdout(), result, result.text); err != nil || len(result.Problems) == 0 {
				return err
			}
			return exitQuietly(ExitFailed)
		},
	}
	addSourceTo(command, &source)
	target.addTo(command)
	output.addTo(command)
	command.Flags().BoolVar(&online, "online", false, "also ask the clouds, with requests that only read")
	return command
}

// addSourceTo gives a command kubectl's -f and -R.
func addSourceTo(command *cobra.Command, source *manifest.Source) {
	command.Flags().StringSliceVarP(&source.Paths, "filename", "f", nil, "file, folder, or - for standard input")
	command.Flags().BoolVarP(&source.Recursive, "recursive", "R", false, "also read the folders within a folder")
	// These fail only for a flag that does not exist.
	_ = command.MarkFlagRequired("filename")
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
}

// checkOffline also fills in the files' objects.
func checkOffline(command *cobra.Command, files *check.Files, unread manifest.Problems) (checkResult, error) {
	var undecoded manifest.Problems
	files.Objects, undecoded = manifest.Decode(files.Documents)
	files.Drivers = drivers.All()
	invalid, warnings, err := files.Offline(command.Context())
	result := checkResult{Objects: len(files.Objects), Warnings: warnings, Problems: manifest.Problems{}}
	result.Problems = append(result.Problems, slices.Concat(unread, undecoded, invalid).Sorted()...)
	result.OtherKinds = len(files.Documents) - lists.Count(files.Documents, manifest.Document.IsDrovers)
	return result, err
}

func checkOnline(command *cobra.Command, files check.Files, target *clusterFlags, result *checkResult) error {
	var used *cluster
	connect := sync.OnceValue(func() (err error) {
		used, err = target.connect()
		return err
	})
	// Without a kubeconfig the files must hold all that is needed, and any name will do.
	namespace, _, _ := target.loader().Namespace()
	files.Namespace = cmp.Or(target.namespace, namespace, "default")
	found, err := files.Online(command.Context(), check.Access{
		Transport: cloud.NewTransport(),
		Cluster: func() (client.Reader, *rest.Config, error) {
			if err := connect(); err != nil {
				return nil, nil, err
			}
			return explainingReader{used}, used.config, nil
		},
	})
	result.Problems, result.Warnings = append(result.Problems, found.Problems...), slices.Compact(append(result.Warnings, found.Warnings...).Sorted())
	result.Untried = found.Untried
	return err
}

// explainingReader tells a cluster that cannot be used from one that lacks an object.
type explainingReader struct{ *cluster }

func (r explainingReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return r.explain(r.cluster.Get(ctx, key, into, options...))
}

func (r checkResult) text(screen terminal.Screen) string {
	var text strings.Builder
	for _, problem := range slices.Concat(r.Problems, r.Untried) {
		fmt.Fprintln(&text, sanitize.Line(problem.Error()))
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(&text, screen.Paint(terminal.Yellow, "warning:"), sanitize.Line(warning.Error()))
	}
	switch {
	case len(r.Problems) > 0:
		fmt.Fprintln(&text, screen.Paint(terminal.Red, explain.Plural(len(r.Problems), "problem")))
	case r.OtherKinds > 0:
		fmt.Fprintf(&text, "%s; passed over %d of other kinds\n", screen.Paint(terminal.Green, "No problem in "+explain.Plural(r.Objects, "object")), r.OtherKinds)
	default:
		fmt.Fprintln(&text, screen.Paint(terminal.Green, "No problem in "+explain.Plural(r.Objects, "object")))
	}
	return text.String()
}
