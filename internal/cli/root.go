// Package cli is Drover's command line.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

// version is set when a release is built.
var version string

// The names under which kubectl looks for a plugin, and for its completions.
const (
	pluginName    = "kubectl-drover"
	completerName = "kubectl_complete-drover"
)

// Main runs the command that the process's arguments name, and returns the exit code.
func Main() int {
	return Execute(signals.SetupSignalHandler(), os.Args, os.Stdin, os.Stdout, os.Stderr)
}

// Execute runs a command line, whose first word is the program's name, and returns the exit code.
func Execute(ctx context.Context, line []string, in io.Reader, out, errOut io.Writer) int {
	root, args := New(), line[1:]
	switch strings.TrimSuffix(filepath.Base(line[0]), ".exe") {
	case completerName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
		fallthrough
	case pluginName:
		rename(root, "kubectl drover")
	}
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)

	// Whatever cobra refuses before a command begins is a mistake in the command line.
	began := false
	walk(root, func(command *cobra.Command) {
		if run := command.RunE; run != nil {
			command.RunE = func(command *cobra.Command, args []string) error {
				began = true
				return run(command, args)
			}
		}
	})
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		err = usageErrorf("%s; see %s --help", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
	}
	return report(ctx, errOut, err)
}

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "drover",
		Short:         "Drover keeps the machines under Kubernetes clusters",
		Long:          "Drover keeps the machines under Kubernetes clusters.\n\n" + exitCodesHelp,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "inspect", "See what is, and what would be:", statusCommand(), whyCommand(), pastCommand(), planCommand(), costCommand())
	addGroup(root, "act", "Act:", rolloutCommand(), replaceCommand(), rebootCommand(), retryCommand(), orphansCommand(), abandonCommand(), undeleteCommand(),
		backupCommand(), restoreCommand(), moveCommand(), etcdCommand(), kubeconfigCommand(), sshCommand(),
	)
	addGroup(root, "set-up", "Set up:", initCommand(), checkCommand(), importCommand(), adoptCommand(), upCommand(), downCommand(), installCommand(), runCommand())
	root.AddCommand(versionCommand())
	return root
}

func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, command := range commands {
		command.GroupID = id
		root.AddCommand(command)
	}
}

func walk(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		walk(child, visit)
	}
}

// rename makes the usage and the examples begin with the words that the user types.
func rename(root *cobra.Command, name string) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	walk(root, func(command *cobra.Command) {
		command.Example = strings.ReplaceAll(command.Example, " drover ", " "+name+" ")
	})
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print Drover's version", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "drover %s (%s, %s/%s)\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version)
	}
	return cmp.Or(version, "development")
}

func checkNamespace(flag string, namespaces ...string) error {
	for _, namespace := range namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return usageErrorf("--%s: %q is not a namespace's name; use up to 63 lower-case letters, digits and hyphens", flag, strings.ToValidUTF8(namespace, "?"))
		}
	}
	return nil
}
