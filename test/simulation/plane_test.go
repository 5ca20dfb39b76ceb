package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/pki"
)

// The edits, faults and acts here are those of a run in which Drover makes the cluster.

const (
	planePool    = "plane"
	firstVersion = "v1.34.3"
	nextMinor    = "v1.35.0"
)

// plane is a cluster that Drover makes.
type plane struct {
	raft
	// nodeFirst has a member's Node come before its vote. Otherwise it comes nodeLag after.
	nodeFirst bool
	nodeLag   time.Duration
	// doom awaits the next kubeadm that reaches its phase.
	doom *doom

	// births counts the inits, and the roots and the configuration are the latest's.
	births        int
	roots         pki.Roots
	configuration string
	published     time.Time
	// answers is true while the API does, and outage is when it last did not.
	answers bool
	outage  time.Time

	// answered is true once Drover has recorded the cluster's identity. deleted is true once its pool has been
	// deleted, and givenUp once the operator has set spec.gone.
	answered, deleted, givenUp bool
	// secrets are the certificate keys, which only user data may hold.
	secrets []string
}

type doom struct {
	phase phase
	hangs bool
}

// makeCluster turns a world that has yet to open into one with a control plane.
func (w *world) makeCluster() {
	w.plane = &plane{nodeFirst: w.odds(0.25), nodeLag: oneOf(w, 0, 6*time.Second, 25*time.Second)}
	if w.provider.infrastructure != nil {
		w.provider.infrastructure = w.provider.infrastructure.DeepCopy()
		w.provider.infrastructure.LoadBalancer = &v1.LoadBalancer{}
	}
}

// apiIsUp reports whether the workload cluster serves its kubelets.
func (w *world) apiIsUp() bool { return w.plane == nil || w.plane.answers }

func (w *world) applyPlane(replicas int32) {
	w.apply(&v1.MachineDeployment{ObjectMeta: metadata(planePool), Spec: v1.MachineDeploymentSpec{PoolSpec: w.poolSpec(replicas), Role: v1.RoleControlPlane}})
}

func (w *world) editPlane(change func(*v1.MachineDeploymentSpec)) {
	edit(w, planePool, func(pool *v1.MachineDeployment) { change(&pool.Spec) })
}

func (w *world) scalePlane(replicas int32) {
	w.editPlane(func(spec *v1.MachineDeploymentSpec) { spec.Replicas = &replicas })
}

func (w *world) rollPlane() {
	w.note(operator, "changes the API server's flags")
	edit(w, clusterName, func(c *v1.WorkloadCluster) {
		c.Spec.ControlPlane.APIServer.ExtraArgs = v1.Texts{"v": fmt.Sprint(w.steps)}
	})
}

