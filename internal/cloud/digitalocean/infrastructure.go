package digitalocean

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/digitalocean/godo"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
)

func (*driver) ValidateInfrastructure(wanted v1.Infrastructure) error {
	return builder.Limits{Cloud: "DigitalOcean", Widest: 16, Narrowest: 28, Zones: 1, Groups: 16}.Validate(wanted)
}

func (d *driver) Layout() builder.Layout {
	return builder.Layout{Balancer: []builder.Collection{d.balancers()}, Firewalls: []builder.Collection{d.firewalls(), d.firewallTags()}, Network: []builder.Collection{d.vpcs()}}
}

// inNetwork puts a droplet in the cluster's VPC, and gives it the tags that its firewalls apply to.
func inNetwork(spec cloud.InstanceSpec) cloud.InstanceSpec {
	if spec.Network.ID == "" {
		return spec
	}
	settings, tags := *cmp.Or(spec.Instance.DigitalOcean, &v1.DigitalOceanInstance{}), v1.Tags{}
	settings.VPCs = v1.ByZone{spec.Placement.Zone: spec.Network.ID}
	for _, tag := range spec.Network.SecurityGroupIDs {
		tags[tag] = ""
	}
	maps.Copy(tags, spec.Instance.Tags)
	spec.Instance.DigitalOcean, spec.Instance.Tags = &settings, tags
	return spec
}

// fitsNetwork refuses a VPC other than the cluster's, as a droplet is in only one.
func fitsNetwork(spec cloud.InstanceSpec) error {
	own, id := cmp.Or(spec.Instance.DigitalOcean, &v1.DigitalOceanInstance{}).VPCs[spec.Placement.Zone], spec.Network.ID
	if own != "" && id != "" && id != cloud.AnyID && own != id {
		return cloud.Invalidf("instance.digitalocean.vpcs: a droplet is in one VPC, and the cluster's is %s; remove the field", id)
	}
	return nil
}

// send makes one request whose answer is of no use.
func send(call cloud.Caller, request func(context.Context) error) error {
	return call(func(ctx context.Context) error {
		ctx, wire := cloud.Record(ctx)
		err := request(ctx)
		switch words := problemOf(wire).Message; {
		case err == nil:
			return nil
		// A VPC's delete is refused so for a while after its last member has gone.
		case wire.Status == http.StatusForbidden && cloud.Says(words, "members"):
			return cloud.Refusal(cloud.Busy, words)
		default:
			return classifyByID(wire, err)
		}
	})
}

// failure and failed keep only the error of a call.
func failure[T any](_ T, _ *godo.Response, err error) error { return err }
func failed(_ *godo.Response, err error) error              { return err }

func pages[T any](list func(context.Context, *godo.ListOptions) ([]T, *godo.Response, error)) func(cloud.Caller) ([]T, error) {
	return builder.Pages(func(ctx context.Context, cursor string) ([]T, string, error) {
		ctx, wire := cloud.Record(ctx)
		number, _ := strconv.Atoi(cmp.Or(cursor, "1"))
		items, response, err := list(ctx, &godo.ListOptions{Page: number, PerPage: pageSize})
		switch {
		case err != nil || response.Meta == nil:
			return nil, "", classify(wire, err)
		case response.Links == nil || response.Links.IsLastPage():
			return items, "", nil
		default:
			return items, strconv.Itoa(number + 1), nil
		}
	})
}

func (d *driver) vpcs() builder.Kind[*godo.VPC] {
	return builder.Kind[*godo.VPC]{
		Word: "VPC", List: pages(d.api.VPCs.List),
		Item: func(vpc *godo.VPC) builder.Item {
			return builder.Item{ID: vpc.ID, Name: vpc.Name, Mark: builder.MarkOfLabel(vpc.Name), Created: vpc.CreatedAt, CIDR: vpc.IPRange}
		},
		Holders: func(call cloud.Caller, vpc *godo.VPC) (holders []string, _ error) {
			members, err := pages(func(ctx context.Context, page *godo.ListOptions) ([]*godo.VPCMember, *godo.Response, error) {
				return d.api.VPCs.ListMembers(ctx, vpc.ID, nil, page)
			})(call)
			for _, member := range members {
				kind, id, _ := strings.Cut(strings.TrimPrefix(member.URN, "do:"), ":")
				holders = append(holders, fmt.Sprintf("%s %s (%s)", kind, member.Name, id))
			}
			if vpc.Default {
				holders = append(holders, "region "+vpc.RegionSlug+", whose default VPC it is")
			}
			return holders, err
		},
		Delete: func(call cloud.Caller, vpc *godo.VPC) error {
			return send(call, func(ctx context.Context) error { return failed(d.api.VPCs.Delete(ctx, vpc.ID)) })
		},
	}
}

func (d *driver) Network(s builder.Site) cloud.Network {
	if !s.Placed() {
		return cloud.Network{}
	}
	vpc, found := builder.Network(s, d.vpcs(), func() error {
		if err := d.ensureDefaultVPC(s); err != nil {
			return cloud.Unsent(err)
		}
		return d.createVPC(s, godo.VPCCreateRequest{Name: s.Label(builder.RoleNetwork), IPRange: s.Range().String()})
	})
	if !found {
		return cloud.Network{}
	}
	return cloud.Network{ID: vpc.ID, SubnetID: vpc.ID, CIDR: vpc.IPRange, Subnets: v1.ByZone{vpc.RegionSlug: vpc.ID}}
}

func (d *driver) createVPC(s builder.Site, request godo.VPCCreateRequest) error {
	request.RegionSlug = s.Region()
	return send(s.Call, func(ctx context.Context) error { return failure(d.api.VPCs.Create(ctx, &request)) })
}

// ensureDefaultVPC does what a region's first droplet would. The first VPC of a region becomes its default, which
// takes in others' droplets and cannot be deleted.
func (d *driver) ensureDefaultVPC(s builder.Site) error {
	all, err := d.vpcs().List(s.Call)
	if err != nil || slices.ContainsFunc(all, func(vpc *godo.VPC) bool { return vpc.RegionSlug == s.Region() }) {
		return err
	}
	return d.createVPC(s, godo.VPCCreateRequest{Name: "default-" + s.Region()})
}
