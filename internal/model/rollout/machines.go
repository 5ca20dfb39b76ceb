package rollout

import (
	"crypto/sha256"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
)

// MachineName is the nth name in the pool's sequence. Controllers that disagree about who leads ask for the same
// names, so the API server refuses the second of each.
func (s *Snapshot) MachineName(n int64) string {
	return s.Pool.GetName() + "-" + suffix(string(s.Pool.GetUID())+"/"+strconv.FormatInt(n, 10), 5)
}

// nameCounter returns the counter, moved past the names in use. It moves only once they are seen.
func (s *Snapshot) nameCounter() int64 {
	counter := s.Pool.PoolStatus().NameCounter
	for n := counter; n < counter+Batch && len(s.Machines) > 0; n++ {
		if s.Machine(s.MachineName(n)) != nil {
			counter = n + 1
		}
	}
	return counter
}

// NewMachine returns a Machine of the current set, to be created.
func (s *Snapshot) NewMachine(d Decision, name string, id v1.ID) *v1.Machine {
	spec := s.Pool.PoolSpec()
	machine := &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Pool.GetNamespace(), Name: name},
		Spec:       v1.MachineSpec{ClusterName: spec.ClusterName, SetName: d.Current.Name, DeploymentName: d.Current.Spec.DeploymentName, ID: id},
	}
	machine.Spec.Blueprint = *d.Target.Blueprint.DeepCopy()
	if s.Plane != nil {
		machine.Spec.ControlPlane = s.Cluster.Spec.ControlPlane.Components.DeepCopy()
	}
	revision.InPlaceOf(&spec.Template).ApplyTo(machine)
	if d.Reverted != nil {
		machine.Spec.StartupTaints = slices.Clone(d.Current.Spec.Template.Spec.StartupTaints)
	}
	model.AddFinalizer(machine)
	model.SetOwner(machine, v1.KindMachineSet, d.Current)
	model.Annotate(machine, v1.AnnotationUID, string(s.Pool.GetUID()))
	model.Annotate(machine, v1.AnnotationMadeBy, string(s.Pool.GetUID()))
	return machine
}

// suffix spells a hash without vowels or look-alike digits, so that it forms no word.
func suffix(seed string, length int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256([]byte(seed))
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return string(letters)
}

// Loose returns the Machines of a deployment that no set would delete for it, as theirs was deleted without them. A
// deployment that owns no set may itself have been deleted so, and has none.
func Loose(deployment v1.Pool, sets []*v1.MachineSet, machines []*v1.Machine) (loose []*v1.Machine) {
	owned := func(set *v1.MachineSet) bool { return model.OwnedBy(set, v1.KindMachineDeployment, deployment) }
	if !slices.ContainsFunc(sets, owned) {
		return nil
	}
	for _, machine := range machines {
		i := slices.IndexFunc(sets, func(set *v1.MachineSet) bool { return set.Name == machine.Spec.SetName })
		if model.Owner(machine, v1.KindMachineSet) == nil && !model.MachineRestored(machine, deployment) && (i < 0 || owned(sets[i])) {
			loose = append(loose, machine)
		}
	}
	return loose
}
