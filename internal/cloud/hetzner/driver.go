// Package hetzner is the driver for Hetzner Cloud.
package hetzner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const (
	scheme   = "hcloud://"
	pageSize = 50
)

type driver struct {
	api      *hcloud.Client
	identity string
	cloud.NoReattach
	cloud.Tagger
	builder.Standard
	// joining keeps a placement group that was seen empty from being deleted just as a server joins it.
	joining sync.RWMutex
}

// New builds the driver.
func New(config cloud.Config) (cloud.Driver, error) {
	token, err := config.Token()
	if err != nil {
		return nil, err
	}
	api := hcloud.NewClient(
		hcloud.WithHTTPClient(cloud.NewClient(config.Transport, token)),
		hcloud.WithEndpoint(cmp.Or(config.Account.Endpoint, hcloud.Endpoint)),
		hcloud.WithApplication("drover", ""),
		// The SDK would otherwise send a failed create six times.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	)
	d := &driver{api: api, identity: fmt.Sprintf("%x", sha256.Sum256([]byte(token)))}
	d.Tagger, d.Cloud = d.changeTags, d
	return d, nil
}

func (*driver) Traits() cloud.Traits {
	// The project's 3,600 requests an hour also serve its controller manager and its CSI driver.
	return cloud.Traits{Rate: 0.7, Burst: 400, ListingShare: 0.3, ListingBurst: 120, MaxUserData: 32 << 10, TextUserData: true, PublicRoute: true, FixedAddresses: true}
}

func (*driver) ProviderID(id, _ string) string { return scheme + id }

func (*driver) InstanceID(providerID string, _ v1.Instance) string {
	return cloud.NumberIn(providerID, scheme)
}

// Identity stands for the token, as the API does not name the project. The core recognises a new token
// of the same project by the servers that it lists.
func (d *driver) Identity(context.Context) (string, error) { return d.identity, nil }

func (d *driver) List(ctx context.Context, cursor string) (cloud.Page, error) {
	servers, next, err := page(ctx, cursor, func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Server, *hcloud.Response, error) {
		// Oldest first, so that a new server shifts no page.
		return d.api.Server.List(ctx, hcloud.ServerListOpts{ListOpts: page, Sort: []string{"id:asc"}})
	})
	return cloud.Page{Instances: lists.Map(servers, fromServer), Next: next}, err
}

func (d *driver) Get(ctx context.Context, id string) (cloud.Instance, error) {
	server, err := d.get(ctx, id)
	switch {
	case cloud.Is(err, cloud.NotFound):
		return cloud.Instance{}, d.explainAbsence(ctx, id, err)
	case err != nil:
		return cloud.Instance{}, err
	default:
		return fromServer(server), nil
	}
}

func (d *driver) get(ctx context.Context, id string) (server *hcloud.Server, err error) {
	err = byID(ctx, id, func(ctx context.Context, wanted *hcloud.Server) (err error) {
		// "Not found" comes as no server and no error, and is then read from the wire.
		if server, _, err = d.api.Server.GetByID(ctx, wanted.ID); err == nil && (server == nil || server.ID != wanted.ID) {
			return cloud.ErrUnreadable
		}
		return err
	})
	return server, err
}

// explainAbsence looks for a create that failed after it was accepted. Hetzner then removes the server,
// and only the action says why. The server is absent whether or not this call works.
func (d *driver) explainAbsence(ctx context.Context, id string, notFound error) error {
	actions, _, _ := d.api.Server.Action.List(ctx, hcloud.ActionListOpts{
		ListOpts: hcloud.ListOpts{PerPage: pageSize}, Status: []hcloud.ActionStatus{hcloud.ActionStatusError}, Sort: []string{"id:desc"},
	})
	for _, action := range actions {
		if action.Command == "create_server" && slices.ContainsFunc(action.Resources, func(r *hcloud.ActionResource) bool {
			return r.Type == hcloud.ActionResourceTypeServer && strconv.FormatInt(r.ID, 10) == id
		}) {
			failure := cloud.Refusal(cloud.NotFound, fmt.Sprintf("%s (%s)", action.ErrorMessage, action.ErrorCode))
			failure.Fault = cmp.Or(classes[hcloud.ErrorCode(action.ErrorCode)], cloud.Unavailable)
			return failure
		}
	}
	return notFound
}

