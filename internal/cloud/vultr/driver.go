// Package vultr is the driver for Vultr's cloud instances and bare metal.
package vultr

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/vultr/govultr/v3"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const (
	scheme   = "vultr://"
	pageSize = 500
	// Bare metal has its own endpoints, so its ids and cursors carry this prefix.
	metalPrefix = "metal/"
)

type driver struct {
	api *govultr.Client
	cloud.NoReattach
	cloud.Tagger
	builder.Standard
}

// New builds the driver.
func New(config cloud.Config) (cloud.Driver, error) {
	token, err := config.Token()
	if err != nil {
		return nil, err
	}
	api := govultr.NewClient(cloud.NewClient(config.Transport, token))
	// The SDK would otherwise send a failed create four times.
	api.SetRetryLimit(0)
	api.SetUserAgent("drover")
	if endpoint := config.Account.Endpoint; endpoint != "" {
		if err := api.SetBaseURL(endpoint); err != nil {
			return nil, cloud.Refusal(cloud.Invalid, "spec.endpoint: "+err.Error())
		}
	}
	d := &driver{api: api}
	d.Tagger, d.Cloud = d.changeTags, d
	return d, nil
}

func (*driver) Traits() cloud.Traits {
	// Rate and burst together stay within the 30 requests that Vultr allows in any second.
	return cloud.Traits{Rate: 27, Burst: 3, PublicRoute: true, ClosedImages: true, FixedAddresses: true, NodeLabels: func(instance v1.Instance) map[string]string {
		if !instance.BareMetal() {
			return nil
		}
		// Without it, Vultr's controller manager looks among instances and deletes the Node.
		return map[string]string{"vultr.com/baremetal": "true"}
	}}
}

func (*driver) ProviderID(id, _ string) string {
	return scheme + strings.TrimPrefix(id, metalPrefix)
}

func (*driver) InstanceID(providerID string, instance v1.Instance) string {
	id, ours := strings.CutPrefix(cloud.NormalizeProviderID(providerID), scheme)
	switch {
	case !ours || !plainID.MatchString(id):
		return ""
	case instance.BareMetal():
		return metalPrefix + id
	default:
		return id
	}
}

// Identity is the account's email address, as Vultr gives an account no id.
func (d *driver) Identity(ctx context.Context) (string, error) {
	ctx, wire := cloud.Record(ctx)
	account, _, err := d.api.Account.Get(ctx)
	if err != nil || account == nil || account.Email+account.Name == "" {
		return "", classify(wire, err)
	}
	return strings.ToLower(cmp.Or(account.Email, account.Name)), nil
}

// List walks the instances and then the bare metal. Neither is filtered: bare metal ignores a tag filter.
func (d *driver) List(ctx context.Context, cursor string) (cloud.Page, error) {
	cursor, metal := strings.CutPrefix(cursor, metalPrefix)
	if !metal {
		instances, next, err := page(ctx, cursor, d.api.Instance.List)
		return cloud.Page{Instances: lists.Map(lists.Pointers(instances), fromInstance), Next: cmp.Or(next, metalPrefix)}, err
	}
	servers, next, err := page(ctx, cursor, d.api.BareMetalServer.List)
	if next != "" {
		next = metalPrefix + next
	}
	return cloud.Page{Instances: lists.Map(lists.Pointers(servers), fromBareMetal), Next: next}, err
}

func (d *driver) Get(ctx context.Context, id string) (cloud.Instance, error) {
	instance, _, err := d.get(ctx, id)
	return instance, err
}

func (d *driver) get(ctx context.Context, id string) (instance cloud.Instance, tags []string, err error) {
	ctx, wire := cloud.Record(ctx)
	if id, metal := strings.CutPrefix(id, metalPrefix); metal {
		server, _, err := d.api.BareMetalServer.Get(ctx, id)
		if err != nil || server == nil || server.ID != id {
			return instance, nil, classifyByID(wire, err)
		}
		return fromBareMetal(server), server.Tags, nil
	}
	server, _, err := d.api.Instance.Get(ctx, id)
	if err != nil || server == nil || server.ID != id {
		return instance, nil, classifyByID(wire, err)
	}
	return fromInstance(server), server.Tags, nil
}

