package simulation

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/digitalocean/dosim"
	"drover.dev/drover/internal/cloud/hetzner/hetznersim"
	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
)

// cloudURL is never dialled: the transport calls the simulator's handler.
const cloudURL = "http://127.0.0.1:1"

// provider is a cloud, and what a pool on it may ask for.
type provider struct {
	name           v1.Provider
	api            func(*simcore.Cloud) http.Handler
	secret         func(token string) map[string][]byte
	types, zones   []string
	image          v1.Image
	vultr          *v1.VultrInstance
	metal3         *v1.Metal3Instance
	infrastructure *v1.Infrastructure
}

func tokenSecret(token string) map[string][]byte { return map[string][]byte{"token": []byte(token)} }

var (
	vultr      = provider{name: v1.ProviderVultr, api: vultrsim.New, secret: tokenSecret, types: []string{"vc2-2c-4gb", "vc2-4c-8gb"}, zones: []string{"ewr", "ord"}, image: "2284"}
	vultrMetal = provider{
		name: v1.ProviderVultr, api: vultrsim.New, secret: tokenSecret, types: []string{"vbm-4c-32gb", "vbm-6c-32gb"}, zones: []string{"ewr", "ord"}, image: "2284",
		vultr: &v1.VultrInstance{BareMetal: true},
	}
	digitalOcean = provider{name: v1.ProviderDigitalOcean, api: dosim.New, secret: tokenSecret, types: []string{"s-2vcpu-4gb", "s-4vcpu-8gb"}, zones: []string{"nyc3", "ams3"}, image: "ubuntu-24-04-x64"}
	hetzner      = provider{name: v1.ProviderHetzner, api: hetznersim.New, secret: tokenSecret, types: []string{"cx23", "cx33"}, zones: []string{"fsn1", "nbg1"}, image: "ubuntu-24.04"}
	openStack    = provider{
		name: v1.ProviderOpenStack, api: func(core *simcore.Cloud) http.Handler { return openstacksim.New(core) },
		secret: func(password string) map[string][]byte {
			return map[string][]byte{"clouds.yaml": []byte(openstacksim.CloudsYAML(password))}
		},
		types: []string{"lab.small", "lab.medium"}, zones: []string{"nova"}, image: "lab-image",
	}
	aws = provider{
		name: v1.ProviderAWS, api: awssim.New, types: []string{"m7i.large", "m7i.xlarge"}, zones: []string{"eu-west-1a", "eu-west-1b"}, image: "ami-12345678",
		secret: func(token string) map[string][]byte {
			return map[string][]byte{"AWS_ACCESS_KEY_ID": []byte(token), "AWS_SECRET_ACCESS_KEY": []byte("secret"), "AWS_REGION": []byte("eu-west-1")}
		},
	}
	// Vultr has the most seeds, as it helps the protocol least.
	providers = []provider{vultr, vultr, vultr, vultrMetal, digitalOcean, hetzner, openStack, openStackNetwork, aws, metal3}
)

// changing are the calls that change servers.
var changing = []simcore.Op{simcore.OpCreate, simcore.OpReplay, simcore.OpDelete, simcore.OpPower}

// cloudTransport carries a process's calls to the cloud's simulator.
type cloudTransport struct{ p *process }

