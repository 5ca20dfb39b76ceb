package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/model/revision"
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
	// Others are the cluster's other pools, and OtherMachines its other Machines.
	Others        []v1.Pool
	OtherMachines []*v1.Machine
}

// Forecast is what the controller would do for a pool, if every new Machine becomes Ready and every drain ends.
type Forecast struct {
	Replicas, MaxSurge, MaxUnavailable int
	// MaxDisrupted is the cluster's, or 0.
	MaxDisrupted int
	// Blueprint is what new Machines are made from. A pause keeps it at the last revision's.
	Blueprint v1.Blueprint
	Rounds    []Round
	// Adopted are the Nodes that get a Machine, unless the controller finds cause to refuse them.
	Adopted []string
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

// Foresee runs the controller's own decisions ahead, round by round.
func Foresee(situation Situation, now time.Time) Forecast {
	s := situation.snapshot(now)
	adopted, refused := s.pretendAdoptions()
	d := Decide(s)
	f := Forecast{Adopted: adopted, Replicas: int(*s.Pool.PoolSpec().Replicas), MaxSurge: d.Input.MaxSurge, MaxUnavailable: d.Input.MaxUnavailable, Blueprint: d.Target.Blueprint}
	f.MaxDisrupted = s.Disruption.Limit
	if f.Blocked = cmp.Or(situation.restoring(), d.Blocked, lasting(d.Plan.Waiting)); f.Blocked.None() {
		f.Rounds, d = s.playOut(d)
		f.Blocked = cmp.Or(d.Invalid, s.neverStarts(d), s.outOfBudget(d), d.Plan.Blocked, s.behind(d), Adoptions{Pending: len(refused), Refused: refused}.cause())
	} else {
		d.Blocked = f.Blocked
	}
	spec := s.Pool.PoolSpec()
	wanted, part := revision.TargetOf(spec, spec.Template.Spec.Blueprint), s.InPlace()
	for _, m := range d.Members {
		machine := s.Machine(m.Name)
		if machine == nil || !m.Counts() {
			continue
		}
		cause, _ := wanted.Outdated(machine, revision.Of(machine.Spec.Blueprint), now)
		if cause = cmp.Or(cause, m.Outdated); cause.None() && m.ReplaceAsked {
			cause = plan.ReplaceRequested
		}
		if !cause.None() {
			f.Held = append(f.Held, plan.Removal{Name: m.Name, Cause: cause})
			f.Blocked = cmp.Or(f.Blocked, d.Input.HealthUnknown)
		}
		if d.Blocked.None() && !part.AppliedTo(machine) && !slices.Contains(adopted, m.Name) {
			f.InPlace = append(f.InPlace, m.Name)
		}
	}
	return f
}

// pretendAdoptions gives a Machine that serves to each pending name, but for those that the status shows as refused.
func (s *Snapshot) pretendAdoptions() (adopted []string, refused []v1.RefusedNode) {
	shown, blueprint := s.Pool.PoolStatus().RefusedNodes, s.Blueprint()
	for _, name := range adoption.Pending(s.Pool, s.Machines) {
		if i := slices.IndexFunc(shown, func(node v1.RefusedNode) bool { return node.Name == name }); i >= 0 {
			refused = append(refused, shown[i])
			continue
		}
		m := &v1.Machine{}
		m.Name, m.Spec.Blueprint, m.Spec.Adoption = name, blueprint, &v1.Adoption{NodeName: name, Time: *model.Time(s.Now)}
		m.Spec.Attempt, m.Status.FirstReady = &v1.Attempt{Outcome: v1.OutcomeAccepted, Time: *model.MicroTime(s.Now)}, model.Time(s.Now)
		model.SetCondition(&m.Status.Conditions, v1.ConditionReady, model.True(v1.ReasonReady, ""), 0, s.Now.Add(-24*time.Hour))
		i, _ := slices.BinarySearchFunc(s.Machines, m, ByName)
		s.Machines, s.Fingerprints = slices.Insert(s.Machines, i, m), slices.Insert(s.Fingerprints, i, new(revision.Of(blueprint)))
		adopted = append(adopted, name)
	}
	return adopted, refused
}

// lasting passes over a cause that ends by itself.
func lasting(cause model.Cause) model.Cause {
	if model.Severity(cause.Reason) <= model.Severity(v1.ReasonMemberJoining) {
		return model.Cause{}
	}
	return cause
}

// snapshot takes what the controller knows from its connections from the status that it has written.
func (situation Situation) snapshot(now time.Time) *Snapshot {
	pool, _ := situation.Pool.DeepCopyObject().(v1.Pool)
	s := &Snapshot{
		Now: now, Pool: pool, Cluster: situation.Cluster, Accounts: map[string]Account{},
		Sets: slices.SortedFunc(slices.Values(situation.Sets), revision.NewestFirst), Machines: slices.SortedFunc(slices.Values(situation.Machines), ByName),
	}
	model.Stamp(pool)
	if spec := pool.PoolSpec(); spec.Replicas == nil {
		spec.Replicas = new(refill(pool, s.Machines))
	}
	s.Fingerprints = lists.Map(s.Machines, func(machine *v1.Machine) *revision.Fingerprint { return new(revision.Of(machine.Spec.Blueprint)) })
	if s.Cluster != nil {
		if reachable := model.Condition(s.Cluster.Status.Conditions, v1.ConditionReachable); reachable.IsFalse() {
			s.State.Problem = reachable.Cause
		}
	}
	if model.IsControlPlane(pool) {
		s.Plane = situation.plane(pool, now)
	}
	for _, object := range situation.Accounts {
		account := Account{Object: object}
		if ready := model.Condition(object.Status.Conditions, v1.ConditionReady); ready.IsFalse() && ready.Reason != v1.ReasonInUse {
			account.Problem = ready.Cause
		}
		s.Accounts[object.Name] = account
	}
	// Only what stays out of service holds a forecast back. The pool's own Machines that are down go by its own plan.
	var lasting []v1.Machine
	for _, machine := range slices.Concat(situation.OtherMachines, s.Machines) {
		if model.Deleting(machine) && stuck(machine) || !model.Deleting(machine) && model.PoolOf(machine) != model.RefOf(pool) {
			lasting = append(lasting, *machine)
		}
	}
	s.Disruption = plan.DisruptionOf(s.Cluster, append(slices.Clone(situation.Others), pool), lasting)
	s.Disruption.Out = plan.DisruptionOf(s.Cluster, nil, lasting).Out
	return s
}

func (situation Situation) plane(pool v1.Pool, now time.Time) *quorum.Plane {
	machines := lists.Map(slices.Concat(situation.OtherMachines, situation.Machines), func(machine *v1.Machine) v1.Machine { return *machine })
	return quorum.Of(situation.Cluster, append(slices.Clone(situation.Others), pool), machines, quorum.Stored(situation.Cluster, now), now)
}

// skew says why no Machine of the target will get a server, if its version is the reason.
func (s *Snapshot) skew(d Decision) model.Cause {
	if s.Cluster == nil || s.Plane != nil || !d.Target.Blueprint.Bootstrap.ExpectsNode() {
		return model.Cause{}
	}
	return model.KubeletAhead(d.Target.Blueprint.Version, model.APIVersion(s.Cluster, s.State))
}

// neverStarts is skew, if the forecast ends with a Machine that waits for it.
func (s *Snapshot) neverStarts(d Decision) model.Cause {
	if slices.ContainsFunc(d.Members, func(m plan.Member) bool { return m.Counts() && !m.Launched }) {
		return s.skew(d)
	}
	return model.Cause{}
}

func (situation Situation) restoring() model.Cause {
	ready := model.Condition(situation.Pool.PoolStatus().Conditions, v1.ConditionReady)
	if (ready.Reason == v1.ReasonRestored || ready.Reason == v1.ReasonRecovering) && !model.Stamped(situation.Pool) && !model.Flagged(situation.Pool, v1.AnnotationReleaseRestore) {
		return ready.Cause
	}
	return model.Cause{}
}

// playOut plans and pretends until the planner has nothing left to do. It returns the last plan and members too.
func (s *Snapshot) playOut(d Decision) ([]Round, Decision) {
	snapshot := d.Input
	snapshot.Backoff, d.Members = s.Pool.PoolStatus().ReplaceBackoff, slices.Clone(d.Members)
	var rounds []Round
	effort, condensed := 0, false
	for settled := false; ; settled = true {
		snapshot.Members = d.Members
		if d.Plan = plan.Make(snapshot, s.Now); s.Plane != nil {
			d.Plan = quorum.OneChange(d.Plan)
		}
		snapshot.Surging, snapshot.Backoff, snapshot.Zones = d.Plan.Surging, d.Plan.Backoff, d.Plan.Zones
		switch idle := d.Plan.Create == 0 && len(d.Plan.Remove) == 0; {
		case idle && settled:
			return rounds, d
		case idle:
		case condensed && rounds[len(rounds)-1].Condensed:
			last := &rounds[len(rounds)-1]
			last.Create, last.Remove = last.Create+d.Plan.Create, append(last.Remove, d.Plan.Remove...)
		default:
			rounds = append(rounds, Round{Create: d.Plan.Create, Remove: d.Plan.Remove, Condensed: condensed})
		}
		d.Members = s.pretend(d, len(rounds))
		if effort += len(d.Members); effort > forecastEffort && len(rounds) > 2 && d.Plan.Leaving > 0 {
			// A budget that has worked so far only sets the pace, so lifting it changes no outcome.
			snapshot.MaxSurge, snapshot.Disruption, condensed = v1.MaxReplicas, plan.Disruption{}, true
		}
	}
}

// pretend carries out the plan on the members, and lets all that is under way finish.
func (s *Snapshot) pretend(d Decision, round int) []plan.Member {
	removed := map[string]bool{}
	for _, removal := range d.Plan.Remove {
		removed[removal.Name] = true
	}
	d.Members = slices.DeleteFunc(d.Members, func(m plan.Member) bool { return removed[m.Name] || m.Deleting && !stuck(s.Machine(m.Name)) })
	for i := range d.Plan.Create {
		// No Machine can have such a name.
		d.Members = append(d.Members, plan.Member{Name: fmt.Sprintf("(new %d.%d)", round, i), NeverServed: true, Addressed: d.Input.Addresses > 0})
	}
	market, possible := s.market(d), s.skew(d).None()
	for i := range d.Members {
		m := &d.Members[i]
		starting := m.NeverServed && m.Outdated.None() && m.Condemned.None() && !m.Failed && m.Counts() && (possible || m.Launched)
		if starting && !m.Launched {
			placement, _ := market.Choose(s.Now)
			market.Fill(placement.Zone)
			m.Launched, m.Born, m.Zone = true, s.Now, placement.Zone
		}
		if starting {
			m.Ready, m.NeverServed, m.FirstReady, m.InDoubt = true, false, s.Now, false
		}
		if starting || !m.AvailableAt.IsZero() || (m.Ready && m.Untried && !m.Replaceable()) {
			m.Available, m.Untried = true, false
		}
	}
	return d.Members
}

// stuck reports whether a Machine's deletion waits for something that does not pass by itself.
func stuck(machine *v1.Machine) bool {
	return model.Severity(model.Trouble(machine).Reason) > model.Severity(v1.ReasonDraining)
}

// outOfBudget names the Machines that use up the budget, if a forecast ends with work left that nothing else holds.
func (s *Snapshot) outOfBudget(d Decision) model.Cause {
	var worst model.Worst
	for _, m := range d.Members {
		if machine := s.Machine(m.Name); machine != nil && m.KeptUntil.IsZero() && (m.Deleting || !m.Available) {
			worst.Consider(v1.KindMachine, m.Name, model.Trouble(machine))
		}
	}
	cause := worst.Cause()
	if d.Plan.Queued {
		return s.Disruption.Cause(s.Pool.PoolSpec().ClusterName)
	}
	if cause.None() || d.Plan.Leaving == 0 && plan.Present(d.Members) >= d.Input.Replicas {
		return model.Cause{}
	}
	cause.Message = fmt.Sprintf("maxSurge %d and maxUnavailable %d leave no room because of %s", d.Input.MaxSurge, d.Input.MaxUnavailable, cause.Message)
	return cause
}
