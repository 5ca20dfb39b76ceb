// Package inventory is what Drover knows of a cloud account at one moment, and what follows from that alone:
// whose account it is, which instances are orphans, and how far work on other resources has come.
package inventory

import (
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// DefaultSettleTimeout is the default of spec.createSettleTimeout.
const DefaultSettleTimeout = 10 * time.Minute

// SettleTimeout returns an account's createSettleTimeout. The account may be nil.
func SettleTimeout(account *v1.CloudAccount) time.Duration {
	if account == nil {
		return DefaultSettleTimeout
	}
	return account.Spec.CreateSettleTimeout.Or(DefaultSettleTimeout)
}

// Missing is the health of an account that does not exist.
func Missing(namespace string) Health {
	return Health{Problem: model.Cause{Reason: v1.ReasonAccountNotFound, Message: "it does not exist in namespace " + namespace}}
}

// Health says whether an account's inventory can be believed.
type Health struct {
	// Problem is set while nothing may be created, deleted or repaired on the inventory's word.
	Problem model.Cause
	// Pending is true while nothing is known yet, good or bad.
	Pending bool
	// Recent is true while the Problem may be a blip, and the last listing is still good enough for status.
	Recent bool
	// Overdue is true if the Problem is only that the next listing is late, which is no news yet.
	Overdue bool
}

// Observation is all that is known about one instance id.
type Observation struct {
	ID string
	// Instance is nil unless the last listing, or a lookup since, showed it.
	Instance *cloud.Instance
	// Listed is true if the last listing showed it.
	Listed bool
	// Missed is true if the last lookup said "not found".
	Missed bool
	// Misses counts the lookups in a row that said so and were borne out by a later listing.
	Misses int
	// MissingSince is when the first of those lookups was made.
	MissingSince time.Time
	// Looked is when the last lookup that found it was sent, and State is what that said.
	Looked time.Time
	State  cloud.State
	// BoundTo names another Machine whose record leads to it.
	BoundTo string
	// Absence is the cloud's answer to the last lookup, if that said "not found".
	Absence *cloud.Error
	// Notice is the cloud's warning that it will take the instance away.
	Notice string

	Delete, Start, Reboot, PowerOff, Disown, Configure Call
}

// Call returns the state of a call that changes the instance's power, or deletes it.
func (o Observation) Call(operation Operation) Call {
	return map[Operation]Call{Delete: o.Delete, Start: o.Start, Reboot: o.Reboot, PowerOff: o.PowerOff}[operation]
}

// View is what an account knows that bears on one Machine, at one moment.
type View struct {
	Health
	// Fresh is true if the inventory is young and began after the Machine was first followed.
	Fresh bool
	// Vanishing is true if the last listing lacks most of the instances that the account's Machines have.
	Vanishing bool
	// Listed is when the inventory began.
	Listed time.Time
	// Driver is for its pure methods. It is nil while the account is unusable.
	Driver cloud.Driver
	// Identity is that of the cloud account; Former are others that proved to be the same.
	Identity string
	Former   []string
	// Bound is the instance that was asked about by id, and Tagged are the others that carry the Machine's id.
	Bound  Observation
	Tagged []Observation
	// UntaggedByName have the Machine's name and lack its tags, on a cloud whose tags can be late.
	UntaggedByName []*cloud.Instance
	Sent           Sent
	// SawTags is true if this process has seen Bound with the Machine's id, since it began to follow the Machine.
	SawTags bool
}

// Is reports whether an identity that an attempt recorded is this account's.
func (v *View) Is(identity string) bool {
	return identity == v.Identity || slices.Contains(v.Former, identity)
}

// ResourcesBlocked says why resources with that record cannot be acted on now. The record may be nil.
func (v *View) ResourcesBlocked(record *v1.Resources) model.Cause {
	if v.Problem.None() && record != nil && !v.Is(record.Account) {
		return model.Cause{Reason: v1.ReasonAccountChanged, Message: "the credentials are for another cloud account than the one that holds the resources; restore the earlier credentials"}
	}
	return v.Problem
}

// Of returns what the view shows of an instance.
func (v *View) Of(id string) Observation {
	if i := slices.IndexFunc(v.Tagged, func(seen Observation) bool { return seen.ID == id }); i >= 0 {
		return v.Tagged[i]
	}
	return v.Bound
}

// Unlisted counts the instances that Machines have found by id, and that a listing lacks. Without them an account's
// count would drop while a listing lags, until the next one or a restart.
func Unlisted(machines []v1.Machine, listed []*cloud.Instance) (count int32) {
	shown := make(map[string]bool, len(listed))
	for _, instance := range listed {
		shown[instance.ID] = true
	}
	for i := range machines {
		m := &machines[i]
		if id := m.Status.SeenInstanceID; id != "" && !shown[id] && m.Launched() && !model.Deleting(m) && m.Status.FailureReason == "" {
			count++
		}
	}
	return count
}
