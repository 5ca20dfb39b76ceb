package launch

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Permit lets one Machine make one attempt.
type Permit struct {
	Machine model.Key
	// Number is that of the attempt.
	Number    int32
	Placement v1.Placement
	// Taken is true from just before the attempt is recorded until the pool sees the record.
	Taken bool
}

// NextNumber is the number of a Machine's next attempt.
func NextNumber(machine *v1.Machine) int32 {
	if machine.Spec.Attempt == nil {
		return 1
	}
	return machine.Spec.Attempt.Number + 1
}
