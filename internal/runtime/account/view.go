package account

import (
	"slices"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// follower is a Machine that wants to be woken when its instances change.
type follower struct {
	machine    model.Key
	since      time.Time
	instanceID string
	// fastSince is set while an instance is on its way in or out.
	fastSince     time.Time
	awaitsListing bool
	// pastLag is true once "not found" for the instance can no longer be lag.
	pastLag bool

	ticket *Ticket
	sent   Sent
}

func (f *follower) pace(now time.Time) time.Duration {
	switch {
	case f.fastSince.IsZero():
		return restingPace
	case now.Sub(f.fastSince) < restingPace:
		return fastPace
	case now.Sub(f.fastSince) < time.Hour:
		return 2 * fastPace
	default:
		// An instance that has been on its way for an hour is stuck, and not worth the calls.
		return restingPace
	}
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
	// Absence is the cloud's answer to the last lookup, if that said "not found".
	Absence *cloud.Error
	// Notice is the cloud's warning that it will take the instance away.
	Notice string

	Delete, Disown, Configure Call
}

// View is what an account knows that bears on one Machine, at one moment.
type View struct {
	Health
	// Fresh is true if the inventory is young and began after the Machine was first followed.
	Fresh bool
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

	session *session
}

// Is reports whether an identity that an attempt recorded is this account's.
func (v *View) Is(identity string) bool {
	return identity == v.Identity || slices.Contains(v.Former, identity)
}

// Follow returns the view for a Machine, and wakes that Machine when the view changes.
// instanceID is the instance it has or suspects, if any.
func (a *Account) Follow(machine model.Key, machineID, instanceID string) *View {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.registry.clock.Now()
	f := a.followers[machineID]
	if f == nil {
		f = &follower{since: now}
		a.followers[machineID] = f
	}
	f.machine, f.instanceID = machine, instanceID
	view := a.view(instanceID)
	view.Sent = f.sent
	if s := a.session; s != nil && s.inventory != nil {
		tooOld := now.Sub(s.inventory.began) > 2*max(restingPace, s.affordablePace())
		view.Fresh = !tooOld && !s.inventory.began.Before(f.since)
		view.Listed, view.UntaggedByName = s.inventory.began, s.inventory.untagged[machine.Name]
		for _, instance := range s.inventory.byMachine[machineID] {
			if instance.ID != instanceID {
				view.Tagged = append(view.Tagged, s.observation(instance.ID))
			}
		}
	}
	f.awaitsListing = !view.Fresh
	return view
}

// NoteLag says whether "not found" for a Machine's instance may still be lag. When that ends, the misses so
// far are forgotten, as each may have been.
func (a *Account) NoteLag(machineID string, possible bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.followers[machineID]
	if f == nil {
		return
	}
	if !possible && !f.pastLag && a.session != nil {
		if r := a.session.records[f.instanceID]; r != nil && !r.calls[Delete].Worked {
			r.forgetMisses()
		}
	}
	f.pastLag = !possible
}

// Peek returns the view of one instance without following it.
func (a *Account) Peek(instanceID string) *View {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.view(instanceID)
}

func (a *Account) view(instanceID string) *View {
	view := &View{Health: a.health(), Bound: Observation{ID: instanceID}, session: a.session}
	if s := a.session; s != nil {
		view.Driver, view.Identity, view.Former = s.driver, s.identity, s.former
		if s.inventory != nil && instanceID != "" {
			view.Bound = s.observation(instanceID)
		}
	}
	return view
}

func (s *session) observation(id string) Observation {
	seen := Observation{ID: id, Instance: s.inventory.byID[id]}
	seen.Listed = seen.Instance != nil
	if r := s.records[id]; r != nil {
		seen.Delete, seen.Disown, seen.Configure = r.calls[Delete], r.calls[Disown], r.calls[Configure]
		if !seen.Listed {
			seen.Instance, seen.Misses = r.found, r.misses
			seen.Missed = r.misses > 0 || !r.missedAt.IsZero()
			if failure := r.calls[Lookup].Failure; failure != nil && failure.Class == cloud.NotFound {
				seen.Absence = failure
			}
		}
	}
	if seen.Notice = s.notices[id].text; seen.Notice == "" && seen.Instance != nil {
		seen.Notice = seen.Instance.Notice
	}
	return seen
}

// FastPoll says whether a Machine's instance is on its way in or out, which quickens the listings.
func (a *Account) FastPoll(machineID string, fastPoll bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.followers[machineID]
	switch {
	case f == nil:
	case !fastPoll:
		f.fastSince = time.Time{}
	case f.fastSince.IsZero():
		f.fastSince = a.registry.clock.Now()
		if a.session != nil {
			kube.Signal(a.session.repace)
		}
	}
}

// Unfollow forgets a Machine that is gone.
func (a *Account) Unfollow(machine model.Key, machineID string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.followers[machineID]
	if f == nil || f.machine != machine {
		return
	}
	delete(a.followers, machineID)
	if a.session != nil {
		if r := a.session.records[f.instanceID]; r != nil {
			// Without misses the record expires.
			r.misses = 0
		}
	}
}
