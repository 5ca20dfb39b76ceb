// Package window works out when maintenance windows are open.
package window

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// State is whether maintenance may happen now, and until when that holds.
type State struct {
	Open bool
	// Until is when the next window opens, or when an open one closes. It is zero without windows.
	Until time.Time
}

// At returns the state of a pool's windows. With none, maintenance is always allowed.
func At(windows []v1.Window, now time.Time) (State, error) {
	if len(windows) == 0 {
		return State{Open: true}, nil
	}
	var closes, opens time.Time
	for i, w := range windows {
		starts, err := startsAround(w, now)
		if err != nil {
			return State{}, fmt.Errorf("spec.maintenanceWindows[%d].%w", i, err)
		}
		for _, start := range starts {
			if end := start.Add(w.Duration.Or(0)); start.After(now) {
				opens = model.Earliest(opens, start)
			} else if end.After(now) {
				closes = model.Latest(closes, end)
			}
		}
	}
	if !closes.IsZero() {
		return State{Open: true, Until: closes}, nil
	}
	return State{Until: opens}, nil
}

// startsAround lists a window's openings within eight days of now, which covers the longest window.
// A start is a time on the wall clock, so it follows daylight saving.
func startsAround(w v1.Window, now time.Time) ([]time.Time, error) {
	const reach = 8
	zone, err := time.LoadLocation(cmp.Or(w.TimeZone, "UTC"))
	if err != nil || w.TimeZone == "Local" {
		return nil, fmt.Errorf("timeZone: %q is not a known time zone; use an IANA name such as Europe/Berlin", w.TimeZone)
	}
	clock, err := time.Parse("15:04", w.Start)
	if err != nil {
		return nil, fmt.Errorf("start: %q is not a time of day such as 22:30", w.Start)
	}
	year, month, today := now.In(zone).Date()
	var starts []time.Time
	for day := today - reach; day <= today+reach; day++ {
		weekday := time.Date(year, month, day, 12, 0, 0, 0, time.UTC).Weekday().String()
		if len(w.Days) == 0 || slices.ContainsFunc(w.Days, func(d v1.Weekday) bool { return strings.HasPrefix(weekday, string(d)) }) {
			starts = append(starts, notBefore(time.Date(year, month, day, clock.Hour(), clock.Minute(), 0, 0, time.UTC), zone))
		}
	}
	return starts, nil
}

// notBefore returns when a zone's clocks show what wall does. A time that they skip comes late by the length of the gap.
func notBefore(wall time.Time, zone *time.Location) time.Time {
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, zone)
	_, offset := at.Zone()
	return model.Latest(at, wall.Add(-time.Duration(offset)*time.Second))
}
