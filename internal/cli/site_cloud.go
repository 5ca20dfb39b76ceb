package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/model/inventory"
)

func (s *site) driver(ctx context.Context, account *v1.CloudAccount) (cloud.Driver, error) {
	return newDriver(ctx, s.file.over(s.home), account, true)
}

// servers asks the clouds themselves for those with the cluster's id.
func (s *site) servers(ctx context.Context, accounts []v1.CloudAccount) ([]cloud.Instance, error) {
	return s.serversWhere(ctx, accounts, s.hasID)
}

func (s *site) hasID(instance *cloud.Instance) bool {
	anyDerived := s.stored == nil && s.file.cluster.Spec.ID == ""
	return instance.Owner.Cluster == string(s.id()) || (anyDerived && strings.HasPrefix(instance.Owner.Cluster, s.derivedID()))
}

func (s *site) serversWhere(ctx context.Context, accounts []v1.CloudAccount, ours func(*cloud.Instance) bool) (found []cloud.Instance, _ error) {
	for i := range accounts {
		_, all, err := s.list(ctx, &accounts[i])
		if err != nil {
			return nil, err
		}
		for _, instance := range all {
			if ours(&instance) && instance.State != cloud.Deleting && !slices.ContainsFunc(found, func(seen cloud.Instance) bool { return seen.ID == instance.ID }) {
				found = append(found, instance)
			}
		}
	}
	slices.SortFunc(found, func(a, b cloud.Instance) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}

// list returns who the account's credentials are, and its instances.
func (s *site) list(ctx context.Context, account *v1.CloudAccount) (identity string, all []cloud.Instance, _ error) {
	driver, err := s.driver(ctx, account)
	if err == nil {
		identity, err = driver.Identity(ctx)
	}
	if err == nil {
		all, err = listAll(ctx, driver)
	}
	if err != nil {
		return "", nil, cmp.Or(ctx.Err(), fmt.Errorf("CloudAccount %s cannot be listed: %s; correct it or its credentials, and run this again", account.Name, cloud.Classify(err).Message))
	}
	return inventory.Identity(account.Spec.Provider, identity), all, nil
}

// refuseOtherAccount comes before credentials are stored. Under the wrong ones, a cluster seems to have no servers.
func (s *site) refuseOtherAccount(ctx context.Context, accounts []v1.CloudAccount, stored *bundle.Bundle) error {
	for _, was := range stored.Accounts {
		machines := slices.DeleteFunc(slices.Clone(stored.Machines), func(m v1.Machine) bool { return m.Spec.AccountName != was.Name })
		i := slices.IndexFunc(accounts, func(account v1.CloudAccount) bool { return account.Name == was.Name })
		if i < 0 || len(machines) == 0 {
			continue
		}
		identity, all, err := s.list(ctx, &accounts[i])
		if err != nil {
			return err
		}
		listed := map[string]*cloud.Instance{}
		for _, instance := range all {
			listed[instance.ID] = &instance
		}
		if _, strangers := inventory.Identities(identity, &was.Status, machines, listed); len(strangers) > 0 {
			return fmt.Errorf("the credentials of CloudAccount %s are for another cloud account than the one that has the servers %s; nothing was changed. "+
				"Run this again with the earlier credentials, or with none to use the stored ones", was.Name, model.Some(strangers))
		}
	}
	return nil
}

// resources asks a cloud for all that Drover has marked there besides servers.
func (s *site) resources(ctx context.Context, account *v1.CloudAccount) (found []cloud.Resource, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	driver, err := s.driver(ctx, account)
	if err != nil {
		return nil, err
	}
	round := cloud.Within(ctx)
	if preparer, prepares := driver.(cloud.Preparer); prepares {
		found = preparer.Survey(round)
	}
	if builder, builds := driver.(cloud.Builder); builds {
		found = append(found, builder.SurveyInfrastructure(round)...)
	}
	return found, round.Failure.OrNil()
}

func listAll(ctx context.Context, driver cloud.Driver) (all []cloud.Instance, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	budget := rate.NewLimiter(rate.Limit(driver.Traits().Rate), driver.Traits().Burst)
	for cursor, walk := "", new(cloud.Walk); ; {
		if err := budget.Wait(ctx); err != nil {
			return nil, err
		}
		page, err := driver.List(ctx, cursor)
		if err != nil {
			return nil, err
		}
		if failure := walk.AddPage(&page); failure != nil {
			return nil, failure
		}
		if all, cursor = append(all, page.Instances...), page.Next; cursor == "" {
			return all, nil
		}
	}
}

func (s *site) listServers(servers []cloud.Instance) {
	for _, server := range servers {
		sayf(s.command, "  %s (%s), %s", server.Name, server.ID, explain.Place(server.Placement()))
	}
}
