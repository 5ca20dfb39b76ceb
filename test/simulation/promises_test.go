package simulation

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/test/lab"
)

// statusLag is how long a Machine may read Ready after its server has stopped: two listings and a pass.
const statusLag = 65 * time.Second

// ledger is what the checks remember. Its maps are by Machine id, unless they say otherwise.
type ledger struct {
	identity string
	restores int
	// resting is true while nothing may be created or deleted.
	resting bool
	// released Machines were deleted on purpose, so their servers may go.
	released, abandoned map[string]bool
	deletedAt           map[string]time.Time
	safeguarded         map[string]safeguards
	// retained has the Machines that left their servers. It is false once an old backup has lost the only record of that.
	retained                   map[string]bool
	portsRetained, retainAsked bool
	// portAtThaw is true once a process has made a port as it thawed, perhaps for a Machine that had gone.
	portAtThaw bool
	// restoredAt is when the last restore began, and cutOff the last partition.
	restoredAt, cutOff time.Time
	// memberDeleted is true once an operator has deleted a member's Machine since the last restore.
	memberDeleted bool
	// rewound is true if the last restore was of an etcd snapshot.
	rewound bool
	// forgot is true once the cloud has denied its servers, and remembers is when that ends.
	forgot    bool
	remembers time.Time
	// unconfirmed are the names of the Nodes and tokens that may stay behind: nothing proves whose the Node is.
	unconfirmed map[string]bool
	restored    map[types.UID]bool
	largest     map[model.PoolRef]int32
	// probes counts the creates with a missing image since the last edit, start or death, and replaced has the times
	// at which Machines that never joined were deleted.
	probes   int
	edited   time.Time
	replaced map[model.PoolRef][]time.Time
}

func newLedger() ledger {
	return ledger{
		released: map[string]bool{}, abandoned: map[string]bool{}, unconfirmed: map[string]bool{}, restored: map[types.UID]bool{},
		deletedAt: map[string]time.Time{}, safeguarded: map[string]safeguards{}, retained: map[string]bool{},
		largest: map[model.PoolRef]int32{}, replaced: map[model.PoolRef][]time.Time{},
	}
}

// isServer reports whether an instance id, which a driver may give a prefix, is that server's.
func isServer(instanceID string, server simcore.Server) bool {
	return instanceID == server.ID || strings.HasSuffix(instanceID, "/"+server.ID)
}

func isBound(m *v1.Machine, server simcore.Server) bool {
	return m.Spec.Attempt != nil && m.Spec.Attempt.Outcome == v1.OutcomeAccepted && isServer(m.Spec.Attempt.InstanceID, server)
}

func (w *world) machineOf(server simcore.Server) *v1.Machine {
	if m := named[*v1.Machine](w.store.objects, server.Name); m != nil && string(m.Spec.ID) == server.Owner.Machine {
		return m
	}
	return nil
}

// asCreated gives servers the owners that they were made with, whatever has become of their tags.
func (w *world) asCreated(servers []simcore.Server) []simcore.Server {
	for i := range servers {
		if h := w.hosts[servers[i].ID]; h != nil {
			servers[i].Owner = h.owner
		}
	}
	return servers
}

// audit judges what a call has just done to the cloud.
func (w *world) audit(p *process) {
	servers := w.asCreated(w.cloud.Ledger())
	for i, server := range servers {
		h, boots := w.hosts[server.ID], server.Starts+server.Reboots
		switch {
		case server.Created.IsZero():
			if boots+server.PowerOffs > 0 || !server.Gone.IsZero() {
				w.violate("P2", "%s touched a server that is not ours", p.name)
			}
		case h == nil:
			w.note(p.name, "CREATES server %s (%s) in %s", server.Name, server.ID, server.Zone)
			w.hosts[server.ID] = &host{token: lab.JoinToken(server.UserData), owner: server.Owner}
			if w.judgeCreate(server, servers[:i]); w.plane != nil {
				w.judgeUserData(server, servers[:i])
			}
		case !server.Gone.IsZero() && !h.deleted:
			w.note(p.name, "DELETES server %s (%s)", server.Name, server.ID)
			w.judgeStop(server, "deleted", true)
			if h.deleted = true; p.store == w.store {
				w.judgeLoss(p, server)
				w.judgeDelete(server)
			}
		case server.PowerOffs > h.offs:
			w.note(p.name, "POWERS OFF server %s (%s)", server.Name, server.ID)
			w.judgeStop(server, "powered off", true)
			if h.offs, h.lastDown = server.PowerOffs, time.Now(); p.store == w.store {
				w.judgePowerOff(p, server)
			}
		case boots > h.boots:
			w.note(p.name, "REBOOTS server %s (%s)", server.Name, server.ID)
			if h.boots = boots; !h.harmed && server.Booted.Before(time.Now().Add(time.Hour)) {
				w.violate("P3", "server %s was rebooted, and nothing was ever wrong with it", server.Name)
			}
			if w.judgeReboot(p, server); h.ailment == "Unknown" && !h.hung {
				h.ailment = ""
			}
			if w.judgeStop(server, "rebooted", false); h.kubeadm != nil {
				h.etcdCrashed, h.rebootsUntil = false, time.Now().Add(rebootTakes)
			}
		}
	}
	w.playEtcd()
}

