package order

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/problem"
)

// A frozen order's refund may have been paid since the backup, so it is not offered to its app, and is never overdue.
const notFrozen = "order_id NOT IN (SELECT order_id FROM frozen)"

// Refunds lists the refunds that an app or admin may see. status is "due", "settled" or "" for both.
func (s *Service) Refunds(ctx context.Context, by Actor, status string, page db.Page) (db.List[Refund], error) {
	condition, known := map[string]string{"": "TRUE", "due": "settled_at = 0", "settled": "settled_at > 0"}[status]
	if !known {
		return db.List[Refund]{}, problem.Invalid("status", "%s is not due or settled", problem.Quote(status))
	}
	refunds, err := db.Load(ctx, s.db, func(r *db.Reader) ([]Refund, error) {
		return db.All(r, s.scanRefund, selectRefund+"WHERE "+condition+
			" AND seq < ? AND (? OR app = ? AND (settled_at > 0 OR "+notFrozen+")) ORDER BY seq DESC LIMIT ?",
			page.Bound(), by.Role == RoleAdmin, by.ID, page.Limit+1)
	})
	return db.Cut(page, refunds, func(r Refund) int64 { return r.seq }), err
}

// RefundsDue returns the refunds that are still owed and were made in the given time.
func (s *Service) RefundsDue(r *db.Reader, from, before time.Time) ([]Refund, error) {
	return db.All(r, s.scanRefund, selectRefund+"INDEXED BY refunds_due WHERE settled_at = 0 AND created_at >= ? AND created_at < ? AND "+notFrozen,
		db.Millis(from), db.Millis(before))
}

// Owed counts and adds up the refunds that are due, but no more than limit of them.
func (s *Service) Owed(ctx context.Context, limit int) (count int, sum Amount, err error) {
	err = s.db.Read(ctx, func(r *db.Reader) error {
		return r.Get(`SELECT count(*), coalesce(sum(amount), 0)
			FROM (SELECT amount FROM refunds INDEXED BY refunds_due WHERE settled_at = 0 LIMIT ?)`, limit).Scan(&count, &sum)
	})
	return count, sum, err
}

// Refund returns one refund, for an admin.
func (s *Service) Refund(ctx context.Context, id string) (Refund, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) (Refund, error) { return s.readRefund(r, id) })
}

func (s *Service) readRefund(r *db.Reader, id string) (Refund, error) {
	refund, err := s.scanRefund(r.Get(selectRefund+"WHERE id = ?", id))
	if errors.Is(err, sql.ErrNoRows) {
		return refund, problem.NotFound("refund", id)
	}
	return refund, err
}

// SettleRefund records that a refund has been paid back.
func (s *Service) SettleRefund(by Actor, id, reference string) (refund Refund, result Result, err error) {
	if err := problem.CheckText("reference", reference); err != nil {
		return refund, "", err
	}
	out, err := s.write(func(tx *db.Tx) (out Outcome, err error) {
		if refund, err = s.readRefund(tx.Reader, id); err != nil {
			return out, err
		}
		if by.Role == RoleApp && refund.App != by.ID {
			return out, problem.NotFound("refund", id)
		}
		o, err := s.findOrStandIn(tx, refund.App, refund.Order)
		if err != nil {
			return out, err
		}
		if out, err = s.run(tx, o, by, Settle{Refund: id, Reference: reference}); err != nil {
			return out, err
		}
		refund, err = s.readRefund(tx.Reader, id)
		return out, err
	})
	return refund, out.Result, err
}
