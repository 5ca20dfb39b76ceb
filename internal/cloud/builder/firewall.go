package builder

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
)

// The protocols that every firewall knows.
const (
	TCP  = "tcp"
	UDP  = "udp"
	ICMP = "icmp"
)

const sshPort, lastPort = 22, 65535

// Rule admits traffic from a range. It has one spelling, so rules can be compared.
type Rule struct {
	From netip.Prefix
	// Protocol is "" for any.
	Protocol string
	// First and Last are the ports, and zero for a protocol without any.
	First, Last int
}

// NewRule returns a rule. Without a port, it has them all.
func NewRule(from netip.Prefix, protocol string, first, last int) Rule {
	switch {
	case protocol == "" || protocol == ICMP:
		first, last = 0, 0
	case first <= 0:
		first, last = 1, lastPort
	}
	return Rule{from, protocol, first, cmp.Or(last, first)}
}

// ParseRule is NewRule for a rule that a cloud shows. Its ports are one number, or two with a dash or a colon.
func ParseRule(from, protocol, ports string) Rule {
	first, last, _ := strings.Cut(strings.Replace(ports, ":", "-", 1), "-")
	low, _ := strconv.Atoi(first) // Anything else means all ports.
	high, _ := strconv.Atoi(last)
	return NewRule(ParseRange(from), strings.ToLower(protocol), low, high)
}

// ParseRange reads a range or one address. Anything else gives the zero range, which no wanted rule has.
func ParseRange(text string) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

// Ports spells the rule's ports, or is "" if it has none.
func (r Rule) Ports(separator string) string {
	switch r.First {
	case 0:
		return ""
	case r.Last:
		return strconv.Itoa(r.First)
	default:
		return strconv.Itoa(r.First) + separator + strconv.Itoa(r.Last)
	}
}

// ByProtocol spells rules for a cloud that has no "any protocol", each once.
func ByProtocol(rules ...Rule) (spelt []Rule) {
	for _, r := range rules {
		if r.Protocol == "" {
			spelt = append(spelt, NewRule(r.From, TCP, 0, 0), NewRule(r.From, UDP, 0, 0), NewRule(r.From, ICMP, 0, 0))
		} else {
			spelt = append(spelt, r)
		}
	}
	return lists.Unique(spelt)
}

// Firewall is one that Drover makes.
type Firewall struct {
	Role, Field string
	// Listed are the rules that the user wrote.
	Listed []Rule
	// Inside admits the whole of the cluster's network. A cloud whose rules can name their own firewall uses that
	// in its place, with Neighbours for the load balancer and the bastion.
	Inside, Neighbours []Rule
}

func ruleOf(r v1.IngressRule) Rule {
	return NewRule(ParseRange(string(r.CIDR)), r.Protocol, int(r.Port), int(r.EndPort))
}

func (s Site) nodesFirewall() Firewall {
	network := ParseRange(s.Network.CIDR)
	firewall := Firewall{Role: RoleNodes, Field: FieldRules, Inside: []Rule{{From: network}}, Listed: lists.Map(s.Wanted.Rules, ruleOf)}
	if s.Wanted.LoadBalancer != nil {
		firewall.Neighbours = append(firewall.Neighbours, NewRule(network, TCP, s.Port(), 0))
	}
	if s.BastionGroupID != "" {
		firewall.Neighbours = append(firewall.Neighbours, NewRule(network, TCP, sshPort, 0))
	}
	return firewall
}

func (s Site) bastionFirewall() Firewall {
	ssh := func(from v1.CIDR) Rule { return NewRule(ParseRange(string(from)), TCP, sshPort, 0) }
	return Firewall{Role: RoleBastion, Field: FieldBastion + ".allowedCIDRs", Listed: lists.Map(s.Wanted.Bastion.AllowedCIDRs, ssh)}
}
