// Package cost sums what servers cost in a month. It is pure.
package cost

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

const (
	hoursInMonth = 730
	million      = 1e6
)

// Money is millionths of a currency's unit, so that sums are exact.
type Money int64

// MarshalJSON writes whole units.
func (m Money) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(m)/million, 'f', -1, 64), nil
}

type price struct {
	currency string
	monthly  Money
}

// Book is one account's prices.
type Book map[v1.Placement]price

// NewBook takes the cloud's own prices, and the table's for the types that the cloud does not list. table may be nil.
func NewBook(listed []cloud.Price, table *v1.Prices) Book {
	book := Book{}
	for _, p := range listed {
		// A catalogue that leaves a price out reads as zero.
		if p.Monthly > 0 && p.Currency != "" {
			book[v1.Placement{Type: p.Type, Zone: p.Zone, CapacityType: v1.OnDemand}] = price{p.Currency, Money(math.Round(p.Monthly * million))}
		}
	}
	if table == nil {
		return book
	}
	own := Book{}
	for _, p := range table.Types {
		at := v1.Placement{Type: p.Type, Zone: p.Zone, CapacityType: cmp.Or(p.CapacityType, v1.OnDemand)}
		amount, err := strconv.ParseFloat(string(cmp.Or(p.Monthly, p.Hourly)), 64)
		if _, has := book.find(at); err == nil && !has {
			monthly := Money(math.Round(amount * million))
			if p.Monthly == "" {
				monthly *= hoursInMonth
			}
			own[at] = price{table.Currency, monthly}
		}
	}
	maps.Copy(book, own)
	return book
}

func (b Book) find(at v1.Placement) (price, bool) {
	at.CapacityType = cmp.Or(at.CapacityType, v1.OnDemand)
	if p, has := b[at]; has {
		return p, true
	}
	at.Zone = ""
	p, has := b[at]
	return p, has
}

// Sum is what some servers cost. Currencies stay apart, and so do the servers without a price.
type Sum struct {
	Monthly map[string]Money `json:"monthly"`
	Unknown int              `json:"unknownPrices"`
}

// Add counts servers of one placement. A negative count takes them away.
func (s *Sum) Add(book Book, at v1.Placement, count int) {
	if s.Monthly == nil {
		s.Monthly = map[string]Money{}
	}
	if p, has := book.find(at); has {
		s.Monthly[p.currency] += p.monthly * Money(count)
	} else {
		s.Unknown += max(count, -count)
	}
}

// Text spells the sum, with signs if it is a difference.
func (s Sum) Text(signed bool) string {
	form := "%.2f %s"
	if signed {
		form = "%+.2f %s"
	}
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(s.Monthly)) {
		parts = append(parts, fmt.Sprintf(form, float64(s.Monthly[currency])/million, currency))
	}
	switch {
	case s.Unknown > 0 && len(parts) == 0:
		return "unknown"
	case s.Unknown > 0 && signed:
		// The known part alone would pass for a saving.
		return fmt.Sprintf("unknown, as %d of the servers have no price; the others come to %s", s.Unknown, strings.Join(parts, ", "))
	case s.Unknown > 0:
		parts = append(parts, fmt.Sprintf("%d at an unknown price", s.Unknown))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
