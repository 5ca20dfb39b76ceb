package machine

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/drain"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// patchNode makes a Node as wanted, which may be nil for no change.
func (r *Reconciler) patchNode(s *observation, node, wanted *corev1.Node) model.Reply {
	if wanted == nil || kube.Equal(node, wanted) {
		return model.Reply{Done: true}
	}
	// Taints are one list, so the patch is conditional, lest it undo another's.
	patch := client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{})
	_, reply := workload.Do(s.workload, workload.Call[struct{}]{
		Owner: s.Machine.UID, Name: "update a Node", Version: node.ResourceVersion, Done: s.wake,
		Goal: model.Digest(wanted.Labels) + model.Digest(wanted.Annotations) + model.Digest(wanted.Spec),
		Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error {
			data, err := patch.Data(wanted)
			if err == nil {
				_, err = api.CoreV1().Nodes().Patch(ctx, wanted.Name, patch.Type(), data, metav1.PatchOptions{})
			}
			if err != nil {
				return fmt.Errorf("updating Node %s: %w", wanted.Name, err)
			}
			return nil
		}),
	})
	return reply
}

func (r *Reconciler) drain(s *observation, d lifecycle.Decision) lifecycle.Drain {
	plan := lifecycle.PlanDrain(&s.Snapshot, d)
	if !plan.Look {
		return plan
	}
	node, skipPods := d.Node, plan.Steps.DrainEnded != nil
	seen, reply := workload.Do(s.workload, workload.Call[eviction.Progress]{
		Owner: s.Machine.UID, Name: "drain a Node", Goal: fmt.Sprint(node.UID, skipPods), Recheck: plan.Recheck, Done: s.wake,
		Run: func(ctx context.Context, api kubernetes.Interface) (eviction.Progress, error) {
			return drain.Step(ctx, api, node, skipPods, r.Clock.Now())
		},
	})
	if reply.Done && seen.Partial && seen.Volumes.None() {
		r.Warn(s.Machine, v1.ReasonPermissionDenied, "Not waiting for detaches that have begun, as Drover may not list VolumeAttachments; apply drover install --workload again")
	}
	return plan.After(&s.Snapshot, d, seen, reply)
}

func (r *Reconciler) deleteNodes(s *observation, d lifecycle.Decision, clearing lifecycle.Clearing) model.Reply {
	if len(clearing.Nodes) == 0 && !clearing.Late {
		return model.Reply{Done: true}
	}
	_, reply := workload.Do(s.workload, workload.Call[struct{}]{
		Owner: s.Machine.UID, Name: "delete a Node", Goal: model.Digest(clearing.Nodes), Done: s.wake,
		Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error {
			nodes := slices.Clone(clearing.Nodes)
			if clearing.Late {
				// It may not be in the cache yet.
				switch late, err := api.CoreV1().Nodes().Get(ctx, s.Machine.Name, metav1.GetOptions{}); {
				case apierrors.IsNotFound(err):
				case err != nil:
					return fmt.Errorf("looking for Node %s: %w", s.Machine.Name, err)
				case lifecycle.IsLateNode(&s.Snapshot, d, late):
					nodes = append(nodes, v1.NodeRef{Name: late.Name, UID: late.UID})
				}
			}
			for _, node := range nodes {
				if err := workload.DeleteNode(ctx, api, node); err != nil {
					return err
				}
			}
			return nil
		}),
	})
	return reply
}
