// Package preview says what applying objects would do, by the pool controller's own forecast. It is pure.
package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/cost"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/model/rollout"
)

// Plan is what applying some objects would do.
type Plan struct {
	Objects []*Object `json:"objects"`
	Total   Tally     `json:"total"`
	// Cost is the monthly difference, once the Purchases have been priced.
	Cost      *cost.Sum  `json:"cost,omitempty"`
	Purchases []Purchase `json:"-"`
	// PriceWarnings say why some prices may be unknown or wrong.
	PriceWarnings []string `json:"priceWarnings,omitempty"`
}

// Action is what happens to an object itself.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
)

// Object is one applied object, or a pool that one of them affects.
type Object struct {
	explain.Ref `json:",inline"`
	Action      Action `json:"action"`
	Edits       []Edit `json:"edits,omitempty"`
	// Machines is set on a pool.
	Machines *Machines `json:"machines,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
}

// Tally counts Machines. A replacement is one new Machine and one deleted, and counts as neither.
type Tally struct {
	Create  int `json:"create"`
	Replace int `json:"replace"`
	Change  int `json:"changeInPlace"`
	Delete  int `json:"delete"`
	// Held are outdated, and stay for now.
	Held  int `json:"held"`
	Adopt int `json:"adopt,omitempty"`
}

// Machines is what happens to a pool's Machines, whether the edit causes it or it is under way.
type Machines struct {
	Tally          `json:",inline"`
	Replicas       int       `json:"replicas"`
	MaxSurge       int       `json:"maxSurge"`
	MaxUnavailable int       `json:"maxUnavailable"`
	MaxDisrupted   int       `json:"maxDisrupted,omitempty"`
	Steps          []Step    `json:"steps,omitempty"`
	InPlace        []string  `json:"changedInPlace,omitempty"`
	Waiting        []Removal `json:"waiting,omitempty"`
	Blocked        *Obstacle `json:"blocked,omitempty"`
	// Adopted are the Nodes whose servers the pool would take over.
	Adopted []string `json:"adopted,omitempty"`
	// Drains are the Nodes that would be drained.
	Drains    []string `json:"drains,omitempty"`
	purchases []Purchase
}

// Obstacle is what keeps a pool from its spec.
type Obstacle struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Step begins when the Machines that the one before it created are available, and those it deleted are gone.
type Step struct {
	Create int       `json:"create,omitempty"`
	Delete []Removal `json:"delete,omitempty"`
	// Condensed marks a last step that stands for many more like those before it.
	Condensed bool `json:"condensed,omitempty"`
}

// Removal is a Machine that goes, and why.
type Removal struct {
	Machine string `json:"machine"`
	Node    string `json:"node,omitempty"`
	Reason  string `json:"reason"`
	Because string `json:"because"`
}

// Changes reports whether applying would change anything.
func (p *Plan) Changes() bool {
	return slices.ContainsFunc(p.Objects, func(o *Object) bool { return o.Action != Unchanged })
}

// Make returns the plan for objects as the API server would store them, given those that it stores now.
func Make(stored, applied []metav1.Object, now time.Time) *Plan {
	before, after := explain.NewFleet(stored), explain.NewFleet(slices.Concat(stored, applied))
	p, listed := &Plan{Objects: []*Object{}}, map[explain.Ref]*Object{}
	for _, object := range applied {
		o := &Object{Ref: explain.RefOf(object), Action: Create}
		if old := before.Get(o.Ref); old != nil {
			if o.Action, o.Edits = Update, edits(old, object); len(o.Edits) == 0 {
				o.Action = Unchanged
			}
		}
		o.Warnings = warnings(after, before.Get(o.Ref), object, now)
		if o.Kind == v1.KindMachine && o.Action == Create {
			p.Total.Create++
			machine := object.(*v1.Machine)
			p.Purchases = append(p.Purchases, additions(after, machine, machine.Spec.Blueprint, 1, map[string]int{})...)
		} else if o.Kind == v1.KindMachine && o.Action == Update {
			p.Total.Change++
		}
		p.Objects, listed[o.Ref] = append(p.Objects, o), o
	}
	for _, each := range explain.All[v1.Pool](after) {
		if model.IsRevision(each) || model.Deleting(each) {
			continue
		}
		ref := explain.RefOf(each)
		o, cluster := listed[ref], listed[sibling(each, v1.KindWorkloadCluster, each.PoolSpec().ClusterName)]
		if o == nil && (cluster == nil || cluster.Action != Update) {
			continue
		}
		machines := foresee(after, each, now)
		if o == nil {
			// Lifting a cluster's pause can set its pools going.
			if machines.Tally == (Tally{}) {
				continue
			}
			o = &Object{Ref: ref, Action: Unchanged}
			p.Objects = append(p.Objects, o)
		}
		o.setMachines(machines)
		p.Total.add(machines.Tally)
		p.Purchases = append(p.Purchases, machines.purchases...)
	}
	return p
}

func (t *Tally) add(other Tally) {
	*t = Tally{t.Create + other.Create, t.Replace + other.Replace, t.Change + other.Change, t.Delete + other.Delete, t.Held + other.Held, t.Adopt + other.Adopt}
}

// Outlook is what will happen to a stored pool's Machines.
func Outlook(fleet *explain.Fleet, pool v1.Pool, now time.Time) *Object {
	o := &Object{Ref: explain.RefOf(pool), Action: Unchanged, Warnings: warnings(fleet, nil, pool, now)}
	o.setMachines(foresee(fleet, pool, now))
	return o
}

func (o *Object) setMachines(machines *Machines) {
	if o.Machines = machines; machines.Blocked != nil {
		o.Warnings = slices.DeleteFunc(o.Warnings, func(warning string) bool { return strings.Contains(warning, machines.Blocked.Message) })
	}
}

func sibling(object metav1.Object, kind, name string) explain.Ref {
	return explain.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: name}
}

func situationOf(fleet *explain.Fleet, of v1.Pool) rollout.Situation {
	ref := model.RefOf(of)
	s := rollout.Situation{Pool: of}
	s.Cluster, _ = fleet.Get(sibling(of, v1.KindWorkloadCluster, of.PoolSpec().ClusterName)).(*v1.WorkloadCluster)
	s.Machines = slices.DeleteFunc(explain.All[*v1.Machine](fleet), func(m *v1.Machine) bool { return model.PoolOf(m) != ref || !model.Belongs(m, of) })
	cluster := model.Sibling(of, of.PoolSpec().ClusterName)
	if s.Cluster != nil && (s.Cluster.Spec.MaxDisrupted != nil || model.IsControlPlane(of)) {
		s.OtherMachines = slices.DeleteFunc(explain.All[*v1.Machine](fleet), func(m *v1.Machine) bool {
			return model.PoolOf(m) == ref || model.Sibling(m, m.Spec.ClusterName) != cluster
		})
		s.Others = slices.DeleteFunc(explain.All[v1.Pool](fleet), func(other v1.Pool) bool {
			return model.IsRevision(other) || model.RefOf(other) == ref || other.GetNamespace() != ref.Namespace
		})
	}
	s.Accounts = slices.DeleteFunc(explain.All[*v1.CloudAccount](fleet), func(a *v1.CloudAccount) bool { return a.Namespace != ref.Namespace })
	s.Sets = slices.DeleteFunc(explain.All[*v1.MachineSet](fleet), func(set *v1.MachineSet) bool {
		return model.ParentOf(set) != ref || set.Spec.ClusterName != of.PoolSpec().ClusterName
	})
	return s
}

func foresee(fleet *explain.Fleet, of v1.Pool, now time.Time) *Machines {
	f := rollout.Foresee(situationOf(fleet, of), now)
	m := &Machines{Replicas: f.Replicas, MaxSurge: f.MaxSurge, MaxUnavailable: f.MaxUnavailable, MaxDisrupted: f.MaxDisrupted, InPlace: f.InPlace}
	// Machines of one set differ from the template in the same fields.
	fields := map[string]string{}
	describe := func(removal plan.Removal, target v1.Blueprint) Removal {
		r := Removal{Machine: removal.Name, Reason: removal.Cause.Reason, Because: removal.Cause.Message}
		machine, _ := fleet.Get(sibling(of, v1.KindMachine, removal.Name)).(*v1.Machine)
		if machine == nil {
			return r
		}
		if machine.Status.NodeRef != nil {
			r.Node = machine.Status.NodeRef.Name
		}
		if r.Reason == v1.ReasonTemplateChanged {
			key := model.Digest(machine.Spec.Blueprint) + model.Digest(target)
			if _, known := fields[key]; !known {
				fields[key] = replacingFields(machine.Spec.Blueprint, target)
			}
			if fields[key] != "" {
				r.Because = fields[key] + " changed"
			}
		}
		if machine.Status.Instance.Untagged && of.PoolSpec().Template.Spec.DeletionPolicy != v1.DeletionRetain {
			r.Because += "; the deletion will wait, as its server has lost Drover's tags"
		}
		return r
	}
	settings, replaceable := of.PoolSpec().Template.Spec.Settings, 0
	drains := settings.DrainTimeout.Or(-1) != 0 && settings.DeletionPolicy != v1.DeletionRetain
	for _, round := range f.Rounds {
		step := Step{Create: round.Create, Condensed: round.Condensed}
		for _, removal := range round.Remove {
			described := describe(removal, f.Blueprint)
			if settings.DeletionPolicy == v1.DeletionRetain {
				described.Because += "; the server stays, under Retain"
			}
			if step.Delete = append(step.Delete, described); described.Node != "" && drains {
				m.Drains = append(m.Drains, described.Node)
			}
			if removal.Cause.Reason != v1.ReasonScalingDown {
				replaceable++
			}
		}
		m.Steps, m.Create, m.Delete = append(m.Steps, step), m.Create+step.Create, m.Delete+len(step.Delete)
	}
	m.Waiting = lists.Map(f.Held, func(held plan.Removal) Removal { return describe(held, of.PoolSpec().Template.Spec.Blueprint) })
	m.Replace, m.Change, m.Held = min(m.Create, replaceable), len(f.InPlace), len(f.Held)
	m.Adopt, m.Adopted = len(f.Adopted), f.Adopted
	m.Create, m.Delete, m.purchases = m.Create-m.Replace, m.Delete-m.Replace, purchases(fleet, of, f.Blueprint, m.Steps)
	if !f.Blocked.None() {
		m.Blocked = &Obstacle{f.Blocked.Reason, f.Blocked.Message}
	}
	return m
}

// replacingFields names the differences that replace a Machine wherever it is placed.
func replacingFields(has, wanted v1.Blueprint) string {
	if revision.Of(has).ChangedField(revision.Of(wanted)) == "" {
		return ""
	}
	has.Instance.Types, has.Instance.Zones, has.Instance.CapacityTypes = wanted.Instance.Types, wanted.Instance.Zones, wanted.Instance.CapacityTypes
	return model.Some(lists.Map(BlueprintEdits(has, wanted), func(edit Edit) string { return edit.Field }))
}

// warnings says what the forecast takes for granted and the cluster contradicts. old is nil for a new object.
func warnings(fleet *explain.Fleet, old, object metav1.Object, now time.Time) []string {
	var found []string
	needs := func(kind, name string) {
		if fleet.Get(sibling(object, kind, name)) == nil {
			found = append(found, fmt.Sprintf("%s %s is neither in namespace %s nor in these files, so no server can be created.", kind, name, object.GetNamespace()))
		}
	}
	skews := func(clusterName string, blueprint v1.Blueprint) {
		cluster, exists := fleet.Get(sibling(object, v1.KindWorkloadCluster, clusterName)).(*v1.WorkloadCluster)
		if !exists || !blueprint.Bootstrap.ExpectsNode() {
			return
		}
		if skew := cmp.Or(model.KubeletAhead(blueprint.Version, cluster.Status.Version), model.KubeletBehind(blueprint.Version, cluster.Status.Version)); !skew.None() {
			found = append(found, skew.Reason+": "+skew.Message+".")
		}
	}
	if model.Deleting(object) {
		return []string{"It is being deleted, and applying it does not bring it back."}
	}
	switch o := object.(type) {
	case *v1.Machine:
		needs(v1.KindWorkloadCluster, o.Spec.ClusterName)
		needs(v1.KindCloudAccount, o.Spec.AccountName)
		skews(o.Spec.ClusterName, o.Spec.Blueprint)
	case v1.Pool:
		spec := o.PoolSpec()
		needs(v1.KindWorkloadCluster, spec.ClusterName)
		needs(v1.KindCloudAccount, spec.Template.Spec.AccountName)
		skews(spec.ClusterName, spec.Template.Spec.Blueprint)
		if spec.RestartAfter != nil && spec.RestartAfter.After(now) {
			found = append(found, "At "+model.Timestamp(spec.RestartAfter.Time)+", restartAfter replaces every Machine created until then.")
		}
		was, existed := old.(v1.Pool)
		failing := o.PoolStatus().CreateBackoff
		if existed && failing.NextAttempt != nil && len(BlueprintEdits(was.PoolSpec().Template.Spec.Blueprint, spec.Template.Spec.Blueprint)) == 0 {
			found = append(found, fmt.Sprintf("Creates from this template fail now with %s: %s.", failing.Reason, strings.TrimSuffix(failing.Message, ".")))
		}
	}
	return found
}
