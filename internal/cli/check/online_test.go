package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/aws"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/digitalocean"
	"drover.dev/drover/internal/cloud/digitalocean/dosim"
	"drover.dev/drover/internal/cloud/hetzner"
	"drover.dev/drover/internal/cloud/hetzner/hetznersim"
	"drover.dev/drover/internal/cloud/libvirt"
	"drover.dev/drover/internal/cloud/openstack"
	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
	"drover.dev/drover/internal/runtime/random"
)

type simulated struct {
	provider v1.Provider
	factory  cloud.Factory
	api      func(*simcore.Cloud) http.Handler
	region   string
}

var (
	onHetzner      = simulated{v1.ProviderHetzner, hetzner.New, hetznersim.New, "ash"}
	onAWS          = simulated{v1.ProviderAWS, aws.New, awssim.New, "eu-west-1"}
	onDigitalOcean = simulated{v1.ProviderDigitalOcean, digitalocean.New, dosim.New, ""}
	onVultr        = simulated{v1.ProviderVultr, vultr.New, vultrsim.New, ""}
	onOpenStack    = simulated{v1.ProviderOpenStack, openstack.New, func(core *simcore.Cloud) http.Handler { return openstacksim.New(core) }, "RegionOne"}
)

// try checks one Machine for each instance, and returns what was found, by kind and field, and the calls made.
func (s simulated) try(t *testing.T, instances ...string) (found []string, calls int) {
	t.Helper()
	core := simcore.New(clock.RealClock{}, random.Seeded(1))
	api := httptest.NewServer(s.api(core))
	defer api.Close()
	input := fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {token: %s, AWS_ACCESS_KEY_ID: %[1]s, AWS_SECRET_ACCESS_KEY: s, clouds.yaml: %q}}
