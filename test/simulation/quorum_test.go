package simulation

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/test/lab"
)

// The checks here are those of P9. They go by etcd and the servers, and never by Drover's own records.

// A member that a fault stopped this recently may still have been healthy in the list that an act was decided on.
const (
	removalLag = 20 * time.Second
	serverLag  = 45*time.Second + inFlight
)

// keySigns are the label of a private key, as it is and in base64 at each alignment.
var keySigns = func() []string {
	const label = "PRIVATE KEY-----"
	signs := []string{label}
	for skip := range 3 {
		signs = append(signs, base64.StdEncoding.EncodeToString([]byte(label[skip:skip+12])))
	}
	return signs
}()

func holdsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// judgeUserData reads what a new server will do, and checks that it may.
func (w *world) judgeUserData(server simcore.Server, earlier []simcore.Server) {
	p, files, version := w.plane, lab.WrittenFiles(server.UserData), "v"+strings.TrimPrefix(lab.KubeletVersion(server.UserData), "v")
	if holdsAny(string(server.UserData)+strings.Join(slices.Collect(maps.Values(files)), ""), keySigns) {
		w.violate("P9", "the user data of server %s holds a private key", server.Name)
	}
	k := readKubeadm(files, version)
	if w.hosts[server.ID].kubeadm = k; k == nil {
		if running := w.apiVersion(); running != "" && model.MinorsBehind(running, version) > 0 {
			w.violate("P9", "worker %s has %s, ahead of an API server's %s", server.Name, version, running)
		}
		return
	}
	if p.secrets = append(p.secrets, hex.EncodeToString(k.certificateKey)); !k.init || w.unseen(w.hosts[server.ID]) {
		return
	}
	for _, other := range earlier {
		if h := w.hosts[other.ID]; h != nil && h.kubeadm != nil && other.Gone.IsZero() && !w.unseen(h) {
			w.violate("P9", "server %s will run a second init, beside server %s", server.Name, other.Name)
		}
	}
	// A backup from before the answer leaves nothing to know a cluster by, once all its members are gone.
	if p.answered && w.restores == 0 {
		w.violate("P9", "server %s will run init, and the cluster has answered before", server.Name)
	}
}

// unseen reports whether a server's create was given up, as it showed nowhere within the settle timeout. Nothing can prove
// such a server gone, so the most that can be asked is that it has no cluster yet, and is deleted when it shows.
func (w *world) unseen(h *host) bool {
	return w.account() != nil && (h.kubeadm.member == nil || w.is(partition)) && slices.ContainsFunc(w.account().Status.UnsettledCreates, func(c v1.UnsettledCreate) bool { return c.AttemptID == h.owner.Attempt })
}

// judgePlane checks a write to the management cluster.
func (w *world) judgePlane(c change) {
	if c.after == nil || c.kind == kindSecret {
		return
	}
	if cluster, isCluster := c.after.(*v1.WorkloadCluster); isCluster && cluster.Spec.ClusterUID != "" {
		w.plane.answered = true
	}
	encoded, err := json.Marshal(c.after)
	if err != nil {
		panic(err)
	}
	w.judgeText(c.kind+" "+c.after.GetName(), string(encoded))
}

func (w *world) judgeText(what, text string) {
	if holdsAny(text, keySigns) || holdsAny(text, w.plane.secrets) {
		w.violate("P9", "%s holds a key", what)
	}
}

func (w *world) judgeLearner(server simcore.Server, k *kubeadm) {
	if w.resting {
		w.violate("P7", "a member was added for server %s", server.Name)
	}
	for _, m := range w.plane.members {
		if other := w.hosts[m.serverID].kubeadm.version; m.votes() && (model.MinorsBehind(other, k.version) > 1 || model.MinorsBehind(k.version, other) > 1) {
			w.violate("P9", "server %s joins with %s, beside a member with %s", server.Name, k.version, other)
		}
	}
}

// others counts the voters but one that are up, or that Drover may still take to be.
func (r *raft) others(one *member, lag time.Duration) int {
	return r.count(func(m *member) bool { return m != one && (m.up || time.Since(m.failed) < lag) })
}

// judgeRemoval goes by what Drover asked for, even where etcd would refuse it.
func (w *world) judgeRemoval(by *process, leaving *member) {
	p := w.plane
	server := w.asCreated(slices.DeleteFunc(w.cloud.Created(), func(s simcore.Server) bool { return s.ID != leaving.serverID }))[0]
	switch {
	case w.resting:
		w.violate("P7", "the member of server %s was removed", server.Name)
	case leaving.votes() && p.others(leaving, removalLag) < majority(p.voters()-1) && !w.dismantled():
		// Once the whole cluster is deleted, the other servers may go while a removal is on its way.
		w.violate("P9", "the removal of member %s leaves %d of %d voters up", server.Name, p.others(leaving, 0), p.voters()-1)
	case leaving == p.leader && time.Since(p.elected) > removalLag:
		w.violate("P9", "member %s was removed while it led", server.Name)
	case by.store == w.store:
		w.judgeDeparture(server, leaving)
	}
}

