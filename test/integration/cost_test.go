package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/simcore"
)

func TestCostAndPlanGoByTheCloudsPricesOrElseTheTable(t *testing.T) {
	onClouds(t, clouds, func(w *world) {
		w.up(2)
		sums, listed := map[v1.Provider][2]string{
			v1.ProviderVultr: {"40.00 USD", "+20.00 USD"}, v1.ProviderDigitalOcean: {"48.00 USD", "+24.00 USD"}, v1.ProviderHetzner: {"6.98 EUR", "+3.49 EUR"},
		}[w.on.provider]
		if w.on.instance.BareMetal() {
			sums = [2]string{"240.00 USD", "+120.00 USD"}
		} else if !listed {
			w.operate("", "cost", cli.ExitOK, "a month: unknown")
			sums = [2]string{"146.00 CHF", "+73.00 CHF"}
		}
		edit(w, accountName, func(account *v1.CloudAccount) {
			account.Spec.Prices = &v1.Prices{Currency: "CHF", Types: []v1.Price{{Type: w.on.instance.Types[0], Hourly: "0.1"}}}
		})
		w.operate("", "cost", cli.ExitOK, "a month: "+sums[0]+"\n")
		// A write of the pool's status would outdate the resourceVersion.
		grown := w.kubectl(w.kubectl("", "get", "dmd/pool", "--output=yaml"), "patch", "--local", "--filename=-", "--output=yaml", "--type=merge",
			`--patch={"metadata": {"resourceVersion": null}, "spec": {"replicas": 3}}`)
		w.operate(grown, "plan -f -", cli.ExitOK, "a month: "+sums[1]+".")
	})
}

func TestAPriceThatIsNoNumberIsRefused(t *testing.T) {
	w := newWorld(t)
	for _, amount := range []string{"12,50", "-1"} {
		_, err := w.createYAML("CloudAccount", "x", `{provider: vultr, secretRef: {name: s}, prices: {currency: USD, types: [{type: a, monthly: "`+amount+`"}]}}`)
		if err == nil || !strings.Contains(err.Error(), amount) || !strings.Contains(err.Error(), "12.50") {
			t.Errorf("%s: got %v", amount, err)
		}
	}
}

func TestOlderServersGetTheNameTagsOneAtATime(t *testing.T) {
	w := newWorld(t)
	w.up(4)
	named := func() int {
		return len(slices.DeleteFunc(w.cloud.Live(), func(s simcore.Server) bool {
			return !slices.Contains(s.Tags, "drover-cluster-name:"+clusterName) || !slices.Contains(s.Tags, "drover-pool-name:"+poolName)
		}))
	}
	equal(w, "new servers that have them", named(), 4)
	w.stop()
	for _, server := range w.cloud.Live() {
		w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Tags = s.Owner.FlatTags(nil) })
	}
	began := w.clock.Now()
	w.start()
	w.await("the first", func() bool { return named() > 0 })
	w.advance(5*time.Second, 5*time.Second)
	atMost(w, "tagged so far", named(), 1+int(w.clock.Since(began)/(10*time.Second)))
	w.awaitSkipping(10*time.Second, "all four", func() bool { return named() == 4 })
	equal(w, "servers ever made", len(w.cloud.Created()), 4)
}
