package web

import (
	"context"
	"net/http"
	"time"

	"orderhub/alert"
	"orderhub/internal/backup"
	"orderhub/internal/outbox"
	"orderhub/order"
	"orderhub/store"
)

// Status is how the hub is doing at one moment.
type Status struct {
	Version  string         `json:"version"`
	Database DatabaseStatus `json:"database"`
	Orders   order.Tally    `json:"orders"`
	Queues   []QueueStatus  `json:"queues"`
	Stores   []StoreStatus  `json:"stores"`
	Alerts   alert.Status   `json:"alerts"`
	Backup   backup.Status  `json:"backup"`
	// Warnings say what is unwise in the settings.
	Warnings []string `json:"warnings"`
}

// DatabaseStatus says whether changes can be kept, and if not why.
type DatabaseStatus struct {
	Writable bool   `json:"writable"`
	Error    string `json:"error,omitempty"`
}

// Waiting is the backlog of one queue.
type Waiting struct {
	Depth            int     `json:"depth"`
	OldestAgeSeconds float64 `json:"oldest_age_seconds"`
}

// QueueStatus is one queue that has been used since the start.
type QueueStatus struct {
	Name string `json:"name"`
	Waiting
}

// StoreStatus is one store, and the events that wait for it.
type StoreStatus struct {
	ID    string      `json:"id"`
	Name  string      `json:"name"`
	State store.State `json:"state"`
	// Offline holds also while State is paused or disabled.
	Offline  bool      `json:"offline"`
	Trouble  string    `json:"trouble,omitempty"`
	LastSeen time.Time `json:"last_seen,omitzero"`
	Waiting
}

func waiting(b outbox.Backlog) Waiting {
	w := Waiting{Depth: b.Depth}
	if !b.Oldest.IsZero() {
		w.OldestAgeSeconds = float64(max(0, time.Since(b.Oldest).Milliseconds())) / 1000
	}
	return w
}

// Status works also while the database cannot be written.
func (s *Server) Status(ctx context.Context) (status Status, err error) {
	status = Status{Version: s.Version, Database: DatabaseStatus{Writable: true}, Backup: s.Backups.Status(), Warnings: s.Config.Warnings()}
	if err := s.DB.Err(); err != nil {
		status.Database = DatabaseStatus{Error: err.Error()}
	}
	for _, b := range s.Alerts.Backlogs() {
		status.Queues = append(status.Queues, QueueStatus{b.Queue, waiting(b)})
	}
	for _, shop := range s.Stores.All() {
		status.Stores = append(status.Stores, StoreStatus{
			ID: shop.ID, Name: shop.Name, State: shop.State, Offline: shop.Offline, Trouble: shop.Trouble,
			LastSeen: shop.LastSeen.UTC().Truncate(time.Millisecond), Waiting: waiting(shop.Backlog),
		})
	}
	if status.Orders, err = s.Orders.Tally(ctx); err != nil {
		return status, err
	}
	status.Alerts, err = s.Alerts.Status(ctx)
	return status, err
}

func (s *Server) getStatus(c *call) error {
	status, err := s.Status(c.r.Context())
	if err != nil {
		return err
	}
	return send(c, http.StatusOK, status)
}
