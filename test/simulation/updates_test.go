package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

func (w *world) editInstance(change func(*v1.PoolSpec, *v1.Instance)) {
	edit(w, "web", func(pool *v1.MachineDeployment) { change(&pool.Spec.PoolSpec, &pool.Spec.Template.Spec.Instance) })
}

// applyInPlace brings up a pool that has opted in. It has the group 101 if the cloud's are in the ledger.
func (w *world) applyInPlace(replicas int32) {
	spec := w.poolSpec(replicas)
	spec.InstanceUpdates, spec.Template.Spec.Instance.Tags = v1.UpdateInPlace, v1.Tags{"team": "web"}
	w.setGroup(&spec.Template.Spec.Instance, 101)
	w.apply(&v1.MachineDeployment{ObjectMeta: metadata("web"), Spec: v1.MachineDeploymentSpec{PoolSpec: spec}})
	w.converge()
}

func (w *world) setGroup(instance *v1.Instance, id int) {
	switch name := w.provider.name; {
	case name == v1.ProviderVultr && w.provider.vultr == nil:
		instance.Vultr = &v1.VultrInstance{FirewallGroupID: fmt.Sprint(id)}
	case name == v1.ProviderHetzner:
		instance.Hetzner = &v1.HetznerInstance{FirewallIDs: v1.HetznerIDs{v1.HetznerID(id)}}
	case name == v1.ProviderAWS:
		instance.AWS = &v1.AWSInstance{SecurityGroupIDs: []string{fmt.Sprint(id)}}
	}
}

// webShows waits until the pool has seen its latest edit, and a condition has that reason, or is absent for "".
func (w *world) webShows(condition, reason string, words ...string) {
	w.until(fmt.Sprint(condition, " ", reason, words), func() bool {
		pool := named[*v1.MachineDeployment](w.store.objects, "web")
		got := model.Condition(pool.Status.Conditions, condition)
		return pool.Status.ObservedGeneration == pool.Generation && got.Reason == reason &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(got.Message, word) })
	})
}

func (w *world) expectTags(want string) {
	for _, server := range w.cloud.Live() {
		tags := slices.DeleteFunc(slices.Clone(server.Tags), func(tag string) bool { return cloud.IsOurs(tag) || strings.HasPrefix(tag, "Name=") })
		got := strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(tags)), " "), "=", ":")
		w.expect(got == want && server.Owner.Machine != "", "%s has the tags %q, want %q", server.Name, server.Tags, want)
	}
}

func (w *world) expectGroup(want string) {
	for _, server := range w.cloud.Live() {
		w.expect(strings.Join(server.Groups, " ") == want, "%s has the groups %q, want %q", server.Name, server.Groups, want)
	}
}

func (w *world) expectEver(servers int) {
	w.expect(len(w.cloud.Created()) == servers, "%d servers were made, want %d", len(w.cloud.Created()), servers)
}

func TestACostCentreTagReachesEveryServerAndReplacesNone(t *testing.T) {
	for i, on := range []provider{vultr, vultrMetal, digitalOcean, hetzner, openStack, aws} {
		t.Run(fmt.Sprint(i, on.name), func(t *testing.T) {
			scenario(t, on, func(w *world) {
				w.applyInPlace(3)
				w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { instance.Tags["cost-centre"] = "42" })
				w.webShows(v1.ConditionUpToDate, v1.ReasonUpToDate)
				w.expectTags("cost-centre:42 team:web")

				w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { instance.Tags = v1.Tags{"cost-centre": "43"} })
				w.webShows(v1.ConditionUpToDate, v1.ReasonUpdating)
				w.until("the Machines to have it", func() bool {
					return !slices.ContainsFunc(w.machines(), func(m *v1.Machine) bool { return m.Spec.WantedTags()["cost-centre"] != "43" })
				})
				w.editInstance(func(spec *v1.PoolSpec, _ *v1.Instance) { spec.InstanceUpdates = v1.UpdateReplace })
				w.killAll()
				w.succeed(time.Second)
				w.webShows(v1.ConditionUpToDate, v1.ReasonUpToDate)
				w.pass(5 * time.Minute)
				w.expectTags("cost-centre:43")
				w.expectEver(3)

				w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { instance.Tags = nil })
				w.pass(time.Minute)
				w.converge()
				w.expectTags("")
				w.expectEver(6)
			})
		})
	}
}

func TestARefusedGroupCostsOneProbeAtATime(t *testing.T) {
	for _, on := range []provider{vultr, hetzner, aws} {
		t.Run(string(on.name), func(t *testing.T) {
			scenario(t, on, func(w *world) {
				w.applyInPlace(12)
				missing, _ := strconv.Atoi(simcore.MissingGroup)
				before := w.cloud.Calls(simcore.OpGet, simcore.OpOther) - 2*w.awsListings()
				w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { w.setGroup(instance, missing) })
				w.webShows(v1.ConditionUpToDate, v1.ReasonUpdateFailed, "Machine web-", "cannot change the instance's groups")
				w.pass(10 * time.Minute)
				calls := w.cloud.Calls(simcore.OpGet, simcore.OpOther) - 2*w.awsListings() - before
				w.expect(calls <= 2*17, "%d calls in 10 minutes", calls)
				w.expectGroup("101")
				w.webShows(v1.ConditionReady, v1.ReasonReady)

				fixed := time.Now()
				w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { w.setGroup(instance, 102) })
				w.webShows(v1.ConditionUpToDate, v1.ReasonUpToDate)
				w.expect(time.Since(fixed) < 30*time.Second, "the fix took %s", time.Since(fixed))
				w.expectGroup("102")
				w.pass(2 * time.Minute)
				w.expect(!slices.ContainsFunc(w.store.history, func(c change) bool {
					m, isMachine := c.after.(*v1.Machine)
					return isMachine && len(m.Status.Instance.Drift) > 0
				}), "Drover's own edit showed as drift")
				w.expectEver(12)
			})
		})
	}
}

