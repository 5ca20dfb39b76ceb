package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/recovery"
	"drover.dev/drover/internal/runtime/archive"
	"drover.dev/drover/internal/runtime/workload"
)

func downCommand() *cobra.Command {
	var o siteFlags
	var lost bool
	command := &cobra.Command{
		Use: "down -f FILE", Short: "Destroy a cluster that drover up has made", Args: cobra.NoArgs,
		Long: `Destroy the cluster that a file describes: its servers, and what Drover has built
for it. It lists them, and asks. What was borrowed or is someone else's stays.

If the cluster manages itself, its objects first move back to the state folder.
At the end that folder is removed. If this is cut short, run it again.`,
		Example: "  drover down -f cluster.yaml",
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := o.read(command)
			if err != nil {
				return err
			}
			return s.use(command.Context(), func(ctx context.Context) error { return s.down(ctx, lost) })
		},
	}
	o.addTo(command)
	command.Flags().BoolVar(&lost, "lost", false, "the cluster's objects are lost: destroy what carries its id, without draining any Node")
	return command
}

// teardown is what down has found, and has been allowed to destroy.
type teardown struct {
	stored   *bundle.Bundle
	accounts []v1.CloudAccount
	// doomed and retained are the servers with the cluster's id.
	doomed, retained []cloud.Instance
	// unlisted names the Machines whose servers the listing lacks, which may only be stale.
	unlisted []string
}

func (s *site) down(ctx context.Context, lost bool) error {
	t, err := s.survey(ctx)
	if err != nil {
		return err
	}
	forgotten := s.stored == nil && len(t.stored.Accounts) == 0
	switch {
	case s.stored == nil && len(t.doomed) > 0 && !lost:
		s.listServers(t.doomed)
		return fmt.Errorf("these servers are the cluster's, and %s has no record of it; pass the right --state, or if no Drover has its objects any more, --lost", s.state.dir)
	case s.stored == nil && !lost && s.state.has(kubeconfigFile, backupFile) && forgotten:
		return fmt.Errorf("%s has the kubeconfig or the backup of a cluster whose objects are elsewhere, and these credentials list none of its servers; if the cluster is gone, pass --lost", s.state.dir)
	case s.stored == nil && !lost:
		if forgotten && s.file.cluster.Spec.Infrastructure != nil {
			sayf(s.command, "There is no record of this cluster. If one was lost, --lost looks for its network too.")
		}
		return s.leave(t)
	}
	if s.stored == nil {
		if err := s.refuseManaged(ctx, t); err != nil {
			return err
		}
	}
	s.sayTeardown(t)
	if err := s.yes.ask(s.command, fmt.Sprintf("Destroy cluster %s and all data on it?", s.file.cluster.Name)); err != nil {
		return err
	}
	sayf(s.command, "")
	if err := s.destroy(ctx, t); err != nil {
		s.sayWhatIsLeft(ctx, "To go on, run this again.")
		return err
	}
	return s.leave(t)
}

func (s *site) survey(ctx context.Context) (t teardown, err error) {
	if t.stored, err = s.home.gather(ctx, ""); err != nil {
		return t, err
	}
	for i := range t.stored.Clusters {
		if other := model.KeyOf(&t.stored.Clusters[i]); other != model.KeyOf(s.file.cluster) {
			return t, fmt.Errorf("the cluster also manages WorkloadCluster %s, which would lose its objects; move or delete that first", other)
		}
	}
	if t.stored = t.stored.In(s.file.Namespace); s.stored != nil && s.stored.Spec.Paused {
		return t, errors.New("the cluster has spec.paused set, which holds every delete; apply it without that first")
	}
	// The stored accounts are those that the servers were made with.
	if t.accounts = t.stored.Accounts; len(t.accounts) == 0 {
		t.accounts = s.file.wanted.Accounts
	}
	if err := errors.Join(s.file.lacking(ctx, s.home, &bundle.Bundle{Accounts: t.accounts}), s.home.gatherNeeds(ctx, t.stored, t.stored)); err != nil {
		return t, err
	}
	if err := s.refuseOtherAccount(ctx, t.accounts, t.stored); err != nil {
		return t, err
	}
	servers, err := s.servers(ctx, t.accounts)
	for i := range t.stored.Machines {
		if m := &t.stored.Machines[i]; m.Launched() && !slices.ContainsFunc(servers, func(server cloud.Instance) bool { return server.Owner.Machine == string(m.Spec.ID) }) {
			t.unlisted = append(t.unlisted, m.Name)
		}
	}
	t.retained = lists.Filter(servers, t.retains)
	t.doomed = slices.DeleteFunc(servers, t.retains)
	return t, err
}

