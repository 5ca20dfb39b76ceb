package account

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/metrics"
)

const (
	restingPace = 30 * time.Second
	// fastPace is the quickest that a Machine asks for.
	fastPace = time.Second
	// promptPace lets one listing answer a burst of news.
	promptPace = 250 * time.Millisecond
	// listingShare is the most of the budget that listings may use, unless the driver says otherwise.
	listingShare = 0.12
	triesPerPage = 4
)

// listing is one complete walk of the pages. It is never changed once published.
type listing struct {
	// began is when its first page was asked for: it can speak only for what happened before that.
	began     time.Time
	pages     int
	byID      map[string]*cloud.Instance
	byMachine map[string][]*cloud.Instance
	// untagged holds, by name, the instances whose tags may be yet to come. It is nil unless tags can be late.
	untagged  map[string][]*cloud.Instance
	freeHosts []cloud.FreeHost
}

func (i *listing) add(instance *cloud.Instance) {
	// Pages can overlap when instances come and go during the walk.
	if i.byID[instance.ID] != nil {
		return
	}
	i.byID[instance.ID] = instance
	if machine := instance.Owner.Machine; machine != "" {
		i.byMachine[machine] = append(i.byMachine[machine], instance)
	}
	if i.untagged != nil && (instance.Owner.Machine == "" || instance.Owner.Attempt == "") {
		i.untagged[instance.Name] = append(i.untagged[instance.Name], instance)
	}
}

func (s *session) keepListing() {
	registry, failures := s.account.registry, 0
	// paidUntil is when the listings' share of the budget will have covered those made so far.
	var paidUntil time.Time
	for {
		s.account.mu.Lock()
		s.outdated = false
		s.account.mu.Unlock()
		began := s.now()
		listed, failure := s.list(began)
		if s.ctx.Err() != nil {
			return
		}
		if failure == nil {
			s.publish(listed)
		} else {
			s.fail(failure, failure.Class == cloud.Unavailable || failure.Class == cloud.Throttled)
		}
		registry.hooks.Listed(s.account.key)
		if failures++; failure == nil {
			failures = 0
		}
		paidUntil = model.Latest(paidUntil, began).Add(s.affordablePace())
		affordable := paidUntil.Add(-s.timeToEarn(s.driver.Traits().ListingBurst))
		if s.budget.slowed() {
			affordable = began.Add(s.affordablePace())
		}
		for {
			remaining := model.Latest(began.Add(s.pace(failures)), affordable).Sub(s.now())
			if remaining <= 0 {
				break
			}
			if !kube.Wait(s.ctx, registry.clock, remaining, s.repace) {
				return
			}
		}
	}
}

// pace is the time from the start of one listing to the start of the next.
func (s *session) pace(failures int) time.Duration {
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	pace := restingPace
	if failures > 0 {
		pace = model.Backoff(time.Second, restingPace, 2, failures)
	} else {
		if s.outdated {
			pace = promptPace
		}
		now := s.now()
		for _, f := range s.account.followers {
			// Every new instance leads here, and every pass over a Machine waits for this lock.
			if pace = min(pace, f.pace(now)); pace <= fastPace {
				break
			}
		}
	}
	return pace
}

// affordablePace is the quickest pace that listings can keep up.
func (s *session) affordablePace() time.Duration {
	if s.listing == nil {
		return 0
	}
	return s.timeToEarn(s.listing.pages)
}

func (s *session) timeToEarn(calls int) time.Duration {
	share := cmp.Or(s.driver.Traits().ListingShare, listingShare)
	return time.Duration(float64(calls) / (share * s.budget.perSecond()) * float64(time.Second))
}