func (w *world) removeFirst() {
	w.note(operator, "has the control plane remove first")
	w.editPlane(func(spec *v1.MachineDeploymentSpec) {
		spec.Strategy.RollingUpdate = &v1.RollingUpdate{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
	})
}

// upgradeTo edits every pool in one apply.
func (w *world) upgradeTo(version string) {
	w.note(operator, "sets every pool to %s", version)
	for _, pool := range poolsOf(w.store.objects) {
		w.editPool(pool, func(pool v1.Pool) { pool.PoolSpec().Template.Spec.Version = version })
	}
}

func (w *world) memberMachines() []*v1.Machine {
	return slices.DeleteFunc(w.machines(), func(m *v1.Machine) bool { return !m.IsMember() })
}

func (w *world) deleteMembers() {
	for _, m := range w.memberMachines() {
		w.store.delete(operator, m)
	}
}

func (w *world) deletePlane() {
	if pool := named[*v1.MachineDeployment](w.store.objects, planePool); pool != nil {
		w.plane.deleted = true
		w.store.delete(operator, pool)
	}
}

func (w *world) doomKubeadm() {
	w.plane.doom = &doom{phase: oneOf(w, booted, checked, added, added, started, started, voting, voting), hangs: w.odds(0.5)}
}

// harmMember strikes the leader more often than the others, and mostly spares a quorum.
func (w *world) harmMember() {
	p := w.plane
	if w.playEtcd(); p.leader == nil {
		return
	}
	victim := oneOf(w, append(slices.Clone(p.members), p.leader)...)
	if p.others(victim, 0) < majority(p.voters()) && w.odds(0.8) {
		return
	}
	for _, server := range w.cloud.Live() {
		if server.ID == victim.serverID {
			w.harm(server, oneOf(w, "is deleted at the console", "hangs", "stops", "loses its etcd", "falls silent", "turns NotReady"))
		}
	}
}

var (
	planeEdits = []func(*world){
		func(w *world) { w.scalePlane(oneOf[int32](w, 1, 3, 3, 5)) }, func(w *world) { w.scalePlane(oneOf[int32](w, 1, 3)) },
		(*world).rollPlane, func(w *world) { w.removeFirst(); w.rollPlane() }, func(w *world) { w.upgradeTo(nextMinor) },
		someMachine(deleteMachine), someMachine(deleteMachine), someMachine(replaceMachine), (*world).deleteMembers,
	}
	planeFaults = []func(*world){
		(*world).doomKubeadm, (*world).doomKubeadm, (*world).harmMember, (*world).harmMember, (*world).harmMember, bring(flakyEtcd),
		ambushed((*world).crash), ambushed((*world).crash), ambushed((*world).freeze), ambushed((*world).shareLead), (*world).stallCache, (*world).failOverToDeaf,
		bring(slowAPI), bring(flakyAPI), bring(apiDown), bring(laggingCaches), bring(flakyCreates), bring(flakyCloud), bring(lateCloud), bring(cloudDown),
		bring(partition), bring(tightBudgets), (*world).sellOut, (*world).pause, (*world).restoreOldBackup, (*world).rewind,
	}
)

// planeStorm lets its faults meet the init in half of the runs, and the teardown in some.
func (w *world) planeStorm() {
	strike := w.drawFaults(planeFaults)
	if w.odds(0.4) {
		w.applyWeb(1)
	}
	if w.odds(0.5) {
		w.applyPlane(oneOf[int32](w, 1, 3, 3, 3, 5))
		w.converge()
	} else {
		strike()
		w.applyPlane(oneOf[int32](w, 1, 3, 3))
		w.pass(w.between(0, 40*time.Second))
	}
	for range 1 + w.chance.IntN(3) {
		strike()
		if !time.Now().Before(w.wholeSince) {
			oneOf(w, planeEdits...)(w)
		}
		for range w.chance.IntN(3) {
			w.pass(w.between(0, oneOf(w, 5*time.Second, 40*time.Second)))
			strike()
		}
		w.pass(w.between(0, oneOf(w, 10*time.Second, 2*time.Minute)))
	}
	if w.odds(0.15) && time.Now().After(w.wholeSince) {
		// The control plane's pool goes first, which must not strand the workers.
		w.deletePlane()
		strike()
		w.pass(w.between(0, time.Minute))
		w.awaitCalm()
		w.deletePools()
	}
	w.awaitCalm()
	w.plane.doom = nil
}

// lost reports whether too few of etcd's servers are left for any repair.
func (w *world) lost() bool {
	left := w.cloud.Live()
	return len(w.plane.members) > 0 && majority(w.plane.voters()) > w.plane.count(func(m *member) bool {
		return slices.ContainsFunc(left, func(s simcore.Server) bool { return s.ID == m.serverID && s.Gone.IsZero() })
	})
}

// mendPlane does what the control plane's status asks of an operator. A cluster that only a restore could bring
// back is watched for a while, and then given up.
func (w *world) mendPlane() {
	p := w.plane
	if p == nil || w.home() == nil {
		return
	}
	switch shown := w.planeSays(); {
	case p.givenUp && !model.Displaced(w.home()).None():
		// A Drover that never got the Lease deletes nothing, so that is left to the console.
		for _, server := range w.cloud.Live() {
			w.destroy(server)
		}
	case p.givenUp:
	case w.orphanAwaitsGone(), w.membersLackTheirPool():
		w.giveUp()
	case w.lost() && w.rooted() && !w.dismantled():
		w.pass(5 * time.Minute)
		shown = w.planeSays()
		if p.live() > 0 && p.answered && w.restores == 0 && !w.dismantled() && (shown.Reason != v1.ReasonQuorumLost || !strings.Contains(shown.Message, "drover etcd restore")) {
			w.violate("P6", "the quorum is lost, and the cluster shows %v", shown)
		}
		w.giveUp()
	case !p.answered && strings.Contains(shown.Message, "Drover did not see Machine"):
		w.deleteMembers()
	case w.restoredInVain():
		w.giveUp()
	case w.restores > 0 && shown.Reason == v1.ReasonMemberWithoutMachine:
		w.stopStrays()
	}
}

// restoredInVain reports whether the backup was from before the init had ended, or no running member has a Machine
// since its pool was released.
func (w *world) restoredInVain() bool {
	return w.restores > 0 && time.Since(w.restoredAt) > 10*time.Minute &&
		(w.planeSays().Reason == v1.ReasonInitHeld || !model.Unidentified(w.home()).None() || (w.plane.answered && w.onlyStrays()))
}

// orphanAwaitsGone reports whether a server came late, to a control plane that is gone.
func (w *world) orphanAwaitsGone() bool {
	return w.dismantled() && len(w.machines()) == 0 && slices.ContainsFunc(w.orphans(), func(o v1.Orphan) bool { return strings.Contains(o.Waiting, "spec.gone") })
}

// membersLackTheirPool reports whether a restored pool was deleted before it owned its Machines again.
func (w *world) membersLackTheirPool() bool {
	return w.restores > 0 && w.plane.deleted && w.store.objects[v1.KindMachineDeployment][planePool] == nil &&
		slices.ContainsFunc(w.machines(), func(m *v1.Machine) bool { return model.Trouble(m).Reason == v1.ReasonQuorumAtRisk })
}

// onlyStrays reports whether no member that exists has a Machine.
func (w *world) onlyStrays() bool {
	return !slices.ContainsFunc(w.asCreated(w.cloud.Live()), func(server simcore.Server) bool { return w.plane.on(server) != nil && w.machineOf(server) != nil })
}

// stopStrays powers off one voter that an old backup has left without a Machine.
func (w *world) stopStrays() {
	p := w.plane
	for _, server := range w.asCreated(w.cloud.Live()) {
		if m := p.on(server); m == nil || !m.votes() || !m.up || w.machineOf(server) != nil || p.live() < p.voters() {
			continue
		} else if p.others(m, 0) < majority(p.voters()) {
			w.giveUp()
		} else {
			w.destroy(server)
		}
		return
	}
}

func (w *world) giveUp() {
	w.note(operator, "gives the cluster up")
	w.plane.givenUp, w.plane.deleted = true, true
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Spec.Gone = true })
	w.deletePools()
}

// blind reports whether a member's kubelet has lost its own API server, which is the only one that it uses.
func (w *world) blind(server simcore.Server) bool {
	h := w.hosts[server.ID]
	return h.kubeadm != nil && h.kubeadm.member != nil && !h.kubeadm.member.up
}

// playMember stands in for a member's first boot.
func (w *world) playMember(server simcore.Server, ready corev1.ConditionStatus) corev1.ConditionStatus {
	if w.playKubeadm(server); w.blind(server) {
		return corev1.ConditionUnknown
	}
	return ready
}
