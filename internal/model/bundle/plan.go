package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Verb is what a step does.
type Verb string

// The verbs of a restore.
const (
	// Create makes an object that is missing.
	Create Verb = "create"
	// Complete gives an object that a manifest made what only Drover knew of it.
	Complete Verb = "complete"
	// Remake lets a WorkloadCluster go and makes it again, as its id cannot be changed.
	Remake Verb = "remake"
	// Discard deletes a Machine that has no server, as one from the backup takes its place.
	Discard Verb = "discard"
)

// Step is one write. Present is the object that is there, and Saved the backup's.
type Step struct {
	Verb           Verb
	Present, Saved metav1.Object
}

// Plan is how to restore a backup. Worked out again after any of its steps, it has the rest.
type Plan struct {
	Steps []Step
	Notes []string
}

type identity struct {
	kind reflect.Type
	key  model.Key
}

func identityOf(object metav1.Object) identity {
	return identity{reflect.TypeOf(object), model.KeyOf(object)}
}

// KindOf names the kind of an object that may not say.
func KindOf(object metav1.Object) string { return reflect.TypeOf(object).Elem().Name() }

func describe(object metav1.Object) string {
	return KindOf(object) + " " + model.KeyOf(object).String()
}

// Restore plans a restore of saved into present. What is there is the newer, so nothing of it is overwritten.
func Restore(saved, present *Bundle) (p Plan, err error) {
	there, alive := present.index(), sets.New[model.PoolRef]()
	for _, object := range saved.Objects() {
		found := there[identityOf(object)]
		if pool, isPool := object.(v1.Pool); isPool && found != nil && found.GetUID() == object.GetUID() {
			alive.Insert(model.RefOf(pool))
		}
	}
	var first, machines, rest []Step
	for _, object := range saved.Objects() {
		step := Step{Present: there[identityOf(object)], Saved: object}
		// A pool that was never lost has the truth about its Machines and revisions.
		if alive.Has(model.ParentOf(object)) {
			continue
		}
		if step.Verb, err = p.verb(step, present); err != nil {
			return Plan{}, err
		}
		switch _, isMachine := object.(*v1.Machine); {
		case step.Verb == "":
		case step.Verb == Remake:
			first = append(first, step)
		case isMachine:
			machines = append(machines, step)
		default:
			rest = append(rest, step)
		}
	}
	// The Machines that wait for a Secret go before it comes, or they would become a second fleet.
	p.Steps = slices.Concat(first, machines, p.discards(saved, present, alive), rest)
	return p, nil
}

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) verb(step Step, present *Bundle) (Verb, error) {
	if step.Present == nil {
		if model.Deleting(step.Saved) {
			p.notef("%s was being deleted. It comes back undeleted.", describe(step.Saved))
		}
		return Create, nil
	}
	switch found := step.Present.(type) {
	case *corev1.Secret:
		if !reflect.DeepEqual(found.Data, step.Saved.(*corev1.Secret).Data) {
			p.notef("%s differs from the backup's, and stays as it is.", describe(found))
		}
		return "", nil
	case *v1.Machine:
		if found.Spec.ID != step.Saved.(*v1.Machine).Spec.ID {
			return "", fmt.Errorf("%s is another Machine than the backup's of that name; delete it first", describe(found))
		}
		return "", nil
	case *v1.WorkloadCluster:
		if saved := step.Saved.(*v1.WorkloadCluster); found.Spec.ID != "" && saved.Spec.ID != "" && found.Spec.ID != saved.Spec.ID {
			return p.otherCluster(saved, found, present)
		}
	}
	if step.Present.GetUID() != step.Saved.GetUID() && len(lacking(step.Present, step.Saved)) > 0 {
		return Complete, nil
	}
	if found, isCluster := step.Present.(*v1.WorkloadCluster); isCluster && found.Spec.ID == "" {
		return Complete, nil
	}
	return "", nil
}

// otherCluster decides on a cluster that was applied from its manifest, and so has a new id.
func (p *Plan) otherCluster(saved, found *v1.WorkloadCluster, present *Bundle) (Verb, error) {
	used := found.Spec.Init != nil || metav1.HasAnnotation(found.ObjectMeta, v1.AnnotationBuiltIn) || slices.ContainsFunc(present.Machines, func(m v1.Machine) bool {
		return m.Namespace == found.Namespace && m.Spec.ClusterName == found.Name && m.Launched() && !model.Restored(&m)
	})
	switch {
	case !used:
		return Remake, nil
	case saved.Spec.ControlPlane != nil || saved.Spec.Infrastructure != nil:
		return "", fmt.Errorf("%s was made again and has begun a second network or control plane; delete its pools and then it, which removes only what is new, and restore again", describe(found))
	default:
		p.notef("%s was made again and has servers of its own. All stay: its pools hold as %s until you choose.", describe(found), v1.ReasonUncountedMachines)
		return "", nil
	}
}

func (p *Plan) discards(saved, present *Bundle, alive sets.Set[model.PoolRef]) (steps []Step) {
	pools, ids := sets.New[model.PoolRef](), sets.New[v1.ID]()
	for i := range saved.Machines {
		pools.Insert(model.PoolOf(&saved.Machines[i]))
		ids.Insert(saved.Machines[i].Spec.ID)
	}
	for i := range present.Machines {
		m := &present.Machines[i]
		if pool := model.PoolOf(m); pool.Kind != "" && pools.Has(pool) && !alive.Has(pool) && !ids.Has(m.Spec.ID) && !m.Launched() && !model.Deleting(m) {
			steps = append(steps, Step{Verb: Discard, Present: m})
		}
	}
	return steps
}

// kept are the annotations that hold what Drover has learnt. Requests are not among them: one may have been served since.
var kept = []string{
	v1.AnnotationUID, v1.AnnotationReplicas, v1.AnnotationAdopted, v1.AnnotationBuiltIn, v1.AnnotationRecovered, v1.AnnotationRetainedInstances, v1.AnnotationAbandonedInstances,
}

func lacking(present, saved metav1.Object) map[string]string {
	missing := maps.Clone(saved.GetAnnotations())
	maps.DeleteFunc(missing, func(key, _ string) bool {
		_, has := present.GetAnnotations()[key]
		return has || !slices.Contains(kept, key)
	})
	return missing
}

// Fill copies into an object what it lacks of the saved one's identity.
func Fill(object, saved metav1.Object) {
	for key, value := range lacking(object, saved) {
		model.Annotate(object, key, value)
	}
	if cluster, isCluster := object.(*v1.WorkloadCluster); isCluster {
		spec, was := &cluster.Spec, &saved.(*v1.WorkloadCluster).Spec
		spec.ID, spec.ClusterUID, spec.Init = cmp.Or(spec.ID, was.ID), cmp.Or(spec.ClusterUID, was.ClusterUID), cmp.Or(spec.Init, was.Init)
	}
}

// Renew takes from an object all that tied it to its former place, so that it can be created.
func Renew(object metav1.Object) {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	object.SetOwnerReferences(nil)
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool { return !strings.HasPrefix(name, v1.GroupVersion.Group) }))
	if cluster, isCluster := object.(*v1.WorkloadCluster); isCluster {
		// It was confirmed for the former object only.
		cluster.Spec.Restore = nil
	}
}
