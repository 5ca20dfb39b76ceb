package backup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/pki"
)

const (
	defaultInterval = time.Hour
	defaultKeep     = 48

	firstRetry, longestRetry = 15 * time.Second, 10 * time.Minute
)

// SettingsOf returns a cluster's settings, or nil if it has no backups. The cluster may be nil.
func SettingsOf(cluster *v1.WorkloadCluster) *v1.Backup {
	if cluster == nil || cluster.Spec.ControlPlane == nil {
		return nil
	}
	return cluster.Spec.ControlPlane.Backup
}

// Interval is the time between backups.
func Interval(settings *v1.Backup) time.Duration { return settings.Interval.Or(defaultInterval) }

// KeySecret names the Secret with the key of a cluster that has backups.
func KeySecret(cluster *v1.WorkloadCluster) model.Key {
	return model.Sibling(cluster, model.Either(SettingsOf(cluster).KeySecretRef, &v1.SecretRef{Name: cluster.Name + "-backup-key"}).Name)
}

// MakesKey reports whether Drover makes a key that is missing. Once there are backups it waits for theirs instead, as
// it would stand in the way of the user's copy.
func MakesKey(cluster *v1.WorkloadCluster) bool {
	mayHaveSome := cluster.Status.Backup.Last != nil || cluster.Spec.ID == "" || (model.Recovered(cluster) && model.Unborn(cluster) && cluster.Spec.Init == nil)
	return SettingsOf(cluster).KeySecretRef == nil && !mayHaveSome && !model.Deleting(cluster)
}

// Uses reports whether a cluster's backups need the Secret.
func Uses(cluster *v1.WorkloadCluster, secret string) bool {
	settings := SettingsOf(cluster)
	return settings != nil && (secret == settings.S3.SecretRef.Name || secret == KeySecret(cluster).Name || slices.Contains(pki.SecretNames(cluster), secret))
}

// Snapshot is all that one pass over a cluster that has backups decides on. Nothing changes it.
type Snapshot struct {
	Now     time.Time
	Cluster *v1.WorkloadCluster
	// Machines are its members'.
	Machines []*v1.Machine
	// Unusable is what is wrong with the Secrets, and Inputs changes when they or the settings do.
	Unusable model.Cause
	Inputs   string
}

// Wanted reports whether there is a cluster to back up. A pause stops no backup, as one changes nothing, but a
// paused copy leaves them to the holder of the Lease.
func Wanted(cluster *v1.WorkloadCluster) bool {
	copied := model.Condition(cluster.Status.Conditions, v1.ConditionManaged).Reason == v1.ReasonPaused
	return SettingsOf(cluster) != nil && cluster.Spec.ClusterUID != "" && !cluster.Spec.Gone && model.Displaced(cluster).None() && !copied
}

// Suspended reports whether a restore is under way, whose backup a newer one might prune.
func Suspended(cluster *v1.WorkloadCluster) bool {
	return model.RestoreState(cluster) == v1.RestoreVerifying || !model.Restoring(cluster).None()
}

// Plan returns the round that is due, without its Entry, or else nil and when one will be.
func Plan(s *Snapshot) (*Round, time.Time) {
	// A backup's name has the version, which a status that was lost lacks for a moment.
	if !Wanted(s.Cluster) || Suspended(s.Cluster) || !s.Unusable.None() || s.Cluster.Status.ControlPlane.Version == "" {
		return nil, time.Time{}
	}
	settings, stored := SettingsOf(s.Cluster), &s.Cluster.Status.Backup
	round := &Round{
		Interval: Interval(settings), Keep: int(cmp.Or(settings.Keep, defaultKeep)),
		Inputs: s.Inputs, Request: s.Cluster.Annotations[v1.AnnotationBackUp],
	}
	for _, m := range s.Machines {
		if !AwaitedBy(m, s.Cluster, s.Machines).None() {
			round.BeforeMachine = m.Spec.ID
		}
	}
	round.Requested = round.Request != "" && round.Request != stored.Request
	// A store that lists may still take no write, so only a backup ends a failure.
	round.Forced = round.Requested || round.BeforeMachine != "" || stored.Failures > 0
	var due time.Time
	switch {
	case round.Requested, s.Inputs != stored.Inputs:
	case stored.NextAttempt != nil:
		due = stored.NextAttempt.Time
	case round.BeforeMachine == "" && stored.Last != nil && !fromTheFuture(stored.Last.Time.Time, s.Now):
		due = stored.Last.Time.Add(round.Interval)
	}
	if s.Now.Before(due) {
		return nil, due
	}
	return round, time.Time{}
}

