package account

import (
	"testing"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model/inventory"
)

func TestAnAcceptedDeleteIsRepeatedOnlyOnEvidence(t *testing.T) {
	accepted := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		looked          time.Duration
		remains, repeat bool
	}{
		"a listing from before the delete":     {looked: -time.Second},
		"a listing that may lag":               {looked: repeatDelete - time.Second},
		"a listing from long after":            {looked: repeatDelete, repeat: true},
		"a last step, seen before this delete": {looked: -time.Second, remains: true},
		"a last step":                          {looked: time.Second, remains: true, repeat: true},
	} {
		r := &record{calls: map[inventory.Operation]inventory.Call{}}
		r.finish(inventory.Delete, cloud.Instance{}, nil, accepted)
		news := r.outlived(&cloud.Instance{Remains: c.remains}, accepted.Add(c.looked))
		if call := r.calls[inventory.Delete]; news != c.repeat || call.Underway() == c.repeat || !call.Worked {
			t.Errorf("%s: news is %t and the call %+v, but a repeat should be %t", name, news, call, c.repeat)
		}
	}
}
