package alert

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"orderhub/alert/channel"
)

// databaseWatch tells one channel that the database fails, and that it is back.
// It works from memory, because at such a time no incident can be stored.
type databaseWatch struct {
	*Service
	channel channel.Channel

	outage    item // its OpenedAt is zero while all is well
	messageID string
	told      bool
	failures  int
}

func (w *databaseWatch) look(ctx context.Context) error {
	failure, now := w.db.Err(), time.Now()
	switch {
	case failure != nil && w.outage.OpenedAt.IsZero():
		w.outage.Incident = Incident{Cause: DatabaseFailing, OpenedAt: now, Detail: brief(failure.Error(), maxDetail)}
		w.messageID = rand.Text()
	case failure != nil:
		w.outage.ClearedAt = time.Time{}
	case w.outage.OpenedAt.IsZero():
		return nil
	case w.outage.ClearedAt.IsZero():
		w.outage.ClearedAt = now
	}
	// A disk that is nearly full comes and goes, so the recovery has to last a little.
	recovered := failure == nil && now.Sub(w.outage.ClearedAt) >= w.config.Alerts.GroupWait
	switch {
	case !w.told:
		w.told = w.say(ctx, opening)
	case recovered && w.say(ctx, clearing):
		w.outage, w.told = item{}, false
	}
	return nil
}

// say reports whether the message went out, and otherwise waits out the backoff.
func (w *databaseWatch) say(ctx context.Context, k kind) bool {
	w.outage.kind = k
	m := w.digest().write([]item{w.outage})
	m.ID = fmt.Sprint(w.messageID, k)
	if delivered(w.send(ctx, w.channel, m)) {
		w.failures = 0
		return true
	}
	pause(ctx, sendBackoff[min(w.failures, len(sendBackoff)-1)])
	w.failures++
	return false
}
