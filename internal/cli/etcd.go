package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/runtime/backups"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/random"
)

func etcdCommand() *cobra.Command {
	where := &clusterFlags{}
	command := &cobra.Command{
		Use: "etcd", Short: "Back up and restore the etcd of a cluster that Drover made", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	where.addTo(command)
	command.AddCommand(etcdSnapshotCommand(where), etcdListCommand(where), etcdRestoreCommand(where))
	return command
}

// backedUpCommand completes a command whose one argument is a cluster that has backups.
func backedUpCommand(where *clusterFlags, command *cobra.Command, work func(*cobra.Command, *cluster, *v1.WorkloadCluster) error) *cobra.Command {
	return targetCommand(where, "a cluster", []string{v1.KindWorkloadCluster}, command, func(command *cobra.Command, c *cluster, target *v1.WorkloadCluster) error {
		switch ref := explain.RefOf(target); {
		case backup.SettingsOf(target) == nil:
			return fmt.Errorf("%s has no backups; they need spec.controlPlane.backup", ref)
		case target.Spec.ID == "" || target.Spec.ClusterUID == "":
			return fmt.Errorf("%s has yet to come up, and so has no backups", ref)
		}
		return work(command, c, target)
	})
}

func (c *cluster) backupSecrets(ctx context.Context, target *v1.WorkloadCluster) (backups.Secrets, error) {
	return backups.ReadSecrets(ctx, c.findSecret, target)
}

func (c *cluster) findSecret(ctx context.Context, key model.Key) (*corev1.Secret, error) {
	return kube.Find[corev1.Secret](ctx, c, key)
}

// awaitCluster follows a cluster until done says so. It exits with ExitUnsettled once the timeout, if any, has passed.
func (c *cluster) awaitCluster(ctx context.Context, target *v1.WorkloadCluster, timeout time.Duration, late string, done func(*v1.WorkloadCluster) (bool, error)) error {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	err := followOne(ctx, c, target, done)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &exitError{ExitUnsettled, fmt.Errorf("after %s, %s", timeout, late)}
	}
	return err
}

func etcdSnapshotCommand(where *clusterFlags) *cobra.Command {
	var timeout time.Duration
	var output format
	command := &cobra.Command{
		Use: "snapshot CLUSTER", Short: "Make a backup now, and wait until it is verified",
		Long: `Have the controller back up etcd now, and wait until it has read the backup back.

It also works after a loss of quorum, if the controller reaches a member that is
left on port 2379. It exits with 3 when the timeout passes.`,
		Example: "  drover etcd snapshot prod",
	}
	command.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait, or 0 for no limit")
	output.addTo(command)
	return backedUpCommand(where, command, func(command *cobra.Command, c *cluster, target *v1.WorkloadCluster) error {
		ctx, request := command.Context(), random.New().ID()
		if !backup.Wanted(target) || backup.Suspended(target) {
			return fmt.Errorf("%s is gone or is being restored, so there is nothing to back up", explain.RefOf(target))
		}
		if err := c.annotate(ctx, target, v1.AnnotationBackUp, request); err != nil {
			return err
		}
		late := "no backup is made yet; see: " + where.shell(command).Command("drover why "+explain.RefOf(target).Arg(), target.Namespace)
		if err := c.awaitCluster(ctx, target, timeout, late, func(latest *v1.WorkloadCluster) (bool, error) {
			// A later request that takes this one's place serves as well.
			asked := latest.Annotations[v1.AnnotationBackUp]
			target = latest
			return asked != "" && latest.Status.Backup.Request == asked, nil
		}); err != nil {
			return err
		}
		status, verdict := target.Status.Backup, model.Condition(target.Status.Conditions, v1.ConditionBackedUp)
		if status.Failures > 0 || status.Last == nil {
			return fmt.Errorf("no backup was made: %s", verdict.Line())
		} else if verdict.IsFalse() {
			complain(command, "Warning: "+verdict.Line())
		}
		return output.print(command.OutOrStdout(), status.Last, func(screen terminal.Screen) string {
			page := terminal.Page{Screen: screen}
			page.Wrap("", fmt.Sprintf("Backup %s is written and verified (%s).", status.Last.Name, explain.Bytes(status.Last.Size)))
			return page.String()
		})
	})
}

func etcdListCommand(where *clusterFlags) *cobra.Command {
	var output format
	command := &cobra.Command{
		Use: "list CLUSTER", Short: "List a cluster's backups, newest first",
		Long: `List a cluster's backups, newest first. It calls the store itself, with the
credentials in the cluster's Secret.`,
		Example: "  drover etcd list prod",
	}
	output.addTo(command)
	return backedUpCommand(where, command, func(command *cobra.Command, c *cluster, target *v1.WorkloadCluster) error {
		secrets, err := c.backupSecrets(command.Context(), target)
		if err != nil {
			return err
		}
		store, problem := secrets.OpenStore(target)
		if !problem.None() {
			return errors.New(problem.Message)
		}
		defer store.Close()
		catalog, err := (&backups.Repository{Store: store}).Catalog(command.Context())
		if err != nil {
			return err
		}
		return output.print(command.OutOrStdout(), catalog, func(screen terminal.Screen) string {
			if len(catalog) == 0 {
				return "There is no backup yet.\n"
			}
			rows := [][]terminal.Cell{terminal.Cells("NAME", "AGE", "VERSION", "SIZE", "STATE")}
			for _, entry := range catalog {
				rows = append(rows, terminal.Cells(entry.Name, explain.Age(entry.Time, time.Now()), entry.Version, explain.Bytes(entry.Size), string(entry.State)))
			}
			return screen.Table(rows)
		})
	})
}
