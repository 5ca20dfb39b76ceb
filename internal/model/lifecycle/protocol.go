package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/launch"
)

// This file and teardown.go are the create protocol, as pure functions. docs/architecture.md gives the
// reason for each rule.

// lookupAfter is how long a new instance may be missing from listings before it is asked for by id.
const lookupAfter = 5 * time.Second

// unknownAttempt is the id recorded for a create that a restored Machine may or may not have sent.
const unknownAttempt = "unknown"

// Step is what to do next about a Machine's instance.
type Step struct {
	// Record and ProviderID are to be written to the spec, before anything else is decided.
	Record     *v1.Attempt
	ProviderID string

	// Create is true if nothing in the protocol stands against a new attempt.
	Create bool
	// Replay is true if the recorded attempt's create is to be sent again.
	Replay          bool
	Lookup, Destroy []string
	Lost            bool
	// Done is true when a deleted Machine has nothing left in the cloud, and Remember if that may yet change.
	Done, Remember bool
	// Gone is true once its own instance is, though duplicates may be left.
	Gone bool

	// Verdict is what the cloud says of the instance, and Instance is the Machine's own if it is in sight.
	Verdict  model.Verdict
	Instance *cloud.Instance
	FastPoll bool
	Wake     time.Time
}

func (s *Objects) attempt() *v1.Attempt { return s.Machine.Spec.Attempt }

func (s *Objects) is(outcomes ...v1.Outcome) bool {
	return s.attempt() != nil && slices.Contains(outcomes, s.attempt().Outcome)
}

func (s *Objects) restored() bool { return !s.restoredAt().IsZero() }

func (s *Objects) deadline() time.Time { return s.attempt().Time.Add(s.settle()) }

// amend returns the step that records an outcome for the current attempt.
func (s *Snapshot) amend(outcome v1.Outcome, instanceID string, cause model.Cause) Step {
	attempt := *s.attempt()
	attempt.Outcome, attempt.InstanceID = outcome, cmp.Or(attempt.InstanceID, instanceID)
	attempt.Reason, attempt.Message = cause.Reason, cause.Message
	return Step{Record: &attempt}
}

// notOurs says why an instance that carries the Machine's id is none that its creates made, or returns "".
func (s *Snapshot) notOurs(seen inventory.Observation) string {
	switch attempt := s.attempt(); {
	case seen.BoundTo != "":
		return "it is the server of Machine " + seen.BoundTo
	case attempt == nil || attempt.InstanceID == "":
		return ""
	case seen.Instance.Owner.Attempt == string(attempt.ID) && seen.Instance.Name != s.Machine.Name:
		// One attempt makes one instance, under the Machine's name.
		return "it has another name, so the tags were copied onto it"
	case seen.Instance.Owner.Attempt == string(attempt.ID) && s.View.Bound.Instance != nil && s.View.Bound.Instance.Name != s.Machine.Name:
		return "it has the Machine's name and the bound instance has another, so it may be the original"
	case slices.Contains(inventory.Retained(s.Account), seen.ID):
		return "it was retained"
	default:
		return ""
	}
}

// kept reports those instances.
func (s *Snapshot) kept() (kept []v1.Duplicate) {
	for _, seen := range s.View.Tagged {
		if why := s.notOurs(seen); why != "" {
			kept = append(kept, v1.Duplicate{InstanceID: seen.ID, Message: why})
		}
	}
	slices.SortFunc(kept, func(a, b v1.Duplicate) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return kept
}

// tagged returns the instances, other than the accepted one, that are this Machine's by their tags.
// A user can give two Machines of different clusters one id, so the cluster or the attempt must match too.
func (s *Snapshot) tagged() []*cloud.Instance {
	var ours []*cloud.Instance
	for _, seen := range slices.Concat(s.View.Tagged, []inventory.Observation{s.View.Bound}) {
		instance := seen.Instance
		if instance == nil || instance.Owner.Machine != string(s.Machine.Spec.ID) || (s.attempt() != nil && instance.ID == s.attempt().InstanceID) || s.notOurs(seen) != "" {
			continue
		}
		if (s.clusterID() != "" && instance.Owner.Cluster == s.clusterID()) || (s.attempt() != nil && instance.Owner.Attempt == string(s.attempt().ID)) {
			ours = append(ours, instance)
		}
	}
	// A Machine that has lost its record binds the first, and one of another name may only have been given the tags.
	rank := func(instance *cloud.Instance) int {
		if instance.Name == s.Machine.Name {
			return 0
		}
		return 1
	}
	slices.SortFunc(ours, func(a, b *cloud.Instance) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID)) })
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

