// Package adoption finds the server behind a Node that Drover did not make, or says why it may not be taken over.
package adoption

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// World is all that the Nodes which a pool names are matched against. Nothing changes it.
type World struct {
	// Nodes has those that exist, by name. Twins has another Node with the same provider id, by the first one's name.
	Nodes map[string]*corev1.Node
	Twins map[string]string
	// Instances are all of the account's.
	Instances []*cloud.Instance
	Source
	// Machines are those of the account and of the cluster.
	Machines []v1.Machine
	// Pools are those of the namespace.
	Pools []v1.Pool
	// Retained are the instances whose tags are still coming off.
	Retained []string
}

// Match is a Node, and the one server that is beyond doubt its own.
type Match struct {
	// Node is nil only for a server that is taken back before it has joined.
	Node     *corev1.Node
	Instance *cloud.Instance
	Source
	// Back is true if the server is the pool's own.
	Back bool
}

// Source is the account that has listed a server.
type Source struct {
	Driver   cloud.Driver
	Identity string
}

// Absent returns the names that no Node has.
func (w *World) Absent() (names []string) {
	for name, node := range w.Nodes {
		if node == nil {
			names = append(names, name)
		}
	}
	return names
}

type matcher struct {
	*World
	pool      *v1.MachineDeployment
	blueprint v1.Blueprint
	owner     cloud.Owner
	byID      map[string]*cloud.Instance
	byName    map[string][]*cloud.Instance
	// taken says, by instance id and by Node name, whose each is.
	takenInstances, takenNodes map[string]string
}

// Matches returns the servers of the Nodes with those names, and why the others have none. owner is the pool's tags.
func (w *World) Matches(pool *v1.MachineDeployment, blueprint v1.Blueprint, owner cloud.Owner, names []string) (matches []Match, refused []v1.RefusedNode) {
	m := matcher{
		World: w, pool: pool, blueprint: blueprint, owner: owner,
		byID: map[string]*cloud.Instance{}, byName: map[string][]*cloud.Instance{}, takenInstances: map[string]string{}, takenNodes: map[string]string{},
	}
	m.index()
	claims := map[string][]string{}
	for _, name := range names {
		instance, why := m.match(name)
		if why != "" {
			refused = append(refused, v1.RefusedNode{Name: name, Message: sanitize.Message(why)})
			continue
		}
		matches, claims[instance.ID] = append(matches, Match{Node: w.Nodes[name], Instance: instance, Source: w.Source}), append(claims[instance.ID], name)
	}
	return slices.DeleteFunc(matches, func(match Match) bool {
		rivals := claims[match.Instance.ID]
		if len(rivals) > 1 {
			refused = append(refused, v1.RefusedNode{Name: match.Node.Name, Message: "these Nodes all lead to one server; name only the live one: " + model.Some(rivals)})
		}
		return len(rivals) > 1
	}), refused
}

func (m *matcher) index() {
	for _, instance := range m.Instances {
		m.byID[instance.ID] = instance
		for _, name := range hostNames(instance) {
			m.byName[name] = append(m.byName[name], instance)
		}
	}
	for _, other := range m.Pools {
		if rival, is := other.(*v1.MachineDeployment); is && rival.Name != m.pool.Name && rival.Spec.ClusterName == m.pool.Spec.ClusterName && !model.Deleting(rival) {
			for _, name := range Pending(rival, nil) {
				m.takenNodes[name] = "MachineDeployment " + rival.Name + " names it too; take it out of one"
			}
		}
	}
	for i := range m.Machines {
		machine := &m.Machines[i]
		whose := "it is Machine " + machine.Name + "'s already"
		if machine.Launched() && machine.Spec.Attempt != nil && machine.Spec.AccountName == m.blueprint.AccountName {
			m.takenInstances[machine.Spec.Attempt.InstanceID] = whose
		}
		if machine.Spec.ClusterName == m.pool.Spec.ClusterName {
			m.takenNodes[model.Either(machine.Status.NodeRef, &v1.NodeRef{Name: machine.NodeName()}).Name] = whose
		}
	}
}

