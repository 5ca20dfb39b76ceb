package account

import (
	"maps"
	"slices"
	"testing"

	"drover.dev/drover/internal/cloud"
)

func TestAChangeConcernsTheMachinesThatAnInstanceHadAndHas(t *testing.T) {
	of := func(machineByInstance map[string]string) *listing {
		listed := &listing{byID: map[string]*cloud.Instance{}, byMachine: map[string][]*cloud.Instance{}}
		for id, machine := range machineByInstance {
			listed.add(&cloud.Instance{ID: id, Name: id, Owner: cloud.Owner{Machine: machine}})
		}
		return listed
	}
	changed := compare(
		of(map[string]string{"same": "a", "gone": "b", "retagged": "c"}),
		of(map[string]string{"same": "a", "retagged": "d", "new": "e"}),
	)
	if got, want := slices.Sorted(maps.Keys(changed.ids)), []string{"gone", "new", "retagged"}; !slices.Equal(got, want) {
		t.Errorf("instances %v, want %v", got, want)
	}
	if got, want := slices.Sorted(maps.Keys(changed.machines)), []string{"b", "c", "d", "e"}; !slices.Equal(got, want) {
		t.Errorf("Machines %v, want %v", got, want)
	}
}