func (t teardown) retains(server cloud.Instance) bool {
	return slices.ContainsFunc(t.stored.Machines, func(m v1.Machine) bool {
		return string(m.Spec.ID) == server.Owner.Machine && m.Spec.DeletionPolicy == v1.DeletionRetain
	}) || slices.ContainsFunc(t.accounts, func(a v1.CloudAccount) bool { return slices.Contains(inventory.Retained(&a), server.ID) })
}

func (s *site) sayTeardown(t teardown) {
	if s.selfManaged() {
		sayf(s.command, "The cluster manages itself, so its objects first move to %s.", s.state.dir)
	}
	if len(t.unlisted) > 0 {
		sayf(s.command, "The cloud does not list the servers of %s. Those that still exist are destroyed.", strings.Join(t.unlisted, ", "))
	}
	if len(t.doomed)+len(t.unlisted) == 0 {
		sayf(s.command, "The cluster has no server.")
	} else if len(t.doomed) > 0 {
		sayf(s.command, "This destroys %s:", explain.Plural(len(t.doomed), "server"))
		s.listServers(t.doomed)
	}
	if parts := explain.InfrastructureOf(model.Either(s.stored, s.file.cluster)); parts != "" {
		sayf(s.command, "This removes %s.", parts)
	}
	if len(t.retained) > 0 {
		sayf(s.command, "These keep running, as their deletionPolicy is Retain:")
		s.listServers(t.retained)
	}
	if model.Made(s.file.cluster) && len(t.doomed) > 0 {
		sayf(s.command, "Load balancers and volumes that the cluster's own Services and claims have made stay. Delete those in the cluster first.")
	}
}

func (s *site) destroy(ctx context.Context, t teardown) error {
	if s.selfManaged() {
		if err := s.mover(s.home, s.state.cluster).run(ctx); err != nil {
			return err
		}
		s.home = s.state.cluster
	}
	if err := s.keepBackupKey(t.stored); err != nil {
		return err
	}
	if err := s.recall(ctx, t); err != nil {
		return err
	}
	if err := s.state.runControllers(ctx); err != nil {
		return err
	}
	err := s.follow(ctx, s.timeout, (*explain.Fleet).TeardownObstacle, func(fleet *explain.Fleet) (bool, error) {
		// Until the Lease is ours, a deleted Machine would leave its server.
		if slices.ContainsFunc(explain.All[*v1.WorkloadCluster](fleet), leaseUndecided) {
			return false, nil
		}
		if err := s.deleteNext(ctx, fleet, t); err != nil {
			return false, err
		}
		if len(explain.All[*v1.Machine](fleet)) > 0 {
			return false, nil
		}
		// With a kubeconfig and no objects, the next run would take the cluster for one that manages itself.
		return len(explain.All[*v1.WorkloadCluster](fleet)) == 0, os.RemoveAll(s.state.path(kubeconfigFile))
	})
	if err != nil {
		return err
	}
	return s.confirmGone(ctx, t)
}

func (s *site) deleteNext(ctx context.Context, fleet *explain.Fleet, t teardown) error {
	doomed, orphans := fleet.NextToDelete(func(id string) bool {
		return slices.ContainsFunc(t.doomed, func(server cloud.Instance) bool { return server.ID == id })
	})
	for account, request := range orphans {
		if err := s.home.annotate(ctx, account, v1.AnnotationDeleteOrphans, request); err != nil {
			return err
		}
	}
	for _, object := range doomed {
		if err := client.IgnoreNotFound(s.home.Delete(ctx, object.(client.Object))); err != nil {
			return err
		}
	}
	for _, cluster := range fleet.ToDeclareGone() {
		if err := edit(ctx, s.home, cluster, func(latest *v1.WorkloadCluster) { latest.Spec.Gone = true }); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func leaseUndecided(cluster *v1.WorkloadCluster) bool {
	reason := model.Condition(cluster.Status.Conditions, v1.ConditionReachable).Reason
	return !model.Deleting(cluster) && (reason == "" || reason == v1.ReasonConnecting || !model.Displaced(cluster).None())
}

// idOf is the cluster's id, which only its servers know if the objects are lost.
func (s *site) idOf(t teardown) v1.ID {
	if s.stored == nil && len(t.doomed) > 0 {
		return v1.ID(t.doomed[0].Owner.Cluster)
	}
	return s.id()
}

// refuseManaged watches the Lease of a cluster that seems lost. A Drover that still has it would make its servers again.
func (s *site) refuseManaged(ctx context.Context, t teardown) error {
	kubeconfig, err := os.ReadFile(s.state.path(kubeconfigFile))
	if ref := s.file.cluster.Spec.KubeconfigSecretRef; err != nil && ref != nil {
		var secret corev1.Secret
		err = s.file.over(s.home).Get(ctx, model.Sibling(s.file.cluster, ref.Name), &secret)
		kubeconfig = secret.Data[workload.KubeconfigKey]
	}
	if err != nil || !renewed(ctx, kubeconfig, recovery.LeaseName(s.idOf(t))) {
		return ctx.Err()
	}
	return fmt.Errorf("a Drover still manages this cluster, and would make its servers again; nothing was changed\n"+
		"  Delete its objects there, or fetch them: drover move --kubeconfig FILE -n %s --to-state %s", s.file.Namespace, quoted(s.state.dir))
}

// renewed reports whether a Lease is seen to change. A cluster that does not answer cannot tell.
func renewed(ctx context.Context, kubeconfig []byte, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*recovery.RenewEvery/2)
	defer cancel()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return false
	}
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return false
	}
	var first string
	return poll(ctx, func() (bool, error) {
		lease, err := api.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		first = cmp.Or(first, lease.ResourceVersion)
		return lease.ResourceVersion != first, nil
	}) == nil
}

