package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
)

const defaultHistory = 5

// NewestFirst orders a deployment's sets by revision.
func NewestFirst(a, b *v1.MachineSet) int {
	return cmp.Or(cmp.Compare(RevisionOf(b), RevisionOf(a)), cmp.Compare(a.Name, b.Name))
}

// RevisionOf returns the number of a deployment's set.
func RevisionOf(set *v1.MachineSet) int {
	number, _ := strconv.Atoi(set.Annotations[v1.AnnotationRevision])
	return number
}

// readSets lists a deployment's sets, newest revision first.
func (p *pass) readSets(ctx context.Context, reader client.Reader) error {
	if p.ref.Kind != v1.KindMachineDeployment {
		return nil
	}
	var list v1.MachineSetList
	if err := reader.List(ctx, &list, client.InNamespace(p.ref.Namespace), client.MatchingFields{kube.ByDeployment: p.ref.Name}); err != nil {
		return fmt.Errorf("listing MachineSets: %w", err)
	}
	p.sets = nil
	for i := range list.Items {
		p.sets = append(p.sets, &list.Items[i])
	}
	slices.SortFunc(p.sets, NewestFirst)
	return nil
}

// setOf returns the set of one of the pool's Machines, or nil if it does not exist.
func (p *pass) setOf(machine *v1.Machine) *v1.MachineSet {
	if set, isSet := p.pool.(*v1.MachineSet); isSet {
		return set
	}
	if i := slices.IndexFunc(p.sets, func(set *v1.MachineSet) bool { return set.Name == machine.Spec.SetName }); i >= 0 {
		return p.sets[i]
	}
	return nil
}

// chooseRevision finds or makes the set that new Machines go in. A return to an old template returns to its set.
func (p *pass) chooseRevision(ctx context.Context) error {
	spec := p.pool.PoolSpec()
	p.target = revision.TargetOf(spec, spec.Template.Spec.Blueprint)
	if set, isSet := p.pool.(*v1.MachineSet); isSet {
		p.current = set
		return nil
	}
	if !p.findCurrent() && p.frozen.None() {
		// The cache may lack a set that was just made.
		if err := p.readSets(ctx, p.Live); err != nil {
			return err
		}
		if !p.findCurrent() {
			return p.createSet(ctx)
		}
	}
	return nil
}

func (p *pass) findCurrent() bool {
	for _, set := range p.sets {
		blueprint := set.Spec.Template.Spec.Blueprint
		if p.paused() && !model.Deleting(set) {
			p.current, p.target = set, revision.TargetOf(p.pool.PoolSpec(), blueprint)
			return true
		}
		if revision.Of(blueprint).Whole == p.target.Fingerprint.Whole && !model.Deleting(set) {
			p.current = set
			return true
		}
	}
	return false
}

// createSet makes the current set. Its name follows from the template, so two controllers make the same one.
func (p *pass) createSet(ctx context.Context) error {
	const suffixLength = 6
	set := &v1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: p.ref.Namespace}}
	for n := 0; set.Name == ""; n++ {
		name := p.ref.Name + "-" + suffix(fmt.Sprint(p.target.Fingerprint.Whole, n), suffixLength)
		other, err := kube.Find[v1.MachineSet](ctx, p.Client, model.Sibling(p.pool, name))
		if err != nil {
			return err
		}
		if other == nil && !slices.ContainsFunc(p.sets, func(s *v1.MachineSet) bool { return s.Name == name }) {
			set.Name = name
		}
	}
	set.Spec.DeploymentName, set.Spec.ClusterName = p.ref.Name, p.pool.PoolSpec().ClusterName
	set.Spec.Template.Spec.Blueprint = *p.target.Blueprint.DeepCopy()
	p.current = set
	p.record(set, 0)
	if err := p.Client.Create(ctx, set); err != nil {
		return fmt.Errorf("creating MachineSet %s: %w", set.Name, err)
	}
	p.sets = slices.Insert(p.sets, 0, set)
	p.Announce(p.pool, "NewRevision", fmt.Sprintf("Revision %d is MachineSet %s", RevisionOf(set), set.Name))
	// Before any Machine names it as owner, so that a restore of it can always be told.
	return kube.Patch(ctx, p.Client, set, func() { model.Stamp(set) })
}

