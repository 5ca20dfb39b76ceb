package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/preview"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
)

func (c *cluster) history(ctx context.Context, pool v1.Pool) (preview.History, error) {
	fleet, err := c.fleet(ctx, v1.KindMachineSet)
	return preview.HistoryOf(pool.(*v1.MachineDeployment), explain.All[*v1.MachineSet](fleet)), err
}

func historyCommand(where *clusterFlags) *cobra.Command {
	var output format
	command := &cobra.Command{Use: "history POOL", Short: "List a pool's revisions, and what each changed"}
	output.addTo(command)
	return poolCommand(where, deploymentKind, command, func(command *cobra.Command, c *cluster, pool v1.Pool) error {
		history, err := c.history(command.Context(), pool)
		if err != nil {
			return err
		}
		return output.show(command, history, where.view(command))
	})
}

func undoCommand(where *clusterFlags) *cobra.Command {
	var number uint32
	command := &cobra.Command{
		Use: "undo POOL", Short: "Go back to an earlier revision",
		Long: `Put an earlier revision's accountName, version, instance and bootstrap back in the
template. Its Machines that are still there stay. Fields that change in place are
not part of a revision, and keep their values. Nor are Secrets: it warns if one
that the user data is made from has changed since that revision.`,
		Example: "  drover rollout undo pool\n  drover rollout undo pool --to-revision 3",
	}
	command.Flags().Uint32Var(&number, "to-revision", 0, "revision to go back to (default: the one before)")
	return poolCommand(where, deploymentKind, command, func(command *cobra.Command, c *cluster, pool v1.Pool) error {
		ref, has := explain.RefOf(pool), pool.PoolSpec().Template.Spec.Blueprint
		history, err := c.history(command.Context(), pool)
		if err != nil {
			return err
		}
		earlier, err := history.Find(int(number))
		if err != nil {
			// The edit that is to be undone may have been one of a Secret.
			if i := slices.IndexFunc(history.Revisions, func(r preview.Revision) bool { return r.Current }); i >= 0 && number == 0 {
				c.sayUserData(command, pool, history.Revisions[i])
			}
			return fmt.Errorf("cannot undo %s: %w", ref, err)
		}
		c.sayUserData(command, pool, earlier)
		if earlier.Current {
			sayf(command, "%s has the template of revision %d already", ref, earlier.Number)
			return nil
		}
		if err := c.change(command.Context(), pool, func(latest client.Object) error {
			template := &latest.(v1.Pool).PoolSpec().Template.Spec
			if revision.Of(template.Blueprint) != revision.Of(has) {
				return fmt.Errorf("someone has just edited %s, so nothing was changed; look at drover rollout history again", ref)
			}
			template.Blueprint = earlier.Template
			return nil
		}); err != nil {
			return err
		}
		sayf(command, "%s is back at the template of revision %d", ref, earlier.Number)
		sayEach(command, "  ", lists.Map(preview.BlueprintEdits(has, earlier.Template), preview.Edit.String))
		sayObstacles(command, c.outlook(command.Context(), pool, nil))
		sayHowToFollow(command, where, pool)
		return nil
	})
}

// sayUserData says where going back to a revision does not bring its user data back, as no Secret is part of one.
func (c *cluster) sayUserData(command *cobra.Command, pool v1.Pool, to preview.Revision) {
	if len(to.Template.Bootstrap.Secrets()) == 0 {
		return
	}
	changes, err := c.userDataChanges(command.Context(), pool, to.Set)
	if err != nil {
		changes = []string{fmt.Sprintf("cannot tell whether Secret %s has changed since revision %d (%v); new servers get what it holds now",
			strings.Join(to.Template.Bootstrap.Secrets(), " or "), to.Number, err)}
	}
	sayEach(command, "Warning: ", changes)
}

func (c *cluster) userDataChanges(ctx context.Context, pool v1.Pool, setName string) ([]string, error) {
	set := &v1.MachineSet{}
	if err := c.Get(ctx, model.Sibling(pool, setName), set); err != nil {
		return nil, err
	}
	cluster := &v1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Spec.ClusterName}}
	secrets, key, err := kube.ReadBootstrap(ctx, c.findSecret, cluster, set.Spec.Template.Spec.Bootstrap)
	return revision.UserDataChanges(set, secrets, key), err
}
