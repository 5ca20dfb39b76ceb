package account

import (
	"context"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
)

const callTimeout = 30 * time.Second

// session is all that was learned with one set of credentials. New credentials start a new session,
// so nothing seen in one cloud account is ever taken for a fact about another.
type session struct {
	account     *Account
	provider    v1.Provider
	driver      cloud.Driver
	fingerprint string
	budget      *budget
	ctx         context.Context
	stop        context.CancelFunc
	// repace tells the lister to reconsider its pace.
	repace chan struct{}

	identity string
	// admitted is set once the identity is found to be the one that the account's Machines were made under.
	admitted bool
	rejected model.Cause
	former   []string

	listing *listing
	// failure is why the latest listing failed; blip is true while that may be momentary.
	failure *cloud.Error
	blip    bool
	// took is how long the last listing did, and vanishing is true if it lacked most of the Machines' instances.
	took      time.Duration
	vanishing bool

	records      map[string]*record
	capacities   map[string]*capacityLookup
	reservations map[string]hostReservation
	notices      map[string]notice
	updates      updates
	// outdated is true if the cloud has changed since the last listing began. listenProblem is why it cannot tell us.
	outdated      bool
	listenProblem string
	jobs          map[string]inventory.LastRound

	suspicion inventory.Suspicion
}

func newSession(a *Account, provider v1.Provider, driver cloud.Driver, fingerprint string) *session {
	ctx, stop := context.WithCancel(a.registry.Context)
	return &session{
		account: a, provider: provider, driver: driver, fingerprint: fingerprint,
		budget: newBudget(a.registry.clock, driver.Traits()), ctx: ctx, stop: stop, repace: make(chan struct{}, 1),
		records: map[string]*record{}, capacities: map[string]*capacityLookup{},
		reservations: map[string]hostReservation{}, notices: map[string]notice{}, jobs: map[string]inventory.LastRound{},
		updates: updates{wanted: map[updateKey]*queuedUpdate{}},
	}
}

func (s *session) now() time.Time { return s.account.registry.clock.Now() }

// call waits for its turn in the budget and makes one call.
func (s *session) call(p priority, operation string, do func(context.Context) error) *cloud.Error {
	return s.callAt(s.budget.join(p), operation, do)
}

// callAt is call for one that is already in line.
func (s *session) callAt(turn <-chan struct{}, operation string, do func(context.Context) error) *cloud.Error {
	select {
	case <-turn:
	case <-s.ctx.Done():
	}
	if s.ctx.Err() != nil {
		return notSent()
	}
	return s.send(s.ctx, operation, do)
}

func notSent() *cloud.Error { return cloud.Refusal(cloud.Unavailable, "the call was not sent") }

// send makes one call whose turn has come.
func (s *session) send(ctx context.Context, operation string, do func(context.Context) error) *cloud.Error {
	if delay := s.budget.depart(); delay > 0 && !kube.Wait(ctx, s.account.registry.clock, delay, nil) {
		return notSent()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	failure := cloud.Classify(do(ctx))
	s.budget.observe(failure)
	if failure != nil && failure.RetryAfter > quietPause {
		s.fail(failure, true)
	}
	outcome := "OK"
	if failure != nil {
		outcome = string(failure.Class)
	}
	metrics.CloudCalls.WithLabelValues(string(s.provider), operation, outcome).Inc()
	return failure
}
