package vultr

import (
	"context"
	"net/http"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func (d *driver) changeTags(call cloud.Caller, id string, update cloud.TagChange) error {
	tags, err := cloud.Fetch(call, id, func(ctx context.Context, id string) ([]string, error) {
		_, tags, err := d.get(ctx, id)
		return tags, err
	})
	if tags, changed := cloud.RetaggedFlat(tags, update); err == nil && changed {
		return call(func(ctx context.Context) error { return d.setTags(ctx, id, tags) })
	}
	return err
}

// Regroup builds its own request, as the SDK leaves out the empty id that takes an instance out of its group.
func (d *driver) Regroup(call cloud.Caller, id string, spec cloud.InstanceSpec, update v1.GroupUpdate) error {
	if len(update.Wanted) == 0 {
		update.Wanted = spec.Network.SecurityGroupIDs
	}
	if len(update.Wanted) > 1 || strings.HasPrefix(id, metalPrefix) {
		return cloud.Refusal(cloud.Invalid, "instance.vultr.firewallGroupID: an instance has at most one firewall group, and bare metal has none")
	}
	return call(func(ctx context.Context) error {
		return act(ctx, id, func(ctx context.Context, id string) error {
			request, err := d.api.NewRequest(ctx, http.MethodPatch, "/v2/instances/"+id, map[string]string{"firewall_group_id": strings.Join(update.Wanted, "")})
			if err == nil {
				_, err = d.api.DoWithContext(ctx, request, nil)
			}
			return err
		}, nil)
	})
}

func (*driver) HasGroups(_ cloud.InstanceSpec, wanted []string, instance cloud.Instance) bool {
	return cloud.SameGroups(wanted, instance.Groups)
}
