package openstack

import (
	"cmp"
	"net/url"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// ovn is the provider of Octavia that keeps a client's address. The others connect from the subnet, which
// the nodes' group always admits.
const ovn = "ovn"

// clientsRule lets in whoever reaches a floating IP, as the other providers do.
func (s site) clientsRule() rule {
	return rule{Protocol: "tcp", From: s.apiPort(), To: s.apiPort()}.canonical()
}

// clientsAreChosen reports whether the user has said who may reach the API port.
func (s site) clientsAreChosen() bool {
	return len(s.Wanted.SecurityGroups) > 0 || slices.ContainsFunc(s.Wanted.Rules, func(r v1.IngressRule) bool {
		return r.Protocol == "tcp" && int(r.Port) <= s.apiPort() && s.apiPort() <= int(cmp.Or(r.EndPort, r.Port))
	})
}

// admitClients is the load balancer's step, as the group is built before the provider is known.
func (s site) admitClients() {
	if s.clientsAreChosen() {
		return
	}
	groups, _ := s.marked(securityGroups, s.mark(nodeGroup), nil)
	for _, group := range groups {
		present, listed := s.ingressRules(group.ID, balancerField)
		if listed && !slices.ContainsFunc(present, func(r resource) bool { return r.canonical() == s.clientsRule() }) {
			s.addRule(group.ID, balancerField, s.clientsRule())
		}
	}
}

// balancerNeeds reports whether a rule is admitClients' own. While that cannot be told the rule stays,
// and the network does not fail for Octavia's sake.
func (s site) balancerNeeds(r rule) bool {
	if s.Wanted.LoadBalancer == nil || r != s.clientsRule() || s.clientsAreChosen() {
		return false
	}
	aside := work{&cloud.Round{Call: s.Call}, s.driver}
	var found []resource
	if existing := s.Wanted.LoadBalancer.Existing; existing != "" {
		balancer, err := aside.lookUp(balancers, existing, nil)
		aside.Failed(balancerField, err)
		found = append(found, balancer)
	} else {
		found, _ = aside.marked(balancers, s.mark(balancerName), nil)
	}
	return aside.Failure != nil || slices.ContainsFunc(found, func(balancer resource) bool {
		if balancer.Provider != ovn {
			return false
		}
		addresses, err := aside.list(floatingIPs, url.Values{"port_id": {balancer.VIPPort}})
		return err != nil || slices.ContainsFunc(addresses, func(address resource) bool { return address.PortID == balancer.VIPPort })
	})
}