// decideLive returns the next step for a Machine that is not being deleted.
func decideLive(s *Snapshot) Step {
	if next, found := recordOutcome(s); found {
		return next
	}
	if next, blocked := unlisted(s); blocked {
		return next
	}
	switch {
	case s.attempt() == nil || s.is(v1.OutcomeRefused):
		return withoutInstance(s)
	case s.is(v1.OutcomeSending, v1.OutcomeUnknown):
		return unsettled(s)
	case s.is(v1.OutcomeDiscarding):
		return discarding(s)
	case s.is(v1.OutcomeAbandoned):
		return abandoned(s)
	default:
		return accepted(s)
	}
}

// recordOutcome writes down what this process knows of the create. That needs no look at the cloud.
func recordOutcome(s *Snapshot) (Step, bool) {
	if !s.is(v1.OutcomeSending, v1.OutcomeUnknown) {
		return Step{}, false
	}
	sent := s.View.Sent
	ours := sent.AttemptID == string(s.attempt().ID)
	unknown := func(why string) (Step, bool) {
		return s.amend(v1.OutcomeUnknown, "", model.Cause{Reason: v1.ReasonCreateUnsettled, Message: why}), s.is(v1.OutcomeSending)
	}
	switch {
	case !ours:
		return unknown("the controller that recorded it stopped before it recorded an outcome")
	case !sent.Done:
		return Step{}, false
	case sent.Failure == nil:
		return s.amend(v1.OutcomeAccepted, sent.InstanceID, model.Cause{}), true
	case sent.Failure.Refused:
		return s.amend(v1.OutcomeRefused, "", model.Cause{Reason: sent.Failure.Class.Reason(), Message: sent.Failure.Message}), true
	default:
		return unknown(sent.Failure.Message)
	}
}

// unlisted is the step while the inventory cannot be believed: nothing, as unknown is not absent.
func unlisted(s *Snapshot) (Step, bool) {
	problem := s.View.Problem
	if problem.None() && s.Machine.Launched() && s.attempt() != nil && !s.View.Is(s.attempt().Account) {
		problem = model.Cause{Reason: v1.ReasonAccountChanged, Message: "the credentials are for another cloud account than the one that holds this Machine's instance"}
	}
	cause := problem.Via(v1.KindCloudAccount, s.Machine.Spec.AccountName)
	switch {
	case problem.None():
		return Step{}, false
	case s.View.Pending, s.View.Overdue, s.View.Recent && s.Machine.Spec.ProviderID != "":
		return Step{}, true
	case s.Machine.Launched():
		return Step{Verdict: cause.Unknown()}, true
	default:
		return Step{Verdict: cause.False()}, true
	}
}

func withoutInstance(s *Snapshot) Step {
	found := s.tagged()
	for _, instance := range found {
		if usable(instance) && s.fitsProviderID(instance) {
			return s.adopt(instance)
		}
	}
	switch {
	case !s.View.Fresh:
		return Step{FastPoll: true}
	case s.Machine.Spec.ProviderID != "":
		return notOwned("spec.providerID was set by hand, and no instance with that id carries this Machine's id")
	case len(found) > 0:
		return Step{Destroy: idsOf(found), FastPoll: true, Verdict: model.False(v1.ReasonWaitingToCreate, "removing the remains of an earlier attempt")}
	case s.restored():
		return awaitRestored(s)
	default:
		return Step{Create: true}
	}
}

func usable(instance *cloud.Instance) bool {
	return instance.State != cloud.Failed && instance.State != cloud.Deleting && instance.Owner.Attempt != ""
}

func (s *Snapshot) fitsProviderID(instance *cloud.Instance) bool {
	set := s.Machine.Spec.ProviderID
	return set == "" || cloud.NormalizeProviderID(set) == cloud.NormalizeProviderID(s.View.Driver.ProviderID(instance.ID, instance.Zone))
}

func notOwned(why string) Step {
	return Step{Verdict: model.False(v1.ReasonInstanceNotOwned, why+"; Drover will not touch that instance")}
}

