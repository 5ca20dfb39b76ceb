package workload

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/runtime/kube"
)

// PatchNode makes a Node as wanted. It fails on a later Node of the name and, as taints are one list, if it would undo another's.
func PatchNode(ctx context.Context, api kubernetes.Interface, node, wanted *corev1.Node) error {
	if kube.Equal(node, wanted) {
		return nil
	}
	before := *node
	if before.UID = ""; !kube.Equal(node.Spec.Taints, wanted.Spec.Taints) {
		before.ResourceVersion = ""
	}
	data, err := client.MergeFrom(&before).Data(wanted)
	if err == nil {
		_, err = api.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, data, metav1.PatchOptions{})
	}
	return kube.Wrap(err, "updating Node %s", node.Name)
}

// UpdateNode is PatchNode in the background. wanted may be nil for no change.
func UpdateNode(c *Cluster, owner types.UID, node, wanted *corev1.Node, done func()) model.Reply {
	if wanted == nil || kube.Equal(node, wanted) {
		return model.Reply{Done: true}
	}
	_, reply := Do(c, Call[struct{}]{
		Owner: owner, Name: "update a Node", Version: node.ResourceVersion, Done: done,
		Goal: model.Digest(wanted.Labels) + model.Digest(wanted.Annotations) + model.Digest(wanted.Spec),
		Run:  Errand(func(ctx context.Context, api kubernetes.Interface) error { return PatchNode(ctx, api, node, wanted) }),
	})
	return reply
}

// FindNode asks the cluster itself for a Node, in the background. The cache stands still for the first seconds of a partition.
func FindNode(c *Cluster, owner types.UID, name string, done func()) (*corev1.Node, model.Reply) {
	return Do(c, Call[*corev1.Node]{
		Owner: owner, Name: "look for a Node", Goal: name, Recheck: 5 * time.Second, Done: done,
		Run: func(ctx context.Context, api kubernetes.Interface) (*corev1.Node, error) {
			return GetNode(ctx, api, name)
		},
	})
}

// GetNode returns the Node of that name, or nil.
func GetNode(ctx context.Context, api kubernetes.Interface, name string) (*corev1.Node, error) {
	switch node, err := api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("looking for Node %s: %w", name, err)
	default:
		return node, nil
	}
}

// DeleteNode deletes the very Node of a permit, and spares a later one of the same name.
func DeleteNode(ctx context.Context, api kubernetes.Interface, permit destroy.Permit) error {
	node, permitted := permit.Node()
	if !permitted {
		return nil
	}
	err := api.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &node.UID}}) //nolint:forbidigo // It has the permit.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting Node %s: %w", node.Name, err)
	}
	return nil
}
