package openstack

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/random"
)

// project is an OpenStack project as its user sees it, by plain HTTP and without the driver.
type project struct {
	secret         map[string]string
	keystone       string
	token, user    string
	services       map[string]string
	patience, poll time.Duration
	// longBuild is how many seconds a slow server stays in BUILD, and refusals how often "No valid host" is tried.
	longBuild string
	refusals  int32
}

// simulated returns a project on a new simulator. A quota of 0 is none.
func simulated(t *testing.T, quota int) *project {
	t.Helper()
	core := simcore.New(clock.RealClock{}, random.Seeded(1))
	core.Set(func(d *simcore.Dials) { d.BootTime, d.Quota = 500*time.Millisecond, quota })
	server := httptest.NewUnstartedServer(openstacksim.New(core))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	p := &project{
		secret: map[string]string{"clouds.yaml": openstacksim.CloudsYAML(simcore.Token)}, keystone: server.URL + "/v3",
		patience: 4 * time.Minute, poll: 400 * time.Millisecond, longBuild: "3600", refusals: 10,
	}
	p.logIn(t, "lab", simcore.Token)
	return p
}

func (p *project) logIn(t *testing.T, user, password string) {
	t.Helper()
	var reply struct {
		Token struct {
			User    struct{ ID string }
			Catalog []struct {
				Type      string
				Endpoints []struct{ URL string }
			}
		}
	}
	p.token = send(t, p, http.MethodPost, p.keystone+"/auth/tokens", fmt.Sprintf(`{"auth": {"identity": {"methods": ["password"], "password": {"user":
		{"name": %q, "password": %q, "domain": {"id": "default"}}}}, "scope": {"project": {"name": %[1]q, "domain": {"id": "default"}}}}}`, user, password), &reply).Get("X-Subject-Token")
	p.user, p.services = reply.Token.User.ID, map[string]string{"identity": p.keystone}
	for _, service := range reply.Token.Catalog {
		p.services[service.Type] = service.Endpoints[0].URL
	}
}

func send[T any](t *testing.T, p *project, method, url, body string, reply *T) http.Header {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"X-Auth-Token": {p.token}, "Content-Type": {"application/json"}, "X-Openstack-Nova-Api-Version": {"2.69"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode >= 300 || (len(answer) > 0 && json.Unmarshal(answer, reply) != nil) {
		t.Fatalf("%s %s: %d %s", method, url, response.StatusCode, answer)
	}
	return response.Header
}

// collections gives the service and the path of everything that Drover creates.
var collections = map[string][2]string{
	"servers": {"compute", "/servers/detail"}, "volumes": {"volumev3", "/volumes/detail"},
	"networks": {"network", "/v2.0/networks"}, "subnets": {"network", "/v2.0/subnets"}, "routers": {"network", "/v2.0/routers"},
	"ports": {"network", "/v2.0/ports"}, "floatingips": {"network", "/v2.0/floatingips"}, "security_groups": {"network", "/v2.0/security-groups"},
	"loadbalancers": {"load-balancer", "/v2/lbaas/loadbalancers"}, "listeners": {"load-balancer", "/v2/lbaas/listeners"}, "pools": {"load-balancer", "/v2/lbaas/pools"},
}

// item has the fields that the cases read, of any kind.
type item struct {
	ID, Name, Description, Status, Address, Direction string
	Tags                                              []string
	Members                                           []string
	KeyPair                                           string `json:"key_name"`
	Metadata                                          map[string]string
	NetworkID                                         string   `json:"network_id"`
	Groups                                            []string `json:"security_groups"`
	PortID                                            string   `json:"port_id"`
	FloatingIP                                        string   `json:"floating_ip_address"`
	Remote                                            string   `json:"remote_ip_prefix"`
	Port                                              int      `json:"port_range_min"`
}

func (p *project) call(t *testing.T, method, service, path, body, key string) json.RawMessage {
	t.Helper()
	var reply map[string]json.RawMessage
	send(t, p, method, p.services[service]+path, body, &reply)
	return reply[key]
}

func (p *project) items(t *testing.T, service, path, key string) (items []item) {
	t.Helper()
	raw := p.call(t, http.MethodGet, service, path, "", key)
	// A server's security_groups has another shape than a port's, and is not needed.
	if err := json.Unmarshal(raw, &items); items == nil {
		t.Fatalf("%s: %v", path, err)
	}
	return items
}

// list returns the items whose name, description or tags hold the text.
func (p *project) list(t *testing.T, collection, text string) []item {
	t.Helper()
	return slices.DeleteFunc(p.items(t, collections[collection][0], collections[collection][1], collection), func(i item) bool {
		return !strings.Contains(fmt.Sprint(i.Name, i.Description, i.Tags), text)
	})
}

// census counts those items in every collection.
func (p *project) census(t *testing.T, text string) string {
	t.Helper()
	var counts []string
	for _, collection := range slices.Sorted(maps.Keys(collections)) {
		if count := len(p.list(t, collection, text)); count > 0 {
			counts = append(counts, fmt.Sprint(collection, "=", count))
		}
	}
	return strings.Join(counts, " ")
}

func (p *project) add(t *testing.T, service, path, key, fields string) (created item) {
	t.Helper()
	if err := json.Unmarshal(p.call(t, http.MethodPost, service, path, fmt.Sprintf(`{%q: {%s}}`, key, fields), key), &created); err != nil {
		t.Fatal(err)
	}
	return created
}
