package inventory

import (
	"time"

	"drover.dev/drover/internal/cloud"
)

// Operation is a call on one instance.
type Operation string

// The operations.
const (
	Lookup    Operation = "get"
	Delete    Operation = "delete"
	Start     Operation = "start"
	Reboot    Operation = "reboot"
	PowerOff  Operation = "power-off"
	Disown    Operation = "disown"
	Configure Operation = "configure"
)

// Call is the state of one operation on one instance.
type Call struct {
	Busy bool
	// Worked stays true once the cloud has accepted the call.
	Worked bool
	// Failure is that of the latest try.
	Failure *cloud.Error

	Tries int
	// Ended is when the latest try did, and Due is the earliest time for the next. They are zero before the first.
	Ended, Due time.Time
	// Accepted is when the cloud accepted a delete, until the instance is seen to have outlived it.
	Accepted time.Time
}

// Underway reports whether the call is being made, or is a delete that the cloud is taken to be carrying out.
func (c Call) Underway() bool { return c.Busy || !c.Accepted.IsZero() }

// Sent is what this process knows of the last create that it set out to send for a Machine.
// Losing it costs only time: the attempt is then Unknown.
type Sent struct {
	AttemptID string
	// Done is false while the call is under way.
	Done       bool
	Ended      time.Time
	InstanceID string
	Failure    *cloud.Error
	// Spec is kept while the outcome is unknown, so that a replay asks for the very same.
	Spec *cloud.InstanceSpec
}
