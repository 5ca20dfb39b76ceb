package vultr

import (
	"regexp"
	"slices"

	v1 "drover.dev/drover/api/v1"
)

var firewallCommand = regexp.MustCompile(`\b(ufw|firewalld|firewall-cmd)\b`)

func (*driver) Warnings(blueprint v1.Blueprint) (warnings []string) {
	kubeadm := blueprint.Bootstrap.KubeadmSettings()
	if block := blueprint.Instance.Vultr; kubeadm.NodeIP == v1.NodeIPPrivate && (block == nil || len(block.VPCs) == 0) {
		warnings = append(warnings, "bootstrap.kubeadm.nodeIP: without instance.vultr.vpcs a server has no private address, and never joins")
	}
	stock := parseImage(blueprint.Instance.Image).snapshot == "" && blueprint.Bootstrap.UsesKubeadm() && kubeadm.Format != v1.FormatIgnition
	if !stock || len(kubeadm.HostFirewall) > 0 || slices.ContainsFunc(slices.Concat(kubeadm.PreJoinCommands, kubeadm.PostJoinCommands), firewallCommand.MatchString) {
		return warnings
	}
	return append(warnings, "instance.image: Vultr's images admit only SSH, so these Nodes would be Ready without logs, exec or pod traffic; "+
		"add bootstrap.kubeadm.hostFirewall, as drover init --provider vultr does")
}
