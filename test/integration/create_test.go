package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

func TestPoolComesUpAndLeavesNothing(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.up(10)
		equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 10)
		for _, machine := range w.machines() {
			server, node := w.server(machine.Name), w.node(machine.Name)
			equal(w, "phase", machine.Status.Phase, v1.PhaseJoined)
			equal(w, "the Machine's provider id", machine.Spec.ProviderID, server.ProviderID)
			equal(w, "the Node's UID", machine.Status.NodeRef.UID, node.UID)
			w.await("the Node to get its provider id", func() bool { return w.node(machine.Name).Spec.ProviderID == server.ProviderID })
		}
		w.await("the tokens to be revoked", func() bool { return w.tokens() == 0 })

		stored := w.kubectl("", "get", "drover,events", "--output", "yaml") + w.logged()
		for _, server := range w.cloud.Created() {
			token := regexp.MustCompile(`[a-z0-9]{6}\.([a-z0-9]{16})`).FindSubmatch(server.UserData)
			for _, secret := range []string{string(token[1]), simcore.Token, "root-password"} {
				if strings.Contains(stored, secret) {
					w.Errorf("an object, an Event or the log holds the secret %q", secret)
				}
			}
		}
		w.scale(7)
		w.awaitReady(7)
		equal(w, "servers", len(w.cloud.Live()), 7)
		w.deletePool()
	})
}

func TestLostRepliesAndLaggingListings(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) {
			d.ListLag, d.GetLag, d.Intercept = time.Minute, 20*time.Second, simcore.Every(3, simcore.OpCreate, simcore.LoseReply)
		})
		w.start()
		w.createBase()
		w.createPool(10, withoutSurge)
		w.awaitSkipping(5*time.Second, "the pool to be Ready", func() bool { return w.poolIsReady(10) })
		equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 10)
		equal(w, "servers", len(w.cloud.Created()), 10)
	})
}

func TestEveryKindOfUnclearReplyIsWaitedOut(t *testing.T) {
	w := newWorld(t)
	faults := []simcore.Fault{simcore.FailAfter, simcore.NoFault, simcore.Garble, simcore.NoFault, simcore.Empty, simcore.Throttle}
	w.cloud.Set(func(d *simcore.Dials) {
		d.ListLag = 3 * time.Second
		d.Intercept = func(call simcore.Call) simcore.Fault {
			if call.Op == simcore.OpCreate && call.Number <= len(faults) {
				return faults[call.Number-1]
			}
			return simcore.NoFault
		}
	})
	w.up(7)
	equal(w, "creates, one of them sent again after its 429", w.cloud.Calls(simcore.OpCreate), 8)
	equal(w, "servers", len(w.cloud.Created()), 7)
}

func TestNodeRevealsAnUnlistedInstance(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.cloud.Set(func(d *simcore.Dials) {
			d.ListLag, d.Intercept = time.Hour, simcore.Every(1, simcore.OpCreate, simcore.LoseReply)
		})
		w.start()
		w.createBase()
		w.external()
		w.createPool(1)
		if w.on.provider == v1.ProviderLibvirt {
			// It has no controller manager that finds a Node by name, so the site's own tooling sets the id.
			w.await("the Node", func() bool { return len(w.kubelets.Registered()) == 1 })
			server := w.cloud.Created()[0]
			w.kubectl("", "patch", "node", server.Name, "--patch", `{"spec": {"providerID": "`+server.ProviderID+`"}}`)
		}
		w.awaitReady(1)
		equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 1)
	})
}

