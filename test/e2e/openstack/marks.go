package openstack

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// addressComesBack moves the only floating IP to another port, and then detaches it by deleting that port.
func (w *world) addressComesBack() {
	w.Helper()
	address := func() item { return w.list(w.T, "floatingips", w.id)[0] }
	own := address()
	other := w.add(w.T, "network", "/v2.0/ports", "port", fmt.Sprintf(`"network_id": %q`, w.list(w.T, "networks", "private")[0].ID))
	w.call(w.T, http.MethodPut, "network", "/v2.0/floatingips/"+own.ID, fmt.Sprintf(`{"floatingip": {"port_id": %q}}`, other.ID), "")
	w.await("the Machine to report the move", func() bool {
		w.clock.Jump(30 * time.Second)
		return w.with(v1.ReasonInvalidConfiguration) == 1
	})
	equal(w, "the moved floating IP's port", address().PortID, other.ID)
	w.call(w.T, http.MethodDelete, "network", "/v2.0/ports/"+other.ID, "", "")
	w.await("the floating IP to be attached again", func() bool {
		w.clock.Jump(30 * time.Second)
		return address().PortID == own.PortID && w.with(v1.ReasonReady) == 1
	})
	equal(w, "the address is the same", address().ID, own.ID)
}

// leftBehind retains one Machine and abandons another. Only the second one's resources are orphans.
func leftBehind(w *world) {
	w.createCluster(nil)
	// These names lack the cluster's id, so that a census finds only what is marked.
	stamp := time.Now().Unix()
	retained, abandoned := fmt.Sprint("retained-", stamp), fmt.Sprint("abandoned-", stamp)
	for _, name := range []string{retained, abandoned} {
		w.createMachine(name, onPrivate(loaded()))
	}
	w.awaitMachines(2, v1.ReasonReady)
	addresses := w.list(w.T, "floatingips", w.id)
	w.must(tryEdit(w, retained, func(m *v1.Machine) { m.Spec.DeletionPolicy = v1.DeletionRetain }))
	w.must(tryEdit(w, abandoned, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationAbandon, "true") }))
	for _, name := range []string{retained, abandoned} {
		w.must(w.Admin.Delete(w.Context(), &v1.Machine{ObjectMeta: w.meta(name)}))
	}
	w.await("the Machines to be gone", func() bool { return len(w.machines()) == 0 })
	w.await("the marks to be off", func() bool { return w.census(w.T, w.id) == "floatingips=1 ports=1 servers=1 volumes=1" })
	equal(w, "the retained resources", w.census(w.T, retained), "ports=1 servers=1 volumes=1")
	equal(w, "the retained volume's metadata", fmt.Sprint(w.list(w.T, "volumes", retained)[0].Metadata), "map[]")
	w.awaitOrphans("floatingip port volume")

	for _, name := range []string{retained, abandoned} {
		w.call(w.T, http.MethodDelete, "compute", "/servers/"+w.list(w.T, "servers", name)[0].ID, "", "")
	}
	for _, address := range addresses {
		w.call(w.T, http.MethodDelete, "network", "/v2.0/floatingips/"+address.ID, "", "")
	}
	for _, name := range []string{retained, abandoned} {
		w.await("the server to free its volume", func() bool {
			return len(w.list(w.T, "servers", name)) == 0 && w.list(w.T, "volumes", name)[0].Status == "available"
		})
		w.call(w.T, http.MethodDelete, "network", "/v2.0/ports/"+w.list(w.T, "ports", name)[0].ID, "", "")
		w.call(w.T, http.MethodDelete, "volumev3", "/volumes/"+w.list(w.T, "volumes", name)[0].ID, "", "")
		w.await("the volume to be gone", func() bool { return w.census(w.T, name) == "" })
	}
	w.awaitOrphans("")
}

// awaitOrphans lets surveys pass until the cluster's orphaned resources are of those kinds.
func (w *world) awaitOrphans(want string) {
	w.Helper()
	w.await(fmt.Sprintf("the orphaned resources to be %q", want), func() bool {
		var kinds []string
		for _, orphan := range find[v1.CloudAccount](w, home).Status.OrphanedResources {
			if orphan.ClusterName == home {
				kinds = append(kinds, orphan.Kind)
			}
		}
		slices.Sort(kinds)
		w.clock.Jump(time.Hour)
		return strings.Join(kinds, " ") == want
	})
}
