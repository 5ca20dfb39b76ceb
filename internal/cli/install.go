package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"drover.dev/drover/deploy"
)

func installCommand() *cobra.Command {
	var settings deploy.Settings
	var crdsOnly, workload bool
	command := &cobra.Command{
		Use: "install", Short: "Print the manifests that install Drover", Args: cobra.NoArgs,
		Example: `  drover install --image IMAGE | kubectl apply --server-side -f -

  # Uninstall. The CRDs, the namespace and every server stay.
  drover install | kubectl delete -l app.kubernetes.io/name=drover -f -`,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(checkNamespace("namespace", settings.Namespace), checkNamespace("watch-namespaces", settings.WatchNamespaces...)); err != nil {
				return err
			}
			switch out := command.OutOrStdout(); {
			case crdsOnly:
				return deploy.WriteCRDs(out)
			case workload:
				return deploy.WriteWorkload(out, settings)
			default:
				return deploy.WriteAll(out, settings)
			}
		},
	}
	flags := command.Flags()
	flags.BoolVar(&crdsOnly, "crds-only", false, "print only the CustomResourceDefinitions")
	flags.BoolVar(&workload, "workload", false, "print only the account and permissions that Drover needs in a workload cluster")
	flags.StringVarP(&settings.Namespace, "namespace", "n", deploy.DefaultNamespace, "namespace to install in")
	flags.StringVar(&settings.Image, "image", deploy.DefaultImage, "container image that holds the drover binary")
	flags.StringSliceVar(&settings.WatchNamespaces, "watch-namespaces", nil, "manage only these namespaces and Drover's own, with no permission on the Secrets of others (default: all)")
	command.MarkFlagsMutuallyExclusive("crds-only", "workload")
	return command
}