// adopt binds an instance that carries the Machine's id but that the record does not lead to.
func (s *Snapshot) adopt(instance *cloud.Instance) Step {
	if m := s.Machine; instance.Created.IsZero() && !s.State.Reachable() && m.Spec.Bootstrap.ExpectsNode() && !model.Deleting(m) && !s.restored() && !s.clusterOver() {
		// Only its Node can say how old it is.
		return Step{Verdict: s.State.Unreachable(m.Spec.ClusterName).False()}
	}
	// Listings do not all tell capacity types apart, so the preferred one is assumed.
	placement := v1.Placement{Type: instance.Type, Zone: instance.Zone, CapacityType: v1.OnDemand}
	if preferred := s.Machine.Spec.Instance.CapacityTypes; len(preferred) > 0 {
		placement.CapacityType = preferred[0]
	}
	// Its Node may have joined already, and is linked only if it is newer than the attempt.
	began := model.Earliest(instance.Created, s.Now)
	if node := s.Named; instance.Created.IsZero() && node != nil && !node.CreationTimestamp.Before(&s.Machine.CreationTimestamp) {
		began = model.Earliest(began, node.CreationTimestamp.Time)
	}
	return Step{Record: &v1.Attempt{
		Number: launch.NextNumber(s.Machine), ID: v1.ID(instance.Owner.Attempt), Time: *model.MicroTime(began),
		Placement: placement, Account: s.View.Identity, Outcome: v1.OutcomeAccepted, InstanceID: instance.ID,
	}}
}

// awaitRestored treats a restored Machine without an instance as Unknown: a create may have followed the backup.
func awaitRestored(s *Snapshot) Step {
	deadline := s.restoredAt().Add(s.settle())
	if s.Now.Before(deadline) {
		return Step{FastPoll: true, Wake: deadline, Verdict: model.Unknown(v1.ReasonRestored,
			"restored from a backup taken before it had an instance; waiting for one with its id until "+model.Timestamp(deadline))}
	}
	return Step{Record: &v1.Attempt{
		Number: launch.NextNumber(s.Machine), ID: unknownAttempt, Time: *model.MicroTime(s.Now), Account: s.View.Identity,
		Outcome: v1.OutcomeAbandoned, Reason: v1.ReasonCreateUnconfirmed,
		Message: "restored from a backup without an instance, and none with its id showed up",
	}}
}

// underWay reports whether this process is waiting for the cloud's reply to the attempt's create.
func (s *Snapshot) underWay() bool {
	return s.View.Sent.AttemptID == string(s.attempt().ID) && !s.View.Sent.Done
}

// unsettled waits for the instance of a create that may have worked. It never makes another attempt.
func unsettled(s *Snapshot) Step {
	attempt, found := s.attempt(), s.tagged()
	if i := slices.IndexFunc(found, func(instance *cloud.Instance) bool { return instance.Owner.Attempt == string(attempt.ID) }); i >= 0 {
		return s.amend(v1.OutcomeAccepted, found[i].ID, model.Cause{})
	}
	if i := slices.IndexFunc(found, usable); i >= 0 && s.restored() {
		return s.adopt(found[i])
	}
	untaggedByName := s.untaggedByName()
	if i := slices.IndexFunc(untaggedByName, s.runsNamedNode); i >= 0 {
		return s.amend(v1.OutcomeAccepted, untaggedByName[i].ID, model.Cause{})
	}
	if len(untaggedByName) > 0 && s.is(v1.OutcomeUnknown) {
		return Step{FastPoll: true, Verdict: model.Unknown(v1.ReasonCreateUnsettled, fmt.Sprintf(
			"instance %s has this Machine's name but not its tags; sending no other create, and waiting for its tags or its Node", untaggedByName[0].ID))}
	}
	deadline := model.Latest(attempt.Time.Time, s.restoredAt()).Add(s.settle())
	next := Step{FastPoll: true, Verdict: model.False(v1.ReasonCreating, "waiting for the cloud's reply to the create")}
	switch {
	case s.Now.Before(deadline):
		next.Wake = deadline
	case s.underWay():
		// The call has a timeout of its own, and its end wakes the Machine with a better answer than giving up.
	case s.View.Fresh:
		return s.abandon(attempt.Message)
	}
	if at := s.replayAt(); s.Now.Before(at) {
		next.Wake = at
	} else {
		next.Replay = !at.IsZero()
	}
	if s.View.Bound.ID != "" && s.View.Bound.Instance == nil {
		// A Node of the Machine's name points at this id. The instance's own tags must confirm it.
		next.Lookup = []string{s.View.Bound.ID}
	}
	if s.is(v1.OutcomeUnknown) {
		next.Verdict = model.Unknown(v1.ReasonCreateUnsettled, fmt.Sprintf(
			"the create may have worked (%s); sending no other, and watching for its instance until %s", attempt.Message, model.Timestamp(deadline)))
	}
	return next
}

