package account

import (
	"cmp"
	"context"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/rollout"
)

// catalogueRetry is the wait after a failure that may pass.
const catalogueRetry = time.Minute

type capacityLookup struct {
	capacity *cloud.Capacity
	// unknown is true if the cloud has said that it has no such type.
	unknown bool
	next    time.Time
	// waiting wakes each pool that has asked since the last answer.
	waiting map[model.PoolRef]func()
}

// Catalogue returns what Nodes of an instance's types offer. It asks the cloud in the background for what is not
// known, calls done with each answer, and says when to ask again should that fail.
func (a *Account) Catalogue(pool model.PoolRef, instance v1.Instance, done func()) (catalogue rollout.Catalogue, again time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.session
	if !a.health().Problem.None() {
		return rollout.Catalogue{Pending: true}, again
	}
	if required := s.driver.Traits().NodeLabels; required != nil {
		catalogue.Labels = required(instance)
	}
	// The answer also depends on the instance's disk and hosts.
	rest := instance
	rest.Types, rest.Image, rest.Tags, rest.SSHAuthorizedKeys = nil, "", nil, nil
	settings := model.Digest(rest)
	for _, kind := range instance.Types {
		lookup := cmp.Or(s.capacities[settings+kind], &capacityLookup{waiting: map[model.PoolRef]func(){}})
		if s.capacities[settings+kind] = lookup; lookup.capacity != nil {
			catalogue.Sizes = append(catalogue.Sizes, *lookup.capacity)
			continue
		}
		lookup.waiting[pool] = done
		if !s.now().Before(lookup.next) {
			lookup.next = s.now().Add(recordLife)
			go a.lookUpCapacity(s, lookup, kind, instance)
		}
		catalogue.Pending, again = catalogue.Pending || !lookup.unknown, model.Earliest(again, lookup.next)
	}
	return catalogue, again
}

func (a *Account) lookUpCapacity(s *session, lookup *capacityLookup, kind string, instance v1.Instance) {
	var found cloud.Capacity
	failure := s.call(forOther, "catalogue", func(ctx context.Context) (err error) {
		found, err = s.driver.Capacity(ctx, kind, instance)
		return err
	})
	a.mu.Lock()
	if failure == nil {
		lookup.capacity = &found
	} else if lookup.unknown = lookup.unknown || failure.Class == cloud.Invalid; !lookup.unknown {
		lookup.next = model.Earliest(lookup.next, s.now().Add(catalogueRetry))
	}
	waiting := lookup.waiting
	lookup.waiting = map[model.PoolRef]func(){}
	a.mu.Unlock()
	if failure != nil {
		a.registry.log.Info("Cannot read an instance type's capacity", "account", a.key, "type", kind, "cause", failure.Message)
	}
	for _, done := range waiting {
		done()
	}
}
