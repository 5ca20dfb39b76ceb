package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

const (
	// soon is when to come back for a cluster that was busy, and later for one that refused a call.
	soon  = time.Second
	later = 5 * time.Second
)

// pass is one reconcile of one Machine: what it observed, and the status it is building.
type pass struct {
	*Reconciler
	key     model.Key
	now     time.Time
	machine *v1.Machine

	// These are nil if they do not exist.
	cluster *v1.WorkloadCluster
	account *v1.CloudAccount
	pool    v1.Pool
	set     *v1.MachineSet
	node    *corev1.Node

	cloud    *account.Account
	view     *account.View
	workload *workload.Cluster
	state    workload.State
	nodes    workload.Nodes

	status v1.MachineStatus
	// bootstrap and instance are those conditions. obstacle is a cause that comes before all of them.
	bootstrap, instance model.Verdict
	obstacle            model.Cause
	// outdated is why the pool wants another Machine; unapplied is why the Node lacks its settings.
	outdated, unapplied model.Cause
	wake                time.Time
	// queuedSince is set if a call found the cluster busy, to when the passes in a row that did so began.
	queuedSince time.Time
}

func (r *Reconciler) observe(ctx context.Context, machine *v1.Machine) (*pass, error) {
	p := &pass{Reconciler: r, key: model.KeyOf(machine), now: r.Clock.Now(), machine: machine, status: *machine.Status.DeepCopy()}
	clusterKey, accountKey := model.Sibling(machine, machine.Spec.ClusterName), model.Sibling(machine, machine.Spec.AccountName)
	var errs [4]error
	p.cluster, errs[0] = kube.Find[v1.WorkloadCluster](ctx, r.Client, clusterKey)
	p.account, errs[1] = kube.Find[v1.CloudAccount](ctx, r.Client, accountKey)
	p.pool, errs[2] = kube.FindPool(ctx, r.Client, model.PoolOf(machine))
	if machine.Spec.SetName != "" {
		p.set, errs[3] = kube.Find[v1.MachineSet](ctx, r.Client, model.Sibling(machine, machine.Spec.SetName))
	}
	p.cloud, p.workload = r.Accounts.Account(accountKey), r.Clusters.Cluster(clusterKey)
	p.state, p.nodes = p.workload.Observe()
	if p.cluster == nil {
		p.state = workload.State{Problem: model.Cause{Reason: v1.ReasonClusterNotFound, Message: "it does not exist in namespace " + machine.Namespace}}
	}
	return p, errors.Join(errs[:]...)
}

// run observes, decides, acts and reports.
func (p *pass) run(ctx context.Context) error {
	if held, err := p.holdIfCopy(ctx); held || err != nil {
		return err
	}
	if model.Deleting(p.machine) {
		return p.tearDown(ctx)
	}
	if err := p.claim(ctx); err != nil {
		return err
	}
	next, err := p.advance(ctx, decide)
	if err != nil {
		return err
	}
	if err := p.act(ctx, next); err != nil {
		return err
	}
	if !p.machine.Launched() {
		if err := p.launch(ctx, next); err != nil {
			return err
		}
	}
	if next.replay {
		if err := p.replay(ctx); err != nil {
			return err
		}
	}
	if p.deferUntil(p.replyDue()) {
		return nil
	}
	if p.instance.Reason == v1.ReasonCreating && p.machine.Launched() && p.probing() {
		p.instance = p.waiting()
	}
	p.noteInterruption(next)
	p.configure(next.instance)
	if err := p.mend(ctx, next.instance); err != nil {
		return err
	}
	p.judgeRevision()
	p.linkNode(next.instance)
	p.keepNode(ctx)
	if err := p.keepToken(ctx); err != nil {
		return err
	}
	return p.report(ctx)
}

// advance records steps until one needs more than a write. Each write is conditional on the version
// that the step was decided on; a conflict ends the pass, and the next one decides again.
func (p *pass) advance(ctx context.Context, decide func(facts) step) (step, error) {
	for {
		known := p.facts()
		next, sending := decide(known), known.is(v1.OutcomeSending)
		if next.record == nil && next.providerID == "" {
			p.note(next)
			return next, nil
		}
		if next.record != nil && next.record.Outcome == v1.OutcomeAbandoned && p.paused() {
			return step{}, nil
		}
		if err := kube.Patch(ctx, p.Client, p.machine, func() {
			if next.record != nil {
				p.machine.Spec.Attempt = next.record
			} else {
				p.machine.Spec.ProviderID = next.providerID
			}
		}); err != nil {
			return step{}, fmt.Errorf("recording the attempt's progress: %w", err)
		}
		if next.record != nil {
			p.announce(next.record, sending)
		}
	}
}

