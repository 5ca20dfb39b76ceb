package digitalocean_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/digitalocean"
	"drover.dev/drover/internal/cloud/digitalocean/dosim"
	"drover.dev/drover/internal/cloud/simcore"
)

func subject() conformance.Subject {
	return conformance.Subject{
		New: digitalocean.New, API: dosim.New, ProviderID: `digitalocean://[0-9]+`, MaxUserData: 64 << 10,
		Instance:    v1.Instance{Types: []string{"s-2vcpu-4gb"}, Zones: []string{"nyc3"}, Image: "ubuntu-24-04-x64"},
		Capacity:    cloud.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 80},
		BadAccounts: map[string]v1.CloudAccountSpec{"^spec.endpoint": {Endpoint: "https://api.invalid:port", SecretRef: &v1.SecretRef{Name: "cloud"}}},
		BadTags:     []v1.Tags{{"example.com/team": "web"}, {"team": strings.Repeat("x", 251)}},
	}
}

func TestConformance(t *testing.T) { conformance.Run(t, subject()) }

func TestGPUDropletsAreListed(t *testing.T) {
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Placement.Type = "gpu-h100x1-80gb"
	id, _ := b.Create(spec)
	conformance.Equal(b, "owner", b.Listed()[id].Owner, spec.Owner)
	capacity, err := b.Driver.Capacity(t.Context(), spec.Placement.Type, spec.Instance)
	b.Must(err)
	conformance.Equal(b, "capacity", capacity, cloud.Capacity{CPUs: 20, MemoryMiB: 245760, DiskGiB: 720, GPUs: 1, GPUResource: "nvidia.com/gpu"})
}

func TestSettingsReachTheCloud(t *testing.T) {
	b := conformance.NewBench(t, subject())
	spec := b.Spec()
	spec.Instance.Image = "123"
	spec.Instance.DigitalOcean = &v1.DigitalOceanInstance{
		SSHKeys: []string{"42", "3b:16:e4"}, VPCs: map[string]string{"nyc3": "vpc-1", "ams3": "vpc-2"}, EnableIPv6: true, Monitoring: true,
	}
	_, server := b.Create(spec)
	for _, want := range []string{`"image":123`, `"ssh_keys":[42,"3b:16:e4"]`, `"vpc_uuid":"vpc-1"`, `"ipv6":true`, `"monitoring":true`} {
		conformance.Equal(b, "the request has "+want, strings.Contains(string(server.Request), want), true)
	}
	spec.Placement.Zone = "fra1"
	b.WantRefusal(b.Driver.Validate(spec), cloud.Invalid, "instance.digitalocean.vpcs.*fra1")
}

func TestHourlyLimitIsWaitedOut(t *testing.T) {
	exhausted := subject()
	exhausted.API = func(core *simcore.Cloud) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", core.Clock.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Ratelimit-Reset", strconv.FormatInt(core.Clock.Now().Unix()+90, 10))
			w.WriteHeader(http.StatusTooManyRequests)
		})
	}
	b := conformance.NewBench(t, exhausted)
	_, err := b.Walk(b.Driver)
	b.WantRefusal(err, cloud.Throttled, "429")
	conformance.Equal(b, "wait", cloud.Classify(err).RetryAfter, 90*time.Second)
}
