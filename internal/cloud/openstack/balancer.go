package openstack

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	sdklisteners "github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	sdkmonitors "github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	sdkpools "github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const (
	balancerField   = builder.FieldBalancer
	balancerName    = builder.RoleBalancer
	balancerAddress = "api-address"
	// idleTimeout is in milliseconds. Octavia's default of 50 s would cut every quiet watch and exec.
	idleTimeout = 60 * 60 * 1000
)

func (s site) apiPort() int { return s.site().Port() }

// buildBalancer makes at most one change to the load balancer, which takes no other until it is ACTIVE again.
func (s site) buildBalancer() {
	var balancer resource
	if existing := s.Wanted.LoadBalancer.Existing; existing != "" {
		var err error
		balancer, err = s.lookUp(balancers, existing, nil)
		s.Failed(balancerField+".existing", err)
	} else {
		balancer = s.ensure(balancerName, balancerField, balancers, loadbalancers.CreateOpts{
			Name: s.Name, Description: s.mark(balancerName), VipSubnetID: s.Network.SubnetID,
		}.ToLoadBalancerCreateMap)
	}
	switch {
	case balancer.ID == "":
		return
	case balancer.Provisioning == "ERROR":
		s.Failed(balancerField, cloud.Refusal(cloud.Invalid, fmt.Sprintf("load balancer %s is in ERROR; fail it over, or delete it and Drover makes another", balancer.ID)))
		return
	case balancer.Provisioning != "ACTIVE":
		s.Wait("the load balancer is " + balancer.Provisioning)
		return
	}
	address := s.balancerAddress(balancer)
	if balancer.Provider == ovn && address != "" && address != balancer.VIP {
		s.admitClients()
	}
	if pool := s.ensurePool(balancer); pool != "" {
		if address != "" {
			s.Built.Endpoint = net.JoinHostPort(address, strconv.Itoa(s.apiPort()))
		}
		s.keepMembers(pool)
	}
}

func (s site) balancerAddress(balancer resource) string {
	wanted, mark := s.Wanted.LoadBalancer.FloatingIP, s.mark(balancerAddress)
	if wanted == nil {
		all, err := s.list(floatingIPs, url.Values{"port_id": {balancer.VIPPort}})
		switch i := slices.IndexFunc(all, func(r resource) bool { return r.PortID == balancer.VIPPort }); {
		case s.Failed(balancerField, err):
			return ""
		case i >= 0:
			s.Seen = append(s.Seen, balancerAddress)
			return all[i].FloatingIP
		case s.Wanted.Network.ExternalNetwork == "":
			return balancer.VIP
		}
		wanted = &v1.OpenStackFloatingIP{Network: s.Wanted.Network.ExternalNetwork}
	}
	return s.ensureFloatingIP(balancerAddress, balancerField+".floatingIP", mark, *wanted, balancer.VIPPort)
}

// ensurePool returns the pool's id once it has its listener and its monitor. Octavia refuses a second
// listener on a port, pool for a listener and monitor for a pool, so these need no permit.
func (s site) ensurePool(balancer resource) string {
	add := func(k kind, build body) string {
		_, err := s.post(k, build)
		s.Failed(balancerField, err)
		s.Wait("adding the load balancer's " + k.String())
		return ""
	}
	mark := s.mark(balancerName)
	listener, listed := s.child(listeners, balancer)
	if !listed {
		return ""
	}
	if listener.ID == "" && s.ControlPlane && s.Wanted.LoadBalancer.Existing != "" {
		if pool, listed := s.inheritedPool(balancer); pool != "" || !listed {
			return pool
		}
	}
	if listener.ID == "" {
		return add(listeners, sdklisteners.CreateOpts{
			Name: s.Name, Description: mark, LoadbalancerID: balancer.ID, Protocol: sdklisteners.ProtocolTCP, ProtocolPort: s.apiPort(),
			TimeoutClientData: new(idleTimeout), TimeoutMemberData: new(idleTimeout),
		}.ToListenerCreateMap)
	}
	switch pool, listed := s.child(pools, balancer); {
	case !listed:
		return ""
	case pool.ID == "":
		return add(pools, sdkpools.CreateOpts{
			Name: s.Name, Description: mark, ListenerID: listener.ID, Protocol: sdkpools.ProtocolTCP, LBMethod: balancing(balancer),
		}.ToPoolCreateMap)
	case pool.Monitor == "":
		check := sdkmonitors.CreateOpts{Name: s.Name, PoolID: pool.ID, Type: sdkmonitors.TypeTCP, Delay: 10, Timeout: 5, MaxRetries: 3}
		// OVN has no such check, and a cluster that is not Drover's may refuse anonymous requests.
		if s.ControlPlane && balancer.Provider != ovn {
			check.Type, check.URLPath, check.ExpectedCodes = sdkmonitors.TypeHTTPS, builder.ReadyPath, "200"
		}
		return add(monitors, check.ToMonitorCreateMap)
	default:
		return pool.ID
	}
}

