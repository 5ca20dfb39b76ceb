// Package validation holds what Drover refuses without asking a cloud. The controllers and drover check both call it.
package validation

import (
	"cmp"
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model/launch"
)

// Instance checks an instance against its account in every placement, so that a whole pool agrees on what
// is wrong. The spec has all but the placement.
func Instance(spec cloud.InstanceSpec, account *v1.CloudAccount, driver cloud.Driver) error {
	for _, provider := range spec.Instance.Providers() {
		if provider != account.Spec.Provider {
			return fmt.Errorf("instance.%s: is set, but CloudAccount %s has provider %s; remove the block or name another account", provider, account.Name, account.Spec.Provider)
		}
	}
	if len(spec.Instance.Addresses) > 0 && !driver.Traits().FixedAddresses {
		return fmt.Errorf("%s: provider %s cannot give a server an address that only it holds; remove the list", cloud.AddressesField, account.Spec.Provider)
	}
	for _, spec.Placement = range (launch.Market{Instance: spec.Instance, DefaultZone: account.Spec.Region}).Placements() {
		if err := cmp.Or(driver.Validate(spec), inReach(spec)); err != nil {
			return err
		}
	}
	return nil
}

// Prices refuses a table with two prices for one server. The table may be nil.
func Prices(table *v1.Prices) error {
	if table == nil {
		return nil
	}
	first := map[v1.Placement]int{}
	for i, p := range table.Types {
		at := v1.Placement{Type: p.Type, Zone: p.Zone, CapacityType: cmp.Or(p.CapacityType, v1.OnDemand)}
		if earlier, twice := first[at]; twice {
			return fmt.Errorf("prices.types[%d]: has the type, zone and capacity type of types[%d]; remove one of them", i, earlier)
		}
		first[at] = i
	}
	return nil
}
