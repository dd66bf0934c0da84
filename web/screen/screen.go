// Package screen is a shop's kitchen screen and its customers' pickup board.
package screen

import (
	_ "embed"
	"log/slog"
	"sync"

	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/order"
	"orderhub/store"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

// Service pairs screens and serves them.
type Service struct {
	db     *db.DB
	orders *order.Service
	stores *store.Service
	config config.Config
	log    *slog.Logger

	mu       sync.RWMutex
	stations map[string]*station // by store, from the first call of one of its screens
}

// New returns the service, and has it follow the orders.
func New(d *db.DB, orders *order.Service, stores *store.Service, cfg config.Config, log *slog.Logger) *Service {
	s := &Service{db: d, orders: orders, stores: stores, config: cfg, log: log, stations: map[string]*station{}}
	orders.Observe(s.observe)
	return s
}
