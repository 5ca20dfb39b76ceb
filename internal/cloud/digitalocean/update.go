package digitalocean

import (
	"context"
	"net/url"
	"strings"

	"github.com/digitalocean/godo"

	"drover.dev/drover/internal/cloud"
)

// changeTags ignores case, as a tag keeps the spelling that it was first made with.
func (d *driver) changeTags(call cloud.Caller, id string, update cloud.TagChange) error {
	droplet, err := cloud.Fetch(call, id, d.get)
	if err != nil {
		return err
	}
	resources := []godo.Resource{{ID: id, Type: godo.DropletResourceType}}
	send := func(request func(context.Context) error) {
		if err == nil {
			err = call(func(ctx context.Context) error { return cloud.Try(ctx, classify, request) })
		}
	}
	add, remove := cloud.FlatChanges(droplet.Tags, update, strings.EqualFold)
	for _, tag := range add {
		// Only a create of a droplet makes the tags that are missing. Making one that exists is no error.
		send(func(ctx context.Context) error {
			return failure(d.api.Tags.Create(ctx, &godo.TagCreateRequest{Name: tag}))
		})
		send(func(ctx context.Context) error {
			return failed(d.api.Tags.TagResources(ctx, url.PathEscape(tag), &godo.TagResourcesRequest{Resources: resources}))
		})
	}
	for _, tag := range remove {
		send(func(ctx context.Context) error {
			return failed(d.api.Tags.UntagResources(ctx, url.PathEscape(tag), &godo.UntagResourcesRequest{Resources: resources}))
		})
	}
	return err
}
