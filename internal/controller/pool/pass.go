package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/model/window"
	"drover.dev/drover/internal/runtime/kube"
)

// pass is one reconcile of one pool.
type pass struct {
	*Reconciler
	ref    model.PoolRef
	pool   v1.Pool
	now    time.Time
	memory *memory
	wake   time.Time

	// machines share memory with the cache; seen is a version that they are at least as new as.
	machines []*v1.Machine
	seen     string
	// sets are a deployment's, and current is the one that new Machines go in.
	sets    []*v1.MachineSet
	current *v1.MachineSet
	// cluster and account are nil if they do not exist.
	cluster *v1.WorkloadCluster
	account *v1.CloudAccount

	target revision.Target
	// members are in the order of machines.
	members []plan.Member
	plan    plan.Plan
	// frozen is why the pool may do nothing at all, and invalid is a fault in its own spec.
	frozen, invalid model.Cause
	status          v1.PoolStatus
}

func byName(a, b *v1.Machine) int { return cmp.Compare(a.Name, b.Name) }

func (p *pass) wakeAt(t time.Time) { p.wake = model.Earliest(p.wake, t) }

func (p *pass) run(ctx context.Context) error {
	set, isSet := p.pool.(*v1.MachineSet)
	switch {
	case model.Deleting(p.pool):
		return p.tearDown(ctx)
	case isSet && set.Spec.DeploymentName != "":
		return p.shieldRevision(ctx, set)
	}
	if current, err := p.observe(ctx); err != nil || !current {
		return err
	}
	if prepared, err := p.prepare(ctx); err != nil || !prepared {
		return err
	}
	if err := p.chooseRevision(ctx); err != nil {
		return err
	}
	if err := p.decide(ctx); err != nil {
		return err
	}
	acting := p.plan.Create > 0 || len(p.plan.Remove) > 0
	if acting {
		if trusted, err := p.trusted(ctx); err != nil || !trusted {
			return err
		}
		p.status.Decisions++
	}
	// The status goes first. It holds the backoffs, and its conditional write stops a stale controller here.
	p.summarize()
	if due := p.progressDue(); p.now.Before(due) {
		p.wakeAt(due)
		p.issuePermits()
		return p.applyInPlace(ctx)
	}
	namesKnown := p.memory.names == p.pool.PoolStatus().NameCounter
	if err := p.saveStatus(ctx); err != nil {
		return err
	}
	if p.memory.reported = p.now; namesKnown {
		p.memory.names = p.status.NameCounter
	}
	if acting {
		p.memory.decisions = p.status.Decisions
	}
	p.issuePermits()
	return errors.Join(p.carryOut(ctx), p.applyInPlace(ctx), p.keepRevisions(ctx))
}

func (p *pass) observe(ctx context.Context) (current bool, err error) {
	spec := p.pool.PoolSpec()
	p.status = *p.pool.PoolStatus().DeepCopy()
	if p.cluster, err = kube.Find[v1.WorkloadCluster](ctx, p.Client, model.Sibling(p.pool, spec.ClusterName)); err != nil {
		return false, err
	}
	if err := p.readSets(ctx, p.Client); err != nil {
		return false, err
	}
	return p.readMachines(ctx)
}

// decide makes the plan, and brings the backoffs up to date.
func (p *pass) decide(ctx context.Context) (err error) {
	if p.account, err = kube.Find[v1.CloudAccount](ctx, p.Client, model.Sibling(p.pool, p.target.Blueprint.AccountName)); err != nil {
		return err
	}
	inputs, err := p.backoffInputs(ctx)
	if err != nil {
		return err
	}
	if inputs != p.status.BackoffInputs {
		p.status.BackoffInputs, p.status.CreateBackoff, p.status.ReplaceBackoff = inputs, launch.Reset(p.now), v1.Backoff{}
		p.status.RefusedPlacements = nil
	}
	p.readMembers()
	p.advanceCreateBackoff()

	snapshot := p.snapshot(p.blindness())
	if !p.frozen.None() {
		p.plan = plan.Plan{Surging: snapshot.Surging, Backoff: snapshot.Backoff, Blocked: p.frozen}
		return nil
	}
	p.plan = plan.Make(snapshot, p.now)
	if p.plan.Blocked.None() {
		p.plan.Blocked = cmp.Or(snapshot.Blind, p.pausedBehind())
	}
	p.wakeAt(p.plan.Wake)
	return nil
}

