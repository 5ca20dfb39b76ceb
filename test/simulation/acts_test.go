package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

// A run has five acts: open, storm, converge, rest and close.

var (
	edits = []func(*world){
		somePool(scale), somePool(scale), somePool(roll), somePool(roll), somePool(misconfigure), (*world).addPool, (*world).deletePool,
		someMachine(deleteMachine), someMachine(deleteMachine), someMachine(replaceMachine), someMachine(copyMachine),
		somePool(retain), somePool(addHook),
	}
	faults = []func(*world){
		bring(slowAPI), bring(flakyAPI), bring(apiDown), bring(laggingCaches), bring(flakyCreates), bring(flakyCreates), bring(flakyCloud),
		bring(lateCloud), bring(lateCloud), bring(throttling), bring(cloudDown), bring(cloudSays404), bring(partition),
		(*world).sellOut, (*world).sellOut, (*world).restrict, (*world).swapCredentials, (*world).pause, (*world).harmServer, (*world).harmServer,
		ambushed((*world).crash), ambushed((*world).crash), ambushed((*world).freeze), ambushed((*world).shareLead), (*world).stallCache,
		(*world).restoreOldBackup, (*world).rewind, (*world).failOverToDeaf, (*world).cloneServer,
		bring(tightBudgets), bring(tightBudgets), (*world).forgetServers, (*world).askToWait, (*world).pasteTags, someMachine(restartAndDelete), (*world).renameNode,
	}
)

func (w *world) open() {
	w.applyBase()
	w.start(0)
	var tick func()
	tick = func() {
		w.playEtcd()
		if w.playKubelets(); w.apiIsUp() {
			w.playPods()
		}
		w.checkStatus()
		w.after(3*time.Second, nil, "tick", tick)
	}
	tick()
	w.await("P6", time.Minute, func() string {
		account := named[*v1.CloudAccount](w.store.objects, accountName)
		if w.identity = account.Status.Identity; w.identity == "" {
			return fmt.Sprint("the account is not ready: ", account.Status.Conditions)
		}
		return ""
	})
	w.wholeSince = time.Now()
}

// drawFaults picks a few kinds for the whole run, which makes each meet the others more often than an even mix would.
func (w *world) drawFaults(from []func(*world)) (strike func()) {
	var kinds []func(*world)
	for range 2 + w.chance.IntN(4) {
		kinds = append(kinds, oneOf(w, from...))
	}
	return func() { oneOf(w, kinds...)(w) }
}

func (w *world) storm() {
	strike := w.drawFaults(faults)
	for round := range 2 + w.chance.IntN(4) {
		for range w.chance.IntN(3) {
			strike()
		}
		if round == 0 || len(poolsOf(w.store.objects)) == 0 {
			w.addPool()
		} else {
			oneOf(w, edits...)(w)
		}
		for range w.chance.IntN(3) {
			w.pass(w.between(0, oneOf(w, 2*time.Second, 15*time.Second)))
			strike()
		}
		w.pass(w.between(0, oneOf(w, 5*time.Second, 45*time.Second, 2*time.Minute)))
	}
	w.awaitCalm()
}

func (w *world) awaitCalm() {
	w.ambush = nil
	for time.Now().Before(w.calm) && !w.failed() {
		w.pass(time.Until(w.calm) + time.Second)
	}
	w.note("fault", "none is left")
}

func (w *world) converge() {
	// Repairs get their chance first.
	cureAt := time.Now().Add(2 * time.Minute)
	w.await("convergence", 30*time.Minute, func() string {
		if w.mend(); time.Now().After(cureAt) {
			w.cure()
			w.mendPlane()
		}
		return w.unsettled()
	})
}

