// Package controller wires Drover's controllers into one manager.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/controller/addons"
	"drover.dev/drover/internal/controller/approver"
	"drover.dev/drover/internal/controller/backup"
	"drover.dev/drover/internal/controller/cloudaccount"
	"drover.dev/drover/internal/controller/cluster"
	"drover.dev/drover/internal/controller/controlplane"
	"drover.dev/drover/internal/controller/health"
	"drover.dev/drover/internal/controller/infra"
	"drover.dev/drover/internal/controller/machine"
	"drover.dev/drover/internal/controller/pool"
	"drover.dev/drover/internal/controller/restore"
	"drover.dev/drover/internal/controller/secret"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/gate"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/internal/runtime/workload"
)

// Options are a controller's settings and its ties to the outside.
type Options struct {
	// Namespace is Drover's own: it holds the lease, and is the only one where local clusters are honoured.
	Namespace string
	// WatchNamespaces limits Drover to these. Empty means all.
	WatchNamespaces []string
	LeaderElect     bool
	// AmbientCredentials lets accounts in Namespace use the cloud credentials of this process.
	AmbientCredentials bool
	// MetricsAddress, ProbeAddress and ProfileAddress are "0" for off.
	MetricsAddress, ProbeAddress, ProfileAddress string
	// ShutdownGrace is how long the creates under way may take to be recorded, once Run's context has ended.
	ShutdownGrace time.Duration

	Log       logr.Logger
	Clock     clock.WithDelayedExecution
	Random    *random.Source
	Drivers   map[v1.Provider]cloud.Factory
	Transport http.RoundTripper
	// Etcd, if set, stands in for the members of made clusters.
	Etcd etcd.Client
	// ClusterTransport, if set, carries every call to a workload cluster in place of the network.
	ClusterTransport http.RoundTripper
	// WrapHost, if set, lets the caller see every event and every pass.
	WrapHost func(kube.Host) kube.Host
}

// Run runs the controllers until ctx ends or the lease is lost.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	restConfig = rest.CopyConfig(restConfig)
	// The API server's own fairness paces us better than a fixed rate.
	restConfig.QPS = -1
	restConfig.Wrap(metrics.TimeCalls)
	mgr, err := manager.New(restConfig, managerOptions(options))
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	accounts, err := register(running, mgr, options)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		accounts.FinishCreates(running, options.ShutdownGrace)
		stop()
	})()
	ready := &readiness{}
	if err := errors.Join(mgr.Add(ready), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", ready.check)); err != nil {
		return fmt.Errorf("adding the probes: %w", err)
	}
	return mgr.Start(running)
}

// readiness passes once the manager has started it, which it does when the cache is filled, leader or not.
type readiness struct{ started atomic.Bool }

func (r *readiness) Start(context.Context) error {
	r.started.Store(true)
	return nil
}

func (*readiness) NeedLeaderElection() bool { return false }

func (r *readiness) check(*http.Request) error {
	if !r.started.Load() {
		return errors.New("the cache is not filled yet")
	}
	return nil
}

func managerOptions(options Options) manager.Options {
	var namespaces map[string]cache.Config
	if len(options.WatchNamespaces) > 0 {
		namespaces = map[string]cache.Config{}
		for _, namespace := range options.WatchNamespaces {
			namespaces[namespace] = cache.Config{}
		}
	}
	// These kinds of Secret are many, and are never Drover's to read.
	var skipped []fields.Selector
	for _, kind := range []corev1.SecretType{corev1.SecretTypeBootstrapToken, corev1.SecretTypeServiceAccountToken, "helm.sh/release.v1"} {
		skipped = append(skipped, fields.OneTermNotEqualSelector("type", string(kind)))
	}
	return manager.Options{
		Scheme: kube.Scheme(), Logger: options.Log, MapperProvider: newMapper,
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.ProbeAddress, PprofBindAddress: options.ProfileAddress,
		LeaderElection: options.LeaderElect, LeaderElectionID: "drover", LeaderElectionNamespace: options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Client:                        client.Options{FieldOwner: "drover"},
		// Tests run several managers in one process.
		Controller: config.Controller{SkipNameValidation: new(true)},
		Cache: cache.Options{
			DefaultNamespaces: namespaces,
			DefaultTransform:  cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&v1.Machine{}:         {Transform: kube.TrimMachine},
				kube.SecretMetadata(): {Field: fields.AndSelectors(skipped...), Transform: kube.TrimSecret},
			},
		},
	}
}

func register(ctx context.Context, mgr manager.Manager, options Options) (accounts *account.Registry, _ error) {
	for _, index := range kube.Indexes() {
		if err := mgr.GetFieldIndexer().IndexField(ctx, index.Object, index.Field, index.Extract); err != nil {
			return nil, fmt.Errorf("indexing %T: %w", index.Object, err)
		}
	}
	env := &kube.Env{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Secrets: kube.NewSecrets(mgr.GetClient(), mgr.GetAPIReader()),
		Events: mgr.GetEventRecorder("drover"), Log: options.Log, Clock: options.Clock, Random: options.Random,
	}
	env.Journal = kube.NewJournal(env)
	var host kube.Host = metrics.Timed{Host: kube.Managed{Manager: mgr}}
	if options.WrapHost != nil {
		host = options.WrapHost(host)
	}
	runnables, err := Wire(ctx, host, env, mgr.GetConfig(), options)
	for _, runnable := range append(runnables, env.Journal) {
		if registry, is := runnable.(*account.Registry); is {
			accounts = registry
		}
		err = errors.Join(err, mgr.Add(runnable))
	}
	return accounts, err
}

