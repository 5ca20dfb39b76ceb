package cli

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/migrate"
	"drover.dev/drover/internal/lists"
)

func importCommand() *cobra.Command {
	var source manifest.Source
	options := migrate.Options{Home: deploy.DefaultNamespace}
	command := &cobra.Command{
		Use: "import -f FILE", Short: "Translate another controller's MachineDeployments", Args: cobra.NoArgs,
		Long: `Translate the MachineDeployments of kubermatic machine-controller, and those of Cluster API with their
templates, control planes and health checks.

It prints Drover's objects, without credentials, and lists on standard error every field that it could not
carry over. It fails if a MachineDeployment was skipped, or if what it printed does not pass check as it is.`,
		Example: "  kubectl -n kube-system get machinedeployments.cluster.k8s.io -o yaml | drover import -f - > pools.yaml",
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Namespace != "" {
				if err := checkNamespace("namespace", options.Namespace); err != nil {
					return err
				}
			}
			source.Stdin = command.InOrStdin()
			documents, err := source.Read()
			if err != nil {
				return err
			}
			result := migrate.Translate(documents, options)
			if result.Pools+result.Skipped == 0 {
				printNotes(command, result.Notes)
				return errors.New("the input has no MachineDeployment of cluster.k8s.io or cluster.x-k8s.io")
			}
			return printImport(command, result)
		},
	}
	addSourceTo(command, &source)
	command.Flags().BoolVar(&options.WorkersOnly, "workers-only", false, "leave Cluster API's control planes out")
	command.Flags().StringVarP(&options.Namespace, "namespace", "n", "", "namespace of the result (default: "+deploy.DefaultNamespace+", or for Cluster API's pools their own)")
	return command
}

func printNotes(command *cobra.Command, notes manifest.Problems) {
	complain(command, lists.Map(notes, manifest.Problem.Error)...)
}

func printImport(command *cobra.Command, result migrate.Result) error {
	var text bytes.Buffer
	for _, object := range result.Objects {
		data, err := formatYAML.encode(object)
		if err != nil {
			return fmt.Errorf("encoding %s: %w", object.GetName(), err)
		}
		fmt.Fprintf(&text, "---\n%s", data)
	}
	documents, unread := manifest.Parse("<output>", text.Bytes())
	checked, err := checkOffline(command, &check.Files{Documents: documents}, unread)
	if err == nil {
		_, err = text.WriteTo(command.OutOrStdout())
	}
	if err != nil {
		return err
	}
	printNotes(command, slices.Concat(checked.Problems, result.Notes))
	for _, warning := range checked.Warnings {
		complain(command, "warning: "+warning.Error())
	}
	if result.Skipped+len(checked.Problems) > 0 {
		return fmt.Errorf("translated %s and skipped %d; the output has %s", explain.Plural(result.Pools, "pool"), result.Skipped, explain.Plural(len(checked.Problems), "problem"))
	}
	command.PrintErrf("Translated %s. Applied as it is, the result creates new servers; drover adopt takes over the old ones.\n", explain.Plural(result.Pools, "pool"))
	return nil
}
