package recovery

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/pki"
)

// poolsArriveWithin is how long infrastructure waits for the pools that were applied with it.
const poolsArriveWithin = 30 * time.Second

// Search is all that a cluster without an id is known by. Nothing changes it.
type Search struct {
	Now     time.Time
	Cluster *v1.WorkloadCluster
	// UID and Nodes are the cluster's, if it has answered. Asking is true until it has, or has failed to.
	UID    string
	Nodes  []*corev1.Node
	Asking bool
	// Accounts, Pools and Machines are those of the namespace.
	Accounts []Account
	Pools    []v1.Pool
	Machines []v1.Machine
	// Taken are the ids of other WorkloadClusters.
	Taken sets.Set[string]
}

// Account is what a cloud account lists.
type Account struct {
	Name   string
	View   inventory.View
	Tagged []*cloud.Instance
}

// Identity is the outcome of a search. It is zero while that only waits.
type Identity struct {
	// ID is the one to take. Recovered is true if servers may have it already. Random asks for a new one.
	ID                string
	Recovered, Random bool
	// Held says why none is taken yet.
	Held model.Cause
	// Suspected are ids that may be the cluster's, which a backup could prove.
	Suspected []string
}

// Identify decides on a cluster's id. A wrong new id makes a second fleet, and a wrong old one takes another's servers.
func (s *Search) Identify() Identity {
	switch {
	case s.Asking:
		return Identity{}
	case s.UID != "":
		return s.byNodes()
	default:
		return s.byTags()
	}
}

// derived is the same wherever the manifest is applied, so two management clusters meet at one Lease.
func (s *Search) derived() Identity {
	sum := sha256.Sum256([]byte(s.UID + "/" + model.KeyOf(s.Cluster).String()))
	id := hex.EncodeToString(sum[:12])
	if s.Taken.Has(id) {
		return Identity{Random: true}
	}
	return Identity{ID: id, Recovered: slices.ContainsFunc(s.strangers(), func(i *cloud.Instance) bool { return i.Owner.Cluster == id })}
}

// byNodes goes by the servers of the Nodes that a Drover has marked as this namespace's.
func (s *Search) byNodes() Identity {
	others := sets.New[string]()
	for i := range s.Machines {
		if m := &s.Machines[i]; m.Spec.ClusterName != s.Cluster.Name {
			others.Insert(m.Name)
		}
	}
	marked := slices.DeleteFunc(slices.Clone(s.Nodes), func(node *corev1.Node) bool {
		return node.Annotations[v1.AnnotationMachineNamespace] != s.Cluster.Namespace || others.Has(node.Annotations[v1.AnnotationMachine])
	})
	derived := s.derived()
	if len(marked) == 0 {
		return derived
	}
	found, proven, explained := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, account := range s.Accounts {
		index := adoption.IndexNodes(marked, account.View.Driver, v1.Instance{})
		for _, instance := range account.Tagged {
			node := index.Of(instance)
			if node == nil {
				continue
			}
			if explained.Insert(node.Name); !s.Taken.Has(instance.Owner.Cluster) {
				found.Insert(instance.Owner.Cluster)
			}
			if !s.Taken.Has(instance.Owner.Cluster) && (instance.Owner.Cluster == derived.ID || s.resembles(instance)) {
				proven.Insert(instance.Owner.Cluster)
			}
		}
	}
	var unexplained []string
	for _, node := range marked {
		if !explained.Has(node.Name) && (model.NodeReady(node) || !s.unlisted().None()) {
			unexplained = append(unexplained, sanitize.Message(node.Name))
		}
	}
	switch {
	case proven.Len() == 1:
		return Identity{ID: sets.List(proven)[0], Recovered: true}
	case proven.Len() > 1:
		return held("its Nodes have servers under several ids, %s; set spec.id to the one whose servers to take back", spell(proven))
	case s.listing():
		return Identity{}
	case found.Len() > 0:
		return held("a Drover made its Nodes under the id %s, in pools of other names than any here; apply those pools, or set spec.id: to that id to keep the servers, or to a new one to leave them", spell(found))
	case len(unexplained) > 0:
		return held("a Drover made its Nodes %s, and no CloudAccount here lists their servers; apply the account and its Secret, or set a new spec.id to leave them", model.Some(unexplained))
	default:
		return derived
	}
}