func hostName(name string) string {
	host, _, _ := strings.Cut(strings.ToLower(name), ".")
	return host
}

func (m *matcher) match(name string) (*cloud.Instance, string) {
	node := m.Nodes[name]
	if why := m.nodeRefused(name, node); why != "" {
		return nil, why
	}
	instance, why := m.find(node)
	switch {
	case instance == nil:
		return nil, why
	case m.takenInstances[instance.ID] != "":
		return nil, m.takenInstances[instance.ID]
	case instance.Keeper != "":
		return nil, instance.Keeper
	case instance.State == cloud.Deleting:
		return nil, "its server is being deleted"
	case slices.Contains(m.Retained, instance.ID):
		return nil, "its server has just been retained; it is adopted once Drover has seen its former tags go"
	case instance.Owner != cloud.Owner{} && (instance.Owner.Cluster != m.owner.Cluster || instance.Owner.Pool != m.owner.Pool || instance.Owner.Machine == "" || instance.Owner.Attempt == ""):
		return nil, "its server has the tags of another pool of Drover's; if nothing manages it any more, remove the tags that start with " + cloud.TagPrefix
	default:
		return instance, ""
	}
}

func (m *matcher) nodeRefused(name string, node *corev1.Node) string {
	if node == nil {
		return "the cluster has no Node of that name"
	}
	// k3s and RKE2 give a server that runs only etcd no other role.
	controlPlane := slices.ContainsFunc([]string{"control-plane", "controlplane", "master", "etcd"}, func(role string) bool {
		return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/"+role)
	})
	switch {
	case m.takenNodes[name] != "":
		return m.takenNodes[name]
	case !m.blueprint.Bootstrap.ExpectsNode():
		return "the template has bootstrap.none, so the Node would never be drained; give it kubeadm or userData"
	case Of(m.pool).FloatingIPs[name] != "" && !m.Driver.Traits().InheritsIPs:
		return "adopt.floatingIPs names it, which works only on OpenStack; remove that entry"
	case controlPlane && !model.IsControlPlane(m.pool):
		return "it is a control-plane Node, and a pool of workers would not keep its quorum"
	case !controlPlane && model.IsControlPlane(m.pool):
		return "it is no control-plane Node; name it in a pool of workers"
	case controlPlane && otherMinor(m.blueprint.Version, node):
		return "it runs " + node.Status.NodeInfo.KubeletVersion + "; set the template's version to that, and upgrade afterwards"
	case m.Twins[name] != "":
		return "Node " + m.Twins[name] + " has the same provider id; delete the one that is dead"
	case slices.Contains(node.Finalizers, "node.machine.sapcloud.io/machine-controller"):
		return "Gardener's machine-controller-manager holds it, and deletes servers that have no object of its own; stop that, remove its role tag from the server, and then its finalizer from the Node"
	default:
		return ""
	}
}

// find goes by the provider id if the driver can read it. Names and addresses are both reused, so otherwise it takes both.
func (m *matcher) find(node *corev1.Node) (*cloud.Instance, string) {
	if id := m.Driver.InstanceID(node.Spec.ProviderID, m.blueprint.Instance); id != "" {
		return m.byID[id], fmt.Sprintf("CloudAccount %s has no server with its provider id, %s; it may be in another account", m.blueprint.AccountName, node.Spec.ProviderID)
	}
	found := lists.Filter(m.byName[hostName(node.Name)], func(instance *cloud.Instance) bool { return sharesAddress(instance, node) })
	if len(found) != 1 {
		return nil, fmt.Sprintf("it has no provider id that leads to a server, and %d servers of CloudAccount %s have both its name and one of its addresses", len(found), m.blueprint.AccountName)
	}
	return found[0], ""
}
