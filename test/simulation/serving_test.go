package simulation

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// The checks here are those of P8. They go by what really serves, and never by Drover's own records.

// inFlight is the longest that a call may take to land once it is decided: its permit's life, and a late cloud.
const inFlight = 75 * time.Second

// safeguards are what a Machine's pool asked for when the Machine was deleted.
type safeguards struct{ retain, preDrain, preTerminate, noDrain bool }

func (w *world) noteSafeguards(m *v1.Machine) {
	id := string(m.Spec.ID)
	if w.deletedAt[id] = time.Now(); poolOf(w.store.objects, m) != nil && m.Spec.ProviderID != "" {
		wanted := poolOf(w.store.objects, m).PoolSpec().Template.Spec
		w.safeguarded[id] = safeguards{
			retain: wanted.DeletionPolicy == v1.DeletionRetain, noDrain: wanted.DrainTimeout == "0s",
			preDrain: len(wanted.LifecycleHooks.PreDrain) > 0, preTerminate: len(wanted.LifecycleHooks.PreTerminate) > 0,
		}
	}
}

func (w *world) retains(m *v1.Machine) bool {
	pool := poolOf(w.store.objects, m)
	return m.Spec.DeletionPolicy == v1.DeletionRetain || (pool != nil && pool.PoolSpec().Template.Spec.DeletionPolicy == v1.DeletionRetain)
}

// serves reports whether a server that was running has a pod that nobody was allowed to evict.
func (w *world) serves(server simcore.Server) bool {
	pod := w.podOn(w.nodeOf(server))
	return pod != nil && !model.Deleting(pod)
}

// wasSilent allows for a Node that has come back since a call was decided, and for Drover's not having seen that.
func (w *world) wasSilent(p *process, h *host) bool {
	return !h.lastSilent.IsZero() && (p.deposed || time.Since(h.lastSilent) < inFlight || h.lastSilent.After(w.cutOff.Add(-inFlight)) && time.Since(w.weather[partition]) < inFlight)
}

func (w *world) judgeLoss(p *process, server simcore.Server) {
	h := w.hosts[server.ID]
	id, need := h.owner.Machine, cmp.Or(w.deletedAt[h.owner.Machine], time.Now().Add(-inFlight))
	// A call that has left cannot be taken back, whatever is set or joins while it is on its way.
	delayed := time.Since(p.thaw) < inFlight || time.Since(w.weather[lateCloud]) < inFlight
	switch guard := w.safeguarded[id]; {
	case h.cloned:
	case guard.retain || (w.retained[id] && !delayed):
		w.violate("P8", "server %s was deleted, although it was to be retained", server.Name)
	case w.retained[id]:
		// Its Node was uncordoned meanwhile.
	case guard.preDrain || guard.preTerminate:
		w.violate("P8", "server %s was deleted past a hook", server.Name)
	case guard.noDrain || w.ending() || w.deletedUnborn() || w.workerDeletedUnborn(h), delayed && h.joined.After(need) && time.Since(h.joined) < inFlight:
	case server.Spot && w.wasSilent(p, h):
		// It cannot be powered off, so this is its fence.
	case w.serves(server) && !server.Stopped && h.lastDown.Before(need) && (!p.deposed || h.lastDown.IsZero()) && w.restoredAt.Before(need):
		w.violate("P8", "server %s was deleted without a drain", server.Name)
	}
}

// workerDeletedUnborn reports whether a worker's Machine was deleted under an etcd snapshot that shows no cluster to drain it in.
// Nothing tells that from a cluster that has yet to come up.
func (w *world) workerDeletedUnborn(h *host) bool {
	return w.rewound && w.released[h.owner.Machine] && h.kubeadm == nil && model.Unborn(w.home())
}

func (w *world) judgeReboot(p *process, server simcore.Server) {
	if h := w.hosts[server.ID]; w.serves(server) && !w.wasSilent(p, h) && !p.deposed && time.Since(w.calm) > 0 {
		w.violate("P8", "server %s was rebooted without a drain", server.Name)
	}
}

func (w *world) judgePowerOff(p *process, server simcore.Server) {
	switch h, guard := w.hosts[server.ID], w.safeguarded[server.Owner.Machine]; {
	case !w.wasSilent(p, h) && h.node == "":
		w.violate("P8", "server %s was powered off while its Node answered", server.Name)
	case guard.retain || guard.preDrain:
		w.violate("P8", "server %s was powered off past Retain or a hook", server.Name)
	case !w.released[server.Owner.Machine] && w.restores == 0 && !w.abandoned[server.Owner.Machine]:
		w.violate("P8", "server %s was powered off, and nobody had deleted its Machine", server.Name)
	}
}

func (w *world) judgeNodeDeletion(node *corev1.Node) {
	for _, server := range w.cloud.Live() {
		if h := w.hosts[server.ID]; w.nodeOf(server) == node && server.Running(time.Now()) && h.lastSilent.IsZero() && h.ailment == "" && h.node == "" {
			w.violate("P8", "Node %s was deleted while its server ran", node.Name)
		}
	}
}

// judgeNodeEdit checks that volumes are never torn from a server that has not been off.
func (w *world) judgeNodeEdit(_ *process, before, after *corev1.Node) {
	tainted := func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
	}
	for _, server := range w.cloud.Live() {
		h := w.hosts[server.ID]
		if tainted(after) && !tainted(before) && w.nodeOf(server) == before && server.Running(time.Now()) && h.lastDown.Before(w.deletedAt[h.owner.Machine]) {
			w.violate("P8", "Node %s was marked out of service while its server ran", before.Name)
		}
	}
}
