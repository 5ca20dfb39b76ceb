package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/runtime/kube"
)

// Admission is what a cluster needs before one member can join it.
type Admission struct {
	// Configuration is kubeadm's ClusterConfiguration, from which the member takes its version and its flags.
	Configuration []byte
	// Bindings are those that its version needs, which only kubeadm upgrade would add.
	Bindings []rbacv1.ClusterRoleBinding
	Roots    pki.Roots
	Key      []byte
	// Adopted is true while the cluster has members that someone else set up.
	Adopted bool
}

// Admit prepares the cluster. The roots come last, so that no join gets far on an older configuration.
func Admit(ctx context.Context, api kubernetes.Interface, admission Admission) error {
	configMaps := api.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	config, err := configMaps.Get(ctx, "kubeadm-config", metav1.GetOptions{})
	if err == nil && admission.Adopted {
		if err := bootstrap.Fits([]byte(config.Data["ClusterConfiguration"]), admission.Configuration); err != nil {
			// It shows, and backs off, as the cluster's own refusals do.
			return apierrors.NewBadRequest(err.Error())
		}
	}
	if err == nil && config.Data["ClusterConfiguration"] != string(admission.Configuration) {
		config.Data = map[string]string{"ClusterConfiguration": string(admission.Configuration)}
		_, err = configMaps.Update(ctx, config, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("updating ConfigMap kubeadm-config: %w", err)
	}
	for _, binding := range admission.Bindings {
		if _, err := api.RbacV1().ClusterRoleBindings().Create(ctx, &binding, metav1.CreateOptions{}); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating ClusterRoleBinding %s: %w", binding.Name, err)
		}
	}
	if err := allowDownload(ctx, api); err != nil {
		return err
	}
	sealed := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: pki.SealedSecret, Namespace: metav1.NamespaceSystem}}
	if sealed.Data, err = admission.Roots.Seal(admission.Key); err != nil {
		return err
	}
	secrets := api.CoreV1().Secrets(metav1.NamespaceSystem)
	if _, err = secrets.Create(ctx, sealed, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(ctx, sealed, metav1.UpdateOptions{})
	}
	return kube.Wrap(err, "writing Secret %s", pki.SealedSecret)
}

// allowDownload lets a join token read the sealed roots. An adopted cluster's init may never have uploaded any.
func allowDownload(ctx context.Context, api kubernetes.Interface) error {
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm:" + pki.SealedSecret}
	_, roleErr := api.RbacV1().Roles(meta.Namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{pki.SealedSecret}},
	}}, metav1.CreateOptions{})
	_, bindingErr := api.RbacV1().RoleBindings(meta.Namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
		Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: bootstrap.NodeGroup}},
	}, metav1.CreateOptions{})
	err := errors.Join(client.IgnoreAlreadyExists(roleErr), client.IgnoreAlreadyExists(bindingErr))
	return kube.Wrap(err, "creating Role %s", meta.Name)
}

// Unseal removes the sealed roots, after which no member's user data is of any use.
func Unseal(ctx context.Context, api kubernetes.Interface) error {
	err := api.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, pki.SealedSecret, metav1.DeleteOptions{})
	return kube.Wrap(client.IgnoreNotFound(err), "deleting Secret %s", pki.SealedSecret)
}

// RevokeInitTokens removes the two tokens that kubeadm init leaves: Drover's, and the one that owns the sealed roots.
func RevokeInitTokens(ctx context.Context, api kubernetes.Interface, token bootstrap.Token) error {
	secrets, names := api.CoreV1().Secrets(metav1.NamespaceSystem), []string{token.SecretName()}
	sealed, err := secrets.Get(ctx, pki.SealedSecret, metav1.GetOptions{})
	if err == nil {
		for _, owner := range sealed.OwnerReferences {
			names = append(names, owner.Name)
		}
	}
	for _, name := range slices.Backward(names) {
		err = errors.Join(client.IgnoreNotFound(err), client.IgnoreNotFound(secrets.Delete(ctx, name, metav1.DeleteOptions{})))
	}
	return kube.Wrap(err, "revoking the tokens of kubeadm init")
}

// ComponentPods returns the mirror pods of a control plane's components.
func ComponentPods(ctx context.Context, api kubernetes.Interface) ([]corev1.Pod, error) {
	pods, err := api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane", Limit: pageSize})
	if err != nil {
		return nil, fmt.Errorf("listing the control plane's pods: %w", err)
	}
	return pods.Items, nil
}
