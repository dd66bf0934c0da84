package alert

import (
	"context"
	"time"

	"orderhub/internal/db"
)

const (
	keepClosed = 90 * 24 * time.Hour
	pruneBatch = 200
)

// prune deletes the incidents and dead letters that were closed before a time.
func (s *Service) prune(ctx context.Context, before time.Time) error {
	for _, statement := range []string{
		"DELETE FROM incidents WHERE id IN (SELECT id FROM incidents WHERE cleared_at BETWEEN 1 AND ? LIMIT ?)",
		"DELETE FROM dead_letters WHERE id IN (SELECT id FROM dead_letters WHERE closed_at BETWEEN 1 AND ? LIMIT ?)",
	} {
		for deleted := int64(pruneBatch); deleted == pruneBatch; {
			err := <-s.db.Submit(ctx, func(tx *db.Tx) (err error) {
				deleted, err = tx.Update(statement, db.Millis(before), pruneBatch)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
