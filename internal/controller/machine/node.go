package machine

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/drain"
	"drover.dev/drover/internal/runtime/workload"
)

// keepNode gives a live Machine's Node its settings.
func (r *Reconciler) keepNode(ctx context.Context, s *observation, d lifecycle.Decision) (model.Reply, error) {
	wanted := lifecycle.WantedNode(&s.Snapshot, d)
	if wanted != nil && eviction.Marked(d.Node) && !eviction.Marked(wanted) {
		// On a stale view, this would let pods back onto a server whose delete or reboot is on its way.
		if current, err := r.isCurrent(ctx, s); !current {
			return model.Reply{}, err
		}
	}
	return r.patchNode(s, d.Node, wanted), nil
}

// patchNode makes a Node as wanted, which may be nil for no change.
func (*Reconciler) patchNode(s *observation, node, wanted *corev1.Node) model.Reply {
	return workload.UpdateNode(s.workload, s.Machine.UID, node, wanted, s.wake)
}

func (r *Reconciler) drain(s *observation, d lifecycle.Decision) lifecycle.Drain {
	plan := lifecycle.PlanDrain(&s.Snapshot, d)
	if plan.Lookup {
		plan.Wake = s.ask(inventory.Lookup, s.View.Bound.ID)
	}
	if plan.Waiting.None() && lifecycle.MayHaveUnseenNode(&s.Snapshot, d) {
		return plan.AfterLookingForNode(workload.FindNode(s.workload, s.Machine.UID, s.Machine.NodeName(), s.wake))
	}
	if plan.Look == nil {
		return plan
	}
	seen, reply := drain.Pursue(s.workload, r.Clock, s.Machine.UID, *plan.Look, s.wake)
	if reply.Done && seen.Partial && seen.Volumes.None() {
		r.Warn(s.Machine, v1.ReasonPermissionDenied, "Not waiting for detaches that have begun, as Drover may not list VolumeAttachments; apply drover install --workload again")
	}
	return plan.After(&s.Snapshot, d, seen, reply)
}

func (r *Reconciler) deleteNodes(s *observation, d lifecycle.Decision, clearing lifecycle.Clearing) model.Reply {
	if len(clearing.Nodes) == 0 && !clearing.Late {
		return model.Reply{Done: true}
	}
	var goal string
	for _, node := range clearing.Nodes {
		goal += string(node.UID)
	}
	_, reply := workload.Do(s.workload, workload.Call[struct{}]{
		Owner: s.Machine.UID, Name: "delete a Node", Goal: goal, Done: s.wake,
		Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error {
			nodes := slices.Clone(clearing.Nodes)
			if clearing.Late {
				// It may not be in the cache yet.
				if late, err := workload.GetNode(ctx, api, s.Machine.NodeName()); err != nil {
					return err
				} else if late != nil && lifecycle.IsLateNode(&s.Snapshot, d, late) {
					nodes = append(nodes, late)
				}
			}
			for _, node := range nodes {
				if err := workload.DeleteNode(ctx, api, lifecycle.NodePermit(&s.Snapshot, d, node)); err != nil {
					return err
				}
			}
			return nil
		}),
	})
	return reply
}
