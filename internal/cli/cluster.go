package cli

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/runtime/kube"
)

const noCRDs = "the cluster lacks Drover's CRDs; run: drover install --crds-only | kubectl apply --server-side -f -"

// clusterFlags are kubectl's flags for choosing a cluster and a namespace.
type clusterFlags struct {
	kubeconfig, context, namespace string
	allNamespaces                  bool
	timeout                        time.Duration
}

// addTo gives a command and those below it the flags.
func (f *clusterFlags) addTo(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "path of the management cluster's kubeconfig (default: KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(&f.context, "context", "", "context of the kubeconfig (default: its current one)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "namespace (default: the context's)")
	flags.DurationVar(&f.timeout, "request-timeout", 20*time.Second, "how long to wait for each answer of the cluster, or 0 for no limit")
	completeFlag(command, "context", func(context.Context) []string {
		config, _ := f.loader().RawConfig() // An unreadable file has no contexts to offer.
		return slices.Sorted(maps.Keys(config.Contexts))
	})
	completeFlag(command, "namespace", func(ctx context.Context) []string {
		var list corev1.NamespaceList
		if c, err := f.connect(); err != nil || c.List(ctx, &list) != nil {
			return nil
		}
		return lists.Map(list.Items, func(namespace corev1.Namespace) string { return namespace.Name })
	})
}

// addAllNamespacesTo gives a command -A.
func (f *clusterFlags) addAllNamespacesTo(command *cobra.Command) {
	command.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
}

func completeFlag(command *cobra.Command, flag string, values func(context.Context) []string) {
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(flag, func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return values(command.Context()), cobra.ShellCompDirectiveNoFileComp
	})
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.kubeconfig, false
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	overrides.Context.Namespace = f.namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// cluster is a connection to the management cluster.
type cluster struct {
	client.WithWatch
	config *rest.Config
	// namespace is empty for all of them.
	namespace string
}

// connect reads the kubeconfig. It sends no request.
func (f *clusterFlags) connect() (*cluster, error) {
	if f.namespace != "" {
		if err := checkNamespace("namespace", f.namespace); err != nil {
			return nil, err
		}
	}
	loader := f.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, clusterErrorf("no cluster is configured; pass --kubeconfig, or set KUBECONFIG")
	}
	c := &cluster{config: config}
	if err == nil && !f.allNamespaces {
		c.namespace, _, err = loader.Namespace()
	}
	if err == nil {
		config.QPS, config.Timeout, config.WarningHandler = -1, f.timeout, rest.NoWarnings{}
		c.WithWatch, err = newClient(config)
	}
	if err != nil {
		return nil, clusterErrorf("cannot use the kubeconfig: %v; check --kubeconfig and --context", err)
	}
	return c, nil
}

// newCluster is connect for a configuration that needs no kubeconfig.
func newCluster(config *rest.Config, namespace string) (_ *cluster, err error) {
	config.WarningHandler = rest.NoWarnings{}
	c := &cluster{config: config, namespace: namespace}
	c.WithWatch, err = newClient(config)
	return c, err
}

// use runs a command's work against the cluster, and turns a failure of the cluster itself into advice.
func (f *clusterFlags) use(work func(*cluster) error) error {
	c, err := f.connect()
	if err != nil {
		return err
	}
	return c.explain(work(c))
}

// newClient returns a client that knows its kinds beforehand, which spares every command the discovery.
func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme, mapper := kube.Scheme(), meta.NewDefaultRESTMapper([]schema.GroupVersion{v1.GroupVersion, corev1.SchemeGroupVersion})
	for kind := range scheme.KnownTypes(v1.GroupVersion) {
		mapper.Add(v1.GroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for kind, scope := range map[string]meta.RESTScope{"Secret": meta.RESTScopeNamespace, "ConfigMap": meta.RESTScopeNamespace, "Event": meta.RESTScopeNamespace, "Namespace": meta.RESTScopeRoot} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), scope)
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper, FieldOwner: "drover-cli"})
}

// explain rewrites an error that means the cluster cannot be used as one line with what to do.
func (c *cluster) explain(err error) error {
	var request *url.Error
	var status *apierrors.StatusError
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.As(err, &request):
		return clusterErrorf("cannot reach the cluster at %s: %v; check that it is up, and that --kubeconfig and --context name the right one", c.config.Host, request.Err)
	case apierrors.IsUnauthorized(err):
		return clusterErrorf("the cluster at %s rejects your credentials; log in again, or choose another --context", c.config.Host)
	case apierrors.IsForbidden(err) && errors.As(err, &status):
		return clusterErrorf("no permission: %v; ask the cluster's administrator for it, or choose another --context or namespace", status)
	case lacksCRDs(err):
		return clusterErrorf(noCRDs)
	}
	return err
}

// lacksCRDs tells a kind that the server does not have, for which it sends a bare 404, from an object that is missing.
func lacksCRDs(err error) bool {
	var status *apierrors.StatusError
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return meta.IsNoMatchError(err)
	}
	details := status.Status().Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