// record makes a set's object reflect the deployment.
func (p *pass) record(set *v1.MachineSet, replicas int32) {
	template := p.pool.PoolSpec().Template.DeepCopy()
	model.AddFinalizer(set)
	model.SetOwner(set, v1.KindMachineDeployment, p.pool)
	if set.UID != "" {
		model.Stamp(set)
	}
	if set.Labels == nil {
		set.Labels = map[string]string{}
	}
	for key := range set.Spec.Template.Metadata.Labels {
		delete(set.Labels, key)
	}
	if p.invalid.None() {
		set.Spec.Template.Metadata, set.Spec.Template.Spec.Settings = template.Metadata, template.Spec.Settings
	}
	maps.Copy(set.Labels, set.Spec.Template.Metadata.Labels)
	maps.Copy(set.Labels, map[string]string{v1.LabelCluster: set.Spec.ClusterName, v1.LabelDeployment: p.ref.Name, autoscalerDeployment: p.ref.Name})
	set.Spec.Replicas, set.Spec.Selector = &replicas, selectorOf(model.RefOf(set))

	if p.current == nil {
		return
	}
	latest := max(RevisionOf(p.current), 1)
	for _, other := range p.sets {
		if other != p.current {
			latest = max(latest, RevisionOf(other)+1)
		}
	}
	if set == p.current {
		model.Annotate(set, v1.AnnotationRevision, strconv.Itoa(latest))
	}
	// The autoscaler holds scale-down while an older revision has Machines. Those that an edit of the
	// placements left up to date are no rollout, and must not hold it for ever.
	shown := RevisionOf(set)
	if replicas > 0 && !p.hasOutdated(set) {
		shown = latest
	}
	model.Annotate(set, autoscalerRevision, strconv.Itoa(shown))
}

func (p *pass) hasOutdated(set *v1.MachineSet) bool {
	for i, machine := range p.machines {
		if machine.Spec.SetName == set.Name && p.members[i].Counts() && !p.members[i].Outdated.None() {
			return true
		}
	}
	return false
}

// keepRevisions brings a deployment's sets up to date, and prunes its history.
func (p *pass) keepRevisions(ctx context.Context) error {
	deployment, isDeployment := p.pool.(*v1.MachineDeployment)
	if !isDeployment {
		return nil
	}
	history := int32(defaultHistory)
	if limit := deployment.Spec.RevisionHistoryLimit; limit != nil {
		history = *limit
	}
	var errs []error
	for _, set := range p.sets {
		if model.Deleting(set) {
			continue
		}
		if !model.OwnedBy(set, v1.KindMachineDeployment, deployment) {
			if allowed, err := kube.CanAdopt(ctx, p.Live, deployment); err != nil || !allowed {
				return err
			}
		}
		counts, worst := p.tally(func(machine *v1.Machine) bool { return machine.Spec.SetName == set.Name })
		if set != p.current && counts.machines == 0 && p.frozen.None() {
			if history--; history < 0 {
				errs = append(errs, p.prune(ctx, set))
				continue
			}
		}
		err := kube.Patch(ctx, p.Client, set, func() { p.record(set, counts.replicas) })
		if err == nil {
			err = kube.UpdateStatus(ctx, p.Client, set, func() { reportRevision(set, counts, worst, p.now) })
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// prune deletes an empty set. That would delete its Machines, so only the API server can say it has none.
func (p *pass) prune(ctx context.Context, set *v1.MachineSet) error {
	machines, err := kube.Machines(ctx, p.Live, kube.BySet, model.KeyOf(set))
	if err != nil || len(machines) > 0 {
		return err
	}
	return kube.DeleteUnchanged(ctx, p.Client, set)
}

// shieldRevision takes the stale owner reference off a restored set whose deployment is not back yet, or the
// garbage collector would delete it. All else about a revision is its deployment's business.
func (p *pass) shieldRevision(ctx context.Context, set *v1.MachineSet) error {
	if !model.Restored(set) {
		return nil
	}
	deployment, err := kube.Find[v1.MachineDeployment](ctx, p.Client, model.Sibling(set, set.Spec.DeploymentName))
	if err != nil || (deployment != nil && model.OwnedBy(set, v1.KindMachineDeployment, deployment)) {
		return err
	}
	return p.patch(ctx, func() { model.DropOwner(set, v1.KindMachineDeployment) })
}
