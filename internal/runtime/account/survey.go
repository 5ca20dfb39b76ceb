package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	// surveyEvery keeps the listings of ports, volumes and addresses to a small part of an account's calls at rest.
	surveyEvery = time.Hour
	// resurveyAfter is the pace while a resource has lost its Machine since the last survey began.
	resurveyAfter = 5 * time.Minute
)

// survey is one complete listing of the resources that carry a Machine's id.
type survey struct {
	began     time.Time
	resources []cloud.Resource
}

// suspicion is what a session knows of resources without a Machine.
type suspicion struct {
	survey *survey
	// since is when each was first found without its Machine, by id.
	since map[string]time.Time
	// open is true if the survey is too old to speak for one of them.
	open bool
}

// weigh returns the orphans among the unowned resources. A Machine goes only after its resources do, so one
// is an orphan only if a survey that began after its Machine had gone still shows it.
func (s suspicion) weigh(unowned []cloud.Resource, reported []v1.OrphanedResource, now time.Time) (suspicion, []cloud.Resource) {
	next := suspicion{since: map[string]time.Time{}}
	var orphans []cloud.Resource
	for _, resource := range unowned {
		since := cmp.Or(s.since[resource.ID], now)
		next.since[resource.ID] = since
		if s.survey.began.After(since) || slices.ContainsFunc(reported, func(r v1.OrphanedResource) bool { return r.ID == resource.ID }) {
			orphans = append(orphans, resource)
		} else {
			next.open = true
		}
	}
	slices.SortFunc(orphans, func(a, b cloud.Resource) int { return cmp.Compare(a.ID, b.ID) })
	return next, orphans
}

// reportResources keeps status.orphanedResources. It deletes none, as a volume may hold data.
func (r *Reconciler) reportResources(ctx context.Context, object *v1.CloudAccount, live *Account, found strays) error {
	view := live.Peek("")
	preparer, prepares := view.Driver.(cloud.Preparer)
	if !prepares {
		return nil
	}
	s := view.session
	live.mu.Lock()
	known := s.suspicion
	live.mu.Unlock()
	// Every listing of the account brings another pass, so the job needs no alarm.
	if _, err := view.Pursue(s.surveyJob(preparer, known.open)); err != nil || known.survey == nil {
		return err
	}
	var unowned []cloud.Resource
	for _, resource := range known.survey.resources {
		if live.followed(resource.Owner.Machine) {
			continue
		}
		if machines, err := kube.Machines(ctx, r.Client, kube.ByID, model.Key{Name: resource.Owner.Machine}); err != nil {
			return err
		} else if len(machines) == 0 {
			unowned = append(unowned, resource)
		}
	}
	status := found.status
	next, orphans := known.weigh(unowned, status.OrphanedResources, r.Clock.Now())
	live.mu.Lock()
	s.suspicion.since, s.suspicion.open = next.since, next.open
	live.mu.Unlock()

	if len(orphans) > int(status.OrphanedResourceCount) {
		r.Warn(object, "Orphans", fmt.Sprintf("%d ports, volumes or floating IPs carry Drover's mark but have no Machine; see status.orphanedResources", len(orphans)))
	}
	status.OrphanedResourceCount, status.OrphanedResources = model.Count(orphans), nil
	for _, orphan := range orphans[:min(len(orphans), maxListedOrphans)] {
		entry := v1.OrphanedResource{Kind: orphan.Kind, ID: orphan.ID, Name: cloud.Clean(orphan.Name)}
		if cluster := found.clusters[orphan.Owner.Cluster]; cluster != nil {
			entry.ClusterName = cluster.Name
		}
		status.OrphanedResources = append(status.OrphanedResources, entry)
	}
	return nil
}

func (s *session) surveyJob(preparer cloud.Preparer, urgent bool) Job {
	a := s.account
	job := Job{Key: "survey", Recheck: surveyEvery, Done: func() { a.registry.hooks.Listed(a.key) }, Step: func(round *cloud.Round) {
		began := s.now()
		resources := preparer.Survey(round)
		if round.Failure != nil {
			a.registry.log.Info("Cannot look for orphaned resources", "account", a.key, "cause", round.Failure.Message)
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		s.suspicion.survey = &survey{began: began, resources: resources}
	}}
	if urgent {
		job.Recheck = resurveyAfter
	}
	return job
}
