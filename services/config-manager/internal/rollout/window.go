package rollout

import (
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // an image has no zones of its own

	"example.com/ncmp/internal/jsonbody"
)

var (
	windowSyntax = regexp.MustCompile(`^\s*(?:([A-Za-z][A-Za-z, -]*?)\s+)?(\d\d?:\d\d)\s*-\s*(\d\d?:\d\d)\s+(\S+)\s*$`)
	dayNames     = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

// Window is the hours in which a roll-out may write, such as Mon-Fri 22:00-04:00 Europe/Dublin. Its days are those on which it opens.
// The zero Window is always open.
type Window struct {
	text string
	days [7]bool
	// opens and closes are times on the zone's clocks, from the midnight before it opens.
	opens, closes time.Duration
	zone          *time.Location
}

// MarshalText implements encoding.TextMarshaler.
func (w Window) MarshalText() ([]byte, error) { return []byte(w.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Window) UnmarshalText(text []byte) (err error) {
	parts := windowSyntax.FindStringSubmatch(string(text))
	if parts == nil {
		return jsonbody.Invalid("window must be days, hours and a time zone, as in Mon-Fri 22:00-04:00 Europe/Dublin. The days may be left out.")
	}
	*w = Window{text: string(text), opens: clockTime(parts[2]), closes: clockTime(parts[3])}
	if w.opens < 0 || w.closes < 0 || w.opens == w.closes || w.opens == 24*time.Hour {
		return jsonbody.Invalid("The hours of window must be two different times from 00:00 to 24:00.")
	}
	if w.closes < w.opens {
		w.closes += 24 * time.Hour
	}
	if w.zone, err = time.LoadLocation(parts[4]); err != nil || parts[4] == "Local" {
		return jsonbody.Invalid("%.100q is not the name of a time zone, such as Europe/Dublin or UTC.", parts[4])
	}
	return w.setDays(parts[1])
}

// clockTime is negative for text that is none.
func clockTime(text string) time.Duration {
	if text == "24:00" {
		return 24 * time.Hour
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return -1
	}
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
}

func (w *Window) setDays(text string) error {
	if text == "" {
		text = "Sun-Sat"
	}
	dayOf := func(name string) int {
		name = strings.ToLower(strings.TrimSpace(name))
		return slices.IndexFunc(dayNames, func(full string) bool { return name == full || name == full[:3] })
	}
	for span := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		day, last := dayOf(from), dayOf(to)
		if day < 0 || last < 0 {
			return jsonbody.Invalid("%.40q is neither a day, such as Sat, nor a range, such as Mon-Fri.", span)
		}
		for w.days[last] = true; day != last; day = (day + 1) % 7 {
			w.days[day] = true
		}
	}
	return nil
}

// Next returns the period that holds now, or else the one that comes next. Both times are zero for the zero Window.
func (w Window) Next(now time.Time) (opens, closes time.Time) {
	if w.zone == nil {
		return opens, closes
	}
	year, month, day := now.In(w.zone).Date()
	for day--; ; day++ {
		at := func(clock time.Duration) time.Time {
			return time.Date(year, month, day, 0, int(clock.Minutes()), 0, 0, w.zone)
		}
		// Where the clocks go forward, a short window may not open at all.
		if opens, closes = at(w.opens), at(w.closes); w.days[at(12*time.Hour).Weekday()] && closes.After(now) && closes.After(opens) {
			return opens, closes
		}
	}
}