func (s *Snapshot) abandon(why string) Step {
	return s.amend(v1.OutcomeAbandoned, "", model.Cause{Reason: v1.ReasonCreateUnconfirmed,
		Message: fmt.Sprintf("no instance showed up within %s of the create (%s); if one does, it will be deleted", s.settle(), why)})
}

func abandoned(s *Snapshot) Step {
	late := s.tagged()
	if bound := s.View.Bound; bound.Listed && bound.ID == s.attempt().InstanceID {
		late = append(late, bound.Instance)
	}
	return Step{Destroy: idsOf(late), FastPoll: len(late) > 0, Verdict: model.False(v1.ReasonCreateUnconfirmed, s.attempt().Message)}
}

func discarding(s *Snapshot) Step {
	attempt := s.attempt()
	cause := model.Cause{Reason: attempt.Reason, Message: attempt.Message}
	next, gone := s.remove(true)
	if gone {
		return s.amend(v1.OutcomeRefused, "", cause)
	}
	next.Verdict = cause.False()
	return next
}

// remove is the step toward an instance's being gone. conclusive is false while "not found" may be lag.
func (s *Snapshot) remove(conclusive bool) (next Step, gone bool) {
	seen := s.View.Bound
	next = Step{FastPoll: true, Instance: seen.Instance}
	if seen.Instance == nil && seen.Delete.Worked && seen.Missed {
		return Step{}, true
	}
	if seen.Instance == nil && conclusive && seen.Misses >= 2 {
		if next.Verdict, next.Wake = s.doubt(); next.Verdict.None() {
			return Step{}, true
		}
	}
	if seen.Instance != nil {
		next.Destroy = idsOf([]*cloud.Instance{seen.Instance})
	}
	// Paging can skip an instance, so only a lookup by id shows that it is gone.
	if !seen.Listed {
		next.Lookup = []string{seen.ID}
	}
	return next, false
}

// doubt is the verdict while an instance that lookups have missed is not taken for gone, and when that may end.
func (s *Snapshot) doubt() (model.Verdict, time.Time) {
	e := s.evidence(s.link(&s.Machine.Status))
	existed := s.Machine.Spec.ProviderID != "" || s.everSeen() || s.is(v1.OutcomeDiscarding) || len(e.Nodes) > 0
	explained := s.View.Bound.Absence != nil && s.View.Bound.Absence.Fault != "" && s.Machine.Spec.ProviderID == ""
	why, until := e.Doubt()
	if why == "" || !existed || explained || s.attempt().Reason == v1.ReasonRestored {
		return model.Verdict{}, time.Time{}
	}
	return model.Unknown(v1.ReasonInstanceUnknown, "the cloud does not show the instance, but "+why), until
}

// everSeen reports whether the cloud has shown the accepted instance.
func (s *Objects) everSeen() bool { return s.Machine.Status.SeenInstanceID == s.attempt().InstanceID }

// conclusive reports whether "not found" for the accepted instance can no longer be lag.
func (s *Objects) conclusive() bool { return s.everSeen() || !s.Now.Before(s.deadline()) }

// MayLag is the opposite of conclusive, for an attempt in any state. An instance that is being discarded has been seen.
func (s *Objects) MayLag() bool {
	return !s.is(v1.OutcomeDiscarding) && (!s.is(v1.OutcomeAccepted) || !s.conclusive())
}

// foreign reports whether the instance that the record leads to is tagged as another Machine's.
func (s *Snapshot) foreign() bool {
	instance := s.View.Bound.Instance
	if instance != nil && model.Deleting(s.Machine) && s.everSeen() && instance.Name == s.Machine.Name {
		// It has been seen with its own tags, so the others were copied onto it. Left, it would be billed for ever.
		return false
	}
	return instance != nil && instance.Owner.Machine != "" && instance.Owner.Machine != string(s.Machine.Spec.ID)
}

