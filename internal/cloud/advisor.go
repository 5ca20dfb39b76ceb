package cloud

import v1 "drover.dev/drover/api/v1"

// Advisor is a Driver whose cloud accepts some templates that will not give a working Node.
type Advisor interface {
	// Warnings makes no call. Each warning starts with its field.
	Warnings(blueprint v1.Blueprint) []string
}
