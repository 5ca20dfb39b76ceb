package inventory

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// Survey is one complete listing of the resources that carry a Machine's or a cluster's id.
type Survey struct {
	Began     time.Time
	Resources []cloud.Resource
}

// Suspicion is what a session knows of resources without a Machine.
type Suspicion struct {
	Survey *Survey
	// Since is when each was first found without its Machine, by id.
	Since map[string]time.Time
	// Open is true if the survey is too old to speak for one of them.
	Open bool
}

// Confirm returns the orphans among the unowned resources. A Machine goes only after its resources do, so one
// is an orphan only if a survey that began after its Machine had gone still shows it.
func (s Suspicion) Confirm(unowned []cloud.Resource, reported []v1.OrphanedResource, now time.Time) (Suspicion, []cloud.Resource) {
	next := Suspicion{Since: map[string]time.Time{}}
	var orphans []cloud.Resource
	for _, resource := range unowned {
		since := cmp.Or(s.Since[resource.ID], now)
		next.Since[resource.ID] = since
		if s.Survey.Began.After(since) || slices.ContainsFunc(reported, func(r v1.OrphanedResource) bool { return r.ID == resource.ID }) {
			orphans = append(orphans, resource)
		} else {
			next.Open = true
		}
	}
	slices.SortFunc(orphans, func(a, b cloud.Resource) int { return cmp.Compare(a.ID, b.ID) })
	return next, orphans
}

// UsesResources reports whether the account is known to need more than servers. The pools and the clusters tell after a
// restore, which loses the status.
func (u Unowned) UsesResources(driver cloud.Driver, pools []v1.Pool) bool {
	for _, cluster := range u.Clusters {
		if built := cluster.Spec.Infrastructure; built != nil && built.AccountName == u.Account.Name {
			return true
		}
	}
	return u.Account.Status.UsesResources || slices.ContainsFunc(pools, func(pool v1.Pool) bool {
		template := &pool.PoolSpec().Template.Spec
		_, prepares := cloud.PreparerFor(driver, template.Instance)
		return prepares && template.AccountName == u.Account.Name
	})
}