func accepted(s *Snapshot) Step {
	attempt, bound, instance := s.attempt(), s.View.Bound, s.View.Bound.Instance
	ran := s.Machine.Spec.ProviderID != ""
	switch {
	case s.Machine.Status.FailureReason == v1.ReasonInstanceLost:
		return lost(s)
	case s.foreign():
		return notOwned("the instance in spec.attempt carries another Machine's id")
	case !ran && instance != nil && instance.State == cloud.Failed:
		return s.amend(v1.OutcomeDiscarding, "", model.Cause{Reason: instance.Fault.Reason(), Message: "the instance failed before it ran: " + instance.Detail})
	case !ran && (len(s.Claiming) > 0 || (instance != nil && instance.State == cloud.Running)):
		return Step{ProviderID: s.View.Driver.ProviderID(attempt.InstanceID, attempt.Placement.Zone)}
	case instance == nil:
		return missing(s)
	}
	next := Step{Instance: instance, Verdict: describe(instance), FastPoll: !ran || instance.State == cloud.Starting || instance.State == cloud.Deleting}
	if !ran && instance.State == cloud.Stopped {
		// Some clouds show a server as off until its first boot.
		next.Verdict = model.False(v1.ReasonInstanceStarting, fmt.Sprintf("the instance has not started yet (the cloud says: %s)", instance.Detail))
	}
	if until := underRepair(s.Machine.Status.Repair, instance); s.Now.Before(until) {
		next.FastPoll, next.Wake = true, until
	}
	if !bound.Listed {
		next.Lookup = []string{bound.ID}
	}
	if ran {
		// Only now can no stale view take a later attempt's instance for a duplicate.
		next.Destroy = idsOf(s.tagged())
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

func missing(s *Snapshot) Step {
	bound, ran := s.View.Bound, s.Machine.Spec.ProviderID != ""
	next := Step{FastPoll: true, Lookup: []string{bound.ID}}
	switch {
	case bound.Misses >= 2 && !ran && s.restored() && len(s.tagged()) > 0:
		return s.amend(v1.OutcomeDiscarding, "", model.Cause{Reason: v1.ReasonRestored, Message: "a later attempt took this one's place after the backup"})
	case !ran && bound.Absence != nil && bound.Absence.Fault != "":
		return s.amend(v1.OutcomeDiscarding, "", model.Cause{Reason: bound.Absence.Fault.Reason(), Message: "the instance failed before it ran: " + bound.Absence.Message})
	case !s.conclusive():
		next.Verdict, next.Wake = model.False(v1.ReasonInstanceStarting, "the cloud accepted the create, and does not show the instance yet"), s.deadline()
		if first := s.attempt().Time.Add(lookupAfter); s.View.Listed.Before(first) {
			// A large account is listed rarely, and asking for each new instance meanwhile would double its calls.
			next.Lookup, next.Wake = nil, model.Earliest(model.Latest(first, s.Now.Add(lookupAfter/2)), next.Wake)
		}
	case bound.Misses >= 2 && !ran && !s.everSeen():
		return s.abandon("the cloud had accepted it")
	case bound.Misses >= 2:
		if next.Verdict, next.Wake = s.doubt(); next.Verdict.None() {
			return lost(s)
		}
	case bound.Missed:
		next.Verdict = model.Unknown(v1.ReasonInstanceUnknown, "the cloud does not show the instance; confirming that it is gone")
	}
	return next
}

func lost(s *Snapshot) Step {
	return Step{Lost: true, Verdict: model.False(v1.ReasonInstanceLost,
		fmt.Sprintf("instance %s no longer exists, as two lookups confirmed; Drover did not delete it", s.attempt().InstanceID))}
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
	case cloud.Stopping, cloud.Stopped:
		return model.False(v1.ReasonInstanceStopped, "the instance is stopped"+says)
	case cloud.Failed:
		return model.False(v1.ReasonInstanceFailed, "the instance has failed"+says)
	case cloud.Deleting:
		return model.False(v1.ReasonInstanceStopped, "the instance is being deleted, not by Drover"+says)
	default:
		return model.Unknown(v1.ReasonInstanceUnknown, "the instance's state is not known"+says)
	}
}
