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
	"drover.dev/drover/internal/kube"
)

// Volumes returns which volumes are still attached to a drained Node, or nothing. Those of the pods
// that stay, such as a DaemonSet's, will never detach and do not count.
func Volumes(ctx context.Context, client kubernetes.Interface, node *corev1.Node) (kube.Cause, error) {
	if len(node.Status.VolumesAttached) == 0 {
		return kube.Cause{}, nil
	}
	pods, err := podsOn(ctx, client, node.Name)
	if err != nil {
		return kube.Cause{}, err
	}
	staying := map[corev1.UniqueVolumeName]bool{}
	for i := range pods {
		if !stays(&pods[i]) {
			continue
		}
		for _, claim := range claimsOf(&pods[i]) {
			name, err := attachedName(ctx, client, pods[i].Namespace, claim)
			if err != nil && !apierrors.IsNotFound(err) {
				return kube.Cause{}, fmt.Errorf("finding the volume of claim %s/%s: %w", pods[i].Namespace, claim, err)
			}
			staying[name] = true
		}
	}
	var attached []string
	for _, volume := range node.Status.VolumesAttached {
		if !staying[volume.Name] {
			attached = append(attached, string(volume.Name))
		}
	}
	if len(attached) == 0 {
		return kube.Cause{}, nil
	}
	slices.Sort(attached)
	return kube.Cause{Reason: v1.ReasonWaitingForVolumes, Message: "waiting for these volumes to detach: " + kube.Some(attached)}, nil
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

// attachedName returns the name under which a Node lists the CSI volume of a claim.
func attachedName(ctx context.Context, client kubernetes.Interface, namespace, name string) (corev1.UniqueVolumeName, error) {
	claim, err := client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName == "" {
		return "", err
	}
	volume, err := client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil || volume.Spec.CSI == nil {
		return "", err
	}
	return corev1.UniqueVolumeName(fmt.Sprintf("kubernetes.io/csi/%s^%s", volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle)), nil
}
