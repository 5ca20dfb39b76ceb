package revision

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/bootstrap"
)

func blueprintWith(t *testing.T, instance string) v1.Blueprint {
	t.Helper()
	blueprint := v1.Blueprint{AccountName: "a", Instance: v1.Instance{Types: []string{"t"}, Image: "1"}}
	if err := yaml.UnmarshalStrict([]byte("{"+instance+"}"), &blueprint.Instance); err != nil {
		t.Fatal(err)
	}
	return blueprint
}

func launched(blueprint v1.Blueprint) *v1.Machine {
	machine := &v1.Machine{}
	machine.Spec.Blueprint, machine.Spec.Attempt = blueprint, &v1.Attempt{Outcome: v1.OutcomeAccepted, Placement: v1.Placement{Type: "t"}}
	return machine
}

func TestEditsInPlace(t *testing.T) {
	const on, off = v1.UpdateInPlace, v1.UpdateReplace
	type step struct {
		policy   v1.InstanceUpdatePolicy
		instance string
		outdated bool
	}
	for name, test := range map[string]struct {
		born  string
		steps []step
		want  string
	}{
		"not opted in":         {"tags: {a: b}", []step{{"", "tags: {a: c}", true}, {off, "tags: {a: b}, aws: {securityGroupIDs: [g]}", true}}, "{}"},
		"turned on and off":    {"tags: {a: b}, aws: {securityGroupIDs: [g, h]}", []step{{on, "tags: {a: b}, aws: {securityGroupIDs: [h, g]}", false}, {off, "tags: {a: b}, aws: {securityGroupIDs: [g, h]}", false}}, "{}"},
		"off after an edit":    {"", []step{{on, "tags: {a: b}", false}, {off, "tags: {a: b}", false}, {off, "", true}}, `{"tags":{"generation":1,"wanted":{"a":"b"}}}`},
		"on during a rollout":  {"", []step{{off, "tags: {a: b}", true}, {on, "tags: {a: b}", false}}, `{"tags":{"generation":1,"wanted":{"a":"b"}}}`},
		"there and back":       {"tags: {a: b}", []step{{on, "tags: {a: c}", false}, {on, "tags: {x: z}", false}, {on, "tags: {a: b}", false}, {off, "tags: {a: b}", false}}, `{"tags":{"generation":3,"wanted":{"a":"b"},"former":[{"key":"x","value":"z"},{"key":"a","value":"c"}]}}`},
		"a block appears":      {"", []step{{on, "hetzner: {firewallIDs: [7]}", false}, {off, "hetzner: {firewallIDs: [7]}", false}}, `{"groups":{"generation":1,"wanted":["7"]}}`},
		"a block goes":         {"vultr: {firewallGroupID: g}", []step{{on, "", false}, {off, "", false}}, `{"groups":{"generation":1,"former":["g"]}}`},
		"with another image":   {"", []step{{on, "image: 2, tags: {a: b}, openstack: {securityGroups: [g]}", true}}, `{"tags":{"generation":1,"wanted":{"a":"b"}}}`},
		"with another type":    {"", []step{{on, "types: [u], aws: {securityGroupIDs: [g]}", true}}, "{}"},
		"the groups of a port": {"openstack: {ports: [{network: x}]}", []step{{on, "openstack: {ports: [{network: x, securityGroups: [g]}]}", true}}, "{}"},
	} {
		machine := launched(blueprintWith(t, test.born))
		for _, step := range test.steps {
			spec, blueprint := &v1.PoolSpec{InstanceUpdates: step.policy}, blueprintWith(t, step.instance)
			part := InPlaceOf(&spec.Template).Toward(TargetOf(spec, blueprint))
			// The verdict is the same before the pool has written to the Machine.
			for range 2 {
				byPool, _ := TargetOf(spec, blueprint).Outdated(machine, Of(machine.Spec.Blueprint), time.Time{})
				if byMachine, _ := Compare(spec, blueprint, machine, time.Time{}); byPool.None() == step.outdated || byMachine != byPool {
					t.Errorf("%s, %+v: the pool says %+v, and the Machine %+v", name, step, byPool, byMachine)
				}
				if part.ApplyTo(machine); !part.AppliedTo(machine) {
					t.Errorf("%s, %+v: it is never applied", name, step)
				}
			}
		}
		if got, err := json.Marshal(machine.Spec.InstanceUpdate); err != nil || string(got) != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOnlyRepairReplacesForDrift(t *testing.T) {
	for _, test := range []struct {
		policy v1.DriftPolicy
		field  v1.DriftField
		want   string
	}{{"", v1.DriftType, ""}, {v1.DriftRepair, v1.DriftGroups, ""}, {v1.DriftRepair, v1.DriftType, v1.ReasonDrifted}, {v1.DriftRepair, v1.DriftImage, v1.ReasonDrifted}} {
		machine := launched(blueprintWith(t, ""))
		machine.Status.Instance.Drift = []v1.Drift{{Field: test.field}}
		if cause, _ := Compare(&v1.PoolSpec{OnDrift: test.policy}, machine.Spec.Blueprint, machine, time.Time{}); cause.Reason != test.want {
			t.Errorf("%+v: got %+v", test, cause)
		}
	}
}

func TestUserDataChanges(t *testing.T) {
	of := &v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "data"}}}
	holding := func(text string) bootstrap.Secrets { return bootstrap.Secrets{"data": {"value": []byte(text)}} }
	key := []byte("key")
	if record := UserDataRecord(of, nil, key) + UserDataRecord(of, holding("a"), nil) + UserDataRecord(nil, holding("a"), key); record != "" {
		t.Errorf("without a Secret, a key or user data, the record is %s", record)
	}
	record := UserDataRecord(of, holding("a"), key)
	for _, test := range []struct {
		record  string
		secrets bootstrap.Secrets
		key     []byte
		want    string
	}{
		{record, holding("a"), key, `^\[\]$`},
		{record, holding("b"), key, "Secret data has changed"},
		{record, nil, key, "no longer exists"},
		{record, holding("a"), []byte("another key"), "may have changed"},
		{"", holding("a"), key, "may have changed"},
	} {
		set := &v1.MachineSet{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1.AnnotationUserData: test.record}}}
		set.Spec.Template.Spec.Bootstrap = of
		if got := fmt.Sprint(UserDataChanges(set, test.secrets, test.key)); !regexp.MustCompile(test.want).MatchString(got) {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
