package account

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// pager is a cloud whose listing is whatever page says for each call, counted from 1.
type pager struct {
	cloud.Driver
	calls int
	page  func(call int) cloud.Page
}

func (*pager) Traits() cloud.Traits                     { return cloud.Traits{Rate: 1, Burst: 2 * cloud.MaxPages} }
func (*pager) Identity(context.Context) (string, error) { return "account", nil }

func (p *pager) List(context.Context, string) (cloud.Page, error) {
	p.calls++
	return p.page(p.calls), nil
}

func TestAListingEndsAtItsLimits(t *testing.T) {
	t.Parallel()
	many, long := make([]cloud.Instance, 30_000), []cloud.Instance{{Name: strings.Repeat("n", 30<<20)}}
	for problem, test := range map[string]struct {
		calls int
		page  func(int) cloud.Page
	}{
		"pages repeat":   {4, func(n int) cloud.Page { return cloud.Page{Next: fmt.Sprint(n % 3)} }},
		"limit of 2000":  {2000, func(n int) cloud.Page { return cloud.Page{Next: fmt.Sprint(n)} }},
		"100000 entries": {4, func(n int) cloud.Page { return cloud.Page{Next: fmt.Sprint(n), Instances: many} }},
		"64 MiB":         {3, func(n int) cloud.Page { return cloud.Page{Next: fmt.Sprint(n), Instances: long} }},
	} {
		driver := &pager{page: test.page}
		registry := NewRegistry(clocktesting.NewFakeClock(time.Unix(0, 0)), logr.Discard(), nil, nil, Hooks{})
		s := newSession(registry.Account(model.Key{}), v1.ProviderVultr, driver, "")
		if listed, failure := s.list(s.now()); listed != nil || !strings.Contains(messageOf(failure), problem) || driver.calls != test.calls {
			t.Errorf("%s: got %q after %d calls, want %d", problem, messageOf(failure), driver.calls, test.calls)
		}
	}
}