func (w *world) judgeCreate(server simcore.Server, earlier []simcore.Server) {
	if w.resting {
		w.violate("P7", "server %s was created", server.Name)
	}
	denied := w.remembers.After(w.restoredAt) && time.Since(w.remembers) < inFlight
	if w.retained[server.Owner.Machine] && w.restores > 0 {
		// The first is no longer this Machine's.
		delete(w.retained, server.Owner.Machine)
		return
	}
	for _, other := range earlier {
		// A restore may lose all knowledge of the other account, or of a server that the cloud then denies. A host that is retained before it is provisioned has no owner.
		if server.Owner.Machine != "" && other.Owner.Machine == server.Owner.Machine && other.Exists(time.Now()) && !w.hosts[other.ID].cloned && ((other.Account == server.Account && !denied) || w.restores == 0) {
			w.violate("P1", "Machine %s has two servers, %s and %s", server.Name, other.ID, server.ID)
		}
	}
}

func (w *world) judgeDelete(server simcore.Server) {
	m, account := w.machineOf(server), named[*v1.CloudAccount](w.store.objects, accountName)
	switch {
	case w.resting:
		w.violate("P7", "server %s was deleted", server.Name)
	case w.released[server.Owner.Machine]:
	case w.restores > 0 && slices.ContainsFunc(w.machines(), func(m *v1.Machine) bool { return isBound(m, server) && w.released[string(m.Spec.ID)] }):
		// Its Machine was taken back while the server had another's tags, and so has another id.
	case m == nil && w.restores > 0 && w.abandoned[server.Owner.Machine] && (w.nodeOf(server) == nil || w.nodeOf(server).Annotations[v1.AnnotationMachine] == ""):
		// With another's name and tags, no Machine and no mark on its Node, nothing tells it from a duplicate.
	case m == nil && w.restores > 0 && account != nil && account.Spec.Orphans.Policy == v1.OrphanDelete && time.Now().After(w.wholeSince):
	case m == nil, model.Deleting(m):
		w.violate("P2", "server %s was deleted, and nobody had deleted its Machine", server.Name)
	case isBound(m, server), !m.Launched() && server.Running(server.Created.Add(time.Hour)),
		m.Launched() && string(m.Spec.Attempt.ID) == server.Owner.Attempt && m.Spec.Attempt.InstanceID == "" && m.Spec.Attempt.Outcome != v1.OutcomeAbandoned:
		w.violate("P2", "server %s was deleted while its Machine stood for it", server.Name)
	}
}

// countProbe holds a pool with a missing image to its schedule.
func (w *world) countProbe(call simcore.Call, fault simcore.Fault) {
	if fault != simcore.NoFault || !bytes.Contains(call.Body, []byte(simcore.MissingImage)) {
		return
	}
	allowed := 4
	for due, delay := w.edited, 10*time.Second; due.Before(time.Now()); due, delay = due.Add(delay), delay*3/2 {
		allowed++
	}
	if w.probes++; w.probes > allowed*max(len(poolsOf(w.store.objects)), 1)*max(len(w.alive()), 1) {
		w.violate("P4", "%d creates with a missing image in %s", w.probes, time.Since(w.edited))
	}
}

