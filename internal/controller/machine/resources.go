package machine

import (
	"context"
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

// prepare makes what the permitted attempt needs besides the instance, and returns it once all is there.
// A failure that will not pass by itself is recorded as a refused attempt, which the backoff then paces.
func (p *pass) prepare(ctx context.Context, permit launch.Permit) (prepared map[string]string, ready bool, err error) {
	preparer, prepares := p.view.Driver.(cloud.Preparer)
	if !prepares {
		return nil, true, nil
	}
	if blind := p.view.Blind(p.status.Resources); !blind.None() {
		p.instance = blind.Via(v1.KindCloudAccount, p.machine.Spec.AccountName).False()
		return nil, false, nil
	}
	spec := p.instanceSpec(&v1.Attempt{Placement: permit.Placement})
	var unbuilt model.Cause
	if spec.Network, unbuilt = networkOf(p.cluster, p.machine); !unbuilt.None() {
		p.instance = unbuilt.False()
		return nil, false, nil
	}
	progress, err := p.pursue(ctx, account.Job{
		Goal: fmt.Sprint(permit.Number, model.Digest(spec)),
		Step: func(round *cloud.Round) { preparer.Prepare(round, spec) },
	})
	if err != nil {
		return nil, false, err
	}
	if progress.Reached {
		return progress.Round.Known, true, nil
	}
	cause := progress.Cause(v1.ReasonCreating)
	if progress.Round != nil && progress.Round.Failure.Permanent() {
		p.instance = cause.False()
		return nil, false, p.refuse(ctx, permit, cause)
	}
	// A probe keeps showing the failure that it follows.
	if progress.Round != nil && (p.instance.Reason == v1.ReasonWaitingToCreate || len(progress.Round.Missing) == 0) {
		p.instance = cause.False()
	}
	return nil, false, nil
}

// refuse records an attempt that ended before its create was sent.
func (p *pass) refuse(ctx context.Context, permit launch.Permit, cause model.Cause) error {
	if p.pool != nil && !p.Gate.Take(p.machine, permit) {
		return nil
	}
	attempt := &v1.Attempt{
		Number: permit.Number, ID: v1.ID(p.Random.ID()), Time: *model.MicroTime(p.Clock.Now()), Placement: permit.Placement,
		Account: p.view.Identity, Outcome: v1.OutcomeRefused, Reason: cause.Reason, Message: cause.Message,
	}
	if err := kube.Patch(ctx, p.Client, p.machine, func() { p.machine.Spec.Attempt = attempt }); err != nil {
		p.Gate.GiveBack(p.machine, permit)
		return fmt.Errorf("recording the attempt: %w", err)
	}
	if cause.Reason == v1.ReasonInsufficientCapacity {
		p.cloud.MarkSoldOut(permit.Placement, p.now)
	}
	if p.pool == nil {
		p.status.RetryInputs = p.retryInputs()
	}
	p.announce(attempt, false)
	return nil
}

// cleanUp removes what prepare made, once the instance is gone, and reports whether all of it is gone too.
func (p *pass) cleanUp(ctx context.Context) (bool, error) {
	m, record := p.machine, p.status.Resources
	preparer, prepares := p.view.Driver.(cloud.Preparer)
	blind := p.view.Blind(record)
	// A restore loses the record, so any Machine that may have had one is looked into if that is possible.
	suspect := prepares && p.cluster != nil && (blind.None() || p.view.Pending) && (m.Launched() || p.status.RestoredAt != nil)
	switch {
	case record == nil && !suspect:
		return true, nil
	case !blind.None():
		p.obstacle = blind.Via(v1.KindCloudAccount, m.Spec.AccountName)
		return false, nil
	case !prepares:
		return true, nil
	}
	spec := p.instanceSpec(&v1.Attempt{})
	if record != nil {
		spec.Owner.Cluster = record.ClusterID
	}
	progress, err := p.pursue(ctx, account.Job{Goal: "gone", Removing: true, Step: func(round *cloud.Round) { preparer.CleanUp(round, spec) }})
	if !progress.Reached {
		p.obstacle = progress.Cause(v1.ReasonDeleting)
	}
	return progress.Reached, err
}

func (p *pass) pursue(ctx context.Context, job account.Job) (account.Progress, error) {
	loop, key := p.Loop, p.key
	job.Key, job.Done = string(p.machine.UID), func() { loop.Wake(key) }
	job.Settle = p.account.Spec.CreateSettleTimeout.Or(account.DefaultSettleTimeout)
	record := v1.Resources{Account: p.view.Identity}
	if p.status.Resources != nil {
		record = *p.status.Resources
	} else {
		record.ClusterID = string(p.cluster.Spec.ID)
	}
	job.Unsettled = record.Unsettled
	job.Record = func(unsettled []v1.Intent) error {
		record.Unsettled = unsettled
		if err := kube.PatchStatus(ctx, p.Client, p.machine, func() { p.machine.Status.Resources = record.DeepCopy() }); err != nil {
			return fmt.Errorf("recording the Machine's resources: %w", err)
		}
		p.status.Resources = &record
		return nil
	}
	progress, err := p.view.Pursue(job)
	p.wakeAt(progress.Again)
	return progress, err
}
