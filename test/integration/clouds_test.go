package integration

import (
	"net/http"
	"slices"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
)

// testCloud is one kind of server that the promises must hold for.
type testCloud struct {
	name     string
	provider v1.Provider
	api      func(*simcore.Cloud) http.Handler
	instance v1.Instance
	// secret returns the account's Secret for one of simcore's tokens.
	secret func(token string) map[string]string
	// noImage is part of what the cloud says about an image that does not exist.
	noImage string
	// replays is true if a create of unknown outcome is sent again.
	replays bool
}

func tokenSecret(token string) map[string]string { return map[string]string{"token": token + "\n"} }

var (
	vultrCloud = testCloud{
		name: "vultr", provider: v1.ProviderVultr, api: vultrsim.New, secret: tokenSecret, noImage: "Invalid os_id",
		instance: v1.Instance{Types: []string{"vc2-2c-4gb"}, Zones: []string{"ewr"}, Image: "2284"},
	}
	vultrMetal = testCloud{
		name: "vultr-metal", provider: v1.ProviderVultr, api: vultrsim.New, secret: tokenSecret, noImage: "Invalid os_id",
		instance: v1.Instance{Types: []string{"vbm-4c-32gb"}, Zones: []string{"ewr"}, Image: "2284", Vultr: &v1.VultrInstance{BareMetal: true}},
	}
	clouds = []testCloud{vultrCloud, vultrMetal, openStack, digitalOcean, hetznerCloud, awsCloud, libvirtHost}
)

// onEveryCloud runs a test once for each kind of server.
func onEveryCloud(t *testing.T, test func(*world)) {
	t.Helper()
	onClouds(t, append(slices.Clone(clouds), metal3Hosts), test)
}

func onClouds(t *testing.T, clouds []testCloud, test func(*world)) {
	t.Helper()
	t.Parallel()
	for _, cloud := range clouds {
		t.Run(cloud.name, func(t *testing.T) {
			t.Parallel()
			test(newWorldOn(t, cloud))
		})
	}
}