func (p *pass) facts() facts {
	m := p.machine
	f := facts{now: p.now, machine: m, settle: account.DefaultSettleTimeout}
	if p.account != nil {
		f.settle = p.account.Spec.CreateSettleTimeout.Or(f.settle)
	}
	p.cloud.NoteLag(string(m.Spec.ID), f.mayLag())
	p.view = p.cloud.Follow(p.key, string(m.Spec.ID), p.instanceID())
	if f.view = p.view; p.account == nil {
		// The account may have arrived, and connected, since this pass looked for it.
		p.view.Driver = nil
		p.view.Health = account.Health{Problem: model.Cause{Reason: v1.ReasonAccountNotFound, Message: "it does not exist in namespace " + m.Namespace}}
	}
	if p.cluster != nil {
		f.clusterID = string(p.cluster.Spec.ID)
	}
	if model.MachineRestored(m, p.pool) {
		if p.status.RestoredAt == nil {
			p.status.RestoredAt = model.Time(p.now)
		}
		f.restoredAt = p.status.RestoredAt.Time
	}
	if f.is(v1.OutcomeUnknown) && p.state.Reachable() {
		f.namedNode = p.nodes.Named(m.Name)
	}
	if providerID := p.providerID(); providerID != "" {
		p.workload.Watch(p.key, providerID)
		f.nodeAppeared = p.state.Reachable() && len(p.nodes.WithProviderID(providerID)) > 0
	}
	return f
}

// instanceID returns the instance that the Machine has or, while that is unknown, that its Node points at.
func (p *pass) instanceID() string {
	attempt := p.machine.Spec.Attempt
	switch {
	case attempt == nil || attempt.Outcome == v1.OutcomeRefused:
		return ""
	case attempt.Outcome != v1.OutcomeUnknown || !p.state.Reachable():
		return attempt.InstanceID
	}
	node, driver := p.nodes.Named(p.machine.Name), p.cloud.Peek("").Driver
	if node == nil || driver == nil {
		return ""
	}
	return driver.InstanceID(node.Spec.ProviderID, p.machine.Spec.Instance)
}

// providerID returns the provider id that the Machine has, or will have if its accepted instance runs.
func (p *pass) providerID() string {
	spec := p.machine.Spec
	if spec.ProviderID == "" && spec.Attempt != nil && spec.Attempt.Outcome == v1.OutcomeAccepted && p.view != nil && p.view.Driver != nil {
		return p.view.Driver.ProviderID(spec.Attempt.InstanceID, spec.Attempt.Placement.Zone)
	}
	return spec.ProviderID
}

// note takes what a step says into the status.
func (p *pass) note(next step) {
	p.instance = next.verdict
	p.wakeAt(next.wake)
	p.cloud.FastPoll(string(p.machine.Spec.ID), next.fastPoll)
	if instance := next.instance; instance != nil {
		p.status.SeenInstanceID = instance.ID
		if len(instance.Addresses) > 0 {
			p.status.Addresses = instance.Addresses
		}
	}
	if attempt := p.machine.Spec.Attempt; attempt != nil && attempt.Outcome == v1.OutcomeAbandoned {
		p.status.FailureReason, p.status.FailureMessage = v1.ReasonCreateUnconfirmed, attempt.Message
	} else if next.lost {
		if p.status.FailureReason == "" {
			p.Warn(p.machine, v1.ReasonInstanceLost, next.verdict.Message)
		}
		p.status.FailureReason, p.status.FailureMessage = v1.ReasonInstanceLost, next.verdict.Message
	}
}

