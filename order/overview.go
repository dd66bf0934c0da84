package order

import (
	"context"
	"errors"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/party"
)

// Trade is what was sold in some stores and hours.
type Trade struct {
	// Paid counts the orders, and Takings is their sum before any refund.
	Paid    int
	Takings Amount

	ready   int
	readyMS int64
}

// TimeToReady is the mean time from payment to ready, and 0 if nothing became ready.
func (t Trade) TimeToReady() time.Duration {
	return time.Duration(t.readyMS/int64(max(1, t.ready))) * time.Millisecond
}

func (t *Trade) add(more Trade) {
	*t = Trade{t.Paid + more.Paid, t.Takings + more.Takings, t.ready + more.ready, t.readyMS + more.readyMS}
}

// ChainDay is the chain's trade in one business day.
type ChainDay struct {
	Trade
	Stores map[string]Trade
	// Hours go by the hour on each store's clock.
	Hours [24]Trade
}

// TradeOf adds up the running sums of so many days ago, with each store in its own business day. It reads no order.
func (s *Service) TradeOf(ctx context.Context, daysAgo int) (ChainDay, error) {
	days, now := map[Day][]string{}, time.Now()
	for _, p := range s.parties.All(party.Store) {
		day := BusinessDay(now.In(p.Location), s.rules.DayStarts).Add(-daysAgo)
		days[day] = append(days[day], p.ID)
	}
	sum := ChainDay{Stores: map[string]Trade{}}
	err := s.db.Read(ctx, func(r *db.Reader) error {
		for day, ids := range days {
			stores := jsonList(ids)
			err := errors.Join(
				sumTrade(r, "store", day, stores, func(id string, t Trade) { sum.Stores[id] = t; sum.add(t) }),
				sumTrade(r, "hour", day, stores, func(hour int, t Trade) { sum.Hours[hour].add(t) }),
			)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return sum, err
}

func sumTrade[K string | int](r *db.Reader, column string, day Day, stores string, visit func(K, Trade)) error {
	return r.Each(func(row db.Row) error {
		var (
			key K
			t   Trade
		)
		err := row.Scan(&key, &t.Paid, &t.Takings, &t.ready, &t.readyMS)
		visit(key, t)
		return err
	}, "SELECT "+column+`, sum(paid), sum(takings), sum(ready), sum(ready_ms) FROM trade
		WHERE day = ? AND store IN (SELECT value FROM json_each(?)) GROUP BY 1`, day, stores)
}

// Placed is how many orders there have ever been.
func (s *Service) Placed(ctx context.Context) (int, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) (int, error) {
		return db.Column[int](r.Get("SELECT coalesce(max(seq), 0) FROM orders"))
	})
}
