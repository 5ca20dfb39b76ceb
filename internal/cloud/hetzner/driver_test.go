package hetzner_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/conformance"
	"drover.dev/drover/internal/cloud/hetzner"
	"drover.dev/drover/internal/cloud/hetzner/hetznersim"
	"drover.dev/drover/internal/cloud/simcore"
)

var subject = conformance.Subject{
	New: hetzner.New, API: hetznersim.New, ProviderID: `hcloud://[0-9]+`, MaxUserData: 32 << 10,
	Instance: v1.Instance{Types: []string{"cax11"}, Zones: []string{"fsn1"}, Image: "ubuntu-24.04"},
	Capacity: cloud.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 40, Arch: "arm64"},
	Group: func(instance *v1.Instance, id string) {
		number, _ := strconv.Atoi(id)
		instance.Hetzner = &v1.HetznerInstance{FirewallIDs: v1.HetznerIDs{v1.HetznerID(number)}}
	},
	Refusals: []conformance.Refusal{
		{Reply: hetznersim.UnsupportedLocation, Class: cloud.NoCapacity, Pattern: `unsupported location for server type`},
		{Reply: hetznersim.InvalidField, Class: cloud.Invalid, Pattern: `networks: network zone of the subnet does not match`},
		{Reply: hetznersim.PlacementGroupFull, Class: cloud.OverQuota, Pattern: `contains already 10 servers`},
		{Reply: hetznersim.UnknownWords, Class: cloud.Invalid, Pattern: simcore.UnknownWords},
	},
	BadTags: []v1.Tags{{"team": "a b"}, {"team": strings.Repeat("x", 64)}, {"hetzner.cloud/team": "web"}},
}

func TestConformance(t *testing.T) { conformance.Run(t, subject) }

func TestStrangersNameIsReported(t *testing.T) {
	b := conformance.NewBench(t, subject)
	spec := b.Spec()
	b.Cloud.Plant(simcore.Server{ID: "7", Account: simcore.Token, Name: spec.Name})
	id, err := b.Driver.Create(t.Context(), spec)
	b.WantRefusal(err, cloud.Invalid, "another server in the project is named "+spec.Name)
	conformance.Equal(b, "id", id, "")
}

func TestSettingsReachTheCloud(t *testing.T) {
	b := conformance.NewBench(t, subject)
	id, _ := b.Create(b.Spec())
	conformance.Equal(b, "public addresses", fmt.Sprint(b.Get(id).Addresses), "[{ExternalIP 198.18.0.1} {ExternalIP 2001:db8::1}]")

	spec := b.Spec()
	spec.Instance.Image = "123"
	spec.Instance.Hetzner = &v1.HetznerInstance{
		SSHKeyIDs: v1.HetznerIDs{1}, Networks: map[string]v1.HetznerIDs{"fsn1": {2}, "hel1": {3}}, FirewallIDs: v1.HetznerIDs{4},
		PlacementGroupID: 5, DisablePublicIPv4: true, DisablePublicIPv6: true,
	}
	id, server := b.Create(spec)
	for _, want := range []string{`"image":123`, `"ssh_keys":[1]`, `"networks":[2]`, `"firewalls":[{"firewall":4}]`, `"placement_group":5`, `"enable_ipv6":false`} {
		conformance.Equal(b, "the request has "+want, strings.Contains(string(server.Request), want), true)
	}
	conformance.Equal(b, "private addresses", fmt.Sprint(b.Get(id).Addresses), "[{InternalIP 198.18.0.2}]")
	spec.Placement.Zone = "nbg1"
	b.WantRefusal(b.Driver.Validate(spec), cloud.Invalid, "instance.hetzner.networks.*nbg1")
}