// unsettled says how the world differs from what its pools ask for, or returns "".
func (w *world) unsettled() string {
	if w.home() != nil && model.Condition(w.home().Status.Conditions, v1.ConditionReachable).Reason == v1.ReasonManagedElsewhere {
		return "the cluster waits for its Lease"
	}
	bound, counts := map[string]bool{}, map[model.PoolRef]int32{}
	live := w.cloud.Live()
	for _, m := range all[*v1.Machine](w.store.objects) {
		ready := model.Condition(m.Status.Conditions, v1.ConditionReady)
		i := slices.IndexFunc(live, func(s simcore.Server) bool { return isBound(m, s) })
		if !ready.IsTrue() || model.Deleting(m) || i < 0 || !live[i].Running(time.Now()) || w.nodeOf(live[i]) == nil || w.hosts[live[i].ID].ailment != "" {
			return fmt.Sprintf("Machine %s does not serve: %s: %s", m.Name, ready.Reason, ready.Message)
		}
		bound[live[i].ID] = true
		counts[model.PoolOf(m)]++
	}
	for _, pool := range poolsOf(w.store.objects) {
		status := pool.PoolStatus()
		ready := model.Condition(status.Conditions, v1.ConditionReady)
		if has := counts[model.RefOf(pool)]; !ready.IsTrue() || model.Deleting(pool) || status.ObservedGeneration != pool.GetGeneration() ||
			has != *pool.PoolSpec().Replicas || status.ReadyReplicas != has || status.UpToDateReplicas != has {
			return fmt.Sprintf("pool %s has %d of %d Machines: %s: %s", pool.GetName(), has, *pool.PoolSpec().Replicas, ready.Reason, ready.Message)
		}
	}
	for _, server := range live {
		if !bound[server.ID] && !w.excused(server) && server.Account == simcore.Token {
			return fmt.Sprintf("server %s (%s) has no Machine", server.Name, server.ID)
		}
	}
	if counted := w.account().Status.Instances; int(counted) > len(live)+w.ownOrphans() {
		return fmt.Sprintf("the account still counts %d servers", counted)
	}
	return w.unsteady()
}

func (w *world) ownOrphans() int {
	return len(slices.DeleteFunc(slices.Clone(w.orphans()), func(o v1.Orphan) bool { return o.ClusterName == "" }))
}

// excused reports whether a server without a Machine is reported, and may stay.
func (w *world) excused(server simcore.Server) bool {
	account, h := w.account(), w.hosts[server.ID]
	reported := slices.ContainsFunc(account.Status.Orphans, func(o v1.Orphan) bool { return isServer(o.InstanceID, server) })
	// Only a restore, an operator's abandon or a clone may make an orphan.
	return reported && (account.Spec.Orphans.Policy == v1.OrphanReport || model.Unborn(w.home())) && (w.restores > 0 || w.abandoned[h.owner.Machine] || h.cloned)
}

// rest checks that Drover does nothing by itself, nor after a restart, a failover or a restore.
func (w *world) rest() {
	// The last status may wait for a listing that lags.
	w.pass(w.cloud.Dials().ListLag + 35*time.Second)
	w.converge()
	w.awaitListings()
	w.resting = true
	what, versions := oneOf(w, "a restart", "a failover", "a restore"), w.store.version+w.cluster.version
	w.note(operator, "makes %s", what)
	switch what {
	case "a restart":
		w.crash(w.alive()[0])
	case "a failover":
		w.shareLead(w.alive()[0])
	default:
		w.restore(0, false)
	}
	w.pass(time.Until(w.calm) + 35*time.Second)
	if what == "a restart" && w.store.version+w.cluster.version != versions {
		last := w.store.history[len(w.store.history)-1]
		w.violate("P7", "a restart wrote to unchanged objects; the last write was at %s: %s", last.at.UTC().Format(time.TimeOnly), diff.Diff(last.before, last.after))
	}
	w.converge()
	w.resting = false
}

func (w *world) deletePools() {
	w.deletePlane()
	for _, pool := range poolsOf(w.store.objects) {
		w.store.delete(operator, pool)
	}
}

// close deletes every pool, which must leave nothing behind.
func (w *world) close() {
	w.deletePools()
	w.await("P2", 10*time.Minute, func() string {
		// A restored Machine may only now find that its server was retained.
		w.dropSafeguards()
		left := slices.DeleteFunc(w.cluster.everything(), func(o client.Object) bool { return w.unconfirmed[strings.TrimPrefix(o.GetName(), "app-")] })
		if len(left) > 0 && w.plane == nil && w.restores == 0 && len(w.abandoned) == 0 {
			return fmt.Sprintf("%s %s is left in the cluster", kindOf(left[0]), left[0].GetName())
		}
		if left := slices.Concat(w.store.ofKind(v1.KindMachine), w.store.ofKind(v1.KindMachineSet)); len(left) > 0 {
			return fmt.Sprintf("%s %s is left: %s", kindOf(left[0]), left[0].GetName(), summary(left[0]))
		}
		return w.unsettled()
	})
}
