package order

import (
	"fmt"
	"time"

	"orderhub/internal/config"
	"orderhub/internal/problem"
)

// Day is a date, as the number YYYYMMDD.
type Day int64

// BusinessDay is the trading day of a moment on a store's clock. It goes by the
// wall clock, so a change to or from daylight saving does not move its start.
func BusinessDay(local time.Time, starts config.TimeOfDay) Day {
	day := DateOf(local)
	if hour, minute, _ := local.Clock(); hour*60+minute < starts.Hour*60+starts.Minute {
		return day.Add(-1)
	}
	return day
}

// DateOf is the calendar date of t, in t's own zone.
func DateOf(t time.Time) Day {
	year, month, day := t.Date()
	return Day(year*10000 + int(month)*100 + day)
}

// ParseDay reads the date in a field.
func ParseDay(field, text string) (Day, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, problem.Invalid(field, "%s is not a date like 2027-01-04", problem.Quote(text))
	}
	return DateOf(t), nil
}

// Midnight is when the date begins in a zone.
func (d Day) Midnight(zone *time.Location) time.Time {
	return time.Date(int(d/10000), time.Month(d/100%100), int(d%100), 0, 0, 0, 0, zone)
}

// Add returns the date so many days later.
func (d Day) Add(days int) Day { return DateOf(d.Midnight(time.UTC).AddDate(0, 0, days)) }

func (d Day) String() string { return fmt.Sprintf("%04d-%02d-%02d", d/10000, d/100%100, d%100) }
