package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// The faults and edits here are those that could cost a server that serves.

// forgetServers has the cloud list nothing and find nothing, for less than "gone" must last.
func (w *world) forgetServers() {
	if w.forgot {
		return
	}
	w.forgot = true
	w.forgetFor(w.between(5*time.Second, 90*time.Second))
}

func (w *world) forgetFor(length time.Duration) {
	w.note("fault", "for %s, the cloud knows of no server", length)
	w.cloud.Set(func(d *simcore.Dials) { d.Amnesia = true })
	w.trouble(length)
	w.remembers = time.Now().Add(length)
	w.after(length, nil, "the cloud remembers", func() { w.cloud.Set(func(d *simcore.Dials) { d.Amnesia = false }) })
}

func (w *world) askToWait() { w.throttleOnce(oneOf(w, 20, 60, 200)) }

// throttleOnce answers the next call with a 429 and a Retry-After.
func (w *world) throttleOnce(seconds int) {
	w.note("fault", "the cloud's next answer is to wait %d s", seconds)
	w.retryAfter = seconds
	w.trouble(time.Duration(seconds)*time.Second + time.Minute)
}

func (w *world) pasteTags() {
	servers := slices.DeleteFunc(w.cloud.Live(), func(s simcore.Server) bool { return w.hosts[s.ID].joined.IsZero() || s.Owner != w.hosts[s.ID].owner })
	if len(servers) > 1 {
		from := w.chance.IntN(len(servers))
		w.lasting("two servers have the same tags", w.paste(servers[from], servers[(from+1)%len(servers)]))
	}
}

func (w *world) paste(from, onto simcore.Server) (undo func()) {
	// A Machine that has never seen its server with its own tags, as after a restore, leaves it as an orphan.
	w.abandoned[onto.Owner.Machine], w.hosts[onto.ID].harmed = true, true
	w.cloud.Meddle(onto.ID, func(s *simcore.Server) { s.Tags, s.Owner = slices.Clone(from.Tags), from.Owner })
	return func() {
		w.cloud.Meddle(onto.ID, func(s *simcore.Server) {
			// To tag a server that has been let go would be to hand it over again.
			if s.Owner.Machine != "" {
				s.Tags, s.Owner = onto.Tags, onto.Owner
			}
		})
	}
}

func (w *world) serverOf(m *v1.Machine) (simcore.Server, bool) {
	servers := w.cloud.Live()
	if i := slices.IndexFunc(servers, func(s simcore.Server) bool { return isBound(m, s) }); i >= 0 {
		return servers[i], true
	}
	return simcore.Server{}, false
}

func (w *world) setStopped(server simcore.Server, stopped bool) {
	w.note("fault", "server %s is stopped: %t", server.Name, stopped)
	w.hosts[server.ID].harmed, w.hosts[server.ID].lastDown = true, time.Now()
	w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Stopped = stopped })
}

// restartAndDelete deletes a Machine whose server runs again, while the last listing may still show it stopped.
func restartAndDelete(w *world, m *v1.Machine) {
	server, found := w.serverOf(m)
	if !found {
		return
	}
	w.setStopped(server, true)
	w.trouble(45 * time.Second)
	w.after(35*time.Second, nil, "start "+server.Name, func() { w.setStopped(server, false) })
	w.after(w.between(35*time.Second, 41*time.Second), nil, "delete "+m.Name, func() {
		if stored := named[*v1.Machine](w.store.objects, m.Name); stored != nil {
			w.store.delete(operator, stored)
		}
	})
}

func (w *world) renameNode() {
	if servers := w.cloud.Live(); len(servers) > 0 {
		w.rename(oneOf(w, servers...))
	}
}

const renamedPrefix = "renamed-"

// rename has a kubelet register again under another name. Its first Node falls silent, with its pod still on it.
func (w *world) rename(server simcore.Server) {
	h, old := w.hosts[server.ID], w.nodeOf(server)
	if !model.NodeReady(old) || old.Spec.ProviderID == "" || h.node != "" || !server.Running(time.Now()) {
		return
	}
	h.node, h.harmed = renamedPrefix+server.Name, true
	// Until it is linked, nothing but its running server shows whose it is.
	w.unconfirmed[h.node] = !w.cloudManager
	silent := old.DeepCopy()
	silent.Status.Conditions[0].Status = corev1.ConditionUnknown
	w.cluster.update("fault", old, silent, true)
	w.join(server, slices.Clone(old.Status.Conditions))
}

func retain(w *world, spec *v1.PoolSpec) {
	spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(w.chance.Int32N(2))
	w.note(operator, "sets Retain, and %d replicas", *spec.Replicas)
}

func addHook(w *world, spec *v1.PoolSpec) {
	hooks := &spec.Template.Spec.LifecycleHooks
	*oneOf(w, &hooks.PreDrain, &hooks.PreTerminate), spec.Replicas = []v1.Hook{{Name: "backup"}}, new(w.chance.Int32N(3))
	w.note(operator, "sets a hook, and %d replicas", *spec.Replicas)
}

// dropSafeguards ends Retain and the hooks, and clears away the servers that were retained.
func (w *world) dropSafeguards() {
	clear(w.safeguarded)
	drop := func(settings *v1.Settings) {
		settings.DeletionPolicy, settings.LifecycleHooks = "", v1.LifecycleHooks{}
	}
	for _, pool := range poolsOf(w.store.objects) {
		w.editPool(pool, func(pool v1.Pool) { drop(&pool.PoolSpec().Template.Spec.Settings) })
	}
	for _, m := range w.machines() {
		edit(w, m.Name, func(m *v1.Machine) { drop(&m.Spec.Settings) })
		restored := w.retained[string(m.Spec.ID)] && !model.Deleting(m) && !isCopy(m)
		if restored || m.Status.Instance.Untagged {
			w.retag(m)
		}
	}
	for _, server := range w.cloud.Live() {
		h := w.hosts[server.ID]
		// A crash can leave a server with only some of its tags off.
		if _, retained := w.retained[h.owner.Machine]; (retained || server.Owner.Machine == "" || server.Owner.Cluster == "") && !slices.ContainsFunc(w.machines(), func(m *v1.Machine) bool { return isBound(m, server) }) {
			h.deleted, h.harmed, w.unconfirmed[server.Name], w.unconfirmed[h.node] = true, true, true, true
			w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Gone = model.Earliest(s.Gone, time.Now()) })
			for _, name := range []string{server.Name, h.node} {
				if node := named[*corev1.Node](w.cluster.objects, name); node != nil && node.Status.Addresses[0].Address == server.Address {
					w.cluster.delete(operator, node)
				}
			}
		}
	}
}

func (w *world) retag(m *v1.Machine) {
	delete(w.retained, string(m.Spec.ID))
	edit(w, m.Name, func(m *v1.Machine) { model.Annotate(m, v1.AnnotationRetag, "true") })
}

func (w *world) refuseCalls(op simcore.Op, length time.Duration) {
	w.refused[op] = time.Now().Add(length)
}
