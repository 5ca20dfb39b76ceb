// Package model holds the words that all of Drover shares: causes, conditions, identity and time. The packages
// below it hold the decisions. None of them has a client or a clock: each answers from a snapshot.
package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
)

// Key names an object.
type Key = types.NamespacedName

// KeyOf returns an object's key.
func KeyOf(object metav1.Object) Key { return Sibling(object, object.GetName()) }

// Sibling returns the key of a named object in the same namespace. References never cross namespaces.
func Sibling(object metav1.Object, name string) Key {
	return Key{Namespace: object.GetNamespace(), Name: name}
}

// HasFinalizer reports whether the object has Drover's finalizer.
func HasFinalizer(object metav1.Object) bool {
	return slices.Contains(object.GetFinalizers(), v1.Finalizer)
}

// AddFinalizer adds Drover's finalizer, unless it is too late for that.
func AddFinalizer(object metav1.Object) {
	if !Deleting(object) && !HasFinalizer(object) {
		object.SetFinalizers(append(object.GetFinalizers(), v1.Finalizer))
	}
}

// Deleting reports whether the object has been deleted and waits for its finalizers.
func Deleting(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }

// Annotate sets one annotation.
func Annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	object.SetAnnotations(annotations)
}

// Flagged reports whether the object has the annotation, with any value but "false".
func Flagged(object metav1.Object, key string) bool {
	value, present := object.GetAnnotations()[key]
	return present && value != "false"
}

// PoolRef names a pool. It is zero for a Machine that has none.
type PoolRef struct {
	Kind string
	Key
}

// RefOf names a pool.
func RefOf(pool v1.Pool) PoolRef { return PoolRef{Kind: pool.PoolKind(), Key: KeyOf(pool)} }

// PoolOf names a Machine's pool.
func PoolOf(machine *v1.Machine) PoolRef {
	switch {
	case machine.Spec.DeploymentName != "":
		return PoolRef{Kind: v1.KindMachineDeployment, Key: Sibling(machine, machine.Spec.DeploymentName)}
	case machine.Spec.SetName != "":
		return PoolRef{Kind: v1.KindMachineSet, Key: Sibling(machine, machine.Spec.SetName)}
	default:
		return PoolRef{}
	}
}

// Belongs reports whether a Machine that names the pool is one of its own. A pool that was deleted without its
// Machines may come back for another cluster.
func Belongs(machine *v1.Machine, pool v1.Pool) bool {
	return pool != nil && machine.Spec.ClusterName == pool.PoolSpec().ClusterName
}

// IsRevision reports whether an object is a deployment's MachineSet, and so no pool of its own.
func IsRevision(object metav1.Object) bool {
	set, isSet := object.(*v1.MachineSet)
	return isSet && set.Spec.DeploymentName != ""
}

// ParentOf names the pool, or else the cluster, whose status answers for an object. It is zero if there is none.
func ParentOf(object metav1.Object) PoolRef {
	cluster := func(name string) PoolRef { return PoolRef{Kind: v1.KindWorkloadCluster, Key: Sibling(object, name)} }
	if set, isSet := object.(*v1.MachineSet); isSet && set.Spec.DeploymentName != "" {
		return PoolRef{Kind: v1.KindMachineDeployment, Key: Sibling(set, set.Spec.DeploymentName)}
	}
	switch o := object.(type) {
	case *v1.Machine:
		return cmp.Or(PoolOf(o), cluster(o.Spec.ClusterName))
	case v1.Pool:
		return cluster(o.PoolSpec().ClusterName)
	case *v1.MachineHealthCheck:
		return cluster(o.Spec.ClusterName)
	default:
		return PoolRef{}
	}
}

// Either returns first, or second if first is nil.
func Either[T any](first, second *T) *T {
	if first != nil {
		return first
	}
	return second
}

// Digest returns 64 bits of the SHA-256 of a value's JSON, in hex.
func Digest[T any](value T) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		encoded = fmt.Appendf(nil, "%#v", value)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
