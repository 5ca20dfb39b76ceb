package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/examples"
	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/lists"
)

func initCommand() *cobra.Command {
	var provider, namespace string
	var whole bool
	providers := lists.Map(slices.Sorted(maps.Keys(drivers.All())), func(name v1.Provider) string { return string(name) })
	command := &cobra.Command{
		Use: "init --provider PROVIDER", Short: "Print a manifest for a first pool, or for a whole cluster", Args: cobra.NoArgs,
		Example: "  drover init --provider hetzner > pool.yaml\n  drover init --cluster --provider hetzner > cluster.yaml",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := checkNamespace("namespace", namespace); err != nil {
				return err
			}
			starter := examples.Starter
			if whole {
				starter = examples.Cluster
			}
			text, known := starter(v1.Provider(strings.ToLower(provider)), namespace)
			if !known {
				return usageErrorf("--provider: choose among %s", strings.Join(providers, ", "))
			}
			_, err := io.WriteString(command.OutOrStdout(), text)
			return err
		},
	}
	command.Flags().StringVar(&provider, "provider", "", "the cloud: "+strings.Join(providers, ", "))
	command.Flags().StringVarP(&namespace, "namespace", "n", deploy.DefaultNamespace, "the namespace that Drover is installed in")
	command.Flags().BoolVar(&whole, "cluster", false, "print a highly available cluster, for drover up")
	completeFlag(command, "provider", func(context.Context) []string { return providers })
	return command
}
