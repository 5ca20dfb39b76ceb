package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// trial holds one template against its account's catalogue.
type trial struct {
	*online
	*account
	machine
	document  manifest.Document
	catalogue cloud.Catalogue
	// described stands for the instance in a question.
	described string
	// types and zones are those of the instance that the cloud has. Only these are tried together, so that a
	// misspelling is reported once.
	types, zones []entry
}

// entry is a type or a zone, and where the template names it.
type entry struct{ name, field, arch string }

func (o *online) tryMachine(ctx context.Context, object manifest.Object, m machine) error {
	document := object.Document
	id := o.sibling(document, v1.KindCloudAccount, m.account)
	a, err := o.open(ctx, id, document, m.path+".accountName")
	if a == nil {
		return err
	}
	if _, inFiles := o.defined[id]; !inFiles {
		// The offline check had no account to hold the template against.
		r := review{Files: o.Files, defined: maps.Clone(o.defined)}
		r.defined[id] = manifest.Object{Typed: a.CloudAccount}
		r.object(object)
		o.problems, o.warnings = append(o.problems, r.problems...), append(o.warnings, r.warnings...)
	}
	t := trial{online: o, account: a, machine: m, document: document, described: model.Digest(m.instance)}
	t.findTypes(ctx)
	var has bool
	if t.catalogue, has = a.driver.(cloud.Catalogue); !has {
		t.skip("instance", "this driver cannot look up images and zones")
		return nil
	}
	t.findZones(ctx)
	t.tryImage(ctx)
	t.tryOffers(ctx)
	t.answered("instance", "the SSH keys", a.try(ctx, "keys "+t.described, func(ctx context.Context) error { return t.catalogue.LookUpSSHKeys(ctx, m.instance) }))
	return nil
}

func (t *trial) at(field, format string, arguments ...any) manifest.Problem {
	return place(t.document, t.path, field, fmt.Sprintf(format, arguments...))
}

func (t *trial) skip(field, why string) {
	t.untried = append(t.untried, t.at(field, "not tried: %s", why))
}

func (t *trial) failed(field string, err error) bool {
	if err != nil {
		t.problems = append(t.problems, t.at(field, "%s", cloud.Classify(err).Message))
	}
	return err != nil
}

// answered notes the error of a question that Drover itself never asks, and so needs no permission for.
func (t *trial) answered(field, subject string, err error) bool {
	if _, untold := errors.AsType[cloud.Untold](err); untold || cloud.Is(err, cloud.Unauthorized) {
		t.skip(field, subject+": "+cloud.Classify(err).Message)
		return false
	}
	return !t.failed(field, err)
}

func (t *trial) findTypes(ctx context.Context) {
	for i, kind := range t.instance.Types {
		size, err := t.sizes.ask(ctx, t.budget, kind+t.described, func(ctx context.Context) (cloud.Capacity, error) { return t.driver.Capacity(ctx, kind, t.instance) })
		if field := fmt.Sprintf("instance.types[%d]", i); !t.failed(field, err) {
			t.types = append(t.types, entry{name: kind, field: field, arch: cmp.Or(size.Arch, "amd64")})
		}
	}
}

func (t *trial) findZones(ctx context.Context) {
	if len(t.instance.Zones) == 0 {
		if t.Spec.Region != "" {
			t.zones = []entry{{name: t.Spec.Region, field: "instance"}}
		}
		return
	}
	all, err := t.lists.ask(ctx, t.budget, "zones", t.catalogue.Zones)
	if t.failed("instance.zones", err) {
		return
	}
	for i, zone := range t.instance.Zones {
		if field := fmt.Sprintf("instance.zones[%d]", i); slices.Contains(all, zone) {
			t.zones = append(t.zones, entry{name: zone, field: field})
		} else {
			t.failed(field, noSuchZone(zone, all))
		}
	}
}

func noSuchZone(zone string, zones []string) error {
	if len(zones) == 0 {
		return fmt.Errorf("the account has no zone %q, nor any other; leave zones out", zone)
	}
	return fmt.Errorf("the account has no zone %q; %s", zone, suggest(zone, sorted(zones)))
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (t *trial) tryImage(ctx context.Context) {
	const field = "instance.image"
	err := t.try(ctx, "names "+t.described, func(ctx context.Context) error { return t.catalogue.LookUp(ctx, t.instance) })
	if why, untold := errors.AsType[cloud.Untold](err); untold {
		t.skip(field, "the image and its architecture: "+string(why))
		return
	}
	if t.failed(field, err) {
		return
	}
	for _, kind := range t.types {
		image := t.instance.ImageFor(kind.arch)
		boots, err := t.lists.ask(ctx, t.budget, "architectures "+string(image), func(ctx context.Context) ([]string, error) { return t.catalogue.Architectures(ctx, image) })
		if !t.answered(field, "the image's architecture", err) {
			return
		}
		if !slices.Contains(boots, kind.arch) {
			t.problems = append(t.problems, t.at(kind.field, "%s is %s, and the image %s is for %s; choose another type or image",
				kind.name, kind.arch, image, strings.Join(sorted(boots), " and ")))
		}
	}
}

// tryOffers takes a type or a zone that no Machine can ever get for a mistake, as it does one that does not
// exist. A gap that the other types and zones fill is only a warning.
func (t *trial) tryOffers(ctx context.Context) {
	if len(t.types) == 0 || len(t.zones) == 0 {
		return
	}
	offers, err := t.offers.ask(ctx, t.budget, t.described, func(ctx context.Context) (map[string][]string, error) { return t.catalogue.Offers(ctx, t.instance) })
	if !t.answered("instance.zones", "each type in each zone", err) || offers == nil {
		return
	}
	served := func(zone entry) bool {
		return slices.ContainsFunc(t.types, func(kind entry) bool { return slices.Contains(offers[kind.name], zone.name) })
	}
	// Where no zone is served, each type's problem says it all.
	anyServed := slices.ContainsFunc(t.zones, served)
	for _, zone := range t.zones {
		if anyServed && !served(zone) {
			t.problems = append(t.problems, t.at(zone.field, "%s does not offer %s, so it would get no Machine; remove it, or add a type that it offers",
				zone.name, namesOf(t.types, " or ")))
		}
	}
	for _, kind := range t.types {
		offered := func(zone entry) bool { return slices.Contains(offers[kind.name], zone.name) }
		having, gaps := lists.Filter(t.zones, offered), lists.Filter(t.zones, func(zone entry) bool { return !offered(zone) && served(zone) })
		switch {
		case len(having) == 0:
			t.problems = append(t.problems, t.at(kind.field, "%s is not offered in %s; %s", kind.name, namesOf(t.zones, " or "), elsewhere(offers[kind.name])))
		case len(gaps) > 0:
			t.warnings = append(t.warnings, t.at(kind.field, "%s is offered in %s, but not in %s, where Machines get another of the types",
				kind.name, namesOf(having, " and "), namesOf(gaps, " or ")))
		}
	}
}

func namesOf(entries []entry, separator string) string {
	return strings.Join(lists.Map(entries, func(e entry) string { return e.name }), separator)
}

func elsewhere(zones []string) string {
	if zones = slices.DeleteFunc(sorted(zones), func(zone string) bool { return zone == "" }); len(zones) == 0 {
		return "no other zone has it either, so choose another type"
	}
	return "choose another type, or one of its zones: " + strings.Join(zones, ", ")
}
