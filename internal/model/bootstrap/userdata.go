package bootstrap

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	certutil "k8s.io/client-go/util/cert"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// Input is everything that a Machine's user data is made from.
type Input struct {
	Name string
	// Pool is empty for a Machine without one.
	Pool      string
	Spec      v1.MachineTemplateSpec
	Placement v1.Placement
	// ProviderIDPrefix is the provider id of an instance in that placement, without the instance's id.
	ProviderIDPrefix string
	// Endpoint is where the API server is reached, as host:port or a URL.
	Endpoint string
	// CA is the cluster's certificate authority, in PEM.
	CA            []byte
	Token         Token
	CloudProvider v1.CloudProviderMode
	// Unborn is true while the cluster's first server has yet to make its CA.
	Unborn bool
	// Member is set for a Machine of the control plane.
	Member *Member
	// Secrets has those that the bootstrap names, if they exist.
	Secrets Secrets
	Traits  cloud.Traits

	dryRun bool
}

// Render returns a Machine's user data. Its errors name the field to fix, and quote no secret.
func Render(in Input) ([]byte, error) {
	var data []byte
	var err error
	switch bootstrap := in.Spec.Bootstrap; {
	case bootstrap.UsesKubeadm():
		data, err = kubeadmUserData(in)
	case bootstrap.UserData != nil:
		data, err = usersData(in)
	case len(in.Spec.Instance.SSHAuthorizedKeys) > 0:
		data = cloudConfig{sshAuthorizedKeys: in.Spec.Instance.SSHAuthorizedKeys}.marshal()
	}
	if err != nil {
		return nil, err
	}
	return fit(data, in)
}

// Check returns the error that Render would give in any cluster. It needs no endpoint, CA or token, and
// passes over the Secrets that it is not given.
func Check(in Input) error {
	in.dryRun, in.Token = true, DeriveToken(nil, "")
	_, err := Render(in)
	return err
}

func kubeadmUserData(in Input) ([]byte, error) {
	files, err := kubeadmFiles(in)
	if err != nil {
		return nil, err
	}
	if in.Spec.Bootstrap.KubeadmSettings().Format == v1.FormatIgnition {
		return ignitionConfig(files, in.Spec.Instance.SSHAuthorizedKeys)
	}
	config := cloudConfig{hostname: in.Name, sshAuthorizedKeys: in.Spec.Instance.SSHAuthorizedKeys, files: files, program: joinProgram}
	data := config.marshal()
	if limit := in.Traits.MaxUserData; limit > 0 && len(data) > limit && !in.Traits.BinaryUserData {
		config.compress = true
		data = config.marshal()
	}
	return data, nil
}

func usersData(in Input) ([]byte, error) {
	const field = "bootstrap.userData.secretRef"
	settings := in.Spec.Bootstrap.UserData
	data, err := in.secretValue(field, settings.SecretRef, "value")
	if _, missing := errors.AsType[*MissingSecretError](err); missing {
		return nil, err
	}
	switch {
	case len(data) == 0:
		return nil, fmt.Errorf(`%s: Secret %s has no key "value"; put the user data there`, field, settings.SecretRef.Name)
	case in.Traits.TextUserData && !utf8.Valid(data):
		return nil, fmt.Errorf("%s: the user data in Secret %s is not UTF-8 text, and this cloud would change its bytes; store it as UTF-8, not compressed", field, settings.SecretRef.Name)
	case settings.Substitute:
		return substitute(in, data)
	}
	return data, nil
}

// fit compresses user data that is over the cloud's limit, if the cloud allows. Only cloud-init is known to
// unpack it, and user data that is promised byte for byte stays so.
func fit(data []byte, in Input) ([]byte, error) {
	limit := in.Traits.MaxUserData
	if limit == 0 || len(data) <= limit {
		return data, nil
	}
	if in.Traits.BinaryUserData && (bytes.HasPrefix(data, []byte("#cloud-config")) || bytes.HasPrefix(data, []byte("#!"))) && in.Spec.Bootstrap.UsesToken() {
		if compressed := compress(data); len(compressed) <= limit {
			return compressed, nil
		}
	}
	return nil, fmt.Errorf("bootstrap: the user data is %d bytes, over this cloud's limit of %d; move large files into the image", len(data), limit)
}

