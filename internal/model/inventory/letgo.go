package inventory

import (
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// Retained returns the instances that were let go by deletionPolicy Retain, and may still have Drover's tags.
// Earlier versions kept them in the status alone. The account may be nil.
func Retained(account *v1.CloudAccount) []string {
	if account == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(account.Annotations[v1.AnnotationRetainedInstances]), account.Status.RetainedInstances...))))
}

// Abandoned returns the instances that drover abandon has left.
func Abandoned(account *v1.CloudAccount) []string {
	return strings.Fields(account.Annotations[v1.AnnotationAbandonedInstances])
}

// LetGo reports whether an account, which may be nil, remembers that an instance was retained, abandoned or given up.
func LetGo(account *v1.CloudAccount, instance *cloud.Instance) bool {
	return account != nil && (slices.Contains(Retained(account), instance.ID) || slices.Contains(Abandoned(account), instance.ID) ||
		slices.ContainsFunc(account.Status.UnsettledCreates, func(create v1.UnsettledCreate) bool { return create.AttemptID == instance.Owner.Attempt }))
}

// WatchesAbandoned reports whether an account is the last record of running servers, and so must outlast its
// deletion. One that cannot be listed could never see them go.
func WatchesAbandoned(account *v1.CloudAccount) bool {
	reason := model.Condition(account.Status.Conditions, v1.ConditionReady).Reason
	passing := []string{v1.ReasonReady, v1.ReasonInUse, v1.ReasonConnecting, v1.ReasonThrottled, v1.ReasonCloudUnavailable}
	return len(Abandoned(account)) > 0 && !model.Flagged(account, v1.AnnotationAbandon) && slices.Contains(passing, reason)
}

// How long an instance that was let go must be missing before it is forgotten. Forgetting a retained one too
// early would make an orphan of it.
const (
	RetainedGoneAfter  = time.Hour
	AbandonedGoneAfter = 2 * time.Minute
)

// TagsDue is when an instance in sight must show its tags at the latest. A new server's can be slow.
func (o Observation) TagsDue() time.Time { return o.Instance.Created.Add(10 * time.Minute) }

// Forgettable reports whether an instance that was let go is seen without Drover's tags, or has been gone that long.
func (o Observation) Forgettable(goneAfter time.Duration, now time.Time) bool {
	if o.Instance != nil {
		return o.Instance.Owner == cloud.Owner{} && !now.Before(o.TagsDue())
	}
	return (o.Delete.Worked && o.Missed) || (o.Misses >= 2 && now.Sub(o.MissingSince) >= goneAfter)
}

// NeedsDisowning reports whether a listed instance shows Drover's tags, and not just because listings lag.
func (o Observation) NeedsDisowning(now time.Time) bool {
	return o.Instance.Owner != cloud.Owner{} && (!o.Disown.Worked || now.Sub(o.Disown.Ended) >= time.Minute)
}
