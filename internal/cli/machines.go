package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/remediation"
	"drover.dev/drover/internal/runtime/kube"
)

var machineKind = []string{v1.KindMachine}

func replaceCommand() *cobra.Command {
	var where clusterFlags
	command := &cobra.Command{
		Use: "replace MACHINE", Short: "Replace one Machine, its successor first",
		Long: `Have a Machine's pool bring up a successor, and then drain and delete the Machine.
Neither a pause of the rollout nor a maintenance window holds that back.`,
		Example: "  drover replace pool-4xq2b",
	}
	where.addTo(command)
	return targetCommand(&where, "a Machine", machineKind, command, func(command *cobra.Command, c *cluster, machine *v1.Machine) error {
		ctx, ref := command.Context(), explain.RefOf(machine)
		pool, err := kube.PoolOf(ctx, c, machine)
		switch {
		case err != nil:
			return err
		case model.Deleting(machine):
			return fmt.Errorf("%s is being deleted already; see: %s", ref, where.shell(command).Command("drover why "+ref.Arg(), ref.Namespace))
		case pool == nil:
			return fmt.Errorf("%s has no pool to make a successor; delete it and apply it again", ref)
		case machine.Annotations[v1.AnnotationKeptUntil] != "":
			return fmt.Errorf("%s has been replaced, and is only kept for inspection; delete it when you are done", ref)
		}
		if err := c.annotate(ctx, machine, v1.AnnotationReplaceMachine, "true"); err != nil {
			return err
		}
		order := "its successor first"
		if pool.PoolSpec().Replicas != nil && plan.PoolOf(pool).MaxSurge == 0 {
			order = "and goes before its successor comes, as maxSurge is 0"
		}
		sayf(command, "%s will be replaced, %s", ref, order)
		sayObstacles(command, c.outlook(ctx, pool, machine))
		sayf(command, "To follow it: %s", where.shell(command).Command("drover status --watch", ref.Namespace))
		return nil
	})
}

func rebootCommand() *cobra.Command {
	var where clusterFlags
	command := &cobra.Command{
		Use: "reboot MACHINE", Short: "Drain one Machine, and reboot it",
		Long: `Have a Machine's Node drained, its server rebooted, and the Node uncordoned once it
is back. A Node that is silent cannot be drained, and is rebooted at once.
If you run this for several Machines, each pool takes them in turn.`,
		Example: "  drover reboot pool-4xq2b",
	}
	where.addTo(command)
	return targetCommand(&where, "a Machine", machineKind, command, func(command *cobra.Command, c *cluster, machine *v1.Machine) error {
		ref, why := explain.RefOf(machine), where.shell(command).Command("drover why "+explain.RefOf(machine).Arg(), machine.Namespace)
		switch {
		case model.Deleting(machine):
			return fmt.Errorf("%s is being deleted; see: %s", ref, why)
		case machine.Spec.ProviderID == "" || machine.Status.FailureReason != "":
			return fmt.Errorf("%s has no server that has started; see: %s", ref, why)
		case machine.Annotations[v1.AnnotationKeptUntil] != "":
			return fmt.Errorf("%s is only kept for inspection; reboot it in the cloud's own console", ref)
		case machine.Status.Instance.Untagged:
			return fmt.Errorf("the server of %s has lost Drover's tags, so Drover does not reboot it; see: %s", ref, why)
		case remediation.RebootPending(machine):
			sayf(command, "%s is waiting for its reboot already. To see why: %s", ref, why)
			return nil
		}
		home, _ := kube.Find[v1.WorkloadCluster](command.Context(), c, model.Sibling(machine, machine.Spec.ClusterName)) // It is only for a note.
		if err := c.annotate(command.Context(), machine, v1.AnnotationReboot, remediation.RebootRequest(machine, time.Now())); err != nil {
			return err
		}
		if cause := cmp.Or(model.Paused(home), model.Trouble(machine)); !cause.None() {
			sayf(command, "Note: %s: %s", cause.Reason, cause.Message)
		}
		sayf(command, "%s will be drained and rebooted. To follow it: %s", ref, why)
		return nil
	})
}

func retryCommand() *cobra.Command {
	var where clusterFlags
	kinds := []string{v1.KindMachineDeployment, v1.KindMachineSet, v1.KindMachine}
	command := &cobra.Command{
		Use: "retry POOL", Short: "End a pool's backoff, so that it tries again now",
		Long: `End a pool's backoffs, for creates and for replacements. Use it after a fix that
Drover cannot see, such as a higher quota. An edit of the template or of a Secret
does the same by itself. Given a Machine, it retries the Machine's pool, or the
Machine if it has none. A pool that has reverted tries its template again.`,
		Example: "  drover retry pool",
	}
	where.addTo(command)
	targetCommand(&where, "a pool", kinds, command, func(command *cobra.Command, c *cluster, object client.Object) error {
		ctx := command.Context()
		pool, err := kube.FindPool(ctx, c, model.ParentOf(object))
		if err != nil {
			return err
		} else if pool != nil {
			object = pool
		}
		if err := c.annotate(ctx, object, v1.AnnotationRetry, time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
		sayf(command, "%s will try again now, if it was backing off or had reverted", explain.RefOf(object))
		return nil
	})
	command.ValidArgsFunction = where.completeTargets(poolKinds...)
	return command
}

func abandonCommand() *cobra.Command {
	var where clusterFlags
	var yes consent
	command := &cobra.Command{
		Use: "abandon MACHINE", Short: "Let go of a deleted Machine whose deletion can never finish",
		Long: `Let a deleted Machine go without waiting for its drain, its server or its Node,
as when the cloud account is closed. It says what will be left, and asks first.`,
		Example: "  drover abandon pool-4xq2b",
	}
	yes.addTo(command)
	where.addTo(command)
	return targetCommand(&where, "a Machine", machineKind, command, func(command *cobra.Command, c *cluster, machine *v1.Machine) error {
		ctx, ref := command.Context(), explain.RefOf(machine)
		if !model.Deleting(machine) {
			return fmt.Errorf("%s is not being deleted; delete it first, and abandon it only if that cannot finish", ref)
		}
		account, err := kube.Find[v1.CloudAccount](ctx, c, model.Sibling(machine, machine.Spec.AccountName))
		if err != nil {
			return err
		}
		cause := model.Trouble(machine)
		sayf(command, "%s was deleted %s ago, and shows %s: %s", ref, explain.Age(machine.DeletionTimestamp.Time, time.Now()), cause.Reason, cause.Message)
		sayf(command, "If you abandon it:")
		sayEach(command, "  - ", explain.Abandoning(machine, account))
		if err := yes.ask(command, "Abandon it?"); err != nil {
			return err
		}
		if err := c.annotate(ctx, machine, v1.AnnotationAbandon, "true"); client.IgnoreNotFound(err) != nil {
			return err
		}
		sayf(command, "%s abandoned", ref)
		if attempt := machine.Spec.Attempt; attempt != nil && attempt.InstanceID != "" && machine.Launched() {
			sayf(command, "Server %s may still run, and is yours to delete.", attempt.InstanceID)
		}
		return nil
	})
}
