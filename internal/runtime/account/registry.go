// Package account is the one way to a cloud. For each CloudAccount it keeps an inventory and a request
// budget, and makes calls in the background: a reconciler asks, returns, and is woken with the answer.
package account

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/runtime/kube"
)

// Hooks wake reconcilers. They must not block.
type Hooks struct {
	// Machine is called when something that a Machine follows has changed.
	Machine func(machine model.Key)
	// Machines is called with those that one listing has news for.
	Machines func(machines []model.Key)
	// Listed is called after every listing of an account, complete or not.
	Listed func(account model.Key)
}

// Registry holds the live state of every CloudAccount.
type Registry struct {
	clock     clock.WithDelayedExecution
	log       logr.Logger
	drivers   map[v1.Provider]cloud.Factory
	transport http.RoundTripper
	hooks     Hooks

	kube.Lifetime
	// stopping ends the handing out of tickets, and recorded is signalled as each one's outcome is.
	stopping atomic.Bool
	recorded chan struct{}

	mu       sync.Mutex
	accounts map[model.Key]*Account
}

// NewRegistry returns an empty registry.
func NewRegistry(clock clock.WithDelayedExecution, log logr.Logger, drivers map[v1.Provider]cloud.Factory, transport http.RoundTripper, hooks Hooks) *Registry {
	return &Registry{
		clock: clock, log: log, drivers: drivers, transport: transport, hooks: hooks,
		Lifetime: kube.NewLifetime(), recorded: make(chan struct{}, 1), accounts: map[model.Key]*Account{},
	}
}

// Account returns an account's live state, which exists whether or not the object does.
func (r *Registry) Account(key model.Key) *Account {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.accounts[key] == nil {
		r.accounts[key] = &Account{
			registry: r, key: key,
			followers: map[string]*follower{}, soldOut: map[v1.Placement]time.Time{},
		}
	}
	return r.accounts[key]
}

// Account is the live state of one CloudAccount. No method blocks.
type Account struct {
	registry *Registry
	key      model.Key

	// mu also guards the mutable fields of the session.
	mu sync.Mutex
	// session is nil while the account is unusable, for the reason in unusable, or not yet read.
	session   *session
	unusable  model.Cause
	followers map[string]*follower
	soldOut   map[v1.Placement]time.Time
}

// Connect starts a session with the given credentials, unless one with the same is running.
func (a *Account) Connect(spec v1.CloudAccountSpec, secret map[string][]byte) {
	// Settings that drivers do not read must not cost the inventory.
	spec.Orphans, spec.CreateSettleTimeout, spec.SecretRef, spec.Prices = v1.OrphanPolicy{}, "", nil, nil
	fingerprint := model.Digest(spec) + model.Digest(secret)
	a.mu.Lock()
	unchanged := a.session != nil && a.session.fingerprint == fingerprint
	a.mu.Unlock()
	if unchanged {
		return
	}
	factory := a.registry.drivers[spec.Provider]
	if factory == nil {
		a.Disconnect(model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: "spec.provider: this build of Drover has no driver for " + string(spec.Provider)})
		return
	}
	driver, err := factory(cloud.Config{Account: spec, Secret: secret, Transport: a.registry.transport, Namespace: a.key.Namespace})
	if err != nil {
		a.Disconnect(model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: cloud.Classify(err).Message})
		return
	}
	next := newSession(a, spec.Provider, driver, fingerprint)
	a.change(func() {
		a.endSession()
		a.session, a.unusable = next, model.Cause{}
	})
	go next.budget.run(next.ctx)
	go next.keepListing()
	if listener, listens := driver.(cloud.Listener); listens {
		go next.keepListening(listener)
	}
}

// Disconnect ends the session, and gives the reason to those who ask.
func (a *Account) Disconnect(why model.Cause) {
	a.change(func() {
		a.endSession()
		a.unusable = why
	})
}

func (a *Account) endSession() {
	if a.session != nil {
		a.session.stop()
		a.session = nil
	}
	clear(a.soldOut)
}

