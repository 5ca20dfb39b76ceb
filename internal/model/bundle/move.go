package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// deletedSuffix ends the mark of a Machine whose original was being deleted.
const deletedSuffix = "/deleted"

// Move is the rules for copying one namespace's objects to another management cluster. It is the move's id, with
// which each copy is marked.
type Move string

// inMoveOrder returns the objects in the order in which to copy them. The reverse is the order in which to remove
// them. So a Machine is never without its paused cluster, and no cloud can be called for a part of the objects.
func (b *Bundle) inMoveOrder() []metav1.Object {
	return slices.Concat(pointers(b.Secrets), pointers(b.ConfigMaps), pointers(b.Clusters), pointers(b.HealthChecks),
		pointers(b.Machines), pointers(b.Sets), pointers(b.Deployments), pointers(b.Accounts))
}

func (b *Bundle) index() map[identity]metav1.Object {
	all := map[identity]metav1.Object{}
	for _, object := range b.Objects() {
		all[identityOf(object)] = object
	}
	return all
}

// Unmovable says why a namespace's objects cannot move, or returns nil.
func (b *Bundle) Unmovable() error {
	for _, object := range b.Objects() {
		var why, cluster string
		_, isMachine := object.(*v1.Machine)
		switch o := object.(type) {
		case *v1.WorkloadCluster:
			if o.Spec.Local {
				why = "has local: true, and so stands for the cluster that it is in; only one with a kubeconfigSecretRef or a controlPlane can move"
			} else if !model.Restoring(o).None() {
				why = "is having its etcd restored; wait until that has ended"
			}
		case *v1.CloudAccount:
			if o.Spec.Provider == v1.ProviderMetal3 && o.Spec.SecretRef == nil {
				why = "has its hosts in this management cluster; give it an endpoint and a secretRef first"
			}
		case *v1.Machine:
			cluster = o.Spec.ClusterName
		case v1.Pool:
			cluster = o.PoolSpec().ClusterName
		}
		switch {
		case why != "":
		case model.Deleting(object) && !isMachine && !model.IsRevision(object):
			why = "is being deleted; wait until it is gone, or take that back with drover undelete"
		case cluster != "" && !slices.ContainsFunc(b.Clusters, func(c v1.WorkloadCluster) bool { return c.Name == cluster }):
			why = "names a WorkloadCluster that does not exist, so nothing could pause it; apply " + cluster + ", or delete this"
		}
		if why != "" {
			return errors.New(describe(object) + " " + why)
		}
	}
	return nil
}

// AtRest reports whether the Drover of a paused source has seen the pause, and awaits no reply to a create.
func (b *Bundle) AtRest() bool {
	return !slices.ContainsFunc(b.Clusters, func(c v1.WorkloadCluster) bool { return c.Status.ObservedGeneration < c.Generation }) && !b.Sending()
}

// Sending reports whether a create is under way.
func (b *Bundle) Sending() bool {
	return slices.ContainsFunc(b.Machines, func(m v1.Machine) bool { return m.Spec.Attempt != nil && m.Spec.Attempt.Outcome == v1.OutcomeSending })
}

// content is what a Secret or a ConfigMap holds. It is nil for any other object.
func content(object metav1.Object) map[string][]byte {
	switch o := object.(type) {
	case *corev1.Secret:
		return maps.Collect(maps.All(o.Data))
	case *corev1.ConfigMap:
		data := maps.Collect(maps.All(o.BinaryData))
		for key, text := range o.Data {
			data[key] = []byte(text)
		}
		return data
	}
	return nil
}

// SameContent reports whether two Secrets, or two ConfigMaps, hold the same.
func SameContent(a, b metav1.Object) bool {
	return content(a) != nil && reflect.DeepEqual(content(a), content(b))
}

// mark changes whenever the original does, but for its status.
func (m Move) mark(original metav1.Object) string {
	version := model.Digest([]string{
		string(original.GetUID()), fmt.Sprint(original.GetGeneration()), model.Digest(original.GetLabels()), model.Digest(original.GetAnnotations()), model.Digest(content(original)),
	})
	if _, isMachine := original.(*v1.Machine); isMachine && model.Deleting(original) {
		version += deletedSuffix
	}
	return string(m) + "/" + version
}

// Made reports whether an object is one of the move's copies.
func (m Move) Made(object metav1.Object) bool {
	return strings.HasPrefix(object.GetAnnotations()[v1.AnnotationMove], string(m)+"/")
}

// ToDelete reports whether a copy has yet to be deleted as its original was.
func (m Move) ToDelete(object metav1.Object) bool {
	return m.Made(object) && !model.Deleting(object) && strings.HasSuffix(object.GetAnnotations()[v1.AnnotationMove], deletedSuffix)
}

