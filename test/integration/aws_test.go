package integration

import (
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/simcore"
)

var awsCloud = testCloud{
	name: "aws", provider: v1.ProviderAWS, api: awssim.New, noImage: "InvalidAMIID.NotFound", replays: true,
	secret: func(token string) map[string]string {
		return map[string]string{"AWS_ACCESS_KEY_ID": token, "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "eu-west-1"}
	},
	instance: v1.Instance{Types: []string{"m7i.large"}, Zones: []string{"eu-west-1a"}, Image: "ami-12345678"},
}

func newAWSWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorldOn(t, awsCloud)
}

func withCapacity(types ...v1.CapacityType) func(*v1.MachineDeployment) {
	return func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.CapacityTypes = types }
}

func TestSpotSellsOutAndReturns(t *testing.T) {
	w := newAWSWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.NoSpot = true })
	w.start()
	w.createBase()
	w.createPool(3, withCapacity(v1.Spot))
	w.await("all to wait", func() bool { return w.machinesWith(v1.ReasonInsufficientCapacity) == 3 })
	names := w.machineNames()
	w.advance(40*time.Minute, 4*time.Minute)
	w.cloud.Set(func(d *simcore.Dials) { d.NoSpot = false })
	w.clock.Jump(2 * time.Minute)
	w.awaitReady(3)
	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "an on-demand server", slices.ContainsFunc(w.cloud.Created(), func(s simcore.Server) bool { return !s.Spot }), false)
}

func TestSpotFallsBackToOnDemand(t *testing.T) {
	w := newAWSWorld(t)
	w.cloud.Set(func(d *simcore.Dials) { d.NoSpot = true })
	w.up(2, withCapacity(v1.Spot, v1.OnDemand))
	equal(w, "creates, of which only the first was for Spot", w.cloud.Calls(simcore.OpCreate), 3)
}

func TestInterruptedMachinesAreReplacedAtOnce(t *testing.T) {
	t.Parallel()
	warn := func(notice string) func(*simcore.Server) { return func(s *simcore.Server) { s.Notice = notice } }
	for name, test := range map[string]struct {
		event func(*simcore.Server)
		queue bool
		await func(w *world, what string, holds func() bool)
	}{
		"queue":       {warn(awssim.QueuedNotice), true, (*world).await},
		"spot status": {warn(awssim.SpotNotice), false, (*world).await},
		"retirement":  {warn(awssim.Retirement), false, (*world).await},
		"no warning":  {func(s *simcore.Server) { s.Gone, s.Ended = s.Created, "Server.SpotInstanceTermination" }, false, (*world).awaitAbsence},
	} {
		t.Run(name, func(t *testing.T) {
			w := newAWSWorld(t)
			w.createBase()
			if test.queue {
				edit(w, accountName, func(a *v1.CloudAccount) { a.Spec.AWS = &v1.AWSAccount{InterruptionQueueURL: w.endpoint + "/1/drover"} })
			}
			w.start()
			w.createPool(2, withCapacity(v1.Spot))
			w.awaitReady(2)
			// The old servers stay, as in a slow drain: their successors must not wait for them.
			w.cloud.Set(func(d *simcore.Dials) { d.Locked = true })
			w.nextListing()
			began := w.clock.Now()
			for _, server := range w.cloud.Created() {
				w.cloud.Meddle(server.ID, test.event)
			}
			if !test.queue {
				w.clock.Jump(30 * time.Second)
			}
			test.await(w, "both successors", func() bool { return len(w.cloud.Created()) == 4 })
			t.Logf("the first successor was requested after %s", w.cloud.Created()[2].Created.Sub(began))
			w.cloud.Set(func(d *simcore.Dials) { d.Locked = false })
			w.awaitSkipping(5*time.Second, "the pool to be whole", func() bool { return w.poolIsReady(2) && len(w.cloud.Live()) == 2 })
			status := w.pool().Status
			equal(w, "failures toward the backoff", status.ReplaceBackoff.Failures, 0)
			equal(w, "the last failure", status.LastFailures[0].Reason, v1.ReasonInstanceInterrupted)
		})
	}
}

func TestLostCreateIsReplayedWithItsToken(t *testing.T) {
	w := newAWSWorld(t)
	w.cloud.Set(func(d *simcore.Dials) {
		d.Intercept = func(call simcore.Call) simcore.Fault {
			switch {
			case call.Op == simcore.OpCreate:
				return simcore.LoseRequest
			case call.Op == simcore.OpReplay && call.Number == 1:
				// A refused replay proves nothing about the first create, so no new attempt may follow it.
				return simcore.Throttle
			default:
				return simcore.NoFault
			}
		}
	})
	w.start()
	w.createBase()
	w.createPool(1)
	w.awaitSkipping(5*time.Second, "the pool to be Ready", func() bool { return w.poolIsReady(1) })
	equal(w, "attempts", w.machines()[0].Spec.Attempt.Number, 1)
	equal(w, "replays", w.cloud.Calls(simcore.OpReplay), 2)
}
