// Package bootstrap makes what a server needs to become a Node: a join token and user data.
package bootstrap

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math/big"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	// TokenLife is how long a token lasts if Drover stops renewing it.
	TokenLife = 15 * time.Minute
	// RenewBefore is how long before its expiry a token is renewed.
	RenewBefore = 7 * time.Minute
	// TokenDeadline is how long after a create its token is given up for good.
	TokenDeadline = 24 * time.Hour
	// NodeGroup is the group that kubeadm grants the right to join.
	NodeGroup = "system:bootstrappers:kubeadm:default-node-token"
	// otherGroups are those of k3s and Talos, for user data that joins without kubeadm.
	otherGroups = "system:bootstrappers:k3s:default-node-token,system:bootstrappers:nodes"

	// KeyField is the key of the Secret that holds a cluster's token key.
	KeyField = "key"
	// KeySize is that key's length in bytes.
	KeySize = 32
)

const keySuffix = "-drover-token-key"

// KeySecret names the Secret that holds a cluster's token key.
func KeySecret(cluster *v1.WorkloadCluster) kube.Key {
	return kube.Sibling(cluster, cluster.Name+keySuffix)
}

// KeyOwner is the inverse of KeySecret.
func KeyOwner(secret kube.Key) (cluster kube.Key, isKey bool) {
	secret.Name, isKey = strings.CutSuffix(secret.Name, keySuffix)
	return secret, isKey
}

// Token is a Machine's bootstrap token.
type Token struct {
	machineID string
	secret    string
}

// DeriveToken returns a Machine's token. It is derived rather than stored, so it needs neither the
// cluster nor a write, and is the same after a restart.
func DeriveToken(clusterKey []byte, machineID string) Token {
	mac := hmac.New(sha256.New, clusterKey)
	mac.Write([]byte("join token/" + machineID))
	return Token{machineID: machineID, secret: base36(mac.Sum(nil), bootstrapapi.BootstrapTokenSecretBytes)}
}

// Reveal returns the token as a joining server presents it.
func (t Token) Reveal() string { return tokenID(t.machineID) + "." + t.secret }

// String keeps the secret half out of logs.
func (t Token) String() string { return tokenID(t.machineID) + ".[redacted]" }

// tokenID needs no key, so a token can be revoked after the key is gone.
func tokenID(machineID string) string {
	sum := sha256.Sum256([]byte("join token id/" + machineID))
	return base36(sum[:], bootstrapapi.BootstrapTokenIDBytes)
}

func base36(bytes []byte, length int) string {
	digits := new(big.Int).SetBytes(bytes).Text(36)
	return digits[len(digits)-length:]
}

// Publish makes the cluster accept the token until it expires, or renews it.
func Publish(ctx context.Context, client kubernetes.Interface, token Token, machine *v1.Machine, expires time.Time) error {
	id, groups := tokenID(token.machineID), NodeGroup
	if !machine.Spec.Bootstrap.UsesKubeadm() {
		groups += "," + otherGroups
	}
	wanted := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: bootstrapapi.BootstrapTokenSecretPrefix + id, Namespace: metav1.NamespaceSystem,
			Labels: map[string]string{v1.LabelMachineID: token.machineID},
		},
		Type: bootstrapapi.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			bootstrapapi.BootstrapTokenIDKey:               []byte(id),
			bootstrapapi.BootstrapTokenSecretKey:           []byte(token.secret),
			bootstrapapi.BootstrapTokenExpirationKey:       []byte(kube.Timestamp(expires)),
			bootstrapapi.BootstrapTokenDescriptionKey:      []byte("Lets Drover's Machine " + machine.Name + " join."),
			bootstrapapi.BootstrapTokenUsageAuthentication: []byte("true"),
			bootstrapapi.BootstrapTokenUsageSigningKey:     []byte("true"),
			bootstrapapi.BootstrapTokenExtraGroupsKey:      []byte(groups),
		},
	}
	secrets := client.CoreV1().Secrets(metav1.NamespaceSystem)
	_, err := secrets.Create(ctx, wanted, metav1.CreateOptions{})
	if taken := err; apierrors.IsAlreadyExists(taken) {
		var existing *corev1.Secret
		switch existing, err = secrets.Get(ctx, wanted.Name, metav1.GetOptions{}); {
		case err != nil:
		case existing.Labels[v1.LabelMachineID] != token.machineID:
			// Six characters can collide, and the other token is not ours to overwrite.
			err = taken
		default:
			existing.Data = wanted.Data
			_, err = secrets.Update(ctx, existing, metav1.UpdateOptions{})
		}
	}
	if err != nil {
		return fmt.Errorf("publishing the join token: %w", err)
	}
	return nil
}

// Revoke removes a Machine's token from the cluster, if it is there.
func Revoke(ctx context.Context, client kubernetes.Interface, machineID string) error {
	secrets := client.CoreV1().Secrets(metav1.NamespaceSystem)
	existing, err := secrets.Get(ctx, bootstrapapi.BootstrapTokenSecretPrefix+tokenID(machineID), metav1.GetOptions{})
	if err == nil && existing.Labels[v1.LabelMachineID] == machineID {
		err = secrets.Delete(ctx, existing.Name, metav1.DeleteOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("revoking the join token: %w", err)
	}
	return nil
}
