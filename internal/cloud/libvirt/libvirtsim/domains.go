package libvirtsim

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
	"github.com/google/uuid"

	"drover.dev/drover/internal/cloud/simcore"
)

// The states and reasons of libvirt-domain.h.
const (
	stateRunning, statePaused, stateShutoff      = 1, 3, 5
	reasonUnknown, reasonShutdown, reasonFailure = 0, 1, 6
)

var errLocked = failure(codeTimeout, "Timed out during operation: cannot acquire state change lock (held by monitor=remoteDispatchDomainBlockCommit)")

type fileRef struct {
	File string `xml:"file,attr"`
}

// Domain is a definition.
type Domain struct {
	Name      string    `xml:"name"`
	UUID      uuid.UUID `xml:"uuid"`
	CPUs      int       `xml:"vcpu"`
	MemoryMiB uint64    `xml:"memory"`
	Metadata  struct {
		XML string `xml:",innerxml"`
	} `xml:"metadata"`
	Disks    []fileRef `xml:"devices>disk>source"`
	Log      fileRef   `xml:"devices>serial>log"`
	Firmware []fileRef `xml:"sysinfo>entry"`
	Link     struct {
		Type   string `xml:"type,attr"`
		Source struct {
			Network string `xml:"network,attr"`
		} `xml:"source"`
	} `xml:"devices>interface"`
	// Definition is the XML as it was given.
	Definition string `xml:"-"`
	Autostart  bool   `xml:"-"`
	Paused     bool   `xml:"-"`

	// serverID is its entry in the ledger, once it has one.
	serverID string
	defined  time.Time
	failed   bool
}

// lags hides a domain that has no entry yet. Shown now and hidden once it starts, it would seem to have vanished.
func (h *Host) lags(d *Domain, lag time.Duration) bool {
	return d.serverID == "" && h.core.Clock.Since(d.defined) < lag
}

