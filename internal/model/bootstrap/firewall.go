package bootstrap

import (
	"fmt"
	"strconv"
	"strings"
)

// firewallFiles returns the rules for the host's firewall, one range and port to a line.
func (j join) firewallFiles() ([]file, error) {
	if len(j.HostFirewall) == 0 {
		return nil, nil
	}
	var lines strings.Builder
	for i, rule := range j.HostFirewall {
		for k, port := range rule.Ports {
			if !validPort(port) {
				return nil, fmt.Errorf("bootstrap.kubeadm.hostFirewall[%d].ports[%d]: %q is not a port; write it as 10250/tcp or 30000-32767/udp", i, k, port)
			}
		}
		for _, from := range rule.From {
			if len(rule.Ports) == 0 {
				fmt.Fprintln(&lines, from)
			}
			for _, port := range rule.Ports {
				fmt.Fprintln(&lines, from, strings.Replace(port, "/", " ", 1))
			}
		}
	}
	return []file{firewallPart, {directory + "/firewall", "0600", lines.String()}}, nil
}

func validPort(text string) bool {
	ports, protocol, _ := strings.Cut(text, "/")
	var previous uint64
	for _, port := range strings.SplitN(ports, "-", 2) {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number <= previous {
			return false
		}
		previous = number
	}
	return protocol == "tcp" || protocol == "udp"
}
