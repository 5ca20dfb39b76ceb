package revision

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

func TestWhichEditsOutdateAMachine(t *testing.T) {
	parse := func(text string) v1.Blueprint {
		var blueprint v1.Blueprint
		if err := yaml.UnmarshalStrict([]byte("{accountName: a, "+text+"}"), &blueprint); err != nil {
			t.Fatal(err)
		}
		return blueprint
	}
	const instance = "instance: {types: [t, u], zones: [p, q], image: 1, vultr: {vpcs: {p: [v], q: [w]}}}"
	machine := &v1.Machine{}
	machine.Spec.Blueprint = parse("version: v1.34.3, " + instance)
	machine.Spec.Attempt = &v1.Attempt{Outcome: v1.OutcomeAccepted, Placement: v1.Placement{Type: "t", Zone: "p", CapacityType: v1.OnDemand}}
	for template, want := range map[string]string{
		"version: 1.34.3, bootstrap: {kubeadm: {files: []}}, " + instance:                                                                                                "",
		`version: v1.34.3, instance: {types: [t, u], zones: [q, p], image: "1", tags: {}, capacityTypes: [OnDemand], vultr: {bareMetal: false, vpcs: {p: [v], q: [w]}}}`: "",
		"version: v1.34.3, instance: {types: [x, t], zones: [p, r], image: 1, capacityTypes: [Spot, OnDemand], vultr: {vpcs: {p: [v], r: [z]}}}":                         "",
		"version: v1.34.3, instance: {types: [u], zones: [p], image: 1, vultr: {vpcs: {p: [v]}}}":                                                                        v1.ReasonPlacementUnlisted,
		"version: v1.34.3, instance: {types: [t], zones: [q], image: 1, vultr: {vpcs: {q: [w]}}}":                                                                        v1.ReasonPlacementUnlisted,
		"version: v1.34.3, instance: {types: [t], zones: [p], image: 1, capacityTypes: [Spot], vultr: {vpcs: {p: [v]}}}":                                                 v1.ReasonPlacementUnlisted,
		"version: v1.34.3, instance: {types: [t], zones: [p], image: 1, vultr: {vpcs: {p: [other]}}}":                                                                    v1.ReasonTemplateChanged,
		"version: v1.34.3, instance: {types: [t], zones: [p], image: 2, vultr: {vpcs: {p: [v]}}}":                                                                        v1.ReasonTemplateChanged,
		"version: v1.34.4, " + instance:                        v1.ReasonTemplateChanged,
		"version: v1.34.3, bootstrap: {none: {}}, " + instance: v1.ReasonTemplateChanged,
	} {
		cause, _ := TargetOf(&v1.PoolSpec{}, parse(template)).Outdated(machine, Of(machine.Spec.Blueprint), time.Time{})
		if cause.Reason != want {
			t.Errorf("%s: got %q, want %q", template, cause.Reason, want)
		}
	}
}