func (t cloudTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	p, w := t.p, t.p.world
	w.catchUp()
	if record := passOf(request.Context()); record != nil {
		w.violate("P5", "%s called the cloud", record.label)
	}
	served, body := received(request)
	if strings.HasSuffix(request.URL.Path, "/auth/tokens") {
		// The driver holds a mutex while it logs in, and virtual time stands still for whoever waits on one.
		return answered(w.serveCloud(served))
	}
	label := request.Method + " " + request.URL.RequestURI()
	if w.provider.name == v1.ProviderAWS || request.Method == http.MethodPost {
		label += fmt.Sprintf(" %x", mix(0, string(body[:min(len(body), 60)])+string(body[max(len(body)-600, 0):])))
	}
	travel := delays{there: w.upTo(100*time.Millisecond, p.name+label)}
	switch luck := w.fraction("late " + p.name + label); {
	case request.URL.Query().Has("watch"):
		travel.back = time.Minute
	case !w.is(lateCloud) || luck > 0.5:
	case luck > 0.2:
		travel.back = w.upTo(time.Minute, label)
	case len(body) > 1000:
		// Only a create is this long. It may land well after its attempt was given up.
		travel.there = w.upTo(2*w.settle, label)
	default:
		travel.there = w.upTo(40*time.Second, label)
	}
	if time.Now().Before(w.listsHang) && request.URL.Query().Has("per_page") {
		travel.there = time.Until(w.listsHang)
	}
	if request.Method == http.MethodDelete {
		travel.there += w.deleteLag
	}
	response, err := exchange(request.Context(), p, label, travel, func() *http.Response {
		if p.fenced {
			return nil
		}
		w.portAtThaw = w.portAtThaw || (time.Since(p.thaw) < inFlight && request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/ports"))
		before := w.cloud.Calls(changing...)
		response := w.serveCloud(served)
		if w.provider.metal3 != nil {
			// Its operator acts on any call.
			w.audit(p)
		}
		if w.cloud.Calls(changing...) > before {
			w.audit(p)
			w.hadEffect(p)
		}
		return response
	})
	if err != nil {
		return nil, err
	}
	return answered(response)
}

// received returns a request as a server would get it, and its body.
func received(request *http.Request) (*http.Request, []byte) {
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body)
		_ = request.Body.Close()
	}
	served := *request
	served.Body, served.Host = io.NopCloser(bytes.NewReader(body)), cmp.Or(request.Host, request.URL.Host)
	return &served, body
}

func answered(response *http.Response) (*http.Response, error) {
	if response == nil {
		return nil, errors.New("connection reset")
	}
	return response, nil
}

// serveCloud returns nil if the simulator cuts the connection.
func (w *world) serveCloud(request *http.Request) *http.Response {
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // It is a panic's value.
			panic(cause)
		}
	}()
	reply := httptest.NewRecorder()
	reply.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
	w.cloudAPI.ServeHTTP(reply, request)
	if w.retryAfter > 0 && reply.Code == http.StatusTooManyRequests {
		reply.Result().Header.Set("Retry-After", fmt.Sprint(w.retryAfter))
		// An earlier pause may have kept this call back until now.
		w.trouble(time.Duration(w.retryAfter)*time.Second + 30*time.Second)
	}
	response := reply.Result()
	if reply.Code >= http.StatusBadRequest {
		w.retryAfter = 0
	}
	response.Request = request
	return response
}

// fault is what the weather does to a call.
func (w *world) fault(call simcore.Call) simcore.Fault {
	luck, fault := w.fraction(fmt.Sprint(call.Op, call.Number)), simcore.NoFault
	flaky := []simcore.Fault{simcore.LoseRequest, simcore.LoseReply, simcore.FailBefore, simcore.FailAfter, simcore.Garble, simcore.Empty}
	switch {
	case w.retryAfter > 0 && (w.throttled == "" || w.throttled == call.Op):
		fault = simcore.Throttle
	case w.is(cloudDown), time.Now().Before(w.refused[call.Op]):
		fault = simcore.FailBefore
	case w.is(cloudSays404):
		fault = simcore.NotFound
	case w.is(throttling) && luck < 0.5:
		fault = simcore.Throttle
	case w.is(flakyCreates) && call.Op == simcore.OpCreate && luck < 0.7, w.is(flakyCloud) && luck < 0.2:
		fault = flaky[int(luck*1e6)%len(flaky)]
	}
	if call.Op == simcore.OpCreate {
		w.countProbe(call, fault)
	}
	return fault
}