// change runs edit under the lock, and wakes every follower if that changed the account's health.
func (a *Account) change(edit func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.health()
	edit()
	if a.health() != before {
		for _, f := range a.followers {
			a.registry.hooks.Machine(f.machine)
		}
	}
}

// Health says whether the inventory can be believed.
func (a *Account) Health() inventory.Health {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.health()
}

func (a *Account) health() inventory.Health {
	s := a.session
	switch {
	case !a.unusable.None():
		return inventory.Health{Problem: a.unusable}
	case s != nil && !s.rejected.None():
		return inventory.Health{Problem: s.rejected}
	case s != nil && s.failure != nil:
		problem := model.Cause{Reason: s.failure.Class.Reason(), Message: "cannot list the account: " + s.failure.Message}
		return inventory.Health{Problem: problem, Recent: s.blip && s.admitted}
	case s == nil || !s.admitted:
		return inventory.Health{Problem: model.Cause{Reason: v1.ReasonConnecting, Message: "waiting for the first listing"}, Pending: true}
	case s.overdue():
		return inventory.Health{Problem: model.Cause{Reason: v1.ReasonCloudUnavailable, Message: "the account's listing is overdue"}, Recent: true, Overdue: true}
	default:
		return inventory.Health{}
	}
}

// SoldOut returns when each placement last refused a create for lack of capacity.
func (a *Account) SoldOut() map[v1.Placement]time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.soldOut)
}

// MarkSoldOut notes that a placement had no capacity at the given time.
func (a *Account) MarkSoldOut(placement v1.Placement, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.soldOut[placement] = model.Latest(a.soldOut[placement], at)
}

// Admit lets the session act only if it is in the cloud account that the Machines' instances are in. It returns
// the identities for the account's status.
func (a *Account) Admit(machines []v1.Machine, status *v1.CloudAccountStatus) (identity string, former []string) {
	identity, former = status.Identity, status.FormerIdentities
	a.change(func() {
		s := a.session
		if s == nil || s.listing == nil {
			return
		}
		same, strangers := inventory.Identities(s.identity, status, machines, s.listing.byID)
		if len(strangers) > 0 {
			s.admitted, s.rejected = false, model.Cause{Reason: v1.ReasonAccountChanged, Message: fmt.Sprintf(
				"the credentials are for another cloud account than the one that holds the instances of %s; restore the earlier credentials, and use a new CloudAccount for another account",
				model.Some(strangers))}
			return
		}
		s.admitted, s.rejected, s.former = true, model.Cause{}, same
		identity, former = s.identity, same
	})
	return identity, former
}

// FinishCreates lets no more creates go, and waits up to limit for the outcomes of those under way to be recorded.
// The next process could only wait out the settle timeout for them.
func (r *Registry) FinishCreates(ctx context.Context, limit time.Duration) {
	r.stopping.Store(true)
	// A ticket that went unused shows only in the next pass.
	r.hooks.Machines(r.creating())
	for deadline := r.clock.Now().Add(limit); len(r.creating()) > 0 && r.clock.Now().Before(deadline); {
		if !kube.Wait(ctx, r.clock, deadline.Sub(r.clock.Now()), r.recorded) {
			return
		}
	}
}

func (r *Registry) creating() (machines []model.Key) {
	r.mu.Lock()
	accounts := slices.Collect(maps.Values(r.accounts))
	r.mu.Unlock()
	for _, a := range accounts {
		a.mu.Lock()
		for _, f := range a.followers {
			if f.creating {
				machines = append(machines, f.machine)
			}
		}
		a.mu.Unlock()
	}
	return machines
}

// recorded reports whether a Machine's attempt, which may be nil, has the outcome of the last create that was sent.
func (f *follower) recorded(attempt *v1.Attempt) bool {
	return f.sent.AttemptID == "" || (f.sent.Done && attempt != nil && string(attempt.ID) == f.sent.AttemptID && attempt.Outcome != v1.OutcomeSending)
}
