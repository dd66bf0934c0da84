package backup

import (
	"context"
	"slices"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/order"
)

// releaseBatch keeps each transaction short, since new orders wait behind it.
const releaseBatch = 50

// Load sees to the first start after a restore: it freezes the unfinished orders and ends
// the logins. Call it after the orders and alerts have loaded, and before anything runs.
func (s *Service) Load(tx *db.Tx) error {
	copied, err := tx.Update("DELETE FROM meta WHERE key = ?", db.CopiedAt)
	if err != nil {
		return err
	}
	if copied > 0 { // a backup that was put in place by hand
		if err := tx.SetMeta(restoredAt, millis(tx.Now)); err != nil {
			return err
		}
	}
	var at time.Time
	if err := tx.Get("SELECT max(CAST(value AS INTEGER)) FROM meta WHERE key = ?", restoredAt).Scan(db.Time(&at)); err != nil {
		return err
	}
	s.orders.SetRestoredAt(at)
	if err := tx.SetMeta(servedAt, millis(tx.Now)); err != nil {
		return err
	}

	due, err := tx.Update("DELETE FROM meta WHERE key = ?", freezeDue)
	if err != nil || copied+due == 0 {
		return err
	}
	tx.OnCommit(func() {
		s.log.Warn("the database is from a backup; its unfinished orders are frozen until an admin releases them")
	})
	if err := s.endLogins(tx); err != nil {
		return err
	}
	return s.orders.FreezeUnfinished(tx)
}

func (s *Service) alertWhileFrozen(tx *db.Tx, id string, frozen bool) error {
	if frozen {
		return s.alerts.Raise(tx, alert.Fault{Cause: alert.Restored, Order: id})
	}
	return s.alerts.Resolve(tx, alert.Restored, "", id)
}

// Release unfreezes orders, and returns how many of them were frozen. After an
// error some may have been released; a repeat does the rest.
func (s *Service) Release(ctx context.Context, by order.Actor, ids []string) (released int, err error) {
	for batch := range slices.Chunk(ids, releaseBatch) {
		n := 0
		err := <-s.db.Submit(ctx, func(tx *db.Tx) error {
			for _, id := range batch {
				was, err := s.orders.Release(tx, by, id)
				if err != nil {
					return err
				}
				if was {
					n++
				}
			}
			return nil
		})
		if err != nil {
			return released, err
		}
		released += n
	}
	return released, nil
}

// ReleaseAll is Release for every order that is frozen just now.
func (s *Service) ReleaseAll(ctx context.Context, by order.Actor) (released int, err error) {
	const noLimit = -1
	ids, _, err := s.orders.Frozen(ctx, noLimit)
	if err != nil {
		return 0, err
	}
	return s.Release(ctx, by, ids)
}
