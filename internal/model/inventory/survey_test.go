package inventory

import (
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func TestOnlyALaterSurveyMakesAnOrphan(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	port := []cloud.Resource{{Kind: "port", ID: "p"}}
	earlier := Suspicion{Survey: &Survey{Began: noon.Add(-time.Minute)}}

	suspected, orphans := earlier.Confirm(port, nil, noon)
	if len(orphans) != 0 || !suspected.Open {
		t.Errorf("a port that may have gone with its Machine: orphans %v, another survey wanted %v", orphans, suspected.Open)
	}
	suspected.Survey = &Survey{Began: noon.Add(time.Second)}
	if confirmed, orphans := suspected.Confirm(port, nil, noon.Add(time.Minute)); len(orphans) != 1 || confirmed.Open {
		t.Errorf("a port that outlived its Machine: orphans %v, another survey wanted %v", orphans, confirmed.Open)
	}
	if _, orphans := earlier.Confirm(port, []v1.OrphanedResource{{ID: "p"}}, noon); len(orphans) != 1 {
		t.Errorf("a restart has dropped the report: %v", orphans)
	}
}