func TestCreateThatLandsAfterItWasAbandoned(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		land := make(chan struct{})
		var abandoned atomic.Bool
		w.cloud.Set(func(d *simcore.Dials) {
			d.Intercept = func(call simcore.Call) simcore.Fault {
				if call.Op == simcore.OpCreate && call.Number == 1 {
					<-land
					return simcore.LoseReply
				}
				if (call.Op == simcore.OpCreate || call.Op == simcore.OpReplay) && w.on.replays && !abandoned.Load() {
					return simcore.LoseRequest
				}
				return simcore.NoFault
			}
		})
		w.start()
		w.createBase()
		w.createPool(1)
		w.await("the create", func() bool { return w.cloud.Calls(simcore.OpCreate) == 1 })
		first := w.machineNames()[0]
		w.restart()
		w.awaitMachineReason(first, v1.ReasonCreateUnsettled)

		if w.hosts != nil {
			// The next Machine prefers this one, which leaves the first host to the late claim.
			w.must(w.hosts.Add(w.ctx, "a-spare", nil))
		}
		w.clock.Jump(10 * time.Minute)
		w.awaitMachineReason(first, v1.ReasonCreateUnconfirmed)
		abandoned.Store(true)
		failed := get[v1.Machine](w, first)
		equal(w, "phase", failed.Status.Phase, v1.PhaseFailed)
		equal(w, "has a failure message", failed.Status.FailureMessage != "", true)
		w.await("its token to be revoked", func() bool {
			machine := find[v1.Machine](w, first)
			return machine == nil || machine.Status.TokenExpires == nil
		})
		w.awaitSkipping(10*time.Second, "a new Machine", func() bool { return w.poolIsReady(1) && find[v1.Machine](w, first) == nil })

		w.restart()
		close(land)
		w.await("the late server", func() bool { return len(w.cloud.Created()) == 2 })
		w.awaitSkipping(30*time.Second, "the late server to be deleted", func() bool { return len(w.cloud.Live()) == 1 })
		equal(w, "the server that is left", w.cloud.Live()[0].Name, w.machineNames()[0])
		equal(w, "the late server has a Node", w.node(first) != nil, false)
	})
}

func TestFailingPageChangesNothing(t *testing.T) {
	onClouds(t, clouds, func(w *world) {
		for i := range 1000 {
			w.cloud.Plant(simcore.Server{ID: fmt.Sprint(9_000_000 + i), Account: simcore.Token, Name: fmt.Sprint("foreign-", i), Metal: w.on.instance.BareMetal()})
		}
		w.start()
		w.createBase()
		w.createPool(3)
		// Under an hourly limit, so many pages are listed only now and then.
		w.awaitSkipping(5*time.Second, "the pool to be Ready", func() bool { return w.poolIsReady(3) })
		names := w.machineNames()
		w.cloud.Set(func(d *simcore.Dials) { d.FailPage = 3 })
		w.scale(4)
		w.awaitSkipping(10*time.Second, "the account to say so", func() bool {
			return ready(get[v1.CloudAccount](w, accountName).Status.Conditions).Reason == v1.ReasonCloudUnavailable
		})
		w.delete(get[v1.Machine](w, names[0]))
		w.advance(30*time.Minute, 6*time.Minute)

		equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 3)
		equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
		for _, name := range names {
			equal(w, name+"'s failure", get[v1.Machine](w, name).Status.FailureReason, "")
		}
		w.cloud.Set(func(d *simcore.Dials) { d.FailPage = 0 })
		w.awaitSkipping(5*time.Second, "the pool to recover", func() bool { return w.poolIsReady(4) })
		equal(w, "servers", len(w.cloud.Live()), 4)
	})
}

func TestWrongAccountOrEndpoint(t *testing.T) {
	t.Parallel()
	everything := func(fault simcore.Fault) func(*world) {
		return func(w *world) {
			w.cloud.Set(func(d *simcore.Dials) { d.Intercept = func(simcore.Call) simcore.Fault { return fault } })
		}
	}
	for name, test := range map[string]struct {
		breakIt, fixIt func(*world)
		reasons        []string
	}{
		"another account": {
			func(w *world) { w.setToken(simcore.OtherToken) }, func(w *world) { w.setToken(simcore.Token) },
			[]string{v1.ReasonAccountChanged},
		},
		"404 to everything": {everything(simcore.NotFound), everything(simcore.NoFault), []string{v1.ReasonInvalidConfiguration, v1.ReasonCloudUnavailable}},
	} {
		t.Run(name, func(t *testing.T) {
			onClouds(t, clouds, func(w *world) {
				w.up(2)
				names := w.machineNames()
				test.breakIt(w)
				w.awaitSkipping(30*time.Second, "the cause to show", func() bool {
					return slices.Contains(test.reasons, ready(get[v1.Machine](w, names[1]).Status.Conditions).Reason)
				})
				w.delete(get[v1.Machine](w, names[0]))
				w.scale(3)
				w.advance(12*time.Minute, 6*time.Minute)
				w.restart()
				w.advance(12*time.Minute, 6*time.Minute)

				equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 2)
				equal(w, "servers", len(w.cloud.Live()), 2)
				equal(w, "the deleted Machine is held", model.HasFinalizer(get[v1.Machine](w, names[0])), true)
				equal(w, "the other's phase", get[v1.Machine](w, names[1]).Status.Phase, v1.PhaseJoined)
				test.fixIt(w)
				w.awaitSkipping(5*time.Second, "the pool to recover", func() bool { return w.poolIsReady(3) })
				equal(w, "servers", len(w.cloud.Live()), 3)
				equal(w, "the other Machine survives", slices.Contains(w.machineNames(), names[1]), true)
			})
		})
	}
}

