package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

const (
	pingEvery = 5 * time.Second

	// saveSeenEvery keeps a store's calls from each costing a write.
	saveSeenEvery = time.Minute

	// namedOrders bounds how many waiting orders an offline store's incident is told of.
	namedOrders = 200
)

// presence is what tells whether a store is there.
type presence struct {
	offline bool
	// lastSeen is its latest call or answer; lastAnswer only its latest answer to a push.
	lastSeen, lastAnswer time.Time
	attending            int // calls that are waiting on its feed

	pinging  bool
	pingedAt time.Time
	lastErr  string

	savedOffline bool
	savedSeen    time.Time
	savedDepth   int
}

// Called records a call from a store. For an offline one, that is the cue to try at once.
func (s *Service) Called(p *party.Party) {
	s.with(p.ID, func(h *shop) {
		h.lastSeen = time.Now()
		if h.offline {
			h.offline, h.pingedAt = p.Receiver() == party.Push, time.Time{}
			s.lookSoon()
		}
	})
}

// attend counts a store as calling until the returned function is called.
func (s *Service) attend(id string) (leave func()) {
	s.with(id, func(h *shop) { h.attending++ })
	return func() {
		s.with(id, func(h *shop) { h.attending, h.lastSeen = h.attending-1, time.Now() })
	}
}

// answered records that a store took a push or a ping.
func (s *Service) answered(id string) {
	var back bool
	s.with(id, func(h *shop) {
		now := time.Now()
		back, h.offline, h.lastSeen, h.lastAnswer = h.offline, false, now, now
	})
	if back {
		s.outbox.Wake(Queue(id))
		s.lookSoon()
	}
}

// settingsChanged tries a new address at once.
func (s *Service) settingsChanged(p *party.Party) {
	if p.Kind == party.Store {
		s.with(p.ID, func(h *shop) { h.pingedAt = time.Time{} })
	}
}

func (s *Service) lookSoon() {
	select {
	case s.kick <- struct{}{}:
	default:
	}
}

// Run watches for stores that go offline or come back, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var pings sync.WaitGroup
	defer pings.Wait()
	tick := time.NewTicker(max(10*time.Millisecond, min(time.Second, s.delivery.OfflineAfter/4)))
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-s.kick:
		}
		var saves []<-chan error
		for _, p := range s.parties.All(party.Store) {
			backlog := s.outbox.Backlog(Queue(p.ID))
			var ping, save bool
			s.with(p.ID, func(h *shop) {
				ping = s.judge(&h.presence, p, backlog)
				save = h.offline != h.savedOffline || h.offline && backlog.Depth != h.savedDepth || h.lastSeen.Sub(h.savedSeen) > saveSeenEvery
			})
			if ping {
				pings.Go(func() { s.probe(ctx, p.ID) })
			}
			if save {
				saves = append(saves, s.db.Submit(ctx, func(tx *db.Tx) error { return s.savePresence(tx, p.ID) }))
			}
		}
		for _, saved := range saves {
			if err := <-saved; err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrUnavailable) {
				s.log.Error("a store's state was not saved", "error", err)
			}
		}
	}
}

// judge marks a silent pull store offline, and reports whether a push store is due a ping.
// The time that the hub itself was down or could not write is not held against a store.
func (s *Service) judge(h *presence, p *party.Party, backlog outbox.Backlog) (ping bool) {
	if s.db.Err() != nil {
		s.started = time.Now()
	}
	silent := func(since ...time.Time) bool {
		return time.Since(slices.MaxFunc(append(since, s.started), time.Time.Compare)) >= s.delivery.OfflineAfter
	}
	if p.Receiver() == party.Push {
		suspect := h.offline || backlog.Depth > 0 && silent(backlog.Oldest, h.lastAnswer)
		ping = suspect && !h.pinging && time.Since(h.pingedAt) >= min(pingEvery, s.delivery.OfflineAfter)
		if ping {
			h.pinging, h.pingedAt = true, time.Now()
		}
		return ping
	}
	since := h.lastSeen
	if since.IsZero() {
		since = backlog.Oldest
	}
	if !since.IsZero() && h.attending == 0 && silent(since) {
		h.offline, h.lastErr = true, ""
	}
	return false
}

func (s *Service) probe(ctx context.Context, id string) {
	began := time.Now()
	err := s.Ping(ctx, id)
	s.with(id, func(h *shop) {
		h.pinging = false
		if err != nil && ctx.Err() == nil && h.lastAnswer.Before(began) {
			h.offline, h.lastErr = true, err.Error()
			s.lookSoon()
		}
	})
}

// savePresence also keeps the store's incident. A till that is switched off at
// night is no fault, so there is one only once events wait.
func (s *Service) savePresence(tx *db.Tx, id string) error {
	var now presence
	s.with(id, func(h *shop) { now = h.presence })
	depth := s.outbox.Backlog(Queue(id)).Depth
	tx.OnCommit(func() {
		s.with(id, func(h *shop) { h.savedOffline, h.savedSeen, h.savedDepth = now.offline, now.lastSeen, depth })
		if now.offline != now.savedOffline {
			s.log.Info("store presence changed", "store", id, "offline", now.offline, "waiting", depth)
		}
	})
	if err := ensureRow(tx, id); err != nil {
		return err
	}
	if err := tx.Exec("UPDATE shops SET offline = ?, last_seen = ? WHERE id = ?", now.offline, db.Millis(now.lastSeen), id); err != nil {
		return err
	}
	if !now.offline {
		return s.alerts.Clear(tx, alert.StoreOffline, id)
	}
	if now.savedOffline && now.savedDepth >= namedOrders {
		return nil
	}
	for _, m := range s.outbox.Oldest(Queue(id), namedOrders) {
		if m.Type == order.EventPing {
			continue // it soon expires, and would leave an incident with nothing behind it
		}
		if err := s.alerts.Raise(tx, alert.Fault{Cause: alert.StoreOffline, Subject: id, Store: id, Order: m.Order, Detail: now.lastErr}); err != nil {
			return err
		}
	}
	return nil
}
