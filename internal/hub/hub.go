// Package hub wires the modules into one running hub.
package hub

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"orderhub/alert"
	"orderhub/cancel"
	"orderhub/internal/backup"
	"orderhub/internal/broker"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
	"orderhub/order/intake"
	"orderhub/store"
	"orderhub/web"
	"orderhub/web/admin/account"
	"orderhub/web/screen"
)

const (
	resyncEvery = 10 * time.Second

	// stopWithin is how long a stop waits for calls and pushes under way.
	stopWithin = 8 * time.Second
)

// Hub is a running hub.
type Hub struct {
	// Server holds its modules.
	web.Server
	// URL is where it listens.
	URL string

	grace     *outbox.Grace
	deadlines *cancel.Service
	intake    *intake.Service
	failed    chan error
	cleanups  []func(context.Context) error
}

// Start returns a hub that is ready for calls.
func Start(ctx context.Context, cfg config.Config, version string, log *slog.Logger) (*Hub, error) {
	h := &Hub{Server: web.Server{Config: cfg, Version: version, Log: log}, failed: make(chan error, 1)}
	for _, step := range []func(context.Context) error{
		h.open,
		h.load,
		h.openIntake,
		h.work,
		h.listen,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(backup.Explain(err, cfg), h.Stop())
		}
	}
	for _, warning := range cfg.Warnings() {
		log.Warn(warning)
	}
	log.Info("ready", "url", h.URL, "version", version, "data_dir", cfg.DataDir)
	return h, nil
}

// Failed gives the error if the hub can no longer take calls.
func (h *Hub) Failed() <-chan error { return h.failed }

// Stop finishes what the hub has taken, and stops its parts in the reverse order of their start.
func (h *Hub) Stop() error {
	ctx, done := context.WithTimeout(context.Background(), stopWithin)
	defer done()
	var errs []error
	for _, cleanup := range slices.Backward(h.cleanups) {
		errs = append(errs, cleanup(ctx))
	}
	h.cleanups = nil
	return errors.Join(errs...)
}

func (h *Hub) onStop(cleanup func(context.Context) error) { h.cleanups = append(h.cleanups, cleanup) }

// background runs fn until the hub stops.
func (h *Hub) background(fn func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { fn(ctx) })
	h.onStop(func(context.Context) error {
		stop()
		running.Wait()
		return nil
	})
}

// open takes the data folder and builds the modules.
func (h *Hub) open(ctx context.Context) error {
	cfg := h.Config
	zone, err := time.LoadLocation(cfg.Timezone)
	if err != nil {
		return err
	}
	lock, err := db.Lock(cfg.DataDir)
	if err != nil {
		return err
	}
	h.onStop(func(context.Context) error { return lock.Close() })
	if err := backup.Inspect(ctx, DatabasePath(cfg.DataDir), cfg.Backup.Dir); err != nil {
		return err
	}

	work, err := broker.Start(ctx, filepath.Join(cfg.DataDir, "broker", "work"), h.Log)
	if err != nil {
		return err
	}
	h.onStop(func(context.Context) error { work.Close(); return nil })

	if h.DB, err = OpenDatabase(cfg.DataDir, h.Log); err != nil {
		return err
	}
	h.onStop(func(context.Context) error { return h.DB.Close() })
	if err := backup.Adopt(h.DB); err != nil {
		return err
	}

	h.grace = outbox.NewGrace(cfg.Orders.StartupGrace, h.Log)
	h.DB.ObserveRecovery(h.grace.Restart) // payments that were refused meanwhile must get in first
	h.Outbox = outbox.New(h.DB, work, h.grace, h.Log)
	h.Parties = party.New(h.DB, zone, cfg.Delivery.Timeout, h.Log)
	h.Alerts = alert.New(h.DB, h.Outbox, cfg, h.Log)
	if h.Orders, err = order.New(h.DB, h.Outbox, h.Parties, cfg, h.Log); err != nil {
		return err
	}
	h.Stores = store.New(h.DB, h.Outbox, h.Parties, h.Orders, h.Alerts, cfg.Delivery, h.Log)
	h.Backups = backup.New(h.DB, h.Orders, h.Alerts, account.EndLogins, cfg, h.Log)
	h.Screens = screen.New(h.DB, h.Orders, h.Stores, cfg, h.Log)
	h.deadlines = cancel.New(h.DB, work, h.Outbox, h.grace, h.Parties, h.Orders, h.Alerts, cfg, h.Log)
	h.intake = h.newIntake()
	h.Measure()
	return nil
}

// load has each module read what the last run left.
func (h *Hub) load(context.Context) error {
	return h.DB.Write(func(tx *db.Tx) error {
		for _, load := range []func(*db.Reader) error{h.Parties.Load, h.Outbox.Load, h.Stores.Load} {
			if err := load(tx.Reader); err != nil {
				return err
			}
		}
		for _, load := range []func(*db.Tx) error{h.Orders.Load, h.Alerts.Load, h.Backups.Load, h.intake.Load} {
			if err := load(tx); err != nil {
				return err
			}
		}
		return nil
	})
}

// work starts all that the hub does by itself.
func (h *Hub) work(ctx context.Context) error {
	h.grace.Restart()
	h.onStop(func(ctx context.Context) error {
		h.deadlines.Stop()
		h.Outbox.Stop(ctx)
		h.Parties.Close()
		return nil
	})
	if err := h.Outbox.Start(ctx); err != nil {
		return err
	}
	if err := h.deadlines.Start(ctx); err != nil {
		return err
	}
	h.background(h.resync)
	if h.intake.Enabled() {
		h.background(h.intake.Run)
	}
	h.background(h.Stores.Run)
	h.background(h.Alerts.Run)
	h.background(h.Backups.Run)
	return nil
}

// resync rebuilds JetStream's work from the database: all of it at a start, and
// from then on what is overdue or soon due. So recovery is a path that runs every day.
func (h *Hub) resync(ctx context.Context) {
	tick := time.NewTicker(resyncEvery)
	defer tick.Stop()
	for {
		h.Outbox.Resync()
		if err := h.deadlines.Resync(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrUnavailable) {
			h.Log.Error("resync", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
