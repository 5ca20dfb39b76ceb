package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"drover.dev/drover/internal/cloud"
)

// kind is a collection of one service. All of them are listed, created and deleted in the same way.
type kind struct {
	service *service
	path    string
	// one and many are the keys that wrap a resource and a listing.
	one, many string
	// detailed is true if only path/detail lists whole resources.
	detailed bool
}

var (
	flavors        = kind{nova, "flavors", "flavor", "flavors", true}
	serverGroups   = kind{nova, "os-server-groups", "server_group", "server_groups", false}
	images         = kind{glance, "images", "image", "images", false}
	volumes        = kind{cinder, "volumes", "volume", "volumes", true}
	networks       = kind{neutron, "networks", "network", "networks", false}
	subnets        = kind{neutron, "subnets", "subnet", "subnets", false}
	ports          = kind{neutron, "ports", "port", "ports", false}
	floatingIPs    = kind{neutron, "floatingips", "floatingip", "floatingips", false}
	securityGroups = kind{neutron, "security-groups", "security_group", "security_groups", false}
	groupRules     = kind{neutron, "security-group-rules", "security_group_rule", "security_group_rules", false}
	routerKind     = kind{neutron, "routers", "router", "routers", false}
	balancers      = kind{octavia, "lbaas/loadbalancers", "loadbalancer", "loadbalancers", false}
	listeners      = kind{octavia, "lbaas/listeners", "listener", "listeners", false}
	pools          = kind{octavia, "lbaas/pools", "pool", "pools", false}
	monitors       = kind{octavia, "lbaas/healthmonitors", "healthmonitor", "healthmonitors", false}
)

func (k kind) String() string { return strings.ReplaceAll(k.one, "_", " ") }

// key is where a round's Resolved has the id that a name or id resolved to.
func (k kind) key(reference string) cloud.Name { return cloud.Name{Kind: k.one, Name: reference} }

// resource has the fields that Drover reads, of every kind.
type resource struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Status      string `json:"status"`
	Revision    int    `json:"revision_number"`

	NetworkID  string `json:"network_id"`
	External   bool   `json:"router:external"`
	DeviceID   string `json:"device_id"`
	PortID     string `json:"port_id"`
	FloatingIP string `json:"floating_ip_address"`

	Created     string    `json:"created_at"`
	CIDR        string    `json:"cidr"`
	DeviceOwner string    `json:"device_owner"`
	FixedIPs    []fixedIP `json:"fixed_ips"`
	Groups      []string  `json:"security_groups"`
	GroupID     string    `json:"security_group_id"`
	Direction   string    `json:"direction"`
	rule

	Provisioning string   `json:"provisioning_status"`
	Provider     string   `json:"provider"`
	VIP          string   `json:"vip_address"`
	VIPPort      string   `json:"vip_port_id"`
	Balancers    []parent `json:"loadbalancers"`
	Monitor      string   `json:"healthmonitor_id"`
	Address      string   `json:"address"`
	Port         int      `json:"protocol_port"`
	Pool         string   `json:"default_pool_id"`

	// Metadata is raw, as only a volume's is sure to be a map.
	Metadata json.RawMessage `json:"metadata"`

	VCPUs int64 `json:"vcpus"`
	RAM   int64 `json:"ram"`
	Disk  int64 `json:"disk"`
}

func (r resource) label() string { return cmp.Or(r.Name, r.FloatingIP, r.ID) }

// unchanged is the header with which Neutron refuses a request if the resource has been edited since it was read.
func (r resource) unchanged() map[string]string {
	return map[string]string{"If-Match": fmt.Sprint("revision_number=", r.Revision)}
}

type fixedIP struct {
	SubnetID string `json:"subnet_id"`
}

type parent struct {
	ID string `json:"id"`
}

type link struct {
	Rel string `json:"rel"`
}

func hasNext(links []link) bool { return slices.Contains(links, link{Rel: "next"}) }

// work is a round on one account.
type work struct {
	*cloud.Round
	driver *driver
}

// within returns work that is all part of one call, whose turn in the budget has come.
func (d *driver) within(ctx context.Context) work { return work{cloud.Within(ctx), d} }

func (w work) send(to *service, do request) error {
	return w.Call(func(ctx context.Context) error { return w.driver.send(ctx, to, do) })
}

// list returns every page. A service may ignore a filter, so callers check what they get.
func (w work) list(k kind, filter url.Values) ([]resource, error) {
	path, query := k.path, url.Values{}
	if maps.Copy(query, filter); k.detailed {
		path += "/detail"
	}
	var all []resource
	for walk := new(cloud.Walk); ; {
		var page []resource
		var links []link
		var body map[string]json.RawMessage
		err := w.send(k.service, func(ctx context.Context, api *gophercloud.ServiceClient) error {
			if _, err := api.Get(ctx, api.ServiceURL(path)+"?"+query.Encode(), &body, nil); err != nil {
				return err
			}
			linked := body[k.many+"_links"] == nil || json.Unmarshal(body[k.many+"_links"], &links) == nil
			return readable(json.Unmarshal(body[k.many], &page) == nil && page != nil && linked)
		})
		if err != nil {
			return nil, err
		}
		var next string
		if len(page) > 0 && (hasNext(links) || body["next"] != nil) {
			query.Set("marker", page[len(page)-1].ID)
			next = query.Encode()
		}
		if failure := walk.Add(len(page), len(body[k.many]), next); failure != nil {
			return nil, failure
		}
		if all = append(all, page...); next == "" {
			return all, nil
		}
	}
}

