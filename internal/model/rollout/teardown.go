package rollout

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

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
