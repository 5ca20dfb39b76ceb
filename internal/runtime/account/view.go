package account

import (
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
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
	// leaving is true for a deleted Machine, whose instance is expected to go.
	leaving bool
	// tagged is the last of its instances that was seen with the Machine's id.
	tagged string

	ticket *Ticket
	sent   inventory.Sent
	// creating is true from when a ticket is handed out until the outcome of its create is seen on the Machine.
	creating bool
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

// View is an inventory.View, and the way to act on it. Its calls go out under the credentials that it was
// taken with, or not at all.
type View struct {
	inventory.View
	session *session
}

// Follow returns the view for a Machine, and wakes that Machine when the view changes.
// instanceID is the instance it has or suspects, if any. mayLag is true while "not found" for it may be lag.
// When that ends, the misses so far are forgotten, as each may have been.
func (a *Account) Follow(object *v1.Machine, instanceID string, mayLag bool) *View {
	machine, machineID := model.KeyOf(object), string(object.Spec.ID)
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.registry.clock.Now()
	f := a.followers[machineID]
	if f == nil {
		f = &follower{since: now}
		a.followers[machineID] = f
	}
	if !mayLag && !f.pastLag && a.session != nil {
		if r := a.session.records[f.instanceID]; r != nil && !r.calls[inventory.Delete].Worked {
			r.forgetMisses()
		}
	}
	f.machine, f.instanceID, f.pastLag, f.leaving = machine, instanceID, !mayLag, model.Deleting(object)
	if f.creating && f.recorded(object.Spec.Attempt) {
		f.creating = false
		kube.Signal(a.registry.recorded)
	}
	view := a.view(instanceID)
	if seen := view.Bound.Instance; seen != nil && seen.Owner.Machine == machineID {
		f.tagged = instanceID
	}
	view.Sent, view.SawTags = f.sent, instanceID != "" && f.tagged == instanceID
	if s := a.session; s != nil && s.listing != nil {
		view.Fresh = !s.overdue() && !s.listing.began.Before(f.since)
		view.Listed, view.UntaggedByName = s.listing.began, s.listing.untagged[machine.Name]
		for _, instance := range s.listing.byMachine[machineID] {
			if instance.ID != instanceID {
				seen := s.observation(instance.ID)
				seen.BoundTo = a.bindings()[instance.ID]
				view.Tagged = append(view.Tagged, seen)
			}
		}
	}
	f.awaitsListing = !view.Fresh
	return view
}

// Peek returns the view of one instance without following it.
func (a *Account) Peek(instanceID string) *View {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.view(instanceID)
}

func (a *Account) view(instanceID string) *View {
	view := &View{View: inventory.View{Health: a.health(), Bound: inventory.Observation{ID: instanceID}}, session: a.session}
	if s := a.session; s != nil {
		view.Driver, view.Identity, view.Former, view.Vanishing = s.driver, s.identity, s.former, s.vanishing
		if s.listing != nil && instanceID != "" {
			view.Bound = s.observation(instanceID)
		}
	}
	return view
}

func (s *session) observation(id string) inventory.Observation {
	seen := inventory.Observation{ID: id, Instance: s.listing.byID[id]}
	seen.Listed = seen.Instance != nil
	if r := s.records[id]; r != nil {
		seen.Delete, seen.Disown, seen.Configure = r.calls[inventory.Delete], r.calls[inventory.Disown], r.calls[inventory.Configure]
		seen.Start, seen.Reboot, seen.PowerOff = r.calls[inventory.Start], r.calls[inventory.Reboot], r.calls[inventory.PowerOff]
		seen.Looked, seen.State = r.looked, r.state
		if seen.Listed && r.looked.After(s.listing.began) {
			seen.Instance = new(*seen.Instance)
			seen.Instance.State, seen.Instance.Detail = r.state, r.detail
		}
		if !seen.Listed {
			seen.Instance, seen.Misses, seen.MissingSince = r.found, r.misses, r.missingSince
			seen.Missed = r.misses > 0 || !r.missedAt.IsZero()
			if failure := r.calls[inventory.Lookup].Failure; failure != nil && failure.Class == cloud.NotFound {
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

// Tagged returns the listed instances that carry a Machine's id. The caller must not change them.
func (a *Account) Tagged() []*cloud.Instance {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil || a.session.listing == nil {
		return nil
	}
	return slices.Concat(slices.Collect(maps.Values(a.session.listing.byMachine))...)
}

// Inventory returns every listed instance, and the view that they belong to. The caller must not change them.
func (a *Account) Inventory() (inventory.View, []*cloud.Instance) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil || a.session.listing == nil {
		return a.view("").View, nil
	}
	return a.view("").View, slices.Collect(maps.Values(a.session.listing.byID))
}

// Bindings names the Machine of each instance that one's record leads to.
func (a *Account) Bindings() map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.bindings()
}

func (a *Account) bindings() map[string]string {
	bound := make(map[string]string, len(a.followers))
	for _, f := range a.followers {
		bound[f.instanceID] = f.machine.Name
	}
	return bound
}

// Followed reports whether a Machine with that id is known to this process.
func (a *Account) Followed(machineID string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.followers[machineID] != nil
}
