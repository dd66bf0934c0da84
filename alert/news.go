package alert

import (
	"cmp"
	"slices"
	"time"

	"orderhub/internal/db"
)

const (
	remindEvery   = 30 * time.Minute
	maxUpdateWait = 10 * time.Minute
)

// kind is why an incident is in a message. Where not all fit, the first kinds go first.
type kind int

const (
	opening kind = iota
	clearing
	update
	reminder
)

// item is an incident as one channel knows it.
type item struct {
	Incident
	kind kind

	toldRevision int64
	toldTimes    int
	toldAt       time.Time // zero if never
}

// news returns what a channel should say now, which is mostly nothing.
func (s *Service) news(r *db.Reader, channel string, now time.Time) ([]item, error) {
	live, err := db.All(r, func(row db.Row) (it item, err error) {
		it.Incident, err = scanIncident(row, &it.toldRevision, &it.toldTimes, db.Time(&it.toldAt))
		return it, err
	}, `SELECT `+incidentColumns+`, coalesce(told.revision, 0), coalesce(times, 0), told_at
		FROM incidents LEFT JOIN incidents_told told ON incident = id AND channel = ?1
		WHERE id IN (SELECT id FROM incidents WHERE cleared_at = 0 UNION ALL SELECT incident FROM incidents_told WHERE channel = ?1)`, channel)
	return pick(live, s.config.Alerts.GroupWait, now), err
}

// pick chooses among the open incidents, and those that cleared after they were told of.
func pick(live []item, groupWait time.Duration, now time.Time) []item {
	offline := map[string]bool{}
	for _, it := range live {
		if it.Cause == StoreOffline && it.Status != Cleared {
			offline[it.Subject] = true
		}
	}
	var (
		news           []item
		due, reminding bool
	)
	for _, it := range live {
		told, silence := !it.toldAt.IsZero(), now.Sub(it.toldAt)
		switch {
		case it.Status == Cleared:
			it.kind, due = clearing, true
		case it.Status == Acknowledged,
			offline[it.Store] && (it.Cause.followsFromOffline() || told && it.Cause.worsensOffline()):
			continue
		case !told:
			it.kind, due = opening, true
		case it.revision > it.toldRevision:
			// One that is not due yet still goes along with a message that is.
			it.kind, due = update, due || silence >= updateWait(groupWait, it.toldTimes)
		default:
			it.kind, reminding = reminder, reminding || silence >= remindEvery
		}
		news = append(news, it)
	}
	if !due && !reminding {
		return nil
	}
	// Reminders that are nearly due go together, or each incident would ring on its own.
	news = slices.DeleteFunc(news, func(it item) bool {
		return it.kind == reminder && (!reminding || now.Sub(it.toldAt) < remindEvery/2)
	})
	slices.SortFunc(news, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(slices.Index(Causes, a.Cause), slices.Index(Causes, b.Cause)),
			cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.number, b.number))
	})
	return news
}

// updateWait doubles with each message about an incident: a second order is
// told of within seconds, and a steady trickle does not become a flood.
func updateWait(groupWait time.Duration, toldTimes int) time.Duration {
	return min(min(max(groupWait, time.Second), maxUpdateWait)<<min(toldTimes, 10), maxUpdateWait)
}
