package window

import (
	"strings"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
)

func TestAt(t *testing.T) {
	saturdayNight := v1.Window{Days: []v1.Weekday{"Sat"}, Start: "22:00", Duration: "4h", TimeZone: "Europe/Berlin"}
	for name, test := range map[string]struct {
		windows    []v1.Window
		now, until string
		open       bool
	}{
		"before it opens":                 {[]v1.Window{saturdayNight}, "2030-01-02T00:00:00Z", "2030-01-05T21:00:00Z", false},
		"as it opens":                     {[]v1.Window{saturdayNight}, "2030-01-05T21:00:00Z", "2030-01-06T01:00:00Z", true},
		"past midnight":                   {[]v1.Window{saturdayNight}, "2030-01-06T00:59:59Z", "2030-01-06T01:00:00Z", true},
		"as it closes":                    {[]v1.Window{saturdayNight}, "2030-01-06T01:00:00Z", "2030-01-12T21:00:00Z", false},
		"after the change to summer":      {[]v1.Window{saturdayNight}, "2030-04-01T00:00:00Z", "2030-04-06T20:00:00Z", false},
		"every day in UTC, by default":    {[]v1.Window{{Start: "3:30", Duration: "1h"}}, "2030-01-01T05:00:00Z", "2030-01-02T03:30:00Z", false},
		"in an hour that New York skips":  {[]v1.Window{{Start: "02:30", Duration: "20m", TimeZone: "America/New_York"}}, "2030-03-10T06:35:00Z", "2030-03-10T07:30:00Z", false},
		"in one that Berlin skips":        {[]v1.Window{{Start: "02:30", Duration: "20m", TimeZone: "Europe/Berlin"}}, "2030-03-31T00:35:00Z", "2030-03-31T01:30:00Z", false},
		"at a midnight that Havana skips": {[]v1.Window{{Days: []v1.Weekday{"Sun"}, Start: "00:00", Duration: "1h", TimeZone: "America/Havana"}}, "2030-03-10T04:30:00Z", "2030-03-10T05:00:00Z", false},
		"the earlier of two":              {[]v1.Window{saturdayNight, {Days: []v1.Weekday{"Thursday"}, Start: "01:00", Duration: "1h"}}, "2030-01-02T00:00:00Z", "2030-01-03T01:00:00Z", false},
		"one that lasts most of a week":   {[]v1.Window{{Days: []v1.Weekday{"Mon"}, Start: "00:00", Duration: "167h"}}, "2030-01-06T12:00:00Z", "2030-01-06T23:00:00Z", true},
	} {
		now, _ := time.Parse(time.RFC3339, test.now)
		state, err := At(test.windows, now)
		if until := state.Until.UTC().Format(time.RFC3339); err != nil || state.Open != test.open || until != test.until {
			t.Errorf("%s: open %v until %s (%v), want %v until %s", name, state.Open, until, err, test.open, test.until)
		}
	}
}

func FuzzAt(f *testing.F) {
	for _, zone := range []string{"", "Asia/Kathmandu", "Mars/Olympus", "Local", "../../etc/passwd"} {
		f.Add("02:30", zone, int64(1_900_000_000))
	}
	f.Add("24:00", "UTC", int64(0))
	f.Fuzz(func(t *testing.T, start, zone string, seconds int64) {
		now := time.Unix(seconds%(1<<33), 0)
		state, err := At([]v1.Window{{Start: start, Duration: "1h", TimeZone: zone}}, now)
		switch {
		case err != nil && (state.Open || !strings.HasPrefix(err.Error(), "spec.maintenanceWindows[0].")):
			t.Errorf("a bad window is open (%v), or its error names no field: %v", state.Open, err)
		case err == nil && (!state.Until.After(now) || state.Until.Sub(now) > 49*time.Hour):
			t.Errorf("a daily window next changes at %s, seen from %s", state.Until, now)
		}
	})
}
