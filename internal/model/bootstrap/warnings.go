package bootstrap

import (
	"k8s.io/apimachinery/pkg/util/version"

	v1 "drover.dev/drover/api/v1"
)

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
