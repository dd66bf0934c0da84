package order

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"orderhub/internal/db"
)

// exportStep is how many rows one read covers, whether or not they are of the store that was asked for.
const exportStep = 500

// walk reads a range of an index in short reads, so that a slow download holds neither a reader nor a snapshot.
type walk[T any] struct {
	// index is a table and the start of a WHERE clause; column is what the index sorts by.
	index, column string
	// query reads those of a step's rows that are wanted. Their numbers are in :rows.
	query string
	args  []any
	scan  func(db.Row) (T, error)

	at    place
	last  int64
	ready []T
	done  bool
}

type place struct{ key, seq int64 }

// peek returns the next row, or nil at the end.
func (w *walk[T]) peek(ctx context.Context, d *db.DB) (*T, error) {
	for len(w.ready) == 0 {
		if w.done {
			return nil, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := d.Read(ctx, w.step); err != nil {
			return nil, err
		}
	}
	return &w.ready[0], nil
}

// places finds the next rows. SQLite cannot seek to a (key, rowid) pair in one
// condition, and would read a day from its start at each step.
func (w *walk[T]) places() string {
	from := "SELECT " + w.column + ", seq FROM " + w.index + " " + w.column
	return from + " = ?1 AND seq > ?2 UNION ALL " + from + " > ?1 AND " + w.column + " <= ?3 ORDER BY 1, 2 LIMIT ?4"
}

func (w *walk[T]) step(r *db.Reader) error {
	seqs, err := db.All(r, func(row db.Row) (int64, error) {
		err := row.Scan(&w.at.key, &w.at.seq)
		return w.at.seq, err
	}, w.places(), w.at.key, w.at.seq, w.last, exportStep)
	if err != nil {
		return err
	}
	w.done = len(seqs) < exportStep
	w.ready, err = db.All(r, w.scan, w.query, append(slices.Clip(w.args), sql.Named("rows", jsonList(seqs)))...)
	return err
}

// merge visits the rows of two walks in the order of a key, and at a tie those of the first.
func merge[T any](ctx context.Context, d *db.DB, first, second *walk[T], key func(*T) int64, visit func(T) error) error {
	for {
		next, err := first.peek(ctx, d)
		if err != nil {
			return err
		}
		other, err := second.peek(ctx, d)
		if err != nil || next == nil && other == nil {
			return err
		}
		from := first
		if next == nil || other != nil && key(other) < key(next) {
			next, from = other, second
		}
		from.ready = from.ready[1:]
		if err := visit(*next); err != nil {
			return err
		}
	}
}

// movers are the rows passed so far that may yet move ahead of a walk: an
// unpaid order changes its day when it is paid, and a held payment its row.
type movers map[[2]string]bool

func (m movers) seen(app, id string, mayMove bool) bool {
	key := [2]string{app, id}
	seen := m[key]
	if mayMove {
		m[key] = true
	}
	return seen
}

// orderLine is an order with its money, or a payment that has no order and so no store.
type orderLine struct {
	day                   Day
	id, app, store        string
	number                int64
	status                Status
	createdAt, paidAt     time.Time
	total                 Amount
	payment, cancelReason string
	content               []byte
	sums
}

func (s *Service) orderWalk(e Export) *walk[orderLine] {
	const own = "WHERE order_seq = o.seq"
	return &walk[orderLine]{
		index: "orders INDEXED BY orders_by_day WHERE", column: "day", at: place{key: int64(e.From)}, last: int64(e.To),
		query: `SELECT day, o.id, app, store, pickup_number, status, created_at, paid_at, total, cancel_reason,
			iif(:detail, (SELECT content FROM order_contents WHERE seq = o.seq), ''),
			coalesce(iif(:detail, (SELECT id FROM payments ` + own + ` AND result = 'applied'), ''), ''),
			(SELECT coalesce(sum(amount), 0) FROM payments ` + own + `),
			(SELECT coalesce(sum(amount), 0) FROM refunds ` + own + `),
			(SELECT coalesce(sum(amount), 0) FROM refunds ` + own + ` AND +settled_at = 0)
			FROM json_each(:rows) step CROSS JOIN orders o ON o.seq = step.value WHERE :store IN ('', store) ORDER BY step.key`,
		args: []any{sql.Named("store", e.Store), sql.Named("detail", e.Name == ExportOrders)},
		scan: func(row db.Row) (l orderLine, err error) {
			err = row.Scan((*int64)(&l.day), &l.id, &l.app, &l.store, &l.number, (*int64)(&l.status), db.Time(&l.createdAt), db.Time(&l.paidAt),
				(*int64)(&l.total), &l.cancelReason, &l.content, &l.payment, (*int64)(&l.received), (*int64)(&l.refunds), (*int64)(&l.refundsDue))
			if l.number > 0 {
				l.sales = l.total
			}
			return l, err
		},
	}
}

// strayDay is the business day of a payment that has no order.
func (s *Service) strayDay(paidAt time.Time) Day {
	return BusinessDay(paidAt.In(s.parties.Zone()), s.rules.DayStarts)
}

// strayWalk covers whole calendar days, and so some payments on either side of the business days.
func (s *Service) strayWalk(e Export) *walk[orderLine] {
	const own = "FROM refunds r WHERE r.order_seq = 0 AND r.order_id = p.order_id AND r.app = p.app AND r.payment = p.id"
	zone := s.parties.Zone()
	return &walk[orderLine]{
		index: "payments INDEXED BY payments_without_order WHERE order_seq = 0 AND", column: "paid_at",
		at: place{key: e.From.Midnight(zone).UnixMilli()}, last: e.To.Add(2).Midnight(zone).UnixMilli(), done: e.Store != "",
		query: `SELECT order_id, app, paid_at, p.id, amount, (SELECT coalesce(sum(r.amount), 0) ` + own + `),
			(SELECT coalesce(sum(r.amount), 0) ` + own + ` AND +r.settled_at = 0)
			FROM json_each(:rows) step CROSS JOIN payments p ON p.seq = step.value ORDER BY step.key`,
		scan: func(row db.Row) (l orderLine, err error) {
			err = row.Scan(&l.id, &l.app, db.Time(&l.paidAt), &l.payment, &l.received, &l.refunds, &l.refundsDue)
			l.day = s.strayDay(l.paidAt)
			return l, err
		},
	}
}

// eachOrderLine visits the lines of the business days, day by day.
func (s *Service) eachOrderLine(ctx context.Context, e Export, visit func(orderLine) error) error {
	unpaid := movers{}
	return merge(ctx, s.db, s.orderWalk(e), s.strayWalk(e), func(l *orderLine) int64 { return int64(l.day) }, func(l orderLine) error {
		if l.day < e.From || l.day > e.To || l.store != "" && unpaid.seen(l.app, l.id, l.status == Unpaid) {
			return nil
		}
		return visit(l)
	})
}

// moneyLine is a payment or a refund.
type moneyLine struct {
	at, settledAt             time.Time
	payment, refund           string
	order, app, store         string
	day                       Day
	amount                    Amount
	status, reference, reason string
}

// moneyWalks return the payments and the refunds of the calendar days.
func (s *Service) moneyWalks(e Export) (payments, refunds *walk[moneyLine]) {
	over := func(table, column, columns string) *walk[moneyLine] {
		zone := s.parties.Zone()
		return &walk[moneyLine]{
			index: table + " INDEXED BY " + table + "_by_time WHERE", column: column,
			at: place{key: e.From.Midnight(zone).UnixMilli()}, last: e.To.Add(1).Midnight(zone).UnixMilli() - 1,
			query: "SELECT m." + column + ", m.order_id, m.app, m.amount, coalesce(o.store, ''), coalesce(o.day, 0), " + columns +
				" FROM json_each(:rows) step CROSS JOIN " + table + ` m ON m.seq = step.value
				LEFT JOIN orders o ON o.seq = m.order_seq WHERE :store IN ('', o.store) ORDER BY step.key`,
			args: []any{sql.Named("store", e.Store)},
			scan: func(row db.Row) (l moneyLine, err error) {
				var paidAt time.Time
				err = row.Scan(db.Time(&l.at), &l.order, &l.app, (*int64)(&l.amount), &l.store, (*int64)(&l.day),
					&l.payment, db.Time(&paidAt), &l.status, &l.refund, db.Time(&l.settledAt), &l.reference, &l.reason)
				if l.day == 0 {
					l.day = s.strayDay(paidAt)
				}
				return l, err
			},
		}
	}
	return over("payments", "paid_at", "m.id, m.paid_at, m.result, '', 0, '', ''"),
		over("refunds", "created_at", `m.payment, (SELECT paid_at FROM payments p WHERE p.id = m.payment AND p.app = m.app),
			iif(m.settled_at = 0, 'due', 'settled'), m.id, m.settled_at, m.reference, m.reason`)
}

// eachMoneyLine visits the payments and refunds of the calendar days, oldest first.
func (s *Service) eachMoneyLine(ctx context.Context, e Export, visit func(moneyLine) error) error {
	payments, refunds := s.moneyWalks(e)
	held := movers{}
	return merge(ctx, s.db, payments, refunds, func(l *moneyLine) int64 { return l.at.UnixMilli() }, func(l moneyLine) error {
		if l.refund == "" && held.seen(l.app, l.payment, l.status == string(Held)) {
			return nil
		}
		return visit(l)
	})
}
