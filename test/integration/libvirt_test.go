package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/libvirt/libvirtsim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab/loopback"
)

var libvirtHost = testCloud{
	name: "libvirt", provider: v1.ProviderLibvirt, secret: libvirtsim.Secret, noImage: "sees no image",
	instance: v1.Instance{Types: []string{"2cpu-4gb-40gb"}, Zones: []string{libvirtsim.FirstHost}, Image: "debian.qcow2"},
}

func (w *world) serveLibvirt(core *simcore.Cloud) (*libvirtsim.Sim, string) {
	sim := libvirtsim.New(core)
	w.Cleanup(sim.Close)
	address, err := sim.Listen(w.ctx)
	w.must(err)
	return sim, address
}

func (w *world) setHosts(hosts ...v1.LibvirtHost) {
	w.Helper()
	edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.Libvirt.Hosts = hosts })
}

func TestLibvirtHostThatIsUnreachableOrRemoved(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, libvirtHost)
	hosts := libvirtsim.Account(w.endpoint, libvirtsim.FirstHost, "host-2").Hosts
	dead := libvirtsim.Account(loopback.Address(), "host-2").Hosts[0]
	w.createBase()
	w.setHosts(hosts[0], dead)
	w.start()
	w.createPool(2, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Instance.Zones = []string{libvirtsim.FirstHost, "host-2"}
	})
	w.awaitPoolReason(v1.ReasonCloudUnavailable, "host host-2", "connection refused")
	w.advance(10*time.Minute, 5*time.Minute)
	w.libvirt.Meddle(libvirtsim.FirstHost, func(h *libvirtsim.Host) { equal(w, "domains and volumes", len(h.Domains)+len(h.Volumes), 0) })

	w.setHosts(hosts...)
	w.awaitSkipping(5*time.Second, "the pool to be Ready", func() bool { return w.poolIsReady(2) })
	names := w.machineNames()
	onSecond := names[slices.IndexFunc(names, func(name string) bool { return w.server(name).Zone == "host-2" })]
	for _, step := range []struct {
		hosts         []v1.LibvirtHost
		reason, words string
	}{
		{[]v1.LibvirtHost{hosts[0], dead}, v1.ReasonCloudUnavailable, "host host-2"},
		{hosts[:1], v1.ReasonInstanceUnknown, "host-2 is no longer in"},
	} {
		w.setHosts(step.hosts...)
		w.awaitSkipping(10*time.Second, "the Machine to say "+step.words, func() bool {
			verdict := ready(get[v1.Machine](w, onSecond).Status.Conditions)
			return verdict.Reason == step.reason && strings.Contains(verdict.Message, step.words)
		})
		w.advance(30*time.Minute, 6*time.Minute)
	}
	w.setHosts(hosts...)
	w.awaitSkipping(5*time.Second, "the pool to recover", func() bool { return w.poolIsReady(2) })
	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 2)

	stored := w.kubectl("", "get", "drover,events", "--output", "yaml") + w.logged()
	for line := range strings.Lines(string(get[corev1.Secret](w, accountName).Data["ssh-privatekey"])) {
		equal(w, "an object, an Event or the log holds part of the key", strings.Contains(stored, strings.TrimSpace(line)), false)
	}
	w.deletePool()
	for _, host := range hosts {
		w.libvirt.Meddle(host.Name, func(h *libvirtsim.Host) { equal(w, "domains and volumes", len(h.Domains)+len(h.Volumes), 0) })
	}
}

func TestLibvirtDomainThatSomeoneUndefinesLeavesNoVolume(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, libvirtHost)
	w.up(1)
	first, now := w.cloud.Created()[0], w.clock.Now()
	w.libvirt.Meddle(libvirtsim.FirstHost, func(h *libvirtsim.Host) { clear(h.Domains) })
	w.cloud.Meddle(first.ID, func(s *simcore.Server) { s.Gone = now })
	w.awaitSkipping(30*time.Second, "a new Machine", func() bool { return w.poolIsReady(1) && find[v1.Machine](w, first.Name) == nil })
	w.libvirt.Meddle(libvirtsim.FirstHost, func(h *libvirtsim.Host) { equal(w, "the new server's volumes and no others", len(h.Volumes), 3) })
}
