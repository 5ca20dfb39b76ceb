package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/runtime/kube"
)

// PublishToken creates or renews the Secret of a join token.
func PublishToken(ctx context.Context, api kubernetes.Interface, wanted *corev1.Secret) error {
	secrets := api.CoreV1().Secrets(metav1.NamespaceSystem)
	_, err := secrets.Create(ctx, wanted, metav1.CreateOptions{})
	if taken := err; apierrors.IsAlreadyExists(taken) {
		var existing *corev1.Secret
		switch existing, err = secrets.Get(ctx, wanted.Name, metav1.GetOptions{}); {
		case err != nil:
		case existing.Labels[v1.LabelMachineID] != wanted.Labels[v1.LabelMachineID]:
			// Six characters can collide, and the other token is not ours to overwrite.
			err = taken
		default:
			existing.Data = wanted.Data
			_, err = secrets.Update(ctx, existing, metav1.UpdateOptions{})
		}
	}
	return kube.Wrap(err, "publishing the join token")
}

// RevokeToken removes a Machine's token from the cluster, if it is there.
func RevokeToken(ctx context.Context, api kubernetes.Interface, machineID string) error {
	secrets := api.CoreV1().Secrets(metav1.NamespaceSystem)
	existing, err := secrets.Get(ctx, bootstrap.TokenSecretName(machineID), metav1.GetOptions{})
	if err == nil && existing.Labels[v1.LabelMachineID] == machineID {
		err = secrets.Delete(ctx, existing.Name, metav1.DeleteOptions{})
	}
	return kube.Wrap(client.IgnoreNotFound(err), "revoking the join token")
}
