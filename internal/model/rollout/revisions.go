package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
)

const defaultHistory = 5

// Blueprint is what new Machines are made from. A pause or a revert keeps it at an earlier revision's.
func (s *Snapshot) Blueprint() v1.Blueprint {
	if set := s.pinned(); set != nil {
		return set.Spec.Template.Spec.Blueprint
	}
	return s.Pool.PoolSpec().Template.Spec.Blueprint
}

// pinned returns the revision that the pool keeps to instead of its template, or nil.
func (s *Snapshot) pinned() *v1.MachineSet {
	if !s.refusedVersion().None() {
		return s.runningSet()
	}
	return s.chosen()
}

// chosen returns the revision that a revert or a pause asks for, or nil.
func (s *Snapshot) chosen() *v1.MachineSet {
	if record, _ := s.reverted(); record != nil {
		return s.liveSet(record.To)
	}
	if i := slices.IndexFunc(s.Sets, func(set *v1.MachineSet) bool { return !model.Deleting(set) }); i >= 0 && model.RolloutPaused(s.Pool) {
		return s.Sets[i]
	}
	return nil
}

// Current returns the set that new Machines go in, or nil if it is yet to be made. A return to an old
// template returns to its set.
func (s *Snapshot) Current() *v1.MachineSet {
	if set, isSet := s.Pool.(*v1.MachineSet); isSet {
		return set
	}
	if set := s.pinned(); set != nil {
		return set
	}
	wanted := s.Blueprint()
	return lists.First(s.Sets, func(set *v1.MachineSet) bool {
		return !model.Deleting(set) && revision.Same(set.Spec.Template.Spec.Blueprint, wanted)
	})
}

// SetName is the nth choice of a name for the current set. It follows from the template, so two controllers make the same one.
func (s *Snapshot) SetName(n int) string {
	return s.Pool.GetName() + "-" + suffix(fmt.Sprint(revision.Of(s.Blueprint()).Whole, n), 6)
}

// NewSet returns the current set, to be created.
func (s *Snapshot) NewSet(name string) *v1.MachineSet {
	set := &v1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: s.Pool.GetNamespace(), Name: name}}
	set.Spec.DeploymentName, set.Spec.ClusterName = s.Pool.GetName(), s.Pool.PoolSpec().ClusterName
	set.Spec.Template.Spec.Blueprint = *new(s.Blueprint()).DeepCopy()
	d := s.members()
	d.Current = set
	s.Record(d, set)
	return set
}

// Record makes a copy of one of the sets reflect the deployment.
func (s *Snapshot) Record(d Decision, set *v1.MachineSet) {
	template, name := s.Pool.PoolSpec().Template.DeepCopy(), s.Pool.GetName()
	model.AddFinalizer(set)
	model.SetOwner(set, v1.KindMachineDeployment, s.Pool)
	if set.UID != "" {
		model.Stamp(set)
	}
	if set.Labels == nil {
		set.Labels = map[string]string{}
	}
	for key := range set.Spec.Template.Metadata.Labels {
		delete(set.Labels, key)
	}
	if set.UID != "" && (d.Reverted != nil || d.Current == nil || d.Current.Name != set.Name) {
		// They act only on new servers, so a revert must be able to take them back.
		template.Spec.StartupTaints = set.Spec.Template.Spec.StartupTaints
	}
	if s.invalid().None() {
		set.Spec.Template.Metadata, set.Spec.Template.Spec.Settings = template.Metadata, template.Spec.Settings
	}
	maps.Copy(set.Labels, set.Spec.Template.Metadata.Labels)
	maps.Copy(set.Labels, map[string]string{v1.LabelCluster: set.Spec.ClusterName, v1.LabelDeployment: name, autoscalerDeployment: name})
	c, _ := s.tally(d, set.Name)
	set.Spec.Replicas, set.Spec.Selector = new(c.replicas), selectorOf(model.RefOf(set))
	if d.Current == nil {
		return
	}
	s.recordReversion(d, set)
	latest := max(revision.Number(d.Current), 1)
	for _, other := range s.Sets {
		if other.Name != d.Current.Name {
			latest = max(latest, revision.Number(other)+1)
		}
	}
	if set.Name == d.Current.Name {
		model.Annotate(set, v1.AnnotationRevision, strconv.Itoa(latest))
		if s.UserData != "" && set.Annotations[v1.AnnotationUserData] == "" {
			model.Annotate(set, v1.AnnotationUserData, s.UserData)
		}
		*set.Spec.Replicas += model.Int32(d.Creates())
	}
	// The autoscaler holds scale-down while an older revision has Machines. Those that an edit of the
	// placements left up to date are no rollout, and must not hold it for ever.
	shown := revision.Number(set)
	if c.replicas > 0 && c.upToDate == c.replicas {
		shown = latest
	}
	model.Annotate(set, autoscalerRevision, strconv.Itoa(shown))
}

// Expired returns the names of the empty sets that are beyond the history limit.
func (s *Snapshot) Expired(d Decision) (names []string) {
	deployment, isDeployment := s.Pool.(*v1.MachineDeployment)
	if !isDeployment || !d.Blocked.None() {
		return nil
	}
	_, failed := s.reverted()
	for _, set := range s.Sets {
		needed := set == d.Current || set == failed || (model.Reverts(s.Pool) && set.Name == s.Pool.PoolStatus().LastGoodSet)
		if c, _ := s.tally(d, set.Name); !needed && !model.Deleting(set) && c.machines == 0 {
			names = append(names, set.Name)
		}
	}
	return names[min(len(names), int(ptr.Deref(deployment.Spec.RevisionHistoryLimit, defaultHistory))):]
}

// SetStatus returns the status of one of the deployment's sets.
func (s *Snapshot) SetStatus(d Decision, set *v1.MachineSet) v1.PoolStatus {
	status := *set.Status.DeepCopy()
	c, worst := s.tally(d, set.Name)
	c.writeTo(&status)
	status.ObservedGeneration, status.Selector, status.CausedBy = set.Generation, metav1.FormatLabelSelector(set.Spec.Selector), worst.By
	model.SetCondition(&status.Conditions, v1.ConditionReady, model.ReadyUnless(worst), set.Generation, s.Now)
	return status
}
