package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// volumes returns which volumes are still attached to a drained Node, or nothing. Those of the pods
// that stay, such as a DaemonSet's, will never detach and do not count.
//
// A Node stops listing a volume when its detach starts, and only the VolumeAttachment shows when that ends.
// partial is true if Drover may not read those, and went by the Node alone.
func volumes(ctx context.Context, client kubernetes.Interface, node *corev1.Node, stays func(*corev1.Pod) bool) (cause model.Cause, partial bool, err error) {
	attached, err := attachmentsOf(ctx, client, node.Name)
	if partial = apierrors.IsForbidden(err); err != nil && !partial {
		return cause, false, fmt.Errorf("listing VolumeAttachments: %w", err)
	}
	if len(attached)+len(node.Status.VolumesAttached) == 0 {
		return cause, partial, nil
	}
	staying, err := stayingVolumes(ctx, client, node.Name, stays)
	if err != nil {
		return cause, partial, err
	}
	listed := lists.Map(node.Status.VolumesAttached, func(volume corev1.AttachedVolume) string { return string(volume.Name) })
	// Both lists name the same volumes in different ways, so only one is quoted.
	for _, names := range [][]string{listed, attached} {
		if names = slices.DeleteFunc(names, func(name string) bool { return staying[name] }); len(names) > 0 {
			slices.Sort(names)
			return model.Cause{Reason: v1.ReasonWaitingForVolumes, Message: "waiting for these volumes to detach: " + model.Some(names)}, partial, nil
		}
	}
	return cause, partial, nil
}

// attachmentsOf names the PersistentVolumes that have a VolumeAttachment to a Node. An inline volume has
// no name that could show it to be a staying pod's, so it is left to the Node's own list.
func attachmentsOf(ctx context.Context, client kubernetes.Interface, node string) (names []string, err error) {
	// They cannot be selected by Node.
	list, err := client.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, attachment := range list.Items {
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil && attachment.Spec.NodeName == node {
			names = append(names, *name)
		}
	}
	return names, nil
}

// stayingVolumes returns every name of the volumes of the pods that stay.
func stayingVolumes(ctx context.Context, client kubernetes.Interface, node string, stays func(*corev1.Pod) bool) (map[string]bool, error) {
	pods, err := podsOn(ctx, client, node)
	if err != nil {
		return nil, err
	}
	staying := map[string]bool{}
	for i := range pods {
		if !stays(&pods[i]) {
			continue
		}
		for _, claim := range claimsOf(&pods[i]) {
			names, err := volumeNames(ctx, client, pods[i].Namespace, claim)
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, fmt.Errorf("finding the volume of claim %s/%s: %w", pods[i].Namespace, claim, err)
			}
			for _, name := range names {
				staying[name] = true
			}
		}
	}
	return staying, nil
}

func claimsOf(pod *corev1.Pod) []string {
	var claims []string
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			claims = append(claims, pod.Name+"-"+volume.Name)
		}
	}
	return claims
}

// volumeNames returns the name of a claim's PersistentVolume and, for a CSI volume, the name that a Node lists it under.
func volumeNames(ctx context.Context, client kubernetes.Interface, namespace, name string) ([]string, error) {
	claim, err := client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName == "" {
		return nil, err
	}
	names := []string{claim.Spec.VolumeName}
	volume, err := client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil || volume.Spec.CSI == nil {
		return names, err
	}
	return append(names, fmt.Sprintf("kubernetes.io/csi/%s^%s", volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle)), nil
}
