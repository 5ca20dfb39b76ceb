package inventory

import (
	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// Unlisted counts the instances that Machines have found by id, and that a listing lacks. Without them an account's
// count would drop while a listing lags, until the next one or a restart.
func Unlisted(machines []v1.Machine, listed []*cloud.Instance) (count int32) {
	shown := make(map[string]bool, len(listed))
	for _, instance := range listed {
		shown[instance.ID] = true
	}
	for i := range machines {
		m := &machines[i]
		if id := m.Status.SeenInstanceID; id != "" && !shown[id] && m.Launched() && !model.Deleting(m) && m.Status.FailureReason == "" {
			count++
		}
	}
	return count
}
