package order

import (
	"context"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/problem"
)

// A restored backup is behind the world: its orders may since have been paid,
// made or refunded. So they are frozen, and nothing fires or goes out for them
// until an admin has looked. Commands for them are still taken.

// restoredLead puts the end of such an order ahead of any version that its
// receivers got after the backup. They would otherwise ignore it as old.
const restoredLead = 1000

type freeze struct{ on bool }

// The version stays: were it raised, the backup's stale order could pass at a
// receiver for newer than a cancellation that came after the backup.
func (f freeze) apply(s *Step) {
	o := s.Order
	if f.on {
		o.Marks |= Frozen
		s.note(Entry{Kind: KindFrozen})
		return
	}
	o.Marks = o.Marks&^Frozen | released
	o.Since = s.now
	s.note(Entry{Kind: KindReleased})
}

func (s *Service) parkFrozen(tx *db.Tx) error {
	ids, err := db.All(tx.Reader, db.Column[string], "SELECT order_id FROM frozen")
	for _, id := range ids {
		s.outbox.Park(tx, id)
	}
	return err
}

// ObserveFreezes has fn told of each freeze and release, inside its transaction. Call it before serving.
func (s *Service) ObserveFreezes(fn func(tx *db.Tx, id string, frozen bool) error) {
	s.onFreeze = append(s.onFreeze, fn)
}

// SetRestoredAt says when the database was last restored. Call it before serving.
func (s *Service) SetRestoredAt(at time.Time) { s.restoredAt = at }

// PredatesRestore reports whether the database that a restore replaced may have known of what happened at a time.
func (s *Service) PredatesRestore(at time.Time) bool {
	return !at.IsZero() && !at.Truncate(time.Millisecond).After(s.restoredAt)
}

// freezeIfResent freezes the order of a payment that was made before a restore and is not in the backup.
func (s *Service) freezeIfResent(tx *db.Tx, by Actor, id string, p Pay) error {
	if !s.PredatesRestore(p.PaidAt) || !problem.IsID(id) {
		return nil
	}
	if o, err := s.Find(tx, id); err != nil || o != nil && !o.VisibleTo(by) {
		return err
	}
	if known, err := paymentKnown(tx.Reader, by.ID, p.ID); err != nil || known {
		return err
	}
	return s.Freeze(tx, id)
}

// FreezeUnfinished freezes each order that is open, owes money, or has a message waiting.
func (s *Service) FreezeUnfinished(tx *db.Tx) error {
	ids, err := db.All(tx.Reader, db.Column[string],
		"SELECT id FROM orders WHERE status < ? UNION SELECT order_id FROM refunds WHERE settled_at = 0", Completed)
	if err != nil {
		return err
	}
	for _, id := range append(ids, s.outbox.Orders()...) {
		if err := s.Freeze(tx, id); err != nil {
			return err
		}
	}
	return nil
}

// Freeze freezes one order, which need not exist yet.
func (s *Service) Freeze(tx *db.Tx, id string) error {
	added, err := tx.Update("INSERT INTO frozen VALUES (?) ON CONFLICT DO NOTHING", id)
	if err != nil || added == 0 {
		return err
	}
	s.outbox.Park(tx, id)
	return s.setFrozen(tx, Hub, id, true)
}

func (s *Service) setFrozen(tx *db.Tx, by Actor, id string, on bool) error {
	o, err := s.Find(tx, id)
	if err == nil && o != nil {
		_, err = s.run(tx, o, by, freeze{on})
	}
	for _, observe := range s.onFreeze {
		if err == nil {
			err = observe(tx, id, on)
		}
	}
	return err
}

// Release unfreezes one order, and reports whether it was frozen.
func (s *Service) Release(tx *db.Tx, by Actor, id string) (bool, error) {
	removed, err := tx.Update("DELETE FROM frozen WHERE order_id = ?", id)
	if err != nil || removed == 0 {
		return false, err
	}
	if err := s.setFrozen(tx, by, id, false); err != nil {
		return false, err
	}
	return true, s.outbox.Unpark(tx, id)
}

// Frozen returns the ids of up to limit frozen orders, and how many there are in all.
func (s *Service) Frozen(ctx context.Context, limit int) (ids []string, total int, err error) {
	err = s.db.Read(ctx, func(r *db.Reader) (err error) {
		if ids, err = db.All(r, db.Column[string], "SELECT order_id FROM frozen ORDER BY order_id LIMIT ?", limit); err != nil {
			return err
		}
		return r.Get("SELECT count(*) FROM frozen").Scan(&total)
	})
	return ids, total, err
}
