// Package store is the shops: whether each can take orders, and how paid orders get to it.
package store

import (
	_ "embed"
	"log/slog"
	"sync"
	"time"

	"orderhub/alert"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

// State is whether a store takes new orders, and if not why.
type State string

// The states.
const (
	Open     State = "open"
	Paused   State = "paused"
	Offline  State = "offline"
	Disabled State = "disabled"
)

// Store is a shop at one moment.
type Store struct {
	*party.Party
	State State
	Pause
	// Offline holds also while State is Paused or Disabled.
	Offline bool
	// Trouble is what the store itself says is wrong.
	Trouble  string
	LastSeen time.Time
	Backlog  outbox.Backlog
}

// Pause is a break from new orders. Until is zero for one that lasts until it is ended.
type Pause struct {
	Paused bool
	Until  time.Time
	Reason string
}

// Service keeps the shops.
type Service struct {
	db       *db.DB
	outbox   *outbox.Outbox
	parties  *party.Registry
	orders   *order.Service
	alerts   *alert.Service
	delivery config.Delivery
	log      *slog.Logger
	started  time.Time
	kick     chan struct{}

	mu    sync.Mutex
	shops map[string]*shop
}

type shop struct {
	pause   Pause
	trouble string
	presence
}

// New returns the service, and has it follow the orders.
func New(d *db.DB, out *outbox.Outbox, parties *party.Registry, orders *order.Service, alerts *alert.Service,
	delivery config.Delivery, log *slog.Logger) *Service {
	s := &Service{
		db: d, outbox: out, parties: parties, orders: orders, alerts: alerts, delivery: delivery, log: log,
		started: time.Now(), kick: make(chan struct{}, 1), shops: map[string]*shop{},
	}
	orders.SetShops(s)
	orders.Observe(s.tellStore)
	out.Handle(outbox.StoreRoute, s.route())
	parties.Observe(s.settingsChanged)
	alerts.NameStores(func(id string) string {
		if p := parties.Get(party.Store, id); p != nil {
			return p.Name
		}
		return id
	})
	return s
}

// Load reads how the stores were doing at the last stop.
func (s *Service) Load(r *db.Reader) error {
	return r.Each(func(row db.Row) error {
		var id string
		h := &shop{}
		err := row.Scan(&id, &h.pause.Paused, db.Time(&h.pause.Until), &h.pause.Reason, &h.trouble, &h.offline, db.Time(&h.lastSeen))
		h.savedOffline, h.savedSeen = h.offline, h.lastSeen
		s.shops[id] = h
		return err
	}, "SELECT id, paused, paused_until, pause_reason, trouble, offline, last_seen FROM shops")
}

// with runs fn on a store's state, under the lock.
func (s *Service) with(id string, fn func(*shop)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.shops[id]
	if h == nil {
		h = &shop{}
		s.shops[id] = h
	}
	fn(h)
}

func (s *Service) describe(p *party.Party) Store {
	store := Store{Party: p, State: Open}
	s.with(p.ID, func(h *shop) {
		store.Offline, store.Trouble, store.LastSeen = h.offline, h.trouble, h.lastSeen
		if h.pause.Paused && (h.pause.Until.IsZero() || time.Now().Before(h.pause.Until)) {
			store.Pause = h.pause
		}
	})
	switch {
	case p.Disabled:
		store.State = Disabled
	case store.Paused:
		store.State = Paused
	case store.Offline:
		store.State = Offline
	}
	return store
}

// Get returns one store.
func (s *Service) Get(id string) (Store, error) {
	p := s.parties.Get(party.Store, id)
	if p == nil {
		return Store{}, problem.NotFound("store", id)
	}
	return s.Describe(p), nil
}

// Describe says how a store is doing.
func (s *Service) Describe(p *party.Party) Store {
	store := s.describe(p)
	store.Backlog = s.outbox.Backlog(Queue(p.ID))
	return store
}

// All returns every store, newest first.
func (s *Service) All() []Store {
	var all []Store
	for _, p := range s.parties.All(party.Store) {
		all = append(all, s.Describe(p))
	}
	return all
}

// Unavailable says why a store takes no new orders, or is "".
func (s *Service) Unavailable(id string) string {
	if state := s.describe(s.parties.Get(party.Store, id)).State; state != Open {
		return string(state)
	}
	return ""
}

// Pause stops a store's new orders for a while, or with a length of 0 until Resume.
func (s *Service) Pause(by order.Actor, id string, length time.Duration, reason string) error {
	if err := problem.CheckText("reason", reason); err != nil {
		return err
	}
	pause := Pause{Paused: true, Reason: reason}
	if length > 0 {
		pause.Until = time.Now().UTC().Add(length).Truncate(time.Millisecond)
	}
	return s.setPause(by, id, pause)
}

// Resume ends a pause.
func (s *Service) Resume(by order.Actor, id string) error { return s.setPause(by, id, Pause{}) }

func (s *Service) setPause(by order.Actor, id string, pause Pause) error {
	return s.change(id, func(tx *db.Tx) error {
		tx.OnCommit(func() {
			s.with(id, func(h *shop) { h.pause = pause })
			s.log.Info("pause set", "store", id, "paused", pause.Paused, "by", by.String())
		})
		return tx.Exec("UPDATE shops SET paused = ?, paused_until = ?, pause_reason = ? WHERE id = ?",
			pause.Paused, db.Millis(pause.Until), pause.Reason, id)
	})
}

// SetTrouble takes a store's own word that something is wrong, such as a printer without paper. "" takes it back.
func (s *Service) SetTrouble(id, trouble string) error {
	if err := problem.CheckText("problem", trouble); err != nil {
		return err
	}
	return s.change(id, func(tx *db.Tx) error {
		tx.OnCommit(func() { s.with(id, func(h *shop) { h.trouble = trouble }) })
		if err := tx.Exec("UPDATE shops SET trouble = ? WHERE id = ?", trouble, id); err != nil {
			return err
		}
		if trouble == "" {
			return s.alerts.Clear(tx, alert.StoreTrouble, id)
		}
		return s.alerts.Raise(tx, alert.Fault{Cause: alert.StoreTrouble, Subject: id, Store: id, Detail: trouble})
	})
}

func (s *Service) change(id string, fn func(*db.Tx) error) error {
	if _, err := s.Get(id); err != nil {
		return err
	}
	return s.db.Write(func(tx *db.Tx) error {
		if err := ensureRow(tx, id); err != nil {
			return err
		}
		return fn(tx)
	})
}

func ensureRow(tx *db.Tx, id string) error {
	return tx.Exec("INSERT INTO shops (id) VALUES (?) ON CONFLICT DO NOTHING", id)
}
