package inventory

import (
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// Identities returns the other identities that Machines were made under and that are this same
// account, and the Machines that were made in a different one. An account's name can change, as Vultr's
// does with its email address; listing the very instance that was made under the old name proves it.
func Identities(current string, status *v1.CloudAccountStatus, machines []v1.Machine, listed map[string]*cloud.Instance) (former, strangers []string) {
	known := slices.Clone(status.FormerIdentities)
	if status.Identity != current && !slices.Contains(known, current) {
		known = nil
	} else if status.Identity != current {
		known = append(known, status.Identity)
	}
	var others []*v1.Machine
	for i := range machines {
		m := &machines[i]
		if attempt := m.Spec.Attempt; attempt != nil && m.Launched() && attempt.Account != current {
			others = append(others, m)
			instance := listed[attempt.InstanceID]
			proven := instance != nil && instance.Owner.Attempt == string(attempt.ID)
			if (proven || slices.Contains(known, attempt.Account)) && !slices.Contains(former, attempt.Account) {
				former = append(former, attempt.Account)
			}
		}
	}
	// Credentials swapped in the middle of a create can leave instances in two accounts. Refusing both would
	// leave no way out, so each then serves its own Machines, and the others say AccountChanged themselves.
	mixed := slices.ContainsFunc(machines, func(m v1.Machine) bool {
		return m.Spec.Attempt != nil && m.Launched() && m.Spec.Attempt.Account == current
	})
	for _, m := range others {
		if !mixed && !slices.Contains(former, m.Spec.Attempt.Account) {
			strangers = append(strangers, m.Name)
		}
	}
	slices.Sort(former)
	slices.Sort(strangers)
	return former, strangers
}

// Ready is an account's condition. awaited is what a deleted one waits for.
func Ready(object *v1.CloudAccount, health Health, listenProblem string, awaited model.Dependents) model.Verdict {
	switch {
	case health.Overdue, health.Pending && len(object.Status.Conditions) > 0 && object.Status.ObservedGeneration == object.Generation:
		// A restart is no news.
		return model.Verdict{}
	case health.Pending:
		return health.Problem.Unknown()
	case !health.Problem.None():
		return health.Problem.False()
	case model.Deleting(object):
		return awaited.InUse().False()
	default:
		return model.True(v1.ReasonReady, listenProblem)
	}
}
