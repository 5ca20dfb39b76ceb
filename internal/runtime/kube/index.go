package kube

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Fields that select Machines. The cache and the API server know them by the same names, so one
// query serves for a cached and for a live read.
const (
	ByCluster    = "spec.clusterName"
	ByAccount    = "spec.accountName"
	BySet        = "spec.setName"
	ByDeployment = "spec.deploymentName"
	ByID         = "spec.id"
	// ByAttempt and ByBootstrapSecret are known to the cache only.
	ByBootstrapSecret = "spec.bootstrap.secrets"
	ByAttempt         = "spec.attempt.id"
)

// Index is one index of the cache.
type Index struct {
	Object  client.Object
	Field   string
	Extract client.IndexerFunc
}

// Indexes lists the indexes that the controllers query.
func Indexes() []Index {
	return []Index{
		index(ByCluster, func(m *v1.Machine) string { return m.Spec.ClusterName }),
		index(ByAccount, func(m *v1.Machine) string { return m.Spec.AccountName }),
		index(BySet, func(m *v1.Machine) string { return m.Spec.SetName }),
		index(ByDeployment, func(m *v1.Machine) string { return m.Spec.DeploymentName }),
		index(ByID, func(m *v1.Machine) string { return string(m.Spec.ID) }),
		index(ByAttempt, func(m *v1.Machine) string { return string(ptr.Deref(m.Spec.Attempt, v1.Attempt{}).ID) }),
		{Object: &v1.Machine{}, Field: ByBootstrapSecret, Extract: func(object client.Object) []string {
			return object.(*v1.Machine).Spec.Bootstrap.Secrets()
		}},
		index(ByDeployment, func(s *v1.MachineSet) string { return s.Spec.DeploymentName }),
		index(ByID, func(c *v1.WorkloadCluster) string { return string(c.Spec.ID) }),
	}
}

func index[T any, O Object[T]](field string, value func(O) string) Index {
	return Index{Object: O(new(T)), Field: field, Extract: func(object client.Object) []string {
		if typed, ok := object.(O); ok && value(typed) != "" {
			return []string{value(typed)}
		}
		return nil
	}}
}

// List lists the objects of a namespace, or of all. They share memory with the cache: copy one before changing it.
func List[L any, P objectList[L]](ctx context.Context, reader client.Reader, namespace string, options ...client.ListOption) (list L, _ error) {
	err := reader.List(ctx, P(&list), append(options, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)...)
	return list, Wrap(err, "listing %ss", strings.TrimSuffix(reflect.TypeFor[L]().Name(), "List"))
}

type objectList[L any] interface {
	client.ObjectList
	*L
}

// Machines is List for those whose field has the key's name, in the key's namespace.
func Machines(ctx context.Context, reader client.Reader, field string, key model.Key) ([]v1.Machine, error) {
	list, err := List[v1.MachineList](ctx, reader, key.Namespace, client.MatchingFields{field: key.Name})
	return list.Items, err
}

// WakeMachines wakes the Machines that Machines lists.
func WakeMachines(ctx context.Context, reader client.Reader, loop *Loop, field string, key model.Key) {
	machines, err := Machines(ctx, reader, field, key)
	LogUnwoken(ctx, err)
	for i := range machines {
		loop.Wake(model.KeyOf(&machines[i]))
	}
}

// LogUnwoken reports that a watch handler could not list what to wake, as it has no caller to tell.
func LogUnwoken(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot find what to wake")
	}
}

// Pools lists the pools of a namespace. They share memory with the cache.
func Pools(ctx context.Context, reader client.Reader, namespace string) ([]v1.Pool, error) {
	deployments, deploymentsErr := List[v1.MachineDeploymentList](ctx, reader, namespace)
	sets, err := List[v1.MachineSetList](ctx, reader, namespace)
	if err := cmp.Or(deploymentsErr, err); err != nil {
		return nil, err
	}
	var pools []v1.Pool
	for i := range deployments.Items {
		pools = append(pools, &deployments.Items[i])
	}
	for i := range sets.Items {
		if sets.Items[i].Spec.DeploymentName == "" {
			pools = append(pools, &sets.Items[i])
		}
	}
	return pools, nil
}

// ByPool is the field that selects a pool's Machines.
func ByPool(p model.PoolRef) string {
	if p.Kind == v1.KindMachineDeployment {
		return ByDeployment
	}
	return BySet
}

// PoolOf reads a Machine's pool, and returns nil if it has none.
func PoolOf(ctx context.Context, reader client.Reader, machine *v1.Machine, options ...client.GetOption) (v1.Pool, error) {
	pool, err := FindPool(ctx, reader, model.PoolOf(machine), options...)
	if !model.Belongs(machine, pool) {
		return nil, err
	}
	return pool, nil
}

// FindPool reads a pool, and returns nil if it does not exist.
func FindPool(ctx context.Context, reader client.Reader, ref model.PoolRef, options ...client.GetOption) (v1.Pool, error) {
	var pool v1.Pool
	switch ref.Kind {
	case v1.KindMachineDeployment:
		pool = &v1.MachineDeployment{}
	case v1.KindMachineSet:
		pool = &v1.MachineSet{}
	default:
		return nil, nil
	}
	if err := reader.Get(ctx, ref.Key, pool, options...); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pool, nil
}
