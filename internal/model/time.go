package model

import (
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Earliest returns the earliest of the times that are set.
func Earliest(times ...time.Time) time.Time {
	var earliest time.Time
	for _, t := range times {
		if !t.IsZero() && (earliest.IsZero() || t.Before(earliest)) {
			earliest = t
		}
	}
	return earliest
}

// Latest returns the latest of the times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// DebounceFor is how long to gather changes for work that reads that many Machines. Were it fixed, the cost of
// each Machine's change would grow with the fleet.
func DebounceFor(least time.Duration, machines int) time.Duration {
	return max(least, time.Duration(machines)*400*time.Microsecond)
}

// Time returns a time as the API stores it, so that it compares equal after a round trip.
func Time(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }

// MicroTime is Time with microseconds.
func MicroTime(t time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Truncate(time.Microsecond)}
}

// Timestamp spells a time for a message.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Backoff is the wait after that many earlier failures in a row: first, growing by a factor up to longest.
func Backoff(first, longest time.Duration, factor float64, earlier int) time.Duration {
	return time.Duration(min(float64(first)*math.Pow(factor, float64(earlier)), float64(longest)))
}
