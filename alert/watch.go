package alert

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"orderhub/alert/channel"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
)

const (
	lookEvery        = time.Second
	heartbeatEvery   = time.Minute
	heartbeatTimeout = 10 * time.Second
	keepClosed       = 90 * 24 * time.Hour
	pruneBatch       = 200
)

// Backlogs returns what waits on each queue that is watched.
func (s *Service) Backlogs() []outbox.Backlog {
	all := s.out.Backlogs()
	for _, backlog := range s.queues {
		all = append(all, backlog())
	}
	return all
}

// backlogWatch raises an incident when a queue reaches the threshold, and
// clears it only at half, so that a queue that hovers there rings once.
type backlogWatch struct {
	*Service
	reported map[string]int // the depth in each incident's detail
}

func (w *backlogWatch) look(ctx context.Context) error {
	threshold := w.config.Alerts.Backlog
	calm := w.openSubjects(Backlog) // after a restart, a queue that is empty is not listed
	var faults []Fault
	for _, b := range w.Backlogs() {
		if b.Depth <= threshold/2 || strings.HasPrefix(b.Queue, queueOf("")) {
			continue
		}
		if !calm[b.Queue] {
			delete(w.reported, b.Queue)
		}
		delete(calm, b.Queue)
		store, ofStore := strings.CutPrefix(b.Queue, "push.")
		if !ofStore {
			store = ""
		}
		if b.Depth >= max(threshold, 2*w.reported[b.Queue]) && (store == "" || !w.IsOpen(StoreOffline, store)) {
			w.reported[b.Queue] = b.Depth
			faults = append(faults, Fault{Cause: Backlog, Subject: b.Queue, Store: store, Detail: w.describe(b)})
		}
	}
	if len(faults)+len(calm) == 0 {
		return nil
	}
	return <-w.db.Submit(ctx, func(tx *db.Tx) (err error) {
		for _, f := range faults {
			err = errors.Join(err, w.Raise(tx, f))
		}
		for queue := range calm {
			err = errors.Join(err, w.Clear(tx, Backlog, queue))
		}
		return err
	})
}

func (w *backlogWatch) describe(b outbox.Backlog) string {
	words := wordingFor(w.config.Language)
	detail := fmt.Sprintf(words.backlog, b.Depth)
	if oldest := w.out.Oldest(b.Queue, 1); len(oldest) > 0 && oldest[0].Order != "" {
		return fmt.Sprintf(words.oldestOrder, detail, oldest[0].Order)
	}
	return detail
}

func (s *Service) openSubjects(cause Cause) map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	subjects := map[string]bool{}
	for t := range s.open {
		if t.cause == cause {
			subjects[t.subject] = true
		}
	}
	return subjects
}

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

// beat tells an outside monitor that the hub lives, since a dead hub cannot raise its own alarm.
func (s *Service) beat(ctx context.Context) error {
	if s.db.Err() != nil {
		return nil
	}
	err := fetchSecretURL(ctx, s.config.Alerts.HeartbeatURL)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heartbeat = s.heartbeat.after(err == nil, err)
	return err
}

func fetchSecretURL(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return errors.New("alerts.heartbeat_url is not a URL")
	}
	request.Close = true
	response, err := (&http.Client{Timeout: heartbeatTimeout}).Do(request)
	if err != nil {
		// The outer error is a *url.Error, which prints the URL.
		return fmt.Errorf("reach alerts.heartbeat_url: %w", errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("alerts.heartbeat_url answered HTTP %d", response.StatusCode)
	}
	return nil
}

// prune deletes the incidents and dead letters that were closed before a time.
func (s *Service) prune(ctx context.Context, before time.Time) error {
	for _, statement := range []string{
		"DELETE FROM incidents WHERE id IN (SELECT id FROM incidents WHERE cleared_at BETWEEN 1 AND ? LIMIT ?)",
		"DELETE FROM dead_letters WHERE id IN (SELECT id FROM dead_letters WHERE closed_at BETWEEN 1 AND ? LIMIT ?)",
	} {
		for deleted := int64(pruneBatch); deleted == pruneBatch; {
			err := <-s.db.Submit(ctx, func(tx *db.Tx) (err error) {
				deleted, err = tx.Update(statement, db.Millis(before), pruneBatch)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
