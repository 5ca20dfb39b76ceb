// Package rollout decides all that happens to one pool: its revisions, its Machines' names and permits, and its
// status. Package plan picks the Machines to create and delete.
package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/model/revision"
)

// Batch is the most Machines that one pass creates, deletes or changes, which keeps passes short.
const Batch = 50

// Snapshot is all that one pass over a pool decides on. Nothing changes it.
type Snapshot struct {
	Now  time.Time
	Pool v1.Pool
	// Sets are a deployment's, newest revision first.
	Sets []*v1.MachineSet
	// Machines are in the order of their names, and so are their Fingerprints.
	Machines     []*v1.Machine
	Fingerprints []*revision.Fingerprint

	// Cluster is nil if it does not exist.
	Cluster *v1.WorkloadCluster
	State   model.ClusterState
	// Nodes are the cluster's, if NeedsNodes.
	Nodes []*corev1.Node
	// Plane is set for a pool with role ControlPlane, if its cluster is one that Drover makes.
	Plane *quorum.Plane
	// Disruption is that of the whole cluster.
	Disruption plan.Disruption
	// Accounts has each of AccountNames.
	Accounts map[string]Account
	// Adoptable is set while the pool has names left to adopt, and can look for them.
	Adoptable *adoption.World
	// SecretVersions are those of the Secrets that the bootstrap names.
	SecretVersions []string
	// UserData is the record of those Secrets, for a revision that has none yet.
	UserData string
	// Refusal is why a write for the pool or for one of its Machines waits.
	Refusal model.Cause
	// Jitter is in [0, 1).
	Jitter float64
}

// Account is what a pool needs to know of a cloud account.
type Account struct {
	// Object is nil if it does not exist.
	Object  *v1.CloudAccount
	Problem model.Cause
	SoldOut map[v1.Placement]time.Time
	// The rest is set only for a pool without its stamp. Tagged are the instances that a pool of its name has made,
	// and Known says which of their Machines' ids exist.
	adoption.Source
	Tagged []*cloud.Instance
	Known  map[string]bool
}

// ByName is the order of a snapshot's Machines.
func ByName(a, b *v1.Machine) int { return cmp.Compare(a.Name, b.Name) }

// Machine returns the pool's Machine of that name, or nil.
func (s *Snapshot) Machine(name string) *v1.Machine {
	if i, found := slices.BinarySearchFunc(s.Machines, name, func(m *v1.Machine, name string) int { return cmp.Compare(m.Name, name) }); found {
		return s.Machines[i]
	}
	return nil
}

// AccountNames returns the accounts in which the pool has instances, or may have.
func (s *Snapshot) AccountNames() []string {
	names := []string{s.Pool.PoolSpec().Template.Spec.AccountName, s.Blueprint().AccountName}
	for _, set := range s.Sets {
		if ptr.Deref(set.Spec.Replicas, 0) > 0 {
			names = append(names, set.Spec.Template.Spec.AccountName)
		}
	}
	for _, machine := range s.Machines {
		if !slices.Contains(names, machine.Spec.AccountName) {
			names = append(names, machine.Spec.AccountName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// setOf returns the set of one of the pool's Machines, or nil if it does not exist.
func (s *Snapshot) setOf(machine *v1.Machine) *v1.MachineSet {
	if set, isSet := s.Pool.(*v1.MachineSet); isSet {
		return set
	}
	return lists.First(s.Sets, func(set *v1.MachineSet) bool { return set.Name == machine.Spec.SetName })
}
