package integration

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/digitalocean/dosim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
)

var digitalOcean = testCloud{
	name: "digitalocean", provider: v1.ProviderDigitalOcean, api: dosim.New, secret: tokenSecret, noImage: "invalid image",
	instance: v1.Instance{Types: []string{"s-2vcpu-4gb"}, Zones: []string{"nyc3"}, Image: "ubuntu-24-04-x64"},
}

// withLateTags starts a pool of one whose create reply is lost, and whose droplet is tagged five minutes late.
func withLateTags(t *testing.T, image v1.Image) *world {
	t.Parallel()
	w := newWorldOn(t, digitalOcean)
	w.cloud.Set(func(d *simcore.Dials) {
		d.TagLag, d.Intercept = 5*time.Minute, simcore.Every(1, simcore.OpCreate, simcore.LoseReply)
	})
	w.start()
	w.createBase()
	w.setSettleTimeout("1m")
	w.createPool(1, withImage(image), withoutSurge)
	return w
}

func TestUntaggedDropletIsConfirmedByItsNode(t *testing.T) {
	w := withLateTags(t, digitalOcean.instance.Image)
	w.awaitReady(1)
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 1)
	w.deletePool()
}

func TestUntaggedDropletKeepsTheAttemptUnsettled(t *testing.T) {
	w := withLateTags(t, lab.BrokenImage)
	w.await("the droplet", func() bool { return len(w.cloud.Created()) == 1 })
	droplet := w.cloud.Created()[0]
	w.advance(3*time.Minute, time.Minute)
	w.awaitMachineReason(droplet.Name, v1.ReasonCreateUnsettled, droplet.ID)
	w.awaitSkipping(time.Minute, "its tags to bind it", func() bool { return get[v1.Machine](w, droplet.Name).Spec.ProviderID == droplet.ProviderID })
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 1)
}

func TestOlderDropletOfTheSameNameIsIgnored(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, digitalOcean)
	w.cloud.Plant(simcore.Server{ID: "7", Account: simcore.Token, Name: "solo"})
	w.cloud.Set(func(d *simcore.Dials) { d.Intercept = simcore.Every(1, simcore.OpCreate, simcore.LoseRequest) })
	w.start()
	w.createBase()
	w.create(&v1.Machine{ObjectMeta: w.meta("solo"), Spec: v1.MachineSpec{ClusterName: clusterName, MachineTemplateSpec: w.templateSpec()}})
	w.awaitMachineReason("solo", v1.ReasonCreateUnsettled)
	w.clock.Jump(11 * time.Minute)
	w.awaitMachineReason("solo", v1.ReasonCreateUnconfirmed)
}

func TestProviderBlockMustMatchTheAccount(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	w.createPool(1, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Instance.DigitalOcean = &v1.DigitalOceanInstance{Monitoring: true}
	})
	w.awaitPoolReason(v1.ReasonInvalidConfiguration, "instance.digitalocean", "provider vultr")
	equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 0)
}

func TestDropletWhoseCreateErrorsIsAFailedAttempt(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, digitalOcean)
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
	w.start()
	w.createBase()
	w.createPool(1, func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Zones = []string{"nyc3", "sfo3"} })
	w.await("the droplet to be seen", func() bool {
		return slices.ContainsFunc(w.machines(), func(m v1.Machine) bool { return m.Status.SeenInstanceID != "" })
	})
	first := w.cloud.Created()[0]
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Second })
	// Until DigitalOcean has removed the droplet, there must be no other.
	removed := w.clock.Now().Add(time.Minute)
	w.cloud.Meddle(first.ID, func(s *simcore.Server) { s.Gone, s.Ended = removed, "errored" })
	w.awaitSkipping(5*time.Second, "the next droplet", func() bool { return len(w.cloud.Created()) == 2 })
	w.awaitReady(1)
	sameNames(w, "Machines", w.machineNames(), []string{first.Name})
	sameNames(w, "Machines that had two droplets", w.cloud.Doubled(), nil)
	equal(w, "the regions in turn", [2]string{first.Zone, w.cloud.Created()[1].Zone}, [2]string{"nyc3", "sfo3"})
}
