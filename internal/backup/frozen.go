package backup

import (
	"context"
	"slices"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/order"
)

// releaseBatch keeps each transaction short, since new orders wait behind it.
const releaseBatch = 50

// Load freezes the unfinished orders at the first start after a restore. Call it
// after the orders and alerts have loaded, and before anything runs.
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
	due, err := tx.Update("DELETE FROM meta WHERE key = ?", freezeDue)
	if err != nil || copied+due == 0 {
		return err
	}
	tx.OnCommit(func() {
		s.log.Warn("the database is from a backup; its unfinished orders are frozen until an admin releases them")
	})
	if err := s.orders.FreezeUnfinished(tx); err != nil {
		return err
	}
	return s.alertWhileFrozen(tx)
}

func (s *Service) alertWhileFrozen(tx *db.Tx) error {
	frozen, err := order.AnyFrozen(tx.Reader)
	switch {
	case err != nil:
		return err
	case frozen:
		return s.alerts.Raise(tx, alert.Fault{Cause: alert.Restored})
	}
	return s.alerts.Clear(tx, alert.Restored, "")
}

// watchFrozen covers the orders that the queue entrance freezes as it replays them.
func (s *Service) watchFrozen(ctx context.Context) error {
	frozen, err := db.Load(ctx, s.db, order.AnyFrozen)
	if err != nil || frozen == s.alerts.IsOpen(alert.Restored, "") {
		return err
	}
	return <-s.db.Submit(ctx, s.alertWhileFrozen)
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
			return s.alertWhileFrozen(tx)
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