// inheritedPool returns the pool that serves the API's port already, as that of an adopted control plane does.
// One that has members, and none of this cluster's, is another's.
func (s site) inheritedPool(balancer resource) (id string, listed bool) {
	all, err := s.list(listeners, nil)
	for _, listener := range all {
		if listener.Port != s.apiPort() || listener.Pool == "" || !slices.Contains(listener.Balancers, parent{balancer.ID}) {
			continue
		}
		var members []resource
		if members, err = s.list(membersOf(listener.Pool), nil); err == nil && (len(members) == 0 || slices.ContainsFunc(members, func(member resource) bool {
			return slices.Contains(s.Members, member.Address) || slices.Contains(s.FormerMembers, member.Address)
		})) {
			return listener.Pool, true
		}
	}
	return "", !s.Failed(balancerField, err)
}

// balancing is round robin, which only the OVN provider lacks.
func balancing(balancer resource) sdkpools.LBMethod {
	if balancer.Provider == ovn {
		return sdkpools.LBMethodSourceIpPort
	}
	return sdkpools.LBMethodRoundRobin
}

// child returns the cluster's listener or pool on the load balancer, which is zero if it has none.
func (s site) child(k kind, balancer resource) (resource, bool) {
	owned, listed := s.marked(k, s.mark(balancerName), nil)
	found := lists.First(owned, func(r resource) bool { return slices.Contains(r.Balancers, parent{balancer.ID}) })
	if found.Balancers != nil {
		s.Seen = append(s.Seen, k.one)
	}
	return found, listed
}

func membersOf(poolID string) kind {
	return kind{octavia, pools.path + "/" + poolID + "/members", "member", "members", false}
}

func (s site) keepMembers(poolID string) {
	present, err := s.list(membersOf(poolID), nil)
	addresses := lists.Map(present, func(member resource) string { return member.Address })
	if slices.Sort(addresses); s.Failed(balancerField, err) || slices.Equal(addresses, slices.Sorted(slices.Values(s.Members))) {
		return
	}
	var members []sdkpools.BatchUpdateMemberOpts
	for _, address := range s.Members {
		members = append(members, sdkpools.BatchUpdateMemberOpts{Address: address, ProtocolPort: s.apiPort(), SubnetID: &s.Network.SubnetID})
	}
	s.Wait("updating the load balancer's members")
	s.Failed(balancerField, s.send(octavia, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		return sdkpools.BatchUpdateMembers(ctx, api, poolID, members).Err
	}))
}

// mayHaveOctavia is false of a cloud that is known to lack it, and so has no load balancer of ours.
func (d *driver) mayHaveOctavia() bool {
	current := d.login.Load()
	return current == nil || slices.ContainsFunc(current.catalog, func(entry tokens.CatalogEntry) bool { return slices.Contains(octavia.types, entry.Type) })
}

func (s site) removeBalancer() {
	mark := s.mark(balancerName)
	s.removeMarked(balancerAddress, floatingIPs, s.mark(balancerAddress))
	if !s.driver.mayHaveOctavia() {
		return
	}
	// A borrowed load balancer stays, and loses only what was added to it.
	for _, k := range []kind{balancers, pools, listeners} {
		owned, listed := s.marked(k, mark, nil)
		for _, r := range owned {
			s.Seen = append(s.Seen, balancerName)
			switch {
			case strings.HasPrefix(r.Provisioning, "PENDING"):
				s.Wait(fmt.Sprintf("%s %s is %s", k, r.Name, r.Provisioning))
			case k == balancers:
				s.remove(k, r, "?cascade=true")
			default:
				s.remove(k, r, "")
			}
		}
		if !listed || len(owned) > 0 {
			return
		}
	}
}
