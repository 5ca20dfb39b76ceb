package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/cost"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/preview"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/runtime/apiserver"
	"drover.dev/drover/internal/runtime/workload"
)

// steadyFor is how long all must be Ready, so that a status from before the controllers started does not count.
const steadyFor = 2 * time.Second

// administrator is who the kubeconfig is for. As with kubeadm's own admin.conf, a binding gives the group its rights.
var administrator = pki.Client{Name: "admin", Groups: []string{"kubeadm:cluster-admins"}, Life: 365 * 24 * time.Hour}

type upOptions struct {
	siteFlags
	image string
	stay  bool
}

func upCommand() *cobra.Command {
	var o upOptions
	command := &cobra.Command{
		Use: "up -f FILE", Short: "Make or change a whole cluster, with no management cluster", Args: cobra.NoArgs,
		Long: `Make or change the cluster that a file describes, and write its kubeconfig.
It checks the file, shows what it will do, and asks.

It runs Drover's controllers here, with an etcd and an API server of their own whose
data is in the state folder. It takes those two programs from PATH, or else installs
them. After Ctrl-C, a crash or an edit, run it again: it goes on from where it was.

An account whose Secret is not in the file takes HCLOUD_TOKEN, DIGITALOCEAN_TOKEN,
VULTR_API_KEY, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY from the environment.
Secrets and ConfigMaps are kept in the state, so you need to give them only once.

Once it has ended nothing repairs the cluster, unless you pass --image. It then
installs Drover in the cluster, and moves the objects there.`,
		Example: "  drover init --cluster --provider hetzner > cluster.yaml\n  drover up -f cluster.yaml --from-file cni=cni.yaml",
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := o.read(command)
			if err == nil && o.image != "" {
				err = s.file.canManageItself(o.image)
			}
			if err != nil {
				return err
			}
			return s.use(command.Context(), func(ctx context.Context) error { return o.run(ctx, s) })
		},
	}
	o.addTo(command)
	command.Flags().StringVar(&o.image, "image", "", "install Drover in the cluster from this container image, and have the cluster manage itself")
	command.Flags().BoolVar(&o.stay, "stay", false, "keep the controllers running until Ctrl-C, so that they repair the cluster and other commands can reach them")
	command.MarkFlagsMutuallyExclusive("image", "stay")
	return command
}

func (o *upOptions) run(ctx context.Context, s *site) error {
	changed, err := s.review(ctx)
	if err != nil {
		return err
	}
	if o.image != "" && !s.selfManaged() {
		sayf(s.command, "Drover is then installed in the cluster from %s, and its objects move there.", o.image)
	}
	if changed || (o.image != "" && !s.selfManaged()) {
		if err := o.yes.ask(s.command, "Go ahead?"); err != nil {
			return err
		}
	}
	sayf(s.command, "")
	if err := o.bringUp(ctx, s); err != nil {
		s.sayWhatIsLeft(ctx, "To go on, run this again. To remove it all, run drover down with the same -f and --state.")
		return err
	}
	sayf(s.command, "")
	sayf(s.command, "Cluster %s is up. To use it:", s.file.cluster.Name)
	sayf(s.command, "  export KUBECONFIG=%s", quoted(s.state.path(kubeconfigFile)))
	switch {
	case s.selfManaged():
		sayf(s.command, "It manages itself. %s has its objects and its CAs, in case it is lost.", s.state.path(backupFile))
	case o.stay:
		sayf(s.command, "The controllers run until you press Ctrl-C.")
		if err := s.follow(ctx, 0, noObstacle, func(*explain.Fleet) (bool, error) { return false, nil }); ctx.Err() == nil {
			return err
		}
	default:
		sayf(s.command, "Keep %s: it has the cluster's objects and its CAs.", s.state.dir)
		sayf(s.command, "Nothing repairs the cluster until you run this again. With --image it manages itself.")
	}
	return nil
}

