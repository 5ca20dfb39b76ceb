package libvirt

import (
	"context"
	"fmt"
	"slices"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// createGrace is twice what the core allows a call, so by then no process is still making the server.
const createGrace = time.Minute

// server is a domain as one host shows it.
type server struct {
	host   *host
	domain virt.Domain
	// record is nil unless Drover made or adopted the domain.
	record    *record
	state     virt.DomainState
	reason    int32
	memoryKiB int64
	cpus      int64
	bridged   bool
	addresses []string
}

func (s *server) off() bool { return s.state == virt.DomainShutoff }

// unfinished reports whether the create has not got as far as starting the domain. libvirt has a reason for
// the stop of one that has run, until the daemon restarts.
func (s *server) unfinished() bool {
	reason := virt.DomainShutoffReason(s.reason)
	return s.record != nil && s.record.Creating && s.off() && (reason == virt.DomainShutoffUnknown || reason == virt.DomainShutoffFailed)
}

func (s *server) young(now time.Time) bool {
	return s.record != nil && now.Sub(s.record.Created) < createGrace
}

func (s *server) paused(reason virt.DomainPausedReason) bool {
	return s.state == virt.DomainPaused && virt.DomainPausedReason(s.reason) == reason
}

// underWay reports whether a create may still be at work on the domain, and may yet undo it.
func (s *server) underWay(now time.Time) bool {
	return s.young(now) && (s.unfinished() || s.record.Creating && s.paused(virt.DomainPausedStartingUp))
}

// inspect returns nil for a domain that has just gone.
func (c *connection) inspect(h *host, domain virt.Domain) (*server, error) {
	// The record comes first. Read after the state, it could show a create as finished and its domain as off.
	described, err := parse[domainXML](c.DomainGetXMLDesc(domain, 0))
	var state, reason int32
	if err == nil {
		state, reason, err = c.DomainGetState(domain, 0)
	}
	if is(err, virt.ErrNoDomain) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s := &server{host: h, domain: domain, state: virt.DomainState(state), reason: reason, memoryKiB: described.MemoryKiB, cpus: described.CPUs}
	s.bridged = len(described.Interfaces) > 0 && described.Interfaces[0].Type != "network"
	if r := described.Metadata.Record; r != nil {
		if id, valid := parseID(r.ID); valid && id.uuid == uuid.UUID(domain.UUID) {
			s.record = r
		}
	}
	return s, nil
}

// findAddresses believes the host, never an agent in the guest, since addresses decide which certificates a kubelet gets.
func (c *connection) findAddresses(s *server) error {
	if s.state != virt.DomainRunning {
		return nil
	}
	source := virt.DomainInterfaceAddressesSrcLease
	if s.bridged {
		source = virt.DomainInterfaceAddressesSrcArp
	}
	interfaces, err := c.DomainInterfaceAddresses(s.domain, uint32(source), 0)
	if err != nil && !answered(err) {
		return err
	}
	// A domain that has just stopped, or whose network has, is still there without an address.
	for _, each := range interfaces {
		for _, address := range each.Addrs {
			s.addresses = append(s.addresses, address.Addr)
		}
	}
	return nil
}

func (c *connection) servers(h *host) ([]*server, error) {
	domains, _, err := c.ConnectListAllDomains(1, 0)
	if err != nil {
		return nil, err
	}
	var servers []*server
	for _, domain := range domains {
		if s, err := c.inspect(h, domain); err != nil {
			return nil, err
		} else if s != nil {
			servers = append(servers, s)
		}
	}
	return servers, nil
}

func (s *server) instance(now time.Time) cloud.Instance {
	instance := cloud.Instance{ID: serverID{s.host.name, uuid.UUID(s.domain.UUID)}.String(), Name: s.domain.Name, Zone: s.host.name}
	if r := s.record; r != nil {
		instance.ID, instance.Name, instance.Type, instance.Owner, instance.Created = r.ID, r.Name, s.kind(), r.owner(), r.Created
		instance.Named = cloud.Named(r.tags())
	}
	for _, address := range slices.Compact(slices.Sorted(slices.Values(s.addresses))) {
		instance.AddAddress(corev1.NodeInternalIP, address)
	}
	instance.State, instance.Detail = s.condition(now)
	if instance.State == cloud.Failed {
		instance.Fault = cloud.Unavailable
	}
	return instance
}

// kind is the type that the domain was made as, unless someone has changed its CPUs or memory since.
func (s *server) kind() string {
	if size, err := sizeOf(s.record.Type); err == nil && (size.CPUs != s.cpus || size.MemoryMiB != s.memoryKiB>>10) {
		return fmt.Sprintf("%dcpu-%dmb-%dgb", s.cpus, s.memoryKiB>>10, size.DiskGiB)
	}
	return s.record.Type
}

func (s *server) condition(now time.Time) (cloud.State, string) {
	switch {
	case s.underWay(now):
		return cloud.Starting, "being created"
	case s.unfinished():
		return cloud.Failed, "its create was cut short"
	case s.off():
		return cloud.Stopped, "shut off"
	case s.state == virt.DomainRunning && s.young(now) && !s.bridged && len(s.addresses) == 0:
		// libvirt says running from the first instruction. Listings stay frequent until there is an address.
		return cloud.Starting, "running, without a DHCP lease so far"
	case s.state == virt.DomainRunning, s.state == virt.DomainBlocked:
		return cloud.Running, "running"
	case s.state == virt.DomainCrashed:
		return cloud.Failed, "crashed"
	case s.paused(virt.DomainPausedStartingUp), s.paused(virt.DomainPausedMigration):
		return cloud.Starting, "starting up or migrating"
	case s.paused(virt.DomainPausedIoerror):
		return cloud.Indeterminate, "paused by an I/O error; its storage pool may be full"
	default:
		// Such a guest can go on where it was, so it must not pass for powered off.
		return cloud.Indeterminate, "paused, suspended or shutting down"
	}
}

// liveFirst puts the domain that runs before the definition that a migration has left on another host.
func liveFirst(servers []*server) []*server {
	return append(slices.DeleteFunc(slices.Clone(servers), (*server).off), lists.Filter(servers, (*server).off)...)
}

// List has one page. A host that does not answer fails it, as its servers would otherwise read as gone.
func (d *driver) List(ctx context.Context, _ string) (cloud.Page, error) {
	now := d.now()
	byHost, err := onEvery(ctx, d.hosts, func(h *host, c *connection) ([]*server, error) {
		servers, err := c.servers(h)
		for i := 0; err == nil && i < len(servers); i++ {
			err = c.findAddresses(servers[i])
		}
		return servers, err
	})
	var page cloud.Page
	listed := map[string]bool{}
	for _, s := range liveFirst(slices.Concat(byHost...)) {
		// The core allows for a new instance that is listed late. One that it had bound, and that its create then undid, would be lost.
		if instance := s.instance(now); !listed[instance.ID] && !s.underWay(now) {
			listed[instance.ID] = true
			page.Instances = append(page.Instances, instance)
		}
	}
	return page, err
}

// locate returns the domains with an id's UUID on all hosts, the one that runs first.
func (d *driver) locate(ctx context.Context, text string) (serverID, []*server, error) {
	id, valid := parseID(text)
	switch {
	case !valid:
		return id, nil, cloud.Refusal(cloud.NotFound, fmt.Sprintf("%q is not the id of a libvirt domain", text))
	case d.host(id.host) == nil:
		return id, nil, cloud.Invalidf("%s", hostRemoved(id))
	}
	found, err := onEvery(ctx, d.hosts, func(h *host, c *connection) (*server, error) {
		domain, err := c.DomainLookupByUUID(virt.UUID(id.uuid))
		if is(err, virt.ErrNoDomain) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		s, err := c.inspect(h, domain)
		if s != nil {
			err = c.findAddresses(s)
		}
		return s, err
	})
	return id, liveFirst(slices.DeleteFunc(found, func(s *server) bool { return s == nil })), err
}

func hostRemoved(id serverID) string {
	return fmt.Sprintf("host %s is no longer in the account's spec.libvirt.hosts; put it back under that name", id.host)
}

func notFound(id serverID) error {
	return cloud.Refusal(cloud.NotFound, fmt.Sprintf("no host has a domain with the UUID %s", id.uuid))
}

func (d *driver) Get(ctx context.Context, text string) (cloud.Instance, error) {
	if id, valid := parseID(text); valid && d.host(id.host) == nil {
		return cloud.Instance{ID: text, Zone: id.host, State: cloud.Indeterminate, Detail: hostRemoved(id)}, nil
	}
	now := d.now()
	id, servers, err := d.locate(ctx, text)
	if err != nil {
		return cloud.Instance{}, err
	} else if len(servers) > 0 {
		return servers[0].instance(now), nil
	}
	// virsh undefine keeps the volumes. Were the server gone now, nothing would ever delete them.
	left, err := on(ctx, d.host(id.host), func(c *connection) ([]virt.StorageVol, error) { return c.leftovers(id) })
	if err != nil {
		return cloud.Instance{}, err
	} else if len(left) == 0 {
		return cloud.Instance{}, notFound(id)
	}
	// The domain may have been defined between the two looks.
	if _, servers, err = d.locate(ctx, text); err != nil {
		return cloud.Instance{}, err
	} else if len(servers) > 0 {
		return servers[0].instance(now), nil
	}
	return cloud.Instance{ID: text, Zone: id.host, State: cloud.Failed, Fault: cloud.Unavailable, Detail: "its domain was undefined, and only its volumes are left"}, nil
}
