package adoption

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// Of returns a pool's spec.adopt, which may be empty.
func Of(pool v1.Pool) v1.Adopt {
	if deployment, is := pool.(*v1.MachineDeployment); is && deployment.Spec.Adopt != nil {
		return *deployment.Spec.Adopt
	}
	return v1.Adopt{}
}

// Named returns the Nodes that a pool's spec.adopt names.
func Named(pool v1.Pool) []string { return Of(pool).NodeNames }

// mark stands for a name in the pool's annotation, which could not hold 10,000 whole ones.
func mark(name string) string { return model.Digest(name)[:12] }

// Pending returns the names that have never had a Machine. One that was retained or replaced since is not adopted again.
func Pending(pool v1.Pool, machines []*v1.Machine) []string {
	if len(Named(pool)) == 0 {
		return nil
	}
	done := sets.New(strings.Fields(pool.GetAnnotations()[v1.AnnotationAdopted])...)
	present := sets.New(lists.Map(machines, (*v1.Machine).NodeName)...)
	return slices.DeleteFunc(slices.Sorted(slices.Values(Named(pool))), func(name string) bool { return present.Has(name) || done.Has(mark(name)) })
}

// Note records on a pool the names that have had a Machine, and forgets those that it no longer lists. done are
// others that count as such.
func Note(pool v1.Pool, machines []*v1.Machine, done ...string) {
	marks := lists.Map(sets.List(sets.New(Named(pool)...).Delete(Pending(pool, machines)...).Insert(done...)), mark)
	if delete(pool.GetAnnotations(), v1.AnnotationAdopted); len(marks) > 0 {
		model.Annotate(pool, v1.AnnotationAdopted, strings.Join(marks, " "))
	}
}

// Names returns the names for the match's Machine, the better first. Neither depends on the pool, so the API server
// refuses a second Machine for one Node.
func (m Match) Names(clusterName string) []string {
	name, fallback := m.node().Name, "adopted-"+model.Digest(clusterName+"/"+m.node().Name)
	if m.Back {
		// A backup that lands later then finds its Machine there.
		name, fallback = cmp.Or(m.node().Annotations[v1.AnnotationMachine], m.Instance.Name), "adopted-"+model.Digest(m.Instance.Owner.Machine)
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return []string{fallback}
	}
	return []string{name, fallback}
}

// node returns the match's Node, or else one that has only the name to expect.
func (m Match) node() *corev1.Node {
	return model.Either(m.Node, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Instance.Name}})
}

// otherMinor reports whether a Node is known to run another minor version.
func otherMinor(version string, node *corev1.Node) bool {
	return model.MinorsBehind(node.Status.NodeInfo.KubeletVersion, version) != 0
}

// Bind makes a new Machine stand for the match's server, as if its create had been accepted long ago. A server that
// has this pool's tags keeps them.
func (m Match) Bind(machine *v1.Machine, pool v1.Pool, attemptID v1.ID, now time.Time) {
	// Its pool did not make it, so it never causes a scale-down.
	delete(machine.Annotations, v1.AnnotationMadeBy)
	spec, instance, node := &machine.Spec, m.Instance, m.node()
	spec.ID, spec.Adoption = cmp.Or(v1.ID(instance.Owner.Machine), spec.ID), &v1.Adoption{NodeName: node.Name, Time: *model.Time(now), TakenBack: m.Back}
	if digest := node.Annotations[v1.AnnotationBlueprint]; m.Back && len(digest) <= len(model.Digest("")) {
		spec.Adoption.MadeFrom = digest
	}
	if spec.Adoption.FloatingIP = Of(pool).FloatingIPs[node.Name]; m.Node == nil {
		spec.Adoption.NodeName = machine.Name
	} else if machine.IsMember() && otherMinor(spec.Version, node) {
		// An upgrade was under way, and the rules on skew must know how far it has come.
		spec.Version = node.Status.NodeInfo.KubeletVersion
	}
	if i := slices.IndexFunc(spec.Instance.Addresses, instance.Has); i >= 0 {
		spec.Allocation.Address = spec.Instance.Addresses[i]
	}
	// A Node's provider id cannot change, so whatever it has is the Machine's.
	spec.ProviderID = cmp.Or(node.Spec.ProviderID, m.Driver.ProviderID(instance.ID, instance.Zone))
	spec.Attempt = &v1.Attempt{
		Number: 1, ID: cmp.Or(v1.ID(instance.Owner.Attempt), attemptID), Account: m.Identity, Outcome: v1.OutcomeAccepted, InstanceID: instance.ID,
		Time:      *model.MicroTime(model.Earliest(instance.Created, node.CreationTimestamp.Time, now)),
		Placement: instance.Placement(),
	}
}

// Differences says how an adopted server differs from its Machine's spec, or returns "".
func Differences(machine *v1.Machine, status *v1.MachineStatus) string {
	if machine.Spec.Adoption == nil || machine.Spec.Attempt == nil {
		return ""
	}
	var found []string
	note := func(what, has string, wanted ...string) {
		if has != "" && len(wanted) > 0 && !slices.Contains(wanted, has) {
			found = append(found, fmt.Sprintf("its %s is %s, not %s", what, has, strings.Join(wanted, " or ")))
		}
	}
	wanted, placement := &machine.Spec.Instance, machine.Spec.Attempt.Placement
	note("type", placement.Type, wanted.Types...)
	note("zone", placement.Zone, wanted.Zones...)
	note("image", status.Instance.Image, slices.Compact([]string{string(wanted.Image), string(wanted.ImageFor("arm64"))})...)
	if other := model.OtherKubelet(machine.Spec.Version, status.KubeletVersion); other != "" {
		found = append(found, other)
	}
	return strings.Join(found, "; ")
}
