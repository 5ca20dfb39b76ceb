package vultr

import (
	"regexp"
	"slices"

	v1 "drover.dev/drover/api/v1"
)

var firewallCommand = regexp.MustCompile(`\b(ufw|firewalld|firewall-cmd)\b`)

func (*driver) Warnings(blueprint v1.Blueprint) []string {
	kubeadm := blueprint.Bootstrap.KubeadmSettings()
	stock := parseImage(blueprint.Instance.Image).snapshot == "" && blueprint.Bootstrap.UsesKubeadm() && kubeadm.Format != v1.FormatIgnition
	if !stock || len(kubeadm.HostFirewall) > 0 || slices.ContainsFunc(slices.Concat(kubeadm.PreJoinCommands, kubeadm.PostJoinCommands), firewallCommand.MatchString) {
		return nil
	}
	return []string{"instance.image: Vultr's images admit only SSH, so these Nodes would be Ready without logs, exec or pod traffic; " +
		"add bootstrap.kubeadm.hostFirewall, as drover init --provider vultr does"}
}