// awsListings counts those that come with two further calls.
func (w *world) awsListings() int {
	if w.provider.name != v1.ProviderAWS {
		return 0
	}
	return w.cloud.Calls(simcore.OpList)
}

func TestATagThatTheCloudForbidsIsNeverSent(t *testing.T) {
	scenario(t, hetzner, func(w *world) {
		w.applyInPlace(2)
		before := w.cloud.Calls(simcore.OpOther)
		w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { instance.Tags["cost centre"] = "42" })
		w.webShows(v1.ConditionUpToDate, v1.ReasonUpdateFailed, "instance.tags", "cost centre")
		w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { delete(instance.Tags, "cost centre") })
		w.webShows(v1.ConditionUpToDate, v1.ReasonUpToDate)
		w.expect(w.cloud.Calls(simcore.OpOther) == before, "the servers were written to")
		w.expectEver(2)
	})
}

func TestAPausedClusterHoldsAnEditInPlace(t *testing.T) {
	scenario(t, vultr, func(w *world) {
		w.applyInPlace(2)
		w.cloud.Set(func(d *simcore.Dials) { d.Intercept = simcore.Every(1, simcore.OpOther, simcore.FailBefore) })
		w.editInstance(func(_ *v1.PoolSpec, instance *v1.Instance) { instance.Tags["stage"] = "live" })
		w.webShows(v1.ConditionUpToDate, v1.ReasonUpdateFailed, "502")
		edit(w, clusterName, func(cluster *v1.WorkloadCluster) { cluster.Spec.Paused = true })
		w.pass(10 * time.Second)
		w.cloud.Set(func(d *simcore.Dials) { d.Intercept = nil })
		w.pass(5 * time.Minute)
		w.expectTags("team:web")
		edit(w, clusterName, func(cluster *v1.WorkloadCluster) { cluster.Spec.Paused = false })
		w.webShows(v1.ConditionUpToDate, v1.ReasonUpToDate)
		w.expectTags("stage:live team:web")
	})
}

func TestDriftIsReportedAndRepairedOnlyOnRequest(t *testing.T) {
	for _, on := range []provider{vultr, hetzner, aws} {
		t.Run(string(on.name), func(t *testing.T) {
			scenario(t, on, func(w *world) {
				w.applyInPlace(4)
				servers := w.cloud.Live()
				w.cloud.Meddle(servers[0].ID, func(s *simcore.Server) { s.Type = on.types[1] })
				w.webShows(v1.ConditionDrifted, v1.ReasonDrifted, servers[0].Name, "its type from "+on.types[0]+" to "+on.types[1])
				w.cloud.Meddle(servers[0].ID, func(s *simcore.Server) { s.Type = on.types[0] })
				w.webShows(v1.ConditionDrifted, "")

				w.cloud.Meddle(servers[0].ID, func(s *simcore.Server) { s.Type = on.types[1] })
				w.cloud.Meddle(servers[1].ID, func(s *simcore.Server) { s.Image = "12345" })
				w.cloud.Meddle(servers[2].ID, func(s *simcore.Server) { s.Groups = []string{"7"} })
				w.webShows(v1.ConditionDrifted, v1.ReasonDrifted, "2 more Machines")
				w.pass(10 * time.Minute)
				w.webShows(v1.ConditionUpToDate, v1.ReasonUpToDate)
				w.expect(slices.Equal(w.cloud.Live()[2].Groups, []string{"7"}), "groups were set back unasked")
				w.expectEver(4)

				w.editInstance(func(spec *v1.PoolSpec, _ *v1.Instance) { spec.OnDrift = v1.DriftRepair })
				w.webShows(v1.ConditionDrifted, "")
				w.converge()
				live := w.cloud.Live()
				w.expect(live[0].ID == servers[2].ID && live[1].ID == servers[3].ID, "the wrong servers were replaced")
				w.expect(slices.Contains(live[0].Groups, "101"), "its groups are still %q", live[0].Groups)
				// One is the other Drover's.
				w.expect(w.cloud.Peak()-1 == 5, "%d servers existed at once, with a surge of 1", w.cloud.Peak()-1)
				w.expectEver(6)

				w.cloud.Meddle(servers[2].ID, func(s *simcore.Server) { s.Groups = []string{"7"} })
				w.until("the groups to be set back again", func() bool { return slices.Contains(w.cloud.Live()[0].Groups, "101") })
				w.pass(2 * time.Minute)
				w.webShows(v1.ConditionDrifted, "")
			})
		})
	}
}