// judge checks a write to the management cluster.
func (w *world) judge(c change) {
	if c.by == operator || c.by == restorer {
		w.probes, w.edited = 0, time.Now()
		clear(w.replaced)
	}
	if pool, isPool := c.after.(v1.Pool); isPool && pool.PoolSpec().Replicas != nil {
		w.largest[model.RefOf(pool)] = max(w.largest[model.RefOf(pool)], *pool.PoolSpec().Replicas)
		w.retainAsked = w.retainAsked || pool.PoolSpec().Template.Spec.DeletionPolicy == v1.DeletionRetain
	}
	before, _ := c.before.(*v1.Machine)
	after, _ := c.after.(*v1.Machine)
	w.retainAsked = w.retainAsked || (after != nil && after.Spec.DeletionPolicy == v1.DeletionRetain)
	switch m := model.Either(after, before); {
	case m == nil || isCopy(m):
	case c.by == restorer:
		w.restored[m.UID], w.released[string(m.Spec.ID)] = true, model.Deleting(m)
	case before == nil:
		w.judgeBirth(m)
	case after == nil:
		w.judgeEnd(m)
	case model.Deleting(after) && !model.Deleting(before):
		w.judgeDeletion(m, c.by)
	default:
		w.judgeRecord(before, after)
		w.judgeVerdict(before, after)
	}
}

func (w *world) judgeBirth(born *v1.Machine) {
	const surge = 1
	ref := model.PoolOf(born)
	members := slices.DeleteFunc(all[*v1.Machine](w.store.objects), func(m *v1.Machine) bool { return model.PoolOf(m) != ref || model.Deleting(m) })
	switch {
	case w.resting:
		w.violate("P7", "Machine %s was created", born.Name)
	case len(members) > int(w.largest[ref])+surge && w.restores == 0:
		w.violate("P7", "pool %s has %d Machines, and never asked for more than %d", ref.Name, len(members), w.largest[ref])
	}
}

func (w *world) judgeDeletion(m *v1.Machine, by string) {
	w.released[string(m.Spec.ID)] = by != collector || !w.restored[m.UID]
	w.memberDeleted = w.memberDeleted || (by == operator && m.IsMember())
	w.noteSafeguards(m)
	if w.resting {
		w.violate("P7", "Machine %s was deleted", m.Name)
	}
	ref, pool := model.PoolOf(m), poolOf(w.store.objects, m)
	if repair := m.Status.Repair; repair == nil || repair.Reason != v1.ReasonNodeStartupTimeout || pool == nil || model.Deleting(pool) ||
		int(*pool.PoolSpec().Replicas) < int(pool.PoolStatus().Replicas) || m.Spec.Instance.Image != lab.BrokenImage ||
		pool.PoolSpec().Template.Spec.Instance.Image != lab.BrokenImage ||
		!model.Condition(m.Status.Conditions, v1.ConditionUpToDate).IsTrue() {
		return
	}
	times := append(w.replaced[ref], time.Now()) //nolint:gocritic // It is stored on the next line.
	if w.replaced[ref] = times; len(times) >= 3 && time.Since(times[len(times)-3]) < time.Minute {
		w.violate("P4", "pool %s replaced three Machines that never joined within a minute", ref.Name)
	}
}

// judgeEnd checks that a Machine leaves no server that nothing will look for.
func (w *world) judgeEnd(m *v1.Machine) {
	if attempt := m.Spec.Attempt; attempt != nil {
		// Without a provider id, only the address of a server that exists shows whose a Node is.
		unproven := len(m.Status.Addresses) == 0 || (m.Status.NodeRef == nil && m.Status.FailureReason == v1.ReasonInstanceLost)
		w.unconfirmed[m.Name] = attempt.Outcome == v1.OutcomeAbandoned || (!w.cloudManager && unproven)
	}
	if w.safeguarded[string(m.Spec.ID)].retain || w.retains(m) {
		// Its ports stay. So does its Node, unless the server was known to be lost.
		w.portsRetained = true
		for _, name := range []string{m.Name, renamedPrefix + m.Name} {
			w.unconfirmed[name] = w.unconfirmed[name] || m.Status.FailureReason != v1.ReasonInstanceLost
		}
	}
	account := named[*v1.CloudAccount](w.store.objects, accountName)
	if server, left := w.serverOf(m); left && (server.Owner.Machine == "" || slices.Contains(inventory.Retained(account), m.Spec.Attempt.InstanceID)) {
		// Retain holds once the tags may be off, even if it has been taken back since.
		if w.retained[string(m.Spec.ID)], w.portsRetained = true, true; !w.retainAsked {
			w.violate("P2", "Machine %s let go of its server, and nobody had asked for that", m.Name)
		}
		return
	} else if left && w.forgot && w.hosts[server.ID].harmed {
		// Both witnesses said that it was gone.
		w.abandoned[string(m.Spec.ID)] = true
	}
	// A clone of a retained server can be taken back under the same id.
	if w.restores > 0 || w.abandoned[string(m.Spec.ID)] || w.retained[string(m.Spec.ID)] {
		return
	}
	remembered := account.Status.UnsettledCreates
	for _, server := range w.asCreated(w.cloud.Created()) {
		if server.Owner.Machine == string(m.Spec.ID) && server.Gone.IsZero() && !w.hosts[server.ID].cloned &&
			!slices.ContainsFunc(remembered, func(c v1.UnsettledCreate) bool { return c.AttemptID == server.Owner.Attempt }) {
			w.violate("P2", "Machine %s is gone, and its server %s is forgotten", m.Name, server.ID)
		}
	}
}

