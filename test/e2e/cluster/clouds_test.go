//go:build e2e

package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/digitalocean/dosim"
	"drover.dev/drover/internal/cloud/hetzner/hetznersim"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/metal3/metal3sim"
	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
)

// testCloud is a simulator, and what a user must add to the manifest from drover init.
type testCloud struct {
	provider v1.Provider
	// start runs the simulator, and points the manifest at it.
	start  func(*world)
	secret map[string]string
	// replace is pairs of old and new text, for the lines that ask to be replaced.
	replace []string
}

var (
	token = map[string]string{"token": simcore.Token}

	vultr   = testCloud{provider: v1.ProviderVultr, start: serve(vultrsim.New), secret: token}
	hetzner = testCloud{provider: v1.ProviderHetzner, start: serve(hetznersim.New), secret: token}
	clouds  = []testCloud{
		vultr, hetzner,
		{provider: v1.ProviderDigitalOcean, start: serve(dosim.New), secret: token},
		{provider: v1.ProviderAWS, start: serve(awssim.New), secret: map[string]string{"AWS_ACCESS_KEY_ID": simcore.Token, "AWS_SECRET_ACCESS_KEY": "secret"}},
		{
			provider: v1.ProviderOpenStack, start: serve(openstacksim.New), secret: map[string]string{"clouds.yaml": openstacksim.CloudsYAML(simcore.Token)},
			replace: []string{"m1.medium", "lab.small", "ubuntu-24.04", "lab-image"},
		},
		{provider: v1.ProviderMetal3, start: enrolHosts},
		{provider: v1.ProviderLibvirt, start: serveLibvirt, secret: libvirtsim.Secret(simcore.Token)},
	}
)

func serve[Handler http.Handler](simulator func(*simcore.Cloud) Handler) func(*world) {
	return func(w *world) {
		api := httptest.NewServer(simulator(w.cloud))
		w.Cleanup(func() { _ = api.Config.Close() })
		w.edit("\n  provider:", "\n  endpoint: "+api.URL+"\n  provider:")
	}
}

func serveLibvirt(w *world) {
	simulator := libvirtsim.New(w.cloud)
	w.Cleanup(simulator.Close)
	address, err := simulator.Listen(w.Context())
	must(w, err)
	w.edit("qemu+ssh://root@192.168.122.1/system", libvirtsim.Account(address).Hosts[0].URI)
}

func enrolHosts(w *world) {
	operator := &metal3sim.Operator{Cloud: w.cloud, Client: plane.Client, Namespace: w.namespace}
	for i := range 3 {
		must(w, operator.Add(w.Context(), fmt.Sprint("host-", i), map[string]string{"role": "worker"}))
	}
	go operator.Run(w.Context())
}