func noObstacle(*explain.Fleet) string { return "" }

// review checks the file against the clouds, and shows what applying it would do. It changes nothing.
func (s *site) review(ctx context.Context) (changed bool, err error) {
	stored, err := s.home.gather(ctx, s.file.Namespace)
	if err != nil {
		return false, err
	}
	if err := s.refuseDeleted(stored); err != nil {
		return false, err
	}
	if err := s.file.lacking(ctx, s.home, s.file.wanted); err != nil {
		return false, err
	}
	if err := s.checkOnline(ctx); err != nil {
		return false, err
	}
	if err := s.refuseOtherAccount(ctx, s.file.wanted.Accounts, stored); err != nil {
		return false, err
	}
	if err := s.refuseSecondCluster(ctx); err != nil {
		return false, err
	}
	plan, err := s.home.plan(ctx, s.file.Objects, s.priceBooks)
	if err != nil {
		return false, err
	}
	contents, err := s.file.changedContents(ctx, s.home)
	if err != nil {
		return false, err
	}
	fleet, err := s.home.fleet(ctx, allKinds...)
	if err != nil {
		return false, err
	}
	for _, c := range contents {
		sayf(s.command, "%s: set from %s", c, c.origin)
	}
	out := s.command.OutOrStdout()
	fmt.Fprint(out, plan.Text(explain.View{Screen: terminal.Of(out), Now: time.Now()}))
	if parts := explain.InfrastructureOf(s.file.cluster); s.stored == nil && parts != "" {
		sayf(s.command, "It also builds %s, which the cloud may bill too.", parts)
	}
	s.warn(fleet)
	for _, object := range plan.Objects {
		// Once stored, it would outlast its removal from the file.
		if m := object.Machines; object.Action == preview.Create && m != nil && m.Blocked != nil && m.Blocked.Reason == v1.ReasonInvalidConfiguration {
			return false, fmt.Errorf("%s cannot work: %s\nNothing was changed. Correct the file, and run this again", object.Ref, m.Blocked.Message)
		}
	}
	return plan.Changes() || len(contents) > 0 || slices.ContainsFunc(explain.All[*v1.MachineDeployment](fleet), func(pool *v1.MachineDeployment) bool { return model.Deleting(pool) }), nil
}

// refuseDeleted keeps the controllers from finishing a teardown that nobody has asked for this time.
func (s *site) refuseDeleted(stored *bundle.Bundle) error {
	if s.stored != nil && model.Deleting(s.stored) {
		return errors.New("drover down has begun to remove this cluster; run that again first")
	}
	for _, pool := range stored.Deployments {
		if model.Deleting(&pool) && slices.ContainsFunc(s.file.wanted.Deployments, func(wanted v1.MachineDeployment) bool { return wanted.Name == pool.Name }) {
			return fmt.Errorf("the pool %s is deleted, and its servers go as soon as the controllers run; nothing was changed\n"+
				"  If drover down has deleted it, run that again. To let only this pool go, take it out of the file", pool.Name)
		}
	}
	return nil
}

func (s *site) checkOnline(ctx context.Context) error {
	files := s.file.Files
	// The overlay has their Secrets, with all that the flags add.
	files.Documents = nil
	found, err := files.Online(ctx, check.Access{
		Transport: cloud.NewTransport(),
		Cluster:   func() (client.Reader, *rest.Config, error) { return s.file.over(s.home), s.home.config, nil },
	})
	if s.file.warnings = slices.Compact(append(s.file.warnings, found.Warnings...).Sorted()); err == nil && len(found.Problems) > 0 {
		return fmt.Errorf("%w\nNothing was changed. Correct the file or the credentials, and run this again", found.Problems)
	}
	return err
}

