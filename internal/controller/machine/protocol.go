package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/runtime/account"
)

// This file and teardown.go are the create protocol, as pure functions. docs/architecture.md gives the
// reason for each rule.

// lookupAfter is how long a new instance may be missing from listings before it is asked for by id.
const lookupAfter = 5 * time.Second

// unknownAttempt is the id recorded for a create that a restored Machine may or may not have sent.
const unknownAttempt = "unknown"

// facts is all that the protocol decides on.
type facts struct {
	now     time.Time
	machine *v1.Machine
	view    *account.View
	settle  time.Duration
	// clusterID is empty while the cluster's object is missing.
	clusterID string
	// restoredAt is set while the Machine's record may be older than the truth.
	restoredAt time.Time
	// nodeAppeared is true if a Node has the provider id of the accepted instance.
	nodeAppeared bool
	// namedNode is the Node of the Machine's name, if there is one and the outcome is Unknown.
	namedNode *corev1.Node
}

// step is what to do next about a Machine's instance.
type step struct {
	// record and providerID are to be written to the spec, before anything else is decided.
	record     *v1.Attempt
	providerID string
	// create is true if nothing in the protocol stands against a new attempt.
	create bool
	// replay is true if the recorded attempt's create is to be sent again.
	replay          bool
	lookup, destroy []string
	lost            bool
	// done is true when a deleted Machine has nothing left in the cloud, and remember if that may yet change.
	done, remember bool

	// verdict is InstanceReady, and instance is the Machine's own if it is in sight.
	verdict  model.Verdict
	instance *cloud.Instance
	fastPoll bool
	wake     time.Time
}

func (f facts) attempt() *v1.Attempt { return f.machine.Spec.Attempt }

func (f facts) is(outcomes ...v1.Outcome) bool {
	return f.attempt() != nil && slices.Contains(outcomes, f.attempt().Outcome)
}

func (f facts) restored() bool { return !f.restoredAt.IsZero() }

func (f facts) deadline() time.Time { return f.attempt().Time.Add(f.settle) }

// amend returns the step that records an outcome for the current attempt.
func (f facts) amend(outcome v1.Outcome, instanceID string, cause model.Cause) step {
	attempt := *f.attempt()
	attempt.Outcome, attempt.InstanceID = outcome, cmp.Or(attempt.InstanceID, instanceID)
	attempt.Reason, attempt.Message = cause.Reason, cause.Message
	return step{record: &attempt}
}

