package integration

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/digitalocean/dosim"
	"drover.dev/drover/internal/cloud/hetzner/hetznersim"
	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
)

func TestPoolFillsFromThePlacementsThatAreNotRefused(t *testing.T) {
	t.Parallel()
	const replicas = 4
	spotFirst := []v1.CapacityType{v1.Spot, v1.OnDemand}
	fourOnHetzner := v1.Instance{Types: []string{"cx23", "cx33"}, Zones: []string{"fsn1", "nbg1"}}
	for name, test := range map[string]struct {
		on      testCloud
		choices v1.Instance
		refused v1.Placement
		reply   simcore.Reply
	}{
		"no Spot role":          {awsCloud, v1.Instance{CapacityTypes: spotFirst, Zones: []string{"eu-west-1a", "eu-west-1b"}}, v1.Placement{CapacityType: v1.Spot}, awssim.NoSpotRole},
		"a vCPU limit":          {awsCloud, v1.Instance{Types: []string{"m7i.xlarge", "m7i.large"}}, v1.Placement{Type: "m7i.xlarge"}, awssim.VCPULimit},
		"one of four":           {hetznerCloud, fourOnHetzner, v1.Placement{Type: "cx23", Zone: "fsn1"}, hetznersim.UnsupportedLocation},
		"unknown, Hetzner":      {hetznerCloud, fourOnHetzner, v1.Placement{Type: "cx23", Zone: "fsn1"}, hetznersim.UnknownWords},
		"unknown, DigitalOcean": {digitalOcean, v1.Instance{Zones: []string{"nyc3", "sfo3"}}, v1.Placement{Zone: "nyc3"}, dosim.UnknownWords},
		"unknown, Vultr":        {vultrCloud, v1.Instance{Types: []string{"vc2-2c-4gb", "vc2-4c-8gb"}}, v1.Placement{Type: "vc2-2c-4gb"}, vultrsim.UnknownWords},
		"a flavor without disk": {openStack, v1.Instance{Types: []string{"lab.small", "lab.medium"}}, v1.Placement{Type: "lab.small"}, openstacksim.ZeroDisk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorldOn(t, test.on)
			w.cloud.Set(func(d *simcore.Dials) { d.Refuse = simcore.RefuseIn(test.refused, test.reply) })
			w.start()
			w.createBase()
			w.createPool(replicas, func(pool *v1.MachineDeployment) {
				instance := &pool.Spec.Template.Spec.Instance
				if instance.CapacityTypes = test.choices.CapacityTypes; test.choices.Types != nil {
					instance.Types = test.choices.Types
				}
				if test.choices.Zones != nil {
					instance.Zones = test.choices.Zones
				}
			})
			w.await("the first refusal", func() bool { return w.cloud.Refusals() > 0 })
			began := w.clock.Now()
			w.awaitSkipping(time.Second, "all servers", func() bool { return len(w.cloud.Created()) == replicas })
			w.awaitReady(replicas)
			late := slices.DeleteFunc(w.cloud.Created(), func(s simcore.Server) bool { return s.Created.Sub(began) <= time.Minute })
			equal(w, "servers made more than a minute after the first refusal", len(late), 0)
			equal(w, "servers", len(w.cloud.Created()), replicas)
			atMost(w, "refused creates", w.cloud.Refusals(), replicas)
			equal(w, "the account is Ready", ready(get[v1.CloudAccount](w, accountName).Status.Conditions).IsTrue(), true)
		})
	}
}
