// Package intake is the queue entrance. Apps publish to the stream INTAKE, on a
// server inside the hub or on a cluster, and the hub reads it in order. Each
// message's effect commits together with the position that follows it.
package intake

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	_ "embed"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

const (
	// queue names the entrance among the backlogs, and is its dead letters' route and kind.
	queue = outbox.IntakeRoute

	retryAfter = 500 * time.Millisecond
	// downAfter is long enough for a cluster to elect new leaders without an alert.
	downAfter = 15 * time.Second
)

// Alerts is how the entrance tells people of trouble.
type Alerts struct {
	// Down says that INTAKE cannot be read, and Up that it can.
	Down func(tx *db.Tx, detail string) error
	Up   func(tx *db.Tx) error
	// Gap says that acknowledged messages may have been lost.
	Gap func(tx *db.Tx, detail string) error
}

// Options say where INTAKE is. With neither Listen nor URL the entrance is closed.
type Options struct {
	config.Intake
	// Dir and TLS are the embedded server's. TLS may be nil.
	Dir    string
	TLS    *tls.Config
	Alerts Alerts
}

// host is where INTAKE lives.
type host interface {
	// connect returns a working connection, and starts or repairs what it must for that.
	connect(context.Context) (jetstream.JetStream, error)
	// check says why the connection cannot be used just now, or is nil.
	check() error
	// limit adds what this host asks of the stream.
	limit(*jetstream.StreamConfig)
	close()
}

// fatal is a fault of the setup, with which the hub must not start.
type fatal struct{ error }

// Service is the queue entrance.
type Service struct {
	db      *db.DB
	outbox  *outbox.Outbox
	grace   *outbox.Grace
	parties *party.Registry
	orders  *order.Service
	alerts  Alerts
	log     *slog.Logger

	host     host
	progress progress

	database string

	// Only Open, and after it Run, use these.
	position     position
	failingSince time.Time
	downFor      string // what the open alert says
}

// New returns the entrance, and gives the outbox the route that replays its dead letters.
func New(d *db.DB, out *outbox.Outbox, grace *outbox.Grace, parties *party.Registry, orders *order.Service,
	options Options, log *slog.Logger) *Service {
	s := &Service{
		db: d, outbox: out, grace: grace, parties: parties, orders: orders, alerts: options.Alerts, log: log,
		progress: progress{asked: make(chan struct{}, 1)},
	}
	out.Handle(queue, outbox.Route{Replay: s.replay})
	switch {
	case options.Listen != "":
		s.host = newEmbedded(options, parties, s.reportLoss, log)
	case options.URL != "":
		s.host = &cluster{settings: options.Intake, log: log}
	default:
		return s
	}
	grace.WaitFor(s.progress.behind)
	return s
}

// Enabled reports whether the settings open the entrance.
func (s *Service) Enabled() bool { return s.host != nil }

// Backlog is what INTAKE holds unread.
func (s *Service) Backlog() outbox.Backlog { return s.progress.backlog() }

// Load reads where the last run stopped. It names the database even while the
// entrance is closed, so that every backup has the name that INTAKE will know.
// Call it once a restore has been recorded.
func (s *Service) Load(tx *db.Tx) (err error) {
	const databaseKey = "database_id"
	if s.database, err = tx.Meta(databaseKey); err != nil {
		return err
	}
	if s.database == "" {
		s.database = rand.Text()
		if err := tx.SetMeta(databaseKey, s.database); err != nil {
			return err
		}
	}
	if !s.Enabled() {
		return s.alerts.Up(tx)
	}
	s.position, err = readPosition(tx.Reader)
	return err
}

// Open makes INTAKE ready for apps. It fails only on a fault of the setup:
// an outage is Run's to wait out, and must not stop orders over HTTP.
func (s *Service) Open(ctx context.Context) error {
	js, err := s.host.connect(ctx)
	if err == nil {
		_, err = s.claim(ctx, js)
	}
	if _, is := errors.AsType[fatal](err); is {
		return err
	}
	return nil
}

// Close ends the connection, and the embedded server. Call it after Run has returned.
func (s *Service) Close() { s.host.close() }

// Run reads INTAKE until ctx ends, and takes it up again after every failure.
func (s *Service) Run(ctx context.Context) {
	for {
		js, err := s.host.connect(ctx)
		connected := err == nil
		if connected {
			err = s.read(ctx, js)
		}
		if ctx.Err() != nil {
			return
		}
		s.failed(ctx, err, connected)
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryAfter):
		}
	}
}

// failed alerts at once if there is no connection to be had, and otherwise once the failure has lasted.
func (s *Service) failed(ctx context.Context, err error, connected bool) {
	if s.failingSince.IsZero() {
		s.failingSince = time.Now()
		s.log.Warn("the queue entrance is interrupted", "error", err)
	}
	_, isFatal := errors.AsType[fatal](err)
	passing := connected && !isFatal && time.Since(s.failingSince) < downAfter
	// A failing database has an alert of its own.
	if passing || s.downFor == err.Error() || errors.Is(err, db.ErrUnavailable) {
		return
	}
	if s.write(ctx, func(tx *db.Tx) error { return s.alerts.Down(tx, err.Error()) }) == nil {
		s.downFor = err.Error()
	}
}

// working ends an outage. Apps may not have been able to publish during it, so they get a grace.
func (s *Service) working(ctx context.Context) error {
	if err := s.write(ctx, s.alerts.Up); err != nil {
		return err
	}
	if !s.failingSince.IsZero() {
		s.grace.Restart()
		s.log.Info("the queue entrance is read again", "after", time.Since(s.failingSince).Round(time.Millisecond))
	}
	s.failingSince, s.downFor = time.Time{}, ""
	return nil
}

func (s *Service) reportLoss(ctx context.Context, detail string) error {
	return s.write(ctx, func(tx *db.Tx) error { return s.alerts.Gap(tx, detail) })
}

func (s *Service) write(ctx context.Context, fn func(*db.Tx) error) error {
	return <-s.db.Submit(ctx, fn)
}
