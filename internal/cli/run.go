package cli

import (
	"cmp"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/runtime/random"
)

func runCommand() *cobra.Command {
	var options controller.Options
	var where clusterFlags
	var verbose bool
	command := &cobra.Command{
		Use: "run", Short: "Run the controller", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(checkNamespace("namespace", options.Namespace), checkNamespace("watch-namespaces", options.WatchNamespaces...)); err != nil {
				return err
			}
			options.WatchNamespaces = slices.Compact(slices.Sorted(slices.Values(options.WatchNamespaces)))
			config, err := where.loader().ClientConfig()
			if clientcmd.IsEmptyConfig(err) {
				return clusterErrorf("no cluster is configured; pass --kubeconfig, set KUBECONFIG, or run in a pod")
			} else if err != nil {
				return clusterErrorf("cannot use the kubeconfig: %v; check --kubeconfig and --context", err)
			}
			level := slog.LevelInfo
			if verbose {
				// No further: client-go logs request bodies, and so Secrets, at its deeper levels.
				level = slog.LevelInfo - 2
			}
			equip(&options, command.ErrOrStderr(), level)
			options.Log.Info("Starting Drover", "version", buildVersion(), "namespace", options.Namespace)
			return (&cluster{config: config}).explain(controller.Run(command.Context(), config, options))
		},
	}
	flags := command.Flags()
	flags.StringVar(&where.kubeconfig, "kubeconfig", "", "path of the management cluster's kubeconfig (default: KUBECONFIG, ~/.kube/config, or the pod's own)")
	flags.StringVar(&where.context, "context", "", "context of the kubeconfig (default: its current one)")
	flags.StringVar(&options.Namespace, "namespace", deploy.DefaultNamespace, "Drover's own namespace: it holds the lease, and only there is local: true honoured")
	flags.StringSliceVar(&options.WatchNamespaces, "watch-namespaces", nil, "manage only these namespaces (default: all)")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "act only while holding the lease, so that several replicas can run")
	flags.BoolVar(&options.AmbientCredentials, "ambient-credentials", false, "let accounts in Drover's own namespace use this process's AWS credentials, and the local libvirt socket")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "address for /metrics, or 0 for none")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", "address for /healthz and /readyz, or 0 for none")
	flags.StringVar(&options.ProfileAddress, "pprof-bind-address", "0", "address for /debug/pprof, or 0 for none; it has no authentication, so keep it on loopback")
	flags.BoolVarP(&verbose, "verbose", "v", false, "log more detail")
	return command
}

// equip gives the controllers the real clock and the real clouds, and makes theirs the log of the whole process.
func equip(options *controller.Options, out io.Writer, level slog.Level) {
	// A pod has 30 s to stop.
	options.ShutdownGrace = 20 * time.Second
	options.Log = logr.FromSlogHandler(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}))
	log.SetLogger(options.Log)
	klog.SetLogger(options.Log)
	options.Clock, options.Random = clock.RealClock{}, random.New()
	options.Drivers, options.Transport = drivers.All(), cloud.NewTransport()
}
