package digitalocean

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/digitalocean/godo"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/builder"
	"drover.dev/drover/internal/lists"
)

// A droplet's create can name no firewall, only a tag that one applies to. The tag does not start as Drover's
// others do, so a retained droplet keeps it.
const firewallTagPrefix = "firewall:" + cloud.TagPrefix

func firewallTag(mark builder.Mark) string { return firewallTagPrefix + mark.Cluster + ":" + mark.Role }

func (d *driver) firewallTags() builder.Kind[godo.Tag] {
	return builder.Kind[godo.Tag]{
		Word: "tag", List: pages(d.api.Tags.List),
		Item: func(tag godo.Tag) builder.Item {
			item := builder.Item{ID: tag.Name}
			if rest, ours := strings.CutPrefix(tag.Name, firewallTagPrefix); ours {
				item.Mark.Cluster, item.Mark.Role, _ = strings.Cut(rest, ":")
			}
			return item
		},
		Delete: func(call cloud.Caller, tag godo.Tag) error {
			return send(call, func(ctx context.Context) error { return failed(d.api.Tags.Delete(ctx, url.PathEscape(tag.Name))) })
		},
	}
}

func (d *driver) firewalls() builder.Kind[godo.Firewall] {
	return builder.Kind[godo.Firewall]{
		Word: "firewall", List: pages(d.api.Firewalls.List),
		Item: func(f godo.Firewall) builder.Item {
			return builder.Item{ID: f.ID, Name: f.Name, Mark: builder.MarkOfLabel(f.Name), Created: cloud.ParseTime(f.Created)}
		},
		// DigitalOcean would delete it, and leave them open.
		Holders: func(call cloud.Caller, f godo.Firewall) ([]string, error) {
			holders := lists.Map(f.DropletIDs, func(id int) string { return fmt.Sprint("droplet ", id) })
			droplets, err := pages(func(ctx context.Context, page *godo.ListOptions) ([]godo.Droplet, *godo.Response, error) {
				return d.api.Droplets.ListByTag(ctx, firewallTag(builder.MarkOfLabel(f.Name)), page)
			})(call)
			for _, droplet := range droplets {
				holders = append(holders, fmt.Sprintf("droplet %s (%d)", droplet.Name, droplet.ID))
			}
			return holders, err
		},
		Delete: func(call cloud.Caller, f godo.Firewall) error {
			return send(call, func(ctx context.Context) error { return failed(d.api.Firewalls.Delete(ctx, f.ID)) })
		},
	}
}

func (d *driver) BorrowFirewall(s builder.Site, name string) string {
	firewall, found := builder.Borrow(s, d.firewalls(), builder.FieldGroups, name)
	if found && len(firewall.Tags) == 0 {
		s.Failed(builder.FieldGroups, cloud.Invalidf("firewall %s applies to no tag, so no droplet is behind it from its create; give it one with doctl compute firewall add-tags", firewall.Name))
	}
	return cmp.Or(firewall.Tags...)
}

func (d *driver) Firewall(s builder.Site, wanted builder.Firewall) string {
	rules, tag := builder.ByProtocol(slices.Concat(wanted.Inside, wanted.Listed)...), firewallTag(s.Mark(wanted.Role))
	request := &godo.FirewallRequest{Name: s.Label(wanted.Role), Tags: []string{tag}}
	for _, r := range rules {
		request.InboundRules = append(request.InboundRules, godo.InboundRule{Protocol: r.Protocol, PortRange: r.Ports("-"), Sources: &godo.Sources{Addresses: []string{r.From.String()}}})
	}
	// Without a rule, nothing may leave either.
	for _, r := range builder.ByProtocol(builder.Rule{}) {
		request.OutboundRules = append(request.OutboundRules, godo.OutboundRule{Protocol: r.Protocol, PortRange: r.Ports("-"), Destinations: &godo.Destinations{Addresses: []string{"0.0.0.0/0", "::/0"}}})
	}
	// A firewall takes only a tag that exists. Making one that does is no error.
	makeTag := func() error {
		return send(s.Call, func(ctx context.Context) error {
			return failure(d.api.Tags.Create(ctx, &godo.TagCreateRequest{Name: tag}))
		})
	}
	firewall, found := builder.Ensure(s, d.firewalls(), wanted.Role, wanted.Field, func() error {
		if err := makeTag(); err != nil {
			return cloud.Unsent(err)
		}
		return send(s.Call, func(ctx context.Context) error { return failure(d.api.Firewalls.Create(ctx, request)) })
	})
	if !found {
		return ""
	}
	if add, remove := builder.Diff(inboundRules(firewall), rules); len(add)+len(remove) > 0 || !slices.Contains(firewall.Tags, tag) {
		request.OutboundRules, request.DropletIDs = firewall.OutboundRules, firewall.DropletIDs
		request.Tags = lists.Unique(append(request.Tags, firewall.Tags...))
		if !s.Failed(wanted.Field, makeTag()) {
			s.Failed(wanted.Field, send(s.Call, func(ctx context.Context) error { return failure(d.api.Firewalls.Update(ctx, firewall.ID, request)) }))
		}
	}
	return tag
}

func inboundRules(firewall godo.Firewall) (rules []builder.Rule) {
	for _, rule := range firewall.InboundRules {
		sources := cmp.Or(rule.Sources, &godo.Sources{})
		// A source that is no address has the zero range, which is never wanted.
		for _, from := range slices.Concat(sources.Addresses, sources.Tags, sources.LoadBalancerUIDs, sources.KubernetesIDs, make([]string, len(sources.DropletIDs))) {
			rules = append(rules, builder.ParseRule(from, rule.Protocol, rule.PortRange))
		}
	}
	return rules
}
