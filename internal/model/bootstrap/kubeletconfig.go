package bootstrap

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	kjson "sigs.k8s.io/json"

	"drover.dev/drover/internal/cloud/sanitize"
)

const patchDirectory = directory + "/patches"

// kubeletPatch returns the kubelet's configuration as a patch, which kubeadm applies to the cluster's.
func (j join) kubeletPatch() ([]file, error) {
	const field = "bootstrap.kubeadm.kubeletConfiguration"
	if j.KubeletConfiguration == nil {
		return nil, nil
	}
	if !j.kubelet.AtLeast(version.MajorMinor(1, 25)) {
		return nil, errors.New(field + ": kubeadm takes it from v1.25 on; use kubeletExtraArgs")
	}
	// kubeadm would drop a misspelt field with no more than a warning on the server's console.
	var config kubeletconfig.KubeletConfiguration
	unknown, err := kjson.UnmarshalStrict(j.KubeletConfiguration.Raw, &config)
	if err = errors.Join(append(unknown, err)...); err != nil {
		return nil, fmt.Errorf("%s: %s; write the fields as in the kubelet's own configuration file", field, sanitize.Shorten(strings.ReplaceAll(err.Error(), "\n", ", "), 300))
	}
	if own := kubeletconfig.SchemeGroupVersion.String(); (config.APIVersion != "" && config.APIVersion != own) || (config.Kind != "" && config.Kind != "KubeletConfiguration") {
		return nil, fmt.Errorf("%s: it must be a KubeletConfiguration of %s; leave apiVersion and kind out", field, own)
	}
	return []file{{patchDirectory + "/kubeletconfiguration+merge.json", "0600", string(j.KubeletConfiguration.Raw)}}, nil
}
