// Package explain turns the status of Drover's objects into what an operator needs: a tree of what is, and
// the chain from any object to its root cause, with advice. It is pure.
package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/pki"
)

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + r.Name }

// ShortNames are the kinds' short names, which kubectl knows too.
var ShortNames = map[string]string{
	v1.KindWorkloadCluster: "dwc", v1.KindMachineDeployment: "dmd", v1.KindMachineSet: "dms",
	v1.KindMachine: "dma", v1.KindCloudAccount: "dca", v1.KindMachineHealthCheck: "dmhc",
}

// Arg spells the reference for a command line.
func (r Ref) Arg() string { return cmp.Or(ShortNames[r.Kind], strings.ToLower(r.Kind)) + "/" + r.Name }

func (r Ref) sibling(kind, name string) Ref { return Ref{kind, r.Namespace, name} }

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), cmp.Compare(r.Kind, other.Kind))
}

// RefOf names an object of one of Drover's kinds.
func RefOf(object metav1.Object) Ref {
	kind, _, _ := statusOf(object)
	return Ref{kind, object.GetNamespace(), object.GetName()}
}

func statusOf(object metav1.Object) (kind string, conditions []metav1.Condition, observed int64) {
	switch o := object.(type) {
	case *v1.WorkloadCluster:
		return v1.KindWorkloadCluster, o.Status.Conditions, o.Status.ObservedGeneration
	case v1.Pool:
		return o.PoolKind(), o.PoolStatus().Conditions, o.PoolStatus().ObservedGeneration
	case *v1.Machine:
		return v1.KindMachine, o.Status.Conditions, o.Status.ObservedGeneration
	case *v1.CloudAccount:
		return v1.KindCloudAccount, o.Status.Conditions, o.Status.ObservedGeneration
	case *v1.MachineHealthCheck:
		return v1.KindMachineHealthCheck, o.Status.Conditions, o.Status.ObservedGeneration
	}
	return "", nil, 0
}

// Fleet is Drover's objects at one moment.
type Fleet struct {
	objects map[Ref]metav1.Object
	refs    []Ref
	// members are the pools and health checks of a cluster, the Machines of a pool, and so on. The owner may not exist.
	members map[Ref][]Ref
}

// NewFleet indexes objects of Drover's kinds. Of two with one name, the later counts.
func NewFleet(objects []metav1.Object) *Fleet {
	f := &Fleet{objects: make(map[Ref]metav1.Object, len(objects)), members: map[Ref][]Ref{}}
	for _, object := range objects {
		f.objects[RefOf(object)] = object
	}
	f.refs = slices.SortedFunc(maps.Keys(f.objects), Ref.compare)
	for _, ref := range f.refs {
		if owner := f.ownerOf(ref); owner.Kind != "" {
			f.members[owner] = append(f.members[owner], ref)
		}
	}
	return f
}

// ownerOf returns the object that the tree shows this one under. A deployment's sets are records, and have none.
func (f *Fleet) ownerOf(ref Ref) Ref {
	switch o := f.objects[ref].(type) {
	case *v1.Machine:
		if pool := f.poolOf(o); f.objects[pool] != nil {
			return pool
		}
		return ref.sibling(v1.KindWorkloadCluster, o.Spec.ClusterName)
	case *v1.MachineHealthCheck:
		return ref.sibling(v1.KindWorkloadCluster, o.Spec.ClusterName)
	case v1.Pool:
		if !model.IsRevision(o) {
			return ref.sibling(v1.KindWorkloadCluster, o.PoolSpec().ClusterName)
		}
	}
	return Ref{}
}

func (f *Fleet) poolOf(machine *v1.Machine) Ref {
	named := model.PoolOf(machine)
	ref := Ref{named.Kind, named.Namespace, named.Name}
	if pool, exists := f.objects[ref].(v1.Pool); exists && !model.Belongs(machine, pool) {
		return Ref{}
	}
	return ref
}

// Get returns an object, or nil.
func (f *Fleet) Get(ref Ref) metav1.Object { return f.objects[ref] }

// Refs names every object, by namespace and name.
func (f *Fleet) Refs() []Ref { return f.refs }

// All returns the objects of one type, by namespace and name.
func All[T metav1.Object](f *Fleet) []T {
	var all []T
	for _, ref := range f.refs {
		if object, fits := f.objects[ref].(T); fits {
			all = append(all, object)
		}
	}
	return all
}

// below names all that the tree shows under an object, upper levels first.
func (f *Fleet) below(ref Ref) []Ref {
	all := slices.Clone(f.members[ref])
	for _, member := range f.members[ref] {
		all = append(all, f.members[member]...)
	}
	return all
}

// Needs names the clusters, accounts and Secrets that an object, and the pools that name it, cannot do without.
// Secrets come first: one that is deleted would go as soon as nothing names it.
func (f *Fleet) Needs(ref Ref) []Ref {
	var secrets []Ref
	needed := []Ref{f.around(ref).cluster, f.around(ref).account}
	for _, pool := range All[v1.Pool](f) {
		if own := RefOf(pool); own == ref || (!model.IsRevision(pool) && model.Names(pool, ref.Kind, ref.Name)) {
			around := f.around(own)
			needed = append(needed, around.cluster, around.account, f.around(around.cluster).account)
			names := pool.PoolSpec().Template.Spec.Bootstrap.Secrets()
			for _, name := range model.WorkingSets(pool) {
				if set, exists := f.objects[own.sibling(v1.KindMachineSet, name)].(*v1.MachineSet); exists {
					names = append(names, set.Spec.Template.Spec.Bootstrap.Secrets()...)
				}
			}
			for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
				secrets = append(secrets, ref.sibling("Secret", name))
			}
		}
	}
	slices.SortFunc(needed, Ref.compare)
	needed = slices.DeleteFunc(slices.Compact(needed), func(ref Ref) bool { return f.objects[ref] == nil })
	for _, user := range needed {
		if cluster, isCluster := f.objects[user].(*v1.WorkloadCluster); isCluster {
			for _, name := range pki.SecretNames(cluster) {
				secrets = append(secrets, ref.sibling("Secret", name))
			}
		}
		if name, has := strings.CutPrefix(f.secretOf(user), "secret/"); has && !slices.Contains(secrets, ref.sibling("Secret", name)) {
			secrets = append(secrets, ref.sibling("Secret", name))
		}
	}
	return append(secrets, needed...)
}