var phases = []v1.Phase{"", v1.PhasePending, v1.PhaseProvisioning, v1.PhaseProvisioned, v1.PhaseJoined, v1.PhaseFailed, v1.PhaseDeleting}

// judgeRecord checks the record of the attempt against the ledger.
func (w *world) judgeRecord(before, after *v1.Machine) {
	was, is := ptr.Deref(before.Spec.Attempt, v1.Attempt{}), ptr.Deref(after.Spec.Attempt, v1.Attempt{})
	if was.ID == is.ID && was.Outcome == is.Outcome {
		return
	}
	if is.Number < was.Number || (is.Number == was.Number && was.ID != is.ID) {
		w.violate("P1", "the record of Machine %s was overwritten", after.Name)
	}
	if is.Outcome == v1.OutcomeAbandoned && was.ID == is.ID && time.Since(is.Time.Time) < w.settle {
		w.violate("P3", "the attempt of Machine %s was given up before the settle timeout", after.Name)
	}
	for _, server := range w.asCreated(w.cloud.Created()) {
		if isBound(after, server) && server.Owner.Attempt != string(is.ID) {
			w.violate("P1", "Machine %s bound the server of another attempt", after.Name)
		}
	}
}

// judgeVerdict checks what the status says against the ledger.
func (w *world) judgeVerdict(before, after *v1.Machine) {
	if slices.Index(phases, after.Status.Phase) < slices.Index(phases, before.Status.Phase) {
		w.violate("P6", "Machine %s went back from %s to %s", after.Name, before.Status.Phase, after.Status.Phase)
	}
	condemned := func(m *v1.Machine) bool { return m.Status.Repair != nil && m.Status.Repair.Replace != nil }
	lost := after.Status.FailureReason == v1.ReasonInstanceLost && before.Status.FailureReason == ""
	if !lost && (condemned(before) || !condemned(after)) {
		return
	}
	for _, server := range w.asCreated(w.cloud.Created()) {
		switch h := w.hosts[server.ID]; {
		case !isBound(after, server) || !server.Gone.IsZero():
		case lost && w.forgot && h.harmed:
		case lost:
			w.violate("P3", "Machine %s is called lost, and its server exists", after.Name)
		case !h.harmed && !h.joined.IsZero() && time.Since(model.Latest(h.joined, w.calm)) > 10*time.Second:
			w.violate("P3", "Machine %s is condemned (%s), and nothing was ever wrong with it", after.Name, after.Status.Repair.Message)
		}
	}
}

// checkStatus holds Ready to the truth, once Drover has been able to see it for long enough.
func (w *world) checkStatus() {
	if time.Since(w.calm) < statusLag {
		return
	}
	for _, server := range w.asCreated(w.cloud.Created()) {
		m, down := w.machineOf(server), w.hosts[server.ID].down
		if m != nil && isBound(m, server) && !down.IsZero() && time.Since(down) > statusLag && model.Condition(m.Status.Conditions, v1.ConditionInstanceReady).IsTrue() {
			w.violate("P6", "Machine %s reads as running, and its server has been down for %s", m.Name, time.Since(down))
		}
	}
}
