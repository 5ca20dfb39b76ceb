package kube

import (
	"reflect"
	"slices"
	"sync/atomic"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// TrimMachine is the cache's transform for Machines. Those of a pool differ in little, so they share the rest.
func TrimMachine(item any) (any, error) {
	if m, ok := item.(*v1.Machine); ok {
		m.ManagedFields, m.Status.Conditions = nil, slices.Clone(m.Status.Conditions)
		Intern(&m.Namespace, &m.Spec.ClusterName, &m.Spec.AccountName, &m.Spec.SetName, &m.Spec.DeploymentName, &m.Status.KubeletVersion)
		for i := range m.Status.Conditions {
			condition := &m.Status.Conditions[i]
			Intern(&condition.Type, &condition.Reason, &condition.Message, (*string)(&condition.Status))
		}
		lastLabels.Share(&m.Labels)
		lastOwners.Share(&m.OwnerReferences)
		lastTemplate.Share(&m.Spec.MachineTemplateSpec)
	}
	return item, nil
}

var (
	lastLabels   Last[map[string]string]
	lastOwners   Last[[]metav1.OwnerReference]
	lastTemplate Last[v1.MachineTemplateSpec]
)

// Intern has equal strings share their memory.
func Intern(texts ...*string) {
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}

// Last is the latest of a series of values that nothing changes, and that mostly repeat.
type Last[T any] struct{ value atomic.Pointer[T] }

// Share replaces a value with the last, if they are equal.
func (l *Last[T]) Share(value *T) {
	if last := l.value.Load(); last != nil && reflect.DeepEqual(last, value) {
		*value = *last
	} else {
		l.value.Store(new(*value))
	}
}