func (s *site) refuseSecondCluster(ctx context.Context) error {
	if s.stored != nil {
		return nil
	}
	servers, err := s.serversWhere(ctx, s.file.wanted.Accounts, func(instance *cloud.Instance) bool {
		// A management cluster may have made them from this file, under an id of its own.
		return s.hasID(instance) || (s.file.cluster.Spec.ID == "" && slices.ContainsFunc(s.file.wanted.Deployments, func(pool v1.MachineDeployment) bool {
			return adoption.MadeByNamesake(instance, &pool)
		}))
	})
	if err != nil || len(servers) == 0 {
		return err
	}
	if !slices.ContainsFunc(servers, func(server cloud.Instance) bool { return s.hasID(&server) }) {
		s.listServers(servers)
		return fmt.Errorf("pools of the same names have made these servers, under the id %s; nothing was created\n"+
			"  If they are this cluster's, apply the file in a management cluster, which takes them back.\n"+
			"  If this is meant to be another cluster, give it a spec.id of its own", sanitize.Message(servers[0].Owner.Cluster))
	}
	sayf(s.command, "These servers belong to a cluster %s:", model.KeyOf(s.file.cluster))
	s.listServers(servers)
	return fmt.Errorf(`the cluster exists, and %s has no record of it; nothing was created
  If its state folder is elsewhere, pass that as --state.
  If a cluster has its objects, fetch them: drover move --kubeconfig FILE -n %s --to-state %s
  If they are lost, drover down --lost destroys these servers.
  If this is meant to be another cluster, give it another name%s`,
		s.state.dir, s.file.Namespace, quoted(s.state.dir), map[bool]string{true: " and spec.id"}[s.file.cluster.Spec.ID != ""])
}

// priceBooks leaves out the prices that cannot be read, and the plan then says that they are unknown.
func (s *site) priceBooks(ctx context.Context, _ []*v1.CloudAccount) (cost.Books, []string) {
	ctx, cancel := context.WithTimeout(ctx, asideTimeout)
	defer cancel()
	books := cost.Books{}
	for i := range s.file.wanted.Accounts {
		var listed []cloud.Price
		account := &s.file.wanted.Accounts[i]
		if driver, err := s.driver(ctx, account); err == nil {
			if pricer, can := driver.(cloud.Pricer); can {
				listed, _ = pricer.Prices(ctx)
			}
		}
		books[model.KeyOf(account)] = cost.NewBook(listed, account.Spec.Prices)
	}
	return books, nil
}

func (s *site) warn(fleet *explain.Fleet) {
	sayEach(s.command, "Warning: ", lists.Map(s.file.warnings, manifest.Problem.Error))
	if s.stored == nil && model.Made(s.file.cluster) && len(s.file.cluster.Spec.Addons) == 0 {
		sayf(s.command, "Warning: spec.addons has no network plugin. The Nodes stay NotReady, and this waits, until you install one.")
	}
	for _, pool := range explain.All[v1.Pool](fleet) {
		inFile := slices.ContainsFunc(s.file.Objects, func(o manifest.Object) bool { return explain.RefOf(o.Typed) == explain.RefOf(pool) })
		switch replicas := *model.Either(pool.PoolSpec().Replicas, new(int32(1))); {
		case model.IsRevision(pool):
		case model.Deleting(pool):
			sayf(s.command, "Warning: %s is deleted, and this destroys its servers.", explain.RefOf(pool))
		case !inFile && replicas > 0:
			sayf(s.command, "Warning: %s is not in the file, and stays with its servers. To empty it, apply it with replicas: 0.", explain.RefOf(pool))
		}
	}
}

