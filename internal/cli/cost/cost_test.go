package cost_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/cost"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

func fleet(placements ...v1.Placement) (*explain.Fleet, cost.Books) {
	account := &v1.CloudAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "cloud"}}
	account.Spec.Prices = &v1.Prices{Currency: "USD", Types: []v1.Price{
		{Type: "small", Monthly: "999"}, {Type: "small", CapacityType: v1.Spot, Hourly: "0.001"}, {Type: "samll", Monthly: "1"},
	}}
	account.Status.OrphanCount, account.Status.Orphans = 3, []v1.Orphan{{Placement: v1.Placement{Type: "small"}}}
	pool := &v1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "pool"}}
	pool.Spec.Replicas = new(int32(3))
	objects := []metav1.Object{account, pool}
	for i, at := range placements {
		m := &v1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: fmt.Sprint("m", i)}}
		m.Spec.ClusterName, m.Spec.SetName, m.Spec.AccountName, m.Spec.Attempt = "home", "pool", "cloud", &v1.Attempt{Outcome: v1.OutcomeAccepted, Placement: at}
		if at.Zone == "kept" {
			model.Annotate(m, v1.AnnotationKeptUntil, "later")
		}
		objects = append(objects, m)
	}
	listed := []cloud.Price{{Type: "small", Currency: "EUR", Monthly: 4.1}, {Type: "small", Zone: "dear", Currency: "EUR", Monthly: 6.2}, {Type: "unpriced", Currency: "EUR"}}
	return explain.NewFleet(objects), cost.Books{model.KeyOf(account): cost.NewBook(listed, account.Spec.Prices)}
}

func TestCurrenciesUsesAndUnknownPricesStayApart(t *testing.T) {
	report := cost.Of(fleet(v1.Placement{Type: "small", Zone: "a"}, v1.Placement{Type: "small", Zone: "kept"}, v1.Placement{Type: "small", Zone: "dear"},
		v1.Placement{Type: "small", CapacityType: v1.Spot}, v1.Placement{Type: "unpriced"}))
	text := strings.Join(strings.Fields(report.Text(terminal.Screen{})), " ")
	for _, want := range []string{
		"pool small serving 2 10.30 EUR", "pool small kept 1 4.10 EUR", "pool small (Spot) serving 1 0.73 USD", "pool unpriced surge 1 unknown",
		"small orphaned 1 4.10 EUR", "<unknown> orphaned 2 unknown", "Cluster n/home: 14.40 EUR, 0.73 USD, 1 at an unknown price",
		"a month: 18.50 EUR, 0.73 USD, 3 at an unknown price", `the type "samll"`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in: %s", want, text)
		}
	}
}

func TestAMoveToAnUnpricedTypeIsNoSaving(t *testing.T) {
	book := cost.NewBook([]cloud.Price{{Type: "small", Currency: "USD", Monthly: 73}}, nil)
	var sum cost.Sum
	sum.Add(book, v1.Placement{Type: "small"}, -2)
	sum.Add(book, v1.Placement{Type: "large"}, 2)
	if got, want := sum.Text(true), "unknown, as 2 of the servers have no price; the others come to -146.00 USD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