// snapshot is what the planner decides on.
func (p *pass) snapshot(blind model.Cause) plan.Pool {
	snapshot := plan.PoolOf(p.pool)
	snapshot.Members, snapshot.Backoff, snapshot.Blind = p.members, p.status.ReplaceBackoff, blind
	windows, invalid := window.At(p.pool.PoolSpec().MaintenanceWindows, p.now)
	p.wakeAt(windows.Until)
	p.status.NextWindow = nil
	if !windows.Open && invalid == nil {
		p.status.NextWindow = model.Time(windows.Until)
	}
	switch {
	case invalid != nil:
		snapshot.Hold = model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: invalid.Error()}
		p.invalid = snapshot.Hold
	case p.paused():
		snapshot.Hold = model.Cause{Reason: v1.ReasonPaused, Message: "spec.paused holds the rollout"}
	case !windows.Open:
		snapshot.Hold = model.Cause{Reason: v1.ReasonOutsideWindow, Message: "the next maintenance window opens at " + model.Timestamp(windows.Until)}
	}
	return snapshot
}

func (p *pass) readMembers() {
	minReady := time.Duration(p.pool.PoolSpec().MinReadySeconds) * time.Second
	p.members = make([]plan.Member, len(p.machines))
	for i, machine := range p.machines {
		outdated, next := p.target.Outdated(machine, p.memory.fingerprint(machine), p.now)
		p.wakeAt(next)
		p.members[i] = plan.MemberOf(machine, outdated, minReady, p.now)
	}
}

func (p *pass) paused() bool {
	deployment, isDeployment := p.pool.(*v1.MachineDeployment)
	return isDeployment && deployment.Spec.Paused
}

// pausedBehind says so if a pause keeps the pool on an earlier template.
func (p *pass) pausedBehind() model.Cause {
	if p.paused() && revision.Of(p.pool.PoolSpec().Template.Spec.Blueprint).Whole != p.target.Fingerprint.Whole {
		return model.Cause{Reason: v1.ReasonPaused, Message: "spec.paused holds the rollout of the changed template"}
	}
	return model.Cause{}
}

// blindness says why the health of the pool's Machines is not known, or nothing.
func (p *pass) blindness() model.Cause {
	spec := p.pool.PoolSpec()
	if state := p.Clusters.Cluster(model.Sibling(p.pool, spec.ClusterName)).State(); !state.Reachable() && p.target.Blueprint.Bootstrap.ExpectsNode() {
		return state.Unreachable(spec.ClusterName)
	}
	checked := map[string]bool{}
	for _, machine := range p.machines {
		if name := machine.Spec.AccountName; machine.Launched() && !checked[name] {
			checked[name] = true
			if health := p.Accounts.Account(model.Sibling(p.pool, name)).Health(); !health.Problem.None() {
				// A first listing changes no object, so no event would tell of it.
				p.wakeAt(p.now.Add(2 * time.Second))
				return health.Problem.Via(v1.KindCloudAccount, name)
			}
		}
	}
	return model.Cause{}
}

// backoffInputs changes with everything that may be the fix for a failing pool.
func (p *pass) backoffInputs(ctx context.Context) (string, error) {
	inputs := []string{p.target.Fingerprint.Whole, p.pool.GetAnnotations()[v1.AnnotationRetry]}
	if p.account != nil {
		inputs = append(inputs, p.account.Status.CredentialsVersion)
	}
	for _, name := range p.target.Blueprint.Bootstrap.Secrets() {
		secret, err := p.Secrets.Get(ctx, model.Sibling(p.pool, name))
		if err != nil {
			return "", err
		}
		if secret != nil {
			inputs = append(inputs, secret.ResourceVersion)
		}
	}
	return model.Digest(inputs), nil
}

// patch is kube.Patch for either kind of pool.
func (p *pass) patch(ctx context.Context, change func()) error {
	switch pool := p.pool.(type) {
	case *v1.MachineDeployment:
		return kube.Patch(ctx, p.Client, pool, change)
	case *v1.MachineSet:
		return kube.Patch(ctx, p.Client, pool, change)
	default:
		return fmt.Errorf("%T is not a pool", pool)
	}
}

func (p *pass) saveStatus(ctx context.Context) error {
	change := func() { *p.pool.PoolStatus() = *p.status.DeepCopy() }
	switch pool := p.pool.(type) {
	case *v1.MachineDeployment:
		return kube.UpdateStatus(ctx, p.Client, pool, change)
	case *v1.MachineSet:
		return kube.UpdateStatus(ctx, p.Client, pool, change)
	default:
		return fmt.Errorf("%T is not a pool", pool)
	}
}
