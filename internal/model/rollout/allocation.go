package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// held returns those of the listed addresses that a Machine was given, or that its server has for another reason.
func held(machine *v1.Machine, listed []string) []string {
	return lists.Filter(listed, func(address string) bool {
		return address == machine.Spec.Allocation.Address || slices.ContainsFunc(machine.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == address })
	})
}

// noteAddresses tells the planner who has an address. A restore can bring back a Machine whose address has gone to another
// since. The cloud would refuse it for good, so the one without a server is replaced.
func (s *Snapshot) noteAddresses(d Decision) {
	listed := d.Target.Blueprint.Instance.Addresses
	if len(listed) == 0 {
		return
	}
	holders := map[string]string{}
	for _, launched := range []bool{true, false} {
		for i, machine := range s.Machines {
			m := &d.Members[i]
			if m.Launched != launched {
				continue
			}
			for _, address := range held(machine, listed) {
				if holder, taken := holders[address]; !taken {
					holders[address], m.Addressed = m.Name, true
				} else if !launched && m.Outdated.None() {
					m.Outdated = model.Cause{Reason: v1.ReasonNoFreeAddress, Message: "its address " + address + " is that of Machine " + holder}
				}
			}
		}
	}
}

// Allocate returns the address and the placement group for a new Machine, after those that this pass has made, and reports
// whether there is an address left. The Machines are the only record, so nothing is held for one that was never stored.
func (s *Snapshot) Allocate(d Decision, made []*v1.Machine) (allocation v1.Allocation, possible bool) {
	instance := &d.Target.Blueprint.Instance
	size := instance.SpreadSize()
	if len(instance.Addresses) == 0 && size == 0 {
		return allocation, true
	}
	var taken []string
	members := map[int32]int{}
	for _, machine := range slices.Concat(s.Machines, made) {
		taken = append(taken, held(machine, instance.Addresses)...)
		members[machine.Spec.Allocation.PlacementGroup]++
	}
	for group := int32(1); size > 0 && allocation.PlacementGroup == 0; group++ {
		if members[group] < size {
			allocation.PlacementGroup = group
		}
	}
	allocation.Address = lists.First(instance.Addresses, func(address string) bool { return !slices.Contains(taken, address) })
	return allocation, len(instance.Addresses) == 0 || allocation.Address != ""
}

// outOfAddresses says so if that is what holds the pool back.
func (d Decision) outOfAddresses() model.Cause {
	if d.Plan.Blocked.Reason == v1.ReasonNoFreeAddress {
		return d.Plan.Blocked
	}
	return model.Cause{}
}