// Compare returns the originals that have no copy yet, in order. stale is true if a copy is no longer like its
// original. The error names an object of the target's own that is in the way.
func (m Move) Compare(source, target *Bundle) (missing []metav1.Object, stale bool, _ error) {
	there := target.index()
	for _, original := range source.inMoveOrder() {
		switch found := there[identityOf(original)]; {
		case found == nil:
			missing = append(missing, original)
		case m.Made(found):
			stale = stale || model.Deleting(found) || found.GetAnnotations()[v1.AnnotationMove] != m.mark(original)
		case !SameContent(original, found) || model.Deleting(found):
			return nil, false, fmt.Errorf("the target has a %s of its own; rename or delete one of the two", describe(found))
		}
		delete(there, identityOf(original))
	}
	return missing, stale || slices.ContainsFunc(slices.Collect(maps.Values(there)), m.Made), nil
}

// Prepare turns a deep copy of one of the source's objects into the one to create.
func (m Move) Prepare(object metav1.Object, source *Bundle) {
	mark := m.mark(object)
	switch o := object.(type) {
	case *v1.WorkloadCluster:
		o.Spec.Paused = true
	case *v1.Machine:
		// Unlike a backup, a paused source is never behind the truth, so the copy need not wait for a server to show.
		if !o.Launched() && !model.MachineRestored(o, source.pool(model.PoolOf(o))) {
			delete(o.Annotations, v1.AnnotationUID)
		}
	}
	Renew(object)
	model.Annotate(object, v1.AnnotationMove, mark)
}

func (b *Bundle) pool(ref model.PoolRef) v1.Pool {
	for _, object := range slices.Concat(pointers(b.Deployments), pointers(b.Sets)) {
		if pool := object.(v1.Pool); model.RefOf(pool) == ref {
			return pool
		}
	}
	return nil
}

// Pair is an original and its copy.
type Pair struct{ Original, Copy metav1.Object }

// Pairs returns the source's objects that the target has too, in the order in which to remove them.
func (m Move) Pairs(source, target *Bundle) (pairs []Pair) {
	there := target.index()
	for _, original := range slices.Backward(source.inMoveOrder()) {
		if found := there[identityOf(original)]; found != nil && (m.Made(found) || SameContent(original, found)) {
			pairs = append(pairs, Pair{original, found})
		}
	}
	return pairs
}

// Copies returns the target's copies, in the order in which to remove them.
func (m Move) Copies(target *Bundle) []metav1.Object {
	copies := lists.Filter(target.inMoveOrder(), m.Made)
	slices.Reverse(copies)
	return copies
}

// Unproven says what the target's Drover has yet to show: that it has seen the pause, and reaches all that the source reached.
func (p Pair) Unproven() string {
	var was, is []metav1.Condition
	var condition string
	var observed int64
	switch original := p.Original.(type) {
	case *v1.WorkloadCluster:
		status := p.Copy.(*v1.WorkloadCluster).Status
		condition, was, is, observed = v1.ConditionReachable, original.Status.Conditions, status.Conditions, status.ObservedGeneration
	case *v1.CloudAccount:
		status := p.Copy.(*v1.CloudAccount).Status
		condition, was, is, observed = v1.ConditionReady, original.Status.Conditions, status.Conditions, status.ObservedGeneration
	default:
		return ""
	}
	switch now := model.Condition(is, condition); {
	case observed < p.Copy.GetGeneration():
		return "no Drover there has looked at " + describe(p.Copy)
	case model.Condition(was, condition).IsTrue() && !now.IsTrue():
		return fmt.Sprintf("%s shows %s there: %s", describe(p.Copy), now.Reason, now.Message)
	}
	return ""
}

// Carry gives a copy's status what only the original's knows: the creates that may yet show, and what is left to clean up.
func Carry(object, original metav1.Object) {
	unsettled := func(own, former *v1.Resources) *v1.Resources {
		if former != nil && len(former.Unsettled) > 0 {
			return cmp.Or(own, former)
		}
		return own
	}
	switch o := object.(type) {
	case *v1.CloudAccount:
		if len(o.Status.UnsettledCreates) == 0 {
			o.Status.UnsettledCreates = original.(*v1.CloudAccount).Status.UnsettledCreates
		}
	case *v1.WorkloadCluster:
		was := original.(*v1.WorkloadCluster).Status
		if o.Status.Infrastructure.Resources = unsettled(o.Status.Infrastructure.Resources, was.Infrastructure.Resources); len(o.Status.Leftovers) == 0 {
			o.Status.Leftovers = was.Leftovers
		}
	case *v1.Machine:
		o.Status.Resources = unsettled(o.Status.Resources, original.(*v1.Machine).Status.Resources)
	}
}