// recall gives the controllers the latest credentials and, if the objects are lost, a cluster with the servers' id.
func (s *site) recall(ctx context.Context, t teardown) error {
	if s.stored != nil {
		return s.apply(ctx, nil)
	}
	id := s.idOf(t)
	if err := s.apply(ctx, slices.DeleteFunc(slices.Clone(s.file.Objects), func(o manifest.Object) bool { return o.Kind != v1.KindCloudAccount })); err != nil {
		return err
	}
	s.stored = &v1.WorkloadCluster{ObjectMeta: s.file.named(s.file.cluster.Name), Spec: *s.file.cluster.Spec.DeepCopy()}
	s.stored.Spec.ID, s.stored.Spec.Gone, s.stored.Spec.Paused = id, true, false
	if plane := s.stored.Spec.ControlPlane; plane != nil {
		plane.Backup = nil
	}
	if built := s.stored.Spec.Infrastructure; built != nil {
		built.Bastion = nil
	}
	return s.home.Create(ctx, s.stored)
}

// keepBackupKey comes before the first delete, as the backups outlast the cluster and the state.
func (s *site) keepBackupKey(stored *bundle.Bundle) error {
	for _, secret := range stored.Secrets {
		if s.stored != nil && backup.SettingsOf(s.stored) != nil && secret.Name == backup.KeySecret(s.stored).Name {
			return s.state.write(strings.Replace(backupKeyFiles, "*", string(s.id()), 1), secret.Data[archive.KeyField])
		}
	}
	return nil
}

// confirmGone asks the clouds themselves, before the only record of the cluster is removed.
func (s *site) confirmGone(ctx context.Context, t teardown) error {
	left, err := s.servers(ctx, t.accounts)
	if left = slices.DeleteFunc(left, t.retains); err != nil {
		return err
	} else if len(left) > 0 {
		s.listServers(left)
		return errors.New("these servers still carry the cluster's id; to destroy them, run this again with --lost")
	}
	fleet, err := s.home.fleet(ctx, v1.KindCloudAccount)
	if err != nil {
		return err
	}
	for _, account := range explain.All[*v1.CloudAccount](fleet) {
		for _, create := range account.Status.UnsettledCreates {
			sayf(s.command, "Warning: the create for Machine %s was never confirmed. If its server shows later, run this again with --lost.", create.MachineName)
		}
	}
	for i := range t.accounts {
		resources, err := s.resources(ctx, &t.accounts[i])
		if err != nil {
			sayf(s.command, "Warning: CloudAccount %s cannot be searched for volumes and networks that are left: %s", t.accounts[i].Name, cloud.Classify(err).Message)
		}
		for _, resource := range resources {
			if owner := resource.Owner; owner.Cluster == string(s.id()) && !slices.ContainsFunc(t.retained, func(server cloud.Instance) bool { return server.Owner.Machine == owner.Machine }) {
				sayf(s.command, "Warning: the %s %s (%s) was the cluster's, and may still be billed. It is yours to delete.", resource.Kind, resource.Name, resource.ID)
			}
		}
	}
	return nil
}

func (s *site) leave(t teardown) error {
	kept, err := s.state.erase()
	if err != nil {
		return fmt.Errorf("cannot remove the state folder: %w", err)
	}
	if len(t.retained) > 0 {
		sayf(s.command, "Cluster %s is gone, but for its %s.", s.file.cluster.Name, explain.Plural(len(t.retained), "retained server"))
	} else {
		sayf(s.command, "Cluster %s is gone, and no server carries its id.", s.file.cluster.Name)
	}
	for _, path := range kept {
		sayf(s.command, "Its backups stay in their bucket, and %s has their key.", path)
	}
	return nil
}