// byTags is for a cluster that cannot be asked. Servers of pools with the same names may as well be another cluster's.
func (s *Search) byTags() Identity {
	if s.listing() {
		return Identity{}
	}
	if unlisted := s.unlisted(); !unlisted.None() {
		return Identity{Held: unlisted}
	}
	strangers, suspected := s.strangers(), sets.New[string]()
	var names []string
	for _, instance := range strangers {
		if s.resembles(instance) && instance.State != cloud.Deleting {
			names = append(names, sanitize.Message(instance.Name))
			suspected.Insert(instance.Owner.Cluster)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		remedy := "make its kubeconfig work"
		if model.Made(s.Cluster) {
			remedy = "restore the key of its backups, or the Secret " + s.Cluster.Name + "-ca and those beside it with spec.controlPlane.endpoint"
		}
		identity := held("the cloud has servers of pools with these pools' names, under the id %s: %s; if they are this cluster's, %s, and otherwise set spec.id to a new value",
			spell(suspected), model.Some(names), remedy)
		identity.Suspected = sets.List(suspected)
		return identity
	}
	return Identity{Random: len(strangers) == 0 || s.poolsAreHere()}
}

func (s *Search) poolsAreHere() bool {
	switch pools := s.pools(); {
	case s.Cluster.Spec.Infrastructure != nil && s.Now.Sub(s.Cluster.CreationTimestamp.Time) >= poolsArriveWithin:
		return true
	case model.Made(s.Cluster):
		return slices.ContainsFunc(pools, model.IsControlPlane)
	default:
		return len(pools) > 0 || slices.ContainsFunc(s.Machines, func(m v1.Machine) bool { return m.Spec.ClusterName == s.Cluster.Name })
	}
}

func (s *Search) pools() []v1.Pool {
	return slices.DeleteFunc(slices.Clone(s.Pools), func(pool v1.Pool) bool { return pool.PoolSpec().ClusterName != s.Cluster.Name })
}

// strangers are the instances of no WorkloadCluster that is known here.
func (s *Search) strangers() (all []*cloud.Instance) {
	for _, account := range s.Accounts {
		all = append(all, account.Tagged...)
	}
	return slices.DeleteFunc(all, func(instance *cloud.Instance) bool { return s.Taken.Has(instance.Owner.Cluster) })
}

// resembles reports whether one of the cluster's pools, or a Machine without one, would have made the instance.
func (s *Search) resembles(instance *cloud.Instance) bool {
	if instance.Owner.Pool == "" {
		return slices.ContainsFunc(s.Machines, func(m v1.Machine) bool { return m.Spec.ClusterName == s.Cluster.Name && m.Name == instance.Name })
	}
	return slices.ContainsFunc(s.Pools, func(pool v1.Pool) bool {
		return pool.PoolSpec().ClusterName == s.Cluster.Name && adoption.MadeByNamesake(instance, pool)
	})
}

// listing reports whether an account's first listing is on its way.
func (s *Search) listing() bool {
	return slices.ContainsFunc(s.Accounts, func(account Account) bool { return account.View.Pending })
}

// unlisted names an account that may hold the cluster's servers, and cannot be listed.
func (s *Search) unlisted() model.Cause {
	needed := sets.New[string]()
	for _, pool := range s.pools() {
		needed.Insert(pool.PoolSpec().Template.Spec.AccountName)
	}
	if infrastructure := s.Cluster.Spec.Infrastructure; infrastructure != nil {
		needed.Insert(infrastructure.AccountName)
	}
	if len(s.Accounts) == 0 && needed.Len() == 0 {
		return model.Cause{Reason: v1.ReasonAccountNotFound, Message: "the namespace has no CloudAccount in which to look for its servers"}
	}
	all := needed.Len() == 0
	for _, account := range s.Accounts {
		if (all || needed.Has(account.Name)) && !account.View.Problem.None() {
			return account.View.Problem.Via(v1.KindCloudAccount, account.Name)
		}
		needed.Delete(account.Name)
	}
	if needed.Len() > 0 {
		return inventory.Missing(s.Cluster.Namespace).Problem.Via(v1.KindCloudAccount, sets.List(needed)[0])
	}
	return model.Cause{}
}

func held(format string, arguments ...any) Identity {
	return Identity{Held: model.Cause{Reason: v1.ReasonRecovering, Message: fmt.Sprintf(format, arguments...)}}
}

func spell(ids sets.Set[string]) string { return sanitize.Message(model.Some(sets.List(ids))) }

// MadeNodes reports whether a Drover has marked any of the Nodes as those of the cluster's namespace.
func MadeNodes(cluster *v1.WorkloadCluster, nodes []*corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		return node.Annotations[v1.AnnotationMachineNamespace] == cluster.Namespace
	})
}

// NeedsRoots reports whether a made cluster, whose CA has no Secret, may get its roots from a backup.
func NeedsRoots(cluster *v1.WorkloadCluster) bool {
	init := cluster.Spec.Init
	return backup.SettingsOf(cluster) != nil && !model.Deleting(cluster) && !cluster.Spec.Gone &&
		((init == nil && model.Unborn(cluster)) || (init != nil && init.State == v1.InitFound))
}

// Roots returns those of a backup that lay under the id, if it is this cluster's.
func Roots(cluster *v1.WorkloadCluster, id string, header backup.Header) (pki.Roots, error) {
	// A load balancer's address is not known before the id is.
	endpoint := model.Endpoint(cluster)
	switch uid := cluster.Spec.ClusterUID; {
	case header.Cluster != cluster.Name || header.ClusterID != id || (uid != "" && uid != header.ClusterUID):
		return pki.Roots{}, errors.New("it is of another cluster, " + sanitize.Message(header.Cluster))
	case endpoint != "" && endpoint != header.Endpoint:
		return pki.Roots{}, fmt.Errorf("it is of a cluster at %s, and not at %s", sanitize.Message(header.Endpoint), endpoint)
	}
	return pki.FromFiles(header.Roots)
}

// Record makes the cluster the one that a backup is of. No init can follow that.
func Record(cluster *v1.WorkloadCluster, header backup.Header) {
	spec := &cluster.Spec
	spec.ID, spec.ClusterUID, spec.Init = v1.ID(header.ClusterID), header.ClusterUID, &v1.Init{Endpoint: header.Endpoint, State: v1.InitFound}
}
