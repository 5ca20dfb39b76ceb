package cli

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"drover.dev/drover/internal/cloud"
)

// pagedCloud has one instance on each page. next gives the cursor that follows the page of a number.
type pagedCloud struct {
	cloud.Driver
	next  func(number int) string
	pages int
}

func (*pagedCloud) Traits() cloud.Traits { return cloud.Traits{Rate: 1, Burst: 2 * cloud.MaxPages} }

func (c *pagedCloud) List(context.Context, string) (cloud.Page, error) {
	c.pages++
	return cloud.Page{Instances: []cloud.Instance{{ID: strconv.Itoa(c.pages)}}, Next: c.next(c.pages)}, nil
}

func TestACommandsListingEndsWithinTheLimits(t *testing.T) {
	for name, test := range map[string]struct {
		next             func(int) string
		pages, instances int
		failure          string
	}{
		"three pages":           {func(n int) string { return map[int]string{1: "b", 2: "c"}[n] }, 3, 3, ""},
		"a cursor that repeats": {func(int) string { return "again" }, 2, 0, "its pages repeat"},
		"no last page":          {strconv.Itoa, cloud.MaxPages, 0, "no last page within the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			paged := &pagedCloud{next: test.next}
			all, err := listAll(t.Context(), paged)
			if paged.pages != test.pages || len(all) != test.instances {
				t.Errorf("%d pages gave %d instances, want %d and %d", paged.pages, len(all), test.pages, test.instances)
			}
			if (err == nil) != (test.failure == "") || (err != nil && !strings.Contains(err.Error(), test.failure)) {
				t.Errorf("the error is %v, want %q", err, test.failure)
			}
		})
	}
}
