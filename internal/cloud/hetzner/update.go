package hetzner

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func (d *driver) changeTags(call cloud.Caller, id string, update cloud.TagChange) error {
	server, err := cloud.Fetch(call, id, d.get)
	if err != nil {
		return err
	}
	if labels := cloud.Retagged(server.Labels, update); !maps.Equal(labels, server.Labels) {
		return call(func(ctx context.Context) error { return d.setLabels(ctx, id, labels) })
	}
	return nil
}

func (d *driver) setLabels(ctx context.Context, id string, labels map[string]string) error {
	return byID(ctx, id, func(ctx context.Context, server *hcloud.Server) error {
		return failure(d.api.Server.Update(ctx, server, hcloud.ServerUpdateOpts{Labels: labels}))
	})
}

// Regroup applies before it removes, as a server without a firewall admits everything. Only former firewalls
// are removed: a server's list does not tell the others from those that a label selector applies.
func (d *driver) Regroup(call cloud.Caller, id string, spec cloud.InstanceSpec, update v1.GroupUpdate) error {
	server, err := cloud.Fetch(call, id, d.get)
	if err != nil {
		return err
	}
	if update, err = d.firewallIDs(call, update); err != nil {
		return err
	}
	has, resources := firewallsOf(server), []hcloud.FirewallResource{{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: server.ID}}}
	for _, firewall := range slices.Concat(update.Wanted, update.Former) {
		wanted, change := slices.Contains(update.Wanted, firewall), d.api.Firewall.RemoveResources
		if wanted == slices.Contains(has, firewall) || (!wanted && slices.Contains(spec.Network.SecurityGroupIDs, firewall)) {
			continue
		} else if wanted {
			change = d.api.Firewall.ApplyResources
		}
		number, err := strconv.ParseInt(firewall, 10, 64)
		if err != nil {
			return cloud.Refusal(cloud.Invalid, "instance.hetzner.firewallIDs: "+firewall+" is not a firewall's id")
		}
		if err := call(func(ctx context.Context) error {
			ctx, wire := cloud.Record(ctx)
			_, _, err := change(ctx, &hcloud.Firewall{ID: number}, resources)
			if err == nil || hcloud.IsError(err, hcloud.ErrorCodeFirewallAlreadyApplied, hcloud.ErrorCodeFirewallManagedByLabelSelector) {
				return nil
			}
			return classify(wire, err)
		}); err != nil {
			return err
		}
	}
	return nil
}

// HasGroups allows further firewalls, which a label selector may have applied. A listing has no names,
// so firewalls that are given by name are only counted.
func (*driver) HasGroups(_ cloud.InstanceSpec, wanted []string, instance cloud.Instance) bool {
	if slices.ContainsFunc(wanted, byName) {
		return len(instance.Groups) >= len(wanted)
	}
	return sets.New(instance.Groups...).HasAll(wanted...)
}

func firewallsOf(server *hcloud.Server) (ids []string) {
	for _, status := range server.PublicNet.Firewalls {
		if status != nil {
			ids = append(ids, cloud.NumberedID(status.Firewall.ID))
		}
	}
	return ids
}
