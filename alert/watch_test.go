package alert

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
)

func TestBacklogRaisesAtTheThresholdAndClearsAtHalf(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Alerts.Backlog = 6 })
	watch := &backlogWatch{Service: w.Service, reported: map[string]int{}}
	w.fault(StoreOffline, "dark", "")
	for _, step := range []struct {
		depth int
		open  bool
	}{{5, false}, {6, true}, {4, true}, {3, false}} {
		w.write(func(tx *db.Tx) (err error) {
			for _, queue := range []string{"push.slow", "push.dark"} {
				for i := range 6 {
					if id := fmt.Sprint("A-", i); i < step.depth {
						err = errors.Join(err, w.out.Add(tx, outbox.Message{Queue: queue, ID: id, Order: id}))
					} else {
						_, failure := w.out.Remove(tx, queue, id)
						err = errors.Join(err, failure)
					}
				}
			}
			return err
		})
		w.must(watch.look(t.Context()))
		if w.IsOpen(Backlog, "push.slow") != step.open || w.IsOpen(Backlog, "push.dark") {
			t.Fatalf("at depth %d: got %+v", step.depth, w.incidents(true))
		}
		if step.open {
			w.awaitMail("piling up", "slow", "6 messages waiting, the oldest for order A-0")
		}
	}
	w.awaitMail("Backlog cleared")
}

// blockWrites holds the database's write lock from outside, until the returned function is called.
func (w *world) blockWrites() (release func()) {
	w.t.Helper()
	w.write(func(tx *db.Tx) error { return tx.Get("PRAGMA busy_timeout = 100").Scan(new(int)) })
	other, err := sql.Open("sqlite", db.URI(w.db.Path(), "_txlock=immediate&_busy_timeout=30000"))
	w.must(err)
	lock, err := other.Begin()
	w.must(err)
	if err := w.db.Write(func(*db.Tx) error { return nil }); !errors.Is(err, db.ErrUnavailable) {
		w.t.Fatalf("got %v, want the database unavailable", err)
	}
	return func() { w.must(errors.Join(lock.Rollback(), other.Close())) }
}

func TestFailingDatabaseAlertsFromMemoryAndStopsTheHeartbeat(t *testing.T) {
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	t.Cleanup(monitor.Close)
	w := newWorld(t, func(c *config.Config) { c.Alerts.HeartbeatURL = monitor.URL })
	w.await("a heartbeat at the start", func() bool { return !w.status().Heartbeat.LastSentAt.IsZero() })

	release := w.blockWrites()
	w.awaitMail("The database cannot be written", "locked")
	w.must(w.beat(t.Context()))
	if got := w.status(); beats.Load() != 1 || got.ByCause[DatabaseFailing] != 1 {
		t.Fatalf("got %d beats and %+v", beats.Load(), got)
	}

	release()
	w.awaitMail("The database can be written again")
	w.wantMails(2)
	w.must(w.beat(t.Context()))
	if beats.Load() != 2 {
		t.Fatal("the heartbeat did not resume")
	}
}

func TestHeartbeatURLStaysSecret(t *testing.T) {
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(monitor.Close)
	w := newWorld(t, func(c *config.Config) { c.Alerts.HeartbeatURL = monitor.URL + "/ping/s3cret" })
	w.await("the failure to be logged", func() bool { return strings.Contains(w.logs.String(), "heartbeat_url") })
	if got := w.status().Heartbeat.LastError; got == "" || strings.Contains(got+w.logs.String(), "s3cret") {
		t.Fatalf("got %q\n%s", got, &w.logs)
	}
}
