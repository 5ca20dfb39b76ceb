package preview

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/cost"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/model"
)

// Purchase is a server that a plan would add to the bill or, with a count of -1, take off it.
type Purchase struct {
	Account model.Key
	At      v1.Placement
	Count   int
}

// Price sets the monthly difference that the plan's purchases make.
func (p *Plan) Price(books cost.Books) {
	// A server that is replaced by its like costs the same, whatever that is.
	net := map[Purchase]int{}
	for _, purchase := range p.Purchases {
		net[Purchase{Account: purchase.Account, At: purchase.At}] += purchase.Count
	}
	p.Cost = &cost.Sum{Monthly: map[string]cost.Money{}}
	for purchase, count := range net {
		if count != 0 {
			p.Cost.Add(books[purchase.Account], purchase.At, count)
		}
	}
}

func purchases(fleet *explain.Fleet, pool v1.Pool, blueprint v1.Blueprint, steps []Step) (all []Purchase) {
	inZone, goes, created := map[string]int{}, map[string]bool{}, 0
	for _, step := range steps {
		created += step.Create
		for _, removal := range step.Delete {
			goes[removal.Machine] = true
		}
	}
	for _, m := range situationOf(fleet, pool).Machines {
		switch {
		case !m.Launched() || m.Spec.Attempt == nil || model.Deleting(m):
		case !goes[m.Name]:
			inZone[m.Spec.Attempt.Placement.Zone]++
		case pool.PoolSpec().Template.Spec.DeletionPolicy != v1.DeletionRetain:
			all = append(all, Purchase{model.Sibling(m, m.Spec.AccountName), m.Spec.Attempt.Placement, -1})
		}
	}
	return append(all, additions(fleet, pool, blueprint, created, inZone)...)
}

// additions takes it that each new server is of the preferred type and capacity type, in the emptiest zone.
func additions(fleet *explain.Fleet, owner metav1.Object, blueprint v1.Blueprint, count int, inZone map[string]int) (all []Purchase) {
	wanted := blueprint.Instance
	if len(wanted.Types) == 0 {
		return all
	}
	at := v1.Placement{Type: wanted.Types[0], CapacityType: v1.OnDemand}
	if len(wanted.CapacityTypes) > 0 {
		at.CapacityType = wanted.CapacityTypes[0]
	}
	if account, exists := fleet.Get(sibling(owner, v1.KindCloudAccount, blueprint.AccountName)).(*v1.CloudAccount); exists {
		at.Zone = account.Spec.Region
	}
	for range count {
		for i, zone := range wanted.Zones {
			if i == 0 || inZone[zone] < inZone[at.Zone] {
				at.Zone = zone
			}
		}
		inZone[at.Zone]++
		all = append(all, Purchase{model.Sibling(owner, blueprint.AccountName), at, 1})
	}
	return all
}