// exists asks for one resource of a collection by its path.
func (w work) exists(in *service, collection, name string) (found bool, err error) {
	err = w.send(in, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		var body map[string]json.RawMessage
		_, err := api.Get(ctx, api.ServiceURL(collection, url.PathEscape(name)), &body, nil)
		if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			return nil
		}
		found = err == nil
		return cmp.Or(err, readable(len(body) > 0))
	})
	return found, err
}

// lookUp finds the one resource with that id or name.
func (w work) lookUp(k kind, reference string, filter url.Values) (resource, error) {
	fields := []string{"name"}
	switch {
	case !uuid.MatchString(reference) || k.service == nova:
	case k == images:
		// Listings leave out community images, and those that a provider has hidden once it had newer ones.
		if found, err := w.exists(glance, k.path, reference); found || err != nil {
			return resource{ID: reference}, err
		}
	default:
		fields = []string{"id", "name"}
	}
	for _, field := range fields {
		query := url.Values{}
		// Nova has no such filters, and its flavors' ids need not be UUIDs.
		if k.service != nova {
			query.Set(field, reference)
		}
		if field == "name" {
			maps.Copy(query, filter)
		}
		found, err := w.list(k, query)
		if err != nil {
			return resource{}, err
		}
		if i := slices.IndexFunc(found, func(r resource) bool { return r.ID == reference }); i >= 0 {
			return found[i], nil
		}
		switch found = slices.DeleteFunc(found, func(r resource) bool { return r.Name != reference }); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return resource{}, cloud.Invalidf("%d %ss are named %q, among them %s and %s; give the id of one", len(found), k, reference, found[0].ID, found[1].ID)
		}
	}
	return resource{}, cloud.Invalidf("the project sees no %s with the name or id %q", k, reference)
}

// resolve returns the id of what a field names, or "" after a failure. It asks the cloud once for a goal.
func (w work) resolve(field string, k kind, reference string) string {
	key := k.key(reference)
	if w.Resolved[key] == "" {
		var filter url.Values
		if current := w.driver.login.Load(); k == securityGroups && current != nil {
			// An administrator sees the group "default" of every project.
			filter = url.Values{"project_id": {current.project}}
		}
		found, err := w.lookUp(k, reference, filter)
		if w.Failed(field, err) {
			return ""
		}
		if w.Resolved[key] = found.ID; k == subnets {
			w.Resolved[networkOf(found.ID)] = found.NetworkID
		}
	}
	return w.Resolved[key]
}

// networkOf is where Resolved has the network of a subnet that was resolved.
func networkOf(subnetID string) cloud.Name {
	return cloud.Name{Kind: "network of subnet", Name: subnetID}
}

// body is one of the SDK's request builders.
type body func() (map[string]any, error)

// post sends one create.
func (w work) post(k kind, build body) (created resource, err error) {
	payload, err := build()
	if err != nil {
		return created, cloud.Invalidf("%v", err)
	}
	err = w.send(k.service, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		var reply map[string]json.RawMessage
		if _, err := api.Post(ctx, api.ServiceURL(k.path), payload, &reply, nil); err != nil {
			return err
		}
		return readable(json.Unmarshal(reply[k.one], &created) == nil && created.ID != "")
	})
	return created, err
}

// create makes a resource of which the cloud would allow a second, and so only under a permit.
func (w work) create(name, subject string, k kind, build body) (created resource, exists bool) {
	exists = w.Create(name, subject, func() (err error) {
		created, err = w.post(k, build)
		return err
	})
	if exists {
		w.Seen = append(w.Seen, name)
	}
	return created, exists
}

func (w work) put(k kind, path string, build body, headers map[string]string) error {
	payload, err := build()
	if err != nil {
		return cloud.Invalidf("%v", err)
	}
	return w.send(k.service, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		_, err := api.Put(ctx, api.ServiceURL(k.path, path), payload, nil, &gophercloud.RequestOpts{MoreHeaders: headers, OkCodes: []int{http.StatusOK, http.StatusAccepted}})
		return err
	})
}

// remove starts a delete. Only a later listing shows that the resource is gone.
func (w work) remove(k kind, r resource, query string) { w.removeWith(k, r, query, nil) }

func (w work) removeWith(k kind, r resource, query string, headers map[string]string) {
	what := "deleting " + k.String() + " " + r.label()
	w.Wait(what)
	w.Failed(what, w.send(k.service, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		_, err := api.Delete(ctx, api.ServiceURL(k.path, r.ID)+query, &gophercloud.RequestOpts{
			MoreHeaders: headers, OkCodes: []int{http.StatusAccepted, http.StatusNoContent, http.StatusNotFound},
		})
		return err
	}))
}

// marked returns the resources whose description is the mark, in a fixed order. Neutron drops tags that
// come with a create, so only the description can say whose a resource is from its first moment.
func (w work) marked(k kind, mark string, filter url.Values) ([]resource, bool) {
	if filter == nil {
		filter = url.Values{"description": {mark}}
	}
	found, err := w.list(k, filter)
	if w.Failed("listing "+k.String()+"s", err) {
		return nil, false
	}
	found = slices.DeleteFunc(found, func(r resource) bool { return r.Description != mark })
	slices.SortFunc(found, func(a, b resource) int { return cmp.Compare(a.ID, b.ID) })
	return found, true
}