// Report returns the status and BackedUp. The outcome is nil unless a round has just ended.
func Report(s *Snapshot, outcome *Outcome) (v1.BackupStatus, model.Verdict) {
	status := *s.Cluster.Status.Backup.DeepCopy()
	switch stored := model.Condition(s.Cluster.Status.Conditions, v1.ConditionBackedUp); {
	case s.Cluster.Spec.ClusterUID == "":
		return status, model.Unknown(v1.ReasonNoBackupYet, "the cluster has yet to come up")
	case !s.Unusable.None():
		// Whatever mends it is then a change.
		status.Inputs, status.NextAttempt = "", nil
		if request := s.Cluster.Annotations[v1.AnnotationBackUp]; request != "" && request != status.Request {
			status.Request, status.Failures = request, status.Failures+1
		}
		return status, s.Unusable.False()
	case outcome == nil && stored.None():
		return status, model.Unknown(v1.ReasonNoBackupYet, "the store has yet to be listed")
	case outcome == nil:
		return status, model.Verdict{}
	}
	status.Inputs, status.Request = outcome.Inputs, outcome.Request
	if outcome.Catalog != nil {
		status.Last, status.Count = nil, model.Count(outcome.Catalog.Verified())
		if latest, found := outcome.Catalog.Latest(s.Now); found {
			status.Last = latest.Ref()
		}
	}
	if !outcome.Failure.None() {
		status.NextAttempt = model.Time(s.Now.Add(model.Backoff(firstRetry, min(longestRetry, outcome.Interval), 2, int(status.Failures))))
		status.Failures++
		return status, outcome.Failure.False()
	}
	status.Failures, status.NextAttempt, status.BeforeMachine = 0, nil, cmp.Or(outcome.BeforeMachine, status.BeforeMachine)
	if !outcome.Warning.None() {
		return status, outcome.Warning.False()
	}
	return status, model.True(v1.ReasonAsExpected, "")
}

// Age is that of the last good backup. Without one it counts from when BackedUp ceased to be True, or was first set.
func Age(cluster *v1.WorkloadCluster, now time.Time) time.Duration {
	since := cmp.Or(model.Since(cluster.Status.Conditions, v1.ConditionBackedUp), cluster.CreationTimestamp.Time)
	if last := cluster.Status.Backup.Last; last != nil {
		since = last.Time.Time
	}
	return max(now.Sub(since), 0)
}

// Member picks the member to take a snapshot from: the leader, which has every write, or else another that has one.
// Only a request takes one from a member without a leader, as after a loss of quorum.
func Member(members []v1.Member, requested bool) (chosen v1.Member, found bool) {
	best := 0
	for _, member := range members {
		rank := 0
		switch {
		case member.Learner:
		case member.Leader:
			rank = 3
		case member.Healthy:
			rank = 2
		case requested && member.EtcdVersion != "":
			rank = 1
		}
		if rank > best {
			chosen, best = member, rank
		}
	}
	return chosen, best > 0
}

// AwaitedBy says why the first member of a new version must not join yet, or nothing. The backup that it waits for
// is tied to the Machine by its id and not by time, as the API server's clock is not Drover's.
func AwaitedBy(machine *v1.Machine, cluster *v1.WorkloadCluster, members []*v1.Machine) model.Cause {
	if !Wanted(cluster) || !machine.IsMember() || machine.Launched() || model.Deleting(machine) || machine.Spec.ID == "" || model.Flagged(machine, v1.AnnotationSkipBackup) {
		return model.Cause{}
	}
	var upgrade bool
	for _, other := range members {
		// One backup serves all that wait together, or they would take turns to ask for one.
		if same := other.Spec.Version == machine.Spec.Version; same && (other.Launched() || (other.Spec.ID != "" && other.Spec.ID == cluster.Status.Backup.BeforeMachine)) {
			return model.Cause{}
		}
		upgrade = upgrade || other.Launched()
	}
	if !upgrade {
		return model.Cause{}
	}
	cause := model.Cause{Reason: v1.ReasonWaitingForBackup, Message: fmt.Sprintf("etcd is backed up before the first member of %s joins", machine.Spec.Version)}
	if backedUp := model.Condition(cluster.Status.Conditions, v1.ConditionBackedUp); backedUp.IsFalse() {
		cause.Message += fmt.Sprintf("; to go on without that, give Machine %s the annotation %s; backups fail with %s", machine.Name, v1.AnnotationSkipBackup, backedUp.Line())
	}
	return cause
}

// Deadline ends a round that is still under way.
const Deadline = time.Hour

// Round is one look at the store, and the backup that follows from it.
type Round struct {
	// Entry names the backup, if one is made. Its time is the round's.
	Entry    Entry
	Interval time.Duration
	Keep     int
	// Forced is true if a backup is wanted however new the last one is.
	Forced bool
	// Requested is true if a person has asked for it.
	Requested bool
	// The rest is what the round answers, for the status.
	Inputs, Request string
	BeforeMachine   v1.ID
}

// Due reports whether the round makes a backup. The store decides, as a restore of the management cluster loses the status.
func (r Round) Due(catalog Catalog) bool {
	latest, found := catalog.Latest(r.Entry.Time)
	return r.Forced || !found || !r.Entry.Time.Before(latest.Time.Add(r.Interval))
}

// Outcome is how a round ended.
type Outcome struct {
	Round
	// Catalog is as the round left it, and nil if the store could not be listed.
	Catalog Catalog
	Made    bool
	// Failure is why a backup that was due was not made. Warning is anything else that is wrong.
	Failure, Warning model.Cause
}
