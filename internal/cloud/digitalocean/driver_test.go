package digitalocean_test

import (
	"cmp"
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
		Refusals: []conformance.Refusal{
			{Reply: dosim.SizeUnavailable, Class: cloud.NoCapacity, Pattern: `size is unavailable`},
			{Reply: dosim.SizeElsewhere, Class: cloud.NoCapacity, Pattern: `not available in the selected region`},
			{Reply: dosim.ImageElsewhere, Class: cloud.Invalid, Pattern: `image you selected`},
			{Reply: dosim.SizeRestricted, Class: cloud.OverQuota, Pattern: `currently restricted`},
			{Reply: dosim.GPULimit, Class: cloud.OverQuota, Pattern: `GPU limit`},
			{Reply: dosim.UnknownWords, Class: cloud.Invalid, Pattern: simcore.UnknownWords},
		},
		BadTags: []v1.Tags{{"example.com/team": "web"}, {"team": strings.Repeat("x", 251)}},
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

func TestImagesThatNeedAnSSHKeyNameTheField(t *testing.T) {
	b := conformance.NewBench(t, subject())
	const want = `^instance\.digitalocean\.sshKeys: `
	for _, image := range []v1.Image{dosim.CustomImage, "gpu-h100x1-base"} {
		spec := b.Spec()
		spec.Instance.Image = image
		_, err := b.Driver.Create(t.Context(), spec)
		b.WantRefusal(err, cloud.Invalid, want+".*does not use root passwords")
		// Only the cloud can tell a custom image from a snapshot.
		b.WantRefusal(cmp.Or(b.Driver.Validate(spec), b.Driver.(cloud.Catalogue).LookUp(t.Context(), spec.Instance)), cloud.Invalid, want)
		spec.Instance.DigitalOcean = &v1.DigitalOceanInstance{SSHKeys: []string{dosim.SSHKey}}
		b.Create(spec)
	}
}

func TestOnlyAnErroredCreateIsAFault(t *testing.T) {
	b := conformance.NewBench(t, subject())
	faultOf := func(id string) cloud.Class {
		_, err := b.Driver.Get(t.Context(), id)
		b.WantRefusal(err, cloud.NotFound, ".")
		return cloud.Classify(err).Fault
	}
	deleted, _ := b.Create(b.Spec())
	b.Must(b.Driver.Delete(t.Context(), deleted))
	b.Cloud.Set(func(d *simcore.Dials) { d.BootTime, d.GetLag = time.Hour, time.Hour })
	failed, _ := b.Create(b.Spec())
	lagging, _ := b.Create(b.Spec())
	b.Cloud.Meddle(failed, func(s *simcore.Server) { s.Gone, s.Ended = s.Created, "errored" })
	conformance.Equal(b, "faults", [3]cloud.Class{faultOf(deleted), faultOf(failed), faultOf(lagging)}, [3]cloud.Class{"", cloud.NoCapacity, ""})
	b.Fail(simcore.OpOther, simcore.FailBefore)
	conformance.Equal(b, "fault while the actions cannot be read", faultOf(failed), "")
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
