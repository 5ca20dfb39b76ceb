package openstack

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"drover.dev/drover/internal/cloud"
)

// renewBefore is how long before its end a token is given up.
const renewBefore = 2 * time.Minute

// service is one of OpenStack's APIs.
type service struct {
	name string
	// types are its names in a catalog, and version is the path that a catalog may leave out.
	types                 []string
	version, microversion string
}

var (
	// From 2.69 on, Nova answers UNKNOWN for a server whose cell is down.
	nova    = &service{name: "Nova", types: []string{"compute"}, microversion: "2.69"}
	neutron = &service{name: "Neutron", types: []string{"network"}, version: "v2.0/"}
	glance  = &service{name: "Glance", types: []string{"image"}, version: "v2/"}
	cinder  = &service{name: "Cinder", types: []string{"volumev3", "block-storage"}}
	octavia = &service{name: "Octavia", types: []string{"load-balancer"}, version: "v2/"}
)

// login is a token, and what Keystone said with it.
type login struct {
	provider *gophercloud.ProviderClient
	project  string
	expires  time.Time
	catalog  []tokens.CatalogEntry
}

// logIn returns the account's one token. Callers that find none share a single request for it.
func (d *driver) logIn(ctx context.Context) (*login, error) {
	d.loggingIn.Lock()
	defer d.loggingIn.Unlock()
	if current := d.login.Load(); current != nil {
		return current, nil
	}
	// Without a ReauthFunc or a RetryFunc, the SDK sends nothing twice.
	provider := &gophercloud.ProviderClient{HTTPClient: *cloud.NewClient(d.transport, "")}
	provider.UserAgent.Prepend("drover")
	ctx, wire := cloud.Record(ctx)
	auth := d.auth
	result := tokens.Create(ctx, &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: auth.IdentityEndpoint}, &auth)
	var token struct {
		Expires time.Time             `json:"expires_at"`
		Project tokens.Project        `json:"project"`
		Catalog []tokens.CatalogEntry `json:"catalog"`
	}
	id := result.Header.Get("X-Subject-Token")
	if result.ExtractInto(&token) != nil || token.Project.ID == "" || id == "" {
		failure := classify(wire, result.Err, auth.Password, auth.ApplicationCredentialSecret)
		failure.Message = "logging in to Keystone: " + failure.Message
		return nil, cloud.Unsent(failure)
	}
	provider.SetToken(id)
	fresh := &login{provider: provider, project: token.Project.ID, expires: token.Expires, catalog: token.Catalog}
	d.login.Store(fresh)
	return fresh, nil
}

// locate returns a service's client, and the region that it is in.
func (d *driver) locate(current *login, wanted *service) (*gophercloud.ServiceClient, string, error) {
	urls := map[string]string{}
	for _, entry := range current.catalog {
		for _, endpoint := range entry.Endpoints {
			if slices.Contains(wanted.types, entry.Type) && endpoint.Interface == string(d.availability) && (d.region == "" || d.region == endpoint.Region) {
				urls[endpoint.Region] = gophercloud.NormalizeURL(endpoint.URL)
			}
		}
	}
	regions := slices.Sorted(maps.Keys(urls))
	switch {
	case len(regions) == 0:
		return nil, "", cloud.Invalidf("the catalog has no %s endpoint of %s in region %q; check region_name and interface in clouds.yaml", d.availability, wanted.name, d.region)
	case len(regions) > 1:
		return nil, "", cloud.Invalidf("the cloud has the regions %s: set one as spec.region, or as region_name in clouds.yaml", strings.Join(regions, ", "))
	case !safeURL(urls[regions[0]]):
		return nil, "", cloud.Invalidf("the catalog's %s endpoint of %s is not https; choose another interface in clouds.yaml", d.availability, wanted.name)
	}
	endpoint := urls[regions[0]]
	if wanted.version != "" {
		endpoint = strings.TrimSuffix(strings.TrimSuffix(endpoint, "v2.0/"), "v2/") + wanted.version
	}
	return &gophercloud.ServiceClient{ProviderClient: current.provider, Endpoint: endpoint, Type: wanted.types[0], Microversion: wanted.microversion}, regions[0], nil
}

// request is one call on a service.
type request func(context.Context, *gophercloud.ServiceClient) error

// send makes one request and classifies its error.
func (d *driver) send(ctx context.Context, to *service, do request) error {
	current, err := d.logIn(ctx)
	if err != nil {
		return err
	}
	client, _, err := d.locate(current, to)
	if err != nil {
		// The next login may bring a catalog that has it.
		d.login.CompareAndSwap(current, nil)
		return err
	}
	ctx, wire := cloud.Record(ctx)
	err = do(ctx, client)
	// The cloud's own clock says when the token is about to end, so a skewed one here does no harm.
	now, undated := http.ParseTime(wire.Header.Get("Date"))
	if wire.Status == http.StatusUnauthorized || (undated == nil && now.After(current.expires.Add(-renewBefore))) {
		d.login.CompareAndSwap(current, nil)
	}
	if err == nil {
		return nil
	}
	failure := classify(wire, err, current.provider.Token())
	if wire.Status == http.StatusUnauthorized {
		// Only the next login can tell a revoked token from bad credentials.
		failure.Class = cloud.Unavailable
	}
	return failure
}
