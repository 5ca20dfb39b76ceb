package machine

import (
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/runtime/account"
)

// updateInstance changes the instance's tags and groups in place, and withdraws the changes that are no longer wanted.
func (s *observation) updateInstance(d lifecycle.Decision) lifecycle.Updates {
	m, u := s.Machine, lifecycle.PlanUpdates(&s.Snapshot, d)
	s.nameInstance(d)
	keep := func(part string, call *inventory.Call, wanted *account.Update) {
		if *call != (inventory.Call{}) {
			s.session.Update(string(m.Spec.ID), part, nil)
			return
		}
		if wanted != nil {
			wanted.Goal, wanted.Done = fmt.Sprint(model.PoolOf(m), part, wanted.Goal), s.wake
		}
		*call = s.session.Update(string(m.Spec.ID), part, wanted)
	}
	var tag, retag, regroup *account.Update
	if u.Owner != nil {
		tag = &account.Update{Run: func(call cloud.Caller) error { return s.View.Driver.Adopt(call, d.Instance.ID, *u.Owner) }}
	}
	keep("owner", &u.Tag, tag)
	if status := &m.Status.Instance; m.Spec.InstanceUpdate == (v1.InstanceUpdate{}) && len(status.Drift) == 0 && status.GroupsSet == nil {
		// Most Machines never had an edit, and need not wait for the account's lock again.
		return u
	}
	if driver, retags := s.View.Driver.(cloud.Retagger); retags && u.Tags != nil {
		retag = &account.Update{
			Goal: model.Digest(u.Tags.Wanted), Serial: fmt.Sprint(u.Tags.Generation),
			Run: func(call cloud.Caller) error { return driver.Retag(call, d.Instance.ID, *u.Tags) },
		}
	}
	if driver, regroups := s.View.Driver.(cloud.Regrouper); regroups && u.Groups != nil {
		spec := s.InstanceSpec(m.Spec.Attempt)
		regroup = &account.Update{
			Goal: model.Digest(u.Groups.Wanted), Serial: fmt.Sprint(u.Groups.Generation, m.Status.Instance.GroupsSet),
			Run: func(call cloud.Caller) error { return driver.Regroup(call, d.Instance.ID, spec, *u.Groups) },
		}
	}
	keep("tags", &u.Retag, retag)
	keep("groups", &u.Regroup, regroup)
	return u
}

// nameEvery is the pace at which an account's older servers get the name tags. Nothing waits for them.
const nameEvery = 10 * time.Second

// nameInstance gives an instance the tags that name its cluster and pool. A failure shows nowhere, as the Machine is whole without them.
func (s *observation) nameInstance(d lifecycle.Decision) {
	var wanted *account.Update
	if tags := lifecycle.MissingNames(&s.Snapshot, d); tags != nil {
		driver, id := s.View.Driver.(cloud.Retagger), d.Instance.ID
		wanted = &account.Update{Goal: "names", Pause: nameEvery, Done: func() {}, Run: func(call cloud.Caller) error {
			return driver.Retag(call, id, v1.TagUpdate{Wanted: tags})
		}}
	} else if seen := s.View.Bound.Instance; s.Machine.Spec.ProviderID == "" || (seen != nil && seen.Named && !model.Deleting(s.Machine)) {
		// Most Machines have nothing to withdraw, and need not wait for the account's lock.
		return
	}
	s.session.Update(string(s.Machine.Spec.ID), "names", wanted)
}