// Wire builds the controllers and hands them to a host. It returns the background work, which the caller starts.
// local reaches the management cluster.
func Wire(ctx context.Context, host kube.Host, env *kube.Env, local *rest.Config, options Options) ([]manager.Runnable, error) {
	loop := kube.NewRefusals(env).Loop
	hostName, _ := os.Hostname() // It is only shown.
	machines := &machine.Reconciler{Env: env, Loop: loop(v1.KindMachine)}
	pools := &pool.Reconciler{Env: env, Deployments: loop(v1.KindMachineDeployment), Sets: loop(v1.KindMachineSet)}
	clusters := &cluster.Reconciler{Env: env, Loop: loop(v1.KindWorkloadCluster), Namespace: options.Namespace, Local: local, Host: hostName}
	accounts := &cloudaccount.Reconciler{Env: env, Loop: loop(v1.KindCloudAccount)}
	approvals := &approver.Reconciler{Env: env, Loop: loop("")}
	secrets := &secret.Reconciler{Env: env, Loop: loop("")}
	repairs := &health.Reconciler{Env: env, Loop: loop(""), Machines: machines.Loop}

	jobs := background.NewRunner(options.Clock)
	planes := &controlplane.Reconciler{Env: env, Loop: loop(""), Jobs: jobs, Surveys: &etcd.Surveys{Clock: options.Clock}}
	planes.Etcd, planes.Surveyed = cmp.Or(options.Etcd, etcd.NewClient(options.Clock)), func(plane *quorum.Plane) {
		for _, m := range plane.Machines {
			machines.Loop.Wake(model.KeyOf(m))
		}
		if repairs.Changed(model.KeyOf(plane.Cluster)); plane.Pool != nil {
			pools.Deployments.Wake(model.KeyOf(plane.Pool))
		}
	}
	machines.Surveys, pools.Surveys, repairs.Surveys, accounts.Surveys = planes.Surveys, planes.Surveys, planes.Surveys, planes.Surveys
	extras := &addons.Reconciler{Env: env, Loop: loop(""), Jobs: jobs}
	permits := gate.New(machines.Loop.Wake)
	registry := account.NewRegistry(options.Clock, options.Log, withAccess(options, local), options.Transport, account.Hooks{
		Machine: machines.Loop.Wake, Machines: machines.Loop.Stagger, Listed: accounts.Loop.Wake,
	})
	connections := workload.NewClusterCache(options.Clock, options.Log, workload.Hooks{
		Machine: machines.Loop.Wake,
		Node:    repairs.Changed,
		Cluster: func(key model.Key) {
			approvals.Loop.Wake(key)
			clusters.Loop.Wake(key)
			repairs.Loop.Wake(key)
			planes.Loop.Wake(key)
			extras.Loop.Wake(key)
			kube.WakeMachines(ctx, env.Client, machines.Loop, kube.ByCluster, key)
			pools.WakeCluster(ctx, key)
		},
		Requests: approvals.Loop.Wake,
	})
	connections.Transport = options.ClusterTransport
	machines.Accounts, machines.Clusters, machines.Gate = registry, connections, permits
	pools.Accounts, pools.Clusters, pools.Gate = registry, connections, permits
	repairs.Accounts, repairs.Clusters = registry, connections
	clusters.Clusters, clusters.Accounts, clusters.Jobs, accounts.Accounts = connections, registry, jobs, registry
	approvals.Clusters, accounts.Clusters = connections, connections

	planes.Accounts, planes.Clusters, extras.Clusters = registry, connections, connections
	networks := &infra.Reconciler{Env: env, Loop: loop(""), Accounts: registry}
	backups := &backup.Reconciler{Env: env, Loop: loop(""), Jobs: jobs, Etcd: planes.Etcd, Surveys: planes.Surveys}
	restores := &restore.Reconciler{Env: env, Loop: loop(""), Jobs: jobs, Clusters: connections}
	fleet := &metrics.Fleet{Cache: env.Client, Clock: options.Clock, Budget: registry.Budget}

	return []manager.Runnable{registry, connections, jobs, fleet}, errors.Join(planes.Register(host), extras.Register(host),
		backups.Register(host), restores.Register(host), networks.Register(host), repairs.Register(host), approvals.Register(host),
		machines.Register(host), pools.Register(host), clusters.Register(host), accounts.Register(host), secrets.Register(host))
}

// withAccess gives the drivers what they may use of Drover's own access. Like a local cluster, its cloud
// credentials are only for its own namespace: other namespaces are other tenants.
func withAccess(options Options, local *rest.Config) map[v1.Provider]cloud.Factory {
	drivers := map[v1.Provider]cloud.Factory{}
	for provider, factory := range options.Drivers {
		drivers[provider] = func(config cloud.Config) (cloud.Driver, error) {
			config.Local, config.Ambient = local, options.AmbientCredentials && config.Namespace == options.Namespace
			return factory(config)
		}
	}
	return drivers
}
