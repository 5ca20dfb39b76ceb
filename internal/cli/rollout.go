package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/preview"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

var deploymentKind = []string{v1.KindMachineDeployment}

func rolloutCommand() *cobra.Command {
	var where clusterFlags
	command := &cobra.Command{
		Use: "rollout", Short: "Follow, pause, restart or undo a pool's rollout",
		Long: `Follow, pause, restart or undo a pool's rollout.

POOL is a name, dmd/NAME, or dms/NAME for a MachineSet that is a pool of its own.`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageErrorf("unknown command %q; use status, history, pause, resume, restart or undo", args[0])
			}
			return command.Help()
		},
	}
	where.addTo(command)
	command.AddCommand(rolloutStatusCommand(&where), historyCommand(&where), undoCommand(&where), restartCommand(&where),
		pauseCommand(&where, true, "pause POOL", "Stop replacing outdated Machines; scaling and repair go on"),
		pauseCommand(&where, false, "resume POOL", "Go on with a paused rollout"))
	return command
}

// poolCommand completes a command whose argument is a pool of one of the kinds.
func poolCommand(where *clusterFlags, kinds []string, command *cobra.Command, work func(*cobra.Command, *cluster, v1.Pool) error) *cobra.Command {
	return targetCommand(where, "a pool", kinds, command, func(command *cobra.Command, c *cluster, pool v1.Pool) error {
		if model.IsRevision(pool) {
			return fmt.Errorf("MachineSet %s is only a revision; name its pool, dmd/%s", pool.GetName(), model.ParentOf(pool).Name)
		}
		return work(command, c, pool)
	})
}

func pauseCommand(where *clusterFlags, paused bool, use, short string) *cobra.Command {
	return poolCommand(where, deploymentKind, &cobra.Command{Use: use, Short: short}, func(command *cobra.Command, c *cluster, pool v1.Pool) error {
		outcome := "resumed"
		if paused {
			outcome = "paused; scaling and repair go on"
		}
		err := edit(command.Context(), c, pool.(*v1.MachineDeployment), func(latest *v1.MachineDeployment) {
			if latest.Spec.Paused == paused {
				outcome = map[bool]string{true: "is paused already", false: "is not paused"}[paused]
			}
			latest.Spec.Paused = paused
		})
		if err == nil {
			sayf(command, "%s %s", explain.RefOf(pool), outcome)
		}
		if err == nil && !paused {
			sayObstacles(command, c.outlook(command.Context(), pool, nil))
		}
		return err
	})
}

func restartCommand(where *clusterFlags) *cobra.Command {
	command := &cobra.Command{
		Use: "restart POOL", Short: "Replace every Machine of a pool, within its budget",
		Long: "Replace every Machine of a pool, within its budget, by setting spec.restartAfter\nto the present time.",
	}
	return poolCommand(where, poolKinds, command, func(command *cobra.Command, c *cluster, pool v1.Pool) error {
		// The field holds whole seconds. Rounding down would spare a server, and a time to come would let
		// rollout status find nothing to wait for.
		at := time.Now().Truncate(time.Second).Add(time.Second)
		kube.Wait(command.Context(), clock.RealClock{}, time.Until(at), nil)
		if err := edit(command.Context(), c, pool, func(latest v1.Pool) { latest.PoolSpec().RestartAfter = model.Time(at) }); err != nil {
			return err
		}
		outlook, machines := c.outlook(command.Context(), pool, nil), explain.Plural(int(pool.PoolStatus().Replicas), "Machine")
		if held := outlook.Machines.Held; held > 0 {
			sayf(command, "%s is to replace its %s, but %d must wait", explain.RefOf(pool), machines, held)
		} else {
			sayf(command, "%s will replace its %s", explain.RefOf(pool), machines)
		}
		sayObstacles(command, outlook)
		sayHowToFollow(command, where, pool)
		return nil
	})
}

func sayHowToFollow(command *cobra.Command, where *clusterFlags, pool v1.Pool) {
	ref, next := explain.RefOf(pool), "To follow it: %s"
	verb := "status"
	if model.RolloutPaused(pool) {
		verb, next = "resume", "It is paused. To go on: %s"
	}
	sayf(command, next, where.shell(command).Command("drover rollout "+verb+" "+ref.Arg(), ref.Namespace))
}

// outlook says what will come of a change that was just made to a pool or, unless that is nil, to one of its Machines.
// The change stands even if that cannot be told.
func (c *cluster) outlook(ctx context.Context, pool v1.Pool, only *v1.Machine) *preview.Object {
	objects, _, err := c.list(ctx, allKinds, client.InNamespace(pool.GetNamespace()))
	fleet := explain.NewFleet(objects)
	latest, exists := fleet.Get(explain.RefOf(pool)).(v1.Pool)
	if err != nil || !exists {
		why := cmp.Or(err, errors.New("the pool is gone"))
		return &preview.Object{Machines: &preview.Machines{}, Warnings: []string{"What may hold this back was not checked: " + why.Error()}}
	}
	outlook := preview.Outlook(fleet, latest, time.Now())
	if machines := outlook.Machines; only != nil {
		machines.Drains = slices.DeleteFunc(machines.Drains, func(node string) bool { return only.Status.NodeRef == nil || only.Status.NodeRef.Name != node })
		if !slices.ContainsFunc(machines.Waiting, func(held preview.Removal) bool { return held.Machine == only.Name }) {
			machines.Blocked = nil
		}
	}
	outlook.Warnings = append(outlook.Warnings, c.drainWarnings(ctx, fleet, outlook)...)
	return outlook
}

func sayObstacles(command *cobra.Command, outlook *preview.Object) {
	if blocked := outlook.Machines.Blocked; blocked != nil && blocked.Reason == v1.ReasonReverted {
		sayf(command, "Note: %s", blocked.Message)
	} else if blocked != nil {
		sayf(command, "Blocked by %s: %s", blocked.Reason, blocked.Message)
	}
	sayEach(command, "Warning: ", outlook.Warnings)
}
