package openstack

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/tags"
	sdkports "github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func (d *driver) changeTags(call cloud.Caller, id string, update cloud.TagChange) error {
	found, err := cloud.Fetch(call, id, d.tagged)
	if next, changed := cloud.RetaggedFlat(found, update); err == nil && changed {
		return call(func(ctx context.Context) error { return d.setTags(ctx, id, next) })
	}
	return err
}

func (d *driver) tagged(ctx context.Context, id string) ([]string, error) {
	found, err := d.get(ctx, id)
	if err == nil && found.Tags == nil {
		return nil, &cloud.Error{Class: cloud.Unavailable, Message: "Nova cannot tell the server's tags now"}
	}
	return found.Tags, err
}

func (d *driver) setTags(ctx context.Context, id string, all []string) error {
	return d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		return tags.ReplaceAll(ctx, api, url.PathEscape(id), tags.ReplaceAllOpts{Tags: all}).Err
	})
}

// ofAService reports whether a group is one that OpenStack's controller manager puts on a Node's ports.
func ofAService(name string) bool { return strings.HasPrefix(name, "lb-sg-") }

// namedGroups returns the groups that a port is to have, and their field.
func namedGroups(port part[v1.OpenStackPort], instance []string) (field string, names []string) {
	if len(port.settings.SecurityGroups) > 0 {
		return port.field + ".securityGroups", port.settings.SecurityGroups
	}
	return "instance.openstack.securityGroups", instance
}

// Regroup sets the groups of the Machine's own ports.
func (d *driver) Regroup(call cloud.Caller, _ string, spec cloud.InstanceSpec, update v1.GroupUpdate) error {
	o := d.outfit(&cloud.Round{Call: call, Resolved: map[cloud.Name]string{}}, spec)
	owned, _ := o.marked(ports, o.mark, nil)
	all, err := o.list(securityGroups, url.Values{"fields": {"id", "name"}})
	o.Failed("listing security groups", err)
	for _, wanted := range portsOf(spec) {
		port := o.attached(owned, wanted.name, wanted.field)
		if port == nil {
			break
		}
		groups := o.groupsOf(wanted, update.Wanted)
		if len(groups) == 0 {
			groups = []string{o.resolve("instance.openstack.securityGroups", securityGroups, "default")}
		}
		for _, group := range all {
			if ofAService(group.Name) && slices.Contains(port.Groups, group.ID) && !slices.Contains(groups, group.ID) {
				groups = append(groups, group.ID)
			}
		}
		if o.Failure == nil && !cloud.SameGroups(groups, port.Groups) {
			o.Failed("port "+port.Name, o.put(ports, port.ID, sdkports.UpdateOpts{SecurityGroups: &groups}.ToPortUpdateMap, port.unchanged()))
		}
	}
	return o.Failure.OrNil()
}

// HasGroups cannot tell if a group is given by its id, as Nova lists only names.
func (*driver) HasGroups(spec cloud.InstanceSpec, wanted []string, instance cloud.Instance) bool {
	var all []string
	for _, port := range portsOf(spec) {
		_, names := namedGroups(port, wanted)
		all = append(all, names...)
	}
	return slices.ContainsFunc(all, uuid.MatchString) ||
		cloud.SameGroups(slices.DeleteFunc(all, ofAService), slices.DeleteFunc(slices.Clone(instance.Groups), ofAService))
}
