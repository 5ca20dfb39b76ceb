package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

// weather is a fault that lasts a while.
type weather int

const (
	slowAPI weather = iota
	flakyAPI
	apiDown
	laggingCaches
	flakyCreates
	flakyCloud
	lateCloud
	throttling
	cloudDown
	cloudSays404
	partition
	tightBudgets
	flakyEtcd
	weathers
)

var weatherNames = [weathers]string{
	"the API server is slow", "the API server loses requests and replies", "the API server is down", "caches lag",
	"creates lose requests and replies", "the cloud loses requests and replies", "the cloud's calls arrive and answer late",
	"the cloud throttles", "the cloud is down", "the cloud says 404 to everything", "the workload cluster is cut off",
	"budgets allow no eviction", "etcd is slow, and loses requests and replies",
}

func (w *world) is(kind weather) bool { return time.Now().Before(w.weather[kind]) }

// trouble notes that Drover cannot be expected to see the truth for a while.
func (w *world) trouble(lasting time.Duration) {
	w.calm = model.Latest(w.calm, time.Now().Add(lasting))
}

// lasting starts a fault, and has undo end it.
func (w *world) lasting(what string, undo func()) time.Duration {
	length := w.between(5*time.Second, oneOf(w, 30*time.Second, 3*time.Minute))
	w.note("fault", "for %s, %s", length, what)
	w.trouble(length)
	w.after(length, nil, "end of: "+what, undo)
	return length
}

func bring(kind weather) func(*world) {
	return func(w *world) {
		length := w.lasting(weatherNames[kind], w.feedWatches)
		w.weather[kind] = model.Latest(w.weather[kind], time.Now().Add(length))
		if kind == partition {
			w.cutOff = model.Earliest(w.cutOff, time.Now())
		}
		if kind == lateCloud {
			w.trouble(length + 2*w.settle)
		}
	}
}

func (w *world) partitionFor(length time.Duration) {
	w.weather[partition] = time.Now().Add(length)
	w.after(length, nil, "the partition ends", w.feedWatches)
	w.trouble(length + time.Minute)
}

func (w *world) sellOut() {
	zone, serverType := oneOf(w, w.provider.zones...), oneOf(w, append([]string{""}, w.provider.types...)...)
	w.cloud.Set(func(d *simcore.Dials) {
		d.SoldOut = func(t, z string) bool { return z == zone && (serverType == "" || t == serverType) }
	})
	w.lasting(zone+" is sold out "+serverType, func() { w.cloud.Set(func(d *simcore.Dials) { d.SoldOut = nil }) })
}

func (w *world) restrict() {
	w.cloud.Set(func(d *simcore.Dials) { d.Quota, d.Locked = 3+w.chance.IntN(3), w.odds(0.5) })
	w.lasting("the account is restricted", func() { w.cloud.Set(func(d *simcore.Dials) { d.Quota, d.Locked = 0, false }) })
}

func (w *world) swapCredentials() {
	token := oneOf(w, simcore.OtherToken, "a-revoked-token")
	w.setToken(token)
	w.lasting("the Secret holds "+token, func() { w.setToken(simcore.Token) })
}

// hadEffect springs the ambush, between one effect of a process and its next.
func (w *world) hadEffect(p *process) {
	if w.ambush == nil || p.dead() {
		return
	}
	if w.effects--; w.effects <= 0 {
		strike := w.ambush
		w.ambush = nil
		strike(p)
	}
}

// ambushed strikes a process at once, or just after one of its next effects.
func ambushed(strike func(*world, *process)) func(*world) {
	return func(w *world) {
		if alive := w.alive(); len(alive) > 0 && w.odds(0.2) {
			strike(w, oneOf(w, alive...))
			return
		}
		w.effects, w.ambush = 1+w.chance.IntN(25), func(p *process) { strike(w, p) }
	}
}

// succeed starts the next leader after a while, unless a restore has come in between.
func (w *world) succeed(after time.Duration) {
	store, staleness := w.store, oneOf(w, 0, 0, 3*time.Second)
	w.trouble(after)
	w.after(after, nil, "a new leader", func() {
		if store == w.store && !slices.ContainsFunc(w.alive(), func(p *process) bool { return !p.deposed }) {
			w.start(staleness)
		}
	})
}

func (w *world) crash(p *process) {
	w.end(p)
	w.succeed(w.between(0, 20*time.Second))
}