func (d *driver) Create(ctx context.Context, spec cloud.InstanceSpec) (string, error) {
	ctx, wire := cloud.Record(ctx)
	if spec.Instance.BareMetal() {
		server, _, err := d.api.BareMetalServer.Create(ctx, bareMetalRequest(spec))
		if err != nil || server == nil || server.ID == "" {
			return "", classify(wire, err)
		}
		return metalPrefix + server.ID, nil
	}
	server, _, err := d.api.Instance.Create(ctx, instanceRequest(inNetwork(spec)))
	if err != nil || server == nil || server.ID == "" {
		return "", classify(wire, err)
	}
	return server.ID, nil
}

func (d *driver) Delete(ctx context.Context, id string) error {
	return act(ctx, id, d.api.Instance.Delete, d.api.BareMetalServer.Delete)
}

func (d *driver) Start(ctx context.Context, id string) error {
	return act(ctx, id, d.api.Instance.Start, d.api.BareMetalServer.Start)
}

func (d *driver) Reboot(ctx context.Context, id string) error {
	return act(ctx, id, d.api.Instance.Reboot, d.api.BareMetalServer.Reboot)
}

func (d *driver) PowerOff(ctx context.Context, id string) error {
	return cloud.UnlessOff(ctx, d, id, act(ctx, id, d.api.Instance.Halt, d.api.BareMetalServer.Halt))
}

func (d *driver) Disown(ctx context.Context, id string) error {
	_, tags, err := d.get(ctx, id)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(id, metalPrefix) {
		if err := cloud.DisownVolumes(ctx, d, id); err != nil {
			return err
		}
	}
	// The SDK leaves an empty list out of the request, so one tag always stays.
	return d.setTags(ctx, id, append(slices.DeleteFunc(tags, cloud.IsOurs), "retained-by-drover"))
}

func (d *driver) setTags(ctx context.Context, id string, tags []string) error {
	return act(ctx, id,
		func(ctx context.Context, id string) error {
			return failure(d.api.Instance.Update(ctx, id, &govultr.InstanceUpdateReq{Tags: tags}))
		},
		func(ctx context.Context, id string) error {
			return failure(d.api.BareMetalServer.Update(ctx, id, &govultr.BareMetalUpdate{Tags: tags}))
		})
}

func act(ctx context.Context, id string, onInstance, onMetal func(context.Context, string) error) error {
	return cloud.Try(ctx, classifyByID, func(ctx context.Context) error {
		if id, metal := strings.CutPrefix(id, metalPrefix); metal {
			return onMetal(ctx, id)
		}
		return onInstance(ctx, id)
	})
}

// NeedsConfiguring is true for bare metal with VPCs and for data volumes, which a create request cannot carry.
func (*driver) NeedsConfiguring(spec cloud.InstanceSpec) bool {
	return (spec.Instance.BareMetal() && len(vpcs(spec)) > 0) || len(settingsOf(spec.Instance).Volumes) > 0
}

func (d *driver) Configure(ctx context.Context, id string, spec cloud.InstanceSpec) error {
	if !spec.Instance.BareMetal() {
		return d.attachVolumes(ctx, id, spec)
	}
	ctx, wire := cloud.Record(ctx)
	id = strings.TrimPrefix(id, metalPrefix)
	attached, _, err := d.api.BareMetalServer.ListVPCInfo(ctx, id)
	if err != nil {
		return classify(wire, err)
	}
	for _, vpc := range vpcs(spec) {
		if slices.ContainsFunc(attached, func(info govultr.VPCInfo) bool { return info.ID == vpc }) {
			continue
		}
		if err := d.api.BareMetalServer.AttachVPC(ctx, id, vpc); err != nil {
			return classify(wire, err)
		}
	}
	return nil
}
