package openstack

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"

	"drover.dev/drover/internal/cloud/builder"
)

const (
	nodeGroup    = builder.RoleNodes
	bastionGroup = builder.RoleBastion
	sshPort      = 22
)

// rule is what tells one ingress rule of a group from another.
type rule struct {
	EtherType   string `json:"ethertype"`
	Protocol    string `json:"protocol"`
	From        int    `json:"port_range_min"`
	To          int    `json:"port_range_max"`
	RemoteCIDR  string `json:"remote_ip_prefix"`
	RemoteGroup string `json:"remote_group_id"`
}

// canonical spells a rule in one of the ways that Neutron takes for the same.
func (r rule) canonical() rule {
	r.EtherType = cmp.Or(r.EtherType, "IPv4")
	if prefix, err := netip.ParsePrefix(r.RemoteCIDR); err == nil {
		if r.RemoteCIDR = prefix.String(); prefix.Addr().Is6() {
			r.EtherType = "IPv6"
		}
		if prefix.Bits() == 0 {
			r.RemoteCIDR = ""
		}
	}
	if r.From == 1 && r.To == 65535 {
		r.From, r.To = 0, 0
	}
	if r.Protocol == "icmp" && r.EtherType == "IPv6" {
		r.Protocol = "ipv6-icmp"
	}
	return r
}

func (s site) nodeRules(groupID, subnetCIDR string) []rule {
	wanted := []rule{{RemoteGroup: groupID}}
	if s.BastionGroupID != "" {
		wanted = append(wanted, rule{Protocol: "tcp", From: sshPort, To: sshPort, RemoteGroup: s.BastionGroupID})
	}
	if s.Wanted.LoadBalancer != nil {
		if subnetCIDR == "" {
			return nil
		}
		wanted = append(wanted, rule{Protocol: "tcp", From: s.apiPort(), To: s.apiPort(), RemoteCIDR: subnetCIDR})
	}
	for _, r := range s.Wanted.Rules {
		wanted = append(wanted, rule{Protocol: r.Protocol, From: int(r.Port), To: int(cmp.Or(r.EndPort, r.Port)), RemoteCIDR: string(r.CIDR)})
	}
	return wanted
}

func (s site) bastionRules(string) (wanted []rule) {
	for _, cidr := range s.Wanted.Bastion.AllowedCIDRs {
		wanted = append(wanted, rule{Protocol: "tcp", From: sshPort, To: sshPort, RemoteCIDR: string(cidr)})
	}
	return wanted
}

// ensureGroup returns the id of a group whose ingress rules are kept in step. rulesOf returns nil while
// they cannot be told. Neutron refuses a second rule that is the same, so rules need no permit.
func (s site) ensureGroup(name, field string, rulesOf func(groupID string) []rule) string {
	id := s.ensure(name, "security group "+name, securityGroups, groups.CreateOpts{Name: s.Name + "-" + name, Description: s.mark(name)}.ToSecGroupCreateMap).ID
	wanted := rulesOf(id)
	if id == "" || wanted == nil {
		return id
	}
	present, listed := s.ingressRules(id, field)
	if !listed {
		return id
	}
	for i, r := range wanted {
		r = r.canonical()
		if wanted[i] = r; slices.Contains(wanted[:i], r) || slices.ContainsFunc(present, func(p resource) bool { return p.canonical() == r }) {
			continue
		}
		s.addRule(id, field, r)
	}
	for _, r := range present {
		if !slices.Contains(wanted, r.canonical()) && (name != nodeGroup || !s.balancerNeeds(r.canonical())) {
			s.remove(groupRules, r, "")
		}
	}
	return id
}

func (s site) ingressRules(groupID, field string) ([]resource, bool) {
	present, err := s.list(groupRules, url.Values{"security_group_id": {groupID}})
	return slices.DeleteFunc(present, func(r resource) bool { return r.GroupID != groupID || r.Direction != "ingress" }), !s.Failed(field, err)
}

func (s site) addRule(groupID, field string, r rule) {
	_, err := s.post(groupRules, rules.CreateOpts{
		SecGroupID: groupID, Direction: rules.DirIngress, EtherType: rules.RuleEtherType(r.EtherType), Protocol: rules.RuleProtocol(r.Protocol),
		PortRangeMin: r.From, PortRangeMax: r.To, RemoteIPPrefix: r.RemoteCIDR, RemoteGroupID: r.RemoteGroup,
	}.ToSecGroupRuleCreateMap)
	s.Failed(field, err)
}
