// Package builder is what every cloud's infrastructure has in common: how a resource is marked, made once,
// borrowed, and removed, and what the firewalls admit. A driver supplies the calls.
package builder

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// The fields that messages name.
const (
	FieldNetwork  = "infrastructure.network"
	FieldCIDR     = FieldNetwork + ".cidr"
	FieldZones    = FieldNetwork + ".zones"
	FieldGroups   = "infrastructure.securityGroups"
	FieldRules    = "infrastructure.rules"
	FieldBalancer = "infrastructure.loadBalancer"
	FieldExisting = FieldBalancer + ".existing"
	FieldBastion  = "infrastructure.bastion"
)

// ReadyPath is what a load balancer asks its members. A removed member keeps its port open, and fails only this.
const ReadyPath = "/readyz"

// Site is a round on one part of a cluster's infrastructure.
type Site struct {
	*cloud.Round
	cloud.InfrastructureSpec
}

// Cloud is one cloud's steps. Each notes its trouble in the site's round, and returns zero until it has its result.
type Cloud interface {
	// Network makes or borrows the network.
	Network(s Site) cloud.Network
	// Firewall makes a firewall and keeps its rules. It returns what a server's create must name to be behind it.
	Firewall(s Site, wanted Firewall) string
	// BorrowFirewall returns the same for one of the user's.
	BorrowFirewall(s Site, name string) string
	// Balancer makes or borrows the load balancer, keeps its members, and returns its address.
	Balancer(s Site) string
	// Layout lists all that these steps can make.
	Layout() Layout
}

// Standard is all of a cloud.Builder but its validation, for a driver to embed.
type Standard struct{ Cloud Cloud }

// Build implements cloud.Builder.
func (b Standard) Build(round *cloud.Round, spec cloud.InfrastructureSpec) {
	switch s := (Site{round, spec}); spec.Part {
	case cloud.PartNetwork:
		if s.Network = b.Cloud.Network(s); s.Network.ID == "" {
			return
		}
		s.Built.Network = s.Network
		s.Built.SecurityGroupIDs = lists.Map(s.Wanted.SecurityGroups, func(name string) string { return b.Cloud.BorrowFirewall(s, name) })
		if len(s.Wanted.SecurityGroups) == 0 {
			s.Built.SecurityGroupIDs = []string{b.Cloud.Firewall(s, s.nodesFirewall())}
		}
	case cloud.PartBastion:
		s.Built.SecurityGroupIDs = []string{b.Cloud.Firewall(s, s.bastionFirewall())}
	case cloud.PartLoadBalancer:
		if address := b.Cloud.Balancer(s); address != "" {
			s.Built.Endpoint = net.JoinHostPort(address, strconv.Itoa(s.Port()))
		}
	}
}

// Remove implements cloud.Builder.
func (b Standard) Remove(round *cloud.Round, spec cloud.InfrastructureSpec) {
	b.Cloud.Layout().Remove(round, spec)
}

// SurveyInfrastructure implements cloud.Builder.
func (b Standard) SurveyInfrastructure(round *cloud.Round) []cloud.Resource {
	return b.Cloud.Layout().Survey(round)
}

// Port is the API server's, on the load balancer and on its members.
func (s Site) Port() int { return int(cmp.Or(s.Wanted.LoadBalancer, &v1.LoadBalancer{}).APIPort()) }

// Range is that of the network to make. The schema has checked it.
func (s Site) Range() netip.Prefix {
	prefix, _ := netip.ParsePrefix(string(s.Wanted.Network.CIDR))
	return prefix
}

// Placed reports whether the network is borrowed or has a Region, and waits for one if not.
func (s Site) Placed() bool {
	placed := s.Wanted.Network.CIDR == "" || s.Region() != ""
	if !placed {
		s.Wait("waiting for a pool, whose zones say where to build; or set " + FieldZones)
	}
	return placed
}

// Network makes or borrows a network that is one resource, with its range in the Item.
func Network[T any](s Site, k Kind[T], create func() error) (network T, found bool) {
	if field, name := s.Wanted.Network.Borrowed(); name != "" {
		return Borrow(s, k, FieldNetwork+"."+field, name)
	}
	if network, found = Ensure(s, k, RoleNetwork, FieldCIDR, create); found && k.Item(network).CIDR != s.Range().String() {
		made := k.Item(network)
		return network, !s.Failed(FieldCIDR, cloud.Invalidf("%s %s was made as %s; restore that setting, or delete it", k.Word, made.label(), made.CIDR))
	}
	return network, found
}

// Balancer makes or borrows a load balancer.
func Balancer[T any](s Site, k Kind[T], create func() error) (T, bool) {
	if name := s.Wanted.LoadBalancer.Existing; name != "" {
		return Borrow(s, k, FieldExisting, name)
	}
	return Ensure(s, k, RoleBalancer, FieldBalancer, create)
}

// Forwards reports whether a load balancer forwards the API's port. Drover adds none to a borrowed one, as nothing
// would tell it from the user's own.
func (s Site) Forwards(ports []int) bool {
	field := FieldExisting
	if s.Wanted.LoadBalancer.Existing == "" {
		field = FieldBalancer
	}
	return slices.Contains(ports, s.Port()) || !s.Failed(field, cloud.Invalidf(
		"the load balancer does not forward port %d; forward it over TCP, with a check of %s over HTTPS", s.Port(), ReadyPath))
}

// Retarget returns the instances to put in a load balancer that has those, and the ones to take out.
func (s Site) Retarget(present []string) (add, remove []string) {
	add, remove = Diff(present, s.MemberIDs)
	if s.Wanted.LoadBalancer.Existing != "" {
		remove = slices.DeleteFunc(remove, func(id string) bool { return !slices.Contains(s.LeavingIDs, id) })
	}
	if len(add)+len(remove) > 0 {
		s.Wait("updating the load balancer's members")
	}
	return add, remove
}

// Diff returns what is wanted and not present, each once, and what is present and not wanted.
func Diff[T comparable](present, wanted []T) (add, remove []T) {
	add = lists.Filter(lists.Unique(wanted), func(each T) bool { return !slices.Contains(present, each) })
	return add, lists.Filter(present, func(each T) bool { return !slices.Contains(wanted, each) })
}

// Region is where to build: the site's zone, unless the network is known not to reach that.
func (s Site) Region() string {
	if len(s.Network.Subnets) == 0 || s.Network.Subnets[s.Zone] != "" {
		return s.Zone
	}
	return cmp.Or(slices.Sorted(maps.Keys(s.Network.Subnets))...)
}