func compress(data []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	// Writing to memory cannot fail.
	_, _ = writer.Write(data)
	_ = writer.Close()
	return compressed.Bytes()
}

// substitute fills in the documented variables, and leaves all other text alone.
func substitute(in Input, text []byte) ([]byte, error) {
	discovery, err := in.discover()
	if err != nil {
		return nil, err
	}
	taints := lists.Map(lists.Pointers(in.registrationTaints()), (*corev1.Taint).ToString)
	return []byte(strings.NewReplacer(
		"${DROVER_NAME}", in.Name,
		"${DROVER_ENDPOINT}", discovery.APIServerEndpoint,
		"${DROVER_TOKEN}", discovery.Token,
		"${DROVER_CA_BASE64}", base64.StdEncoding.EncodeToString(in.CA),
		"${DROVER_CA_HASH}", discovery.CACertHashes[0],
		"${DROVER_LABELS}", in.registrationLabels(),
		"${DROVER_TAINTS}", strings.Join(taints, ","),
	).Replace(string(text))), nil
}

// discover returns the API server as host:port, the token, and kubeadm's hash of each of the CA's keys.
func (in Input) discover() (tokenDiscovery, error) {
	found := tokenDiscovery{Token: in.Token.Reveal()}
	if in.dryRun {
		found.APIServerEndpoint, found.CACertHashes = "api:443", []string{keyHash(nil)}
		return found, nil
	}
	address, err := url.Parse("https://" + strings.TrimPrefix(in.Endpoint, "https://"))
	if err != nil || address.Hostname() == "" {
		return found, errors.New("the API server's address for Nodes is not known; set spec.joinEndpoint on the WorkloadCluster")
	}
	if strings.Trim(address.Path, "/") != "" {
		return found, errors.New("the kubeconfig's server has a path, which a Node cannot join through; set spec.joinEndpoint on the WorkloadCluster")
	}
	found.APIServerEndpoint = address.Host
	if address.Port() == "" {
		found.APIServerEndpoint = net.JoinHostPort(address.Hostname(), "443")
	}
	if found.Unpinned = in.Unborn && len(in.CA) == 0 && in.Spec.Bootstrap.UsesKubeadm(); found.Unpinned {
		return found, nil
	}
	certificates, err := certutil.ParseCertsPEM(in.CA)
	if err != nil {
		return found, errors.New("the cluster's CA is not known; publish it in ConfigMap kube-public/cluster-info, as kubeadm does, " +
			"or use a kubeconfig with certificate-authority-data that leads straight to the API server")
	}
	for _, certificate := range certificates {
		found.CACertHashes = append(found.CACertHashes, keyHash(certificate.RawSubjectPublicKeyInfo))
	}
	return found, nil
}

func keyHash(key []byte) string {
	sum := sha256.Sum256(key)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Warnings returns what is allowed in a bootstrap but is likely to fail. Each starts with its field.
func Warnings(spec v1.MachineTemplateSpec) (warnings []string) {
	kubeadm := spec.Bootstrap.KubeadmSettings()
	mirror := kubeadm.PackageMirror.Normalized()
	public := spec.Bootstrap.UsesKubeadm() && kubeadm.Format != v1.FormatIgnition && mirror.Kubernetes == "" && mirror.KubernetesKey == ""
	if kubelet, err := version.ParseGeneric(spec.Version); err == nil && public && kubelet.AtLeast(oldestKubelet) && kubelet.LessThan(version.MajorMinor(1, 28)) {
		warnings = append(warnings, "version: the key of the package repositories for v1.24 to v1.27 has expired; "+
			"unless the image has this kubelet, set bootstrap.kubeadm.packageMirror.kubernetesKey to a key that is still valid")
	}
	if len(spec.StartupTaints) > 0 && !spec.Bootstrap.UsesToken() {
		warnings = append(warnings, "startupTaints: a Node gets these only from its user data, which Drover does not write here; "+
			"register them there, or set bootstrap.userData.substitute and use ${DROVER_TAINTS}")
	}
	return warnings
}
