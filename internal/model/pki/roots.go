// Package pki holds a made cluster's certificate authorities, and makes certificates and kubeconfigs from them.
package pki

import (
	"crypto/tls"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
)

// Pair is a certificate, or for service accounts a public key, and its private key. Both are PEM.
type Pair struct{ Public, Private []byte }

// String keeps the key out of logs.
func (Pair) String() string { return "[redacted]" }

// Roots are what all members of a cluster share.
type Roots struct{ Etcd, FrontProxy, ServiceAccount, Cluster Pair }

// CASuffix follows a cluster's name in that of the Secret with its own CA.
const CASuffix = "-ca"

// Root is one of the Roots, and the names that it goes by.
type Root struct {
	*Pair
	// Suffix follows the cluster's name in the name of its Secret.
	Suffix string
	// PublicFile and PrivateFile are below /etc/kubernetes/pki.
	PublicFile, PrivateFile string
}

// All lists the roots. The cluster's CA is last, so that its Secret shows that the others were saved.
func (r *Roots) All() []Root {
	return []Root{
		{&r.Etcd, "-etcd", "etcd/ca.crt", "etcd/ca.key"},
		{&r.FrontProxy, "-proxy", "front-proxy-ca.crt", "front-proxy-ca.key"},
		{&r.ServiceAccount, "-sa", "sa.pub", "sa.key"},
		{&r.Cluster, CASuffix, "ca.crt", "ca.key"},
	}
}

// Files returns the roots by their paths below /etc/kubernetes/pki.
func (r Roots) Files() map[string]string {
	files := map[string]string{}
	for _, root := range r.All() {
		files[root.PublicFile], files[root.PrivateFile] = string(root.Public), string(root.Private)
	}
	return files
}

// FromFiles is the inverse of Files.
func FromFiles(files map[string]string) (Roots, error) {
	var r Roots
	for _, root := range r.All() {
		*root.Pair = Pair{Public: []byte(files[root.PublicFile]), Private: []byte(files[root.PrivateFile])}
		if err := r.check(root); err != nil {
			return Roots{}, fmt.Errorf("%s: %w", root.PrivateFile, err)
		}
	}
	if len(files) != 2*len(r.All()) {
		return Roots{}, errors.New("there are other files among them")
	}
	return r, nil
}

// SecretNames names the Secrets that Drover keeps for a cluster: those of the roots, and the kubeconfig's.
func SecretNames(cluster *v1.WorkloadCluster) []string {
	if cluster.Spec.ControlPlane == nil {
		return nil
	}
	names := lists.Map(new(Roots).All(), func(root Root) string { return cluster.Name + root.Suffix })
	return append(names, cluster.KubeconfigSecret().Name)
}

// NewSecret returns one of those Secrets, in Cluster API's format. It has no owner reference, which a restore would leave stale.
func NewSecret(cluster *v1.WorkloadCluster, name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{Type: "cluster.x-k8s.io/secret", Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: cluster.Namespace, Name: name, Labels: map[string]string{v1.LabelCluster: cluster.Name},
	}}
}

// Secrets returns the roots as Secrets, in the order in which to save them.
func (r Roots) Secrets(cluster *v1.WorkloadCluster) (secrets []*corev1.Secret) {
	for _, root := range r.All() {
		data := map[string][]byte{corev1.TLSCertKey: root.Public, corev1.TLSPrivateKeyKey: root.Private}
		secrets = append(secrets, NewSecret(cluster, cluster.Name+root.Suffix, data))
	}
	return secrets
}

// FromSecrets is the inverse of Secrets. found has those that exist, by name.
func FromSecrets(cluster *v1.WorkloadCluster, found map[string]*corev1.Secret) (Roots, error) {
	var r Roots
	for _, root := range r.All() {
		name := cluster.Name + root.Suffix
		if found[name] == nil {
			return Roots{}, fmt.Errorf("the Secret %s does not exist", name)
		}
		*root.Pair = Pair{Public: found[name].Data[corev1.TLSCertKey], Private: found[name].Data[corev1.TLSPrivateKeyKey]}
		if err := r.check(root); err != nil {
			return Roots{}, fmt.Errorf("the Secret %s needs a matching tls.crt and tls.key: %w", name, err)
		}
	}
	return r, nil
}

func (r *Roots) check(root Root) (err error) {
	if root.Pair != &r.ServiceAccount {
		_, err = tls.X509KeyPair(root.Public, root.Private)
	} else if _, err = keyutil.ParsePublicKeysPEM(root.Public); err == nil {
		_, err = keyutil.ParsePrivateKeyPEM(root.Private)
	}
	return err
}