// announce tells of an outcome. sending is true if it follows Sending directly.
func (p *pass) announce(attempt *v1.Attempt, sending bool) {
	switch attempt.Outcome {
	case v1.OutcomeAccepted:
		message := strings.TrimSuffix(fmt.Sprintf("Instance %s has type %s, in %s", attempt.InstanceID, attempt.Placement.Type, attempt.Placement.Zone), ", in ")
		if p.pool != nil && attempt.Number == 1 && sending {
			// The pool has announced the Machine, and an Event for each is a twelfth of a fleet's writes.
			p.Log.Info(message, "reason", "Created", "object", p.key.String())
		} else {
			p.Announce(p.machine, "Created", message)
		}
	case v1.OutcomeDiscarding:
		if attempt.Reason == v1.ReasonInsufficientCapacity {
			p.cloud.MarkSoldOut(attempt.Placement, p.now)
		}
		fallthrough
	default:
		p.Warn(p.machine, attempt.Reason, fmt.Sprintf("Attempt %d is %s: %s", attempt.Number, attempt.Outcome, attempt.Message))
	}
}

// act starts a step's cloud calls. Their ends wake the Machine.
func (p *pass) act(ctx context.Context, next step) error {
	for _, id := range next.lookup {
		p.ask(account.Request{Operation: account.Lookup, InstanceID: id})
	}
	if p.paused() {
		return nil
	}
	for _, id := range next.destroy {
		call := p.cloud.Peek(id).Bound.Delete
		if call.Underway() {
			continue
		}
		if due := call.Due(); p.now.Before(due) {
			p.wakeAt(due)
			continue
		}
		// A delete cannot be made conditional, so first make sure that it was decided on the latest Machine.
		current, err := kube.Find[v1.Machine](ctx, p.Live, p.key)
		if err != nil {
			return fmt.Errorf("checking the Machine before a delete: %w", err)
		}
		if current == nil || current.ResourceVersion != p.machine.ResourceVersion {
			p.wakeIn(soon)
			return nil
		}
		if attempt := p.machine.Spec.Attempt; call.Due().IsZero() && (attempt == nil || id != attempt.InstanceID) {
			p.Warn(p.machine, "DeletingExtraInstance", fmt.Sprintf("Deleting instance %s, which carries this Machine's id but is not bound to it", id))
		}
		p.Log.Info("Deleting an instance", "object", p.key.String(), "instance", id)
		p.ask(account.Request{Operation: account.Delete, InstanceID: id})
	}
	return nil
}

func (p *pass) ask(request account.Request) {
	loop, key := p.Loop, p.key
	request.Done = func() { loop.Wake(key) }
	p.wakeAt(p.view.Ask(request))
}

// configure applies the settings that the cloud takes only once the instance runs. Until then it is not ready.
func (p *pass) configure(instance *cloud.Instance) {
	configurer, configures := p.view.Driver.(cloud.Configurer)
	if !configures || instance == nil || !p.instance.IsTrue() || p.status.Configured {
		return
	}
	spec := p.instanceSpec(p.machine.Spec.Attempt)
	switch call := p.view.Bound.Configure; {
	case !configurer.NeedsConfiguring(spec):
		return
	case call.Worked:
		p.status.Configured = true
		return
	case call.Failure != nil:
		p.instance = model.False(call.Failure.Class.Reason(), "the instance runs, but configuring it failed: "+call.Failure.Message)
	default:
		p.instance = model.False(v1.ReasonInstanceStarting, "the instance runs, and is being configured")
	}
	if !p.paused() {
		p.ask(account.Request{Operation: account.Configure, InstanceID: instance.ID, Spec: spec})
	}
}

// inCluster makes calls to the workload cluster, and reports whether they worked. If they did not, it
// arranges to come back, and returns the cause unless the cluster was merely busy.
func (p *pass) inCluster(ctx context.Context, calls func(context.Context, kubernetes.Interface) error) (bool, model.Cause) {
	err := p.workload.Use(ctx, p.key, calls)
	switch cause := workload.CauseOf(err); {
	case err == nil:
		return true, model.Cause{}
	case cause.None():
		last, _ := p.recall(p.key)
		p.queuedSince = cmp.Or(last.queuedSince, p.now)
		p.wakeIn(soon)
		return false, cause
	default:
		p.wakeIn(later)
		return false, cause.Via(v1.KindWorkloadCluster, p.machine.Spec.ClusterName)
	}
}

func (p *pass) paused() bool { return p.cluster != nil && p.cluster.Spec.Paused }

func (p *pass) wakeAt(t time.Time) { p.wake = model.Earliest(p.wake, t) }

func (p *pass) wakeIn(d time.Duration) { p.wakeAt(p.now.Add(d)) }
