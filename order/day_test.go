package order

import (
	"testing"
	"time"
	_ "time/tzdata"

	"orderhub/internal/config"
)

func TestTheBusinessDayTurnsAtFourOnTheStoresOwnClock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ zone, turns, from, to string }{
		{"Asia/Shanghai", "2027-01-03T20:00:00Z", "2027-01-03", "2027-01-04"},
		{"Asia/Shanghai", "2026-12-31T20:00:00Z", "2026-12-31", "2027-01-01"},
		{"America/New_York", "2027-03-14T08:00:00Z", "2027-03-13", "2027-03-14"}, // after a night of one hour less
		{"America/New_York", "2027-11-07T09:00:00Z", "2027-11-06", "2027-11-07"}, // and of one more
		{"America/Santiago", "2026-09-06T07:00:00Z", "2026-09-05", "2026-09-06"}, // this night has no midnight
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		turns, err := time.Parse(time.RFC3339, c.turns)
		if err != nil {
			t.Fatal(err)
		}
		for offset := -22 * time.Hour; offset < 22*time.Hour; offset += time.Minute {
			at, want := turns.Add(offset).In(zone), c.to
			if offset < 0 {
				want = c.from
			}
			if got := BusinessDay(at, config.TimeOfDay{Hour: 4}).String(); got != want {
				t.Fatalf("%s in %s: got %s, want %s", at, c.zone, got, want)
			}
		}
	}
}