func (d *driver) Create(ctx context.Context, spec cloud.InstanceSpec) (string, error) {
	if spec.Prepared.Group != "" {
		d.joining.RLock()
		defer d.joining.RUnlock()
	}
	ctx, wire := cloud.Record(ctx)
	result, _, err := d.api.Server.Create(ctx, preparedOptions(spec))
	if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
		// No create is ever sent twice, so the server that holds the name is not this attempt's.
		return "", cloud.Refusal(cloud.Invalid, fmt.Sprintf(
			"another server in the project is named %s, and Drover will not adopt it; rename that server, or delete this Machine (uniqueness_error)", spec.Name))
	}
	if err != nil || result.Server == nil || result.Server.ID == 0 {
		return "", unlessGroupChanged(spec, classify(wire, err))
	}
	return strconv.FormatInt(result.Server.ID, 10), nil
}

func (d *driver) Delete(ctx context.Context, id string) error {
	return byID(ctx, id, func(ctx context.Context, server *hcloud.Server) error {
		return failure(d.api.Server.DeleteWithResult(ctx, server))
	})
}

func (d *driver) Start(ctx context.Context, id string) error {
	return act(ctx, id, d.api.Server.Poweron)
}

// Reboot is a reset: a hung server would ignore the ACPI request that Hetzner calls a reboot.
func (d *driver) Reboot(ctx context.Context, id string) error {
	return act(ctx, id, d.api.Server.Reset)
}

func (d *driver) PowerOff(ctx context.Context, id string) error {
	return cloud.UnlessOff(ctx, d, id, act(ctx, id, d.api.Server.Poweroff))
}

func act(ctx context.Context, id string, action func(context.Context, *hcloud.Server) (*hcloud.Action, *hcloud.Response, error)) error {
	return byID(ctx, id, func(ctx context.Context, server *hcloud.Server) error { return failure(action(ctx, server)) })
}

func (d *driver) Disown(ctx context.Context, id string) error {
	server, err := d.get(ctx, id)
	if err != nil || len(server.Labels) == 0 {
		return err
	}
	if len(server.Volumes) > 0 {
		if err := cloud.DisownVolumes(ctx, d, id); err != nil {
			return err
		}
	}
	maps.DeleteFunc(server.Labels, func(key, _ string) bool { return cloud.IsOurs(key) })
	return d.setLabels(ctx, id, server.Labels)
}

func byID(ctx context.Context, id string, call func(context.Context, *hcloud.Server) error) error {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return cloud.Refusal(cloud.NotFound, id+" is not a server's id")
	}
	return cloud.Try(ctx, classifyByID, func(ctx context.Context) error { return call(ctx, &hcloud.Server{ID: number}) })
}

func (d *driver) Capacity(ctx context.Context, name string, _ v1.Instance) (cloud.Capacity, error) {
	ctx, wire := cloud.Record(ctx)
	kind, _, err := d.api.ServerType.GetByName(ctx, name)
	if err != nil {
		return cloud.Capacity{}, classify(wire, err)
	}
	if kind == nil {
		return cloud.Capacity{}, cloud.Refusal(cloud.Invalid, "Hetzner's catalogue has no server type "+name)
	}
	capacity := cloud.Capacity{CPUs: int64(kind.Cores), MemoryMiB: int64(kind.Memory * 1024), DiskGiB: int64(kind.Disk)}
	if kind.Architecture == hcloud.ArchitectureARM {
		capacity.Arch = "arm64"
	}
	return capacity, nil
}
