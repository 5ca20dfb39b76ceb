package revision

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

func normalizeKubeadm(kubeadm *v1.KubeadmBootstrap) {
	slices.SortFunc(kubeadm.Files, func(a, b v1.File) int { return cmp.Compare(a.Path, b.Path) })
	for i := range kubeadm.Files {
		file := &kubeadm.Files[i]
		if file.Permissions = strings.TrimPrefix(file.Permissions, "0"); "0"+file.Permissions == file.DefaultPermissions() {
			file.Permissions = ""
		}
	}
	if kubeadm.Format == v1.FormatCloudInit {
		kubeadm.Format = ""
	}
	kubeadm.PackageMirror = kubeadm.PackageMirror.Normalized()
	kubeadm.ContainerdVersion = strings.TrimPrefix(kubeadm.ContainerdVersion, "v")
	for i := range kubeadm.RegistryMirrors {
		mirror := &kubeadm.RegistryMirrors[i]
		mirror.URL = v1.WebURL(strings.TrimRight(string(mirror.URL), "/"))
	}
	// Only the order among the mirrors of one registry means anything.
	slices.SortStableFunc(kubeadm.RegistryMirrors, func(a, b v1.RegistryMirror) int { return cmp.Compare(a.Registry, b.Registry) })
	for _, rule := range kubeadm.HostFirewall {
		slices.Sort(rule.From)
		slices.Sort(rule.Ports)
	}
	slices.SortFunc(kubeadm.HostFirewall, func(a, b v1.HostFirewallRule) int {
		return cmp.Or(slices.Compare(a.From, b.From), slices.Compare(a.Ports, b.Ports))
	})
	if config := kubeadm.KubeletConfiguration; config != nil {
		// The conversion sorts keys and drops spaces.
		if sorted, err := yaml.YAMLToJSON(config.Raw); err == nil {
			config.Raw = sorted
		}
		if string(config.Raw) == "{}" {
			kubeadm.KubeletConfiguration = nil
		}
	}
}