// depose lets a leader go on for a while beside the next one, as it does until it finds its lease gone.
func (w *world) depose(p *process, after time.Duration) {
	p.deposed = true
	after += w.between(time.Second, 5*time.Second)
	w.trouble(after)
	w.after(after, nil, "the end of "+p.name, func() { w.end(p) })
}

func (w *world) freeze(p *process) {
	length := w.between(15*time.Second, 3*w.settle)
	w.note(p.name, "freezes for %s", length)
	p.thaw = time.Now().Add(length)
	w.depose(p, length)
	w.succeed(15 * time.Second)
}

func (w *world) shareLead(p *process) {
	w.note(p.name, "loses its lease, and does not know")
	w.depose(p, 0)
	w.succeed(0)
	if w.odds(0.5) {
		w.after(time.Millisecond, nil, "a stall", w.stallCache)
	}
}

// failOverToDeaf hands the lead to a standby whose watch of Machines has hung a while ago.
func (w *world) failOverToDeaf() {
	if !time.Now().After(w.wholeSince) {
		return
	}
	w.killAll()
	p := w.start(w.between(0, 3*time.Minute), v1.KindMachine)
	p.stalled[v1.KindMachine] = time.Now().Add(w.lasting(p.name+" has an old view of the Machines", func() {}))
}

// cloneServer copies the newest server at the console, with its Machine's id but as of another attempt.
func (w *world) cloneServer() {
	servers := w.cloud.Live()
	if len(servers) == 0 || w.provider.metal3 != nil || servers[len(servers)-1].Owner != w.hosts[servers[len(servers)-1].ID].owner || w.hosts[servers[len(servers)-1].ID].cloned {
		return
	}
	twin, attempt := servers[len(servers)-1], fmt.Sprint("clone", w.steps)
	twin.Tags = slices.Clone(twin.Tags)
	for i, tag := range twin.Tags {
		twin.Tags[i] = strings.ReplaceAll(tag, twin.Owner.Attempt, attempt)
	}
	// Each cloud has its own form of id.
	twin.ID = fmt.Sprintf("%s%06d", twin.ID[:len(twin.ID)-6], w.steps)
	// It is listed at once, and so perhaps before the original.
	twin.Owner.Attempt, twin.Image, twin.Request, twin.Created, twin.Gone = attempt, lab.BrokenImage, nil, w.began.Add(-time.Hour), time.Time{}
	if w.hosts[twin.ID] == nil {
		w.hosts[w.cloud.Plant(twin).ID] = &host{cloned: true, owner: twin.Owner, offs: twin.PowerOffs, boots: twin.Starts + twin.Reboots, harmed: true}
		w.note("fault", "server %s is cloned as %s", twin.Name, twin.ID)
	}
}

// stallCache stops one kind's events from reaching the newest process.
func (w *world) stallCache() {
	p := w.processes[len(w.processes)-1]
	kind := oneOf(w, v1.KindMachine, v1.KindMachine, v1.KindMachine, v1.KindMachineSet, v1.KindMachineDeployment, v1.KindCloudAccount, v1.KindWorkloadCluster)
	p.stalled[kind] = time.Now().Add(w.lasting(p.name+" sees no change to any "+kind, func() {}))
}

func (w *world) harmServer() {
	servers := w.cloud.Live()
	if len(servers) == 0 {
		return
	}
	w.harm(oneOf(w, servers...), oneOf(w, "stops", "is deleted at the console", "falls silent", "hangs", "turns NotReady", "loses its Node"))
}

func (w *world) harm(server simcore.Server, harm string) {
	h := w.hosts[server.ID]
	h.harmed = true
	switch harm {
	case "loses its etcd":
		h.etcdCrashed = true
		w.note("fault", "server %s %s", server.Name, harm)
	case "stops":
		w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Stopped = true })
		w.note("fault", "server %s %s", server.Name, harm)
	case "is deleted at the console":
		w.destroy(server)
	case "loses its Node":
		if node := w.nodeOf(server); node != nil {
			w.cluster.delete("fault", node)
		}
	default:
		h.hung = harm == "hangs"
		h.ailment = map[string]corev1.ConditionStatus{"falls silent": corev1.ConditionUnknown, "hangs": corev1.ConditionUnknown, "turns NotReady": corev1.ConditionFalse}[harm]
		w.note("fault", "server %s %s", server.Name, harm)
	}
}

// destroy deletes a server at the cloud's console.
func (w *world) destroy(server simcore.Server) {
	w.hosts[server.ID].deleted, w.hosts[server.ID].harmed = true, true
	w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Gone = model.Earliest(s.Gone, time.Now()) })
	w.note("fault", "server %s is deleted at the console", server.Name)
}
