package backup

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"orderhub/alert"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/order"
)

const lookEvery = time.Second

// Service takes the scheduled backups, watches the disk, and sees a restore through.
type Service struct {
	db        *db.DB
	orders    *order.Service
	alerts    *alert.Service
	config    config.Config
	log       *slog.Logger
	endLogins func(*db.Tx) error

	failure atomic.Pointer[failure] // of the last scheduled backup
}

type failure struct {
	at  time.Time
	err error
}

// New returns the service. endLogins is for after a restore, which would revive those that have been ended.
func New(d *db.DB, orders *order.Service, alerts *alert.Service, endLogins func(*db.Tx) error, cfg config.Config, log *slog.Logger) *Service {
	s := &Service{db: d, orders: orders, alerts: alerts, endLogins: endLogins, config: cfg, log: log}
	orders.ObserveFreezes(s.alertWhileFrozen)
	return s
}

// Run does the service's work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var watches sync.WaitGroup
	for name, look := range map[string]func(context.Context) error{"disk": s.watchDisk, "backup": s.takeIfDue} {
		watches.Go(func() {
			for {
				// A failing database has an alert of its own.
				if err := look(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrUnavailable) {
					s.log.Error("a watch failed", "watch", name, "error", err)
				}
				select {
				case <-ctx.Done():
					return
				case <-time.After(lookEvery):
				}
			}
		})
	}
	watches.Wait()
}

// Status is the state of the backups and of the disk.
type Status struct {
	// Scheduled is false while backup.every is zero.
	Scheduled bool `json:"scheduled"`
	// LastAt and LastSize describe the newest scheduled backup, and are zero if there is none.
	LastAt   time.Time `json:"last_at,omitzero"`
	LastSize int64     `json:"last_bytes,omitzero"`
	// Error says why the last attempt failed, or is "".
	Error string `json:"error,omitzero"`
	// Disk is the one that holds the data folder.
	Disk Disk `json:"disk"`
}

// Status looks at the backup folder and the disk.
func (s *Service) Status() Status {
	status := Status{Scheduled: s.config.Backup.Every > 0}
	if all := list(s.config.Backup.Dir, time.Now()); len(all) > 0 {
		status.LastAt, status.LastSize = all[0].at, fileSize(all[0].path)
	}
	if failed := s.failure.Load(); failed != nil {
		status.Error = failed.err.Error()
	}
	status.Disk, _ = diskOf(s.config.DataDir) // watchDisk logs the failure
	return status
}
