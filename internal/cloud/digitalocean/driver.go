// Package digitalocean is the driver for DigitalOcean's droplets.
package digitalocean

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/digitalocean/godo"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

const (
	scheme   = "digitalocean://"
	pageSize = 200
	// GPU droplets are listed apart, so their cursors carry this prefix.
	gpuPrefix = "gpus/"
)

type driver struct {
	api *godo.Client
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
	options := []godo.ClientOpt{godo.SetUserAgent("drover")}
	if endpoint := config.Account.Endpoint; endpoint != "" {
		options = append(options, godo.SetBaseURL(strings.TrimRight(endpoint, "/")+"/"))
	}
	// Unlike NewFromToken, New makes no retries.
	api, err := godo.New(cloud.NewClient(config.Transport, token), options...)
	if err != nil {
		return nil, cloud.Refusal(cloud.Invalid, "spec.endpoint: "+err.Error())
	}
	d := &driver{api: api}
	d.Tagger, d.Cloud = d.changeTags, d
	return d, nil
}

func (*driver) Traits() cloud.Traits {
	// Rate and burst together stay within 5,000 requests an hour and 250 a minute.
	return cloud.Traits{Rate: 1.2, Burst: 170, ListingShare: 0.3, ListingBurst: 120, MaxUserData: 64 << 10, TextUserData: true, LateTags: true, PublicRoute: true}
}

func (*driver) ProviderID(id, _ string) string { return scheme + id }

func (*driver) InstanceID(providerID string, _ v1.Instance) string {
	return cloud.NumberIn(providerID, scheme)
}

// Identity is the team's id: droplets belong to the team, whichever member made the token.
func (d *driver) Identity(ctx context.Context) (string, error) {
	ctx, wire := cloud.Record(ctx)
	account, _, err := d.api.Account.Get(ctx)
	if err != nil || account == nil || account.UUID == "" {
		return "", classify(wire, err)
	}
	if account.Team != nil {
		return cmp.Or(account.Team.UUID, account.UUID), nil
	}
	return account.UUID, nil
}

// List walks the droplets and then the GPU droplets. A tag filter would hide those whose tags are late.
func (d *driver) List(ctx context.Context, cursor string) (cloud.Page, error) {
	ctx, wire := cloud.Record(ctx)
	list, prefix, page := d.api.Droplets.List, "", cloud.Page{Next: gpuPrefix}
	cursor, gpus := strings.CutPrefix(cursor, gpuPrefix)
	if gpus {
		list, prefix, page = d.api.Droplets.ListWithGPUs, gpuPrefix, cloud.Page{}
	}
	number, _ := strconv.Atoi(cmp.Or(cursor, "1"))
	droplets, response, err := list(ctx, &godo.ListOptions{Page: number, PerPage: pageSize})
	if err != nil || droplets == nil || response.Meta == nil {
		return cloud.Page{}, classify(wire, err)
	}
	page.Instances = lists.Map(lists.Pointers(droplets), fromDroplet)
	if response.Links != nil && !response.Links.IsLastPage() {
		page.Next = prefix + strconv.Itoa(number+1)
	}
	return page, nil
}

func (d *driver) Get(ctx context.Context, id string) (cloud.Instance, error) {
	droplet, err := d.get(ctx, id)
	switch {
	case cloud.Is(err, cloud.NotFound):
		return cloud.Instance{}, d.explainAbsence(ctx, id, err)
	case err != nil:
		return cloud.Instance{}, err
	default:
		return fromDroplet(droplet), nil
	}
}

// explainAbsence looks among the account's latest actions for a create that failed after it was accepted.
// DigitalOcean then removes the droplet. The droplet is absent whether or not this call works.
func (d *driver) explainAbsence(ctx context.Context, id string, notFound error) error {
	actions, _, _ := d.api.Actions.List(ctx, &godo.ListOptions{PerPage: pageSize})
	if !slices.ContainsFunc(actions, func(action godo.Action) bool {
		return action.Type == "create" && action.Status == "errored" && action.ResourceType == "droplet" && strconv.Itoa(action.ResourceID) == id
	}) {
		return notFound
	}
	failure := cloud.Refusal(cloud.NotFound, "DigitalOcean's create action errored, and it removed the droplet; it gives no cause, and the usual one is a lack of capacity")
	failure.Fault = cloud.NoCapacity
	return failure
}

func (d *driver) get(ctx context.Context, id string) (droplet *godo.Droplet, err error) {
	err = byID(ctx, id, func(ctx context.Context, id int) (err error) {
		if droplet, _, err = d.api.Droplets.Get(ctx, id); err == nil && (droplet == nil || droplet.ID != id) {
			return cloud.ErrUnreadable
		}
		return err
	})
	return droplet, err
}

func (d *driver) Create(ctx context.Context, spec cloud.InstanceSpec) (string, error) {
	ctx, wire := cloud.Record(ctx)
	droplet, _, err := d.api.Droplets.Create(ctx, createRequest(inNetwork(spec)))
	if err != nil || droplet == nil || droplet.ID == 0 {
		return "", classify(wire, err)
	}
	return strconv.Itoa(droplet.ID), nil
}

func (d *driver) Delete(ctx context.Context, id string) error {
	return byID(ctx, id, func(ctx context.Context, id int) error { return failed(d.api.Droplets.Delete(ctx, id)) })
}

func (d *driver) Start(ctx context.Context, id string) error {
	return act(ctx, id, d.api.DropletActions.PowerOn)
}

func (d *driver) Reboot(ctx context.Context, id string) error {
	return act(ctx, id, d.api.DropletActions.PowerCycle)
}

func (d *driver) PowerOff(ctx context.Context, id string) error {
	return cloud.UnlessOff(ctx, d, id, act(ctx, id, d.api.DropletActions.PowerOff))
}

func act(ctx context.Context, id string, action func(context.Context, int) (*godo.Action, *godo.Response, error)) error {
	return byID(ctx, id, func(ctx context.Context, id int) error { return failure(action(ctx, id)) })
}

func (d *driver) Disown(ctx context.Context, id string) error {
	droplet, err := d.get(ctx, id)
	if err != nil {
		return err
	}
	if len(droplet.VolumeIDs) > 0 {
		if err := cloud.DisownVolumes(ctx, d, id); err != nil {
			return err
		}
	}
	return d.untag(ctx, godo.Resource{ID: id, Type: godo.DropletResourceType}, droplet.Tags)
}

// untag takes those of the tags off that are Drover's.
func (d *driver) untag(ctx context.Context, resource godo.Resource, tags []string) error {
	ctx, wire := cloud.Record(ctx)
	request := &godo.UntagResourcesRequest{Resources: []godo.Resource{resource}}
	for _, tag := range lists.Filter(tags, cloud.IsOurs) {
		if _, err := d.api.Tags.UntagResources(ctx, url.PathEscape(tag), request); err != nil {
			return classify(wire, err)
		}
	}
	return nil
}

func byID(ctx context.Context, id string, call func(context.Context, int) error) error {
	number, err := strconv.Atoi(id)
	if err != nil || number < 1 {
		return cloud.Refusal(cloud.NotFound, id+" is not a droplet's id")
	}
	return cloud.Try(ctx, classifyByID, func(ctx context.Context) error { return call(ctx, number) })
}