func (o *upOptions) bringUp(ctx context.Context, s *site) error {
	if s.selfManaged() && o.image != "" {
		// First, as the file may use what only the new version knows.
		if err := s.install(ctx, s.home, o.image); err != nil {
			return err
		}
	}
	if err := s.apply(ctx, s.file.Objects); err != nil {
		return err
	}
	management := s.state.path(kubeconfigFile)
	if !s.selfManaged() {
		management = s.state.path(managementDir, apiserver.KubeconfigFile)
		if err := s.state.runControllers(ctx); err != nil {
			return err
		}
	}
	s.notef("For more, in another terminal: %s", (&clusterFlags{kubeconfig: management}).shell(s.command).Command("drover why dwc/"+s.file.cluster.Name, s.file.Namespace))
	obstacle, timeout := (*explain.Fleet).Obstacle, o.timeout
	if o.stay && !s.selfManaged() {
		obstacle, timeout = noObstacle, 0
	}
	if err := s.awaitReady(ctx, timeout, obstacle); err != nil {
		return err
	}
	if o.image != "" && !s.selfManaged() {
		return s.handOver(ctx, o.image)
	} else if s.selfManaged() {
		return s.saveBackup(ctx)
	}
	return nil
}

// apply stores the Secrets and the ConfigMaps, and then some of the file's objects.
func (s *site) apply(ctx context.Context, objects []manifest.Object) error {
	if err := s.storeContents(ctx); err != nil {
		return err
	}
	fleet, err := s.home.fleet(ctx, allKinds...)
	if err != nil {
		return err
	}
	// A control plane is upgraded before its workers, and nothing finds its account missing.
	turn := func(o manifest.Object) int {
		if pool, isPool := o.Typed.(v1.Pool); isPool && model.IsControlPlane(pool) {
			return -1
		}
		return map[string]int{v1.KindCloudAccount: -3, v1.KindWorkloadCluster: -2}[o.Kind]
	}
	for _, object := range slices.SortedStableFunc(slices.Values(objects), func(a, b manifest.Object) int { return cmp.Compare(turn(a), turn(b)) }) {
		if err := s.home.apply(ctx, object, fleet.Get(explain.RefOf(object.Typed)), s.id()); err != nil {
			return cmp.Or(refusals(object, err).OrNil(), fmt.Errorf("applying %s: %w", object, err))
		}
	}
	return s.retry(ctx, fleet)
}

func (s *site) storeContents(ctx context.Context) error {
	contents, err := s.file.changedContents(ctx, s.home)
	for _, c := range contents {
		if err := s.home.storeContent(ctx, c.Object); err != nil {
			return fmt.Errorf("storing %s: %w", c, err)
		}
	}
	return err
}

// awaitReady also writes the kubeconfig, as soon as the cluster answers.
func (s *site) awaitReady(ctx context.Context, timeout time.Duration, obstacle func(*explain.Fleet) string) error {
	unready, written := time.Now(), false
	return s.follow(ctx, timeout, obstacle, func(fleet *explain.Fleet) (bool, error) {
		cluster, _ := fleet.Get(explain.RefOf(s.file.cluster)).(*v1.WorkloadCluster)
		if cluster == nil {
			return false, errors.New("the WorkloadCluster is gone")
		}
		if !written && model.Condition(cluster.Status.Conditions, v1.ConditionReachable).IsTrue() {
			if err := s.writeKubeconfig(ctx, cluster); err != nil {
				return false, err
			}
			written = true
			s.notef("The cluster answers. Its kubeconfig is %s", s.state.path(kubeconfigFile))
		}
		if !written || fleet.Awaited() != "" {
			unready = time.Now()
		}
		return time.Since(unready) > steadyFor, nil
	})
}

func (s *site) writeKubeconfig(ctx context.Context, cluster *v1.WorkloadCluster) error {
	name := cluster.KubeconfigSecret().Name
	if model.Made(cluster) {
		name = cluster.Name + pki.CASuffix
	}
	var secret corev1.Secret
	err := s.home.Get(ctx, model.Sibling(cluster, name), &secret)
	kubeconfig := secret.Data[workload.KubeconfigKey]
	if err == nil && model.Made(cluster) {
		kubeconfig, err = kubeconfigFrom(&secret, cluster, administrator)
	}
	if err != nil {
		return fmt.Errorf("making a kubeconfig from the Secret %s: %w", name, err)
	}
	return s.state.write(kubeconfigFile, kubeconfig)
}
