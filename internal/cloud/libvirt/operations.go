package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// own is locate for a call that changes a server. It refuses a domain that Drover did not make.
func (d *driver) own(ctx context.Context, text string) (serverID, []*server, error) {
	id, servers, err := d.locate(ctx, text)
	for _, s := range servers {
		if s.record == nil {
			return id, nil, cloud.Invalidf("domain %s on host %s was not made by Drover, or has lost its metadata", s.domain.Name, s.host.name)
		}
	}
	return id, servers, err
}

// with runs requests on the host that has the server.
func with[T any](ctx context.Context, d *driver, text string, requests func(*connection, *server, serverID) (T, error)) (T, error) {
	var none T
	id, servers, err := d.own(ctx, text)
	if err != nil {
		return none, err
	} else if len(servers) == 0 {
		return none, notFound(id)
	}
	return on(ctx, servers[0].host, func(c *connection) (T, error) { return requests(c, servers[0], id) })
}

// change makes one request that changes the server.
func (d *driver) change(ctx context.Context, text string, request func(*connection, *server) error) error {
	_, err := with(ctx, d, text, func(c *connection, s *server, _ serverID) (struct{}, error) {
		c.changed.Store(true)
		err := request(c, s)
		c.changed.Store(!answered(err))
		return struct{}{}, err
	})
	return err
}

