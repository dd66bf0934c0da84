package screen

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
	"orderhub/store"
)

const (
	listPage    = 500
	noticesLast = 7 * 24 * time.Hour
)

// station is what all of a store's screens share: its open orders, and the
// events taken from its feed. So to the feed they are one device, and an event
// that one tablet took and never showed is there at once for the next.
type station struct {
	by order.Actor
	// run tells this station's revisions from those before a restart.
	run     string
	loading sync.Mutex

	mu       sync.Mutex
	loaded   bool
	orders   map[string]*order.Order
	events   map[string]event
	revision int
	// current ends at the next change.
	current context.Context
	expire  context.CancelFunc
}

// event is one that has been taken from the feed and is not yet settled.
type event struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Data struct {
		ID string `json:"id"`
	} `json:"data"`
	takenAt time.Time
}

func (e event) isNotice() bool {
	return e.Type == order.Cancelled.Event() || e.Type == order.EventReprint
}

// change runs fn under the lock, and wakes the screens.
func (st *station) change(fn func()) {
	st.mu.Lock()
	defer st.mu.Unlock()
	fn()
	st.revision++
	st.expire()
	st.current, st.expire = context.WithCancel(context.Background())
}

// watch names the present state, and returns a context that ends with it.
func (st *station) watch() (string, context.Context) {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.run + "." + strconv.Itoa(st.revision), st.current
}

// contents returns the open orders, and the events that are still this station's to settle.
func (st *station) contents() ([]*order.Order, []event) {
	st.mu.Lock()
	defer st.mu.Unlock()
	maps.DeleteFunc(st.events, func(_ string, e event) bool { return time.Since(e.takenAt) > outbox.AckWithin })
	return slices.Collect(maps.Values(st.orders)), slices.Collect(maps.Values(st.events))
}

// keep takes an order's latest state. Until the list has been read, closed
// orders are kept too, so that an older version in the list cannot reopen one.
func (st *station) keep(o *order.Order) {
	if held := st.orders[o.ID]; held == nil || held.Version <= o.Version {
		st.orders[o.ID] = o
	}
	if st.loaded && !o.Status.Open() {
		delete(st.orders, o.ID)
	}
}

func (s *Service) existingStation(store string) *station {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.stations[store]
}

func (s *Service) wake(store string) {
	if st := s.existingStation(store); st != nil {
		st.change(func() {})
	}
}

// station returns a store's station, with its open orders read.
func (s *Service) station(ctx context.Context, store string) (*station, error) {
	s.mu.Lock()
	st := s.stations[store]
	if st == nil {
		st = &station{by: order.Actor{Role: order.RoleStore, ID: store}, run: rand.Text(), orders: map[string]*order.Order{}, events: map[string]event{}}
		st.current, st.expire = context.WithCancel(context.Background())
		s.stations[store] = st
	}
	s.mu.Unlock()

	st.loading.Lock()
	defer st.loading.Unlock()
	open := order.Filter{Statuses: order.InProgress()}
	for page := (db.Page{Limit: listPage}); !st.loaded; {
		list, err := s.orders.List(ctx, st.by, open, page)
		if err != nil {
			return nil, err
		}
		st.change(func() {
			for _, o := range list.Items {
				if st.orders[o.ID] == nil {
					st.orders[o.ID] = o
				}
			}
			if st.loaded = list.Next == 0; st.loaded {
				maps.DeleteFunc(st.orders, func(_ string, o *order.Order) bool { return !o.Status.Open() })
			}
		})
		page.Before = list.Next
	}
	return st, nil
}

// observe keeps the screens live whatever their store's receiver is.
func (s *Service) observe(tx *db.Tx, c order.Change) error {
	o := c.Order
	if !o.WasPaid() || c.Kind != order.KindStatus && o.Marks == c.Before.Marks {
		return nil
	}
	tx.OnCommit(func() {
		if st := s.existingStation(o.Store); st != nil {
			st.change(func() { st.keep(o) })
		}
	})
	if !c.Entered(order.Cancelled) {
		return nil
	}
	var watched bool
	err := tx.Get("SELECT EXISTS (SELECT 1 FROM screens WHERE store = ? AND kind = ?)", o.Store, Kitchen).Scan(&watched)
	if err != nil || !watched {
		return err
	}
	return addNotice(tx, s.orders.NewEvent(store.Queue(o.Store), o.ID, order.Cancelled.Event(), "").ID, o.Store, o.ID)
}

func addNotice(tx *db.Tx, event, store, order string) error {
	if err := tx.Exec("DELETE FROM screen_notices WHERE created_at < ?", db.Millis(tx.Now.Add(-noticesLast))); err != nil {
		return err
	}
	return tx.Exec("INSERT INTO screen_notices (event, store, order_id, created_at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
		event, store, order, db.Millis(tx.Now))
}

// notices returns the events that have yet to be dismissed, by order.
func (s *Service) notices(ctx context.Context, store string) (map[string][]string, error) {
	events := map[string][]string{}
	return events, s.db.Read(ctx, func(r *db.Reader) error {
		return r.Each(func(row db.Row) error {
			var order, event string
			err := row.Scan(&order, &event)
			events[order] = append(events[order], event)
			return err
		}, "SELECT order_id, event FROM screen_notices WHERE store = ? AND dismissed = 0", store)
	})
}

func (s *Service) dismiss(store string, events []string) error {
	return s.db.Write(func(tx *db.Tx) error {
		tx.OnCommit(func() { s.wake(store) })
		for _, event := range events {
			if err := tx.Exec("UPDATE screen_notices SET dismissed = 1 WHERE event = ? AND store = ?", event, store); err != nil {
				return err
			}
		}
		return nil
	})
}

// takeFeed waits until ctx ends for the store's next events, and keeps them for its screens.
func (s *Service) takeFeed(ctx context.Context, st *station, shop *party.Party) error {
	bodies, err := s.stores.Feed(ctx, shop, holdFor, store.MaxAck)
	if err != nil || len(bodies) == 0 {
		return err
	}
	events := make([]event, len(bodies))
	for i, body := range bodies {
		if err := json.Unmarshal(body, &events[i]); err != nil {
			return err
		}
		events[i].takenAt = time.Now()
	}
	if slices.ContainsFunc(events, event.isNotice) {
		err := s.db.Write(func(tx *db.Tx) error {
			for _, e := range events {
				if !e.isNotice() {
					continue
				}
				if err := addNotice(tx, e.ID, shop.ID, e.Data.ID); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	st.change(func() {
		for _, e := range events {
			st.events[e.ID] = e
		}
	})
	return nil
}

// settle acknowledges the events that a screen has shown.
func (s *Service) settle(st *station, shop *party.Party, ids []string) error {
	if shop.Receiver() != party.Screen {
		return nil // they are another device's now
	}
	if _, err := s.stores.Acknowledge(shop, ids); err != nil {
		return err
	}
	st.change(func() {
		for _, id := range ids {
			delete(st.events, id)
		}
	})
	return nil
}