// record is what the ledger takes from a domain's metadata.
type record struct {
	ID   string `xml:"id,attr"`
	Name string `xml:"name,attr"`
	Type string `xml:"type,attr"`
	Tags []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:"value,attr"`
	} `xml:"tag"`
}

func (d *Domain) record() (r record, labels map[string]string) {
	_ = xml.Unmarshal([]byte(d.Metadata.XML), &r) // Metadata may be anything, or nothing.
	labels = map[string]string{}
	for _, tag := range r.Tags {
		labels[tag.Key] = tag.Value
	}
	return r, labels
}

func (w writer) domain(d *Domain) writer { return w.text(d.Name).uuid(d.UUID).word(math.MaxUint32) }

// server returns a domain's entry in the ledger, whatever the dials say.
func (h *Host) server(d *Domain) (server simcore.Server, found bool) {
	if d.serverID != "" {
		h.core.Meddle(d.serverID, func(s *simcore.Server) { server = *s })
	}
	return server, d.serverID != ""
}

func (d *Domain) volumes() (names []string) {
	for _, ref := range slices.Concat(d.Disks, d.Firmware, []fileRef{d.Log}) {
		if ref.File != "" {
			names = append(names, path.Base(ref.File))
		}
	}
	return names
}

// settle removes, with their volumes, the domains that a test has ended in the ledger. It returns the
// volumes of those that GetLag or Amnesia hides. libvirt itself has no lag.
func (h *Host) settle() map[string]bool {
	hidden, dials := map[string]bool{}, h.core.Dials()
	for id, domain := range h.Domains {
		server, found := h.server(domain)
		gone := found && !server.Exists(h.core.Clock.Now())
		if gone {
			delete(h.Domains, id)
		}
		for _, name := range domain.volumes() {
			if hidden[name] = h.lags(domain, dials.GetLag) || found && (dials.Amnesia || h.core.Clock.Since(server.Created) < dials.GetLag); gone {
				delete(h.Volumes, name)
			}
		}
	}
	return hidden
}

func noDomain(id uuid.UUID) error {
	return failure(codeNoDomain, "Domain not found: no domain with matching uuid '%s'", id)
}

func onDomain(run func(*Host, *Domain, *call) (writer, error)) func(*Host, *call) (writer, error) {
	return func(h *Host, c *call) (writer, error) {
		_, id, _ := c.text(), c.uuid(), c.word()
		if h.Domains[id] == nil {
			return nil, noDomain(id)
		}
		return run(h, h.Domains[id], c)
	}
}

func (h *Host) lookUp(c *call) (writer, error) {
	h.settle()
	id := c.uuid()
	domain := h.Domains[id]
	if domain == nil || h.lags(domain, h.core.Dials().GetLag) {
		return nil, noDomain(id)
	} else if _, err := h.core.With(h.account, domain.serverID, func(*simcore.Server) error { return nil }); err != nil && domain.serverID != "" {
		return nil, noDomain(id)
	}
	return writer{}.domain(domain), nil
}

func (h *Host) list(*call) (writer, error) {
	h.settle()
	listed := map[string]bool{"": true}
	// There are no pages on the wire, so one that fails here fails the request.
	for offset, more := 0, true; more; more = offset > 0 {
		page, next, _, err := h.core.Page(h.account, func(s *simcore.Server) bool { return s.Gone.IsZero() }, offset, 100)
		if err != nil {
			return nil, failure(codeRPC, "Unable to encode message payload")
		}
		for _, server := range page {
			listed[server.ID] = true
			if id := idOf(server.ID); server.Created.IsZero() && h.name == FirstHost && h.Domains[id] == nil {
				h.Domains[id] = &Domain{Name: server.Name, UUID: id, MemoryMiB: 1024, serverID: server.ID}
			}
		}
		offset = next
	}
	domains := slices.SortedFunc(maps.Values(h.Domains), func(a, b *Domain) int { return cmp.Compare(a.Name, b.Name) })
	domains = slices.DeleteFunc(domains, func(d *Domain) bool { return !listed[d.serverID] || h.lags(d, h.core.Dials().ListLag) })
	reply := writer{}.count(len(domains))
	for _, domain := range domains {
		reply = reply.domain(domain)
	}
	return reply.count(len(domains)), nil
}

// define overwrites a domain of the same name and UUID, as libvirt does.
func (h *Host) define(c *call) (writer, error) {
	domain := &Domain{Definition: c.text(), defined: h.core.Clock.Now()}
	if err := xml.Unmarshal([]byte(domain.Definition), domain); err != nil {
		return nil, failure(codeXML, "XML error: %v", err)
	}
	for _, other := range h.Domains {
		if (other.Name == domain.Name) != (other.UUID == domain.UUID) {
			return nil, failure(codeOperationFailed, "operation failed: domain '%s' already exists with uuid %s", other.Name, other.UUID)
		} else if other.UUID == domain.UUID {
			domain.serverID = other.serverID
		}
	}
	h.Domains[domain.UUID] = domain
	return writer{}.domain(domain), nil
}

func (*Host) describe(d *Domain, _ *call) (writer, error) {
	return writer{}.text(fmt.Sprintf(
		"<domain type='kvm'><name>%s</name><uuid>%s</uuid><metadata>%s</metadata><memory unit='KiB'>%d</memory><vcpu>%d</vcpu><devices><interface type='%s'><source network='%s'/></interface></devices></domain>",
		html.EscapeString(d.Name), d.UUID, d.Metadata.XML, d.MemoryMiB<<10, d.CPUs, cmp.Or(d.Link.Type, "network"), html.EscapeString(d.Link.Source.Network))), nil
}

func (h *Host) running(d *Domain) bool {
	server, found := h.server(d)
	return found && !server.Stopped
}

// state is running from the first instruction, however long the guest takes to boot.
func (h *Host) state(d *Domain, _ *call) (writer, error) {
	switch {
	case h.running(d) && d.Paused:
		return writer{}.word(statePaused, 1), nil
	case h.running(d):
		return writer{}.word(stateRunning, 1), nil
	case d.failed:
		return writer{}.word(stateShutoff, reasonFailure), nil
	case d.serverID != "":
		return writer{}.word(stateShutoff, reasonShutdown), nil
	default:
		return writer{}.word(stateShutoff, reasonUnknown), nil
	}
}

var errNotRunning = failure(codeOperationInvalid, "Requested operation is not valid: domain is not running")

func (h *Host) addresses(d *Domain, c *call) (writer, error) {
	const fromLeases = 0
	server, _ := h.server(d)
	switch {
	case !h.running(d):
		return nil, errNotRunning
	case !server.Running(h.core.Clock.Now()) || (c.word() == fromLeases && d.Link.Type == "bridge"):
		return writer{}.word(0), nil
	default:
		return writer{}.word(1).text("vnet0").word(1).text("52:54:00:00:00:01").word(1, 0).text(server.Address).word(24), nil
	}
}

func (*Host) setAutostart(d *Domain, c *call) (writer, error) {
	d.Autostart = c.word() != 0
	return nil, nil
}

func (h *Host) setMetadata(d *Domain, c *call) (writer, error) {
	const live = 1
	_, text, _, namespace, where := c.word(), c.optional(), c.optional(), c.optional(), c.word()
	if where&live != 0 && !h.running(d) {
		return nil, errNotRunning
	} else if !strings.Contains(text, " ") || namespace == "" {
		return nil, failure(codeInvalidArgument, "invalid argument: metadata needs an element and a namespace")
	}
	d.Metadata.XML = strings.Replace(text, " ", fmt.Sprintf(" xmlns=%q ", namespace), 1)
	if _, labels := d.record(); d.serverID != "" {
		h.core.Meddle(d.serverID, func(s *simcore.Server) { s.SetLabels(labels) })
	}
	return nil, nil
}

func (h *Host) start(d *Domain, _ *call) (writer, error) {
	if h.running(d) {
		return nil, failure(codeOperationInvalid, "Requested operation is not valid: domain is already running")
	}
	d.failed = true
	for _, ref := range slices.Concat(d.Disks, d.Firmware) {
		if h.Volumes[path.Base(ref.File)] == nil {
			return nil, failure(codeSystem, "Cannot access storage file '%s': No such file or directory", ref.File)
		}
	}
	if d.serverID != "" {
		d.failed = false
		h.core.Meddle(d.serverID, func(s *simcore.Server) { _ = h.core.Start(s) })
		return nil, nil
	}
	r, labels := d.record()
	server := simcore.Server{
		ID: d.UUID.String(), ProviderID: "libvirt://" + r.ID, Account: h.account, Name: r.Name, Type: r.Type, Zone: h.name,
		Image: path.Base(h.Volumes[path.Base(d.Disks[0].File)].Backing), UserData: h.userData(d), Request: []byte(d.Definition),
	}
	server.SetLabels(labels)
	switch _, err := h.core.Create(server); {
	case errors.Is(err, simcore.ErrQuota):
		return nil, failure(codeSystem, "Unable to write to file: Disk quota exceeded")
	case err != nil:
		return nil, failure(codeInternal, "internal error: process exited while connecting to monitor: cannot set up guest memory 'pc.ram': Cannot allocate memory")
	}
	d.serverID, d.failed = server.ID, false
	return nil, nil
}

// userData is what the guest would find: a firmware entry, or a file on a disk with NoCloud's label.
func (h *Host) userData(d *Domain) []byte {
	if len(d.Firmware) > 0 {
		return h.Volumes[path.Base(d.Firmware[0].File)].Data
	}
	for _, disk := range d.Disks {
		data := h.Volumes[path.Base(disk.File)].Data
		opened, _ := fstest.MapFS{"disk": {Data: data}}.Open("disk")
		if fat, err := fat12.Read(file.New(opened, true), int64(len(data)), 0, 0); err == nil && strings.EqualFold(strings.TrimSpace(fat.Label()), "cidata") {
			if metaData, _ := fat.ReadFile("meta-data"); bytes.Contains(metaData, []byte("instance-id")) {
				userData, _ := fat.ReadFile("user-data")
				return userData
			}
		}
	}
	return nil
}

func (h *Host) destroy(d *Domain, _ *call) (writer, error) {
	if h.core.Dials().Locked {
		return nil, errLocked
	} else if !h.running(d) {
		return nil, errNotRunning
	}
	h.core.Meddle(d.serverID, func(s *simcore.Server) { s.Stopped = true })
	return nil, nil
}

func (h *Host) powerOff(d *Domain, _ *call) (writer, error) {
	if !h.running(d) {
		return nil, errNotRunning
	}
	h.core.Meddle(d.serverID, func(s *simcore.Server) { _ = h.core.PowerOff(s) })
	return nil, nil
}

func (h *Host) reset(d *Domain, _ *call) (writer, error) {
	if !h.running(d) {
		return nil, errNotRunning
	}
	h.core.Meddle(d.serverID, func(s *simcore.Server) { _ = h.core.Reboot(s) })
	return nil, nil
}

// undefine leaves a domain that runs running, without a definition.
func (h *Host) undefine(d *Domain, _ *call) (writer, error) {
	if h.running(d) {
		return nil, nil
	}
	if now := h.core.Clock.Now(); d.serverID != "" {
		h.core.Meddle(d.serverID, func(s *simcore.Server) { s.Gone = now })
	}
	delete(h.Domains, d.UUID)
	return nil, nil
}