func TestMissingImageCostsOneProbeAtATime(t *testing.T) {
	onClouds(t, clouds, func(w *world) {
		w.start()
		w.createBase()
		w.createPool(20, withImage(simcore.MissingImage))
		w.awaitPoolReason(v1.ReasonInvalidConfiguration, w.on.noImage, "next attempt at")
		w.await("every Machine to give the cause", func() bool { return w.machinesWith(v1.ReasonInvalidConfiguration) == 20 })
		w.advance(90*time.Second, 5*time.Second)
		atMost(w, "creates in 90 s", w.cloud.Calls(simcore.OpCreate), 8)
		// A driver that looks the image up first finds the fault without a create.
		probes := 0
		for _, machine := range w.machines() {
			if machine.Spec.Attempt != nil {
				probes += int(machine.Spec.Attempt.Number)
			}
		}
		atMost(w, "probes in 90 s", probes, 8)
		if probes < 2 {
			w.Error("the pool stopped probing")
		}
		// From here the next probe is further away than any test waits.
		w.awaitSkipping(3*time.Minute, "a long backoff", func() bool {
			return w.pool().Status.CreateBackoff.NextAttempt.Sub(w.clock.Now()) > patience+time.Minute
		})
		w.editPool(func(pool *v1.MachineDeployment) {
			withImage(w.on.instance.Image)(pool)
			pool.Spec.Replicas = new(int32(2))
		})
		w.awaitReady(2)
		equal(w, "servers", len(w.cloud.Created()), 2)
	})
}

func TestQuotaLetsSomeRunAndTheRestWait(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.Quota = 2 })
	w.start()
	w.createBase()
	w.createPool(5)
	w.await("two to run and three to wait", func() bool {
		return w.machinesWith(v1.ReasonReady) == 2 && w.machinesWith(v1.ReasonQuotaExceeded) == 3
	})
	names := w.machineNames()
	w.advance(time.Hour, 4*time.Minute)
	atMost(w, "refusals in an hour", w.cloud.Refusals(), 20)

	w.cloud.Set(func(d *simcore.Dials) { d.Quota = 0 })
	w.editPool(func(pool *v1.MachineDeployment) { model.Annotate(pool, v1.AnnotationRetry, "now") })
	w.awaitReady(5)
	sameNames(w, "Machines", w.machineNames(), names)
}

func TestAtMostTenCreatesAreOpenUntilOneRuns(t *testing.T) {
	w := newWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = 5 * time.Minute })
	w.start()
	w.createBase()
	w.createPool(14)
	w.await("ten servers", func() bool { return len(w.cloud.Created()) >= 10 })
	w.advance(time.Minute, 10*time.Second)
	equal(w, "servers before one has run", len(w.cloud.Created()), 10)
	w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Second })
	w.clock.Jump(4 * time.Minute)
	w.awaitReady(14)
}

func TestStoppedServerShowsAndComesBack(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.up(1)
		name := w.machineNames()[0]
		for _, step := range []struct {
			stopped bool
			reason  string
		}{{true, v1.ReasonInstanceStopped}, {false, v1.ReasonReady}} {
			w.cloud.Meddle(w.server(name).ID, func(s *simcore.Server) { s.Stopped = step.stopped })
			w.clock.Jump(30 * time.Second)
			w.awaitMachineReason(name, step.reason)
			equal(w, "phase", get[v1.Machine](w, name).Status.Phase, v1.PhaseJoined)
		}
		equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
	})
}

func TestTwoDroversShareOneAccount(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		other := newWorldOn(w.TB, w.on)
		other.endpoint = w.endpoint
		for _, each := range []*world{w, other} {
			each.start()
			each.createBase()
			edit(each, accountName, func(a *v1.CloudAccount) { a.Spec.Orphans = v1.OrphanPolicy{Policy: v1.OrphanDelete, GracePeriod: "0s"} })
			each.createPool(3)
		}
		w.awaitReady(3)
		other.awaitReady(3)
		equal(w, "servers", len(w.cloud.Created()), 6)

		w.delete(w.pool())
		w.await("the first pool to be gone", func() bool { return find[v1.MachineDeployment](w, poolName) == nil })
		w.nextListing()
		other.nextListing()
		var left []string
		for _, server := range w.cloud.Live() {
			left = append(left, server.Name)
		}
		sameNames(w, "servers", left, other.machineNames())
	})
}

