package hetzner

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

func settingsOf(instance v1.Instance) v1.HetznerInstance {
	return ptr.Deref(instance.Hetzner, v1.HetznerInstance{})
}

func (*driver) Prepares(instance v1.Instance) bool {
	s := settingsOf(instance)
	return s.Spread || len(s.SSHKeyNames)+len(s.NetworkNames)+len(s.FirewallNames)+len(s.Volumes)+len(instance.Addresses) > 0
}

// Prepare resolves every name before it makes anything, so a mistake in the spec costs no resource.
func (d *driver) Prepare(round *cloud.Round, spec cloud.InstanceSpec) {
	d.resolveNames(round, spec.Instance, spec.Placement.Zone)
	if spec.Address != "" {
		round.Prepared.Address = round.Resolve(cloud.AddressesField, cloud.Name{Kind: "primary IP", Name: spec.Address}, func(ctx context.Context) (string, error) {
			ip, err := d.primaryIP(ctx, spec.Address, spec.Placement.Zone)
			if err == nil && ip.AssigneeID != 0 {
				err = cloud.AddressTaken(spec.Address, fmt.Sprint("server ", ip.AssigneeID))
			}
			return cloud.NumberedID(ip.ID), err
		})
	}
	cloud.Volumes{Round: round, Service: d}.Ensure(spec, volumesOf(spec.Instance))
	// The group comes last, as the room in it does not keep.
	if spec.PlacementGroup > 0 && round.Finished() {
		d.ensureGroup(round, spec)
	}
}

func (d *driver) CleanUp(round *cloud.Round, spec cloud.InstanceSpec) {
	cloud.Volumes{Round: round, Service: d}.Remove(spec, volumesOf(spec.Instance))
	if spec.PlacementGroup > 0 && round.Finished() {
		d.removeEmptyGroups(round, spec.Owner.Pool)
	}
}

func (d *driver) Survey(round *cloud.Round) []cloud.Resource {
	return append(cloud.Volumes{Round: round, Service: d}.Survey(), d.emptyGroups(round)...)
}

// primaryIP finds an address that a server of that location can have and hand on. An empty location is any.
func (d *driver) primaryIP(ctx context.Context, address, location string) (hcloud.PrimaryIP, error) {
	ctx, wire := cloud.Record(ctx)
	ip, _, err := d.api.PrimaryIP.GetByIP(ctx, address)
	switch {
	case err != nil:
		return hcloud.PrimaryIP{}, classify(wire, err)
	case ip == nil:
		return hcloud.PrimaryIP{}, cloud.Invalidf("the project has no primary IP %s; hcloud primary-ip list shows those that it has", address)
	case ip.AutoDelete:
		return *ip, cloud.Invalidf("Hetzner would delete %s with its server; run hcloud primary-ip update --auto-delete=false %d", address, ip.ID)
	case location != "" && ip.Location != nil && ip.Location.Name != location:
		return *ip, cloud.Invalidf("%s is in location %s, and the server would be in %s; list an address of that one", address, ip.Location.Name, location)
	default:
		return *ip, nil
	}
}

// numbers reads ids that this driver has spelled.
func numbers(ids ...string) (parsed []v1.HetznerID) {
	for _, id := range ids {
		if id != "" {
			parsed = append(parsed, v1.HetznerID(number(id)))
		}
	}
	return parsed
}

// preparedOptions is the request for a spec that had given the ids of all that Prepare found and made.
func preparedOptions(spec cloud.InstanceSpec) hcloud.ServerCreateOpts {
	ids := spec.Prepared
	if spec.Instance.Hetzner != nil {
		s := spec.Instance.Hetzner.DeepCopy()
		s.SSHKeyIDs, s.FirewallIDs = append(s.SSHKeyIDs, numbers(ids.Keys...)...), append(s.FirewallIDs, numbers(ids.Firewalls...)...)
		if len(ids.Networks) > 0 {
			s.Networks = map[string]v1.HetznerIDs{spec.Placement.Zone: numbers(ids.Networks...)}
		}
		for _, id := range numbers(ids.Group) {
			s.PlacementGroupID = id
		}
		spec.Instance.Hetzner = s
	}
	options := createOptions(inNetwork(spec))
	options.Volumes = lists.Map(numbers(ids.Volumes...), func(id v1.HetznerID) *hcloud.Volume { return &hcloud.Volume{ID: int64(id)} })
	for _, id := range numbers(ids.Address) {
		options.PublicNet.IPv4 = &hcloud.PrimaryIP{ID: int64(id)}
	}
	return options
}

// withLabel selects by one of Drover's labels, with any value if none is given.
func withLabel(key, value string) string {
	if value == "" {
		return cloud.TagPrefix + key
	}
	return cloud.TagPrefix + key + "=" + value
}

// unlessGone is the result of a delete.
func unlessGone(wire *cloud.Exchange, err error) error {
	if err == nil || cloud.Is(classifyByID(wire, err), cloud.NotFound) {
		return nil
	}
	return classify(wire, err)
}

// classifyCreate is classify for a create under a name that only Drover uses.
func classifyCreate(wire *cloud.Exchange, err error) error {
	if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
		return cloud.Doubtful(classify(wire, err))
	}
	return classify(wire, err)
}
