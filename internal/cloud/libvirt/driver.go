// Package libvirt is the driver for hosts that run libvirt and QEMU. An instance is a domain and its volumes.
// The domain is defined first and undefined last, so that no volume is ever without a domain that names it.
package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

const (
	scheme      = "libvirt://"
	maxUserData = 1 << 20
)

type driver struct {
	hosts []*host
	// region is the zone of Machines that list none.
	region string
	now    func() time.Time
}

// New builds the driver. It connects only once it is called.
func New(config cloud.Config) (cloud.Driver, error) {
	account := config.Account
	switch {
	case account.Libvirt == nil || len(account.Libvirt.Hosts) == 0:
		return nil, cloud.Invalidf("spec.libvirt.hosts: list at least one host")
	case account.Endpoint != "":
		return nil, cloud.Invalidf("spec.endpoint: libvirt has none; remove it, and give each host's uri in spec.libvirt.hosts")
	}
	d := &driver{region: account.Region, now: time.Now}
	for i, given := range account.Libvirt.Hosts {
		h := &host{
			name: given.Name, maxMemoryMiB: int64(given.MaxMemoryGiB) << 10,
			idleTimeout: idleTimeout, dialing: semaphore.NewWeighted(maxDials), admitting: semaphore.NewWeighted(1),
		}
		at, err := parseURI(given.URI)
		switch {
		case err != nil:
		case at.scheme != schemeLocal && account.SecretRef == nil && config.Secret == nil:
			return nil, cloud.Invalidf("spec.secretRef: is required for host %s: name the Secret that holds the credentials", h.name)
		case !config.Offline:
			h.dial, err = at.dialer(config)
		}
		if err != nil {
			refusal := cloud.Refusal(cloud.Invalid, fmt.Sprintf("spec.libvirt.hosts[%d].uri: %v", i, err))
			refusal.Ambient = at.scheme == schemeLocal
			return nil, refusal
		}
		d.hosts = append(d.hosts, h)
	}
	if d.host(account.Region) == nil {
		return nil, cloud.Invalidf("spec.region: %s", d.noSuchHost(account.Region))
	}
	return d, nil
}

// host returns the host of a zone, which is the first for none, or nil.
func (d *driver) host(zone string) *host {
	return lists.First(d.hosts, func(h *host) bool { return zone == "" || h.name == zone })
}

func (d *driver) names() []string { return lists.Map(d.hosts, func(h *host) string { return h.name }) }

func (d *driver) noSuchHost(zone string) string {
	return fmt.Sprintf("the account has no host %q; choose among %s", zone, strings.Join(d.names(), ", "))
}

// Traits paces calls for one small daemon. Each is several requests.
func (*driver) Traits() cloud.Traits {
	return cloud.Traits{Rate: 10, Burst: 4, MaxUserData: maxUserData, BinaryUserData: true}
}

var typeName = regexp.MustCompile(`^([1-9][0-9]{0,2})cpu-([1-9][0-9]{0,5})([mg])b-([1-9][0-9]{0,4})gb$`)

// sizeOf reads a type, which spells its own size.
func sizeOf(kind string) (cloud.Capacity, error) {
	parts := typeName.FindStringSubmatch(kind)
	if parts == nil {
		return cloud.Capacity{}, cloud.Invalidf("instance.types: %q is no size; give CPUs, memory and disk, as in 2cpu-4gb-40gb or 1cpu-1536mb-10gb", kind)
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // The pattern allows only short numbers.
		return n
	}
	size := cloud.Capacity{CPUs: number(parts[1]), MemoryMiB: number(parts[2]), DiskGiB: number(parts[4])}
	if parts[3] == "g" {
		size.MemoryMiB <<= 10
	}
	return size, nil
}

// settingsOf returns the instance's block with its defaults filled in.
func settingsOf(instance v1.Instance) v1.LibvirtInstance {
	settings := *cmp.Or(instance.Libvirt, &v1.LibvirtInstance{})
	settings.StoragePool = cmp.Or(settings.StoragePool, v1.LibvirtDefault)
	if settings.Bridge == "" {
		settings.Network = cmp.Or(settings.Network, v1.LibvirtDefault)
	}
	return settings
}

func (d *driver) Validate(spec cloud.InstanceSpec) error {
	switch _, err := sizeOf(spec.Placement.Type); {
	case err != nil:
		return err
	case d.host(spec.Placement.Zone) == nil:
		return cloud.Invalidf("instance.zones: %s", d.noSuchHost(spec.Placement.Zone))
	case spec.Placement.CapacityType == v1.Spot:
		return cloud.Invalidf("instance.capacityTypes: libvirt has no Spot capacity; remove it")
	case strings.Contains(string(spec.Instance.Image), "/"):
		return cloud.Invalidf("instance.image: give the name of a volume in the storage pool, not a path or a URL")
	case len(spec.UserData) > maxUserData:
		return cloud.Invalidf("the user data has %d bytes, and the seed takes %d", len(spec.UserData), maxUserData)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Instance.Tags)) {
		// XML has no way to spell most of these.
		if text := key + spec.Instance.Tags[key]; !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || strings.ContainsAny(text, "\ufffe\uffff") {
			return cloud.Invalidf("instance.tags: %q has a control character; remove it", key)
		}
	}
	return nil
}

// serverID is an instance's id. The host is the one that it was made on, wherever it has been migrated to.
type serverID struct {
	host string
	uuid uuid.UUID
}

func (id serverID) String() string { return id.host + "/" + id.uuid.String() }

func parseID(text string) (serverID, bool) {
	name, rest, _ := strings.Cut(text, "/")
	parsed, err := uuid.Parse(rest)
	return serverID{host: name, uuid: parsed}, err == nil && name != ""
}

func (*driver) ProviderID(id, _ string) string { return scheme + id }

func (*driver) InstanceID(providerID string, _ v1.Instance) string {
	rest, ours := strings.CutPrefix(providerID, scheme)
	if id, valid := parseID(rest); ours && valid {
		return id.String()
	}
	return ""
}

// Identity is the set of the hosts' UUIDs. When a host comes or goes, the core knows the account by its instances.
func (d *driver) Identity(ctx context.Context) (string, error) {
	ids, err := onEvery(ctx, d.hosts, func(_ *host, c *connection) (string, error) {
		offer, err := c.capabilities()
		return offer.UUID, err
	})
	slices.Sort(ids)
	return strings.Join(ids, ","), err
}