func TestRejectedTokenThenDelete(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.start()
		w.createAccount("a-token-that-was-never-valid")
		w.createLocalCluster()
		w.createPool(3)
		w.awaitPoolReason(v1.ReasonUnauthorized, "CloudAccount "+accountName)
		w.deletePool()
		equal(w, "creates", w.cloud.Calls(simcore.OpCreate), 0)
	})
}

func TestLockedDeleteIsTriedAgain(t *testing.T) {
	onEveryCloud(t, func(w *world) {
		w.up(1)
		w.cloud.Set(func(d *simcore.Dials) { d.Locked = true })
		w.scale(0)
		w.awaitPoolReason(v1.ReasonCloudUnavailable, "refused to delete")
		w.advance(10*time.Minute, time.Minute)
		atMost(w, "deletes in ten minutes", w.cloud.Calls(simcore.OpDelete), 20)
		w.cloud.Set(func(d *simcore.Dials) { d.Locked = false })
		w.awaitSkipping(20*time.Second, "the Machine to go", func() bool { return len(w.machines()) == 0 })
		w.wantNothingLeft()
	})
}

func TestSecondInstanceWithOneIDIsRemoved(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	twin := w.cloud.Created()[0]
	twin.ID, twin.Created, twin.Image = w.cloud.NewUUID(), time.Time{}, lab.BrokenImage
	w.cloud.Plant(twin)
	w.awaitSkipping(30*time.Second, "the twin to be deleted", func() bool { return !w.cloud.Ledger()[1].Gone.IsZero() })
	equal(w, "the bound server survives", len(w.cloud.Live()), 1)
	w.await("it to be reported", func() bool { return strings.Contains(w.kubectl("", "get", "events"), "DeletingExtraInstance") })
}

func TestCopiedManifestCanDeleteNothing(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	solo := w.createLoneMachine("solo")
	w.awaitMachineReason(solo, v1.ReasonReady)
	original := get[v1.Machine](w, solo)
	for name, test := range map[string]struct {
		strip  func(*v1.MachineSpec)
		reason string
	}{
		"whole":       {func(*v1.MachineSpec) {}, v1.ReasonDuplicateIdentity},
		"without-id":  {func(s *v1.MachineSpec) { s.ID = "" }, v1.ReasonDuplicateIdentity},
		"provider-id": {func(s *v1.MachineSpec) { s.ID, s.Attempt = "", nil }, v1.ReasonInstanceNotOwned},
	} {
		duplicate := &v1.Machine{ObjectMeta: w.meta(name), Spec: *original.Spec.DeepCopy()}
		duplicate.Annotations, duplicate.Finalizers = original.Annotations, original.Finalizers
		test.strip(&duplicate.Spec)
		w.create(duplicate)
		w.awaitMachineReason(name, test.reason)
		w.delete(duplicate)
		w.await("the copy to go", func() bool { return find[v1.Machine](w, name) == nil })
	}
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 1)
	equal(w, "the Node survives", w.node(solo) != nil, true)
	w.delete(original)
	w.await("the original to go", func() bool { return len(w.machines()) == 0 })
	w.wantNothingLeft()
}

func TestAtRestOnlyListingsHappen(t *testing.T) {
	w := newWorld(t)
	w.up(3)
	w.await("the cluster to count them", func() bool { return get[v1.WorkloadCluster](w, clusterName).Status.ReadyMachines == 3 })
	w.advance(2*time.Minute, 20*time.Second)
	versions := func() string {
		return w.kubectl("", "get", "drover", "--output", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	before, calls, listings := versions(), w.cloud.Calls(), w.cloud.Calls(simcore.OpList)
	w.advance(5*time.Minute, 30*time.Second)
	w.restart()
	w.await("the new controller to list", func() bool { return w.cloud.Calls(simcore.OpIdentity) == 2 })
	w.advance(5*time.Minute, 30*time.Second)
	equal(w, "resource versions", versions(), before)
	equal(w, "calls other than listings", w.cloud.Calls()-calls-(w.cloud.Calls(simcore.OpList)-listings), 1)
}

func TestBareMetalJoinsItsVPC(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, vultrMetal)
	w.up(1, func(pool *v1.MachineDeployment) {
		pool.Spec.Template.Spec.Instance.Vultr.VPCs = map[string]v1.CloudNames{"ewr": {"vpc-1"}}
	})
	server := w.cloud.Created()[0]
	sameNames(w, "VPCs", server.Networks, []string{"vpc-1"})
	equal(w, "the label that Vultr's controller manager needs", w.node(server.Name).Labels["vultr.com/baremetal"], "true")
}