// list walks every page. One failed page fails the whole: a partial listing would read as absence.
func (s *session) list(began time.Time) (*listing, *cloud.Error) {
	if failure := s.identify(); failure != nil {
		return nil, failure
	}
	listed := &listing{began: began, byID: map[string]*cloud.Instance{}, byMachine: map[string][]*cloud.Instance{}}
	if s.driver.Traits().LateTags {
		listed.untagged = map[string][]*cloud.Instance{}
	}
	notices := map[string]string{}
	for cursor, walk := "", new(cloud.Walk); ; {
		page, failure := s.page(cursor)
		if failure == nil {
			failure = walk.AddPage(&page)
		}
		if failure != nil {
			return nil, failure
		}
		listed.pages++
		for i := range page.Instances {
			listed.add(&page.Instances[i])
		}
		maps.Copy(notices, page.Notices)
		listed.freeHosts = append(listed.freeHosts, page.FreeHosts...)
		if page.Next == "" {
			for id, instance := range listed.byID {
				instance.Notice = cmp.Or(instance.Notice, notices[id])
			}
			return listed, nil
		}
		cursor = page.Next
	}
}

func (s *session) page(cursor string) (page cloud.Page, failure *cloud.Error) {
	began := s.now()
	defer s.account.registry.clock.AfterFunc(stallAfter, func() { s.stall(began) }).Stop()
	for range triesPerPage {
		failure = s.call(forListing, "list", func(ctx context.Context) (err error) {
			page, err = s.driver.List(ctx, cursor)
			return err
		})
		if failure == nil || failure.Class != cloud.Throttled || failure.RetryAfter > quietPause {
			break
		}
	}
	return page, failure
}

// identify learns whose account this is. Only the lister writes identity, so it reads it unlocked.
func (s *session) identify() *cloud.Error {
	if s.identity != "" {
		return nil
	}
	var name string
	failure := s.call(forListing, "identity", func(ctx context.Context) (err error) {
		name, err = s.driver.Identity(ctx)
		return err
	})
	if failure == nil {
		s.account.mu.Lock()
		defer s.account.mu.Unlock()
		s.identity = inventory.Identity(s.provider, name)
	}
	return failure
}

func (s *session) publish(listed *listing) {
	a := s.account
	// Only the lister writes the inventory, so this needs no lock, which every pass over a Machine would wait for.
	changed := compare(s.listing, listed)
	a.change(func() {
		if a.session != s {
			return
		}
		s.setFailure(nil)
		s.took = min(s.now().Sub(listed.began), longestListing)
		first := s.listing == nil
		s.listing = listed
		metrics.InventoryTimestamp.WithLabelValues(a.key.Namespace, a.key.Name).Set(float64(listed.began.Unix()))
		s.settleReservations()
		for id := range s.settleRecords() {
			changed.ids[id] = true
			if instance := listed.byID[id]; instance != nil {
				changed.add(instance)
			}
		}
		var concerned []model.Key
		was := s.vanishing
		s.vanishing = s.lacksMost()
		for id, f := range a.followers {
			if first || was != s.vanishing || f.awaitsListing || changed.ids[f.instanceID] || changed.machines[id] || changed.names[f.machine.Name] {
				f.awaitsListing = false
				concerned = append(concerned, f.machine)
			}
		}
		a.registry.hooks.Machines(concerned)
	})
}

func messageOf(failure *cloud.Error) string {
	if failure == nil {
		return ""
	}
	return failure.Message
}

// changes are the ids, Machine ids and names of the instances that there is news of.
type changes struct{ ids, machines, names map[string]bool }

func (c changes) add(instance *cloud.Instance) {
	c.ids[instance.ID], c.machines[instance.Owner.Machine], c.names[instance.Name] = true, true, true
}

// compare finds nothing if either listing is nil.
func compare(before, after *listing) changes {
	c := changes{ids: map[string]bool{}, machines: map[string]bool{}, names: map[string]bool{}}
	if before == nil || after == nil {
		return c
	}
	for id, is := range after.byID {
		if was := before.byID[id]; !reflect.DeepEqual(was, is) {
			c.add(is)
			c.add(cmp.Or(was, is))
		}
	}
	for id, was := range before.byID {
		if after.byID[id] == nil {
			c.add(was)
		}
	}
	return c
}