// Delete can be cut short after any step. The domain then is still listed, and the next Delete goes on from there.
func (d *driver) Delete(ctx context.Context, text string) error {
	id, servers, err := d.own(ctx, text)
	if err != nil {
		return err
	}
	if len(servers) == 0 {
		return do(ctx, d.host(id.host), func(c *connection) error {
			left, err := c.leftovers(id)
			if err != nil {
				return err
			} else if len(left) == 0 {
				return notFound(id)
			}
			return c.deleteVolumes(left)
		})
	}
	for _, s := range servers {
		if s.underWay(d.now()) {
			// A volume that its create made after this would have no domain.
			return cloud.Refusal(cloud.Busy, fmt.Sprintf("domain %s may still be being created", s.domain.Name))
		}
		if err := do(ctx, s.host, func(c *connection) error { return c.remove(s, id) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) remove(s *server, id serverID) error {
	c.changed.Store(true)
	if err := c.DomainDestroy(s.domain); err != nil && !is(err, virt.ErrOperationInvalid, virt.ErrNoDomain) {
		return err
	}
	if s.record.StoragePool == "" {
		return c.dismantle(s.domain, id)
	}
	pool, err := c.StoragePoolLookupByName(s.record.StoragePool)
	if is(err, virt.ErrNoStoragePool) {
		return cloud.Invalidf("storage pool %q is gone, so the volumes of domain %s cannot be deleted; define it again, or remove them and the domain by hand", s.record.StoragePool, s.domain.Name)
	} else if err != nil {
		return err
	}
	// This shows the parts of the console log that virtlogd has rotated.
	if err := c.StoragePoolRefresh(pool, 0); err != nil {
		return err
	}
	return c.dismantle(s.domain, id, pool)
}

// dismantle removes a domain that is off, and the volumes that Drover made for it. Any other disk stays.
func (c *connection) dismantle(domain virt.Domain, id serverID, pools ...virt.StoragePool) error {
	// libvirt would delete the disks of one that runs, and leave it running without a definition.
	if state, _, err := c.DomainGetState(domain, 0); err == nil && virt.DomainState(state) != virt.DomainShutoff {
		return cloud.Refusal(cloud.Busy, fmt.Sprintf("domain %s is not shut off", domain.Name))
	} else if err != nil && !is(err, virt.ErrNoDomain) {
		return err
	}
	volumes, err := c.volumes(id, pools...)
	if err != nil {
		return err
	}
	if err := c.deleteVolumes(volumes); err != nil {
		return err
	}
	err = c.DomainUndefineFlags(domain, virt.DomainUndefineManagedSave|virt.DomainUndefineSnapshotsMetadata|virt.DomainUndefineCheckpointsMetadata|virt.DomainUndefineNvram)
	if is(err, virt.ErrNoDomain) {
		return nil
	}
	return err
}

func (d *driver) Start(ctx context.Context, id string) error {
	return d.change(ctx, id, func(c *connection, s *server) error {
		if !s.off() {
			return nil
		}
		return c.DomainCreate(s.domain)
	})
}

// Reboot presses the reset button, which needs nothing of the guest.
func (d *driver) Reboot(ctx context.Context, id string) error {
	return d.change(ctx, id, func(c *connection, s *server) error { return c.DomainReset(s.domain, 0) })
}

func (d *driver) PowerOff(ctx context.Context, id string) error {
	return d.change(ctx, id, func(c *connection, s *server) error {
		// This code is libvirt's word for a domain that is not running.
		if err := c.DomainDestroyFlags(s.domain, virt.DomainDestroyDefault); !is(err, virt.ErrOperationInvalid) {
			return err
		}
		return nil
	})
}

func (d *driver) Disown(ctx context.Context, id string) error {
	return d.change(ctx, id, func(c *connection, s *server) error {
		s.record.Tags = slices.DeleteFunc(s.record.Tags, func(t tag) bool { return cloud.IsOurs(t.Key) })
		return c.write(s.domain, s.record, !s.off())
	})
}

func (d *driver) Retag(call cloud.Caller, id string, update v1.TagUpdate) error {
	return call(func(ctx context.Context) error {
		return d.change(ctx, id, func(c *connection, s *server) error {
			s.record.Tags = tagList(cloud.Retagged(s.record.tags(), cloud.TagChange{TagUpdate: update}))
			return c.write(s.domain, s.record, !s.off())
		})
	})
}

// Adopt gives a domain that Drover did not make a record. That names no storage pool, as its disks are not Drover's.
func (d *driver) Adopt(call cloud.Caller, text string, owner cloud.Owner) error {
	return call(func(ctx context.Context) error {
		id, servers, err := d.locate(ctx, text)
		if err == nil && len(servers) == 0 {
			return notFound(id)
		}
		// A migration may have left a definition on another host, and a delete takes them all.
		for _, s := range servers {
			adopted := cmp.Or(s.record, &record{ID: text, Name: s.domain.Name})
			adopted.Tags = tagList(cloud.Retagged(adopted.tags(), cloud.TagChange{Owner: owner}))
			if err == nil {
				err = do(ctx, s.host, func(c *connection) error { return c.write(s.domain, adopted, !s.off()) })
			}
		}
		return err
	})
}

// write replaces a domain's record. One that runs has a second copy of its definition.
func (c *connection) write(domain virt.Domain, r *record, running bool) error {
	text, err := marshal("server", *r)
	if err != nil {
		return err
	}
	where := virt.DomainAffectConfig
	if running {
		where |= virt.DomainAffectLive
	}
	return c.DomainSetMetadata(domain, int32(virt.DomainMetadataElement), virt.OptString{text}, virt.OptString{"drover"}, virt.OptString{recordNamespace}, where)
}

// Console reads the end of the volume that libvirt logs the serial console to.
func (d *driver) Console(ctx context.Context, text string, lines int) (string, error) {
	return with(ctx, d, text, func(c *connection, s *server, id serverID) (string, error) {
		if s.record.StoragePool == "" {
			return "", cloud.Invalidf("domain %s was adopted, so Drover keeps no console log for it", s.domain.Name)
		}
		pool, err := c.StoragePoolLookupByName(s.record.StoragePool)
		if err != nil {
			return "", err
		}
		log, err := c.StorageVolLookupByName(pool, id.console())
		if is(err, virt.ErrNoStorageVol) {
			return "", cloud.Invalidf("domain %s has no console log; it keeps one unless instance.libvirt.disableConsoleLog is set", s.domain.Name)
		} else if err != nil {
			return "", err
		}
		_, size, _, err := c.StorageVolGetInfo(log)
		if err != nil || size == 0 {
			return "", err
		}
		length := min(size, 64<<10+uint64(max(lines, 0))<<10)
		// go-libvirt never finishes a download, so the daemon keeps it open for as long as the connection.
		defer c.hangUp()
		var tail bytes.Buffer
		err = c.StorageVolDownload(log, &tail, size-length, length, 0)
		return tail.String(), err
	})
}
