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

	certutil "k8s.io/client-go/util/cert"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// Input is everything that a Machine's user data is made from.
type Input struct {
	Name string
	Spec v1.MachineTemplateSpec
	// Endpoint is where the API server is reached, as host:port or a URL.
	Endpoint string
	// CA is the cluster's certificate authority, in PEM.
	CA            []byte
	Token         Token
	CloudProvider v1.CloudProviderMode
	// UserData is the content of the Secret that bootstrap.userData names.
	UserData []byte
	Traits   cloud.Traits
}

// Render returns a Machine's user data. Its errors name the field to fix, and quote no secret.
func Render(in Input) ([]byte, error) {
	var data []byte
	var err error
	switch bootstrap := in.Spec.Bootstrap; {
	case bootstrap.UsesKubeadm():
		data, err = kubeadmCloudInit(in)
	case bootstrap.UserData != nil && bootstrap.UserData.Substitute:
		data, err = substitute(in)
	case bootstrap.UserData != nil:
		data = in.UserData
	case len(in.Spec.Instance.SSHAuthorizedKeys) > 0:
		data = cloudConfig{sshAuthorizedKeys: in.Spec.Instance.SSHAuthorizedKeys}.marshal()
	}
	if err != nil {
		return nil, err
	}
	return fit(data, in)
}

// fit compresses user data that is over the cloud's limit, if the cloud allows. Only cloud-init is known to
// unpack it, and user data that is promised byte for byte stays so.
func fit(data []byte, in Input) ([]byte, error) {
	limit := in.Traits.MaxUserData
	if limit == 0 || len(data) <= limit {
		return data, nil
	}
	if in.Traits.BinaryUserData && (bytes.HasPrefix(data, []byte("#cloud-config")) || bytes.HasPrefix(data, []byte("#!"))) && in.Spec.Bootstrap.UsesToken() {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		if _, err := writer.Write(data); errors.Join(err, writer.Close()) == nil && compressed.Len() <= limit {
			return compressed.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("bootstrap: the user data is %d bytes, over this cloud's limit of %d; move large files into the image", len(data), limit)
}

// substitute fills in the documented variables, and leaves all other text alone.
func substitute(in Input) ([]byte, error) {
	endpoint, hashes, err := in.discovery()
	if err != nil {
		return nil, err
	}
	return []byte(strings.NewReplacer(
		"${DROVER_NAME}", in.Name,
		"${DROVER_ENDPOINT}", endpoint,
		"${DROVER_TOKEN}", in.Token.Reveal(),
		"${DROVER_CA_BASE64}", base64.StdEncoding.EncodeToString(in.CA),
		"${DROVER_CA_HASH}", hashes[0],
	).Replace(string(in.UserData))), nil
}

// discovery returns the API server as host:port, and kubeadm's hash of each of the CA's keys.
func (in Input) discovery() (endpoint string, hashes []string, err error) {
	address, err := url.Parse("https://" + strings.TrimPrefix(in.Endpoint, "https://"))
	if err != nil || address.Hostname() == "" {
		return "", nil, errors.New("the API server's address for Nodes is not known; set spec.joinEndpoint on the WorkloadCluster")
	}
	if strings.Trim(address.Path, "/") != "" {
		return "", nil, errors.New("the kubeconfig's server has a path, which a Node cannot join through; set spec.joinEndpoint on the WorkloadCluster")
	}
	endpoint = address.Host
	if address.Port() == "" {
		endpoint = net.JoinHostPort(address.Hostname(), "443")
	}
	certificates, err := certutil.ParseCertsPEM(in.CA)
	if err != nil {
		return "", nil, errors.New("the cluster's CA is not known; give certificate-authority-data in its kubeconfig")
	}
	for _, certificate := range certificates {
		sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
		hashes = append(hashes, "sha256:"+hex.EncodeToString(sum[:]))
	}
	return endpoint, hashes, nil
}
