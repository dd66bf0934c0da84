package alert

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"orderhub/internal/broker"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/hubtest/fakealert"
	"orderhub/internal/outbox"
	"orderhub/internal/problem"
)

// world is a service on a real database, broker and mail server. Nobody fetches
// its push queues, and a replay is refused for orders named "gone".
type world struct {
	*Service
	t    *testing.T
	dir  string
	cfg  config.Config
	mail *fakealert.MailServer
	logs logs
	stop func()
}

type logs struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logs) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logs) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func newWorld(t *testing.T, options ...func(*config.Config)) *world {
	t.Parallel()
	w := &world{t: t, dir: t.TempDir(), cfg: config.Default(), mail: fakealert.NewMailServer(t, "none")}
	w.cfg.Alerts.GroupWait, w.cfg.Alerts.Email = 20*time.Millisecond, w.mail.Config()
	for _, option := range options {
		option(&w.cfg)
	}
	w.start()
	t.Cleanup(func() { w.stop() })
	return w
}

func (w *world) start() {
	log := slog.New(slog.NewTextHandler(&w.logs, nil))
	d, err := db.Open(filepath.Join(w.dir, "hub.db"), []string{outbox.Schema + Schema}, log)
	w.must(err)
	b, err := broker.Start(w.t.Context(), filepath.Join(w.dir, "broker"), log)
	w.must(err)
	out := outbox.New(d, b, outbox.NewGrace(0, log), log)
	out.Handle("push", outbox.Route{
		Pulled: func(string) bool { return true },
		Replay: func(tx *db.Tx, m outbox.Message, _ string) error {
			if m.Order == "gone" {
				return problem.Conflict("order_cancelled", "it is cancelled")
			}
			return out.Add(tx, m)
		},
	})
	s := New(d, out, w.cfg, log)
	w.Service = s
	s.NameStores(func(id string) string { return map[string]string{"riverside": "滨江\n店"}[id] })
	w.write(func(tx *db.Tx) error { return out.Load(tx.Reader) })
	w.write(s.Load)
	ctx, cancel := context.WithCancel(context.Background())
	w.must(out.Start(ctx))
	out.Resync()
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
		out.Stop(context.Background())
		b.Close()
		w.must(d.Close())
	}
}

func (w *world) restart() {
	w.stop()
	w.start()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) write(fn func(*db.Tx) error) {
	w.t.Helper()
	w.must(w.db.Write(fn))
}

// fault raises a store's fault for each order, in one transaction.
func (w *world) fault(cause Cause, store string, orders ...string) {
	w.t.Helper()
	w.write(func(tx *db.Tx) error {
		for _, order := range orders {
			if err := w.Raise(tx, Fault{Cause: cause, Subject: store, Store: store, Order: order}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *world) resolve(cause Cause, store, order string) {
	w.t.Helper()
	w.write(func(tx *db.Tx) error { return w.Resolve(tx, cause, store, order) })
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("still waiting for %s\nmails: %q\n%s", what, w.mails(), &w.logs)
		}
	}
}

func (w *world) mails() (texts []string) {
	for _, m := range w.mail.Mails() {
		texts = append(texts, m.Subject+"\n"+m.Body)
	}
	return texts
}

// awaitMail returns the first mail that holds all of parts, once the channel has noted it.
func (w *world) awaitMail(parts ...string) (text string) {
	w.t.Helper()
	w.await("a mail with "+strings.Join(parts, " and "), func() bool {
		for _, text = range w.mails() {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
				return true
			}
		}
		return false
	})
	w.awaitQuiet()
	return text
}

func (w *world) awaitQuiet() {
	w.t.Helper()
	w.await("the mail queue to empty", func() bool { return w.out.Backlog("alerts.email").Depth == 0 })
}

func (w *world) wantMails(count int) {
	w.t.Helper()
	w.awaitQuiet()
	if mails := w.mails(); len(mails) != count {
		w.t.Fatalf("got %d mails, want %d: %q", len(mails), count, mails)
	}
}

func (w *world) incidents(open bool) []Incident {
	w.t.Helper()
	list, err := w.Incidents(w.t.Context(), IncidentFilter{Open: open}, db.Page{Limit: 500})
	w.must(err)
	return list.Items
}

func (w *world) status() Status {
	w.t.Helper()
	status, err := w.Status(w.t.Context())
	w.must(err)
	return status
}

func wantRefusal(t *testing.T, err error, status int) {
	t.Helper()
	if p := problem.From(err); p == nil || p.Status != status {
		t.Fatalf("got %v, want a %d", err, status)
	}
}
