// Package cli is Drover's command line.
package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

// version is set when a release is built.
var version string

// Main runs the command that the arguments name, and returns the exit code.
func Main() int {
	root := New()
	if err := root.ExecuteContext(signals.SetupSignalHandler()); err != nil {
		root.PrintErrln("drover:", err)
		return 1
	}
	return 0
}

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "drover",
		Short:         "Drover keeps the machines under Kubernetes clusters",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(runCommand(), installCommand(), &cobra.Command{
		Use: "version", Short: "Print Drover's version", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "drover %s (%s, %s/%s)\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	})
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}

func checkNamespace(flag, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("--%s: %q is not a namespace's name; use up to 63 lower-case letters, digits and hyphens", flag, strings.ToValidUTF8(namespace, "?"))
	}
	return nil
}
