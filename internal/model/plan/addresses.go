package plan

import (
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// ToRollWithoutSpare is the advice for a pool that has as many addresses as replicas.
const ToRollWithoutSpare = "add an address, or set maxSurge: 0 and maxUnavailable: 1 to remove a Machine before its successor is made"

// freeAddresses leaves out those of Machines that are being deleted or kept: their servers may still have them.
func (p *planner) freeAddresses() int {
	return max(p.Addresses-lists.Count(p.Members, func(m Member) bool { return m.Addressed }), 0)
}

// limitSurge lowers the surge to what the addresses allow, so that no removal waits for a successor that cannot come.
func (p *planner) limitSurge() {
	if p.Addresses > 0 {
		without := p.count(func(m *Member) bool { return !m.Addressed })
		p.MaxSurge = min(p.MaxSurge, max(p.Addresses+without-p.Replicas, 0))
	}
}

// limitCreates gives each create an address. If the missing Machines get none until someone acts, it says so.
func (p *planner) limitCreates(missing int) {
	if p.Addresses == 0 {
		return
	}
	free := p.freeAddresses()
	p.Create = min(p.Create, free)
	if missing <= 0 || free > 0 || len(p.Remove) > 0 || slices.ContainsFunc(p.Members, func(m Member) bool { return m.Deleting }) {
		return
	}
	var why string
	switch kept := slices.IndexFunc(p.Members, func(m Member) bool { return m.Addressed && !m.KeptUntil.IsZero() }); {
	case kept >= 0:
		why = fmt.Sprintf("Machine %s is kept for inspection and holds one; delete it, or add an address", p.Members[kept].Name)
	case p.Addresses < p.Replicas:
		why = fmt.Sprintf("the pool has %d for its %d replicas; add addresses, or lower replicas", p.Addresses, p.Replicas)
	case p.MaxUnavailable == 0 && !p.Queued && p.count(func(m *Member) bool { return !m.Available }) == 0:
		why = "no Machine may be unavailable; " + ToRollWithoutSpare
	default:
		// A Machine is on its way, and another goes once that serves.
		return
	}
	p.Blocked = model.Cause{Reason: v1.ReasonNoFreeAddress, Message: "each of instance.addresses has a Machine, and " + why}
}
