// Package openstack is the driver for OpenStack: servers with their ports, volumes and floating IPs, and
// a cluster's network and load balancer.
package openstack

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"k8s.io/utils/lru"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

const (
	scheme   = "openstack://"
	pageSize = "400"
)

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

type driver struct {
	settings
	cloud.Tagger
	loggingIn sync.Mutex
	login     atomic.Pointer[login]
	faults    *lru.Cache
}

// New builds the driver.
func New(config cloud.Config) (cloud.Driver, error) {
	read, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	d := &driver{settings: read, faults: lru.New(faultsKept)}
	d.Tagger = d.changeTags
	return d, nil
}

func (*driver) Traits() cloud.Traits {
	// OpenStack states no rate limit. Nova takes 65,535 bytes of user data after base64.
	return cloud.Traits{Rate: 20, Burst: 20, MaxUserData: 65535 / 4 * 3, BinaryUserData: true, FixedAddresses: true, InheritsIPs: true}
}

func (*driver) ProviderID(id, _ string) string { return scheme + "/" + id }

func (*driver) InstanceID(providerID string, _ v1.Instance) string {
	if id, ours := strings.CutPrefix(cloud.NormalizeProviderID(providerID), scheme); ours && uuid.MatchString(id) {
		return id
	}
	return ""
}

// Identity is the project and the region, as one project has other servers in each region.
func (d *driver) Identity(ctx context.Context) (string, error) {
	current, err := d.logIn(ctx)
	if err != nil {
		return "", err
	}
	_, region, err := d.locate(current, nova)
	if err != nil {
		d.login.CompareAndSwap(current, nil)
		return "", err
	}
	return current.project + "/" + region, nil
}

// List is not filtered, as Nova answers a filter that it does not know with every server. It leaves out
// the servers of a cell that is down; Get reports those as Indeterminate.
func (d *driver) List(ctx context.Context, cursor string) (cloud.Page, error) {
	query := url.Values{"limit": {pageSize}}
	if cursor != "" {
		query.Set("marker", cursor)
	}
	var body struct {
		Servers []server `json:"servers"`
		Links   []link   `json:"servers_links"`
	}
	err := d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		if _, err := api.Get(ctx, api.ServiceURL("servers", "detail")+"?"+query.Encode(), &body, nil); err != nil {
			return err
		}
		return readable(body.Servers != nil && !slices.ContainsFunc(body.Servers, func(s server) bool { return s.ID == "" }))
	})
	if err != nil {
		return cloud.Page{}, err
	}
	d.addFaults(ctx, body.Servers)
	page := cloud.Page{Instances: lists.Map(lists.Pointers(body.Servers), (*server).instance)}
	if len(body.Servers) > 0 && hasNext(body.Links) {
		page.Next = body.Servers[len(body.Servers)-1].ID
	}
	return page, nil
}

func readable(complete bool) error {
	if !complete {
		return cloud.ErrUnreadable
	}
	return nil
}

func (d *driver) Get(ctx context.Context, id string) (cloud.Instance, error) {
	found, err := d.get(ctx, id)
	if err != nil {
		return cloud.Instance{}, err
	}
	return found.instance(), nil
}

func (d *driver) get(ctx context.Context, id string) (found server, err error) {
	err = d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		result := servers.Get(ctx, api, url.PathEscape(id))
		if err := result.ExtractInto(&found); err != nil {
			return err
		}
		found.noteReply(result.Header.Get("Date"))
		return readable(found.ID == id)
	})
	return found, err
}

func (d *driver) Create(ctx context.Context, spec cloud.InstanceSpec) (string, error) {
	var created struct {
		ID string `json:"id"`
	}
	options, hints := serverRequest(spec)
	if spec.Prepared.Image == "" || spec.Prepared.Type == "" {
		return "", cloud.Invalidf("the server's image and flavor have not been resolved")
	}
	err := d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		if err := servers.Create(ctx, api, options, hints).ExtractInto(&created); err != nil {
			return err
		}
		return readable(created.ID != "")
	})
	return created.ID, err
}

// Delete forces only the end of a server that is soft-deleted, as a cloud that keeps none may forbid that call.
func (d *driver) Delete(ctx context.Context, id string) error {
	found, err := d.get(ctx, id)
	if cloud.Is(err, cloud.Throttled) {
		return err
	}
	// Any other failure to look must not hold up a plain delete.
	force := err == nil && found.Status == softDeleted
	return d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		if force {
			return servers.ForceDelete(ctx, api, url.PathEscape(id)).Err
		}
		return servers.Delete(ctx, api, url.PathEscape(id)).Err
	})
}

// Start is a hard reboot, which also starts a stopped server and, unlike a start, is no error on a running one.
func (d *driver) Start(ctx context.Context, id string) error { return d.Reboot(ctx, id) }

func (d *driver) Reboot(ctx context.Context, id string) error {
	return d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		return servers.Reboot(ctx, api, url.PathEscape(id), servers.RebootOpts{Type: servers.HardReboot}).Err
	})
}

// PowerOff is a stop, as Nova has nothing harder. It cuts the power once the guest has had its shutdown_timeout.
func (d *driver) PowerOff(ctx context.Context, id string) error {
	return cloud.UnlessOff(ctx, d, id, d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) error {
		return servers.Stop(ctx, api, url.PathEscape(id)).Err
	}))
}

// Disown takes the server's tags off last, as they are what leads to its ports, volumes and floating IP.
func (d *driver) Disown(ctx context.Context, id string) error {
	found, err := d.tagged(ctx, id)
	if err != nil {
		return err
	}
	if w, owner := d.within(ctx), cloud.OwnerOfFlat(found); owner.Machine != "" {
		if w.unmark(owner); w.Failure != nil {
			return w.Failure
		}
	}
	return d.setTags(ctx, id, slices.DeleteFunc(found, cloud.IsOurs))
}

func (d *driver) Capacity(ctx context.Context, flavor string, instance v1.Instance) (cloud.Capacity, error) {
	found, err := d.within(ctx).lookUp(flavors, flavor, nil)
	if err != nil {
		return cloud.Capacity{}, err
	}
	capacity := cloud.Capacity{CPUs: found.VCPUs, MemoryMiB: found.RAM, DiskGiB: found.Disk}
	if root := settingsOf(instance).RootVolume; root != nil {
		capacity.DiskGiB = int64(root.SizeGiB)
	}
	return capacity, nil
}

func (d *driver) Console(ctx context.Context, id string, lines int) (log string, err error) {
	err = d.send(ctx, nova, func(ctx context.Context, api *gophercloud.ServiceClient) (err error) {
		log, err = servers.ShowConsoleOutput(ctx, api, url.PathEscape(id), servers.ShowConsoleOutputOpts{Length: lines}).Extract()
		return err
	})
	return log, err
}
