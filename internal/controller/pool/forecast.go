package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/workload"
)

// forecastEffort bounds the rounds of a forecast times the Machines in each.
const forecastEffort = 100_000

// Situation is a pool as it would be stored, and the objects around it.
type Situation struct {
	Pool     v1.Pool
	Sets     []*v1.MachineSet
	Machines []*v1.Machine
	// Cluster is nil if it does not exist.
	Cluster  *v1.WorkloadCluster
	Accounts []*v1.CloudAccount
}

// Forecast is what the controller would do for a pool, if every new Machine becomes Ready and every drain ends.
type Forecast struct {
	Replicas, MaxSurge, MaxUnavailable int
	// Blueprint is what new Machines are made from. A pause keeps it at the last revision's.
	Blueprint v1.Blueprint
	Rounds    []Round
	// InPlace are the Machines that stay and are changed.
	InPlace []string
	// Held are the outdated Machines that stay. Blocked is what keeps the pool from its spec in the end.
	Held    []plan.Removal
	Blocked model.Cause
}

// Round is one step of a forecast. The next begins when its new Machines are available and its old ones gone.
type Round struct {
	Create int
	Remove []plan.Removal
	// Condensed marks a round that stands for many more like those before it.
	Condensed bool
}

// Foresee runs the controller's own decisions ahead, round by round, on copies. What the controller knows from
// its connections is taken from the status that it has written.
func Foresee(s Situation, now time.Time) Forecast {
	pool, _ := s.Pool.DeepCopyObject().(v1.Pool)
	p := &pass{
		ref: model.RefOf(pool), pool: pool, now: now, cluster: s.Cluster, status: *pool.PoolStatus(),
		sets: slices.SortedFunc(slices.Values(s.Sets), NewestFirst), machines: slices.SortedFunc(slices.Values(s.Machines), byName),
		memory: &memory{fingerprints: map[types.UID]revision.Fingerprint{}},
	}
	spec := pool.PoolSpec()
	if spec.Replicas == nil {
		spec.Replicas = new(refill(pool, p.machines))
	}
	wanted := revision.TargetOf(spec, spec.Template.Spec.Blueprint)
	p.target = wanted
	p.findCurrent()
	p.readMembers()
	p.frozen = p.standstill(s.restoring(), s.clusterState())
	snapshot := p.snapshot(s.blindness(p.target.Blueprint))

	f := Forecast{Replicas: snapshot.Replicas, MaxSurge: snapshot.MaxSurge, MaxUnavailable: snapshot.MaxUnavailable, Blueprint: p.target.Blueprint}
	if f.Blocked = p.frozen; p.frozen.None() {
		f.Rounds = p.playOut(snapshot)
		f.Blocked = cmp.Or(p.invalid, p.plan.Blocked, p.pausedBehind(), p.outOfBudget(f))
	}
	part := inPlaceOf(&spec.Template)
	for _, m := range p.members {
		machine := p.machineNamed(m.Name)
		if machine == nil || !m.Counts() {
			continue
		}
		if cause, _ := wanted.Outdated(machine, p.memory.fingerprint(machine), now); !cause.None() {
			f.Held = append(f.Held, plan.Removal{Name: m.Name, Cause: cause})
			f.Blocked = cmp.Or(f.Blocked, snapshot.Blind)
		}
		if p.frozen.None() && !part.appliedTo(machine) {
			f.InPlace = append(f.InPlace, m.Name)
		}
	}
	return f
}

// playOut plans and pretends until the planner has nothing left to do. It leaves the last plan and members in the pass.
func (p *pass) playOut(snapshot plan.Pool) []Round {
	var rounds []Round
	effort, condensed := 0, false
	for settled := false; ; settled = true {
		snapshot.Members = p.members
		p.plan = plan.Make(snapshot, p.now)
		snapshot.Surging, snapshot.Backoff = p.plan.Surging, p.plan.Backoff
		switch idle := p.plan.Create == 0 && len(p.plan.Remove) == 0; {
		case idle && settled:
			return rounds
		case idle:
		case condensed && rounds[len(rounds)-1].Condensed:
			last := &rounds[len(rounds)-1]
			last.Create, last.Remove = last.Create+p.plan.Create, append(last.Remove, p.plan.Remove...)
		default:
			rounds = append(rounds, Round{Create: p.plan.Create, Remove: p.plan.Remove, Condensed: condensed})
		}
		p.pretend(len(rounds))
		if effort += len(p.members); effort > forecastEffort && len(rounds) > 2 && p.plan.Leaving > 0 {
			// A budget that has worked so far only sets the pace, so lifting it changes no outcome.
			snapshot.MaxSurge, condensed = v1.MaxReplicas, true
		}
	}
}

