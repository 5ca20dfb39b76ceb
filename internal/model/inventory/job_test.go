package inventory

import (
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

func TestResourceIsNotCreatedAgainWhileInDoubt(t *testing.T) {
	sent := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	port, intent := []string{"port"}, []v1.Intent{{Name: "port", Time: *model.MicroTime(sent)}}
	missing, failure := cloud.Round{Missing: port, Waiting: "creating port"}, &cloud.Error{Class: cloud.Unavailable}
	for name, test := range map[string]struct {
		round              cloud.Round
		after              time.Duration
		permits, recorded  []v1.Intent
		unsettled, granted int
		reached            bool
	}{
		"missing":                     {round: missing, unsettled: 1, granted: 1},
		"created":                     {round: cloud.Round{Seen: port}, permits: intent, recorded: intent, reached: true},
		"refused":                     {round: cloud.Round{Failure: failure}, permits: intent, recorded: intent},
		"reply lost":                  {round: cloud.Round{Unsure: port, Failure: failure}, permits: intent, recorded: intent, unsettled: 1},
		"not there yet":               {round: missing, after: time.Minute, recorded: intent, unsettled: 1},
		"turned up":                   {round: cloud.Round{Seen: port}, after: time.Second, recorded: intent, reached: true},
		"never turned up":             {round: missing, after: 3 * time.Minute, recorded: intent, unsettled: 1, granted: 1},
		"the look failed":             {round: cloud.Round{Failure: failure}, after: 3 * time.Minute, recorded: intent, unsettled: 1},
		"nothing to clean up, so far": {after: time.Minute, recorded: intent, unsettled: 1},
	} {
		at := sent.Add(test.after)
		last := LastRound{Goal: "goal", Round: &test.round, Permits: test.permits, Began: at, Ended: at}
		next := last.Decide(Goal{Name: "goal", Unsettled: test.recorded, Settle: DefaultSettleTimeout}, at)
		if len(next.Unsettled) != test.unsettled || len(next.Permits) != test.granted || next.Reached != test.reached {
			t.Errorf("%s: got %+v", name, next)
		}
	}
}