// tagged returns the instances, other than the accepted one, that are this Machine's by their tags.
// A user can give two Machines of different clusters one id, so the cluster or the attempt must match too.
func (f facts) tagged() []*cloud.Instance {
	var ours []*cloud.Instance
	for _, seen := range slices.Concat(f.view.Tagged, []account.Observation{f.view.Bound}) {
		instance := seen.Instance
		if instance == nil || instance.Owner.Machine != string(f.machine.Spec.ID) || (f.attempt() != nil && instance.ID == f.attempt().InstanceID) {
			continue
		}
		if (f.clusterID != "" && instance.Owner.Cluster == f.clusterID) || (f.attempt() != nil && instance.Owner.Attempt == string(f.attempt().ID)) {
			ours = append(ours, instance)
		}
	}
	slices.SortFunc(ours, func(a, b *cloud.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return ours
}

func idsOf(instances []*cloud.Instance) []string {
	var ids []string
	for _, instance := range instances {
		if instance.State != cloud.Deleting || instance.Remains {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// decide returns the next step for a Machine that is not being deleted.
func decide(f facts) step {
	if next, found := recordOutcome(f); found {
		return next
	}
	if next, blind := blinded(f); blind {
		return next
	}
	switch {
	case f.attempt() == nil || f.is(v1.OutcomeRefused):
		return withoutInstance(f)
	case f.is(v1.OutcomeSending, v1.OutcomeUnknown):
		return unsettled(f)
	case f.is(v1.OutcomeDiscarding):
		return discarding(f)
	case f.is(v1.OutcomeAbandoned):
		return abandoned(f)
	default:
		return accepted(f)
	}
}

// recordOutcome writes down what this process knows of the create. That needs no look at the cloud.
func recordOutcome(f facts) (step, bool) {
	if !f.is(v1.OutcomeSending, v1.OutcomeUnknown) {
		return step{}, false
	}
	sent := f.view.Sent
	ours := sent.AttemptID == string(f.attempt().ID)
	unknown := func(why string) (step, bool) {
		return f.amend(v1.OutcomeUnknown, "", model.Cause{Reason: v1.ReasonCreateUnsettled, Message: why}), f.is(v1.OutcomeSending)
	}
	switch {
	case !ours:
		return unknown("the controller that recorded it stopped before it recorded an outcome")
	case !sent.Done:
		return step{}, false
	case sent.Failure == nil:
		return f.amend(v1.OutcomeAccepted, sent.InstanceID, model.Cause{}), true
	case sent.Failure.Refused:
		return f.amend(v1.OutcomeRefused, "", model.Cause{Reason: sent.Failure.Class.Reason(), Message: sent.Failure.Message}), true
	default:
		return unknown(sent.Failure.Message)
	}
}

// blinded is the step while the inventory cannot be believed: nothing, as unknown is not absent.
func blinded(f facts) (step, bool) {
	problem := f.view.Problem
	if problem.None() && f.machine.Launched() && f.attempt() != nil && !f.view.Is(f.attempt().Account) {
		problem = model.Cause{Reason: v1.ReasonAccountChanged, Message: "the credentials are for another cloud account than the one that holds this Machine's instance"}
	}
	cause := problem.Via(v1.KindCloudAccount, f.machine.Spec.AccountName)
	switch {
	case problem.None():
		return step{}, false
	case f.view.Pending, f.view.Recent && f.machine.Spec.ProviderID != "":
		return step{}, true
	case f.machine.Launched():
		return step{verdict: cause.Unknown()}, true
	default:
		return step{verdict: cause.False()}, true
	}
}

func withoutInstance(f facts) step {
	found := f.tagged()
	for _, instance := range found {
		if usable(instance) && f.fitsProviderID(instance) {
			return f.adopt(instance)
		}
	}
	switch {
	case !f.view.Fresh:
		return step{fastPoll: true}
	case f.machine.Spec.ProviderID != "":
		return notOwned("spec.providerID was set by hand, and no instance with that id carries this Machine's id")
	case len(found) > 0:
		return step{destroy: idsOf(found), fastPoll: true, verdict: model.False(v1.ReasonWaitingToCreate, "removing the remains of an earlier attempt")}
	case f.restored():
		return awaitRestored(f)
	default:
		return step{create: true}
	}
}

func usable(instance *cloud.Instance) bool {
	return instance.State != cloud.Failed && instance.State != cloud.Deleting && instance.Owner.Attempt != ""
}

func (f facts) fitsProviderID(instance *cloud.Instance) bool {
	set := f.machine.Spec.ProviderID
	return set == "" || cloud.NormalizeProviderID(set) == cloud.NormalizeProviderID(f.view.Driver.ProviderID(instance.ID, instance.Zone))
}

func notOwned(why string) step {
	return step{verdict: model.False(v1.ReasonInstanceNotOwned, why+"; Drover will not touch that instance")}
}

// adopt binds an instance that carries the Machine's id but that the record does not lead to.
func (f facts) adopt(instance *cloud.Instance) step {
	// Listings do not all tell capacity types apart, so the preferred one is assumed.
	placement := v1.Placement{Type: instance.Type, Zone: instance.Zone, CapacityType: v1.OnDemand}
	if preferred := f.machine.Spec.Instance.CapacityTypes; len(preferred) > 0 {
		placement.CapacityType = preferred[0]
	}
	// Its Node may have joined already, and is linked only if it is newer than the attempt.
	began := model.Earliest(instance.Created, f.now)
	return step{record: &v1.Attempt{
		Number: launch.NextNumber(f.machine), ID: v1.ID(instance.Owner.Attempt), Time: *model.MicroTime(began),
		Placement: placement, Account: f.view.Identity, Outcome: v1.OutcomeAccepted, InstanceID: instance.ID,
	}}
}

// awaitRestored treats a restored Machine without an instance as Unknown: a create may have followed the backup.
func awaitRestored(f facts) step {
	deadline := f.restoredAt.Add(f.settle)
	if f.now.Before(deadline) {
		return step{fastPoll: true, wake: deadline, verdict: model.Unknown(v1.ReasonRestored,
			"restored from a backup taken before it had an instance; waiting for one with its id until "+model.Timestamp(deadline))}
	}
	return step{record: &v1.Attempt{
		Number: launch.NextNumber(f.machine), ID: unknownAttempt, Time: *model.MicroTime(f.now), Account: f.view.Identity,
		Outcome: v1.OutcomeAbandoned, Reason: v1.ReasonCreateUnconfirmed,
		Message: "restored from a backup without an instance, and none with its id showed up",
	}}
}

// underWay reports whether this process is waiting for the cloud's reply to the attempt's create.
func (f facts) underWay() bool {
	return f.view.Sent.AttemptID == string(f.attempt().ID) && !f.view.Sent.Done
}

// unsettled waits for the instance of a create that may have worked. It never makes another attempt.
func unsettled(f facts) step {
	attempt, found := f.attempt(), f.tagged()
	if i := slices.IndexFunc(found, func(instance *cloud.Instance) bool { return instance.Owner.Attempt == string(attempt.ID) }); i >= 0 {
		return f.amend(v1.OutcomeAccepted, found[i].ID, model.Cause{})
	}
	if i := slices.IndexFunc(found, usable); i >= 0 && f.restored() {
		return f.adopt(found[i])
	}
	namesakes := f.namesakes()
	if i := slices.IndexFunc(namesakes, f.runsNamedNode); i >= 0 {
		return f.amend(v1.OutcomeAccepted, namesakes[i].ID, model.Cause{})
	}
	if len(namesakes) > 0 && f.is(v1.OutcomeUnknown) {
		return step{fastPoll: true, verdict: model.Unknown(v1.ReasonCreateUnsettled, fmt.Sprintf(
			"instance %s has this Machine's name but not its tags; sending no other create, and waiting for its tags or its Node", namesakes[0].ID))}
	}
	deadline := model.Latest(attempt.Time.Time, f.restoredAt).Add(f.settle)
	next := step{fastPoll: true, verdict: model.False(v1.ReasonCreating, "waiting for the cloud's reply to the create")}
	switch {
	case f.now.Before(deadline):
		next.wake = deadline
	case f.underWay():
		// The call has a timeout of its own, and its end wakes the Machine with a better answer than giving up.
	case f.view.Fresh:
		return f.abandon(attempt.Message)
	}
	if at := f.replayAt(); f.now.Before(at) {
		next.wake = at
	} else {
		next.replay = !at.IsZero()
	}
	if f.view.Bound.ID != "" && f.view.Bound.Instance == nil {
		// A Node of the Machine's name points at this id. The instance's own tags must confirm it.
		next.lookup = []string{f.view.Bound.ID}
	}
	if f.is(v1.OutcomeUnknown) {
		next.verdict = model.Unknown(v1.ReasonCreateUnsettled, fmt.Sprintf(
			"the create may have worked (%s); sending no other, and watching for its instance until %s", attempt.Message, model.Timestamp(deadline)))
	}
	return next
}

func (f facts) abandon(why string) step {
	return f.amend(v1.OutcomeAbandoned, "", model.Cause{Reason: v1.ReasonCreateUnconfirmed,
		Message: fmt.Sprintf("no instance showed up within %s of the create (%s); if one does, it will be deleted", f.settle, why)})
}

func abandoned(f facts) step {
	late := f.tagged()
	if bound := f.view.Bound; bound.Listed && bound.ID == f.attempt().InstanceID {
		late = append(late, bound.Instance)
	}
	return step{destroy: idsOf(late), fastPoll: len(late) > 0, verdict: model.False(v1.ReasonCreateUnconfirmed, f.attempt().Message)}
}

func discarding(f facts) step {
	attempt := f.attempt()
	cause := model.Cause{Reason: attempt.Reason, Message: attempt.Message}
	next, gone := remove(f.view.Bound, true)
	if gone {
		return f.amend(v1.OutcomeRefused, "", cause)
	}
	next.verdict = cause.False()
	return next
}

// remove is the step toward an instance's being gone. conclusive is false while "not found" may be lag.
func remove(seen account.Observation, conclusive bool) (next step, gone bool) {
	if seen.Instance == nil && ((seen.Delete.Worked && seen.Missed) || (conclusive && seen.Misses >= 2)) {
		return step{}, true
	}
	next = step{fastPoll: true, instance: seen.Instance}
	if seen.Instance != nil {
		next.destroy = idsOf([]*cloud.Instance{seen.Instance})
	}
	// Paging can skip an instance, so only a lookup by id shows that it is gone.
	if !seen.Listed {
		next.lookup = []string{seen.ID}
	}
	return next, false
}

// everSeen reports whether the cloud has shown the accepted instance.
func (f facts) everSeen() bool { return f.machine.Status.SeenInstanceID == f.attempt().InstanceID }

// conclusive reports whether "not found" for the accepted instance can no longer be lag.
func (f facts) conclusive() bool { return f.everSeen() || !f.now.Before(f.deadline()) }

// mayLag is the opposite of conclusive, for an attempt in any state. An instance that is being discarded has been seen.
func (f facts) mayLag() bool {
	return !f.is(v1.OutcomeDiscarding) && (!f.is(v1.OutcomeAccepted) || !f.conclusive())
}

// anothers reports whether the instance that the record leads to is tagged as another Machine's.
func (f facts) anothers() bool {
	instance := f.view.Bound.Instance
	return instance != nil && instance.Owner.Machine != "" && instance.Owner.Machine != string(f.machine.Spec.ID)
}

func accepted(f facts) step {
	attempt, bound, instance := f.attempt(), f.view.Bound, f.view.Bound.Instance
	ran := f.machine.Spec.ProviderID != ""
	switch {
	case f.machine.Status.FailureReason == v1.ReasonInstanceLost:
		return lost(f)
	case f.anothers():
		return notOwned("the instance in spec.attempt carries another Machine's id")
	case !ran && instance != nil && instance.State == cloud.Failed:
		return f.amend(v1.OutcomeDiscarding, "", model.Cause{Reason: instance.Fault.Reason(), Message: "the instance failed before it ran: " + instance.Detail})
	case !ran && (f.nodeAppeared || (instance != nil && instance.State == cloud.Running)):
		return step{providerID: f.view.Driver.ProviderID(attempt.InstanceID, attempt.Placement.Zone)}
	case instance == nil:
		return missing(f)
	}
	next := step{instance: instance, verdict: describe(instance), fastPoll: !ran || instance.State == cloud.Starting || instance.State == cloud.Deleting}
	if !ran && instance.State == cloud.Stopped {
		// Some clouds show a server as off until its first boot.
		next.verdict = model.False(v1.ReasonInstanceStarting, fmt.Sprintf("the instance has not started yet (the cloud says: %s)", instance.Detail))
	}
	if until := underRepair(f.machine.Status.Repair, instance); f.now.Before(until) {
		next.fastPoll, next.wake = true, until
	}
	if !bound.Listed {
		next.lookup = []string{bound.ID}
	}
	if ran {
		// Only now can no stale view take a later attempt's instance for a duplicate.
		next.destroy = idsOf(f.tagged())
	}
	return next
}

// underRepair says until when a repair needs the cloud's word fresh: just after a symptom shows, and while a
// server that was started is not seen running. A listing at rest can be older than a policy's whole timeout.
func underRepair(repair *v1.Repair, instance *cloud.Instance) time.Time {
	switch {
	case repair == nil || repair.Since == nil:
		return time.Time{}
	case repair.Rebooted != nil && instance.State != cloud.Running:
		return model.Latest(repair.Rebooted.Add(5*time.Minute), repair.Since.Add(lookupAfter))
	default:
		return repair.Since.Add(lookupAfter)
	}
}

func missing(f facts) step {
	bound, ran := f.view.Bound, f.machine.Spec.ProviderID != ""
	next := step{fastPoll: true, lookup: []string{bound.ID}}
	switch {
	case bound.Misses >= 2 && !ran && f.restored() && len(f.tagged()) > 0:
		return f.amend(v1.OutcomeDiscarding, "", model.Cause{Reason: v1.ReasonRestored, Message: "a later attempt took this one's place after the backup"})
	case !ran && bound.Absence != nil && bound.Absence.Fault != "":
		return f.amend(v1.OutcomeDiscarding, "", model.Cause{Reason: bound.Absence.Fault.Reason(), Message: "the instance failed before it ran: " + bound.Absence.Message})
	case !f.conclusive():
		next.verdict, next.wake = model.False(v1.ReasonInstanceStarting, "the cloud accepted the create, and does not show the instance yet"), f.deadline()
		if first := f.attempt().Time.Add(lookupAfter); f.view.Listed.Before(first) {
			// A large account is listed rarely, and asking for each new instance meanwhile would double its calls.
			next.lookup, next.wake = nil, model.Earliest(model.Latest(first, f.now.Add(lookupAfter/2)), next.wake)
		}
	case bound.Misses >= 2 && !ran && !f.everSeen():
		return f.abandon("the cloud had accepted it")
	case bound.Misses >= 2:
		return lost(f)
	case bound.Missed:
		next.verdict = model.Unknown(v1.ReasonInstanceUnknown, "the cloud does not show the instance; confirming that it is gone")
	}
	return next
}

func lost(f facts) step {
	return step{lost: true, verdict: model.False(v1.ReasonInstanceLost,
		fmt.Sprintf("instance %s no longer exists, as two lookups confirmed; Drover did not delete it", f.attempt().InstanceID))}
}

func describe(instance *cloud.Instance) model.Verdict {
	says := fmt.Sprintf(" (the cloud says: %s)", instance.Detail)
	switch instance.State {
	case cloud.Running:
		return model.True(v1.ReasonRunning, "")
	case cloud.Starting:
		if instance.Fault != "" {
			return model.False(v1.ReasonInstanceStarting, "the instance has not started, and the cloud will try again"+says)
		}
		return model.False(v1.ReasonInstanceStarting, "the instance is starting")
	case cloud.Stopped:
		return model.False(v1.ReasonInstanceStopped, "the instance is stopped"+says)
	case cloud.Failed:
		return model.False(v1.ReasonInstanceFailed, "the instance has failed"+says)
	case cloud.Deleting:
		return model.False(v1.ReasonInstanceStopped, "the instance is being deleted, not by Drover"+says)
	default:
		return model.Unknown(v1.ReasonInstanceUnknown, "the instance's state is not known"+says)
	}
}