---
{apiVersion: drover.dev/v1, kind: CloudAccount, metadata: {name: a}, spec: {provider: %s, endpoint: %q, region: %q, secretRef: {name: a}}}
`, simcore.Token, openstacksim.CloudsYAML(simcore.Token), s.provider, api.URL, s.region)
	for i, instance := range instances {
		input += fmt.Sprintf("---\n{apiVersion: drover.dev/v1, kind: Machine, metadata: {name: m%d}, spec: {clusterName: c, accountName: a, bootstrap: {none: {}}, instance: {%s}}}\n", i, instance)
	}
	documents, err := (&manifest.Source{Paths: []string{"-"}, Stdin: strings.NewReader(input)}).Read()
	if err != nil {
		t.Fatal(err)
	}
	objects, undecoded := manifest.Decode(documents)
	files := check.Files{Documents: documents, Objects: objects, Drivers: map[v1.Provider]cloud.Factory{s.provider: s.factory}}
	findings, err := files.Online(t.Context(), check.Access{Transport: cloud.NewTransport()})
	if err != nil || len(undecoded) > 0 || len(core.Created()) > 0 {
		t.Fatalf("%v, undecoded %v, created %v", err, undecoded, core.Created())
	}
	for i, problems := range []manifest.Problems{findings.Problems, findings.Warnings, findings.Untried} {
		for _, problem := range problems {
			_, words, _ := strings.Cut(problem.Error(), ": spec.")
			found = append(found, []string{"problem ", "warning ", "untried "}[i]+words)
		}
	}
	return found, core.Calls()
}

func TestOnlineTriesTypesZonesImageAndKeysTogether(t *testing.T) {
	for _, test := range []struct {
		on       simulated
		instance string
		want     []string
	}{
		{onHetzner, "types: [cx23, cax11], zones: [fsn1, hel1], image: ubuntu-24.04, hetzner: {sshKeyIDs: [101]}", nil},
		{onHetzner, "types: [cx23, cpx21], zones: [fsn1, ash], image: ubuntu-24.04", []string{
			"warning instance.types[0]: cx23 is offered in fsn1, but not in ash,", "warning instance.types[1]: cpx21 is offered in ash, but not in fsn1,",
		}},
		{onHetzner, "types: [cx23, cpx21], zones: [fsn1, hel1], image: ubuntu-24.04", []string{
			"problem instance.types[1]: cpx21 is not offered in fsn1 or hel1; choose another type, or one of its zones: ash",
		}},
		{onHetzner, "types: [cx23, cx33], zones: [fsn1, ash], image: ubuntu-24.04", []string{"problem instance.zones[1]: ash does not offer cx23 or cx33"}},
		{onHetzner, "types: [cx23], image: ubuntu-24.04", []string{"problem instance.types[0]: cx23 is not offered in ash"}},
		{onHetzner, `types: [cax11, cx23], zones: [fsn1], image: "123"`, []string{"problem instance.types[1]: cx23 is amd64, and the image 123 is for arm64"}},
		{onHetzner, "types: [cx23], zones: [fsn1], image: ubuntu-24.04, hetzner: {sshKeyIDs: [101, 7]}", []string{
			"problem instance.hetzner.sshKeyIDs[1]: the account has no SSH key 7",
		}},

		{onAWS, "types: [m7i.large, m6i.large], zones: [eu-west-1a, eu-west-1c], image: 'resolve:ssm:" + awssim.Parameter + "'", nil},
		{onAWS, "types: [m7i.large], zones: [eu-west-1a], image: 'resolve:ssm:/none'", []string{"problem instance.image: Systems Manager has no parameter /none"}},
		{onAWS, "types: [m7i.large, m7g.large], zones: [eu-west-1a, eu-west-1c], image: ami-12345678", []string{
			"problem instance.types[1]: m7g.large is arm64, and the image ami-12345678 is for amd64",
			"warning instance.types[1]: m7g.large is offered in eu-west-1a, but not in eu-west-1c",
		}},
		{onAWS, "types: [m7g.large], zones: [eu-west-1a], image: " + awssim.ARMImage, nil},

		{onDigitalOcean, "types: [s-2vcpu-4gb], zones: [nyc3], image: ubuntu-24-04-x64, digitalocean: {sshKeys: ['" + dosim.SSHKey + "', '" + dosim.Fingerprint + "', '7']}", []string{
			"problem instance.digitalocean.sshKeys[2]: the account has no SSH key 7",
		}},
		{onDigitalOcean, "types: [gpu-h100x1-80gb], zones: [fra1], image: ubuntu-24-04-x64", []string{"problem instance.types[0]: gpu-h100x1-80gb is not offered in fra1"}},
		{onDigitalOcean, "types: [s-2vcpu-4gb], zones: [nyc3], image: '" + dosim.CustomImage + "'", []string{"problem instance.digitalocean.sshKeys: DigitalOcean boots a custom"}},
		{onDigitalOcean, "types: [s-2vcpu-4gb], zones: [nyc3], image: '" + dosim.CustomImage + "', digitalocean: {sshKeys: ['" + dosim.SSHKey + "']}", []string{
			"untried instance.image: not tried: the image's architecture",
		}},

		{onVultr, "types: [vcg-a40-6c-30g-12vram, vc2-2c-4gb], zones: [ewr, ord], image: '2284', vultr: {sshKeyIDs: [" + vultrsim.SSHKey + ", other]}", []string{
			"problem instance.vultr.sshKeyIDs[1]: the account has no SSH key other", "warning instance.types[0]: vcg-a40-6c-30g-12vram is offered in ewr, but not in ord",
		}},
		{onVultr, "types: [vc2-2c-4gb, " + vultrsim.DisklessPlan + "], zones: [ewr], image: '2284'", []string{"problem instance.types[1]: vx1-g-2c-8g has no local disk"}},
		{onVultr, "types: [vbm-4c-32gb], zones: [ewr], image: " + vultrsim.Snapshot + ", vultr: {bareMetal: true}", []string{
			"untried instance.image: not tried: the image's architecture",
		}},

		{onOpenStack, "types: [lab.small], image: lab-image, openstack: {keyPair: ops}", []string{"untried instance.image: not tried: the image's architecture"}},
		{onOpenStack, "types: [lab.small], zones: [east], image: lab-image, openstack: {keyPair: other}", []string{
			"problem instance.openstack.keyPair: the account has no SSH key other",
			"untried instance.image: not tried: the image's architecture", "untried instance.zones: not tried: each type in each zone",
		}},
	} {
		t.Run(string(test.on.provider), func(t *testing.T) {
			t.Parallel()
			if found, _ := test.on.try(t, test.instance); !slices.EqualFunc(found, test.want, strings.HasPrefix) {
				t.Errorf("%s:\n got %q\nwant %q", test.instance, found, test.want)
			}
		})
	}
}

func TestOnlineCallsGrowWithNeitherZonesNorRepeatedPools(t *testing.T) {
	const pool = "types: [cx23, cx33], zones: [%s], image: ubuntu-24.04, hetzner: {sshKeyIDs: [101]}"
	_, one := onHetzner.try(t, fmt.Sprintf(pool, "fsn1"))
	_, many := onHetzner.try(t, slices.Repeat([]string{fmt.Sprintf(pool, "fsn1, nbg1, hel1")}, 20)...)
	// The servers, two types, the zones, the image, its architectures, the offers and the keys.
	if one != 8 || many != 8 {
		t.Errorf("%d calls for one pool in one zone, and %d for twenty in three; want 8", one, many)
	}
}

func TestOnlineListsWhatTheTokenMayNotAsk(t *testing.T) {
	narrow := onDigitalOcean
	narrow.api = func(core *simcore.Cloud) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/", dosim.New(core))
		mux.HandleFunc("/v2/account/keys", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"id": "forbidden", "message": "You are not authorized to perform this operation"}`, http.StatusForbidden)
		})
		return mux
	}
	found, _ := narrow.try(t, "types: [s-2vcpu-4gb], zones: [nyc3], image: ubuntu-24-04-x64, digitalocean: {sshKeys: ['7']}")
	if want := []string{"untried instance: not tried: the SSH keys: You are not authorized"}; !slices.EqualFunc(found, want, strings.HasPrefix) {
		t.Errorf("got %q, want %q", found, want)
	}
}

func TestOnlineLeavesALocalSocketUntried(t *testing.T) {
	const account = `{apiVersion: drover.dev/v1, kind: CloudAccount, metadata: {name: a},
  spec: {provider: libvirt, libvirt: {hosts: [{name: here, uri: "qemu:///system?socket=/nonexistent"}]}}}`
	documents, err := (&manifest.Source{Paths: []string{"-"}, Stdin: strings.NewReader(account)}).Read()
	if err != nil {
		t.Fatal(err)
	}
	objects, _ := manifest.Decode(documents)
	files := check.Files{Documents: documents, Objects: objects, Drivers: map[v1.Provider]cloud.Factory{v1.ProviderLibvirt: libvirt.New}}
	found, err := files.Online(t.Context(), check.Access{})
	if err != nil || len(found.Problems) > 0 || len(found.Untried) != 1 || !strings.Contains(found.Untried[0].Error(), "--ambient-credentials") {
		t.Errorf("%v: %+v", err, found)
	}
}