// judgeDeparture checks that it was the member's time to go.
func (w *world) judgeDeparture(server simcore.Server, leaving *member) {
	h, m, recovered := w.hosts[server.ID], w.machineOf(server), time.Since(leaving.failed) < removalLag
	switch unwanted := w.released[h.owner.Machine] || (m != nil && model.Deleting(m)); {
	case !unwanted && !leaving.votes() && !h.kubeadm.ended && h.awake(server):
		w.violate("P9", "member %s was cleared while it joined", server.Name)
	case !unwanted && leaving.votes() && ((m != nil && w.restores == 0) || (leaving.up && !recovered && time.Since(h.lastSilent) > removalLag)):
		w.violate("P9", "member %s was removed, and nobody had deleted its Machine", server.Name)
	case time.Since(h.joined) < removalLag:
		// Its Node registered while the removal was on its way.
	case leaving.up && w.serves(server) && h.lastSilent.Before(h.joined) && h.ailment == "" && !w.ending() && !w.safeguarded[h.owner.Machine].noDrain:
		w.violate("P9", "member %s was removed before its drain, which its kubelet can no longer see", server.Name)
	}
}

// judgeStop checks a call that stops a server's programs, for a while or for good.
func (w *world) judgeStop(server simcore.Server, verb string, lasting bool) {
	p := w.plane
	if p == nil || p.on(server) == nil {
		return
	}
	m := p.on(server)
	switch h := w.hosts[server.ID]; {
	case !m.votes() || (!m.up && !lasting) || p.givenUp || w.dismantled():
	case !p.answered && !w.rooted() && h.kubeadm.init:
	case w.deletedUnborn():
	case p.others(m, serverLag) < majority(p.voters()) && (lasting || time.Since(model.Latest(m.failed, h.rebootsUntil)) > serverLag):
		w.violate("P9", "server %s was %s, which leaves %d of %d voters up", server.Name, verb, p.others(m, 0), p.voters())
	case lasting && time.Since(m.voted) > serverLag && w.machineOf(server) != nil:
		w.violate("P9", "server %s was %s before its member had left", server.Name, verb)
	}
	if m.up {
		m.up, m.failed = false, time.Time{}
	}
}

// ending reports whether the control plane has been deleted with all its workers, so that no pod has anywhere to go.
func (w *world) ending() bool {
	return w.plane != nil && (w.plane.givenUp || !slices.ContainsFunc(poolsOf(w.store.objects), func(pool v1.Pool) bool {
		return !model.Deleting(pool) && *pool.PoolSpec().Replicas > 0
	}) && w.plane.deleted)
}

// deletedUnborn reports whether an operator has deleted the control plane or a member, under a backup that shows no
// cluster for it to stay for. In its first minute, a cluster also looks like one that has yet to sign with its token.
func (w *world) deletedUnborn() bool {
	return w.plane != nil && w.restores > 0 && (w.plane.deleted || w.memberDeleted || time.Since(w.plane.published) < time.Minute+inFlight) && model.Unborn(w.home())
}

// dismantled adds that the workers have gone.
func (w *world) dismantled() bool {
	return w.ending() && !slices.ContainsFunc(w.machines(), func(m *v1.Machine) bool { return !m.IsMember() })
}

// unsteady says how etcd differs from the control plane's Machines, or returns "".
func (w *world) unsteady() string {
	p := w.plane
	if p == nil || p.deleted {
		return ""
	}
	machines := slices.DeleteFunc(w.machines(), func(m *v1.Machine) bool { return !m.IsMember() })
	for _, m := range machines {
		if member := p.on(w.server(m)); member == nil || !member.votes() || !member.up {
			return fmt.Sprintf("Machine %s has no voter that is up", m.Name)
		}
	}
	status, ca := w.home().Status, named[*corev1.Secret](w.store.objects, clusterName+"-ca")
	switch ready := model.Condition(status.Conditions, v1.ConditionControlPlaneReady); {
	case len(machines) == 0:
		return ""
	case len(p.members) != len(machines) || len(status.ControlPlane.Members) != len(machines) || !ready.IsTrue():
		return fmt.Sprintf("etcd has %d members for %d Machines, and shows %d: %v", len(p.members), len(machines), len(status.ControlPlane.Members), ready)
	case ca == nil || !bytes.Equal(ca.Data[corev1.TLSPrivateKeyKey], p.roots.Cluster.Private):
		return "the cluster's CA is not in its Secret"
	case named[*corev1.Secret](w.cluster.objects, pki.SealedSecret) != nil:
		return "the sealed roots are left in the cluster"
	}
	for _, server := range w.cloud.Created() {
		if h := w.hosts[server.ID]; h.kubeadm != nil && h.kubeadm.init && w.accepts(h.token) {
			return "the token of kubeadm init is left in the cluster"
		}
	}
	return ""
}
