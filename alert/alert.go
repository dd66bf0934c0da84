// Package alert makes sure that nothing fails silently. It keeps the messages
// that were given up, groups faults into incidents, and tells people of them.
package alert

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"orderhub/alert/channel"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/problem"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

const lookEvery = time.Second

// Service keeps incidents and dead letters, and runs the watches.
type Service struct {
	db       *db.DB
	out      *outbox.Outbox
	config   config.Config
	zone     *time.Location
	log      *slog.Logger
	channels []channel.Channel
	queues   []func() outbox.Backlog

	mu sync.Mutex
	// open mirrors the table, so that an order that is in no trouble costs no query.
	open      map[topic]int64
	storeName func(id string) string
	onSend    func(channel string, took time.Duration, err error)
	sends     map[string]Attempts // by channel
	heartbeat Attempts
}

// New returns a service that takes out's dead letters, and sends its alerts through out.
func New(d *db.DB, out *outbox.Outbox, cfg config.Config, log *slog.Logger) *Service {
	zone, err := time.LoadLocation(cfg.Timezone)
	if err != nil {
		zone = time.UTC // config.Load refuses such a zone
	}
	s := &Service{
		db: d, out: out, config: cfg, zone: zone, log: log, channels: channel.Configured(cfg.Alerts),
		open: map[topic]int64{}, sends: map[string]Attempts{},
		storeName: func(string) string { return "" },
		onSend:    func(string, time.Duration, error) {},
	}
	out.Handle(outbox.AlertRoute, outbox.Route{Parallel: 1, Backoff: sendBackoff, Try: s.sendDigest, Settled: s.recordDigest})
	out.OnDead(s.bury)
	return s
}

// NameStores gives alerts the stores' display names.
func (s *Service) NameStores(name func(id string) string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.storeName = name
}

// ObserveSends has fn told of each attempt to send an alert.
func (s *Service) ObserveSends(fn func(channel string, took time.Duration, err error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onSend = fn
}

// WatchQueue adds a queue outside the outbox to the backlog watch. Call it before Run.
func (s *Service) WatchQueue(backlog func() outbox.Backlog) { s.queues = append(s.queues, backlog) }

// Load reads the incidents that the last run left open. Call it after the outbox's Load.
func (s *Service) Load(tx *db.Tx) error {
	err := tx.Each(func(row db.Row) error {
		var (
			t  topic
			id int64
		)
		if err := row.Scan(&id, &t.cause, &t.subject); err != nil {
			return err
		}
		s.setOpen(tx, t, id)
		return nil
	}, "SELECT id, cause, subject FROM incidents WHERE cleared_at = 0")
	if err != nil {
		return err
	}
	return s.forgetRemovedChannels(tx)
}

// Run keeps watch until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var watches sync.WaitGroup
	watch := func(name string, period time.Duration, look func(context.Context) error) {
		watches.Go(func() {
			for {
				// A failing database has an alert of its own.
				if err := look(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrUnavailable) {
					s.log.Error("a watch failed", "watch", name, "error", err)
				}
				if !pause(ctx, period) {
					return
				}
			}
		})
	}
	watch("backlog", lookEvery, (&backlogWatch{Service: s, reported: map[string]int{}}).look)
	watch("news", lookEvery, s.scheduleDue)
	watch("pruning", time.Hour, func(ctx context.Context) error { return s.prune(ctx, time.Now().Add(-keepClosed)) })
	for _, c := range s.channels {
		watch("database", lookEvery/4, (&databaseWatch{Service: s, channel: c}).look)
	}
	if s.config.Alerts.HeartbeatURL != "" {
		watch("heartbeat", heartbeatEvery, s.beat)
	}
	watches.Wait()
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// rowNumber reads the id of an incident or a dead letter.
func rowNumber(kind, id string) (int64, error) {
	n, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return 0, problem.NotFound(kind, id)
	}
	return n, nil
}
