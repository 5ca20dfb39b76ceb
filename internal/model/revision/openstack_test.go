package revision

import (
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
)

func TestOpenStackEdits(t *testing.T) {
	inA := v1.OpenStackPort{Network: "net-a", Zones: v1.CloudNames{"a"}, SecurityGroups: v1.CloudNames{"x", "y"}}
	inB := v1.OpenStackPort{Network: "net-b", Zones: v1.CloudNames{"b"}}
	reordered, moved := inA, inA
	reordered.SecurityGroups, moved.Network = v1.CloudNames{"y", "x"}, "other"
	with := func(ports ...v1.OpenStackPort) *v1.OpenStackInstance { return &v1.OpenStackInstance{Ports: ports} }
	for name, test := range map[string]struct {
		before, after *v1.OpenStackInstance
		replaces      bool
	}{
		"an empty block":           {nil, &v1.OpenStackInstance{}, false},
		"a port for another zone":  {with(inA), with(inB, inA), false},
		"groups in another order":  {with(inA), with(reordered), false},
		"another network":          {with(inA), with(moved), true},
		"a port in place of none":  {nil, with(inA), true},
		"a setting of every zone ": {nil, &v1.OpenStackInstance{ConfigDrive: true}, true},
	} {
		blueprint := func(block *v1.OpenStackInstance) v1.Blueprint {
			return v1.Blueprint{Instance: v1.Instance{Types: []string{"small"}, Zones: []string{"a", "b"}, OpenStack: block}}
		}
		machine := &v1.Machine{Spec: v1.MachineSpec{Attempt: &v1.Attempt{Outcome: v1.OutcomeAccepted, Placement: v1.Placement{Type: "small", Zone: "a"}}}}
		machine.Spec.Blueprint = blueprint(test.before)
		if cause, _ := TargetOf(&v1.PoolSpec{}, blueprint(test.after)).Outdated(machine, Of(machine.Spec.Blueprint), time.Time{}); cause.None() == test.replaces {
			t.Errorf("%s: got %+v, want replaced=%v", name, cause, test.replaces)
		}
	}
}
