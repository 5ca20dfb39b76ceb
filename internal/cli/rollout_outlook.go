package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/preview"
)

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
