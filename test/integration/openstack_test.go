package integration

import (
	"net/http"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
)

// The cases that only OpenStack has are in test/e2e/openstack, where they also run on a real one.
var openStack = testCloud{
	name: "openstack", provider: v1.ProviderOpenStack, noImage: "sees no image",
	api: func(core *simcore.Cloud) http.Handler { return openstacksim.New(core) },
	secret: func(password string) map[string]string {
		return map[string]string{"clouds.yaml": openstacksim.CloudsYAML(password)}
	},
	instance: v1.Instance{Types: []string{"lab.small"}, Zones: []string{"nova"}, Image: "lab-image"},
}