// pretend carries out the plan on the members, and lets all that is under way finish.
func (p *pass) pretend(round int) {
	removed := map[string]bool{}
	for _, removal := range p.plan.Remove {
		removed[removal.Name] = true
	}
	p.members = slices.DeleteFunc(p.members, func(m plan.Member) bool { return removed[m.Name] || m.Deleting && !p.stuck(m.Name) })
	for i := range p.plan.Create {
		// No Machine can have such a name.
		p.members = append(p.members, plan.Member{Name: fmt.Sprintf("(new %d.%d)", round, i), NeverServed: true})
	}
	market := p.market()
	for i := range p.members {
		m := &p.members[i]
		starting := m.NeverServed && m.Outdated.None() && m.Condemned.None() && !m.Failed && m.Counts()
		if starting && !m.Launched {
			placement, _ := market.Choose(p.now)
			market.Zones[placement.Zone]++
			m.Launched, m.Born, m.Zone = true, p.now, placement.Zone
		}
		if starting {
			m.Ready, m.NeverServed, m.FirstReady = true, false, p.now
		}
		m.Available = m.Ready
	}
}

// stuck reports whether a Machine's deletion waits for something that does not pass by itself.
func (p *pass) stuck(name string) bool {
	return model.Severity(model.Trouble(p.machineNamed(name)).Reason) > model.Severity(v1.ReasonDraining)
}

// outOfBudget names the Machines that use up the budget, if a forecast ends with work left that nothing else holds.
func (p *pass) outOfBudget(f Forecast) model.Cause {
	var worst model.Worst
	replicas := 0
	for _, m := range p.members {
		if m.Counts() {
			replicas++
		}
		if machine := p.machineNamed(m.Name); machine != nil && m.KeptUntil.IsZero() && (m.Deleting || !m.Available) {
			worst.Consider(v1.KindMachine, m.Name, model.Trouble(machine))
		}
	}
	cause := worst.Cause()
	if cause.None() || p.plan.Leaving == 0 && replicas >= f.Replicas {
		return model.Cause{}
	}
	cause.Message = fmt.Sprintf("maxSurge %d and maxUnavailable %d leave no room because of %s", f.MaxSurge, f.MaxUnavailable, cause.Message)
	return cause
}

func (s Situation) restoring() model.Cause {
	ready := model.Condition(s.Pool.PoolStatus().Conditions, v1.ConditionReady)
	if ready.Reason == v1.ReasonRestored && model.Restored(s.Pool) && !model.Flagged(s.Pool, v1.AnnotationReleaseRestore) {
		return ready.Cause
	}
	return model.Cause{}
}

func (s Situation) clusterState() workload.State {
	if s.Cluster != nil {
		if reachable := model.Condition(s.Cluster.Status.Conditions, v1.ConditionReachable); reachable.IsFalse() {
			return workload.State{Problem: reachable.Cause}
		}
	}
	return workload.State{}
}

func (s Situation) blindness(blueprint v1.Blueprint) model.Cause {
	if state := s.clusterState(); !state.Problem.None() && blueprint.Bootstrap.ExpectsNode() {
		return state.Unreachable(s.Cluster.Name)
	}
	for _, account := range s.Accounts {
		ready := model.Condition(account.Status.Conditions, v1.ConditionReady)
		if ready.IsFalse() && ready.Reason != v1.ReasonInUse && slices.ContainsFunc(s.Machines, func(m *v1.Machine) bool { return m.Launched() && m.Spec.AccountName == account.Name }) {
			return ready.Via(v1.KindCloudAccount, account.Name)
		}
	}
	return model.Cause{}
}
