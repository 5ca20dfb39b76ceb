package account

import (
	"maps"
	"slices"
	"testing"

	"drover.dev/drover/internal/cloud"
)

func TestAChangeConcernsTheMachinesThatAnInstanceHadAndHas(t *testing.T) {
	listing := func(machineByInstance map[string]string) *inventory {
		listed := &inventory{byID: map[string]*cloud.Instance{}, byMachine: map[string][]*cloud.Instance{}}
		for id, machine := range machineByInstance {
			listed.add(&cloud.Instance{ID: id, Name: id, Owner: cloud.Owner{Machine: machine}})
		}
		return listed
	}
	changed := compare(
		listing(map[string]string{"same": "a", "gone": "b", "retagged": "c"}),
		listing(map[string]string{"same": "a", "retagged": "d", "new": "e"}),
	)
	if got, want := slices.Sorted(maps.Keys(changed.ids)), []string{"gone", "new", "retagged"}; !slices.Equal(got, want) {
		t.Errorf("instances %v, want %v", got, want)
	}
	if got, want := slices.Sorted(maps.Keys(changed.machines)), []string{"b", "c", "d", "e"}; !slices.Equal(got, want) {
		t.Errorf("Machines %v, want %v", got, want)
	}
}
